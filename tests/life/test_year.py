"""A seeded year of the world engine, with scripted reactions."""

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import pairwise
from math import sqrt
from random import Random

import pytest

from pith.base.model import dump_json
from pith.life import dice
from pith.life.document import read_day
from tests.support.life_year import live

pytestmark = pytest.mark.slow

# The intended odds, in a hundred.
ODDS = {
    "count": {3: 25, 4: 25, 5: 25, 6: 25},
    "type": {"routine": 25, "work": 20, "social": 20, "encounter": 17, "accident": 13, "fate": 5},
    "importance": {1: 15, 2: 30, 3: 30, 4: 18, 5: 7},
    "luck": {"terrible": 9, "bad": 20, "even": 40, "good": 25, "wonderful": 6},
    "plot": {"thread": 30, "none": 62, "new": 8},
}


@pytest.fixture(scope="module")
def year():
    return list(live(365))


def assert_fair(outcomes, odds):
    counts, total = Counter(outcomes), len(outcomes)
    assert counts.keys() == odds.keys()
    for outcome, chances in odds.items():
        share = chances / 100
        assert abs(counts[outcome] - total * share) < 3.5 * sqrt(total * share * (1 - share)), outcome


def test_every_day_is_valid_and_follows_its_dice(year):
    for number, day in enumerate(year):
        when, document = date(2026, 1, 1) + timedelta(days=number), day.document
        assert (document["date"], read_day(document["date"], document).problems) == (f"{when:%y%m%d}", [])
        assert 3 <= len(document["events"]) == document["dice"]["count"] <= 6
        assert document["world_summary"]
        for event, roll in zip(document["events"], document["dice"]["events"], strict=True):
            # What dsh-simulated-life needs of an event, and what it shows.
            assert all(event[name] and "{" not in event[name] for name in ("id", "title", "description", "impact"))
            assert all(isinstance(name, str) for name in event["actors"])
            assert datetime.fromisoformat(event["time"]).isoformat() == f"{when}T{roll['time']}:00+08:00"
            assert (event["type"], event["importance"]) == (roll["type"], roll["importance"])
            is_decided_by_the_agent = event["causes"] or "thread" in event
            assert event["luck"] == dice.look_up(ODDS["luck"], roll["luck"]) or (
                is_decided_by_the_agent and event["luck"] == "even"
            )


def test_the_years_dice_match_their_odds(year):
    events = [event for day in year for event in day.document["events"]]
    assert_fair([day.document["dice"]["count"] for day in year], ODDS["count"])
    for name in ("type", "importance"):
        assert_fair([event[name] for event in events], ODDS[name])
    assert_fair([event["luck"] for event in events if not (event["causes"] or "thread" in event)], ODDS["luck"])


def test_many_dice_match_their_odds_closely():
    source = Random(1)
    rolls = [roll for _ in range(5000) for roll in dice.roll(source).events]
    assert_fair([roll.type for roll in rolls], ODDS["type"])
    assert_fair([roll.importance for roll in rolls], ODDS["importance"])
    assert_fair([dice.look_up(dice.LUCKS, roll.luck) for roll in rolls], ODDS["luck"])
    assert_fair([dice.look_up(dice.PLOTS, roll.plot) for roll in rolls], ODDS["plot"])
    assert (min(roll.time for roll in rolls), max(roll.time for roll in rolls)) == ("07:00", "21:55")


def test_every_cause_is_an_earlier_event_and_every_action_has_its_consequence_the_next_day(year):
    earlier = set()
    for day in year:
        assert {cause for event in day.document["events"] for cause in event["causes"]} <= earlier
        earlier |= {event["id"] for event in day.document["events"]}
    assert sum(len(day.actions) for day in year) > 300
    for day, following in pairwise(year):
        for event_id, action in day.actions.items():
            told = [event["description"] for event in following.document["events"] if event_id in event["causes"]]
            assert sum(action in description for description in told) == 1


def test_threads_open_develop_and_close_all_year(year):
    threads = set()
    steps = Counter()
    for number, day in enumerate(year):
        assert {thread["title"] for thread in day.document["state"]["threads"] if thread["steps"]} == threads
        for thread in (event["thread"] for event in day.document["events"] if "thread" in event):
            assert (thread["title"] in threads) == (thread["step"] != "opens")
            steps[number // 92, thread["step"]] += 1
            if thread["step"] != "develops":
                threads ^= {thread["title"]}
    assert len(steps) == 4 * 3
    assert min(steps.values()) >= 10


def test_the_prompt_the_state_and_the_reading_do_not_grow(year):
    def mean(days, measure):
        return sum(map(measure, days)) / len(days)

    # A day's size goes with its dice, so months are compared: that around day 30, and the last.
    for measure in (lambda day: day.prompt_chars, lambda day: len(dump_json(day.document))):
        assert mean(year[-30:], measure) < 1.1 * mean(year[15:45], measure)
    assert year[364].store_calls == year[29].store_calls
    assert max(len(dump_json(day.document["state"])) for day in year) < 4000


@pytest.mark.parametrize("language", ["zh", "en"])
@pytest.mark.parametrize("reacting", [0, 1], ids=["never reacting", "the same action on every event"])
def test_the_deck_repeats_no_description_in_30_days_even_in_the_smallest_world(language, reacting):
    small = {"language": language, "people": ["A"], "places": ["B"], "routines": ["C"], "threads": []}
    days = live(30, seed=5, reacting=reacting, action=lambda _: "Wait", **small)
    descriptions = [event["description"] for day in days for event in day.document["events"]]
    assert len(set(descriptions)) == len(descriptions) > 110


def test_no_description_of_the_year_comes_back_within_30_days(year):
    last_told = {}
    for number, day in enumerate(year):
        for event in day.document["events"]:
            assert number - last_told.get(event["description"], -30) >= 30
            last_told[event["description"]] = number
