"""Keeps a workspace's world, and the dice of its days, in the object store.

life/<workspace>/world.json            {"v": 1, "document": the world file}
life/<workspace>/dice/<yymmdd>.json    the day's first roll, stored before the day is told
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import ValidationError

from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.life.dice import Dice
from pith.life.document import Document
from pith.life.world import World, read_world
from pith.store import Conflict, ObjectStore


def workspaces(objects: ObjectStore) -> Iterator[str]:
    """List the workspaces that hold a world or days."""
    return objects.folders("life/")


class Worlds:
    """A workspace's world and dice."""

    def __init__(self, objects: ObjectStore, workspace: str) -> None:
        self._objects = objects
        self._root = f"life/{workspace}/"
        self._key = f"{self._root}world.json"

    def document(self) -> Document | None:
        """Return the world file as it was uploaded. A damaged copy reads as absent, so the next sync replaces it."""
        with suppress(ValueError):
            match json.loads(stored.body) if (stored := self._objects.get(self._key)) else None:
                case {"v": 1, "document": dict(document)}:
                    return document
                case {"v": int(version)} if version > 1:
                    raise PithError("later-format", "the world was stored by a later release of Pith; upgrade it", 500)
        return None

    def uploaded_at(self) -> str | None:
        entry = next((one for one in self._objects.entries(f"{self._root}w") if one.key == self._key), None)
        return entry and datetime.fromtimestamp(entry.modified, UTC).isoformat(timespec="seconds")

    def get(self) -> World | None:
        return None if (document := self.document()) is None else read_world(document)

    def put(self, document: Document) -> None:
        read_world(document)
        self._objects.put(self._key, dump_json({"v": 1, "document": document}))

    def delete(self) -> bool:
        if found := self._objects.get(self._key) is not None:
            self._objects.delete(self._key)
        return found

    def first_dice(self, day: str, dice: Dice) -> Dice:
        """Store these dice for the day and return them, unless it has some already: then return those."""
        key = self._dice_key(day)
        while True:
            if stored := self._objects.get(key):
                with suppress(ValidationError):
                    return Dice.model_validate_json(stored.body)
            etag = stored.etag if stored else None
            with suppress(Conflict):
                self._objects.put(key, dump_json(dice.wire()), if_absent=not stored, if_match=etag)
                return dice

    def forget_dice(self, day: str) -> None:
        self._objects.delete(self._dice_key(day))

    def _dice_key(self, day: str) -> str:
        return f"{self._root}dice/{day}.json"
