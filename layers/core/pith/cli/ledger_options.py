"""The options and the connection that `pith ledger` and `pith stats` share."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Annotated

import typer

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.ids import safe_id
from pith.cli.common import connect, note
from pith.cli.times import moment
from pith.client import Client
from pith.ledger.layout import ROOT

SessionOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Only this session. The start of its id will do.")
]
Since = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="From then on: 30m, 12h, 7d or 2w ago, or an ISO date or time (UTC by default)."),
]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Up to, and without, then.")]

BACKLOG_OBJECTS = 200


def scope(session: str | None, since: str | None, until: str | None) -> dict[str, str | None]:
    """Turn the options into a query."""
    return {
        "sessionId": session and safe_id(session),
        "since": since and moment(since, "--since"),
        "until": until and moment(until, "--until"),
    }


def whole_session_id(client: Client, start: str | None) -> str | None:
    """Give the id of the one session that starts so. A whole id, or one that matches none, is given back as it is."""
    if not start or client.request("GET", "/v1/ledger", query={"sessionId": safe_id(start), "limit": 1})["items"]:
        return start
    listed = client.request("GET", "/v1/sessions", query={"q": start, "limit": 1000})["items"]
    matches = [str(one["sessionId"]) for one in listed if one["sessionId"].startswith(start)]
    if start in matches or not matches:
        return start
    if len(matches) > 1:
        raise PithError("invalid-request", f"several sessions start with {start}, such as {' and '.join(matches[:2])}")
    note(f"Session {matches[0]}:")
    return matches[0]


def connect_to_ledger() -> Client:
    """Connect to the service. With no server to compact the local ledger, compact any backlog first."""
    environment = Environment.load()
    if not (environment.url or environment.bucket):
        from pith.ledger.compaction import compact
        from pith.store.local import FileStore

        objects = FileStore(environment.home)
        # A store that cannot be written may still be read.
        with suppress(PithError):
            small = (entry for entry in objects.entries(ROOT) if entry.key.endswith(".jsonl"))
            if next(islice(small, BACKLOG_OBJECTS, None), None):
                note("Compacting the ledger…")
                compact(objects)
    return connect()


def note_unreadable(keys: Collection[str]) -> None:
    if keys:
        note(
            f"Some lines could not be read, and are left out. They are in: {', '.join(sorted(keys))}. "
            "Restore those files from a backup, or delete them."
        )
