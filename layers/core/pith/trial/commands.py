"""Fills in and runs the commands of a trial file: the agent, and the checks."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pith.base.errors import PithError

_PLACEHOLDER = re.compile(r"\{(prompt|folder|here|python)\}")
_SUPERVISOR = (sys.executable, "-P", str(Path(__file__).with_name("supervisor.py")))
_POLL_SECONDS = 0.05


def fill(command: Sequence[str], *, prompt: str, folder: Path, here: Path) -> list[str]:
    """Replace the placeholders in one pass, so that a prompt may speak of them."""
    values = {"prompt": prompt, "folder": str(folder), "here": str(here), "python": sys.executable}
    return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in command]


def find_program(name: str, start: Path, role: str) -> str:
    """Find a bare name on PATH, and a relative path from `start`. Raises PithError."""
    if not (program := shutil.which(start / os.path.expanduser(name) if os.path.dirname(name) else name)):
        raise PithError("no-such-command", f"{role}: {name}: no such command; install it, or give its path")
    return os.path.abspath(program)


def run_supervised(
    command: Sequence[str],
    work: Path,
    variables: Mapping[str, str],
    log: Path,
    must_stop: Callable[[], object],
    input_file: Path = Path(os.devnull),
) -> int | None:
    """Run a command in `work`, and return its exit status, or None if it was stopped. It leaves no process behind."""
    with (
        log.open("wb") as output,
        # Leaving the context closes the pipe, which stops the supervisor, and waits for it.
        subprocess.Popen(
            [*_SUPERVISOR, str(input_file), *command],
            cwd=work,
            env={**variables, "PWD": str(work)},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as supervisor,
    ):
        while not must_stop():
            with suppress(subprocess.TimeoutExpired):
                return supervisor.wait(_POLL_SECONDS)
    return None
