"""Prints the socket of this user's background process, and starts that process if there is none.

An extension runs this once, and again after a failure. It imports nothing slow, and does not wait for the process:
an early request waits in the socket's queue.
"""

import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pith import __version__

# What decides which service the process calls, and with which rights.
_VARIABLES = ("PITH_", "AWS_", "XDG_DATA_HOME", "HOME")


def socket_path() -> Path:
    """Give a path in a folder that is this user's alone. Raises OSError if another user has made that folder."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir(), f"pith-{os.getuid()}")
    if len(os.fsencode(folder)) > 80:  # A socket's path has about 100 bytes at most.
        folder = Path("/tmp", folder.name)
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(0, f"{folder} is not this user's alone; remove it")
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    # After an upgrade, a new process starts, and the old one ends once it is idle.
    key = ascii((variables, sys.executable, __version__, Path(__file__).stat().st_mtime))
    return folder / hashlib.sha256(key.encode()).hexdigest()[:16]


def listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(os.fsencode(path))
    listener.listen(128)
    return listener


def start() -> Path:
    import fcntl

    if home := os.environ.get("PITH_HOME", "").strip():
        os.environ["PITH_HOME"] = os.path.abspath(os.path.expanduser(home))
    path = socket_path()
    with path.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(os.fsencode(path))
            return path
        path.unlink(missing_ok=True)
        with listen(path) as listener:
            command = [sys.executable, "-P", "-m", "pith.agents.extension.server", str(listener.fileno())]
            quiet = subprocess.DEVNULL
            subprocess.Popen(
                command,
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                cwd="/",
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
    return path


if __name__ == "__main__":
    try:
        print(start())
    except OSError as error:
        sys.exit(f"its background process cannot start: {error.strerror}")
