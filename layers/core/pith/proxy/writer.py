"""Runs what must not hold up the event loop: calls to the service, writes to the record, and reports to the ledger."""

import asyncio
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from pith.base import threads
from pith.base.errors import PithError
from pith.client import Client
from pith.proxy.notices import Notices
from pith.session.record import SessionRecord

T = TypeVar("T")

_REPORT_SECONDS = 10
_CHECK_SECONDS = 0.05
# A request waits this long for a lock on the record. Once its time is up, it only lets another proxy finish a commit.
_LOCKED_SECONDS = 1.0
_COMMIT_SECONDS = 0.4


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.wrap_future(threads.start(work))


async def _wait(tasks: Collection[asyncio.Future[T]], give_up: Callable[[], bool]) -> bool:
    while pending := [task for task in tasks if not task.done()]:
        if give_up():
            return False
        await asyncio.wait(pending, timeout=_CHECK_SECONDS)
    return True


class Writer:
    """Writes to the record in the order asked, and carries the events that this leaves there to the ledger."""

    def __init__(self, record: SessionRecord, client: Client, notices: Notices) -> None:
        self._record = record
        self._client = client
        self._notices = notices
        self._thread = ThreadPoolExecutor(1, "pith-record")
        self._written = asyncio.Event()
        self._is_stopping = False
        # The keys of the blocks that went out as originals while the record could not be written.
        self.unrecorded: set[str] = set()

    def write(self, change: Callable[[SessionRecord], T]) -> asyncio.Future[T]:
        """Queue a write, which is carried out whether or not anyone waits for it. A failure is reported."""
        result = self._queue(change)
        result.add_done_callback(self._done)
        return asyncio.shield(result)

    def write_soon(self, change: Callable[[SessionRecord], object]) -> None:
        self.write(change).cancel()  # only the wait is cancelled

    async def wait(self, tasks: Collection[asyncio.Future[T]], until: float) -> bool:
        """Wait for tasks that write, but not past `until` or for a locked record. Say whether all have finished."""
        return await _wait(tasks, lambda: time.monotonic() >= until or self._locked_for > _LOCKED_SECONDS)

    async def settle(
        self,
        keys: Collection[str],
        until: float,
        change: Callable[[SessionRecord, Callable[[str], bool]], dict[str, T]],
    ) -> dict[str, T]:
        """Record what a request will carry. Return nothing if the record is locked or cannot be written.

        The request then carries the originals. `change` gets a test of whether a key may still be given a rewrite, so
        a write that gets the lock later on records those originals.
        """
        # Whoever takes this lock first decides whether the request waits: the write, or the request that gives up.
        turn, is_writing = threading.Lock(), False

        def may_change(key: str) -> bool:
            nonlocal is_writing
            is_writing = is_writing or turn.acquire(blocking=False)
            return is_writing and key not in self.unrecorded

        def is_locked() -> bool:
            return self._locked_for > (_LOCKED_SECONDS if time.monotonic() < until else _COMMIT_SECONDS)

        written = self.write(lambda record: change(record, may_change))
        with suppress(sqlite3.Error):
            if await _wait([written], is_locked) or not turn.acquire(blocking=False):
                standing = await written
                self.unrecorded.difference_update(keys)
                return standing
            written.cancel()
            self._notices.say("the proxy's record: database is locked by another program, so new blocks stay whole")
        self.unrecorded.update(keys)
        return {}

    async def keep_reporting(self) -> None:
        """Report after each write, and now and then. After `stop_reporting`, report once more and end."""
        while not self._is_stopping:
            self._written.clear()
            await self.report()
            with suppress(TimeoutError):
                async with asyncio.timeout(_REPORT_SECONDS):
                    await self._written.wait()
            await asyncio.sleep(0 if self._is_stopping else 0.1)  # lets the request that wrote go first
        await self.report()

    def stop_reporting(self) -> None:
        self._is_stopping = True
        self._written.set()

    async def report(self) -> None:
        """Send the reports that are due. What the service does not take stays in the record, for a later try."""
        with suppress(sqlite3.Error, PithError):
            while events := await self._queue(SessionRecord.claim_reports):
                await self._post(events)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=self._locked_for > _COMMIT_SECONDS)
        self._record.close()

    @property
    def _locked_for(self) -> float:
        return self._record.database.locked_for

    async def _post(self, events: list[str]) -> None:
        body = {"events": [json.loads(event) for event in events]}
        try:
            await in_thread(lambda: self._client.request("POST", "/v1/events", body=body))
        except PithError as error:
            if error.status != 400:
                raise
            self._notices.once(f"the service refused a report, so its stats are incomplete: {error.message}")
        await self._queue(lambda record: record.drop_reports(events))

    def _queue(self, change: Callable[[SessionRecord], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(change, self._record))

    def _done(self, result: asyncio.Future[T]) -> None:
        if not result.cancelled() and (error := result.exception()):
            self._notices.crashed("a write", error)
        self._written.set()
