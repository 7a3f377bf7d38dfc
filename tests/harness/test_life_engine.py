import json
import threading

import pytest

from tests.support.harness import VERSIONS
from tests.support.harness_model import Refusal, Reply
from tests.support.life import answer_to, world, zone_at
from tests.support.rig import eventually

pytestmark = pytest.mark.harness


def write_world(rig, days_on=0):
    """It is 23:00 in this world, so all of its day has happened. A later `days_on` moves it to the next date."""
    (rig.workspace / ".life").mkdir(parents=True, exist_ok=True)
    (rig.workspace / ".life/world.json").write_text(json.dumps(world(timezone=zone_at(23, days_on=days_on))))


def days(rig):
    return [json.loads(file.read_bytes()) for file in sorted(rig.workspace.glob(".life/*/events.json"))]


def notices(request):
    return [text for text in request.user_texts if "Simulated Life" in text]


def narrate(request):
    return Reply(answer_to(request.user_texts[-1]))


@pytest.mark.parametrize("version", VERSIONS)
def test_an_agent_reacts_on_one_day_and_is_shown_the_consequence_on_the_next(rig, llm, version):
    def react(request):
        event_id = notices(request)[0].split("(id: `")[1].partition("`")[0]
        return Reply("", calls=[("life_react", {"eventId": event_id, "action": "Row out to the wreck"})])

    write_world(rig)
    llm.aside = narrate
    llm.script(react)
    with rig.harness(version=version) as harness:
        harness.run("Good evening")
        write_world(rig, days_on=1)
        harness.run("What is new?")
        eventually(lambda: len(days(rig)) == 2)
    first, second = days(rig)
    assert (first["teller"]["by"], second["teller"]["by"], len(llm.asides)) == ("model", "model", 2)
    assert first["events"][0]["react"]["action"] == "Row out to the wreck"
    assert first["events"][0]["id"] in second["events"][0]["causes"]
    assert "It comes of: Row out to the wreck" in notices(llm.steps[-1])[-1]


def test_a_slow_model_holds_no_turn_and_its_day_comes_with_the_next(rig, llm):
    stepped = threading.Event()
    write_world(rig)
    llm.aside = lambda request: stepped.wait(90) and narrate(request)
    with rig.harness({"contextWaitMs": 8000}) as harness:
        harness.run("Hello")
        harness.run("Again")
        assert (notices(llm.steps[1]), days(rig)) == ([], [])
        stepped.set()
        eventually(lambda: days(rig))
        harness.run("And now?")
    assert ("Told at" in notices(llm.steps[2])[0], len(llm.asides)) == (True, 1)


def test_the_deck_finishes_the_day_when_the_harness_exits_first(rig, llm):
    exited = threading.Event()
    write_world(rig)
    llm.aside = lambda _: exited.wait(90) and Reply()
    with rig.harness({"contextWaitMs": 5000, "workspace": "ours"}) as harness:
        harness.run("Hello")
        eventually(lambda: llm.asides)
    exited.set()
    [day] = eventually(lambda: list(rig.client.items("/v1/life/ours/timeline")))
    assert day["teller"]["fault"].endswith("aborted")


def test_the_services_world_and_days_come_down_and_the_deck_stands_in_for_a_failing_model(rig, llm):
    route, document = "/v1/life/ours", world(timezone=zone_at(23))
    rig.client.request("PUT", f"{route}/world", body=document)
    made = rig.client.request("POST", f"{route}/advance", body={"date": "2020-01-01"})["document"]
    file = rig.workspace / ".life/world.json"
    file.parent.mkdir(parents=True)
    llm.aside = Refusal(400)
    with rig.harness({"workspace": "ours"}) as harness:
        harness.run("Hello")
        assert json.loads(file.read_bytes()) == document
        (rig.workspace / ".life/200101/events.json").unlink()
        rig.client.request("PUT", f"{route}/world", body=document | {"who": "Edited elsewhere"})
        harness.run("Again")
        assert json.loads(file.read_bytes())["who"] == "Edited elsewhere"
        file.write_text('{"who": ""}')
        harness.run("And again")
    old, today = days(rig)
    assert (old, today["teller"]["by"], file.read_text()) == (made, "deck", '{"who": ""}')
    assert today["events"][0]["title"] in notices(llm.steps[0])[0]
    for words in ("the deck told day", f"{file} is skipped: who: must not be blank"):
        assert harness.stderr.count(words) == 1
