"""Lays out days for people to read: their events, dice and reactions, and what caused what."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from pith.base.model import Record
from pith.life.dice import LUCKS, Dice, Roll
from pith.life.document import Document, LifeEvent, is_made, keyed_events, read_day, text_of
from pith.life.repository import Days
from pith.life.settling import REMEMBERED_DAYS, WorldState, settle, state_of, thread_of
from pith.life.wire import Problem, Teller
from pith.life.world import World
from pith.schema.wire import Page

R = TypeVar("R", bound=Record)


class EventLink(Record):
    """Another event. `day` and `title` are null if it has been deleted."""

    id: str
    day: str | None = None
    title: str | None = None


class TimelineEvent(Record):
    id: str
    time: str
    upcoming: bool = Field(description="Its time has not come, so no notice has shown it.")
    type: str
    title: str
    description: str
    actors: list[str]
    location: str
    impact: str
    choices: list[str]
    luck: str | None
    roll: Roll | None
    thread: str | None
    step: str | None
    react: dict[str, str]
    causes: list[EventLink]
    effects: list[EventLink]


class TimelineDay(Record):
    """A day. `teller`, `dice` and `state` are null unless the world engine made it."""

    day: str
    summary: str
    events: list[TimelineEvent]
    teller: Teller | None
    dice: Dice | None
    state: WorldState | None


class Timeline(Page[TimelineDay]):
    problems: list[Problem]
    state: WorldState | None = Field(default=None, description="The world after the newest of these days.")


def timeline(days: Days, before: str, limit: int, world: World | None) -> Timeline:
    """Lay out up to `limit` days before the one named, newest first."""
    names = [entry.day for entry in days.entries()]
    end = sum(name < before for name in names) if before else len(names)
    start = max(0, end - limit)
    # Causes and effects lie no further away than the world remembers.
    near = dict(days.read(names[max(0, start - REMEMBERED_DAYS) : end + REMEMBERED_DAYS]))
    read = {name: read_day(name, document) for name, document in near.items()}
    links: dict[str, EventLink] = {}
    causes: dict[tuple[str, str], list[EventLink]] = {}
    effects: dict[EventLink, list[EventLink]] = {}
    for name, day in read.items():
        fields = dict(keyed_events(near[name]))
        for event in day.events:
            link = EventLink(id=event.id, day=name, title=event.title)
            causes[name, event.key] = [links.get(one, EventLink(id=one)) for one in _causes(fields[event.key])]
            for cause in causes[name, event.key]:
                effects.setdefault(cause, []).append(link)
            links[event.id] = link

    def lay_out(name: str) -> TimelineDay:
        document, fields = near[name], dict(keyed_events(near[name]))
        dice = _record(Dice, document, "dice")
        events = [
            _event(event, fields[event.key], dice, causes[name, event.key], effects)
            for event in sorted(read[name].events, key=lambda event: event.time)
        ]
        teller, state = _record(Teller, document, "teller"), state_of(document)
        return TimelineDay(day=name, summary=read[name].summary, events=events, teller=teller, dice=dice, state=state)

    shown = [name for name in reversed(names[start:end]) if name in near]
    problems = [*days.problems, *(problem for name in shown for problem in read[name].problems)]
    after = settle(world, {name: near[name] for name in near if name <= shown[0]}).state if world and shown else None
    return Timeline(
        items=list(map(lay_out, shown)), next=names[start] if start else None, problems=problems[:50], state=after
    )


def _event(
    event: LifeEvent,
    fields: Mapping[str, Any],
    dice: Dice | None,
    causes: list[EventLink],
    effects: Mapping[EventLink, list[EventLink]],
) -> TimelineEvent:
    thread, step = thread_of(fields)
    luck = text_of(fields.get("luck")) if text_of(fields.get("luck")) in LUCKS else None
    rolls = dice.events if dice and luck else []
    return TimelineEvent(
        id=event.id,
        time=event.time.isoformat(),
        upcoming=event.time > datetime.now(UTC),
        type=event.type,
        title=event.title,
        description=event.description,
        actors=list(event.actors),
        location=event.location,
        impact=event.impact,
        choices=list(event.choices),
        luck=luck,
        roll=next((roll for roll in rolls if roll.time == f"{event.time:%H:%M}"), None),
        thread=thread or None,
        step=step if thread and step in ("opens", "develops", "closes") else None,
        react=event.reaction,
        causes=causes,
        effects=effects.get(EventLink(id=event.id, day=event.day, title=event.title), []),
    )


def _causes(fields: Mapping[str, Any]) -> list[str]:
    return list(filter(None, map(text_of, found))) if isinstance(found := fields.get("causes"), list) else []


def _record(shape: type[R], document: Document, name: str) -> R | None:
    """Read one of the engine's fields, which a person may have edited into anything."""
    with suppress(ValidationError):
        return shape.model_validate(document.get(name)) if is_made(document) else None
    return None
