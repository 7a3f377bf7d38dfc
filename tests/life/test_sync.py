import json
import os
import shutil

import pytest

from pith.base.errors import PithError
from pith.client import Client
from pith.life import repository
from pith.life.folder import files as life_folder
from pith.life.folder import shared_file as life_file
from tests.support.life import Life, day, event, reaction, reactions, read_file, write_day


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(life_folder, "_SETTLE_SECONDS", 0)


@pytest.fixture
def root(tmp_path):
    write_day(tmp_path / "a", "260313", day(event("old")))
    write_day(tmp_path / "a", "260314", day(event(), event("e2"), dice=97))
    return tmp_path / "a"


@pytest.fixture
def file(root):
    return root / ".life/260314/events.json"


@pytest.fixture
def life(api):
    return Life(api)


@pytest.fixture
def sync(pith):
    def run(folder, *options, workspace="w"):
        result = pith("life", "sync", folder, "--json", *options, *(["--workspace", workspace] if workspace else []))
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


def before_request(monkeypatch, action):
    """Calls action(method, path) ahead of each request that the command makes."""
    request = Client.request

    def watched(client, method, path, **options):
        action(method, path)
        return request(client, method, path, **options)

    monkeypatch.setattr(Client, "request", watched)


def test_events_go_up_and_reactions_come_down(either_store, life, sync, root, file):
    untouched = file.read_bytes()
    assert sync(root)["uploaded"] == ["260314", "260313"]
    assert (sync(root)["uploaded"], file.read_bytes()) == ([], untouched)
    file.chmod(0o664)
    life.react(feeling="高兴")
    assert sync(root)["writtenBack"] == ["260314"]
    assert file.read_text(encoding="utf-8") == json.dumps(life.get(), ensure_ascii=False, indent=2) + "\n"
    assert (file.stat().st_mode & 0o777, os.listdir(file.parent)) == (0o664, ["events.json"])
    write_day(root, "260314", day(event(), event("e3", react=reaction("from the file"))))
    assert sync(root)["uploaded"] == ["260314"]
    assert reactions(life.get()) == reactions(read_file(file)) == {"e1": "高兴", "e3": "from the file"}


def test_a_sync_with_nothing_to_do_is_one_request_and_still_reports_faults(sync, root, monkeypatch):
    monkeypatch.setattr(repository, "_SETTLE_SECONDS", -5)
    write_day(root, "260312", day(event("bad", "noon")))
    problems = sync(root)["problems"]
    sync(root)
    requests = []
    before_request(monkeypatch, lambda *request: requests.append(request))
    assert sync(root)["problems"] == problems != []
    assert requests == [("GET", "/v1/life/w/days")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_files_as_windows_saves_them(life, sync, root, file, encoding):
    document = day(event(title="雨中散步，遇见邻居"))
    write_day(root, "260314", json.dumps(document, ensure_ascii=False, indent=1).replace("\n", "\r\n").encode(encoding))
    sync(root)
    assert life.get() == document
    life.react(feeling="高兴")
    sync(root)
    assert read_file(file) == life.get()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "the file is empty"),
        (b'{"events": [{"id": "e1", "ti', "not valid JSON"),
        ('{"events": [{"id": "雨'.encode()[:-1], ""),
        (b"[]", "must be a JSON object"),
        (b"{}", "events: must be a list"),
    ],
)
def test_a_half_written_file_is_skipped_and_its_day_stays(life, sync, pith, root, file, content, why):
    sync(root)
    life.react(feeling="glad")
    file.write_bytes(content)
    write_day(root, "260315", day(event("new")))
    result = pith("life", "sync", root, "--workspace", "w")
    assert f"Skipped {file}: {why}" in result.err
    assert (result.code, file.read_bytes()) == (0, content)
    assert (life.days(), reactions(life.get())) == (["260313", "260314", "260315"], {"e1": "glad"})


def test_a_file_that_changes_during_the_sync_is_merged_again(life, sync, root, file, monkeypatch):
    sync(root)
    life.react(feeling="glad")
    drafts = [day(event(), event("e2"), event("late"))]
    before_request(
        monkeypatch, lambda _, path: path.endswith("260314") and drafts and write_day(root, "260314", drafts.pop())
    )
    sync(root)
    assert read_file(file) == life.get()
    assert ([one["id"] for one in life.get()["events"]], reactions(life.get())) == (
        ["e1", "e2", "late"],
        {"e1": "glad"},
    )


def test_a_file_that_never_rests_is_left_to_its_engine(life, sync, root, file, monkeypatch):
    sync(root)
    life.react(feeling="glad")
    turns = iter(range(100))
    before_request(monkeypatch, lambda *_: write_day(root, "260314", day(event(), turn=next(turns))))
    [problem] = sync(root)["problems"]
    assert "keeps changing" in problem["message"]
    assert (reactions(read_file(file)), reactions(life.get())) == ({}, {"e1": "glad"})
    assert os.listdir(file.parent) == ["events.json"]


