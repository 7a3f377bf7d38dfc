"""pith recall."""

import os
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from pith.base.errors import PithError
from pith.base.ids import safe_id
from pith.cli.common import AsJson, connect, print_json, print_text
from pith.schema.recall import Recalled


def recall(
    id: Annotated[str, typer.Argument(metavar="ID", help="The 12 digits in a marker, or a whole blockId.")] = "",
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="List the originals with these words.")] = None,
    cursor: Annotated[str | None, typer.Option(help="Continues a search.")] = None,
    lines: Annotated[str | None, typer.Option(metavar="A-B", help="Only these lines, counted from 1.")] = None,
    grep: Annotated[str | None, typer.Option(metavar="WORD", help="Only the lines that hold this text.")] = None,
    offset: Annotated[int | None, typer.Option(metavar="N", help="Characters to skip in the first line.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print what Pith cut from a tool result or from thinking, a page at a time.

    A page that is not the last ends with the command for the next. A search covers the session in PITH_SESSION, or
    else those of this folder.

    \b
    Examples:
      pith recall 3fa4c1d2e5b6 --lines 120-180
      pith recall 3fa4c1d2e5b6 --grep timeout
      pith recall --search "connection refused"
    """
    if bool(id) == (search is not None):
        raise PithError("invalid-request", "give either the ID from a marker, or --search WORDS")
    session = safe_id(name) if (name := os.environ.get("PITH_SESSION")) else None
    query = {"lines": lines, "grep": grep, "offset": offset, "via": "shell", "session": session}
    with connect() as client:
        if search is not None:
            scope = {"session": session} if session else {"folder": os.getcwd()[-1024:]}
            found = client.request("GET", "/v1/recall", query={"q": search, "cursor": cursor, **scope})
            print_json(found) if as_json else print_text(found["text"])
            return
        reply = client.request("GET", f"/v1/recall/{quote(id, safe='')}", query=query)
    if as_json:
        print_json(reply)
    elif sys.stdout.isatty():
        print_text(Recalled.model_validate(reply).output)
    else:
        sys.stdout.write(Recalled.model_validate(reply).output)
