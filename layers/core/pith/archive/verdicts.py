"""Stores each original with the verdict on it, as one object: originals/<session>/<blockId>.json.

An empty object, recall/<first two digits>/<blockId>.<session>, finds a tool result by the id in its marker.
"""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.schema.events import Event
from pith.schema.wire import Original, SentForm
from pith.store import Conflict, Entry, ObjectStore, StoreError, attempts

_ORIGINALS = "originals/"
_THREADS = 32


class StoredForm(SentForm):
    """One stored answer for an original. It carries its ledger events, so that a replay can write them again."""

    # Which request this answers. It is None for thinking, which has one form in a session.
    form_id: str | None = None
    events: list[Event]


class Verdict(StoredForm):
    """The stored object. Its own fields are the first form."""

    v: Literal[1] = 1
    session_id: str
    block_id: str
    original: str
    later: list[StoredForm] | None = None

    @property
    def forms(self) -> list[StoredForm]:
        """Every form, oldest first."""
        return [self, *(self.later or ())]

    def form(self, form_id: str | None) -> StoredForm | None:
        return next((form for form in self.forms if form.form_id == form_id), None)

    def public(self) -> Original:
        """Leave out what only the service needs."""
        forms = [SentForm.model_validate(dict(form)) for form in self.forms]
        listed = any(form.kind == "tool_result" for form in forms)
        return Original.model_validate({**dict(self), "forms": forms if listed else None})


def session_prefix(session_id: str) -> str:
    return f"{_ORIGINALS}{session_id}/"


class Archive:
    def __init__(self, objects: ObjectStore) -> None:
        self._objects = objects

    def get(self, session_id: str, block_id: str) -> Verdict | None:
        """Read a verdict. Raises PithError if it is damaged."""
        stored = self._objects.get(_key(session_id, block_id))
        return _parse(stored.body, session_id, block_id) if stored else None

    def get_if_sound(self, session_id: str, block_id: str) -> Verdict | None:
        """Read a verdict as one of many, where a damaged file must not hide the rest."""
        try:
            return self.get(session_id, block_id)
        except PithError as error:
            if error.code != "unreadable-record":
                raise
            return None

    def settle(self, verdict: Verdict) -> StoredForm:
        """Store a new verdict's form unless the same request was answered before. Return the form that stands."""
        if verdict.kind == "tool_result":
            # The text names its id, so the id must work before any retry can replay the text.
            self._objects.put(_index_key(verdict.block_id, verdict.session_id), b"")
        return self._add(verdict)

    def find(self, start: str, sessions: Iterable[str] = (), *, first: str | None = None) -> Verdict | None:
        """Find an original by the start of its blockId: in the `first` session, by the index, or in `sessions`."""
        damaged = None
        for session, block_id in self._places(start, first, sessions):
            try:
                if verdict := self.get(session, block_id):
                    return verdict
            except PithError as error:
                if error.code != "unreadable-record":
                    raise
                damaged = error  # Another session may hold the same text.
        if damaged:
            raise damaged
        return None

    def blocks(self, session_id: str) -> Iterator[tuple[str, Entry]]:
        """List the id and the entry of each original of a session."""
        return ((block_id, entry) for _, block_id, entry in self.entries(session_id))

    def entries(self, session_id: str | None, start: str = "", after: str = "") -> Iterator[tuple[str, str, Entry]]:
        """List the session, id and entry of each original of one session, or of all."""
        for entry in self._objects.entries(
            session_prefix(session_id) + start if session_id else _ORIGINALS, after=after
        ):
            session, _, file = entry.key.removeprefix(_ORIGINALS).partition("/")
            if file.endswith(".json"):
                yield session, file.removesuffix(".json"), entry

    def forget(self, session_id: str) -> int:
        """Delete every version of a session's originals, and return their number.

        The index entries go first, because only the originals say which there are.
        """
        index_keys = [_index_key(block_id, session_id) for block_id, _ in self.blocks(session_id)]
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(self._objects.delete, index_keys))
        return self._objects.purge(session_prefix(session_id))

    def erase(self, session_id: str, block_id: str) -> None:
        """Delete every version of one original."""
        self._objects.delete(_index_key(block_id, session_id))
        self._objects.purge(_key(session_id, block_id))

    def inherit(self, session_id: str, ids: Iterable[str]) -> None:
        """Give a fork its own copy of the tool results that its markers name, so that they outlive its parent."""

        def copy(start: str) -> None:
            places = list(self._indexed(start))
            if any(session == session_id for session, _ in places):
                return
            if verdict := next(filter(None, (self.get_if_sound(*place) for place in places)), None):
                # The events stay behind, since the saving was the parent's.
                later = [form.model_copy(update={"events": []}) for form in verdict.later or ()]
                self.settle(verdict.model_copy(update={"session_id": session_id, "events": [], "later": later or None}))

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(copy, ids))

    def _indexed(self, start: str) -> Iterator[tuple[str, str]]:
        for entry in self._objects.entries(_index_prefix(start)):
            block_id, _, session = entry.key.rpartition("/")[2].partition(".")
            yield session, block_id

    def _places(self, start: str, first: str | None, sessions: Iterable[str]) -> Iterator[tuple[str, str]]:
        def within(session: str) -> Iterator[tuple[str, str]]:
            return ((session, block_id) for _, block_id, _ in self.entries(session, start))

        yield from within(first) if first else ()
        yield from self._indexed(start)
        for session in sessions:
            yield from within(session)

    def _add(self, new: Verdict) -> StoredForm:
        key = _key(new.session_id, new.block_id)
        whole, etag = new, None
        for _ in attempts():
            with suppress(Conflict):
                self._objects.put(key, dump_json(whole.wire()), if_absent=etag is None, if_match=etag)
                return new
            # After a conflict on S3 the other write may be unfinished, or may have failed.
            whole, etag = new, None
            if stored := self._objects.get(key):
                standing = _parse(stored.body, new.session_id, new.block_id)
                if form := standing.form(new.form_id):
                    return form
                later = [*(standing.later or ()), StoredForm.model_validate(dict(new))]
                whole, etag = standing.model_copy(update={"later": later}), stored.etag
        raise StoreError(f"{key} could be neither written nor read")


def _parse(body: bytes, session_id: str, block_id: str) -> Verdict:
    try:
        return Verdict.model_validate(json.loads(body))
    except (ValueError, RecursionError):
        message = (
            f"{_key(session_id, block_id)} is damaged, or was written by a later release of Pith; it was left as it "
            "is. Upgrade Pith, restore the file from a backup, or delete it"
        )
        raise PithError("unreadable-record", message, 500) from None


def _key(session_id: str, block_id: str) -> str:
    return f"{session_prefix(session_id)}{block_id}.json"


def _index_prefix(start: str) -> str:
    return f"recall/{start[:2]}/{start}"


def _index_key(block_id: str, session_id: str) -> str:
    return f"{_index_prefix(block_id)}.{session_id}"
