"""Syncs the world file, .life/world.json, with the service."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from pith.client import Client
from pith.life.document import Document
from pith.life.folder.files import WORLD, LifeFolder, parse_world
from pith.life.wire import StoredWorld


class SyncedWorld(NamedTuple):
    """The world as this folder and the service last agreed on it."""

    file_hash: str
    version: str


class WorldExchange(NamedTuple):
    """`moved` is "uploaded" or "downloaded", or None if nothing had to move."""

    synced: SyncedWorld | None
    moved: str | None = None


def exchange_world(
    client: Client,
    route: str,
    folder: LifeFolder,
    last: SyncedWorld | None,
    version: str | None,
    keep_copy: Callable[[str, Document], None],
) -> WorldExchange:
    """Upload a file that has changed, and else fetch a world that has. `version` is the service's, if it has one."""
    content = folder.read(WORLD) if folder.has_world else None
    if content is not None and not (version and last and last.file_hash == _hash(content)):
        document = parse_world(content)
        if version and not (last and last.version == version):
            theirs = fetch_world(client, route)
            if theirs.world == document:
                return WorldExchange(SyncedWorld(_hash(content), theirs.version))
            keep_copy(WORLD, theirs.world)
        stored = StoredWorld.model_validate(client.request("PUT", f"{route}/world", body=document))
        return WorldExchange(SyncedWorld(_hash(content), stored.version), "uploaded")
    if not version or (content is not None and last and last.version == version):
        return WorldExchange(last if version else None)
    stored = fetch_world(client, route)
    written = folder.create(WORLD, stored.world) if content is None else folder.replace(WORLD, content, stored.world)
    # A file that was written meanwhile is uploaded by the next sync.
    return WorldExchange(SyncedWorld(_hash(written), stored.version), "downloaded") if written else WorldExchange(last)


def fetch_world(client: Client, route: str) -> StoredWorld:
    return client.call(f"{route}/world", StoredWorld)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
