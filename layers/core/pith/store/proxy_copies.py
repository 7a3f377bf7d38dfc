"""Finds and deletes the text that a home's proxies hold, also while they run. Each function raises PithError."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pith.base.errors import PithError
from pith.store.proxy_file import FILE, ProxyFile

_AMONG = "IN (SELECT value FROM json_each(:sessions))"
_MARKED_ID = re.compile(r"recall (?:id=)?([0-9a-f]{12})")
_HEIR = (
    "SELECT min(b.session) FROM borrowers b "
    f"WHERE (b.upstream, b.key) = (blocks.upstream, blocks.key) AND b.session NOT {_AMONG}"
)


def last_activity(home: Path) -> dict[str, float]:
    """Return, for each session in the record, when it was last used, in seconds since the epoch."""
    if not (home / FILE).exists():
        return {}
    times = " UNION ALL ".join(f"SELECT session, t FROM {table}" for table in ("blocks", "results", "sessions"))
    with _opened(home) as file:
        return dict(file.sql.execute(f"SELECT session, max(t) FROM ({times}) WHERE session != '' GROUP BY session"))


def inherited(home: Path, owners: Collection[str]) -> dict[str, set[str]]:
    """Return, for each fork of these sessions, the ids of their originals that its markers name."""
    needs: dict[str, set[str]] = defaultdict(set)
    if (home / FILE).exists():
        query = f"SELECT session, rewrite, note FROM results WHERE session != owner AND owner {_AMONG}"
        with _opened(home) as file:
            for session, *texts in file.sql.execute(query, {"sessions": json.dumps(list(owners))}):
                needs[session].update(_MARKED_ID.findall(_joined(texts)))
    return {session: ids for session, ids in needs.items() if ids}


def forget(home: Path, sessions: Collection[str]) -> int:
    """Delete the rows of sessions, but pass on those that a fork goes on sending. Return how many held a rewrite."""
    if not (home / FILE).exists():
        return 0
    own, values = f"WHERE session {_AMONG}", {"sessions": json.dumps(list(sessions))}
    with _opened(home) as file, _erasing(file):
        file.sql.execute(f"UPDATE results SET owner = session WHERE owner {_AMONG}", values)
        file.sql.execute(f"UPDATE blocks SET session = coalesce(({_HEIR}), session) {own}", values)
        [(blocks,)] = file.sql.execute(f"SELECT count(rewrite) FROM blocks {own}", values)
        [(results,)] = file.sql.execute(f"SELECT count(coalesce(rewrite, note)) FROM results {own}", values)
        for table in ("blocks", "results", "borrowers", "refusals", "reports", "sessions", "openings"):
            file.sql.execute(f"DELETE FROM {table} {own}", values)
    return int(blocks + results)


def forget_rewrites(home: Path, ids: set[str], is_doomed: Callable[[str], bool], *, dry_run: bool) -> int:
    """Delete the rewrites that are doomed, or whose original has one of these ids. Return how many there are."""
    if not (home / FILE).exists():
        return 0
    doomed = []
    with _opened(home) as file:
        for table, columns in (("blocks", "block_id, rewrite"), ("results", "NULL, rewrite, note")):
            for row, block_id, *texts in file.sql.execute(f"SELECT rowid, {columns} FROM {table}"):
                text = _joined(texts)
                if text and (ids & {(block_id or "")[:12], *_MARKED_ID.findall(text)} or is_doomed(text)):
                    doomed.append((table, row))
        if not dry_run:
            with _erasing(file):
                for table, row in doomed:
                    file.sql.execute(f"DELETE FROM {table} WHERE rowid = ?", (row,))
    return len(doomed)


def _joined(blobs: list[bytes | None]) -> str:
    return b"\n".join(filter(None, blobs)).decode("utf-8", "replace")


@contextmanager
def _opened(home: Path) -> Iterator[ProxyFile]:
    with closing(ProxyFile(home)) as file:
        try:
            yield file
        except sqlite3.Error as error:
            raise PithError("unwritable-file", f"{home / FILE} cannot be written: {error}", 500) from None


@contextmanager
def _erasing(file: ProxyFile) -> Iterator[None]:
    with file.writing(durable=True):
        yield
    # The write-ahead log holds copies. If a reader holds this statement up, it says so in its row.
    [(is_busy, _, _)] = file.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if is_busy:
        raise sqlite3.OperationalError("another program is using it, so its log still holds the rewrites")
