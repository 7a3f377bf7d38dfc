"""The deck's days belong to one person, and agree with what that person decided."""

from datetime import timedelta
from random import Random

import pytest

from pith.base.errors import PithError
from pith.life import deck
from pith.life.repository import Days
from pith.life.requests import record_reaction
from pith.life.wire import ReactRequest
from pith.settings.model import LifeSettings
from tests.support.life import Life
from tests.support.life_year import START, MemoryStore, live, make

pytestmark = pytest.mark.slow

NURSE = {
    "en": {"work": "a night-shift nurse", "workplace": "the infirmary", "town": "Leeds", "livesWith": "Miso"},
    "zh": {"work": "夜班护士", "workplace": "市二院", "town": "成都", "livesWith": "年糕"},
}
STORIES = [(language, story) for language in NURSE for story in deck.load_deck(language)["stories"]]


def events_of(days):
    return [event for day in days for event in day.document["events"]]


def follow(language, title, *answers):
    """Returns a thread's events. Each is given the next of `answers` as its reaction."""
    objects, told, answers = MemoryStore(), [], list(answers)
    for number in range(40):
        day = make(objects, START + timedelta(days=number), language=language, threads=[title]).document
        for event in (one for one in day["events"] if one.get("thread", {}).get("title") == title):
            told.append(event)
            if event["thread"]["step"] == "closes":
                return told
            if parts := answers and answers.pop(0):
                record_reaction(Days(objects, "w"), ReactRequest(event_id=event["id"], **parts), LifeSettings())
    raise AssertionError(f"{title} never ended")


def fixed_part(text):
    return max(text.replace("}", "{").split("{")[::2], key=len)


@pytest.mark.parametrize("language", NURSE)
@pytest.mark.parametrize("fact", NURSE["en"])
def test_one_fact_is_enough_for_most_days_to_name_it(language, fact):
    days = live(30, language=language, **{fact: NURSE[language][fact]})
    named = [any(NURSE[language][fact] in event["description"] for event in day.document["events"]) for day in days]
    assert sum(named) >= 25


def test_a_night_nurse_has_shifts_at_night_and_a_baker_has_none():
    nights = [one for one in events_of(live(30, reacting=0, **NURSE["en"])) if "shift " in one["description"]]
    assert any("handover" in one["description"] and one["time"][11:16] >= "20:00" for one in nights)
    assert min(one["time"][11:16] for one in events_of(live(30, **NURSE["en"]))) >= "15:00"
    assert not [one for one in events_of(live(30, work="a baker")) if "shift" in one["description"]]


@pytest.mark.parametrize(
    ("said", "told"),
    [
        ("truck driver", "as a truck driver"),
        ("engineer", "as an engineer"),
        ("university lecturer", "as a university lecturer"),
        ("works as an actress", "as an actress"),
        ("nurse on nights", "as a nurse on nights"),
        ("CEO", "as CEO"),
    ],
)
def test_work_is_read_as_people_write_it(said, told):
    assert any(f"your life {told}" in one["description"] for one in events_of(live(10, work=said)))


@pytest.mark.parametrize(
    ("language", "work", "is_named"),
    [
        ("en", "a retired night-shift nurse", True),
        ("en", "None", False),
        ("zh", "退休的夜班护士", True),
        ("zh", "无", False),
    ],
)
def test_a_person_with_no_job_gets_no_card_of_a_job(language, work, is_named):
    cards = deck.load_deck(language)["cards"]["work"]
    of_a_job = {card["title"] for card in cards if "{job}" in card["text"] or "{shift}" in card["text"]}
    events = events_of(live(30, language=language, work=work))
    assert (len(of_a_job), of_a_job & {one["title"] for one in events}) == (6, set())
    assert any(f"as {work}" in one["description"] or f"当{work}" in one["description"] for one in events) == is_named


