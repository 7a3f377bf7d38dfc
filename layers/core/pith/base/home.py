"""The files that Pith's servers keep in PITH_HOME for their clients: the token, and their ports while they run."""

import os
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.model import dump_json, load_json
from pith.base.textfile import read_text

TOKEN_FILE = "token"
ADDRESS_FILE = "serve.json"
_ADDRESS = re.compile(r"http://127\.0\.0\.1:([0-9]{1,5})")
_LOCAL_BASE_URL = re.compile(r"http://(?:127\.0\.0\.1|localhost):([0-9]{1,5})(?:/|$)")


def stored_token(home: Path) -> str | None:
    try:
        return read_text(home / TOKEN_FILE).strip() or None
    except PithError:
        return None


def ensure_token(home: Path) -> str:
    """Return the stored token, making one if there is none."""
    if not (home / TOKEN_FILE).exists():
        write_private(home / TOKEN_FILE, f"{secrets.token_urlsafe(32)}\n".encode(), replace=False)
    if not (token := stored_token(home)) or not (token.isascii() and token.isprintable()):
        raise PithError("no-token", f"{home / TOKEN_FILE} is empty or unreadable; delete it, or set PITH_TOKEN")
    return token


@contextmanager
def announced(home: Path, url: str) -> Iterator[None]:
    """Tell local clients, while the context is open, that this process serves at `url`."""
    address = dump_json({"v": 1, "url": url, "pid": os.getpid()})
    with _holding(_lock_file(home, url)):
        try:
            write_private(home / ADDRESS_FILE, address)
            yield
        finally:
            with suppress(OSError):
                if (home / ADDRESS_FILE).read_bytes() == address:
                    (home / ADDRESS_FILE).unlink()


def running_server(home: Path) -> str | None:
    """Return the URL of the `pith serve` that runs in this home, if there is one.

    A killed server leaves its address behind, and its port and process id may be another program's by now. So the
    address counts only while its lock is held.
    """
    try:
        url = str(load_json((home / ADDRESS_FILE).read_bytes())["url"])
        return url if _is_held(_lock_file(home, url)) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def announced_proxy(home: Path, port: int) -> AbstractContextManager[None]:
    """Tell the extensions in agents, while the context is open, that a `pith proxy` listens on this port."""
    return _holding(home / f".proxy-{port}.lock")


def is_running_proxy(home: Path, base_url: str) -> bool:
    """Say whether a base URL leads to a `pith proxy` that runs in this home."""
    local = _LOCAL_BASE_URL.match(base_url)
    return local is not None and _is_held(home / f".proxy-{local[1]}.lock")


@contextmanager
def _holding(lock: Path) -> Iterator[None]:
    write_private(lock, b"")
    try:
        # SQLite's lock works on every platform, and is released when its process dies.
        with closing(sqlite3.connect(lock, isolation_level=None)) as held:
            held.execute("PRAGMA journal_mode = OFF")
            held.execute("BEGIN EXCLUSIVE")
            yield
    finally:
        with suppress(OSError):
            lock.unlink()


def _is_held(lock: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{lock.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _lock_file(home: Path, url: str) -> Path:
    if not (address := _ADDRESS.fullmatch(url)):
        raise ValueError("pith serve listens on loopback only")
    return home / f".serve-{address[1]}.lock"
