from collections import Counter
from datetime import date
from itertools import product
from math import gcd
from random import Random
from string import Formatter

import pytest

from pith.life import deck, dice
from pith.life.planning import plan_day
from pith.life.settling import MAX_CLOSED, MAX_THREADS, settle
from pith.life.world import read_world
from pith.thinking.language import language_of
from tests.support.life import world

pytestmark = pytest.mark.parametrize("language", ["zh", "en"])


def texts(node, name=""):
    if isinstance(node, str):
        return [(name, node)]
    children = node.items() if isinstance(node, dict) else ((name, child) for child in node)
    return [found for key, child in children for found in texts(child, key)]


def test_the_deck_is_whole(language):
    cards = deck.load_deck(language)
    assert cards["cards"].keys() == dice.TYPES.keys()
    assert max(Counter(text for name, text in texts(cards) if name in ("title", "label")).values()) == 1
    slots = {slot for _, text in texts(cards) for _, slot, _, _ in Formatter().parse(text)}
    assert slots <= {
        None,
        "person",
        "Person",
        "place",
        "routine",
        "thread",
        "actions",
        "work",
        "job",
        "workplace",
        "town",
        "companion",
        "shift",
    }
    assert len(cards["stories"]) > MAX_THREADS + MAX_CLOSED
    assert gcd(5, len(cards["weather"])) == gcd(3, len(cards["moods"])) == 1


def test_every_type_and_luck_is_told_in_the_worlds_language(language):
    drawn = read_world(deck.new_world("Someone", language, "UTC", Random(1)))
    kinds = product(dice.TYPES, (1, 10, 30, 70, 95))
    rolls = [dice.Roll(time="08:00", type=kind, importance=3, luck=luck, plot=50) for kind, luck in kinds]
    plan = plan_day(drawn, date(2026, 3, 14), dice.Dice(count=30, draw=1, events=rolls), settle(drawn, {}))
    told = deck.tell(plan)
    languages = {language_of(text) for text in (told.summary, *(event.description for event in told.events))}
    assert languages <= ({"Chinese"} if language == "zh" else {"English", "Latin"})


def test_braces_in_a_world_are_text_and_what_it_lacks_is_filled_in(language):
    odd = deck.furnished(read_world(world(language=language, people=["{0} {place}"], places=[], routines=None)))
    told = deck.tell(plan_day(odd, date(2026, 3, 14), dice.roll(Random(3)), settle(odd, {})))
    assert ["{0} {place}"] in [event.actors for event in told.events]
    assert odd.places == deck.load_deck(language)["places"][:5]


def test_both_decks_hold_the_same_cards(language):
    def shape(node):
        if isinstance(node, str):
            return sorted(
                {slot for _, slot, _, _ in Formatter().parse(node)} & {"work", "job", "workplace", "town", "companion"}
            )
        return {key: shape(child) for key, child in node.items()} if isinstance(node, dict) else list(map(shape, node))

    other = "zh" if language == "en" else "en"
    own, others = (deck.load_deck(one) | {"articles": []} for one in (language, other))
    assert shape(own) == shape(others)
