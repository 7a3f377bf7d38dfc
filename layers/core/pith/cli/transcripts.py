"""The arguments and output that `pith analyze` and `pith replay` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pith.cli.common import note, print_json
from pith.replay.inputs import Inputs

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE]...", help='Logs, folders, or "-" for standard input.  [default: your agents\' last 30 days]'
    ),
]


def finish(inputs: Inputs, report: dict[str, Any] | None) -> None:
    """Print the JSON, if any, and the warnings. The exit status is 1 where a file was left out."""
    if report is not None:
        print_json({**report, "warnings": inputs.warnings, "errors": inputs.errors})
    for message in inputs.warnings + inputs.errors:
        note(f"pith: {message}")
    if inputs.errors:
        raise typer.Exit(1)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def outcomes(strategy: str, statuses: dict[str, int]) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count or status == "replaced")
    signed = " Signed blocks stay as they are." if statuses["signed"] else ""
    return f"Blocks under {strategy}: {counts}.{signed}"
