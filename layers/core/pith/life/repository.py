"""Keeps a workspace's days in the object store.

life/<workspace>/days/<yymmdd>.json       {"v": 1, "document": the events.json, "detached": {key: reaction}}
life/<workspace>/summaries/<countdown>    empty: that day has a world summary. The newest is listed first.
life/<workspace>/strays/<yymmdd>-<day>    empty: <day> holds an event dated <yymmdd>
life/<workspace>/made/<countdown>         empty: the world engine made that day

`detached` keeps the reactions of events that an upload left out, in case the next one brings them back. The empty
objects let a notice find its days without reading them all. They are written before their day, so an upload that
fails can leave one too many, which costs a read, and never one too few.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.life.document import Document, check_document, is_made, keyed_events, read_day, summary_of
from pith.life.reactions import Reaction, reactions_of, with_missing, with_newer
from pith.life.times import day_date, day_name
from pith.life.wire import DayEntry, Problem
from pith.store import Conflict, ObjectStore, Stored, attempts

# S3 dates an object to the second, so a version is trusted only once no other write can share it.
_SETTLE_SECONDS = 5
_READERS = 32
_ENGINE_FIELDS = ("engine", "teller", "dice", "settled", "state")


class StoredDay(NamedTuple):
    """A day as it is stored."""

    document: Document
    detached: dict[str, Reaction]


class Days:
    """A workspace's days, as one request uses them. `problems` collects the stored days that could not be read."""

    def __init__(self, objects: ObjectStore, workspace: str) -> None:
        self._objects = objects
        self._root = f"life/{workspace}/"
        self.problems: list[Problem] = []

    def entries(self, after: str = "") -> Iterator[DayEntry]:
        prefix = f"{self._root}days/"
        for entry in self._objects.entries(prefix, after=after and self._key(after)):
            if day_date(day := entry.key.removeprefix(prefix).removesuffix(".json")):
                settled = time.time() - entry.modified > _SETTLE_SECONDS
                yield DayEntry(day=day, version=f"{entry.modified:.6f}-{entry.size}" if settled else None)

    def listing(self, after: str) -> Iterator[DayEntry]:
        """List the days for a sync, and say which of them the world engine made."""
        prefix = f"{self._root}made/"
        made = {_countdown(one.key.removeprefix(prefix)) for one in self._objects.entries(prefix)}
        return (entry.model_copy(update={"made": entry.day in made}) for entry in self.entries(after))

    def has(self, day: str) -> bool:
        return self._objects.get(self._key(day)) is not None

    def last_made(self, before: str) -> tuple[str, Document] | None:
        return next((found for found in self._marked("made", before) if is_made(found[1])), None)

    def get(self, day: str) -> Document | None:
        stored = self._objects.get(self._key(day))
        return _unpack(day, stored).document if stored else None

    def read(self, days: Iterable[str]) -> Iterator[tuple[str, Document]]:
        """Yield the days that exist, in order. Batches start small, so that a caller who stops early reads little."""
        waiting, size = list(days), 4
        with ThreadPoolExecutor(_READERS) as pool:
            while batch := waiting[:size]:
                waiting, size = waiting[size:], min(size * 2, _READERS)
                for day, document in zip(batch, pool.map(self._get_or_report, batch), strict=True):
                    if document is not None:
                        yield day, document

    def dated(self, first: date, last: date) -> list[str]:
        """List the days that may hold an event with one of these dates."""
        dates = {day_name(first + timedelta(days=step)) for step in range((last - first).days + 1)}
        prefix = f"{self._root}strays/"
        names = (entry.key.removeprefix(prefix) for entry in self._objects.entries(prefix, after=prefix + min(dates)))
        return sorted(dates | {name[7:] for name in takewhile(lambda name: name[:6] in dates, names)})

    def summarised(self, before: str) -> Iterator[tuple[str, Document]]:
        """Yield the days with a world summary, newest first, reading each only when it is asked for."""
        return self._marked("summaries", before)

    def _marked(self, mark: str, before: str) -> Iterator[tuple[str, Document]]:
        prefix = f"{self._root}{mark}/"
        for entry in self._objects.entries(prefix, after=prefix + _countdown(before)):
            day = _countdown(entry.key.removeprefix(prefix))
            if document := self._get_or_report(day):
                yield day, document

    def create(self, day: str, document: Document) -> bool:
        """Store a day that the world engine made. Returns False, and changes nothing, if the day exists."""

        def add(old: StoredDay | None) -> StoredDay:
            if old:
                return old
            with suppress(Conflict):
                self._objects.put(self._made_key(day), b"", if_absent=True)
            return StoredDay(document, {})

        return self.change(day, add, mark=True).document is document

    def upload(self, day: str, document: Document) -> Document:
        """Take the events from `document` and, for each, the newer reaction.

        Another engine's day does not replace a made one. The two are joined, so that neither loses its events.
        """
        if is_made(document):
            self._objects.put(self._made_key(day), b"")

        def merge(old: StoredDay | None) -> StoredDay:
            known = old.detached | reactions_of(old.document) if old else {}
            new = document
            if old and is_made(old.document) and not is_made(document):
                own = [event for _, event in keyed_events(old.document) if "luck" in event and "causes" in event]
                new = old.document | with_missing(document, {"events": own})
                new |= {name: old.document[name] for name in _ENGINE_FIELDS if name in old.document}
            present = dict(keyed_events(new))
            detached = {key: reaction for key, reaction in known.items() if key not in present}
            return StoredDay(check_document(with_newer(new, known)), detached)

        return self.change(day, merge, mark=True).document

    def change(self, day: str, edit: Callable[[StoredDay | None], StoredDay], *, mark: bool = False) -> StoredDay:
        """Write what `edit` makes of the day, starting again whenever another request wrote first."""
        marked = False
        for _ in attempts():
            stored = self._objects.get(self._key(day))
            new = edit(_unpack_or_none(day, stored))
            body = dump_json({"v": 1, "document": new.document, "detached": new.detached})
            if stored and body == stored.body:
                return new
            # With no day there, a deletion may have taken the marks away again.
            if mark and not (marked and stored):
                with ThreadPoolExecutor(_READERS) as pool:
                    list(pool.map(lambda key: self._objects.put(key, b""), self._marks(day, new.document)))
                marked = True
            with suppress(Conflict):
                self._objects.put(self._key(day), body, if_absent=not stored, if_match=stored.etag if stored else None)
                return new
        raise Conflict(f"day {day}")

    def delete(self, day: str, *, force: bool = False) -> bool:
        """Delete a day, and tell whether it was. One that the world engine made stays, except with `force`."""
        if not (stored := self._objects.get(self._key(day))):
            return False
        kept = _unpack_or_none(day, stored)
        if kept and is_made(kept.document) and not force:
            return False
        for key in [*(self._marks(day, kept.document) if kept else []), self._key(day), self._made_key(day)]:
            self._objects.delete(key)
        return True

    def _get_or_report(self, day: str) -> Document | None:
        stored = self._objects.get(self._key(day))
        try:
            return _unpack(day, stored).document if stored else None
        except PithError as error:
            self.problems.append(Problem(day=day, event_id=None, skipped=True, message=error.message))
            return None

    def _marks(self, day: str, document: Document) -> list[str]:
        dates = {day_name(event.time.date()) for event in read_day(day, document).events} - {day}
        strays = [f"{self._root}strays/{name}-{day}" for name in sorted(dates)]
        return [*strays, f"{self._root}summaries/{_countdown(day)}"] if summary_of(document) else strays

    def _key(self, day: str) -> str:
        return f"{self._root}days/{day}.json"

    def _made_key(self, day: str) -> str:
        return f"{self._root}made/{_countdown(day)}"


def _countdown(day: str) -> str:
    """Map a day's name to one that sorts in reverse, or back again."""
    return day.translate(str.maketrans("0123456789", "9876543210"))


def _unpack(day: str, stored: Stored) -> StoredDay:
    record: Any
    try:
        record = json.loads(stored.body)
    except ValueError:
        record = None
    match record:
        case {"v": 1, "document": dict(document), "detached": dict(detached)}:
            if isinstance(document.get("events", []), list):
                return StoredDay(document, detached)
        case {"v": int(version)} if version > 1:
            raise PithError("later-format", f"day {day} was stored by a later release of Pith; upgrade it", 500)
    raise PithError("damaged-day", f"the stored copy of day {day} is damaged; upload it again", 500)


def _unpack_or_none(day: str, stored: Stored | None) -> StoredDay | None:
    """Read a damaged day as absent, so that it can be replaced. One in a later format still raises."""
    try:
        return _unpack(day, stored) if stored else None
    except PithError as error:
        if error.code != "damaged-day":
            raise
        return None
