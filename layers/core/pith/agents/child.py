"""Running another program so that the terminal, the signals and the exit status are its own."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from pith.base.errors import PithError

# A terminal sends these to every process of the foreground job, so the child has them already.
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_PASSED_ON = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


@contextmanager
def running_child(command: Sequence[str], variables: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program, and pass signals on to it while the context is open. An exception in the context stops it."""
    # Without a terminal it gets a process group of its own, so a signal to this whole group reaches it only once.
    own_group = sys.platform != "win32" and not _has_terminal()
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object = None) -> None:
        if child is None:
            early.append(number)
        elif own_group:
            with suppress(OSError):
                os.killpg(child.pid, number)
        elif signal.Signals(number).name in _PASSED_ON:
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in (*_FROM_KEYBOARD, *_PASSED_ON) if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored in the child.
    before = {one: signal.signal(one, pass_on) for one in numbers if signal.getsignal(one) != signal.SIG_IGN}
    try:
        try:
            # Descriptors that the shell opened, as for <(…), stay open. Python's own are not inherited.
            child = subprocess.Popen(command, env=variables, close_fds=False, process_group=0 if own_group else None)
        except OSError as error:
            raise PithError("cannot-start", f"{command[0]} cannot be started: {error.strerror}") from None
        for number in early:
            pass_on(number)
        yield child
    finally:
        if child and child.poll() is None:
            pass_on(signal.SIGTERM)
            child.wait()
        for number, handler in before.items():
            signal.signal(number, handler)


def exit_like(status: int) -> NoReturn:
    """End this process as a child ended. A shell stops a loop only if its command really died of SIGINT."""
    if status < 0:
        with suppress(OSError, ValueError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status if status >= 0 else 128 - status)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
