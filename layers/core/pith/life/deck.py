"""Tells a planned day with no model, from the cards in presets/life-deck.<language>.toml."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, count, product
from random import Random
from typing import Any

from pith.base.shipped_files import shipped
from pith.life.dice import SWING
from pith.life.document import Document
from pith.life.planning import DayPlan, Scene, ToldDay, ToldEvent
from pith.life.settling import Past, shortened
from pith.life.stories import Beat, next_beat
from pith.life.world import Language, World, read_world

_STARTERS = {"places": 5, "people": 4, "routines": 3}
_QUOTE_CHARS = 120
# About two weeks.
_LATELY_EVENTS = 70
_PERSONAL_SLOT = re.compile(r"\{(work|job|workplace|town|companion|shift)\}")


@cache
def load_deck(language: Language) -> dict[str, Any]:
    return tomllib.loads((shipped("presets") / f"life-deck.{language}.toml").read_text(encoding="utf-8"))


def new_world(who: str, language: Language, timezone: str, source: Random, facts: Mapping[str, str] = {}) -> Document:
    """Draw a world file for a person to edit. Raises PithError."""
    deck = load_deck(language)
    drawn = {name: source.sample(deck[name], size) for name, size in _STARTERS.items()}
    threads = [card["thread"] for card in source.sample(deck["stories"], 2)]
    document = {"who": who.strip(), "language": language, "timezone": timezone.strip(), **facts, **drawn}
    read_world(document)
    return document | {"threads": threads}


def works_at_night(world: World) -> bool:
    return bool(re.search(load_deck(world.language)["at_night"], _job(world), re.IGNORECASE))


def furnished(world: World) -> World:
    """Fill in from the deck the places, people or routines that a world lacks."""
    deck = load_deck(world.language)
    lacking = {name: deck[name][:size] for name, size in _STARTERS.items() if not getattr(world, name)}
    return World.model_validate(world.model_dump() | lacking) if lacking else world


def tell(plan: DayPlan) -> ToldDay:
    dealer = _Dealer(plan)
    return ToldDay(dealer.summary(), [dealer.event(scene) for scene in plan.scenes])


def bare(phrase: str, language: Language) -> str:
    """Take from a phrase the words that a card supplies itself, as from "at the library"."""
    return re.sub(load_deck(language)["lead"], "", phrase.strip().rstrip(".。"), flags=re.IGNORECASE)


def _work(world: World) -> str:
    """Word the person's work for a card, with an article. An answer such as "none" gives nothing."""
    deck, work = load_deck(world.language), bare(world.work, world.language)
    if re.fullmatch(deck["no_work"], work, re.IGNORECASE):
        return ""
    for pattern, article in deck["articles"]:
        work = re.sub(pattern, article, work)
    return work


def _job(world: World) -> str:
    """Give the work, unless it is no job, as that of a retired teacher."""
    return "" if re.search(load_deck(world.language)["no_job"], world.work, re.IGNORECASE) else _work(world)


def _facts(world: World, deck: dict[str, Any]) -> dict[str, str]:
    """Return what the world says of this person, by the slots that it fills."""
    companion = bare(world.lives_with, world.language)
    alone = re.fullmatch(deck["alone"], companion, re.IGNORECASE)
    facts = {
        **{slot: bare(getattr(world, slot), world.language) for slot in ("workplace", "town")},
        "work": _work(world),
        "job": _job(world),
        "companion": "" if alone else re.sub(deck["possessive"], deck["your"], companion, flags=re.IGNORECASE),
        "shift": deck["shift"] if re.search(deck["in_shifts"], _job(world), re.IGNORECASE) else "",
    }
    return {slot: text for slot, text in facts.items() if text}


