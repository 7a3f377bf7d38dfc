"""A model draws up a world, an agent tells a day, and the console's button starts from the folder."""

import asyncio
import json
import re
import shutil

import mcp
import pytest

from pith.mcp import build_server
from tests.support.life import answer_to, day, event, read_file, write_day

DRAWN = {
    "work": "a nurse",
    "workplace": "the infirmary",
    "town": "York",
    "livesWith": None,
    "places": ["the night bus stop", "the canteen"],
    "people": [{"name": "Sister Okafor", "about": "Runs the ward."}],
    "routines": ["the handover"],
    "threads": ["The senior post"],
}


@pytest.fixture
def start(pith, tmp_path):
    def run(*options):
        ended = pith("life", "init", tmp_path, "--who", "A night-shift nurse", "--timezone", "UTC", *options)
        assert ended.code == 0, ended.err
        return ended, read_file(tmp_path / ".life/world.json")

    return run


def test_without_a_rewriter_init_says_what_the_deck_will_not_know(start):
    ended, world = start("--town", "Leeds", "--lives-with", "a cat")
    assert (world["town"], world["livesWith"], world["work"]) == ("Leeds", "a cat", "")
    assert ended.err.endswith("until you fill them in: work, workplace.\n")


def test_a_rewriter_draws_up_the_world_around_the_given_facts(model, start):
    model.script("Sorry.", json.dumps(DRAWN))
    ended, world = start("--town", "Leeds")
    assert world == DRAWN | {"who": "A night-shift nurse", "language": "en", "timezone": "UTC"} | {
        "town": "Leeds",
        "livesWith": "",
    }
    assert (ended.err, "drawn up by" in ended.out) == ("", True)


def test_after_two_bad_answers_the_deck_draws_it_and_says_why(model, start):
    model.script(*[json.dumps(DRAWN | {"people": []})] * 2)
    ended, world = start()
    assert "The deck drew this world, because the model's answer was refused: people" in ended.err
    assert len(world["people"]) == 4


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"routines": ["after her shift, goes home"]}, "is not a short name"),
        ({"places": ["人民广场", "火车站"]}, "it is not in English"),
        ({"people": [{"name": "Inga", "about": "Skippers the supply boat."}]}, "it copies the example"),
        ({"town": ""}, "town"),
    ],
)
def test_a_world_that_would_not_fit_the_cards_is_refused(model, start, change, fault):
    model.script(*[json.dumps(DRAWN | change)] * 2)
    assert fault in start()[0].err


@pytest.mark.slow
def test_words_that_a_card_supplies_itself_are_not_said_twice(model, start, pith, tmp_path):
    model.script(json.dumps(DRAWN | {"places": ["at the gym"], "routines": ["After lunch."]}))
    _, world = start("--workplace", "at the infirmary", "--town", "in Leeds", "--lives-with", "with her father")
    assert (world["places"], world["routines"]) == (["the gym"], ["lunch"])
    model.script("No.")
    days = "".join(pith("life", "advance", tmp_path, "--date", f"2026-03-{day}").out for day in range(10, 24))
    assert all(fact in days for fact in ("the infirmary", "Leeds", "your father"))
    assert not re.search(r"\b(at|in|of|from|for|and) (at|in|with) (the infirmary|Leeds|her|your father)", days)


def talk(folder, conversation):
    async def run():
        async with mcp.Client(build_server(folder)) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).content[0].text

            await conversation(call)

    asyncio.run(run())
    [file] = (folder / ".life").glob("*/events.json")
    return read_file(file)


def test_an_agent_tells_its_own_day_through_the_same_checks(start, tmp_path):
    async def conversation(call):
        assert "call life_plan first" in await call("life_tell", telling="{}")
        plan = await call("life_plan")
        telling = json.loads(answer_to(plan[plan.index('{"character"') :]))
        assert "needs exactly" in await call("life_tell", telling=telling | {"events": []})
        telling["events"][0]["choices"] = ["Stay", "Go"]
        assert "stored as you told it" in await call("life_tell", telling=telling)
        assert "told already" in await call("life_plan")

    start()
    told = talk(tmp_path, conversation)
    assert (told["teller"], told["events"][0]["choices"]) == ({"by": "model", "model": "the agent"}, ["Stay", "Go"])


def test_after_two_bad_tellings_the_deck_tells_the_day(start, tmp_path):
    async def conversation(call):
        await call("life_plan")
        await call("life_tell", telling="No.")
        assert "The deck of cards told the day instead" in await call("life_tell", telling="No.")

    start()
    assert talk(tmp_path, conversation)["teller"]["by"] == "deck"


def test_a_synced_advance_starts_from_the_edited_folder(api, start, tmp_path):
    _, world = start("--workspace", "w")
    (tmp_path / ".life/world.json").write_text(json.dumps(world | {"town": "Ulverston"}))
    write_day(tmp_path, "260313", day(event(react={"action": "Ring the pilot"})))
    assert "copiedAt" not in api.ok("GET", "/v1/life/w/world")
    made = api.ok("POST", "/v1/life/w/advance", {"date": "2026-03-14", "sync": True})["document"]
    assert "Ulverston" in json.dumps(made["events"])
    assert "Ring the pilot" in made["events"][0]["description"]
    assert read_file(tmp_path / ".life/260314/events.json") == made

    shutil.rmtree(tmp_path / ".life")
    assert api.ok("GET", "/v1/life/w/world")["copiedAt"].endswith("+00:00")
    assert api.ok("POST", "/v1/life/w/advance", {"date": "2026-03-15", "sync": True})["status"] == "made"
