"""Remembers the record's rows for recent sessions, so that a step reads only those of its new blocks."""

from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from pith.session.database import ProxyDatabase

T = TypeVar("T")

_SESSIONS = 32


class RowCache(Generic[T]):
    """Holds the rows that `is_settled` accepts. The database must count every change to such a row as a revision."""

    def __init__(self, database: ProxyDatabase, is_settled: Callable[[T], bool]) -> None:
        self._database = database
        self._is_settled = is_settled
        self._revision = 0
        self._sessions: dict[str, dict[str, T]] = {}

    def rows(
        self, session: str, keys: Collection[str], read: Callable[[Collection[str]], dict[str, T]]
    ) -> dict[str, T]:
        """Return what `read(keys)` would."""
        if (revision := self._database.revision()) != self._revision:
            self._revision, self._sessions = revision, {}
        held = self._sessions.pop(session, {})
        known = {key: held[key] for key in keys if key in held}
        new = read([key for key in keys if key not in known])
        self._sessions[session] = known | {key: row for key, row in new.items() if self._is_settled(row)}
        if len(self._sessions) > _SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        return known | new
