"""What a person does with the world engine from a folder: start a world, make a day, and remove either."""

from contextlib import suppress
from pathlib import Path
from random import SystemRandom

import tzlocal

from pith.api.transports import InProcess
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.zones import find_zone
from pith.client import Client
from pith.life.deck import new_world
from pith.life.document import is_made
from pith.life.folder.files import WORLD, LifeFolder, parse_world
from pith.life.folder.memory import SyncedFolder
from pith.life.folder.sync import Sync
from pith.life.timeline import Timeline, TimelineDay
from pith.life.times import day_name, read_date
from pith.life.wire import Advanced, AdvanceRequest, Draft, DraftRequest
from pith.life.world import Language
from pith.thinking.language import language_of

# The time for a request's own work, beside the wait for a model.
TRAVEL_SECONDS = 20


def start_world(
    sync: Sync, who: str, language: Language | None, timezone: str | None, facts: dict[str, str], seconds: float
) -> Draft:
    """Write a world file and upload it. The rewriter, if there is one, has `seconds` to draw it up.

    The language defaults to that of `who`, and the time zone to this machine's.
    """
    folder = sync.folder
    language = language or ("zh" if language_of(who) == "Chinese" else "en")
    document = new_world(who, language, _local_zone() if timezone is None else timezone, SystemRandom(), facts)
    exists = PithError(
        "world-exists", f"{folder.file(WORLD)} exists; edit it, or end that life with pith life remove --all"
    )
    if folder.has_world:
        raise exists
    if sync.listing().world:
        message = (
            "the service has a world for this workspace; pith life sync fetches it, and pith life remove --all ends it"
        )
        raise PithError("world-exists", message)
    body = DraftRequest(world=document, deadline_ms=round(seconds * 1000))
    draft = sync.client.call(f"{sync.route}/draft", Draft, body, seconds + TRAVEL_SECONDS)
    if not folder.create(WORLD, draft.world):
        raise exists
    sync.run()
    return draft


def advance_in(environment: Environment, folder: SyncedFolder, request: AdvanceRequest) -> Advanced:
    """Do for the service what `pith life advance` does in that folder."""
    with Client(transport=InProcess(environment)) as client:
        return advance_day(Sync(client, LifeFolder(Path(folder.root)), folder.workspace, folder.place), request)


def advance_day(sync: Sync, request: AdvanceRequest) -> Advanced:
    """Sync, have the service make a day, and fetch it."""
    if sync.folder.has_world:
        # The sync would only note a broken file, and the day would be made for the world as it was before.
        try:
            parse_world(sync.folder.read(WORLD))
        except PithError as error:
            raise PithError(error.code, f"{sync.folder.file(WORLD)}: {error.message}") from None
    sync_if_any(sync)
    seconds = request.deadline_ms / 1000 + TRAVEL_SECONDS
    body = request.model_dump(by_alias=True, exclude_unset=True)
    advanced = sync.client.call(f"{sync.route}/advance", Advanced, body, seconds)
    # Also if another engine was first.
    if is_made(advanced.document or {}):
        sync.pull(advanced.day, made=True)
    return advanced


def sync_if_any(sync: Sync) -> None:
    """Sync, unless there is neither a .life/ folder nor a world to fill one."""
    if sync.folder.exists or sync.listing().world:
        sync.run()


def read_timeline(sync: Sync, count: int, last: str | None = None) -> list[TimelineDay]:
    """Fetch the latest `count` days up to the one named `last`, oldest first."""
    days: list[TimelineDay] = []
    cursor: str | None = f"{int(last) + 1:06}" if last else ""
    while cursor is not None and len(days) < count:
        page = sync.client.call(f"{sync.route}/timeline", Timeline, limit=min(count - len(days), 100), cursor=cursor)
        sync.add_problems(page.problems)
        days, cursor = days + page.items, page.next
    return days[::-1]


def remove_made(sync: Sync, *, date: str | None, world: bool, made_days: bool) -> list[str]:
    """Remove what a sync would bring back, from the service and the folder. Returns the days' names, and "world"."""
    listing = sync.listing()
    names = [WORLD] if world and (listing.world or sync.folder.has_world) else []
    names += [entry.day for entry in listing.items if made_days and entry.made]
    if date is not None:
        names.append(day := day_name(read_date(date)))
        if all(entry.day != day for entry in listing.items) and not sync.folder.file(day).exists():
            raise PithError("no-such-day", f"--date: there is no day {date}")
    for name in names:
        sync.discard(name)
    return names


def _local_zone() -> str:
    with suppress(LookupError, ValueError, OSError):
        if find_zone(name := tzlocal.get_localzone_name() or ""):
            return name
    raise PithError("no-timezone", "this machine's time zone has no name; give one, as in --timezone Europe/London")
