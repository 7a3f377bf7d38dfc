"""Finds a workspace's folder from what earlier syncs on this machine remembered. No request can name a path."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pith.base.environment import Environment
from pith.base.ids import digest
from pith.base.model import load_json

_FOLDER = "life-sync"


class SyncedFolder(NamedTuple):
    """A folder that syncs with a workspace. `place` is the service's URL or bucket, and empty for the local store."""

    place: str
    workspace: str
    root: str

    def memory_file(self, home: Path) -> Path:
        return home / _FOLDER / f"{digest(*self)[:32]}.json"


def find_folder(environment: Environment, workspace: str) -> SyncedFolder | None:
    """Return the folder that synced this workspace last with the service of this home, if it is still there."""
    for file in sorted((environment.home / _FOLDER).glob("*.json"), key=lambda one: -one.stat().st_mtime):
        with suppress(OSError, ValueError, TypeError, KeyError):
            folder = SyncedFolder(*load_json(file.read_bytes())["folder"])
            is_ours = folder.place == (environment.bucket or "")
            is_ours |= urlsplit(folder.place).hostname in ("127.0.0.1", "localhost", "::1")
            if is_ours and folder.workspace == workspace and Path(folder.root, ".life").is_dir():
                return folder
    return None
