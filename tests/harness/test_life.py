import fcntl
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.harness import VERSIONS
from tests.support.harness_model import Reply
from tests.support.rig import LOOK, eventually

pytestmark = pytest.mark.harness

RECENTLY = datetime.now(UTC) - timedelta(hours=1)
TODAY = f"{RECENTLY:%y%m%d}"


def event(name, **fields):
    return {"id": name, "time": RECENTLY.isoformat(), "title": f"Title of {name}", "description": "It was.", **fields}


def write_day(rig, *events, day=TODAY, encoding="utf-8"):
    path = rig.workspace / ".life" / day / "events.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"date": day, "events": events}, ensure_ascii=False), encoding=encoding)
    return path


def notices(request):
    return [text for text in request.user_texts if "Simulated Life" in text]


def react(**arguments):
    return Reply("", calls=[("life_react", arguments)])


def stored_days(rig, workspace="ours"):
    return [item["day"] for item in rig.client.items(f"/v1/life/{workspace}/days")]


def test_with_no_life_folder_there_is_no_request_and_no_tool_until_one_appears(rig, llm, relay):
    with rig.harness() as harness:
        harness.run("Hello")
        assert not any("/life/" in request.path for request in relay.requests)
        assert "life_react" not in llm.steps[0].tools
        write_day(rig, event("rain"))
        llm.script(Reply(calls=LOOK))
        harness.run("Again")
    assert len(notices(llm.steps[1])) == 1
    assert "life_react" in llm.steps[2].tools


def test_a_notice_comes_once_through_turns_and_a_restart_and_again_after_compaction(rig, llm, relay):
    write_day(rig, event("rain"))
    llm.script(Reply(calls=LOOK))
    with rig.harness() as harness:
        harness.run("Hello")
        assert len(relay.to("/context")) == 1
        harness.run("Again")
    with rig.harness() as harness:
        harness.resume()
        harness.run("After a restart")
        assert [len(notices(request)) for request in llm.steps] == [1, 1, 1, 1]
        assert len([request for request in relay.requests if request.method == "PUT"]) == 1

        write_day(rig, event("rain"), event("letter"))
        harness.run("Any news?")
        _, news = notices(llm.steps[-1])
        assert ("Title of letter" in news, "Title of rain" in news) == (True, False)

        assert harness.command("/compact")["kind"] == "success"
        harness.run("After compaction")
    [again] = notices(llm.steps[-1])
    assert "Title of rain" in again
    assert "Title of letter" in again
    assert relay.to("/context")[-2].body["receipts"][0] not in json.dumps([one.body for one in llm.steps])


@pytest.mark.parametrize("version", VERSIONS)
def test_life_react_changes_only_the_reaction(rig, llm, version):
    path = write_day(rig, event("rain", seed=2**63 + 1, title="晨间雨中散步"), event("letter"), encoding="gb18030")
    path.chmod(0o640)
    before = path.read_bytes()
    llm.script(react(eventId="rain", feeling="温暖"))
    with rig.harness(version=version) as harness:
        harness.run("Hello")
        harness.run("Again")
    assert "life_react" in llm.steps[0].tools
    day = json.loads(path.read_text(encoding="utf-8"))
    assert day["events"][0].pop("react")["feeling"] == "温暖"
    assert day == json.loads(before.decode("gb18030"))
    assert (path.stat().st_mode & 0o777, [one.name for one in path.parent.iterdir()]) == (0o640, ["events.json"])
    assert "温暖" in notices(llm.steps[-1])[-1]


def test_an_engine_that_writes_during_a_reaction_loses_nothing(rig, llm, relay):
    path = write_day(rig, event("rain"))

    def engine(request):
        if relay.to("/react") and request.path.endswith(TODAY):
            relay.after = None
            write_day(rig, event("rain"), event("letter"))

    relay.after = engine
    llm.script(react(eventId="rain", action="Took an umbrella"))
    with rig.harness() as harness:
        harness.run("Hello")
    rain, letter = json.loads(path.read_text())["events"]
    assert (rain["react"]["action"], letter) == ("Took an umbrella", event("letter"))