class _Dealer:
    """Deals the cards that have rested longest, and never a description that the remembered days hold."""

    def __init__(self, plan: DayPlan) -> None:
        self._plan = plan
        self._deck = load_deck(plan.world.language)
        self._facts = _facts(plan.world, self._deck)
        self._shuffler = Random(f"cards {plan.dice.draw}")
        self._titles = [past.event.title for past in plan.settlement.past]
        self._descriptions = [past.event.description for past in plan.settlement.past]
        self._named_a_fact = False

    def summary(self) -> str:
        deck, plan = self._deck, self._plan
        # By the date, so that neighbouring days differ. The steps share no factor with the lists' lengths.
        day = plan.date.toordinal()
        parts = [deck["weather"][day * 5 % len(deck["weather"])], deck["moods"][day * 3 % len(deck["moods"])]]
        ending = {scene.thread for scene in plan.scenes if scene.step == "closes"}
        if begun := [one.title for one in plan.settlement.state.threads if one.steps and one.title not in ending]:
            parts.append(deck["still_open"].format(thread=self._shuffler.choice(begun)))
        return str(deck["space"].join(parts))

    def event(self, scene: Scene) -> ToldEvent:
        deck, slots = self._deck, {"place": scene.place, "routine": scene.routine, "thread": scene.thread}
        person, endings = scene.person, list[list[str]]()
        if scene.step:
            slots["thread"] = scene.thread or self._new_story()
            story = self._plan.settlement.story_of(scene.thread) if scene.step != "opens" else []
            beat = next_beat(deck, slots["thread"], scene, story)
            if story:  # with the cast of its first event
                person, slots["place"] = [*story[0].event.actors, person][0], story[0].event.location or scene.place
        elif scene.actions:
            card = self._rested(deck["hearsay"])
            beat = Beat(card["title"], [card["text"]], deck["knows"], lucky=False)
        else:
            card, swing = self._ordinary_card(scene.roll.type), SWING[scene.luck]
            ending, impact = card["good" if swing > 0 else "bad" if swing < 0 else "even"]
            beat = Beat(card["title"], [card["text"], ending], impact)
            endings = [[one] for one in self._unheard(deck["extremes"].get(scene.luck, []))]
            self._named_a_fact |= bool(_PERSONAL_SLOT.search(card["text"]))
        if scene is self._plan.scenes[-1] and not self._named_a_fact:
            endings = [[aside] for aside in self._unheard(self._fitting(deck["asides"]))] or endings

        slots |= self._facts | {"person": person, "Person": person[:1].upper() + person[1:]}
        unanswered = [one for one in scene.actions if one.action != beat.decided]
        heard = [deck["heard"].format_map(slots | {"actions": self._quoted(unanswered)})] if unanswered else []
        slots |= {"actions": self._quote(beat.decided), "heard": "".join(heard)}
        text = ["{heard}"] * len(heard) + beat.text
        description = self._fresh([text + ending for ending in endings or [[]]], slots)
        self._titles.append(beat.title)
        self._descriptions.append(description)
        return ToldEvent(
            title=beat.title,
            description=description,
            impact=beat.impact.format_map(slots),
            actors=[person] if person.lower() in description.lower() else [],
            location=next((one for one in (slots["place"], slots.get("workplace")) if one and one in description), ""),
            thread=slots["thread"],
            choices=beat.choices,
            lucky=beat.lucky,
        )

    def _ordinary_card(self, kind: str) -> dict[str, Any]:
        """Deal a card of this type or, if all of those were dealt lately, of any type but work."""
        cards = self._deck["cards"]
        if (card := self._rested(self._fitting(cards[kind])))["title"] not in self._titles[-_LATELY_EVENTS:]:
            return card
        return self._rested(self._fitting([card, *(one for name in cards if name != "work" for one in cards[name])]))

    def _new_story(self) -> str:
        state = self._plan.settlement.state
        known = {thread.title for thread in state.threads} | {thread.title for thread in state.closed}
        return str(self._rested([card for card in self._deck["stories"] if card["thread"] not in known])["thread"])

    def _fitting(self, cards: list[Any]) -> list[Any]:
        """Leave out the cards or sentences that need a fact which the world does not give."""
        return [card for card in cards if self._facts.keys() >= set(_PERSONAL_SLOT.findall(str(card)))]

    def _quoted(self, actions: list[Past]) -> str:
        return str(self._deck["and"].join(dict.fromkeys(self._quote(one.action) for one in actions)))

    def _quote(self, action: str) -> str:
        return f"“{shortened(action, _QUOTE_CHARS).rstrip('.。')}”"

    def _rested(self, cards: list[dict[str, Any]]) -> dict[str, Any]:
        """Deal the card that has rested longest. Among those never dealt, this person's own come first."""
        last_dealt = {title: turn for turn, title in enumerate(self._titles)}
        return min(
            self._shuffler.sample(cards, len(cards)),
            key=lambda card: (last_dealt.get(card["title"], -1), not _PERSONAL_SLOT.search(card["text"])),
        )

    def _unheard(self, sentences: list[str]) -> list[str]:
        """Order sentences by how long ago they were last used, going by the longest part that has no slot."""
        told = "\n".join(self._descriptions)

        def last_used(sentence: str) -> int:
            return told.rfind(max(sentence.replace("}", "{").split("{")[::2], key=len))

        return sorted(self._shuffler.sample(sentences, len(sentences)), key=last_used)

    def _fresh(self, texts: list[list[str]], slots: dict[str, str]) -> str:
        """Return the first text that is new, with as few closing touches as that takes."""
        used = set(self._descriptions)

        def touched() -> Iterator[Iterable[str]]:
            touches = self._unheard(self._deck["touches"])
            for length in count(1):
                yield from ([*texts[0], *more] for more in product(touches, repeat=length))

        written = (self._deck["space"].join(parts).format_map(slots) for parts in chain(texts, touched()))
        return str(next(text for text in written if text not in used))
