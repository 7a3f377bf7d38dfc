"""Stands between a run's agent and its proxy. It holds the agent to the limits, and rides out a provider's outage."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from pith.base.model import load_json
from pith.conversation.fields import fields
from pith.conversation.formats import format_at
from pith.conversation.model import Message
from pith.conversation.sse import EventReader
from pith.conversation.watch import Watcher
from pith.conversation.wire_format import WireFormat
from pith.proxy import codings
from pith.proxy.failures import is_overflow

# The pauses before a request is sent again, in seconds.
PAUSES = (0.5, 1.0, 3.0)
_MAX_RETRY_AFTER = 60
_ENDING_SECONDS = 0.5
# These are about the key, the account or the address. No arm causes them, and no wait mends them.
_SETUP_STATUSES = (401, 402, 403, 404, 405)
# How a stream of each wire format says that it is complete.
_ENDINGS = (
    "[DONE]",
    '"finish_reason":"',
    '"finish_reason": "',
    "message_stop",
    "response.completed",
    "response.incomplete",
)


@dataclass
class Trouble:
    """A request that the provider did not answer. An answer to one that is at least as large shows it to be over."""

    kind: Literal["outage", "setup"]
    detail: str
    size: int


@dataclass
class _Try:
    """One try of a request. An error is held back, so that the agent need not see it."""

    relay: Send
    started: float = field(default_factory=time.monotonic)
    last_heard: float = field(default_factory=time.monotonic)
    status: int = 0
    headers: Headers = field(default_factory=Headers)
    held: list[AsgiMessage] = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    is_whole: bool = False
    has_client_left: bool = False

    async def send(self, message: AsgiMessage) -> None:
        if message["type"] == "http.response.start":
            self.status, self.headers = message["status"], Headers(raw=message["headers"])
        else:
            self.body += message.get("body", b"")
            self.is_whole = not message.get("more_body")
            if message.get("body", b"").strip()[:1] not in (b"", b":"):  # anything but a keep-alive
                self.last_heard = time.monotonic()
        if self.status >= 400:
            self.held.append(message)
        else:
            await self.relay(message)

    def trouble(self, size: int) -> Trouble | None:
        """Say what kept the provider from answering. A context that is too long is the run's own doing."""
        text = self.body.decode("utf-8-sig", "replace")
        if self.status in _SETUP_STATUSES:
            return Trouble("setup", f"the provider answered {self.status}; check the key, model and upstream", size)
        if self.status == 429 or ((self.status == 408 or self.status >= 500) and not is_overflow(text)):
            what = "is unreachable" if "upstream-unreachable" in text else f"answered {self.status}"
            return Trouble("outage", f"the provider {what}", size)
        if self.status >= 400:
            return None
        if error := _error_in(bytes(self.body)):
            return (
                None if is_overflow(error) else Trouble("outage", "the provider reported an error in its answer", size)
            )
        if not (self.has_client_left or (self.is_whole and _has_ending(text))):
            return Trouble("outage", "the provider broke off its answer", size)
        return None


