"""What a person does with the world engine from a folder: start a world, make a day, and remove either."""

from contextlib import suppress
from random import SystemRandom

import tzlocal

from pith.base.errors import PithError
from pith.base.zones import find_zone
from pith.life.deck import new_world
from pith.life.document import Document, is_made
from pith.life.folder.files import WORLD, parse_world
from pith.life.folder.sync import Sync
from pith.life.timeline import Timeline, TimelineDay
from pith.life.times import day_name, read_date
from pith.life.wire import Advanced
from pith.life.world import Language
from pith.thinking.language import language_of

# The time for a request's own work, beside the wait for a model.
TRAVEL_SECONDS = 20


def start_world(sync: Sync, who: str, language: Language | None, timezone: str | None) -> Document:
    """Write a world file and upload it. The language defaults to that of `who`, and the time zone to this machine's."""
    folder = sync.folder
    language = language or ("zh" if language_of(who) == "Chinese" else "en")
    document = new_world(who, language, _local_zone() if timezone is None else timezone, SystemRandom())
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
    if not folder.create(WORLD, document):
        raise exists
    sync.run()
    return document


def advance_day(sync: Sync, date: str | None, seed: int | None, seconds: float) -> Advanced:
    """Sync, have the service make a day, and fetch it. `seconds` is the rewriter's time, and with 0 the deck tells."""
    if sync.folder.has_world:
        # The sync would only note a broken file, and the day would be made for the world as it was before.
        try:
            parse_world(sync.folder.read(WORLD))
        except PithError as error:
            raise PithError(error.code, f"{sync.folder.file(WORLD)}: {error.message}") from None
    sync_if_any(sync)
    body = {"date": date, "seed": seed, "deadlineMs": round(seconds * 1000)}
    reply = sync.client.request("POST", f"{sync.route}/advance", body=body, timeout=seconds + TRAVEL_SECONDS)
    advanced = Advanced.model_validate(reply)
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
        query: dict[str, str | int | None] = {"limit": min(count - len(days), 100), "cursor": cursor}
        page = Timeline.model_validate(sync.client.request("GET", f"{sync.route}/timeline", query=query))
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
