"""What the commands share: the client, input, and output."""

import io
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pith.base.errors import PithError
from pith.base.textfile import decode, read_text

# Every command imports this module, so the client and pydantic are imported only when they are used.
if TYPE_CHECKING:
    from pith.client import Client

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Every control character but the tab and the line ends.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


class _Terminal(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(_printable(text))
        return len(text)


def prepare_output() -> None:
    """Make standard output and error safe for any text, whichever command prints it.

    A terminal shows control characters as escapes, since thinking and tool results may quote codes that it would
    obey. A pipe or a file gets the text exactly.
    """
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            # A pipe on Windows would be in the legacy code page, and a text may hold a lone surrogate.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
            if stream.isatty():
                setattr(sys, name, _Terminal(stream.buffer, "utf-8", "backslashreplace", line_buffering=True))


def _printable(text: str) -> str:
    # JSON's form of escape, so that what --json prints stays JSON.
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def connect() -> "Client":
    from pith.client import command_client

    return command_client()


def read_input(file: Path | None) -> str:
    """Read a file, or standard input if the file is None or "-"."""
    if file and str(file) != "-":
        return read_text(file)
    if not file and sys.stdin.isatty():
        raise PithError("no-input", "name a file, or pipe text in")
    return decode(sys.stdin.buffer.read(), "standard input")


def print_json(value: object, *, indent: int | None = 2) -> None:
    from pith.base.model import dump_json

    print(dump_json(value, indent=indent).decode())


def print_text(text: str) -> None:
    print(text, end="" if text.endswith("\n") else "\n")


def note(message: str) -> None:
    """Print a message for the user on standard error, apart from the output."""
    print(message, file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else _printable(str(cell))) for cell in row))
    # In a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 1000, color_system=None).print(table)
