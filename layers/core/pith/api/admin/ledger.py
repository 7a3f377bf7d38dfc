"""The routes that read the ledger: its events, their sums, and the steps of a session."""

import re
from collections.abc import Iterator
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from pith.api.admin import limits
from pith.api.paging import Cursor, Limit
from pith.api.parameters import path_id
from pith.api.resolver import Resolver
from pith.base.deadline import Deadline
from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.ledger.day import NEVER, OutOfTime, Selection
from pith.ledger.lines import Row
from pith.ledger.money import RequestStep, to_step
from pith.ledger.reader import scan
from pith.ledger.stats import Stats, to_stats
from pith.ledger.survey import survey_rollups
from pith.schema.events import canonical_time
from pith.schema.wire import Page, optional
from pith.service.container import Service
from pith.service.sessions import ProjectMoney, by_project

Filter = Annotated[str, Query()]
SessionId = Annotated[str, Query(alias="sessionId", description="One id, or several with commas between them.")]
Since = Annotated[str, Query(description="From this ISO 8601 date or time on. With no offset it is UTC.")]
Until = Annotated[str, Query(description="Up to, and without, this date or time.")]
_MAX_UNREADABLE = 100


class EventPage(Page[Row]):
    """A page of events. `unreadable` names damaged objects, whose bad lines were skipped."""

    unreadable: list[str] | None = optional()


def register(api: Resolver, service: Service) -> None:
    def read_page(selection: Selection, limit: int, cursor: str) -> EventPage:
        if cursor and not re.match(r"\d{4}-\d\d-\d\d", cursor):
            raise PithError("invalid-request", "cursor: send the `next` of the page before, unchanged")
        damaged: set[str] = set()
        found = scan(service.objects, selection, Deadline(limits.READ_SECONDS), cursor or NEVER, damaged)
        page = limits.in_time(lambda: _page(found, limit, cursor or NEVER))
        return EventPage(items=page.items, next=page.next, unreadable=sorted(damaged)[:_MAX_UNREADABLE] or None)

    @api.get("/v1/ledger", summary="List events, newest first")
    def list_events(
        session_id: SessionId = "",
        event: Filter = "",
        strategy: Filter = "",
        since: Since = "",
        until: Until = "",
        limit: Limit = 100,
        cursor: Cursor = "",
    ) -> EventPage:
        return read_page(_selection(since, until, session_id, event, strategy), limit, cursor)

    @api.get("/v1/sessions/<id>/steps", summary="List a session's requests, with and without Pith, newest first")
    def list_steps(id: str, limit: Limit = 100, cursor: Cursor = "") -> Page[RequestStep]:
        found = read_page(Selection(session=path_id(id), event="request"), limit, cursor)
        return Page(items=[to_step(row) for row in found.items], next=found.next)

    @api.get("/v1/stats", summary="Sum up the ledger: tokens, money and blocks")
    def get_stats(session_id: SessionId = "", since: Since = "", until: Until = "") -> Stats:
        selection, deadline = _selection(since, until, session_id), Deadline(limits.READ_SECONDS)
        return limits.in_time(lambda: to_stats(survey_rollups(service.objects, selection, deadline)))

    @api.get("/v1/stats/projects", summary="Sum up tokens and money by agent and folder, the costliest first")
    def get_projects(
        session_id: SessionId = "", since: Since = "", until: Until = "", limit: Limit = 100
    ) -> Page[ProjectMoney]:
        selection, deadline = _selection(since, until, session_id), Deadline(limits.READ_SECONDS)
        return Page(items=limits.in_time(lambda: by_project(service, selection, deadline))[:limit])


def _page(found: Iterator[tuple[str, Row | None]], limit: int, start: str) -> Page[Row]:
    """Collect a page of events. It ends early, and may be empty, when time or room runs out."""
    items: list[Row] = []
    reached, size = start, 0
    try:
        for at, row in found:
            if row:
                size += len(dump_json(row))
                if len(items) == limit or (items and size > limits.PAGE_BYTES):
                    return Page(items=items, next=reached)
                items.append(row)
            reached = min(reached, at)
    except OutOfTime:
        if reached == start:
            message = "the ledger could not be read in time; check that compact-ledger runs, then try again"
            raise PithError("deadline", message, 503) from None
        return Page(items=items, next=reached)
    return Page(items=items)


def _selection(since: str, until: str, session_id: str, event: str = "", strategy: str = "") -> Selection:
    start, end = since and _time(since, "since"), _time(until, "until") if until else NEVER
    if start > end:
        raise PithError("invalid-request", "since: is later than until; swap them")
    sessions = session_id and ",".join(path_id(one, "sessionId") for one in session_id.split(","))
    return Selection(start, end, sessions, event, strategy)


def _time(text: str, field: str) -> str:
    try:
        return canonical_time(text)
    except ValueError:
        example = "such as 2026-01-31 or 2026-01-31T09:30:00Z; in a URL, write an offset's + as %2B"
        raise PithError("invalid-request", f"{field}: must be an ISO 8601 date or time, {example}") from None
