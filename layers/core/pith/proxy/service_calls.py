"""Calls the service from the proxy's event loop, and remembers whether it hangs."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pith.base.errors import PithError
from pith.client import Client
from pith.proxy.notices import Notices
from pith.proxy.writer import in_thread
from pith.schema.archive import SessionSettings
from pith.schema.wire import Rewrite
from pith.session.archiving import fetch_settings
from pith.session.options import ProxyOptions

T = TypeVar("T")
_CALLS_AT_ONCE = 64


class ServiceCalls:
    def __init__(self, client: Client, options: ProxyOptions, notices: Notices) -> None:
        self.client = client
        self._options = options
        self._notices = notices
        # Whoever calls `rewrite` holds this.
        self.turns = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._is_hanging = False

    def deadline(self) -> float:
        """Return until when a request may wait. A service that hangs would hold up every step, so it gets no time."""
        return time.monotonic() + (0 if self._is_hanging else self._options.wait)

    async def rewrite(self, text: str, session: str, strategy: str | None) -> Rewrite:
        # The service gets at least as long as a request would wait for it.
        deadline_ms = max(self.client.deadline_ms, round(self._options.wait * 1000))
        ask = partial(self.client.rewrite, session_id=session, strategy=strategy, dry_run=self._options.dry_run)
        reply = await in_thread(partial(ask, text, deadline_ms=deadline_ms))
        self._is_hanging = reply.reason in ("timeout", "deadline")
        if reply.status == "failed" or reply.reason in ("no-route", "strategy-unusable"):
            tell = self._notices.once if reply.reason == "outdated-service" else self._notices.say
            tell(f"a block stays as it is ({reply.reason}): {reply.detail}")
        return reply

    async def strategy_of_flag(self, session: str) -> str | None:
        """Return what --strategy says, unless the session has an override, which the service applies by itself."""
        if self._options.strategy:
            with suppress(PithError):
                found = await in_thread(partial(self.client.request, "GET", f"/v1/sessions/{session}/strategy"))
                if found["strategy"]:
                    return None
        return self._options.strategy

    async def settings(self, session: str) -> SessionSettings | None:
        """Ask what is set for a session. Return None if the service cannot say."""
        return await self.attempt(partial(fetch_settings, self.client, session))

    async def attempt(self, work: Callable[[], T]) -> T | None:
        """Run calls for tool results on a thread. A failure is reported, and gives None."""
        try:
            result = await in_thread(work)
        except PithError as error:
            self._is_hanging = error.code == "timeout"
            tell = self._notices.once if error.code == "outdated-service" else self._notices.say
            tell(f"tool results stay as they are ({error.code}): {error.message}")
            return None
        self._is_hanging = False
        return result
