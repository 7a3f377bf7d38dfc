"""The routes of rewrite-block."""

from pith.api.resolver import Resolver
from pith.base.model import Record
from pith.schema.archive import Archived, ArchiveRequest
from pith.schema.client_events import ClientEvents
from pith.schema.wire import Rewrite, RewriteRequest
from pith.service.archiving import archive_results
from pith.service.client_events import record_client_events
from pith.service.container import Service
from pith.service.rewriting import rewrite_block


class Recorded(Record):
    recorded: int


def register(api: Resolver, service: Service) -> None:
    @api.post("/v1/rewrite", summary="Rewrite one block of thinking, or one tool result")
    def rewrite(request: RewriteRequest) -> Rewrite:
        return rewrite_block(service, request)

    @api.post("/v1/archive", summary="Store the originals of tool results that the caller has shortened")
    def archive(request: ArchiveRequest) -> Archived:
        return archive_results(service, request)

    @api.post("/v1/events", summary="Record what only a client knows")
    def record_events(request: ClientEvents) -> Recorded:
        return Recorded(recorded=record_client_events(service, request.events))
