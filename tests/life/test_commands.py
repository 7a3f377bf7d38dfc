"""The world engine from a folder, through the command line."""

import json
import os
import shutil

import pytest

from pith.life.folder import files as life_folder
from tests.support.life import Life, day, event, read_file, world, write_day


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(life_folder, "_SETTLE_SECONDS", 0)


@pytest.fixture
def run(pith):
    def ok(*arguments):
        result = pith("life", *arguments)
        assert result.code == 0, result.err
        return json.loads(result.out) if "--json" in arguments else result

    return ok


def write_world(root, **fields):
    (root / ".life").mkdir(parents=True, exist_ok=True)
    (root / ".life/world.json").write_text(json.dumps(world(**fields)))
    return root


def test_from_an_empty_folder_to_a_consequence(run, tmp_path):
    root = tmp_path / "new"
    assert "pith life init" in run("show", tmp_path).err
    assert "(zh, Asia/Tokyo)" in run("init", root, "--who", "住在面包店楼上的译者", "--timezone", "Asia/Tokyo").out
    assert "Told by the deck" in run("advance", root, "--date", "2026-03-14", "--seed", 1).out
    assert "exists already" in run("advance", root, "--date", "2026-03-14").out
    run("react", "evt-260314-w1", root, "--action", "去道个歉")
    notice = run("context", root, "--now", "2026-03-15T22:00:00+09:00").out
    assert "听说了你拿定的主意：“去道个歉”" in notice
    consequence = read_file(root / ".life/260315/events.json")["events"][0]
    assert "evt-260314-w1" in consequence["causes"]

    shown = run("show", root).out
    for line in ("Saturday 2026-03-14", "from seed 1", "Dice: luck ", "Action: 去道个歉", "Caused by: ", "Relations: "):
        assert line in shown
    assert f"Led to: {consequence['title']} (evt-260315-w1)" in shown
    assert [one["day"] for one in run("show", root, "--date", "2026-03-14", "--json")["days"]] == ["260314"]


def test_init_overwrites_no_world_and_writes_no_bad_one(pith, run, tmp_path, monkeypatch):
    for options, complaint in [(["--who", " "], "who: "), (["--who", "A", "--timezone", "Mars"], "timezone: ")]:
        assert complaint in pith("life", "init", tmp_path, *options).err
    assert not (tmp_path / ".life").exists()
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: None)
    assert "give one, as in --timezone" in pith("life", "init", tmp_path, "--who", "A").err
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "Europe/Oslo")
    first = run("init", tmp_path, "--who", "A lighthouse keeper", "--json")["world"]
    assert (first["language"], first["timezone"]) == ("en", "Europe/Oslo")
    assert "exists; edit it" in pith("life", "init", tmp_path, "--who", "B").err
    shutil.rmtree(tmp_path / ".life")
    assert "pith life sync fetches it" in pith("life", "init", tmp_path, "--who", "B").err
    run("sync", tmp_path)
    assert read_file(tmp_path / ".life/world.json") == first


def test_the_world_and_made_days_come_down_and_no_sync_removes_them(either_store, api, run, tmp_path):
    life = Life(api).start()
    made = life.advance()["document"]
    for _ in range(2):
        report = run("sync", tmp_path, "--workspace", "w", "--prune", "--json")
        assert (report["world"], report["downloaded"], report["removed"]) == ("downloaded", ["260314"], [])
        assert read_file(tmp_path / ".life/260314/events.json") == made == life.get()
        shutil.rmtree(tmp_path / ".life/260314")
        (tmp_path / ".life/world.json").unlink()


def test_an_edit_of_the_world_reaches_the_other_machine_and_a_clash_keeps_a_copy(run, tmp_path, home):
    one, other = write_world(tmp_path / "a"), write_world(tmp_path / "b")

    def sync(root):
        return run("sync", root, "--workspace", "w", "--json").get("world")

    assert [sync(one), sync(other), sync(one)] == ["uploaded", None, None]
    write_world(one, who="Edited")
    assert [sync(one), sync(other)] == ["uploaded", "downloaded"]
    assert read_file(other / ".life/world.json")["who"] == "Edited"
    assert [sync(write_world(one, who="First")), sync(write_world(other, who="Second"))] == ["uploaded"] * 2
    assert [read_file(copy)["who"] for copy in (home / "life-removed/w").iterdir()] == ["First"]


def test_a_broken_world_file_is_named_and_left_alone(pith, run, tmp_path):
    run("sync", write_world(tmp_path))
    file = tmp_path / ".life/world.json"
    file.write_text('{"who": "A",}')
    assert f"{file} is skipped: not valid JSON" in run("sync", tmp_path).err
    refused = pith("life", "advance", tmp_path)
    assert (refused.code, f"{file}: not valid JSON" in refused.err, file.read_text()) == (1, True, '{"who": "A",}')


def test_a_written_day_is_not_made_again_and_a_moved_folder_goes_on(run, tmp_path):
    root = write_world(tmp_path / "a")
    file = write_day(root, "260314", day(event(react={"action": "Row out"})))
    before = file.read_bytes()
    assert run("advance", root, "--date", "2026-03-14", "--json")["status"] == "exists"
    assert run("advance", root, "--date", "2026-03-15", "--json")["document"]["events"][0]["causes"] == ["e1"]
    assert file.read_bytes() == before
    moved = run("advance", root.rename(tmp_path / "b"), "--date", "2026-03-16", "--json")["document"]
    assert (moved["settled"], bool(moved["state"]["relations"])) == ({}, True)


def test_remove_ends_what_a_sync_would_bring_back(pith, run, tmp_path, home):
    root = write_world(tmp_path / "a")
    write_day(root, "260313", day(event()))
    for date in ("2026-03-14", "2026-03-15"):
        run("advance", root, "--date", date)
    assert "say what to remove" in pith("life", "remove", root).err
    assert "there is no day" in pith("life", "remove", root, "--date", "2026-01-01").err
    assert run("remove", root, "--date", "2026-03-15").out == "Removed: 260315.\n"
    assert run("remove", root, "--all", "--json") == {"removed": ["world", "260314"]}
    run("sync", root)
    assert os.listdir(root / ".life") == ["260313"]
    assert len(list(home.glob("life-removed/*/*.json"))) == 6
    assert "pith life init" in pith("life", "advance", root).err