def test_an_engine_that_holds_the_file_under_a_lock_loses_nothing(rig, llm):
    path = write_day(rig, event("rain"))
    llm.script(react(eventId="rain", feeling="Cross"))
    with rig.harness() as harness:
        with path.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            day = json.load(file)
            harness.run("Hello")
            day["events"].append(event("letter"))
            file.seek(0)
            json.dump(day, file)
            file.truncate()
        harness.run("Again")
    rain, letter = json.loads(path.read_text())["events"]
    assert (rain["react"]["feeling"], letter) == ("Cross", event("letter"))


def test_bad_reactions_and_broken_files_are_explained(rig, llm):
    before = write_day(rig, event("rain"), {"id": "timeless", "title": "No time"}).read_bytes()
    broken = write_day(rig, day="200101")
    broken.write_text('{"events": [')
    write_day(rig, event("café", title="Déjà vu à Paris"), day="200102", encoding="cp1252")
    llm.script(react(eventId="snow", feeling="Cold"), react(feeling=7), react(eventId="rain"))
    with rig.harness() as harness:
        harness.run("Hello")
        assert harness.run("Again").finish_reason == "completed"
    unknown, mistyped, empty = llm.steps[-1].tool_results
    assert (unknown[1], mistyped[1], empty[1]) == (True, True, True)
    assert "[rain]" in unknown[0]
    assert "feeling must be a string" in mistyped[0]
    assert "Title of rain" in notices(llm.steps[0])[0]
    for words in (f"{broken}: not valid JSON", "save it as UTF-8", "(timeless): time is missing"):
        assert harness.stderr.count(words) == 1
    assert (rig.workspace / ".life" / TODAY / "events.json").read_bytes() == before


def test_the_command_line_shares_the_workspace_and_its_reactions_reach_the_file(rig, llm, pith):
    path = write_day(rig, event("rain"))
    with rig.harness() as harness:
        harness.run("Hello")
        workspace = json.loads(pith("life", "sync", rig.workspace, "--json").out)["workspace"]
        rig.client.request("POST", f"/v1/life/{workspace}/react", body={"eventId": "rain", "thought": "From afar"})
        harness.run("Again")
    assert json.loads(path.read_text())["events"][0]["react"]["thought"] == "From afar"


def test_a_deleted_day_is_removed_but_not_a_broken_one_or_another_machines(rig, llm, home):
    rig.client.request("PUT", "/v1/life/ours/days/200103", body={"events": []})
    write_day(rig, event("rain"))
    deleted, broken = write_day(rig, event("old"), day="200101"), write_day(rig, day="200102")
    with rig.harness({"workspace": "ours"}) as harness:
        harness.run("Hello")
        assert stored_days(rig) == ["200101", "200102", "200103", TODAY]
        shutil.rmtree(deleted.parent)
        broken.write_text("")
        harness.run("Again")
    assert stored_days(rig) == ["200102", "200103", TODAY]
    [copy] = (home / "life-removed" / "ours").iterdir()
    assert json.loads(copy.read_text())["events"] == [event("old")]


def test_old_days_do_not_hold_up_the_turn(rig, llm, relay):
    write_day(rig, event("rain"))
    old = [f"2001{day:02}" for day in range(1, 29)]
    for day in old:
        write_day(rig, day=day)
    # The oldest day cannot be uploaded until the model has been asked.
    relay.before = lambda request: eventually(lambda: llm.steps) and None if request.path.endswith(old[0]) else None
    with rig.harness({"workspace": "ours", "contextWaitMs": 8000}) as harness:
        harness.run("Hello")
        eventually(lambda: stored_days(rig) == [*old, TODAY])
    assert "Title of rain" in notices(llm.steps[0])[0]
