"""Keeps a row in the table for each session, so that no request has to read all sessions.

The rows are an index of the ledger. A reader first brings them up to date with the days that have changed, so a rewrite
pays nothing for them, and a store without them gets them on its first use. There are four kinds of item:

    sessions  a session's row, by its id
    recent    the sessions that are listed, in the order of the list
    original  the session of each original, by the start of its id
    indexed   a hash of each day's objects, as they were when they were last read
"""

import math
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, reduce

from pydantic import ValidationError

from pith.base.deadline import Deadline
from pith.base.ids import digest
from pith.base.model import Record
from pith.ledger.day import Day, for_each
from pith.ledger.layout import day_prefix, days
from pith.ledger.money import Money, to_money
from pith.ledger.rollup import Activity
from pith.ledger.survey import sessions_of
from pith.schema.recall import ID_DIGITS
from pith.service.container import Service
from pith.settings.repository import SESSION_SCOPES
from pith.store import Item, Key

ROW, RECENT, ORIGINAL = "sessions", "recent", "original"
# The table notes when a session was forgotten, since the ledger goes on naming it.
FORGOTTEN = "forgotten"
_INDEXED = Key("indexed", "ledger")
# A client that was offline reports late. An event that is later than this shows once its session goes on.
_LATE = timedelta(days=7)
_BATCH = 100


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


class SessionRow(SessionSummary):
    """A summary, with a hash of what the session did on each of its days.

    `is_recorded` says that the ledger has blocks or requests of it from after it was last forgotten.
    """

    days: dict[str, str]
    is_recorded: bool
    is_listed: bool

    @property
    def place(self) -> Key:
        """Its key in the list. Choosing a strategy, or a recall, does not move a session up."""
        order = f"{self.last_block_at or self.last_at or 0}_{self.session_id}\0"
        # A table lists its keys only in rising order, so each byte is turned round.
        return Key(RECENT, bytes(255 - byte for byte in order.encode()).hex())

    @classmethod
    def read(cls, item: Item | None) -> "SessionRow | None":
        try:
            return cls.model_validate(item.value) if item else None
        except ValidationError:
            return None


def all_rows(service: Service) -> Iterator[SessionRow]:
    return (row for _, item in service.table.items(ROW) if (row := SessionRow.read(item)))


def original_key(block_id: str, session_id: str) -> Key:
    return Key(ORIGINAL, f"{block_id[:ID_DIGITS]}.{session_id}")


def catch_up(service: Service, *, every_day: bool = False, also: Collection[str] = ()) -> None:
    """Bring the rows up to date with the ledger's recent days, or with `every_day`. The sessions in `also` are redone.

    Each batch of rows is stored as it is done, so a pass that runs out of time is not lost.
    """
    objects, now = service.objects, datetime.now(UTC)
    indexed = item.value if (item := service.table.get([_INDEXED]).get(_INDEXED)) else {}
    before: dict[str, str] = indexed.get("days", {})
    since = "" if every_day else indexed.get("since", "")
    hashes = {day: before.get(day, "") for day in days(objects)}
    due = [day for day, known in hashes.items() if day >= since or not known]
    listings = for_each(objects, lambda day: digest(*map(str, objects.entries(day_prefix(day))))[:16], due)
    hashes.update(zip(due, listings, strict=True))
    if indexed and hashes == before and not also:
        return

    @cache
    def activity(day: str) -> dict[str, Activity]:
        return sessions_of(Day(objects, day, Deadline(math.inf))) if day in hashes else {}

    changed: dict[str, set[str]] = {one: set() for one in also}
    for day in (day for day in hashes if hashes[day] != before.get(day)):
        for one in activity(day):
            changed.setdefault(one, set()).add(day)
    stale = set(also)
    if not indexed:  # Originals and overrides may have outlived their events.
        stale.update(objects.folders("originals/"))
        stale.update(one for scope in SESSION_SCOPES for one, _ in service.table.items(scope))
    if gone := before.keys() - hashes.keys():
        stale.update(row.session_id for row in all_rows(service) if gone & row.days.keys())
    ids = sorted({*changed, *stale})
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        items = service.table.get([Key(kind, one) for one in batch for kind in (ROW, FORGOTTEN, *SESSION_SCOPES)])

        def redo(one: str, items: dict[Key, Item] = items) -> dict[Key, dict[str, object] | None]:
            old = SessionRow.read(items.get(Key(ROW, one)))
            known = old.days if old else {}
            new_days = {day: _hash(activity(day)[one]) for day in changed.get(one, ())}
            if old and new_days.items() <= known.items() and (one not in stale or not indexed):
                return {}
            did = {day: activity(day)[one] for day in sorted(known | new_days) if one in activity(day)}
            return _changes(service, one, old, did, items)

        service.table.put_all({key: value for some in for_each(objects, redo, batch) for key, value in some.items()})
    service.table.put(_INDEXED, {"v": 1, "days": hashes, "since": (now - _LATE).date().isoformat()})


def _changes(
    service: Service, session_id: str, old: SessionRow | None, by_day: dict[str, Activity], items: dict[Key, Item]
) -> dict[Key, dict[str, object] | None]:
    """Give the items to write for one session, and None for those to delete."""
    did = reduce(Activity.plus, by_day.values()) if by_day else None
    originals = dict(service.archive.blocks(session_id))
    forgotten = items.get(Key(FORGOTTEN, session_id))
    if not (did and (did.blocks or did.requests)):
        is_recorded = False
    elif forgotten:
        is_recorded = (did.last_block_at or did.last_at) > str(forgotten.value.get("t"))
    else:  # Rewrites without originals mean that these expired, or that an earlier release forgot them.
        is_recorded = bool(did.requests or not did.replaced)
    # An override alone does not bring a forgotten session back. It waits for the session's next block or request.
    has_override = any(Key(scope, session_id) in items for scope in SESSION_SCOPES)
    is_chosen = has_override and (is_recorded or not forgotten)
    row = SessionRow(
        **dict(did or ()) | {"session_id": session_id, "has_originals": bool(originals)},
        money=to_money(did.spend) if did else None,
        dry_run=to_money(did.spend, dry_run=True) if did else None,
        days={day: _hash(one) for day, one in by_day.items()},
        is_recorded=is_recorded,
        is_listed=bool(originals or is_chosen or (did and is_recorded and (did.requests or did.failures))),
    )
    changes: dict[Key, dict[str, object] | None] = {old.place: None} if old else {}
    changes[Key(ROW, session_id)] = row.model_dump(by_alias=True) if did or row.is_listed else None
    if row.is_listed:
        changes[row.place] = row.model_dump(include={"session_id", "name", "agent", "folder"})
    # Originals are written before their events, so those from well before the last event are indexed already.
    since = datetime.fromisoformat(old.last_at).timestamp() - 900 if old and old.last_at and old.has_originals else 0
    return changes | {original_key(one, session_id): {} for one, entry in originals.items() if entry.modified >= since}


def _hash(activity: Activity) -> str:
    return digest(activity.last_at, str((activity.first_at, activity.blocks, activity.requests, activity.failures)))[:8]
