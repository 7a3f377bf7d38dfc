"""Changes an events.json without losing what a world engine writes to it.

A rename is atomic, but an engine that has the old file open would go on writing to a file with no name. So the file is
renamed over only when no other program has it open for writing, and is otherwise changed in place, under its lock.
"""

import io
import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from pith.base.errors import PithError
from pith.base.files import staged

if sys.platform != "win32":
    import fcntl

LOCK_WAIT_SECONDS = 5.0


def replace_content(path: Path, expected: bytes, content: bytes) -> bool:
    """Give the file new content. Returns False, and changes nothing, if it no longer holds `expected`."""
    path = path.resolve()
    with staged(content, path.parent) as temporary, path.open("rb") as file:
        _copy_access(path, temporary)
        # The checks come as late as they can, since no file system has a conditional rename.
        if _lock(file.fileno()) and path.read_bytes() == expected and _has_no_writer(file.fileno()):
            os.replace(temporary, path)
            return True
    with path.open("r+b", buffering=0) as shared:
        give_up = time.monotonic() + LOCK_WAIT_SECONDS
        while not _lock(shared.fileno()):
            if time.monotonic() > give_up:
                raise PithError("busy-file", "another program holds its lock, so its reactions wait for the next sync")
            time.sleep(0.01)
        if shared.read() != expected:
            return False
        try:
            # Padded, so that the file is valid JSON before it is cut to length too.
            _overwrite(shared, content.ljust(len(expected)), len(content))
        except OSError:
            _overwrite(shared, expected, len(expected))
            raise
        # An engine may have renamed another file over this one meanwhile.
        return os.path.samestat(os.fstat(shared.fileno()), path.stat())


def _lock(descriptor: int) -> bool:
    """Take the file's flock until it is closed. Returns False while another program holds that, or a POSIX lock."""
    if sys.platform != "win32":
        try:
            # Only a test: on BSD and NFS, holding both kinds of lock would conflict with itself.
            os.lockf(descriptor, os.F_TEST, 0)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        except OSError:  # a file system without locks
            pass
    return True


def _has_no_writer(descriptor: int) -> bool:
    """Tell that no program has the file open for writing. Only Linux can, by granting a read lease: see fcntl(2)."""
    if sys.platform == "linux":
        with suppress(OSError):
            # A writer that opens the file during the lease causes a signal. This one is ignored by default.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            return True
    return False


def _overwrite(file: io.FileIO, content: bytes, size: int) -> None:
    file.seek(0)
    while content:
        content = content[file.write(content) :]
    file.truncate(size)
    os.fsync(file.fileno())


def _copy_access(source: Path, target: Path) -> None:
    """Keep the mode and the owner, since the engine may run as another user."""
    shutil.copymode(source, target)
    if hasattr(os, "chown"):
        status = source.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, *owner)
