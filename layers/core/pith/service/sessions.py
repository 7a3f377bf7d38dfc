"""Lists and searches sessions, from their originals, their overrides and the ledger."""

import threading
import time
import unicodedata
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice

from pith.base.deadline import Deadline
from pith.base.ids import safe_id
from pith.base.model import Record
from pith.ledger.money import Money, to_money
from pith.ledger.survey import survey_sessions
from pith.schema.events import timestamp
from pith.schema.wire import Page, optional
from pith.service.container import Service
from pith.store import Key, ObjectStore, StoreError

# The table notes when a session was forgotten, since the ledger goes on naming it.
FORGOTTEN = "forgotten"
_SNAPSHOT_SECONDS = 120
_SNAPSHOTS = 3


class SessionSummary(Record):
    """What is known of one session. The times are null, and the counts 0, where the ledger no longer has it.

    `name` is the agent's own name for the session, where that had to be hashed to make the id. `strategy` is that of
    the latest block. `override` and `resultsOverride` are the strategies chosen for its thinking and its tool results.
    `autoStrategy` and `autoResults` are what last held without them, and are "default" where that was the setting.
    """

    session_id: str
    name: str | None = None
    agent: str | None = None
    folder: str | None = None
    first_at: str | None = None
    last_at: str | None = None
    last_block_at: str | None = None
    requests: int = 0
    blocks: int = 0
    replaced: int = 0
    failed: int = 0
    chars_in: int = 0
    chars_saved: int = 0
    money: Money | None = None
    dry_run: Money | None = None
    refused: bool = False
    strategy: str | None = None
    auto_strategy: str | None = None
    auto_results: str | None = None
    override: str | None = None
    results_override: str | None = None
    has_originals: bool = False


class SessionPage(Page[SessionSummary]):
    """A page of sessions. `warning` is there when the overrides could not be read, and says why."""

    warning: str | None = optional()


class SessionSnapshot:
    """All sessions at one moment. If the deadline passes while it is read, it lacks some."""

    def __init__(self, service: Service, deadline: Deadline) -> None:
        with ThreadPoolExecutor(1) as pool:
            listing = pool.submit(_with_originals, service.objects, deadline)
            self.activity = survey_sessions(service.objects, deadline)
            self._with_originals, unlisted_from = listing.result()
        if unlisted_from:
            # There was no time to list them all, so the ledger stands in for the rest.
            rest = (one for one, did in self.activity.items() if f"{one}/" > unlisted_from and did.replaced)
            self._with_originals.update(rest)
        # Without the table there is still a list to show, and `table_error` says why it has no overrides.
        self.table_error: StoreError | None = None
        try:
            self._overrides = dict(service.settings.overrides("session"))
            self._results_overrides = dict(service.settings.overrides("results"))
            self.forgotten = {one: str(item.value.get("t")) for one, item in service.table.items(FORGOTTEN)}
        except StoreError as error:
            self._overrides, self._results_overrides, self.forgotten, self.table_error = {}, {}, {}, error

    @cached_property
    def ids(self) -> set[str]:
        """The sessions that are worth listing: those with originals, an override, a request or a failure."""
        recorded = (
            one
            for one, did in self.activity.items()
            if self._is_recorded(one) and (did.requests or did.failed or did.failures)
        )
        # An override alone does not bring a forgotten session back. It waits for the session's next block or request.
        chosen = (one for one in self.with_data if one not in self.forgotten or self._is_recorded(one))
        return {*self._with_originals, *chosen, *recorded}

    @cached_property
    def with_data(self) -> set[str]:
        """The sessions that have originals or an override."""
        return {*self._with_originals, *self._overrides, *self._results_overrides}

    def find(self, session_id: str) -> SessionSummary | None:
        """Describe one session, even one whose blocks were all skipped."""
        return self._summary(session_id) if session_id in self.ids or self._is_recorded(session_id) else None

    def search(self, query: str, before: str) -> Iterator[tuple[str, SessionSummary]]:
        """Yield the matching sessions with their places, the most recently active first, after the place `before`."""
        words = _folded(query).split()
        hashed = {safe_id(unicodedata.normalize(form, query.strip())) for form in ("NFC", "NFD")} | {safe_id(query)}
        end = bisect_left(self._places, (before,)) if before else len(self._places)
        for position in reversed(range(end)):
            place, one = self._places[position]
            did = self.activity.get(one)
            text = _folded("\n".join(filter(None, (one, did.name, did.agent, did.folder))) if did else one)
            if one in hashed or all(word in text for word in words):
                yield place, self._summary(one)

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        # Choosing a strategy, or a recall, does not move a session up.
        times = {one: did.last_block_at or did.last_at for one, did in self.activity.items()}
        return sorted((f"{times.get(one, '0')}_{one}", one) for one in self.ids)

    def _is_recorded(self, session_id: str) -> bool:
        """Tell whether the ledger has blocks or requests of the session from after it was last forgotten."""
        if not (did := self.activity.get(session_id)) or not (did.blocks or did.requests):
            return False
        if session_id in self.forgotten:
            return (did.last_block_at or did.last_at) > self.forgotten[session_id]
        # Rewrites without originals mean that these expired, or that an earlier release forgot them.
        return bool(did.requests or not did.replaced)

    def _summary(self, session_id: str) -> SessionSummary:
        did = self.activity.get(session_id)
        return SessionSummary(
            **dict(did or ()),
            session_id=session_id,
            money=to_money(did.spend) if did else None,
            dry_run=to_money(did.spend, dry_run=True) if did else None,
            override=self._overrides.get(session_id),
            results_override=self._results_overrides.get(session_id),
            has_originals=session_id in self._with_originals,
        )


class SessionPager:
    """Serves the later pages of a list from the snapshot that its first page took, so the whole list costs one."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._snapshots: dict[str, tuple[float, SessionSnapshot]] = {}

    def page(self, query: str, limit: int, cursor: str, deadline: Deadline) -> SessionPage:
        """Return one page. A cursor names a place and a snapshot, and a process that lacks that takes a new one."""
        before, _, name = cursor.partition("~")
        taken_at, snapshot = self._snapshots.get(name, (0.0, None))
        if not snapshot or time.monotonic() - taken_at > _SNAPSHOT_SECONDS:
            name, snapshot = uuid.uuid4().hex[:12], SessionSnapshot(self._service, deadline)
            with self._lock:
                self._snapshots = dict([*self._snapshots.items(), (name, (time.monotonic(), snapshot))][-_SNAPSHOTS:])
        rows = list(islice(snapshot.search(query, before), limit + 1))
        return SessionPage(
            items=[one for _, one in rows[:limit]],
            next=f"{rows[limit - 1][0]}~{name}" if len(rows) > limit else None,
            warning=snapshot.table_error.message if snapshot.table_error else None,
        )


def mark_forgotten(service: Service, session_id: str) -> None:
    service.table.put(Key(FORGOTTEN, session_id), {"v": 1, "t": timestamp()})


def _with_originals(objects: ObjectStore, deadline: Deadline) -> tuple[set[str], str | None]:
    """Return the sessions that have originals and, if time ran out, the folder at which the listing stopped."""
    ids = set()
    for one in objects.folders("originals/"):
        ids.add(one)
        if not deadline.left:
            return ids, f"{one}/"
    return ids, None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
