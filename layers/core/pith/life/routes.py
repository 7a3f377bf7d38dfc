"""The routes of the life-react function."""

from datetime import UTC, date, datetime
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from pith.api.paging import Cursor, Limit, page
from pith.api.parameters import path_id
from pith.api.resolver import Resolver
from pith.base.deadline import LONGEST_DEADLINE_MS
from pith.base.errors import PithError
from pith.life.document import check_document
from pith.life.drafting import draft_world
from pith.life.folder.memory import SyncedFolder, find_folder
from pith.life.repository import Days
from pith.life.requests import give_context, in_world_language, read_now, record_reaction
from pith.life.schedule import asker, make_day
from pith.life.timeline import Timeline, timeline
from pith.life.times import day_date, day_name, read_date
from pith.life.wire import (
    Advanced,
    AdvanceRequest,
    Context,
    ContextRequest,
    DayList,
    DeletedDay,
    DeletedWorld,
    Draft,
    DraftRequest,
    Problem,
    Reacted,
    ReactRequest,
    StoredWorld,
    WorkspaceEntry,
)
from pith.life.world import World, world_version
from pith.life.worlds import Worlds, workspaces
from pith.schema.wire import Page
from pith.service.container import Service

Force = Annotated[bool, Query(description="Delete the day even if the world engine made it.")]
MakeDay = Annotated[bool, Query(description="Make the present day first, if there is a world and the day is missing.")]
# The default fits in what the harness plugin leaves of its wait.
WaitMs = Annotated[
    int, Query(alias="waitMs", ge=0, le=LONGEST_DEADLINE_MS, description="For the rewriter to tell that day.")
]
DayCount = Annotated[int, Query(ge=1, le=100, description="The most days on a page.")]


def register(api: Resolver, service: Service) -> None:
    _register_days(api, service)
    _register_world(api, service)


def _register_days(api: Resolver, service: Service) -> None:
    @api.get("/v1/life/<workspace>/days", summary="List a workspace's days, oldest first")
    def list_days(workspace: str, limit: Limit = 1000, cursor: Cursor = "") -> DayList:
        days, worlds = _open(service, workspace)
        found = page(((entry.day, entry) for entry in days.listing(cursor)), limit)
        if not (document := worlds.document()):
            return DayList(items=found.items, next=found.next)
        today = day_name(World.model_validate(document).date_at(datetime.now(UTC)))
        due = not days.has(today) and service.settings.load().life.enabled
        return DayList(items=found.items, next=found.next, world=world_version(document), due=due)

    @api.get("/v1/life/<workspace>/days/<yymmdd>", summary="Read a day's events.json")
    def get_day(workspace: str, yymmdd: str) -> dict[str, Any]:
        if (document := _open(service, workspace)[0].get(_day(yymmdd))) is None:
            raise PithError("no-such-day", f"yymmdd: the workspace has no day {yymmdd}; upload it first", 404)
        return document

    @api.put("/v1/life/<workspace>/days/<yymmdd>", summary="Upload an events.json, and get it with the newer reactions")
    def put_day(workspace: str, yymmdd: str, document: dict[str, Any]) -> dict[str, Any]:
        return _open(service, workspace)[0].upload(_day(yymmdd), check_document(document))

    @api.delete("/v1/life/<workspace>/days/<yymmdd>", summary="Delete a day, with its reactions")
    def delete_day(workspace: str, yymmdd: str, force: Force = False) -> DeletedDay:
        days, worlds = _open(service, workspace)
        deleted = days.delete(_day(yymmdd), force=force)
        if force:
            worlds.forget_dice(yymmdd)
        return DeletedDay(day=yymmdd, deleted=deleted)

    @api.post("/v1/life/<workspace>/context", summary="Get this turn's notice of recent events")
    def life_context(
        workspace: str, request: ContextRequest, advance: MakeDay = True, wait_ms: WaitMs = 1500
    ) -> Context:
        days, worlds = _open(service, workspace)
        settings, now, made = service.settings.load().life, read_now(request.now), None
        world = worlds.get() if settings.enabled else None
        if world and advance and day_date(name := day_name(today := world.date_at(now))) == today:
            try:
                if not days.has(name):
                    reply = _make(service, workspace, world, today, AdvanceRequest(deadline_ms=wait_ms))
                    made = reply.day
            except PithError as error:  # the days before still have their notice
                message = f"the day could not be made: {error.message}"
                days.problems.append(Problem(day=name, event_id=None, skipped=True, message=message))
        return give_context(days, request, in_world_language(settings, world)).model_copy(update={"made": made})

    @api.post("/v1/life/<workspace>/react", summary="Record a feeling, thought or action about an event")
    def life_react(workspace: str, request: ReactRequest) -> Reacted:
        days, worlds = _open(service, workspace)
        return record_reaction(days, request, in_world_language(service.settings.load().life, worlds.get()))


