"""Prints the days of a simulated life, for pith life show and pith life advance."""

from collections.abc import Iterator

from pith.life.document import numbered, one_line
from pith.life.settling import WorldState
from pith.life.timeline import EventLink, TimelineDay, TimelineEvent
from pith.life.times import day_date


def day_lines(day: TimelineDay) -> Iterator[str]:
    yield f"{day_date(day.day):%A %Y-%m-%d}"
    if day.summary:
        yield f"  {one_line(day.summary)}"
    if day.dice and day.teller:
        seed = "" if day.dice.seed is None else f", from seed {day.dice.seed}"
        teller = "the deck" if day.teller.by == "deck" else day.teller.model or "a model"
        fault = f", because {day.teller.fault}" if day.teller.fault else ""
        yield f"  Dice: {day.dice.count} events{seed}. Told by {teller}{fault}."
    for event in day.events:
        yield ""
        yield from _event_lines(event)


def state_lines(state: WorldState) -> Iterator[str]:
    yield from _labelled("Open thread", [f"{one.title}. {one.note}".strip() for one in state.threads if one.steps])
    yield from _labelled("Closed", [f"{one.title} ({one.day}). {one.note}".strip() for one in state.closed])
    yield from _labelled("Relations", [", ".join(f"{one.name} {one.standing:+}" for one in state.relations)])


def _event_lines(event: TimelineEvent) -> Iterator[str]:
    kind = f"[{event.type}] " if event.type else ""
    yield "  " + one_line(f"{event.time[11:16]} {kind}{event.title} ({event.id}){', still to come' * event.upcoming}")
    if event.description:
        yield f"    {one_line(event.description)}"
    roll = event.roll
    details = {
        "With": [", ".join(event.actors)],
        "At": [event.location],
        "Impact": [event.impact],
        "Choices": [numbered(event.choices)],
        "Luck": [event.luck or ""],
        "Dice": [f"luck {roll.luck}, importance {roll.importance}, plot {roll.plot}"] if roll else [],
        "Thread": [f"{event.thread} ({event.step})"] if event.step else [],
        "Caused by": list(map(_link, event.causes)),
        **{part.capitalize(): [text] for part, text in event.react.items()},
        "Led to": list(map(_link, event.effects)),
    }
    for label, texts in details.items():
        yield from (f"  {line}" for line in _labelled(label, texts))


def _labelled(label: str, texts: list[str]) -> list[str]:
    return [f"  {label}: {one_line(text)}" for text in texts if text]


def _link(link: EventLink) -> str:
    return f"{link.title} ({link.id})" if link.title else link.id
