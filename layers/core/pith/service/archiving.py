"""Stores the originals of tool results that a sender has shortened by itself."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pith.archive.secrets import is_secret
from pith.archive.verdicts import Verdict
from pith.base.errors import PithError
from pith.base.ids import block_id, check_size, digest
from pith.schema.archive import Archived, ArchiveRequest, SessionSettings, ShortenedResult
from pith.schema.events import Event
from pith.service.container import Service

_THREADS = 32


def session_settings(service: Service, session_id: str) -> SessionSettings:
    routing = service.settings.route_results(session_id)
    settings = routing.settings
    return SessionSettings(
        results=routing.strategy if routing.source == "session" else None,
        setting=settings.results,
        enabled=settings.enabled,
        is_saved="results" in settings.model_fields_set,
        has_chosen_strategy=routing.has_chosen_strategy,
        line_numbers=settings.line_numbers,
        secret_patterns=settings.secret_patterns,
    )


def archive_results(service: Service, request: ArchiveRequest) -> Archived:
    """Store all the results. If one holds a secret, none is stored, since the sender will then plan again."""
    settings, results = session_settings(service, request.session_id), request.results
    if not settings.enabled or request.settings_version not in (None, settings.version):
        return Archived(**dict(settings), stored=False)
    for result in results:
        check_size(result.original)
    refused = {index: "secret" for index, one in enumerate(results) if is_secret(one, settings.secret_patterns)}
    if refused:
        events = [_event(request, results[index], "skipped", reason="secret") for index in refused]
    elif request.dry_run:
        events = [_event(request, result, "replaced") for result in results]
    else:
        with ThreadPoolExecutor(_THREADS) as pool:
            stored = list((pool.map if len(results) > 1 else map)(partial(_store, service, request), results))
        refused = {index: "unreadable-record" for index, events in enumerate(stored) if events is None}
        events = [event for some in stored for event in some or ()]
    service.record(events)
    return Archived(**dict(settings), stored=not refused, refused=refused)


def _store(service: Service, request: ArchiveRequest, result: ShortenedResult) -> list[Event] | None:
    """Return the events of the form that stands, or None if a damaged file is in its place."""
    event = _event(request, result, "replaced")
    verdict = Verdict(
        **event.model_dump(include={"t", "session_id", "block_id", "status", "strategy", "source", "kind", "tool"}),
        **result.model_dump(include={"original", "call_id", "folded", "gaps", "replaces_summary"}),
        form_id=digest(result.call_id or "", result.sent)[:32],
        text=result.sent,
        events=[event],
    )
    try:
        return service.archive.settle(verdict).events
    except PithError as error:
        if error.code != "unreadable-record":
            raise
        return None


def _event(request: ArchiveRequest, result: ShortenedResult, status: str, reason: str | None = None) -> Event:
    return Event(
        event="block-dry-run" if request.dry_run else f"block-{status}",
        session_id=request.session_id,
        block_id=block_id(result.original),
        strategy=request.strategy,
        source="request",
        dry_run=request.dry_run or None,
        kind="tool_result",
        tool=result.tool,
        folded=result.folded or None,
        status=status,
        reason=reason,
        chars_in=len(result.original),
        chars_before=result.chars_before,
        chars_out=len(result.original if reason else result.sent),
    )
