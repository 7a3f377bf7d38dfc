"""One request of the agent: shortened, sent to the upstream, and answered with the upstream's own bytes."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import httpx
from starlette.types import Scope, Send

from pith.base.errors import PithError
from pith.conversation.watch import Watcher
from pith.proxy import codings, failures
from pith.proxy.conversation import Conversation
from pith.proxy.headers import for_client, for_upstream
from pith.proxy.notices import Notices
from pith.proxy.rewriter import Rewritten
from pith.proxy.route import Route

_ERROR_BYTES = 64 * 1024
# The name under which an agent offers the tool of the MCP server that `pith wrap` gave it.
_WRAPS_TOOL = re.compile(r"pith_wrap_++pith_recall|mcp__pith_wrap_*+\Z")


class _Reply:
    """A response of the upstream. The start of an error's body can be read, and is still relayed."""

    def __init__(self, response: httpx.Response) -> None:
        self.response = response
        self._raw = response.aiter_raw()
        self._head = b""

    async def judge(self, model: str) -> str:
        if failures.may_be_refusal(status := self.response.status_code):
            text = ""
            with suppress(httpx.HTTPError, *codings.ERRORS):
                while len(self._head) < _ERROR_BYTES and (chunk := await anext(self._raw, None)) is not None:
                    self._head += chunk
                text = self.decoder()(self._head)[:_ERROR_BYTES].decode("utf-8", "replace")
            return failures.judge(status, text, model)
        return "unrelated"

    def decoder(self) -> Callable[[bytes], bytes]:
        return codings.decoder(self.response.headers.get("content-encoding", ""))

    async def chunks(self) -> AsyncIterator[bytes]:
        if self._head:
            yield self._head
        async for chunk in self._raw:
            yield chunk


class Exchange:
    """Carries one request to the upstream, and its response back."""

    def __init__(self, route: Route, scope: Scope, send: Send, notices: Notices) -> None:
        self._route = route
        self._scope = scope
        self._send = send
        self._notices = notices
        self._headers = for_upstream(scope["headers"])
        self._replies: list[_Reply] = []
        self._conversation: Conversation | None = None
        self._rewritten: Rewritten | asyncio.Task[Rewritten] = Rewritten({})

    async def run(self, headers: dict[str, str], content: bytes) -> None:
        url, shortened = self._target(), None
        try:
            if self._scope["method"] == "POST":
                self._conversation = self._route.read(self._scope["path"], headers, content)
            if self._conversation:
                self._headers = [
                    (n, codings.readable_only(v) if n == b"accept-encoding" else v) for n, v in self._headers
                ]
                rewritten, would_be = await self._route.rewrite(self._conversation)
                body = self._conversation.body
                hidden = body.without_tool(_WRAPS_TOOL) if rewritten.hides_recall else None
                shortened = (hidden or body).write(rewritten.texts) if rewritten.texts or hidden else None
                self._rewritten = would_be or rewritten
        except Exception as error:
            self._notices.crashed("shortening a request", error)
        try:
            if self._conversation and shortened:
                await self._relay(await self._send_shortened(self._conversation, url, shortened, content))
            else:
                await self._relay(await self._forward(url, content))
        finally:
            for reply in self._replies:
                await reply.response.aclose()

    async def _send_shortened(self, conversation: Conversation, url: httpx.URL, body: bytes, original: bytes) -> _Reply:
        """Send the shortened request, and fall back to the originals if the provider refuses the rewrites."""
        reply = await self._forward(url, body, is_plain=True)
        if (verdict := await reply.judge(conversation.model)) == "unexplained":
            reply = await self._forward(url, body, is_plain=True)
            verdict = await reply.judge(conversation.model)
        # Where signatures cover what was sent, the originals would make all later thinking invalid.
        if verdict == "unrelated" or conversation.is_bound:
            return reply
        fallback = await self._forward(url, original)
        if fallback.response.is_success:
            self._rewritten = Rewritten({})
            await self._route.live.refuse(conversation)
        elif verdict == "unexplained":
            return reply  # the rewrites were not the cause, and this error is about the request that the proxy sends
        return fallback

    async def _forward(self, url: httpx.URL, content: bytes, *, is_plain: bool = False) -> _Reply:
        headers = [(name, value) for name, value in self._headers if not (is_plain and name == b"content-encoding")]
        self._replies.append(_Reply(await self._route.sender.send(self._scope["method"], url, headers, content)))
        return self._replies[-1]

    def _target(self) -> httpx.URL:
        if self._scope["raw_path"].startswith(b"/"):
            with suppress(httpx.InvalidURL, UnicodeError):
                return self._route.upstream.target(self._scope["raw_path"], self._scope["query_string"])
        raise PithError("bad-path", "the request must name a path; use the proxy as a base URL, not as HTTP_PROXY")

    def _watcher(self, conversation: Conversation) -> Watcher:
        try:
            return self._route.watcher(conversation)
        except Exception as error:
            self._notices.crashed("reading a response", error)
            return Watcher(conversation.wire, lambda _: None)

    async def _relay(self, reply: _Reply) -> None:
        response, conversation, tap = reply.response, self._conversation, None
        # The path is left out, since some gateways take a key in it.
        about = f"{conversation.session} {conversation.model[:80]}" if conversation else self._scope["method"]
        line = f"{time.strftime('%H:%M:%S')} {response.status_code} {about}"
        if conversation and conversation.is_step and response.is_success:
            tap = _Tap(reply, self._watcher(conversation), self._notices)
        else:
            self._notices.log(line if conversation else f"{line}, passed on as it is")
        try:
            start = {"status": response.status_code, "headers": for_client(response.headers.raw)}
            await self._send({"type": "http.response.start", **start})
            async for chunk in reply.chunks():
                # The tap goes first: a client that has these bytes may be back with their block at once.
                if tap:
                    tap.read(chunk)
                await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
            if tap:
                tap.read(None)
            await self._send({"type": "http.response.body"})
        except httpx.HTTPError as error:
            # With the response left open the server drops the connection, so the client cannot take it for whole.
            self._notices.say(f"{self._route.upstream.origin} broke off a response ({type(error).__name__})")
        finally:
            # A response that was cut short, by either side, is billed too.
            if tap and conversation:
                self._route.finish(conversation, self._rewritten, tap.watcher, line)


class _Tap:
    """Feeds a watcher with the decoded body. Whatever goes wrong in it, the relay goes on."""

    def __init__(self, reply: _Reply, watcher: Watcher, notices: Notices) -> None:
        self.watcher = watcher
        self._reply = reply
        self._notices = notices
        self._is_open = True
        self._decode: Callable[[bytes], bytes] | None = None

    def read(self, chunk: bytes | None) -> None:
        """Take a chunk, or None at the end. A client that knows the length leaves at the last byte, so that ends it."""
        if not self._is_open:
            return
        response = self._reply.response
        try:
            self._decode = self._decode or self._reply.decoder()
            if chunk:
                self.watcher.feed(self._decode(chunk))
            if chunk is None or str(response.num_bytes_downloaded) == response.headers.get("content-length"):
                self._is_open = False
                self.watcher.end()
        except Exception as error:
            self._is_open = False
            self._notices.crashed("reading a response", error)
