"""Changes a reaction, and merges the reactions of two copies of a day."""

from collections.abc import Mapping
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from typing import Any

from pith.base.errors import PithError
from pith.life.document import (
    REACTION_PARTS,
    Document,
    choices_of,
    find_choice,
    keyed_events,
    numbered,
    reaction_parts,
    zone_of,
)
from pith.life.times import in_zone, parse_time
from pith.life.wire import ReactRequest

Reaction = dict[str, Any]

_NEVER = datetime(1000, 1, 1, tzinfo=UTC)
_KNOWN = (*REACTION_PARTS, "updated_at")


def requested_parts(request: ReactRequest) -> dict[str, str]:
    """Return the parts that a request sets. An empty one is to be cleared."""
    if not request.event_id.strip():
        raise PithError("invalid-request", "life_react: eventId is blank; give the id that the notice shows")
    parts = {name: text.strip() for name in REACTION_PARTS if (text := getattr(request, name)) is not None}
    if not any(parts.values()):
        raise PithError("invalid-request", "life_react: give at least one of feeling, thought, choice and action")
    return parts


def with_choice_spelled_out(parts: dict[str, str], event: dict[str, Any]) -> dict[str, str]:
    """Replace the choice that a request names with the event's own words for it. Raises PithError."""
    if not (named := parts.get("choice")):
        return parts
    if choice := find_choice(choices := choices_of(event), named):
        return parts | {"choice": choice}
    offered = f"its choices are {numbered(choices)}" if choices else "it asks for no decision"
    message = f"life_react: the event has no choice {named[:100]!r}; {offered}. Anything else goes in action"
    raise PithError("invalid-request", message)


def updated(react: object, parts: Mapping[str, str], document: Document, now: datetime) -> Reaction:
    merged = {**(react if isinstance(react, dict) else {}), **parts}
    # It must be dated after the reaction that it replaces, even one from a fast clock, or an upload would undo it.
    stamp = max(now, _rank(react, document)[0] + timedelta(milliseconds=1)).astimezone(UTC)
    merged.pop("updated_at", None)
    merged["updated_at"] = stamp.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {name: value for name, value in merged.items() if parts.get(name) != ""}


def reactions_of(document: Document) -> dict[str, Reaction]:
    """Return a day's reactions by their events' keys."""
    return {key: event["react"] for key, event in keyed_events(document) if isinstance(event.get("react"), dict)}


def with_newer(document: Document, reactions: Mapping[str, Reaction], *, on_tie: bool = False) -> Document:
    """Copy `document`, taking each of `reactions` that is newer than its own. With `on_tie`, a tie is taken too."""
    merged = deepcopy(document)
    for key, event in keyed_events(merged):
        own, other = event.get("react"), reactions.get(key)
        if not other:
            continue
        own_rank, other_rank = _rank(own, document), _rank(other, document)
        if other_rank > own_rank or (on_tie and other_rank == own_rank):
            notes = {name: own[name] for name in own if name not in _KNOWN} if isinstance(own, dict) else {}
            event["react"] = other | notes
    return merged


def with_missing(document: Document, other: Document) -> Document:
    """Copy `document`, adding the events that only `other` has and the reactions that are newer there."""
    present = dict(keyed_events(document))
    if missing := [event for key, event in keyed_events(other) if key not in present]:
        document = document | {"events": [*document.get("events", []), *missing]}
    return with_newer(document, reactions_of(other))


def _rank(react: object, document: Document) -> tuple[datetime, bool]:
    """Order reactions by age. An empty one is an engine's placeholder, and counts as older than any other."""
    if not (isinstance(react, dict) and reaction_parts(react)):
        return _NEVER, False
    time = parse_time(react.get("updated_at"))
    return in_zone(time, zone_of(document) or UTC) if time else _NEVER, True
