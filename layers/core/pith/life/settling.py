"""Settles earlier days: their luck, impacts and reactions move threads and relations on. It does no I/O.

Each made day holds the state as it stood that morning, and the reactions that it settled. So one write makes a day and
moves the world on, and a crash cannot leave one without the other.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, ValidationError

from pith.base.ids import digest
from pith.base.model import Record
from pith.life.dice import SWING
from pith.life.document import Document, LifeEvent, is_made, keyed_events, one_line, read_day, text_of
from pith.life.world import World

# With the new day they make 30, within which no description comes twice.
REMEMBERED_DAYS = 29
MAX_THREADS = 6
MAX_CLOSED = 6
MAX_RELATIONS = 12
MAX_ACTIONS = 12
MAX_STANDING = 5
_MAX_RECENT = 6
_NOTE_CHARS = 200


def shortened(text: str, limit: int = _NOTE_CHARS) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


_Note = Annotated[str, AfterValidator(shortened)]


class StoryThread(Record):
    """A matter that runs over several days. `last` is the id of its latest event, and `note` that event's impact.

    With no steps, it is in the world file and has yet to be told.
    """

    title: _Note
    steps: int = 0
    last: _Note = ""
    note: _Note = ""


class ClosedThread(Record):
    title: _Note
    day: _Note
    note: _Note = ""


class Relation(Record):
    """How the agent stands with someone, from -5 to 5, with the latest impact and feeling that concerned them."""

    name: _Note
    standing: int = 0
    note: _Note = ""
    feeling: _Note = ""


class WorldState(Record):
    """What the world remembers. Each list ends with what changed last. `taken` are the world file's threads so far."""

    threads: list[StoryThread] = Field(default=[])
    closed: list[ClosedThread] = Field(default=[])
    relations: list[Relation] = Field(default=[])
    taken: list[str] = Field(default=[])


class Past(NamedTuple):
    """An event of an earlier day, with the fields that the engine gave it."""

    event: LifeEvent
    swing: int
    thread: str
    step: str

    @property
    def key(self) -> str:
        return f"{self.event.day}/{self.event.id}"

    @property
    def action(self) -> str:
        """What the agent decided: the choice that it named, and its own words."""
        reaction = self.event.reaction
        parts = self.event.choice or reaction.get("choice"), reaction.get("action")
        return "; ".join(dict.fromkeys(filter(None, parts)))

    @property
    def mark(self) -> str:
        """A fingerprint of the action, so that a changed one has a consequence too."""
        return digest(self.action)[:8]


@dataclass(frozen=True)
class Settlement:
    """The state for a new day. `actions` await a consequence, and `settled` marks the reactions that were counted."""

    state: WorldState
    actions: list[Past]
    recent: list[Past]
    settled: dict[str, str]
    past: list[Past]

    def story_of(self, thread: str) -> list[Past]:
        """List a thread's remembered events, from the one that last opened it."""
        events = [one for one in self.past if one.thread == thread]
        return events[max((at for at, one in enumerate(events) if one.step == "opens"), default=0) :]


def settle(world: World, earlier: Mapping[str, Document]) -> Settlement:
    """Work out the morning's state from the days before it, which are given by name, oldest first."""
    since, state = _latest_state(earlier)
    counted = {key: mark for document in earlier.values() for key, mark in _settled(document).items()}
    past = [one for day, document in earlier.items() for one in _events(day, document, world)]
    news = [one for one in past if one.event.reaction and counted.get(one.key) != one.mark]
    # Actions past the limit are left unsettled, and so have their turn on the next day.
    actions = [one for one in news if one.action][-MAX_ACTIONS:]
    reacted = {one.key: one for one in news if not one.action} | {one.key: one for one in actions}

    memory = _Memory(state)
    for one in past:
        if one.event.day >= since:
            memory.happened(one)
        if one.key in reacted:
            memory.reacted(one, first=one.key not in counted)
    notable = [one for one in past if one.event.day >= since or one.key in reacted]
    recent = sorted(notable, key=lambda one: one.key in reacted and not one.action)[-_MAX_RECENT:]
    settled = {key: one.mark for key, one in reacted.items()}
    return Settlement(memory.state(world), actions, sorted(recent, key=lambda one: one.event.time), settled, past)


