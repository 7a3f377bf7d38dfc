"""The two store interfaces. tests/store/test_contract.py checks that aws.py and local.py keep to them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from pith.base.errors import PithError

# How many items of a table are read at once.
PAGE_ITEMS = 200


class StoreError(PithError):
    """The store did not answer, or refused. A write that ends in this error may or may not have happened."""

    def __init__(self, message: str) -> None:
        super().__init__("store-unavailable", message, 503)


class Conflict(PithError):
    """A conditional write or delete lost to another writer. Read again, then retry."""

    def __init__(self, name: str) -> None:
        super().__init__("conflict", f"{name} was changed by another request; try again", 409)


class Stored(NamedTuple):
    body: bytes
    etag: str


class Entry(NamedTuple):
    key: str
    size: int
    modified: float  # seconds since the epoch


class ObjectStore(Protocol):
    """Stores whole objects under slash-separated keys. It is strongly consistent, and safe for threads."""

    def get(self, key: str) -> Stored | None: ...

    def put(self, key: str, body: bytes, *, if_absent: bool = False, if_match: str | None = None) -> str:
        """Write durably and return the new etag. Raises Conflict where the condition fails."""

    def delete(self, key: str, *, if_match: str | None = None) -> None:
        """Delete the object if it exists. Raises Conflict if its etag is not `if_match`.

        A versioned bucket keeps its earlier versions.
        """

    def purge(self, prefix: str) -> int:
        """Delete every version of every key that starts with `prefix`. Returns the number of keys."""

    def entries(self, prefix: str, *, after: str = "") -> Iterator[Entry]:
        """List the objects whose key starts with `prefix` and is greater than `after`, in key order."""

    def folders(self, prefix: str) -> Iterator[str]:
        """List the names one level below a prefix that ends in a slash, in the order of their keys."""


class Key(NamedTuple):
    kind: str
    name: str


class Item(NamedTuple):
    value: dict[str, Any]
    version: int

    @classmethod
    def parse(cls, body: str | None, version: int) -> "Item":
        """Parse a stored body. One that is not a JSON object reads as empty, so that it spoils no other item."""
        try:
            value = json.loads(body or "")
        except (ValueError, RecursionError):
            value = None
        return cls(value if isinstance(value, dict) else {}, version)


class Table(Protocol):
    """Stores small JSON objects. Reads are consistent, and it is safe for threads."""

    def get(self, keys: Sequence[Key]) -> dict[Key, Item]:
        """Fetch those of the items that exist, in one round trip."""

    def put(self, key: Key, value: dict[str, Any], *, if_version: int | None = None) -> int:
        """Write and return the new version. `if_version` 0 means "absent". Raises Conflict where it differs."""

    def delete(self, key: Key, *, if_version: int | None = None) -> None:
        """Delete the item if it exists. Raises Conflict if its version is not `if_version`."""

    def put_all(self, values: Mapping[Key, dict[str, Any] | None]) -> None:
        """Write many items, with no condition and no count of versions. None deletes one."""

    def items(self, kind: str, *, after: str = "") -> Iterator[tuple[str, Item]]:
        """List the items of one kind whose name is greater than `after`, in name order."""
