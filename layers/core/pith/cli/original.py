"""pith original and pith sessions."""

from datetime import datetime
from typing import Annotated, Any

import typer

from pith.base.errors import PithError
from pith.base.ids import safe_id
from pith.cli.common import AsJson, connect, note, print_json, print_table, print_text
from pith.cli.ledger_options import whole_session_id
from pith.client import Client

_PAGE = 1000


def sessions(
    search: Annotated[
        str | None, typer.Argument(metavar="[WORDS]", help="Part of an id, name, agent or folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the sessions, the most recently active first.

    pith original, stats, ledger and export take the start of a session's id, if only one session has it.

    \b
    Examples:
      pith sessions
      pith sessions my-project
    """
    original(search=search, as_json=as_json)


def original(
    session: Annotated[str | None, typer.Argument(help="Without one, the sessions are listed.")] = None,
    block: Annotated[str | None, typer.Argument(help="A blockId or its start. Without one, all are listed.")] = None,
    search: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="List the blocks that hold these words, or the sessions that they name."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print thinking or a tool result as it was before the rewrite, or list and search sessions and their blocks.

    Without a session, --search looks at each session's id, name, agent and folder.

    \b
    Examples:
      pith original --search my-project
      pith original my-session --search "idle timeout"
      pith original my-session 3fa4c1d2
    """
    with connect() as client:
        # A session that has originals is named in full, so the ledger need not be read.
        if session and not client.request("GET", _originals_of(session), query={"limit": 1})["items"]:
            session = whole_session_id(client, session)
        if session and block:
            found = client.original(session, _whole_id(client, session, block.lower()))
            return print_json(found.model_dump(by_alias=True)) if as_json else print_text(found.original)
        items = _blocks(client, session, search) if session else _sessions(client, search)
    if as_json:
        return print_json(items)
    if not items:
        if session and not search:
            return note(f"Session {session} has no originals. pith sessions lists the sessions.")
        return note(f"Session {session} has no such originals." if session else "No session was found.")
    if session:
        return print_table(["block", "time", "kind", "status", "chars", "excerpt"], map(_block_row, items))
    return print_table(["session", "last active", "agent", "folder", "blocks", "name"], map(_session_row, items))


def _sessions(client: Client, search: str | None) -> list[dict[str, Any]]:
    sessions, cursor = [], None
    while True:
        page = client.request("GET", "/v1/sessions", query={"q": search, "limit": _PAGE, "cursor": cursor})
        sessions += page["items"]
        if not (cursor := page["next"]):
            break
    return sessions


def _originals_of(session: str) -> str:
    return f"/v1/sessions/{safe_id(session)}/originals"


def _blocks(client: Client, session: str, search: str | None = None) -> list[dict[str, Any]]:
    """List a session's originals, oldest first."""
    return list(client.items(_originals_of(session), query={"q": search, "limit": _PAGE}))[::-1]


def _session_row(one: dict[str, Any]) -> tuple[object, ...]:
    return one["sessionId"], _local(one["lastAt"]), one.get("agent"), one.get("folder"), one["blocks"], one.get("name")


def _block_row(one: dict[str, Any]) -> tuple[object, ...]:
    kind = f"{one.get('tool') or 'tool'} result" if one.get("kind") == "tool_result" else "thinking"
    excerpt = " ".join(one["excerpt"].split())[:120]
    return one["blockId"][:12], _local(one["t"]), kind, one["status"], one["charsIn"], excerpt


def _local(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if time else ""


def _whole_id(client: Client, session: str, start: str) -> str:
    if len(start) == 64:
        return start
    matches = [str(one["blockId"]) for one in _blocks(client, session) if one["blockId"].startswith(start)]
    if len(matches) != 1:
        count = f"{len(matches)} blocks that start" if matches else "no block that starts"
        raise PithError("no-such-original", f"session {session} has {count} with {start}; see pith original {session}")
    return matches[0]