class Gate:
    """An ASGI application around the proxy. `may_spend` is asked before each request to the model."""

    def __init__(self, proxy: ASGIApp, max_steps: int, may_spend: Callable[[], bool]) -> None:
        self._proxy = proxy
        self._max_steps = max_steps
        self._may_spend = may_spend
        self._under_way = 0
        self.answers: list[Message] = []
        self.trouble: Trouble | None = None
        self.last_status: int | None = None
        # How long the provider had said nothing when the agent, or its time limit, last gave up on a request.
        self.silence = 0.0
        self.closed_by: Literal["steps", "cap"] | None = None
        # The time that outages have taken, which does not count towards the run's limit.
        self.seconds_lost = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wire = format_at(scope["path"]) if scope.get("method") == "POST" else None
        if not (wire and scope["path"].rstrip("/").endswith(wire.path)):
            return await self._proxy(scope, receive, send)
        await self._let_the_last_step_end()
        if len(self.answers) + self._under_way >= self._max_steps:
            self.closed_by = self.closed_by or "steps"
        elif not self._may_spend():
            self.closed_by = self.closed_by or "cap"
        if self.closed_by:
            refusal = {"error": {"code": "trial-limit", "message": "pith trial: this run has reached its limit"}}
            return await JSONResponse(refusal, 400)(scope, receive, send)
        self._under_way += 1
        try:
            with suppress(ClientDisconnect):
                await self._step(wire, scope, await Request(scope, receive).body(), receive, send)
        finally:
            self._under_way -= 1
        return None

    async def _let_the_last_step_end(self) -> None:
        """Wait a moment for a step under way. An agent can ask again just before the answer that it read is charged."""
        until = time.monotonic() + _ENDING_SECONDS
        while self._under_way and time.monotonic() < until:
            await asyncio.sleep(0.005)
        await asyncio.sleep(0)  # the proxy charges it in a task of its own

    async def _step(self, wire: WireFormat, scope: Scope, content: bytes, receive: Receive, send: Send) -> None:
        # After the body, the only message left is that the client has gone.
        leaving = asyncio.ensure_future(receive())
        try:
            for pause in (*PAUSES, None):
                tried = await self._try(scope, content, leaving, send)
                trouble = tried.trouble(len(content))
                self._note(wire, tried, trouble, len(content))
                if not (trouble and trouble.kind == "outage" and tried.held and pause is not None):
                    break
                if not await self._pause(tried, pause, leaving):
                    return
            for message in tried.held:
                await send(message)
        finally:
            leaving.cancel()

    async def _try(self, scope: Scope, content: bytes, leaving: asyncio.Future[AsgiMessage], send: Send) -> _Try:
        unread: list[AsgiMessage] = [{"type": "http.request", "body": content}]

        async def replay() -> AsgiMessage:
            return unread.pop() if unread else await asyncio.shield(leaving)

        tried = _Try(send)
        await self._proxy(scope, replay, tried.send)
        tried.has_client_left = leaving.done() and not tried.is_whole
        with suppress(*codings.ERRORS):
            tried.body = bytearray(codings.decoder(tried.headers.get("content-encoding", ""))(bytes(tried.body)))
        return tried

    def _note(self, wire: WireFormat, tried: _Try, trouble: Trouble | None, size: int) -> None:
        self.last_status = tried.status or self.last_status
        self.silence = 0 if tried.is_whole else time.monotonic() - tried.last_heard
        if trouble:
            self.seconds_lost += time.monotonic() - tried.started
            self.trouble = self.trouble if self.trouble and self.trouble.size > size else trouble
            return
        if tried.status and self.trouble and size >= self.trouble.size:
            self.trouble = None
        if 200 <= tried.status < 300:
            watcher = Watcher(wire, lambda _: None)
            watcher.feed(bytes(tried.body))
            watcher.end()
            answer = watcher.answer()
            # A client may leave as soon as it has read the last event, which is not the same as giving up.
            if tried.is_whole or answer.usage or any(block.kind != "thinking" for block in answer.blocks):
                self.answers.append(answer)

    async def _pause(self, tried: _Try, seconds: float, leaving: asyncio.Future[AsgiMessage]) -> bool:
        """Wait before the next try, and say whether the agent still waits too."""
        with suppress(ValueError):
            seconds = max(seconds, min(int(tried.headers.get("retry-after", "")), _MAX_RETRY_AFTER))
        self.seconds_lost += seconds
        await asyncio.wait([leaving], timeout=seconds)
        return not leaving.done()


def _has_ending(text: str) -> bool:
    """Say whether a body is a complete answer. A gateway may close a broken stream as if nothing were wrong."""
    return text.rstrip().endswith("}") if text.lstrip().startswith("{") else any(end in text for end in _ENDINGS)


def _error_in(body: bytes) -> str | None:
    """Find an error that came under status 200, as OpenRouter, Anthropic, MiniMax and the Responses API send one."""
    reader = EventReader()
    for data in [body] if body.lstrip().startswith(b"{") else [*reader.feed(body), *reader.end()][-3:]:
        with suppress(ValueError):
            event = fields(load_json(data))
            code = fields(event.get("base_resp")).get("status_code")
            if code or event.get("error") or event.get("type") in ("error", "response.failed"):
                return data.decode("utf-8", "replace")
    return None
