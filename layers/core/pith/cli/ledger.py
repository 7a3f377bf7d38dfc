"""pith ledger."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import typer

from pith.base.errors import PithError
from pith.cli.common import AsJson, note, print_json, print_table
from pith.cli.ledger_options import (
    SessionOption,
    Since,
    Until,
    connect_to_ledger,
    note_unreadable,
    scope,
    whole_session_id,
)
from pith.client import Client
from pith.schema.events import EVENT_NAMES, canonical_time

Row = dict[str, Any]

POLL_SECONDS = 1.0
# An event is written some time after its `t`, so each poll looks back this far behind the newest one.
_LATE = timedelta(minutes=2)
_CLOCK_SKEW = timedelta(hours=1)
_HEADINGS = ["time", "event", "session", "strategy", "size", "took", "reason"]


def ledger(
    session: SessionOption = None,
    event: Annotated[str | None, typer.Option(metavar="NAME", help="Only this event, such as block-failed.")] = None,
    strategy: Annotated[str | None, typer.Option(metavar="ID", help="Only this strategy.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many of the latest events; 0 for all.")] = 50,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new events, until Ctrl-C.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what Pith did, oldest first. With --json, each line is one whole event.

    A block's size is in characters, before and after.

    \b
    Examples:
      pith ledger --event block-failed --since 24h
      pith ledger --session my-session --follow
    """
    if follow and until:
        raise PithError("invalid-request", "--follow waits for new events, and --until shuts them out; drop one")
    with connect_to_ledger() as client:
        # With --follow, the session may be one that has yet to begin.
        session = session if follow else whole_session_id(client, session)
        query = {**scope(session, since, until), "event": event, "strategy": strategy}
        rows = _latest(client, query, limit)[::-1]
        if not rows and event and event not in EVENT_NAMES:
            raise PithError("invalid-request", f"--event: there is no {event!r}; choose from {', '.join(EVENT_NAMES)}")
        if as_json or follow:
            _print_lines(rows, as_json)
        elif rows:
            print_table(_HEADINGS, map(_cells, rows))
        else:
            note("No events match." if any(query.values()) else "The ledger is empty.")
        if follow:
            with suppress(KeyboardInterrupt):
                for news in poll(client, query, rows, cut=len(rows) == limit > 0):
                    _print_lines(news, as_json)
                    time.sleep(POLL_SECONDS)


def _latest(client: Client, query: Mapping[str, str | None], limit: int) -> list[Row]:
    """Read the newest events, or all of them for a limit of 0, and name any damaged file."""
    rows: list[Row] = []
    damaged, cursor = set(), None
    while True:
        page = client.request("GET", "/v1/ledger", query={**query, "limit": min(limit or 1000, 1000), "cursor": cursor})
        rows += page["items"]
        damaged.update(page.get("unreadable", ()))
        if not (cursor := page["next"]) or 0 < limit <= len(rows):
            note_unreadable(damaged)
            return rows[: limit or None]


def poll(client: Client, query: Mapping[str, str | None], shown: list[Row], *, cut: bool) -> Iterator[list[Row]]:
    """Yield the new events of each poll. `cut` says that --limit left out earlier ones."""
    seen = {row["id"]: row["t"] for row in shown}
    floor = (shown[0]["t"], shown[0]["id"]) if cut else ("", "")
    since, failing = query.get("since") or "", False
    while True:
        # The newest event tells the service's time. This machine's clock only bounds it.
        now = datetime.now(UTC)
        newest = min(now, max([now - _CLOCK_SKEW, *map(datetime.fromisoformat, seen.values())]))
        since = max(since, canonical_time((newest - _LATE).isoformat()))
        seen = {name: t for name, t in seen.items() if t >= since}
        try:
            rows = list(client.items("/v1/ledger", query={**query, "since": since, "limit": 1000}))
            failing = False
        except PithError as error:
            if error.status < 500 and error.status != 429:
                raise
            if not failing:
                note(f"pith: {error.message}; trying again")
            rows, failing = [], True
        news = [row for row in reversed(rows) if row["id"] not in seen and (row["t"], row["id"]) > floor]
        seen.update((row["id"], row["t"]) for row in news)
        yield news


def _print_lines(rows: list[Row], as_json: bool) -> None:
    for row in rows:
        if as_json:
            print_json(row, indent=None)
        else:
            print("  ".join(cell for cell in _cells(row) if cell))
    sys.stdout.flush()


def _cells(row: Row) -> list[str]:
    size = " → ".join(str(row[name]) for name in ("charsIn", "charsOut") if row.get(name) is not None)
    if usage := row.get("providerUsage"):
        size = f"{usage.get('input', 0):,} tokens in, {usage.get('output', 0):,} out"
    ms = "" if row.get("ms") is None else f"{row['ms']} ms"
    reason = " ".join(row[name] for name in ("op", "reason", "code") if row.get(name))
    return [row["t"], row["event"], row.get("sessionId") or "", row.get("strategy") or "", size, ms, reason]