def test_a_write_that_fails_is_made_up_for(life, sync, root, file, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    sync(root)
    life.react(feeling="glad")
    with monkeypatch.context() as patch:
        patch.setattr(life_file.shutil, "copymode", full_disk)
        assert "No space left" in sync(root)["problems"][0]["message"]
    assert os.listdir(file.parent) == ["events.json"]
    sync(root)
    assert reactions(read_file(file)) == {"e1": "glad"}


def test_a_linked_file_stays_a_link(life, sync, root, file, tmp_path):
    file.symlink_to(file.rename(tmp_path / "real.json"))
    sync(root)
    life.react(feeling="glad")
    sync(root)
    assert (file.is_symlink(), reactions(read_file(tmp_path / "real.json"))) == (True, {"e1": "glad"})


@pytest.mark.parametrize("workspace", ["w", None])
@pytest.mark.parametrize("delete", [os.unlink, lambda file: shutil.rmtree(file.parent)], ids=["file", "folder"])
def test_a_deleted_day_is_removed_and_a_copy_is_kept(api, sync, root, file, home, workspace, delete):
    life = Life(api, sync(root, workspace=workspace)["workspace"])
    life.react(feeling="never written back")
    delete(file)
    assert sync(root, workspace=workspace)["removed"] == ["260314"]
    assert life.days() == ["260313"]
    [copy] = (home / "life-removed").rglob("260314-*.json")
    assert reactions(read_file(copy)) == {"e1": "never written back"}


def test_no_day_is_removed_without_its_copy(life, sync, pith, root, file, home):
    sync(root)
    (home / "life-removed").write_text("in the way")
    file.unlink()
    assert pith("life", "sync", root, "--workspace", "w").code == 1
    assert life.days() == ["260313", "260314"]


def test_a_day_that_an_engine_is_replacing_is_not_removed(life, sync, root, file, monkeypatch):
    sync(root)
    file.rename(file.with_suffix(".json.tmp"))
    shutil.rmtree(root / ".life/260313")
    monkeypatch.setattr(life_folder.LifeFolder, "let_settle", lambda *_: write_day(root, "260313", day()))
    assert (sync(root)["removed"], life.days()) == ([], ["260313", "260314"])


@pytest.mark.parametrize("workspace", ["w", None])
def test_a_missing_mistyped_or_emptied_folder_removes_nothing(api, sync, pith, root, tmp_path, workspace):
    life = Life(api, sync(root, workspace=workspace)["workspace"])
    shutil.rmtree(root / ".life")
    for folder in (root, tmp_path / "typo"):
        result = pith("life", "sync", folder, "--prune", "--workspace", life.route.split("/")[-1])
        assert (result.code, str(folder) in result.err) == (1, True)
    (root / ".life").mkdir()
    assert "--prune" in sync(root, workspace=workspace)["notes"][0]
    assert life.days() == ["260313", "260314"]
    assert (sync(root, "--prune", workspace=workspace)["removed"], life.days()) == (["260313", "260314"], [])


def test_two_machines_share_a_life(either_store, life, sync, root, file, tmp_path):
    other = tmp_path / "b"
    theirs = write_day(other, "260314", day(event(react=reaction("from b")), event("only-b")))
    sync(root)
    life.react("e2", feeling="from a")
    assert sync(other)["removed"] == []
    sync(root)
    assert [sync(folder)["uploaded"] for folder in (other, root)] == [[], []]
    assert life.days() == ["260313", "260314"]
    assert {one["id"] for one in life.get()["events"]} == {"e1", "e2", "only-b"}
    assert reactions(life.get()) == reactions(read_file(file)) == {"e1": "from b", "e2": "from a"}
    assert [one["id"] for one in read_file(theirs)["events"]] == ["e1", "only-b"]


def test_a_day_that_the_service_lost_is_uploaded_again(api, life, sync, root):
    sync(root)
    api.ok("DELETE", f"{life.route}/days/260313")
    api.service.objects.put("life/w/days/260314.json", b"damaged")
    assert sync(root)["uploaded"] == ["260314", "260313"]


def test_a_lost_memory_costs_only_uploads(life, sync, root, home):
    sync(root)
    life.put(day(), "260101")
    [memory] = (home / "life-sync").iterdir()
    memory.write_text('{"v": 1, "days": {"260101": 5}}')
    report = sync(root)
    assert (report["uploaded"], report["removed"]) == (["260314", "260313"], [])


def test_a_service_that_is_down_ends_the_sync(pith, root, monkeypatch):
    def fail(method, _):
        if method == "PUT":
            raise PithError("unreachable", "the service cannot be reached", 503)

    before_request(monkeypatch, fail)
    result = pith("life", "sync", root)
    assert (result.code, result.err) == (1, "pith: the service cannot be reached\n")


def test_misplaced_days_are_named_and_other_files_ignored(life, sync, root):
    write_day(root, "2026-03-15", day(event("new")))
    (root / ".life/wake_schedule.json").write_text("{}")
    [note] = sync(root)["notes"]
    assert "2026-03-15" in note
    assert life.days() == ["260313", "260314"]
