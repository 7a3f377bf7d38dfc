"""The stores on one machine: files laid out like the bucket, and SQLite. Both are safe for several processes."""

import hashlib
import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pith.base.files import staged
from pith.store.base import PAGE_ITEMS, Conflict, Entry, Item, Key, Stored, StoreError
from pith.store.filenames import from_filename, to_filename

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK_WAIT_SECONDS = 10
# No live writer holds a temporary file for this long.
_ABANDONED_SECONDS = 60
_DAMAGED = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


@contextmanager
def _translated(home: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise StoreError(f"the local store at {home} cannot be used: {cause}; check PITH_HOME") from None


class FileStore:
    """An ObjectStore with a file for each object."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._staging = home / ".tmp"
        self._turn = threading.Lock()
        self._is_swept = False

    def get(self, key: str) -> Stored | None:
        with _translated(self._home):
            try:
                body = self._path(key).read_bytes()
            except FileNotFoundError:
                return None
        return Stored(body, _etag(body))

    def put(self, key: str, body: bytes, *, if_absent: bool = False, if_match: str | None = None) -> str:
        with _translated(self._home):
            if not self._is_swept:
                self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._sweep(time.time() - _ABANDONED_SECONDS)
            path = self._path(key)
            while True:
                # The slow part, writing to disk, comes before the lock.
                with staged(body, self._staging) as temporary, self._exclusive():
                    if if_absent and path.exists():
                        raise Conflict(key)
                    if if_match is not None and not (path.exists() and _etag(path.read_bytes()) == if_match):
                        raise Conflict(key)
                    if temporary.exists():  # else a purge has just swept it away
                        _make_folder(path.parent)
                        os.replace(temporary, path)
                        break
            _sync_folder(path.parent)
        return _etag(body)

    def delete(self, key: str, *, if_match: str | None = None) -> None:
        with _translated(self._home), self._exclusive():
            path = self._path(key)
            if if_match is not None and path.exists() and _etag(path.read_bytes()) != if_match:
                raise Conflict(key)
            path.unlink(missing_ok=True)
            # As in a bucket, a folder exists only while it holds something.
            with suppress(OSError):
                for folder in path.relative_to(self._home).parents[:-1]:
                    (self._home / folder).rmdir()

    def purge(self, prefix: str) -> int:
        doomed = list(self.entries(prefix))
        for entry in doomed:
            self.delete(entry.key)
        # A process that died while writing may have left a copy of one of these objects.
        with _translated(self._home), self._exclusive():
            self._sweep(float("inf"))
        return len(doomed)

    def entries(self, prefix: str, *, after: str = "") -> Iterator[Entry]:
        with _translated(self._home):
            yield from self._walk(prefix[: prefix.rfind("/") + 1], prefix, after)

    def folders(self, prefix: str) -> Iterator[str]:
        with _translated(self._home):
            return iter([key[len(prefix) : -1] for key, _ in self._children(prefix) if key.endswith("/")])

    def _walk(self, folder: str, prefix: str, after: str) -> Iterator[Entry]:
        for key, child in self._children(folder):
            if not key.startswith(prefix):
                continue
            if key.endswith("/"):
                if key > after or after.startswith(key):
                    yield from self._walk(key, prefix, after)
            elif key > after:
                try:
                    status = child.stat()
                except FileNotFoundError:  # deleted since the folder was read
                    continue
                yield Entry(key, status.st_size, status.st_mtime)

    def _children(self, folder: str) -> list[tuple[str, os.DirEntry[str]]]:
        """List a folder's keys in order, with a closing slash on subfolders. Dot files are left out."""
        try:
            with os.scandir(self._home.joinpath(*map(to_filename, folder.split("/")[:-1]))) as listing:
                found = [child for child in listing if not child.name.startswith(".")]
        except FileNotFoundError:
            return []
        keyed = [(folder + from_filename(child.name) + ("/" if child.is_dir() else ""), child) for child in found]
        return sorted(keyed, key=lambda pair: pair[0])

    def _path(self, key: str) -> Path:
        *folders, name = key.split("/")
        path = self._home.joinpath(*map(to_filename, folders), to_filename(name))
        if path.name != name and not path.exists() and os.path.lexists(path.parent / name):
            # A file that was copied in, such as "My Notes.MD", goes by its own name. On a disk that ignores case, only
            # the listing tells whether it has exactly that name.
            for found, child in self._children(key.removesuffix(name)):
                if found == key:
                    return Path(child.path)
        return path

    def _sweep(self, before: float) -> None:
        """Delete the temporary files that were last written before this time."""
        for file in self._staging.glob("*"):
            # Windows refuses while a writer has the file open.
            with suppress(FileNotFoundError, PermissionError):
                if file.stat().st_mtime < before:
                    file.unlink()
        self._is_swept = True

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Hold the store's write lock. The file's lock is polled, so the threads of one process queue first."""
        with self._turn, self._lock.acquire(poll_interval=0.002):
            yield

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock  # A command that only reads does not pay for this import.

        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._home / ".lock", timeout=_LOCK_WAIT_SECONDS, mode=0o600)


class SqliteTable:
    """A Table in a SQLite file."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / "table.sqlite"
        self._turn = threading.Lock()
        # The connection, and the inode of the file that it has open.
        self._open: tuple[sqlite3.Connection, int] | None = None

    def get(self, keys: Sequence[Key]) -> dict[Key, Item]:
        with self._database() as database:
            rows = {key: _select(database, key) for key in keys}
        return {key: item for key, item in rows.items() if item}

    def put(self, key: Key, value: dict[str, Any], *, if_version: int | None = None) -> int:
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            version = _version(database, key)
            if if_version is not None and if_version != version:
                raise Conflict(key.kind)
            database.execute("REPLACE INTO items VALUES (?, ?, ?, ?)", (*key, json.dumps(value), version + 1))
            database.execute("COMMIT")
        return version + 1

    def delete(self, key: Key, *, if_version: int | None = None) -> None:
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            if if_version is not None and _version(database, key) not in (0, if_version):
                raise Conflict(key.kind)
            database.execute("DELETE FROM items WHERE kind = ? AND name = ?", key)
            database.execute("COMMIT")

    def put_all(self, values: Mapping[Key, dict[str, Any] | None]) -> None:
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("DELETE FROM items WHERE kind = ? AND name = ?", list(values))
            rows = ((*key, json.dumps(value)) for key, value in values.items() if value is not None)
            database.executemany("INSERT INTO items VALUES (?, ?, ?, 1)", rows)
            database.execute("COMMIT")

    def items(self, kind: str, *, after: str = "") -> Iterator[tuple[str, Item]]:
        query = "SELECT name, body, version FROM items WHERE kind = ? AND name > ? ORDER BY name LIMIT ?"
        while True:
            with self._database() as database:
                rows = database.execute(query, (kind, after, PAGE_ITEMS)).fetchall()
            yield from ((name, Item.parse(body, version)) for name, body, version in rows)
            if len(rows) < PAGE_ITEMS:
                return
            after = rows[-1][0]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with _translated(self._home), self._turn:
            try:
                with self._connection() as database:  # rolls back after an error
                    yield database
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                    raise
                raise StoreError(
                    f"{self._path} is damaged. Restore it from a backup, or move it away: settings and overrides "
                    "then return to their defaults, and originals, presets and the ledger stay"
                ) from None

    def _connection(self) -> sqlite3.Connection:
        """Keep one connection, since opening takes longer than any query. A file that was moved away is made anew."""
        if not (self._open and self._path.exists() and self._path.stat().st_ino == self._open[1]):
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = sqlite3.connect(self._path, _LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            weakref.finalize(self, database.close)
            database.execute("PRAGMA secure_delete = ON")  # else a forgotten session's id stays in the file
            database.execute(
                "CREATE TABLE IF NOT EXISTS items (kind TEXT, name TEXT, body TEXT, version INTEGER, "
                "PRIMARY KEY (kind, name))"
            )
            self._open = database, self._path.stat().st_ino
        return self._open[0]


def _version(database: sqlite3.Connection, key: Key) -> int:
    row = database.execute("SELECT version FROM items WHERE kind = ? AND name = ?", key).fetchone()
    return int(row[0]) if row else 0


def _select(database: sqlite3.Connection, key: Key) -> Item | None:
    row = database.execute("SELECT body, version FROM items WHERE kind = ? AND name = ?", key).fetchone()
    return Item.parse(*row) if row else None


def _etag(body: bytes) -> str:
    return f'"{hashlib.sha256(body).hexdigest()[:32]}"'


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    """Sync a folder, so that a new name in it survives a power cut. Windows cannot do this."""
    if os.name == "posix":
        with suppress(FileNotFoundError):  # emptied and removed by another writer meanwhile
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