@pytest.mark.parametrize(
    ("said", "told"), [("my husband Tom", "your husband Tom"), ("A cat", "your cat"), ("Nobody.", "")]
)
def test_who_shares_the_home_is_read_as_people_write_it(said, told):
    text = " ".join(one["description"] for one in events_of(live(10, livesWith=said)))
    assert told in text
    assert said not in text


@pytest.mark.parametrize(("language", "story"), STORIES, ids=[story["thread"] for _, story in STORIES])
def test_a_story_opens_with_its_choices_and_ends_as_was_chosen(language, story):
    for number, choice in enumerate(story["choices"], 1):
        opening, then, end = follow(language, story["thread"], {"choice": str(number)})
        assert (opening["thread"]["step"], opening["choices"]) == ("opens", [one["label"] for one in story["choices"]])
        assert fixed_part(choice["then"]) in then["description"]
        ending = choice.get("ends_badly", choice["ends"]) if end["luck"] in ("bad", "terrible") else choice["ends"]
        assert fixed_part(ending[0]) in end["description"]


@pytest.mark.parametrize("language", NURSE)
@pytest.mark.parametrize(
    "answers",
    [[{"action": "Flee"}], [{"choice": "1"}, {"action": "Flee"}], [{}, {}, {"action": "Flee"}]],
    ids=["at once", "after a choice", "at the last moment"],
)
def test_after_an_action_in_free_words_the_story_claims_nothing(language, answers):
    story = deck.load_deck(language)["stories"][4]
    later = follow(language, story["thread"], *answers)[len(answers) :]
    assert all("“Flee”" in one["description"] and one["luck"] == "even" and "choices" not in one for one in later)
    assert later[-1]["impact"] == deck.load_deck(language)["own_end"][1]


def test_an_unanswered_story_asks_again_and_lapses():
    *asked, end = follow("en", "The offer from another town")
    assert [one["choices"] for one in asked] == [["Accept the offer", "Turn the offer down"]] * 3
    assert end["impact"] == "The offer has lapsed."


def test_a_thread_of_the_world_file_is_introduced_first():
    opening, then, end = follow("en", "The lost tide tables", {"action": "see it through."})
    assert "asked what you mean to do about “The lost tide tables”" in opening["description"]
    assert then["title"] == "See it through"
    assert "wished" in end["description"]


def test_an_action_outside_a_thread_is_only_heard_of():
    hearsay = {card["title"] for card in deck.load_deck("en")["hearsay"]}
    days = live(20, action=lambda _: "Flee the country")
    followed = [one for one in events_of(days) if one["causes"] and "thread" not in one]
    assert len(followed) > 5
    assert all(one["title"] in hearsay and one["luck"] == "even" for one in followed)


def test_no_ordinary_card_comes_twice_in_two_weeks():
    for seed in range(5):
        drawn = deck.new_world("A nurse", "en", "UTC", Random(seed), NURSE["en"])
        titles = [one["title"] for one in events_of(live(14, seed=seed, reacting=0, **drawn)) if "thread" not in one]
        assert len(titles) == len(set(titles))


def test_a_choice_is_named_by_number_or_words_and_a_wrong_one_lists_them(api):
    life = Life(api)
    asking = {"id": "e1", "time": "2026-03-14T08:30:00+08:00", "title": "An offer", "choices": ["Go", "Stay home"]}
    life.put({"events": [asking, asking | {"id": "e2", "choices": None}]})
    assert "1. Go | 2. Stay home" in life.context()["text"]
    for named in ("2", "２", "stay  HOME.", "2. Stay home"):
        assert life.react(choice=named)["react"]["choice"] == "Stay home"
    assert "1. Go" not in life.context()["text"]
    for event_id, message in (("e1", "its choices are 1. Go"), ("e2", "it asks for no decision")):
        with pytest.raises(PithError, match=message):
            record_reaction(Days(api.service.objects, "w"), ReactRequest(event_id=event_id, choice="3"), LifeSettings())
