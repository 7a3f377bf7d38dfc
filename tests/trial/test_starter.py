import shutil
import subprocess

import pytest

from pith.base.shipped_files import shipped
from pith.trial.commands import fill
from pith.trial.conditions import prepare
from pith.trial.design import read_design
from pith.trial.starter import write_starter
from pith.trial.workspace import TaskFolder

NAMES = sorted(file.stem for file in shipped("starter").glob("tasks/*.toml"))


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    write_starter(folder)
    return folder


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_check_fails_before_the_solution_and_passes_after(starter, tmp_path, name):
    (task,) = [task for task in read_design(starter / "trial.toml").tasks if task.name == name]
    folder, work = TaskFolder(task, starter, tmp_path / "out"), tmp_path / "work"
    folder.copy_to(work)

    def check():
        folder.restore(work)
        python, *rest = fill(task.check, prompt="", folder=work, here=starter)
        return subprocess.run([python, "-BS", *rest], cwd=work, capture_output=True, text=True)

    before = check()
    assert before.returncode == 1
    assert "ImportError" not in before.stderr
    shutil.copytree(starter / "solutions" / name, work, dirs_exist_ok=True)
    after = check()
    assert after.returncode == 0, after.stderr


@pytest.mark.parametrize(("name", "arms"), [("trial", 4), ("rewriting", 4), ("filler", 3)])
def test_each_trial_is_ready_to_run(starter, model, name, arms, tmp_path):
    design = read_design(starter / f"{name}.toml").model_copy(update={"agent": ["true"], "upstream": model.url})
    conditions = prepare(design, starter / f"{name}.toml", tmp_path)
    assert len(design.arms) == arms
    assert len(conditions.folders) == len(NAMES) >= 12


def test_init_overwrites_nothing(pith, tmp_path):
    assert "Wrote 12 tasks" in pith("trial", "init", tmp_path / "new").out
    (tmp_path / "new/trial.toml").write_text("mine")
    assert "trial.toml is there already" in pith("trial", "init", tmp_path / "new").err
    assert (tmp_path / "new/trial.toml").read_text() == "mine"
    assert '"off-by-one"' in pith("trial", "init", tmp_path / "other", "--json").out
