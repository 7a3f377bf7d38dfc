"""Syncs a .life/ folder with the service: it uploads events, fetches made days, and writes reactions back."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import Field

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.ids import safe_id
from pith.base.model import Record, dump_json, load_json
from pith.client import Client
from pith.life.document import Document, read_day
from pith.life.folder.files import WORLD, LifeFolder, parse_day
from pith.life.folder.memory import SyncedFolder
from pith.life.folder.world import SyncedWorld, exchange_world, fetch_world
from pith.life.reactions import reactions_of, with_missing, with_newer
from pith.life.wire import DayList, Problem
from pith.schema.wire import optional

_TRIES = 5
# These errors concern one day. Any other error, such as a service that is down, ends the sync.
_DAY_FAULTS = {"invalid-day", "invalid-json", "too-large", "unreadable-file", "unwritable-file", "busy-file"}
_WORLD_FAULTS = {*_DAY_FAULTS, "invalid-world", "no-world"}


class _Synced(NamedTuple):
    """A day as this folder and the service last agreed on it."""

    file_hash: str
    version: str | None
    faulty: bool = False


class SyncReport(Record):
    """The lists name days. `world` is "uploaded" or "downloaded" if the world file moved."""

    workspace: str
    world: str | None = optional()
    uploaded: list[str]
    downloaded: list[str] = Field(default=[])
    written_back: list[str]
    removed: list[str]
    problems: list[Problem]
    notes: list[str]


class Sync:
    """One sync of a folder. Earlier syncs are remembered in PITH_HOME, and losing that only causes more uploads."""

    def __init__(self, client: Client, folder: LifeFolder, name: str | None, place: str | None = None) -> None:
        if name is not None and not name.strip():
            raise PithError("invalid-request", "--workspace: must not be blank; leave it out for the folder's own")
        self.client, self.folder = client, folder
        workspace = safe_id(name) if name else folder.default_workspace
        self.shared = workspace != folder.default_workspace
        self.route = f"/v1/life/{workspace}"
        self.report = SyncReport(workspace=workspace, uploaded=[], written_back=[], removed=[], problems=[], notes=[])
        environment = Environment.load()
        place = (client.url or environment.bucket or "").rstrip("/") if place is None else place
        self._identity = SyncedFolder(place, workspace, str(folder.root))
        self._memory = self._identity.memory_file(environment.home)
        self._is_findable = False
        self._removed = environment.home / "life-removed" / workspace.replace(":", "+")
        self._synced, self._world = self._load_memory()

    def run(self, *, prune: bool = False) -> None:
        """Sync every day and the world. With `prune`, each uploaded day that the folder lacks is removed."""
        listing = self.listing()
        versions = {entry.day: entry.version for entry in listing.items}
        made = {entry.day for entry in listing.items if entry.made}
        before = dict(self._synced), self._world
        try:
            if listing.world and not self.folder.exists:
                self._sync_world(listing.world)
            days, misplaced = self.folder.scan()
            self.report.notes.extend(misplaced)
            for day in sorted({*days, *made}, reverse=True):
                self._sync_day(day, versions, fetch=day not in days)
            # After the days, or the schedule could make one that this folder has yet to upload.
            self._sync_world(listing.world)
            self._remove(versions.keys() - days - made, any_left=bool({*days} - made), prune=prune)
            self._synced = {day: one for day, one in self._synced.items() if day in versions or day in days}
        finally:
            if (self._synced, self._world) != before or (self._world and not self._is_findable):
                self._remember()

    def listing(self) -> DayList:
        """Fetch the service's list of days whole, with the version of its world."""
        pages: list[DayList] = []
        while not pages or pages[-1].next:
            pages.append(self.client.call(f"{self.route}/days", DayList, cursor=pages[-1].next if pages else None))
        return pages[-1].model_copy(update={"items": [entry for page in pages for entry in page.items]})

    def pull(self, day: str, *, made: bool = False) -> None:
        """Write back a day that has changed in the service, if this folder has it or it has just been `made`."""
        if (absent := self.folder.is_deleted(day)) and not made:
            return
        self._sync_day(day, {day: None}, fetch=absent)
        self._remember()

    def discard(self, name: str) -> None:
        """Delete a day or the world from the service and the folder, even if a sync would keep it. Copies are saved."""
        if self.folder.file(name).exists():
            self._keep_copy(f"{name}-file", self.folder.read(name))
        if name == WORLD:
            if self.listing().world:
                self._keep_copy(name, fetch_world(self.client, self.route).world)
            self.client.request("DELETE", f"{self.route}/world")
        else:
            self._delete(name, force=True)
        self.folder.delete(name)
        self._remember()

    def _sync_world(self, version: str | None) -> None:
        try:
            self._world, moved = exchange_world(
                self.client, self.route, self.folder, self._world, version, self._keep_copy
            )
        except PithError as error:
            if error.code not in _WORLD_FAULTS:
                raise
            self.report.notes.append(f"{self.folder.file(WORLD)} is skipped: {error.message}")
        else:
            self.report = self.report.model_copy(update={"world": moved or self.report.world})

    def _sync_day(self, day: str, versions: dict[str, str | None], *, fetch: bool) -> None:
        """Sync one day, after fetching its file if asked. A day that `versions` does not list is uploaded."""
        try:
            if fetch:
                if not (document := self._fetch(day)):
                    return
                if self.folder.create(day, document):
                    self.report.downloaded.append(day)
                # It goes straight back up, which tells the service that a folder has it.
                versions = {}
            for _ in range(_TRIES):
                if self._exchange(day, versions):
                    return
                versions = {}
            raise PithError("busy-file", "it keeps changing, so its reactions are left for the next sync")
        except PithError as error:
            if error.code not in _DAY_FAULTS:
                raise
            message = error.message.removeprefix("events.json: ")
            self.add_problems([Problem(day=day, event_id=None, skipped=True, message=message)])

    def _remember(self) -> None:
        try:
            memory = {"v": 1, "days": self._synced, "world": self._world, "folder": self._identity}
            write_private(self._memory, dump_json(memory))
        except PithError as error:
            self.report.notes.append(error.message)

    def _load_memory(self) -> tuple[dict[str, _Synced], SyncedWorld | None]:
        with suppress(OSError, ValueError, TypeError):
            match load_json(self._memory.read_bytes()):
                case {"v": 1, "days": dict(days), **rest}:
                    self._is_findable = "folder" in rest
                    world = SyncedWorld(*kept) if isinstance(kept := rest.get("world"), list) else None
                    return {day: _Synced(*one) for day, one in days.items()}, world
        return {}, None

    def _exchange(self, day: str, versions: dict[str, str | None]) -> bool:
        """Upload a day or write it back, as needed. Returns False if its file changed meanwhile."""
        content = self.folder.read(day)
        last, version = self._synced.get(day), versions.get(day)
        unchanged = last is not None and last.file_hash == _hash(content) and day in versions
        if last and unchanged and version and last.version == version:
            if last.faulty:
                self._check(day, parse_day(content))
            return True
        document = parse_day(content)
        if not (unchanged and (merged := self._fetch(day))):
            merged, version = self._upload(day, document), None
        elif (restored := with_missing(merged, document)) != merged:
            # Another machine uploaded its own file over this one. Uploading the events of both ends the contest.
            merged, version = self._upload(day, restored), None
        if (reacted := with_newer(document, reactions_of(merged), on_tie=True)) != document:
            if not (written := self.folder.replace(day, content, reacted)):
                return False
            content = written
            self.report.written_back.append(day)
        self._synced[day] = _Synced(_hash(content), version, faulty=self._check(day, document))
        return True

    def _check(self, day: str, document: Document) -> bool:
        """Report the day's faults, and tell whether it has any."""
        problems = read_day(day, document, datetime.now(UTC).astimezone().tzinfo or UTC).problems
        self.add_problems(problems)
        return bool(problems)

    def add_problems(self, problems: Iterable[Problem]) -> None:
        told = set(self.report.problems)
        self.report.problems.extend(problem for problem in problems if problem not in told)

    def _fetch(self, day: str) -> Document | None:
        try:
            return self.client.request("GET", f"{self.route}/days/{day}")
        except PithError as error:
            if error.code not in ("no-such-day", "damaged-day"):
                raise
            return None

    def _upload(self, day: str, document: Document) -> Document:
        merged = self.client.request("PUT", f"{self.route}/days/{day}", body=document)
        # From now on the day is this folder's to remove, even if writing back fails.
        self._synced[day] = _Synced("", None)
        if day not in self.report.uploaded + self.report.downloaded:
            self.report.uploaded.append(day)
        return merged

    def _remove(self, absent: Iterable[str], *, any_left: bool, prune: bool) -> None:
        """Remove deleted days. In a named workspace, one that this folder never had is another machine's, and stays."""
        doomed = sorted(day for day in absent if prune or not self.shared or day in self._synced)
        if len(doomed) > 1 and not (any_left or prune):
            self.report.notes.append(
                f"{self.folder.path} holds no day, so the service keeps its {len(doomed)}; --prune removes them"
            )
            return
        if doomed:
            self.folder.let_settle(doomed)
        for day in filter(self.folder.is_deleted, doomed):
            self._delete(day)

    def _delete(self, day: str, *, force: bool = False) -> None:
        # The service's copy may hold reactions that no file has.
        if copy := self._fetch(day):
            self._keep_copy(day, copy)
        self.client.request("DELETE", f"{self.route}/days/{day}", query={"force": "true" if force else None})
        self._synced.pop(day, None)
        self.report.removed.append(day)

    def _keep_copy(self, name: str, copy: Document | bytes) -> None:
        content = copy if isinstance(copy, bytes) else dump_json(copy, indent=2)
        write_private(self._removed / f"{name}-{time.time_ns() // 10**6}.json", content)
        if (note := f"copies of what was removed or replaced are in {self._removed}") not in self.report.notes:
            self.report.notes.append(note)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
