"""The file proxy.sqlite, which several proxies may share: its tables and its locks."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pith.base.errors import PithError

FILE = "proxy.sqlite"

_BUSY_SECONDS = 3.0
_REVISE = "BEGIN UPDATE revision SET number = number + 1; END"
# The statements that lead to each version of the file from the one before.
_MIGRATIONS = (
    (
        """CREATE TABLE blocks (
            upstream TEXT NOT NULL, key TEXT NOT NULL, state TEXT NOT NULL, session TEXT NOT NULL, block_id TEXT,
            strategy TEXT, rewrite BLOB, refused INTEGER NOT NULL DEFAULT 0, t REAL NOT NULL,
            PRIMARY KEY (upstream, key))""",
        "CREATE INDEX unsent ON blocks (t) WHERE state != 'sent'",
        "CREATE TABLE refusals (upstream TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (upstream, session))",
        "CREATE TABLE reports (event TEXT PRIMARY KEY, session TEXT NOT NULL, due REAL NOT NULL)",
    ),
    (
        # `owner` is the session whose archive holds the original. It differs from `session` in a forked history.
        """CREATE TABLE results (
            session TEXT NOT NULL, upstream TEXT NOT NULL, key TEXT NOT NULL, owner TEXT NOT NULL, rewrite BLOB,
            refers TEXT NOT NULL, note BLOB, folded_at_age INTEGER NOT NULL, t REAL NOT NULL,
            PRIMARY KEY (session, upstream, key))""",
        "CREATE INDEX results_by_key ON results (key)",
        """CREATE TABLE sessions (
            session TEXT NOT NULL, upstream TEXT NOT NULL, t REAL NOT NULL, cache TEXT,
            PRIMARY KEY (session, upstream))""",
        """CREATE TABLE openings (
            upstream TEXT NOT NULL, opening TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (upstream, opening))""",
    ),
    (
        # Counts the changes to what was sent. While the count stands, a proxy may rely on the rows that it has read.
        "CREATE TABLE revision AS SELECT 0 AS number",
        f"""CREATE TRIGGER block_replaced BEFORE INSERT ON blocks WHEN EXISTS (
            SELECT 1 FROM blocks WHERE (upstream, key, state) = (NEW.upstream, NEW.key, 'sent')) {_REVISE}""",
        f"""CREATE TRIGGER result_replaced BEFORE INSERT ON results WHEN EXISTS (
            SELECT 1 FROM results WHERE (session, upstream, key) = (NEW.session, NEW.upstream, NEW.key)) {_REVISE}""",
        f"CREATE TRIGGER block_deleted AFTER DELETE ON blocks {_REVISE}",
        f"CREATE TRIGGER result_deleted AFTER DELETE ON results {_REVISE}",
    ),
    (
        # The sessions that carry a rewrite of another session's thinking, as a fork does.
        """CREATE TABLE borrowers (
            upstream TEXT NOT NULL, key TEXT NOT NULL, session TEXT NOT NULL, PRIMARY KEY (upstream, key, session))""",
    ),
)
VERSION = len(_MIGRATIONS)


class ProxyFile:
    """One connection, for one thread at a time. Once open, it raises sqlite3.Error."""

    def __init__(self, home: Path) -> None:
        path = home / FILE
        self._waiting_since: float | None = None
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self.sql = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(path)
            except BaseException:
                self.close()
                raise
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"{path} cannot be used: {cause}. Check PITH_HOME and its free space; move a damaged file away"
            raise PithError("unreadable-record", message, 500) from None

    def close(self) -> None:
        self.sql.close()

    @property
    def locked_for(self) -> float:
        """For how many seconds this connection has been waiting for another's lock. Any thread may ask."""
        since = self._waiting_since
        return 0.0 if since is None else time.monotonic() - since

    @contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[None]:
        """Open a transaction. Any commit outlives the process, and a durable one also outlives a power cut."""
        self.sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._waiting_since = time.monotonic()
        with self.sql:
            try:
                self.sql.execute("BEGIN IMMEDIATE")
            finally:
                self._waiting_since = None
            yield

    def _prepare(self, path: Path) -> None:
        self.sql.execute("PRAGMA secure_delete = ON")
        give_up = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                # With a write-ahead log, a lookup never waits for a writer.
                self.sql.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # This one statement does not wait for a proxy that starts at the same moment.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise
                time.sleep(0.02)
        if self._version(path) < VERSION:
            with self.writing(durable=True):
                for statements in _MIGRATIONS[self._version(path) :]:
                    for statement in statements:
                        self.sql.execute(statement)
                self.sql.execute(f"PRAGMA user_version = {VERSION}")

    def _version(self, path: Path) -> int:
        [(version,)] = self.sql.execute("PRAGMA user_version")
        if version > VERSION:
            raise PithError("unreadable-record", f"{path} comes from a later release of Pith; upgrade Pith", 500)
        return int(version)
