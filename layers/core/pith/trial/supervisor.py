"""Runs one command, and ends every process that it started: supervisor.py INPUT_FILE COMMAND...

It is a process of its own, so that it also does this when the trial is killed. Its standard input is a pipe from the
trial, and the end of that pipe is the order to stop. It imports nothing of Pith, to start quickly.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil

_CANNOT_START = 127
_GRACE_SECONDS = 3
# On Linux this makes a process the parent of its orphans, daemons included. See prctl(2).
_PR_SET_CHILD_SUBREAPER = 36


def supervise(input_file: str, command: list[str]) -> int:
    """Return the command's exit status, as a shell would give it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ended = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ended.set())
    try:
        with open(input_file, "rb") as given:
            child = subprocess.Popen(command, stdin=given, start_new_session=True)
    except OSError as error:
        print(f"pith: {command[0]} cannot be started: {error.strerror}", file=sys.stderr)
        return _CANNOT_START

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        ended.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=end_after, args=(wait,), daemon=True).start()
    ended.wait()
    status = child.returncode
    _end_descendants(child.pid)
    return 1 if status is None else status if status >= 0 else 128 - status


def _end_descendants(group: int) -> None:
    """Ask first, so that a container's client can stop it. Then kill until none is left, since one may be forking."""
    for end in (psutil.Process.terminate, *[psutil.Process.kill] * 10):
        if not (descendants := psutil.Process().children(recursive=True)):
            break
        for process in descendants:
            with suppress(psutil.Error):
                end(process)
        psutil.wait_procs(descendants, _GRACE_SECONDS)
    if sys.platform not in ("linux", "win32"):  # there, only the process group leads to an orphan
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1], sys.argv[2:]))
