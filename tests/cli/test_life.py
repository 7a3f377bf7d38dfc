import hashlib
import json
import runpy
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from pith.life.folder.files import LifeFolder
from tests.support.life import NOW, day, event, reactions, read_file, write_day


@pytest.fixture
def root(tmp_path):
    write_day(tmp_path / "项目 one", "260314", day(event(), event("e2")))
    return tmp_path / "项目 one"


def test_the_default_workspace_is_a_hash_of_host_and_real_path(root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    expected = hashlib.sha256(f"{socket.gethostname()}\0{root.resolve()}".encode()).hexdigest()[:32]
    assert {LifeFolder(one).default_workspace for one in (root, root / ".life", tmp_path / "link")} == {expected}


@pytest.mark.slow
def test_context_and_react_against_a_server(served, pith, root, tmp_path, monkeypatch):
    monkeypatch.setenv("PITH_URL", served.url)
    monkeypatch.chdir(root)
    context = ("life", "context", "--now", NOW, "--receipts", tmp_path / "seen")
    assert "About e2." in pith(*context).out
    silent = pith(*context)
    assert (silent.code, silent.out, silent.err) == (0, "", "No notice: nothing has changed.\n")
    assert "感受: 高兴" in pith("life", "react", "e1", "--feeling", "高兴").out
    assert reactions(read_file(root / ".life/260314/events.json")) == {"e1": "高兴"}
    delta = json.loads(pith(*context, "--json").out)
    assert (delta["reason"], "高兴" in delta["text"], "e2" in delta["text"]) == ("delta", True, False)


def test_an_unknown_id_lists_recent_ones_and_the_files_that_were_skipped(pith, root):
    write_day(root, "260315", b"{")
    result = pith("life", "react", "nope", root, "--thought", "x")
    assert result.code == 1
    assert "• [e2] Title e2 (260314)" in result.err
    assert "260315" in result.err


def test_context_tells_each_problem_once(pith, root):
    write_day(root, "260314", day(event(), event("bad", "noon")))
    result = pith("life", "context", root, "--now", NOW, "--json")
    assert result.err.count("time 'noon' cannot be read") == len(json.loads(result.out)["problems"]) == 1


def test_a_folder_with_no_life(pith, tmp_path):
    context = pith("life", "context", tmp_path)
    assert (context.code, context.out) == (0, "")
    assert "there is no" in context.err
    assert pith("life", "react", "e1", tmp_path, "--feeling", "x").code == 1
    assert not (tmp_path / ".life").exists()


def test_a_named_life_can_be_lived_without_its_files(pith, root, tmp_path):
    shared = ("--workspace", "家")
    pith("life", "sync", root, *shared)
    assert "About e1." in pith("life", "context", tmp_path, "--now", NOW, *shared).out
    assert (
        json.loads(pith("life", "react", "e1", tmp_path, "--feeling", "far", "--json", *shared).out)["day"] == "260314"
    )
    assert pith("life", "sync", root, *shared).out.endswith(": 0 uploaded, 1 written back, 0 removed.\n")
    assert not (tmp_path / ".life").exists()


def test_a_file_that_holds_no_receipts_is_left_alone(pith, root):
    (notes := root / "notes.txt").write_text("my notes")
    result = pith("life", "context", root, "--now", NOW, "--receipts", notes)
    assert (result.code, notes.read_text()) == (1, "my notes")
    assert "--receipts" in result.err


@pytest.mark.parametrize("now", [datetime(2027, 3, 28, tzinfo=UTC) + timedelta(hours=hours) for hours in (0, 2, 23)])
def test_the_example_can_be_started_at_any_time(pith, tmp_path, now):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/start_life.py"))["start_life"](tmp_path / ".life", now)
    result = pith("life", "context", tmp_path, "--now", now.isoformat())
    assert (result.out.count("(id: `"), result.err) == (3, "")
    assert "The wind has dropped" in result.out
