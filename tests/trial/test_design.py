"""The trial file, the order of its runs, and the copies of a task's folder."""

import subprocess
import sys
from collections import Counter

import pytest

from pith.trial.design import TrialArm, read_design
from pith.trial.workspace import TaskFolder
from tests.trial.rig import write_trial

UPSTREAM = "http://127.0.0.1:9"


def test_arms():
    assert TrialArm.parse("distill+fold") == ("distill", "fold")
    assert TrialArm.parse("drop + tidy") == ("drop", "tidy")
    assert TrialArm.parse("chain:a+b") == ("chain:a+b", "off")
    assert TrialArm.parse("off") == ("raw", "off")


def test_arms_are_interleaved_in_an_order_that_the_seed_decides(tmp_path):
    def slots(**keys):
        file = write_trial(tmp_path, UPSTREAM, arms=["raw", "drop", "distill"], tasks=12, **keys)
        return list(read_design(file).slots())

    order = slots(repeats=10)
    assert len(set(order)) == len(order) == 360
    assert all(len({(slot.task, slot.repeat) for slot in order[at : at + 3]}) == 1 for at in range(0, 360, 3))
    assert min(Counter(slot.arm for slot in order[::3]).values()) > 25
    assert slots(repeats=11)[:360] == order != slots(repeats=10, seed=1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    file = write_trial(tmp_path, UPSTREAM)
    clean = read_design(file)
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert read_design(file) == clean


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"arms": ["raw", "fold"]}, "there is no arm 'fold'; write raw, drop or a strategy"),
        ({"arms": ["raw", "raw"]}, "arms: 'raw' is there twice"),
        ({"arms": ["iot-full"]}, "arm iot-full needs a rewriter; set PITH_REWRITER_URL"),
        ({"arms": ["chain:none"]}, "arm chain:none: there is no chain 'none'"),
        ({"arms": ["custom:none"]}, "there is no preset 'none'"),
        ({"agent": "pi -p"}, "agent: must be a list with one word in each item"),
        ({"agent": ["no-such-agent"]}, "agent: no-such-agent: no such command"),
        ({"upstream": None}, "give the provider's base URL with `upstream`"),
        ({"upstream": f"{UPSTREAM}/chat/completions"}, "`upstream`: give the base URL"),
        ({"repeat": 3}, "repeat: unknown field"),
        ({"repeats": True}, "repeats: Input should be a valid integer"),
        ({"repeats": 10**9}, "runs are over the limit of 100,000"),
        ({"tail": "seed = 3"}, "seed belongs above the first [table]"),
        ({"tail": "x = “3”"}, "is not TOML: Invalid value (at line 10"),
        ({"tail": "[settings]\nenabled = false"}, "settings.enabled: a trial takes only"),
        ({"tail": "[settings.strategies.distill]\nkeep = 7"}, "settings.strategies.distill.keep: "),
        ({"tasks": 2, "task": {"name": "same"}}, "tasks: 'same' is there twice"),
        ({"task": {"folder": "missing"}}, "missing is no folder"),
        ({"task": {"prompt": "a\0"}}, "must hold no NUL"),
        ({"task": {"check": ["no-such-check"]}}, "task task-0: check: no-such-check: no such command"),
        ({"task": {"restore": ["../trial.toml"]}}, "must be a path inside the task's folder"),
        ({"task": {"restore": ["tests"]}}, "holds no tests"),
    ],
)
def test_a_mistake_is_named_before_any_run(trial, provider, tmp_path, monkeypatch, keys, message):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    result = trial(**keys)
    assert (result.code, provider.asked, (tmp_path / "out").exists()) == (1, [], False)
    assert message in result.err


def test_mistakes_on_the_command_line(pith, trial, tmp_path):
    assert "name a folder" in pith("trial", "init").err
    assert "write --out before it" in pith("trial", "trial.toml", "results").err
    assert "holds no runs" in trial("--report-only").err
    assert "Not a directory" in trial("--out", tmp_path / "trial.toml").err


def test_a_copy_leaves_out_the_results_and_restoring_follows_no_link(tmp_path):
    file = write_trial(tmp_path, UPSTREAM, task={"restore": ["tests/unit/a.py", "data"]})
    source, work, elsewhere = tmp_path / "task", tmp_path / "work", tmp_path / "elsewhere"
    for path in (source / "tests/unit/a.py", source / "data/b", source / "out/old", elsewhere / "unit/a.py"):
        path.parent.mkdir(parents=True)
        path.write_text(str(path))
    (source / "link").symlink_to(source / "data/b")
    folder = TaskFolder(read_design(file).tasks[0], tmp_path, source / "out")
    before = folder.digest()
    folder.copy_to(work)
    assert sorted(path.name for path in work.iterdir()) == ["data", "link", "tests"]

    (work / "link").write_text("changed")
    (work / "data/added").touch()
    (work / "tests").rename(work / "moved")
    (work / "tests").symlink_to(elsewhere)
    (source / "out/new").touch()
    folder.restore(work)
    assert (work / "tests/unit/a.py").read_text() == str(source / "tests/unit/a.py")
    assert [path.read_text() for path in (work / "data").iterdir()] == [str(source / "data/b")]
    assert (elsewhere / "unit/a.py").read_text() == str(elsewhere / "unit/a.py")
    assert folder.digest() == before


def test_the_command_line_imports_a_trial_only_to_run_one():
    code = "import sys, pith.cli.trial; assert 'pith.trial' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