def state_of(document: Document) -> WorldState | None:
    """Return the state in a made day, or None if it has none that can be read."""
    try:
        return WorldState.model_validate(document.get("state")) if is_made(document) else None
    except ValidationError:
        return None


class _Memory:
    """The state while it is being changed."""

    def __init__(self, state: WorldState) -> None:
        self._threads = {thread.title: thread for thread in state.threads}
        self._closed = list(state.closed)
        self._relations = {relation.name: relation for relation in state.relations}
        self._taken = state.taken

    def happened(self, past: Past) -> None:
        event = past.event
        for name in event.actors:
            self._move(name, past.swing, note=event.impact or event.title)
        if not past.thread:
            return
        steps = thread.steps if (thread := self._threads.pop(past.thread, None)) else 0
        if past.step == "closes":
            self._closed.append(ClosedThread(title=past.thread, day=event.day, note=event.impact))
        elif thread or past.step == "opens":
            self._threads[past.thread] = StoryThread(
                title=past.thread, steps=steps + 1, last=event.id, note=event.impact
            )

    def reacted(self, past: Past, *, first: bool) -> None:
        """Count an event's luck again, since the agent took it to heart. An action takes its thread a step on."""
        feeling = past.event.reaction.get("feeling")
        for name in past.event.actors:
            self._move(name, past.swing if first else 0, **({"feeling": feeling} if feeling else {}))
        if past.action and (thread := self._threads.get(past.thread)):
            self._threads[past.thread] = thread.model_copy(update={"steps": thread.steps + 1})

    def state(self, world: World) -> WorldState:
        """Open the threads that are new in the world file, drop those deleted from it, and forget what is too much."""
        taken = [title for title in self._taken if title in world.threads]
        deleted = set(self._taken).difference(taken)
        threads = {title: thread for title, thread in self._threads.items() if title not in deleted}
        for title in world.threads:
            if title not in taken and len(threads) < MAX_THREADS:
                taken.append(title)
                threads.setdefault(title, StoryThread(title=title))
        known = {person.name for person in world.people}
        kept = set(sorted(self._relations, key=known.__contains__)[-MAX_RELATIONS:])
        return WorldState(
            threads=list(threads.values())[-MAX_THREADS:],
            closed=self._closed[-MAX_CLOSED:],
            relations=[relation for name, relation in self._relations.items() if name in kept],
            taken=taken,
        )

    def _move(self, name: str, swing: int, **notes: str) -> None:
        old = self._relations.pop(shortened(name), None) or Relation(name=name)
        standing = max(-MAX_STANDING, min(MAX_STANDING, old.standing + swing))
        self._relations[old.name] = Relation.model_validate(old.model_dump() | notes | {"standing": standing})


def _latest_state(earlier: Mapping[str, Document]) -> tuple[str, WorldState]:
    """Return the last made day's name and state. Its events, and all later ones, have yet to be counted."""
    for day in reversed(list(earlier)):
        if state := state_of(earlier[day]):
            return day, state
    return "", WorldState()


def _settled(document: Document) -> dict[str, Any]:
    return found if is_made(document) and isinstance(found := document.get("settled"), dict) else {}


def _events(day: str, document: Document, world: World) -> Iterator[Past]:
    fields = dict(keyed_events(document))
    # Only the first event with an id can be reacted to.
    events = [event for event in read_day(day, document, world.zone).events if event.key.startswith("1:")]
    for event in sorted(events, key=lambda event: event.time):
        yield Past(event, SWING.get(text_of(fields[event.key].get("luck")), 0), *thread_of(fields[event.key]))


def thread_of(event: Mapping[str, Any]) -> tuple[str, str]:
    """Return the title of an event's thread and its step: opens, develops or closes. Both are empty if it has none."""
    thread = found if isinstance(found := event.get("thread"), dict) else {}
    return shortened(text_of(thread.get("title"))), text_of(thread.get("step"))
