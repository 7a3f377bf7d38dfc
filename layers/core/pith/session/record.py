"""The proxy's record of what it has sent for each block, with the reports that it still owes the ledger.

A thinking block is `asked` while the service works on it, `ready` once that has answered, and `sent` from the moment a
request is about to carry it. What is sent never changes, except when a tool result is folded. The record holds
rewrites, and no original, address or key.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pith.session.database import ProxyDatabase
from pith.session.result_rows import ResultChange, ResultRow, from_blob, read_row, to_blob

# The pause before a report is tried again. By then the service has finished whatever it was asked.
SERVICE_SECONDS = 35
_AMONG = "IN (SELECT value FROM json_each(?))"
_RESULT_COLUMNS = "key, owner, rewrite, refers, note, folded_at_age"


class ThinkingRow(NamedTuple):
    """A thinking block. `block_id` is the service's name for it. Without a `rewrite`, the original is sent."""

    state: Literal["asked", "ready", "sent"]
    session: str
    block_id: str | None
    strategy: str | None
    rewrite: str | None
    refused: bool


class SessionRecord:
    """One upstream's part of the record. A dry run has a part of its own."""

    def __init__(self, home: Path, upstream: str, *, dry_run: bool = False) -> None:
        self.database = ProxyDatabase(home)
        self._sql = self.database.sql
        self._upstream = f"{upstream}-dry" if dry_run else upstream

    def close(self) -> None:
        self.database.close()

    def lookup(self, keys: Collection[str]) -> dict[str, ThinkingRow]:
        rows = self._sql.execute(
            "SELECT key, state, session, block_id, strategy, rewrite, refused FROM blocks "
            f"WHERE upstream = ? AND key {_AMONG}",
            (self._upstream, json.dumps(list(keys))),
        )
        return {
            key: ThinkingRow(state, session, block_id, strategy, from_blob(text), refused)
            for key, state, session, block_id, strategy, text, refused in rows
        }

    def ask(self, key: str, block_id: str, session: str, strategy: str | None) -> None:
        """Note that the service is about to be asked. A block that is known keeps its session and strategy."""
        with self.database.writing():
            entry = self.lookup([key]).get(key) or ThinkingRow("asked", session, block_id, strategy, None, False)
            if entry.state == "asked":
                self._put(key, entry._replace(block_id=block_id))

    def answer(self, key: str, block_id: str, rewrite: str | None) -> None:
        """Record the service's answer, unless the block was sent meanwhile."""
        with self.database.writing(durable=True):
            if (entry := self.lookup([key]).get(key)) and (entry.state, entry.block_id) == ("asked", block_id):
                self._put(key, entry._replace(state="ready", rewrite=rewrite))

    def settle(
        self, wanted: Mapping[str, bool], session: str, may_change: Callable[[str], bool] = bool
    ) -> dict[str, ThinkingRow]:
        """Fix for good what is sent for these keys: the rewrite where it is wanted and ready, else the original.

        The first to settle a block decides, and all are told what stands. `may_change` is asked once the lock is held.
        """
        # The usual request only confirms answers that are on disk. After a power cut it would be settled alike, so it
        # need not wait for the disk again.
        ready = {key for key, entry in self.lookup(wanted).items() if entry.state == "ready" and wanted[key]}
        with self.database.writing(durable=len(ready) < len(wanted)):
            entries = self.lookup(wanted)
            for key in wanted:
                is_wanted = wanted[key] and may_change(key)
                entry = entries.get(key) or ThinkingRow("ready", session, None, None, None, False)
                if entry.state != "sent":
                    entries[key] = entry._replace(state="sent", rewrite=entry.rewrite if is_wanted else None)
                    self._put(key, entries[key])
        return entries

    def borrow(self, session: str, keys: Collection[str]) -> None:
        """Note that a session carries other sessions' rewrites, so that they stay when those are forgotten."""
        with self.database.writing():
            rows = [(self._upstream, key, session) for key in keys]
            self._sql.executemany("INSERT OR IGNORE INTO borrowers VALUES (?, ?, ?)", rows)

    def results(self, session: str, keys: Collection[str]) -> dict[str, ResultRow]:
        query = f"SELECT {_RESULT_COLUMNS} FROM results WHERE session = ? AND upstream = ? AND key {_AMONG}"
        return _results(self._sql.execute(query, (session, self._upstream, json.dumps(list(keys)))))

    def results_elsewhere(self, keys: Collection[str]) -> dict[str, ResultRow]:
        """Find what any session was last sent for these results. A forked history starts from that."""
        query = f"SELECT {_RESULT_COLUMNS} FROM results WHERE upstream = ? AND key {_AMONG} ORDER BY t"
        return _results(self._sql.execute(query, (self._upstream, json.dumps(list(keys)))))

    def settle_results(
        self, session: str, changes: Mapping[str, ResultChange], may_change: Callable[[str], bool] = bool
    ) -> dict[str, ResultRow]:
        """Record the changes that no other request has got ahead of, and return what stands for their keys."""
        # A row that only says "the original" may be lost in a power cut, since a missing row says the same.
        with self.database.writing(durable=any(one.after.is_cut for one in changes.values())):
            standing = self.results(session, changes)
            for key, (before, after, unchanged) in changes.items():
                if standing.get(key) != before:
                    continue
                sent = after if may_change(key) else unchanged
                standing[key] = read_row(sent.owner, *sent.columns())
                values = (session, self._upstream, key, sent.owner, *sent.columns(), time.time())
                self._sql.execute("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        return standing

    def is_refused(self, session: str) -> bool:
        query = "SELECT 1 FROM refusals WHERE upstream = ? AND session = ?"
        return bool(self._sql.execute(query, (self._upstream, session)).fetchall())

    def refuse(self, session: str, keys: Collection[str], *, is_named: bool) -> None:
        """Put a session back on its originals. A named one marks no rewrite of another session."""
        with self.database.writing(durable=True):
            if self._sql.execute("INSERT OR IGNORE INTO refusals VALUES (?, ?)", (self._upstream, session)).rowcount:
                self._queue({"code": "provider-refused", "sessionId": session})
            for key, entry in self.lookup(keys).items():
                if entry.rewrite and (entry.session == session or not is_named):
                    self._put(key, entry._replace(refused=True))

    def is_bound(self, session: str) -> bool:
        """Say whether the provider has dropped reasoning in this session after a change by Pith."""
        query = "SELECT 1 FROM refusals WHERE upstream = ? AND session = ?"
        return bool(self._sql.execute(query, (f"{self._upstream}-bound", session)).fetchall())

    def bind(self, session: str) -> None:
        with self.database.writing(durable=True):
            self._sql.execute("INSERT OR IGNORE INTO refusals VALUES (?, ?)", (f"{self._upstream}-bound", session))

    def note_place(self, place: str, session: str) -> None:
        """Record that this is the latest session of an agent in a folder, which it may be told to go on with."""
        with self.database.writing():
            self._sql.execute("REPLACE INTO openings VALUES ('', ?, ?)", (place, session))

    def last_request(self, session: str) -> float:
        """Return when the provider last answered a session, in seconds since the epoch, or 0."""
        query = "SELECT coalesce(max(t), 0) FROM sessions WHERE session = ? AND upstream = ?"
        return float(self._sql.execute(query, (session, self._upstream)).fetchall()[0][0])

    def session_opened_with(self, opening: str) -> str | None:
        """Find the latest session whose history began with the messages that have this hash."""
        query = "SELECT session FROM openings WHERE upstream = ? AND opening = ?"
        return next((name for (name,) in self._sql.execute(query, (self._upstream, opening)).fetchall()), None)

    def cache_state(self, session: str) -> str | None:
        query = "SELECT cache FROM sessions WHERE session = ? AND upstream = ?"
        return next((cache for (cache,) in self._sql.execute(query, (session, self._upstream)).fetchall()), None)

    def note_request(self, session: str, opening: str | None, cache: str, *events: dict[str, Any]) -> None:
        """Record an answered request: the state of the provider's cache, and the events for the ledger."""
        with self.database.writing():
            self._sql.execute(
                "REPLACE INTO sessions VALUES (?, ?, ?, ?)", (session, self._upstream, time.time(), cache)
            )
            if opening:
                self._sql.execute("REPLACE INTO openings VALUES (?, ?, ?)", (self._upstream, opening, session))
            for event in events:
                self._queue(event)

    def report(self, event: dict[str, Any]) -> None:
        with self.database.writing():
            self._queue(event)

    def claim_reports(self) -> list[str]:
        """Return the events that are due for the ledger. They fall due again unless they are dropped."""
        now = time.time()
        with self.database.writing():
            rows = self._sql.execute("SELECT event FROM reports WHERE due <= ? LIMIT 100", (now,)).fetchall()
            self._sql.executemany(f"UPDATE reports SET due = {now + SERVICE_SECONDS} WHERE event = ?", rows)
        return [event for (event,) in rows]

    def drop_reports(self, events: Collection[str]) -> None:
        with self.database.writing():
            self._sql.executemany("DELETE FROM reports WHERE event = ?", [(event,) for event in events])

    def _put(self, key: str, entry: ThinkingRow) -> None:
        row = (self._upstream, key, *entry[:4], to_blob(entry.rewrite), entry.refused, time.time())
        self._sql.execute("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _queue(self, event: dict[str, Any]) -> None:
        row = (json.dumps(event), event["sessionId"], time.time())
        self._sql.execute("REPLACE INTO reports VALUES (?, ?, ?)", row)


def _results(rows: sqlite3.Cursor) -> dict[str, ResultRow]:
    return {key: read_row(*columns) for key, *columns in rows}
