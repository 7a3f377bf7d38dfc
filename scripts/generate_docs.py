"""Writes docs/cli.md and docs/openapi.json from the code. tests/test_docs.py fails while either is out of date."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from pith.api.admin.openapi import describe_api
from pith.base.environment import Environment
from pith.cli.main import build
from pith.service.container import Service

DOCS = Path(__file__).parents[1] / "docs"


def cli_page() -> str:
    sections = "\n".join(_sections(get_command(build()), "pith", None))
    return f"# Command line\n\n`make docs` writes this page from each command's `--help`.\n\n{sections}"


def _sections(command: Any, name: str, parent: Any) -> Iterator[str]:
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=110)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from _sections(child, child_name, context)


def openapi_file() -> str:
    with tempfile.TemporaryDirectory() as home:
        return json.dumps(describe_api(Service(Environment.load({"PITH_HOME": home}))), indent=1) + "\n"


GENERATED = {"cli.md": cli_page, "openapi.json": openapi_file}

if __name__ == "__main__":
    for file, generate in GENERATED.items():
        (DOCS / file).write_text(generate(), encoding="utf-8", newline="\n")
