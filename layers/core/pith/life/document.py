"""Reads an events.json. The document stays plain JSON, so that fields which Pith does not know survive."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.base.zones import find_zone
from pith.life.times import in_zone, parse_time
from pith.life.wire import Problem

Document = dict[str, Any]

# The value of `engine` in a day that the world engine made.
ENGINE = "pith"
MAX_DAY_BYTES = 1024 * 1024
MAX_ID_CHARS = 200
REACTION_PARTS = ("feeling", "thought", "choice", "action")
_USUAL_IMPORTANCE = 3.0


@dataclass(frozen=True)
class LifeEvent:
    day: str
    key: str
    id: str
    time: datetime
    type: str
    title: str
    description: str
    actors: tuple[str, ...]
    location: str
    impact: str
    importance: float
    reaction: dict[str, str]
    reacted_at: str
    choices: tuple[str, ...] = ()

    @property
    def choice(self) -> str:
        """The choice that the reaction names, also if its action is just that choice's words."""
        named = (find_choice(self.choices, self.reaction.get(part, "")) for part in ("choice", "action"))
        return next(filter(None, named), "")


@dataclass(frozen=True)
class LifeDay:
    name: str
    zone: tzinfo
    summary: str
    events: list[LifeEvent]
    problems: list[Problem]


def check_document(value: object) -> Document:
    """Raise PithError unless the value is an events.json. Broken events pass, and read_day() reports them."""
    if not isinstance(value, dict):
        raise PithError("invalid-day", 'must be a JSON object, as in {"events": [...]}')
    if not (isinstance(value.get("events"), list) or ("events" not in value and summary_of(value))):
        raise PithError("invalid-day", "events: must be a list of events")
    if (size := len(dump_json(value))) > MAX_DAY_BYTES:
        raise PithError("too-large", f"events: a day of {size:,} bytes is over the limit of 1 MiB; shorten it", 413)
    return value


def is_made(document: Document) -> bool:
    """Tell whether the world engine made this day."""
    return document.get("engine") == ENGINE


def text_of(value: object) -> str:
    """Return a string or a number as trimmed text, and anything else as empty text."""
    return str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def summary_of(document: Document) -> str:
    return text_of(document.get("world_summary"))


def zone_of(document: Document) -> tzinfo | None:
    return find_zone(text_of(document.get("timezone")))


def reaction_parts(react: object) -> dict[str, str]:
    """Return the parts of a reaction that are not empty."""
    parts = react if isinstance(react, dict) else {}
    return {name: text for name in REACTION_PARTS if (text := text_of(parts.get(name)))}


def choices_of(event: dict[str, Any]) -> tuple[str, ...]:
    listed = event.get("choices")
    return tuple(one_line(text) for one in listed if (text := text_of(one))) if isinstance(listed, list) else ()


def find_choice(choices: Sequence[str], text: str) -> str:
    """Return the choice that a text names by its number, its words or both, or else empty text."""

    def plain(words: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", words))).casefold()

    named = (
        one
        for number, one in enumerate(choices, 1)
        if plain(text) in (str(number), plain(one), plain(f"{number}{one}"))
    )
    return next(named, "") if text else ""


def numbered(choices: Sequence[str]) -> str:
    return " | ".join(f"{number}. {one}" for number, one in enumerate(choices, 1))


def keyed_events(document: Document) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each event that has an id, broken or not, with a key that tells two uses of one id apart."""
    uses: Counter[str] = Counter()
    for event in document.get("events", []):
        if isinstance(event, dict) and (event_id := text_of(event.get("id"))):
            uses[event_id] += 1
            yield f"{uses[event_id]}:{event_id}", event


def read_day(name: str, document: Document, fallback_zone: tzinfo = UTC) -> LifeDay:
    """Read a day's events and faults. `fallback_zone` is for a time with no offset in a file with no timezone."""
    zone = zone_of(document)
    keys = {id(raw): key for key, raw in keyed_events(document)}
    events, problems = [], []
    for position, raw in enumerate(document.get("events", [])):
        event_id = text_of(raw.get("id"))[:MAX_ID_CHARS] if isinstance(raw, dict) else ""
        try:
            event = _read_event(name, keys.get(id(raw), ""), raw, zone or fallback_zone)
        except ValueError as error:
            faults, skipped = [str(error)], True
        else:
            events.append(event)
            faults, skipped = list(_warnings(event, raw, zoned=zone is not None)), False
        where = f"events[{position}]" + (f" ({one_line(event_id)})" if event_id else "")
        for fault in faults:
            problems.append(Problem(day=name, event_id=event_id or None, skipped=skipped, message=f"{where}: {fault}"))
    own_zone = zone or (events[0].time.tzinfo if events else None) or fallback_zone
    return LifeDay(name, own_zone, summary_of(document), events, problems)


def one_line(text: str) -> str:
    return " ".join(text.split())


def _read_event(day: str, key: str, raw: object, zone: tzinfo) -> LifeEvent:
    if not isinstance(raw, dict):
        raise ValueError("must be an object")
    for required in ("id", "title", "time"):
        if not text_of(raw.get(required)):
            raise ValueError(f"{required} is missing, empty or not text")
    if len(event_id := text_of(raw["id"])) > MAX_ID_CHARS or len(event_id.splitlines()) > 1:
        raise ValueError(f"id must be one line of at most {MAX_ID_CHARS} characters")
    if not (time := parse_time(raw["time"])):
        raise ValueError(f"time {text_of(raw['time'])[:40]!r} cannot be read; write it as 2026-03-14T08:30:00+08:00")
    actors, react = raw.get("actors"), raw.get("react")
    return LifeEvent(
        day=day,
        key=key,
        id=event_id,
        time=in_zone(time, zone),
        type=text_of(raw.get("type")),
        title=text_of(raw["title"]),
        description=text_of(raw.get("description")),
        actors=tuple(filter(None, map(text_of, actors if isinstance(actors, list) else [actors]))),
        location=text_of(raw.get("location")),
        impact=text_of(raw.get("impact")),
        importance=_importance(raw.get("importance")),
        reaction=reaction_parts(react),
        reacted_at=text_of(react.get("updated_at")) if isinstance(react, dict) else "",
        choices=choices_of(raw),
    )


def _warnings(event: LifeEvent, raw: dict[str, Any], *, zoned: bool) -> Iterator[str]:
    """Yield the faults that do not stop an event from being shown."""
    if not zoned and (time := parse_time(raw["time"])) and not time.tzinfo:
        yield (
            f"time has no offset and the file has no valid timezone, so it is read as UTC{event.time:%z}; "
            'add one such as "timezone": "Asia/Shanghai"'
        )
    if not event.key.startswith("1:"):
        yield "an earlier event has this id, and gets the reactions; give each event its own"
    if raw.get("react") and not isinstance(raw["react"], dict):
        yield "react is not shown, since it is not an object"
    for name in ("type", "description", "location", "impact"):
        if raw.get(name) and not isinstance(raw[name], str) and not text_of(raw[name]):
            yield f"{name} is not shown, since it is not text"
    if raw.get("actors") and not event.actors:
        yield "actors is not shown, since it is not a list of names"


def _importance(value: object) -> float:
    try:
        number = float(text_of(value))
    except ValueError:
        return _USUAL_IMPORTANCE
    return number if number == number else _USUAL_IMPORTANCE  # "nan" would not sort
