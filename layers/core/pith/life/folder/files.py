"""Reads and writes a workspace's .life/ folder. A world engine may be writing to it at any moment."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pith.base.errors import PithError
from pith.base.files import staged
from pith.base.ids import digest
from pith.base.model import dump_json, load_json
from pith.base.textfile import decode
from pith.life.document import Document, check_document
from pith.life.folder.shared_file import replace_content
from pith.life.times import day_date
from pith.life.world import read_world

# Stands for the world file wherever a day's name may.
WORLD = "world"
_FOLDER, _FILE = ".life", "events.json"
_SETTLE_SECONDS = 0.5


class LifeFolder:
    """A .life/ folder, given by its own path or by its parent's."""

    def __init__(self, directory: Path, *, may_be_new: bool = False) -> None:
        if not (directory.is_dir() or (may_be_new and not os.path.lexists(directory))):
            raise PithError("no-such-folder", f"{directory} is not a folder; name the one that holds .life/")
        # The name is looked at before links are followed, since .life may be a link to a folder elsewhere.
        directory = Path(os.path.abspath(directory))
        self.root = (directory.parent if directory.name == _FOLDER else directory).resolve()
        self.path = self.root / _FOLDER

    @property
    def default_workspace(self) -> str:
        """A hash of the host and the path. The harness plugin computes the same."""
        return digest(socket.gethostname(), str(self.root))[:32]

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    @property
    def has_world(self) -> bool:
        return os.path.lexists(self.file(WORLD))

    def file(self, day: str) -> Path:
        return self.path / "world.json" if day == WORLD else self.path / day / _FILE

    def scan(self) -> tuple[list[str], list[str]]:
        """List the days, newest first, and a note for each events.json that is not in a day's folder."""
        try:
            names = sorted(os.listdir(self.path), reverse=True)
        except OSError as error:
            raise PithError("no-life-folder", f"{self.path}: {error.strerror}; nothing was synced") from None
        strangers = [self.path / _FILE, *(self.file(name) for name in names if not day_date(name))]
        misplaced = [
            f"{path} is skipped; it belongs in a folder named yymmdd, such as 260314"
            for path in filter(os.path.exists, strangers)
        ]
        return [name for name in names if day_date(name) and not self.is_deleted(name)], misplaced

    def is_deleted(self, day: str) -> bool:
        """Tell whether a day is gone. It is not while it has a temporary file, an unreadable folder or a dead link."""
        try:
            return not any("events" in name.lower() for name in os.listdir(self.path / day))
        except FileNotFoundError:
            return self.path.is_dir() and not (self.path / day).is_symlink()
        except OSError:
            return False

    def let_settle(self, days: list[str]) -> None:
        """Wait a moment if these days vanished just now, in case an engine deletes before it writes."""
        latest = 0.0
        for folder in [self.path, *(self.path / day for day in days)]:
            with suppress(OSError):
                latest = max(latest, folder.stat().st_mtime)
        time.sleep(min(_SETTLE_SECONDS, max(0.0, latest + _SETTLE_SECONDS - time.time())))

    def read(self, day: str) -> bytes:
        try:
            return self.file(day).read_bytes()
        except OSError as error:
            raise PithError("unreadable-file", str(error.strerror)) from None

    def create(self, day: str, document: Document) -> bytes | None:
        """Write a new file whole and return its bytes, or None if another program has written one first."""
        content, file = dump_json(document, indent=2) + b"\n", self.file(day)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with staged(content, file.parent) as temporary, suppress(FileExistsError):
                temporary.chmod(file.parent.stat().st_mode & 0o666)
                os.link(temporary, file)
                return content
        except OSError as error:
            raise PithError("unwritable-file", f"{file} cannot be written: {error.strerror}") from None
        return None

    def delete(self, day: str) -> None:
        """Delete a file, and its day's folder if nothing else is in it."""
        try:
            self.file(day).unlink(missing_ok=True)
        except OSError as error:
            raise PithError("unwritable-file", f"{self.file(day)} cannot be deleted: {error.strerror}") from None
        with suppress(OSError):
            (self.path / day).rmdir()

    def replace(self, day: str, expected: bytes, document: Document) -> bytes | None:
        """Write a day and return its new bytes, or None if its file no longer holds `expected`."""
        content = dump_json(document, indent=2) + b"\n"
        try:
            return content if replace_content(self.file(day), expected, content) else None
        except OSError as error:
            what = "changes" if day == WORLD else "reactions"
            message = f"its {what} cannot be written back: {error.strerror}; the service keeps them"
            raise PithError("unwritable-file", message) from None


def parse_day(content: bytes) -> Document:
    return check_document(_parse(content, _FILE, "invalid-day"))


def parse_world(content: bytes) -> Document:
    document: Document = _parse(content, "its text", "invalid-world")
    read_world(document)
    return document


def _parse(content: bytes, name: str, code: str) -> Any:
    text = decode(content, name)
    if not text.strip():
        raise PithError(code, "the file is empty")
    try:
        return load_json(text)
    except ValueError as error:
        hint = "; it may have no comment, and no comma after a last entry" if code == "invalid-world" else ""
        raise PithError(code, f"not valid JSON: {error}{hint}") from None
