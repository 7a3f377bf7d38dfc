"""Finds folders, and writes files so that a crash leaves the old content or the new, and never a part."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pith.base.errors import PithError


def folder_in(variable: str, default: str) -> Path:
    """Give the folder that an environment variable names, or else the default."""
    return Path(os.environ.get(variable) or default).expanduser()


@contextmanager
def staged(content: bytes, folder: Path) -> Iterator[Path]:
    """Write `content` to disk as a private temporary file in `folder`, for the caller to move into place."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".pith-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if content:
                os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def write_private(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Write a file atomically, readable by its owner only. Without `replace`, an existing file is left as it is."""
    try:
        with staged(content, path.parent) as temporary, suppress(FileExistsError):
            (os.replace if replace else os.link)(temporary, path)
    except OSError as error:
        raise PithError("unwritable-file", f"{path} cannot be written: {error.strerror}; check PITH_HOME") from None