def _register_world(api: Resolver, service: Service) -> None:
    @api.get("/v1/life", summary="List the workspaces")
    def list_workspaces(limit: Limit = 100, cursor: Cursor = "") -> Page[WorkspaceEntry]:
        def entry(name: str) -> WorkspaceEntry:
            return WorkspaceEntry(workspace=name, who=(Worlds(service.objects, name).document() or {}).get("who"))

        found = (entry(name) for name in sorted(workspaces(service.objects)) if name > cursor)
        # The local store keeps the folder of a workspace that has been emptied.
        kept = (one for one in found if one.who or any(Days(service.objects, one.workspace).entries()))
        return page(((one.workspace, one) for one in kept), limit)

    @api.get("/v1/life/<workspace>/world", summary="Read the world file")
    def get_world(workspace: str) -> StoredWorld:
        _, worlds = _open(service, workspace)
        if (document := worlds.document()) is None:
            raise _no_world()
        copied_at = None if _folder(service, workspace) else worlds.uploaded_at()
        return StoredWorld(world=document, version=world_version(document), copied_at=copied_at)

    @api.post("/v1/life/<workspace>/draft", summary="Have the rewriter draw up a world, without storing it")
    def life_draft(workspace: str, request: DraftRequest) -> Draft:
        ask = asker(service, min(request.deadline_ms, service.environment.longest_deadline_ms) / 1000)
        return draft_world(request.world, ask, service.settings.load().reasoning_effort)

    @api.put("/v1/life/<workspace>/world", summary="Upload the world file")
    def put_world(workspace: str, document: dict[str, Any]) -> StoredWorld:
        _open(service, workspace)[1].put(document)
        return StoredWorld(world=document, version=world_version(document))

    @api.delete("/v1/life/<workspace>/world", summary="Delete the world, so that no more days are made")
    def delete_world(workspace: str) -> DeletedWorld:
        return DeletedWorld(deleted=_open(service, workspace)[1].delete())

    @api.post("/v1/life/<workspace>/advance", summary="Make a day of the world, unless it exists")
    def life_advance(workspace: str, request: AdvanceRequest) -> Advanced:
        when = None if request.date is None else read_date(request.date)
        if request.sync and (folder := _folder(service, workspace)):
            from pith.life.folder.commands import advance_in  # not in the Lambda layer

            return advance_in(service.environment, folder, request.model_copy(update={"sync": False}))
        if not (world := _open(service, workspace)[1].get()):
            raise _no_world()
        return _make(service, workspace, world, when or world.date_at(datetime.now(UTC)), request)

    @api.get("/v1/life/<workspace>/timeline", summary="Read days with their dice and causes, newest first")
    def life_timeline(workspace: str, limit: DayCount = 7, cursor: Cursor = "") -> Timeline:
        days, worlds = _open(service, workspace)
        return timeline(days, cursor, limit, worlds.get())


def _open(service: Service, workspace: str) -> tuple[Days, Worlds]:
    name = path_id(workspace, "workspace")
    return Days(service.objects, name), Worlds(service.objects, name)


def _folder(service: Service, workspace: str) -> SyncedFolder | None:
    return (
        None if service.environment.lambda_name else find_folder(service.environment, path_id(workspace, "workspace"))
    )


def _make(service: Service, workspace: str, world: World, when: date, request: AdvanceRequest) -> Advanced:
    ms = min(request.deadline_ms, service.environment.longest_deadline_ms)
    return make_day(service, path_id(workspace, "workspace"), world, when, request, ms / 1000)


def _no_world() -> PithError:
    return PithError("no-world", "the workspace has no world; make one with pith life init", 404)


def _day(name: str) -> str:
    if not day_date(name):
        raise PithError("invalid-request", "yymmdd: must be a date in six digits, such as 260314")
    return name
