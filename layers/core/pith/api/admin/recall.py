"""The routes with which an agent searches and reads originals, without knowing its session's id."""

from typing import Annotated, Literal
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.openapi.params import Query

from pith.api.admin import limits
from pith.api.paging import Cursor, Limit
from pith.api.parameters import path_id
from pith.api.resolver import Resolver
from pith.archive.search import describe_matches, list_originals
from pith.schema.recall import Matches, Recalled
from pith.schema.wire import Original, RecallStyle
from pith.service.container import Service
from pith.service.recall import find_original, recall
from pith.service.sessions import sessions_in


def register(api: Resolver, service: Service) -> None:
    @api.get("/v1/recall", summary="Search the originals of all sessions, newest first")
    def search_all_originals(
        q: Annotated[str, Query(max_length=500, description="Words that must all occur, in any case.")] = "",
        session: Annotated[str, Query(description="Search this session only.")] = "",
        folder: Annotated[str, Query(description="Search only the sessions of agents that ran in this folder.")] = "",
        kind: Annotated[Literal["", "thinking", "tool_result"], Query()] = "",
        limit: Limit = 10,
        cursor: Cursor = "",
    ) -> Matches:
        def sessions() -> list[str] | None:
            named = _session(session)
            if not folder:
                return [named] if named else None
            return [one for one in sessions_in(service, folder) if named in (None, one)]

        page = limits.in_time(lambda: list_originals(service.archive, sessions(), q, limit, cursor, kind or None))
        return Matches(items=page.items, next=page.next, text=describe_matches(page))

    @api.get("/v1/recall/<id>", summary="Read a page of an original, by the id in a marker or by its blockId")
    def recall_original(
        id: str,
        lines: Annotated[str, Query(max_length=40, description="A range such as 10-40, counted from 1.")] = "",
        grep: Annotated[str, Query(max_length=500, description="Only lines that hold this text, in any case.")] = "",
        offset: Annotated[int, Query(ge=0, description="Characters to skip in the first line.")] = 0,
        session: Annotated[str, Query(description="A session to look in first.")] = "",
        via: Annotated[RecallStyle, Query(description="Whether `note` names the tool or the command.")] = "tool",
    ) -> Recalled:
        return limits.in_time(lambda: recall(service, unquote(id), _session(session), lines, grep, offset, via))

    @api.get("/v1/originals/<id>", summary="Read a whole original with its forms, by the id in a marker")
    def get_marked_original(id: str, session: Annotated[str, Query(description="To look in first.")] = "") -> Original:
        return limits.in_time(lambda: find_original(service, id, _session(session)).public())


def _session(value: str) -> str | None:
    return path_id(value, "session") if value else None
