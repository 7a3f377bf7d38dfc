"""Calls the service from the proxy's event loop, and remembers whether it hangs."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any

from pith.base.errors import PithError
from pith.client import Client
from pith.proxy.notices import Notices
from pith.proxy.writer import in_thread
from pith.schema.wire import Rewrite
from pith.session.options import ProxyOptions

_CALLS_AT_ONCE = 64


class ServiceCalls:
    def __init__(self, client: Client, options: ProxyOptions, notices: Notices) -> None:
        self._client = client
        self._options = options
        self._notices = notices
        # Whoever calls `rewrite` holds this.
        self.turns = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._is_hanging = False

    def deadline(self) -> float:
        """Return until when a request may wait. A service that hangs would hold up every step, so it gets no time."""
        return time.monotonic() + (0 if self._is_hanging else self._options.wait)

    async def rewrite(self, text: str, session: str, strategy: str | None, **more: Any) -> Rewrite:
        more |= {"session_id": session, "strategy": strategy, "dry_run": self._options.dry_run}
        # The service gets at least as long as a request would wait for it.
        deadline_ms = max(self._client.deadline_ms, round(self._options.wait * 1000))
        reply = await in_thread(partial(self._client.rewrite, text, deadline_ms=deadline_ms, **more))
        self._is_hanging = reply.reason in ("timeout", "deadline")
        if reply.status == "failed" or reply.reason in ("no-route", "strategy-unusable"):
            self._notices.say(f"a block stays as it is ({reply.reason}): {reply.detail}")
        return reply

    async def strategy_of_flag(self, session: str) -> str | None:
        """Return what --strategy says, unless the session has an override, which the service applies by itself."""
        if self._options.strategy:
            with suppress(PithError):
                found = await in_thread(partial(self._client.request, "GET", f"/v1/sessions/{session}/strategy"))
                if found["strategy"]:
                    return None
        return self._options.strategy

    async def session_settings(self, session: str) -> dict[str, Any]:
        """Ask what is set for a session's tool results. If the service cannot say, the answer is empty."""
        try:
            found = await in_thread(partial(self._client.request, "GET", f"/v1/sessions/{session}/results"))
        except PithError as error:
            self._is_hanging = error.code == "timeout"
            # A service from before this route has nothing to say to a user who did not ask for it.
            if self._options.results or self._options.wraps or error.status != 404:
                self._notices.say(f"tool results stay as they are ({error.code}): {error.message}")
            return {}
        self._is_hanging = False
        return dict(found)
