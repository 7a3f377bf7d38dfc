"""/v1/sessions and /v1/forget: listing and forgetting sessions, and reading their originals."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from pith.api.admin import limits
from pith.api.paging import Cursor, Limit
from pith.api.parameters import path_block_id, path_id
from pith.api.resolver import Resolver
from pith.archive.search import OriginalSummary, list_originals
from pith.archive.verdicts import session_prefix
from pith.base.deadline import Deadline
from pith.base.errors import PithError
from pith.schema.forgetting import ForgetRequest, Forgotten, ForgottenSessions
from pith.schema.wire import Kind, Original, Page
from pith.service.container import Service
from pith.service.forget import forget, forget_sessions
from pith.service.session_rows import SessionSummary
from pith.service.sessions import find_session, list_sessions
from pith.service.stored_secrets import forget_secrets


def register(api: Resolver, service: Service) -> None:
    @api.get("/v1/sessions", summary="List or search sessions, the most recently active first")
    def list_recent_sessions(
        q: Annotated[str, Query(description="Words from a session's id, name, agent or folder, in any case.")] = "",
        limit: Limit = 100,
        cursor: Cursor = "",
    ) -> Page[SessionSummary]:
        return limits.in_time(lambda: list_sessions(service, q, limit, cursor))

    @api.get("/v1/sessions/<id>", summary="Describe one session")
    def get_session(id: str) -> SessionSummary:
        session_id = path_id(id)
        if not (found := limits.in_time(lambda: find_session(service, session_id))):
            raise PithError("no-such-session", f"id: there is no session {session_id}; it may have been forgotten", 404)
        return found

    @api.post(
        "/v1/forget", summary="Forget the sessions that have been idle since a time, or all, or the stored secrets"
    )
    def forget_idle_sessions(request: ForgetRequest) -> ForgottenSessions:
        deadline = Deadline(limits.READ_SECONDS)
        work = forget_secrets if request.secrets else forget_sessions
        return limits.in_time(lambda: work(service, request, deadline), "send this again for the rest")

    @api.delete("/v1/sessions/<id>", summary="Forget a session: every version of its originals, and its overrides")
    def forget_session(id: str) -> Forgotten:
        return limits.in_time(lambda: forget(service, path_id(id)), "some originals may be left, so forget it again")

    @api.get("/v1/sessions/<id>/originals", summary="List or search a session's originals, newest first")
    def search_originals(
        id: str,
        q: Annotated[
            str, Query(max_length=500, description="Words that must all occur, in any case, or be the id or the tool.")
        ] = "",
        kind: Annotated[Kind | None, Query(description="Only thinking, or only tool results.")] = None,
        limit: Limit = 50,
        cursor: Cursor = "",
    ) -> Page[OriginalSummary]:
        archive = service.archive
        return limits.in_time(lambda: list_originals(archive, [path_id(id)], q, limit, cursor, kind, by_name=True))

    @api.get("/v1/sessions/<id>/originals/<blockId>", summary="Read an original, with the verdict on it")
    def get_original(id: str, blockId: str) -> Original:
        if not (verdict := service.archive.get(path_id(id), path_block_id(blockId))):
            message = f"blockId: session {path_id(id)} has no such original; skipped and failed blocks are not archived"
            raise PithError("no-such-original", message, 404)
        original = verdict.public()
        if service.environment.lambda_name and not limits.fits_lambda(original.wire()):
            key = f"{session_prefix(verdict.session_id)}{verdict.block_id}.json"
            raise PithError("too-large", f"blockId: as JSON it is over Lambda's 6 MB; read {key} from the bucket", 413)
        return original
