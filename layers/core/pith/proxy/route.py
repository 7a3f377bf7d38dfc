"""What the proxy does for one upstream before a request goes out, and after its response has come back."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pith.base.errors import PithError
from pith.client import Client
from pith.conversation.billed import BillWatcher
from pith.conversation.formats import format_at
from pith.conversation.request import RequestReader
from pith.conversation.watch import Watcher
from pith.proxy import codings
from pith.proxy.conversation import Conversation
from pith.proxy.meter import Meter
from pith.proxy.notices import Notices
from pith.proxy.rewriter import HistoryRewriter, Rewritten
from pith.proxy.sender import Sender
from pith.proxy.upstream import Upstream
from pith.schema.providers import Provider, maker_of
from pith.session.options import ProxyOptions
from pith.session.session import Session

_LAST_TASKS_SECONDS = 3
_SESSIONS = 64


class Route:
    """The proxy's way to one upstream, with the sessions that use it."""

    def __init__(self, upstream: Upstream, home: Path, client: Client, options: ProxyOptions, notices: Notices) -> None:
        self.upstream = upstream
        self.sender = Sender(upstream, notices)
        self._options = options
        self._notices = notices
        self._reader = RequestReader()
        self._state_of: Callable[[str], Session] = lru_cache(_SESSIONS)(lambda _: Session())
        self._tasks: set[asyncio.Task[Any]] = set()
        self._rewriters: list[HistoryRewriter] = []
        # Why the record cannot be used, if so.
        self._fault = ""
        try:
            self.live = HistoryRewriter(upstream, home, client, replace(options, dry_run=False), notices)
            # A dry run sends only what was sent before. A second rewriter works out what it would have sent.
            self._active = HistoryRewriter(upstream, home, client, options, notices) if options.dry_run else self.live
        except PithError as error:
            self._fault = error.message
        else:
            self._rewriters = list(dict.fromkeys([self.live, self._active]))
            self._meter = Meter(self.live.writer, options)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self._fault:
            self._notices.explain(f"Requests are passed on as they are, and not counted. {self._fault}.")
        self._warn_of(self.upstream.provider)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.sender.http)
            for rewriter in self._rewriters:
                await stack.enter_async_context(rewriter.running())
            yield
            if self._tasks:
                for late in (await asyncio.wait(self._tasks, timeout=_LAST_TASKS_SECONDS))[1]:
                    late.cancel()

    def read(self, path: str, headers: Mapping[str, str], content: bytes) -> Conversation | None:
        """Return None for another path, or a body that is no conversation. The provider will say what is wrong."""
        if not (self._rewriters and (wire := format_at(path))):
            return None
        try:
            source = codings.decoder(headers.get("content-encoding", ""))(content).decode("utf-8-sig")
        except codings.InflatesTooFar:
            self._notices.explain("A compressed request was passed on unread, because it inflates to over 32 MiB.")
            return None
        except codings.ERRORS:
            return None
        if not (body := self._reader.read(source, wire.history_field)):
            return None
        conversation = Conversation(self.upstream, wire, path, headers, body, self._options)
        if path.rstrip("/").endswith("/compact"):  # OpenAI bills this like any other request
            conversation.is_step = conversation.is_compaction = True
        self.live.choose_session(conversation)
        conversation.state = self._state_of(conversation.session)
        self._warn_of(maker_of(conversation.model))
        if conversation.is_discarded and any(conversation.may_shorten(one.block) for one in conversation.thinking):
            self._notices.explain(f"Thinking is left as it is, because {self.upstream.provider.name} discards it.")
        return conversation

    async def rewrite(self, conversation: Conversation) -> tuple[Rewritten, asyncio.Task[Rewritten] | None]:
        """Return what to send. In a dry run, also return a task that gives what would have been sent."""
        if self._active is self.live:
            return await self.live.rewrite(conversation), None
        return await self.live.rewrite(conversation, may_change=False), self._start(self._active.rewrite(conversation))

    def watcher(self, conversation: Conversation) -> Watcher:
        """Return a watcher that starts rewrites for the thinking in a response, if that will be sent back."""
        is_wanted = conversation.continues and not self.live.is_refused(conversation)
        listener = self._active.thinking.listener(conversation) if is_wanted else lambda _: None
        return BillWatcher(conversation.wire, listener)

    def finish(
        self, conversation: Conversation, rewritten: Rewritten | asyncio.Task[Rewritten], watcher: Watcher, line: str
    ) -> None:
        """Count an answered request in the background, and then log `line` with its figures."""

        async def count() -> None:
            sent = await rewritten if isinstance(rewritten, asyncio.Task) else rewritten
            summary.shortened += bool(sent.texts)
            billing = watcher if isinstance(watcher, BillWatcher) else None
            answer, cleared = (billing.billed_answer(), billing.cleared_results) if billing else (watcher.answer(), 0)
            if not answer:
                self._notices.log(f"{line}: the provider reported an error, so this is not billed")
                return
            self._notices.on_answer(conversation, sent.texts, answer)
            if conversation.is_in_agent:  # The extension counts it.
                return
            with suppress(sqlite3.Error):
                self._notices.log(f"{line}: {await self._meter.record(conversation, sent, answer, cleared)}")

        if isinstance(rewritten, Rewritten) and rewritten.texts and watcher.reports_changed_prefix():
            self.live.bind(conversation)
        if conversation.state.settings:
            self._active.results.refresh(conversation)
        summary = self._notices.summary
        summary.requests += 1
        summary.sessions.add(conversation.session)
        self._start(count())

    def _warn_of(self, provider: Provider) -> None:
        if provider.asks_for_unchanged_thinking and self._options.strategy != "off":
            self._notices.once(
                f"{provider.name} asks for its thinking back unchanged, and may work less well with rewrites. "
                "Add --strategy off to shorten only tool results."
            )

    def _start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._done)
        return task

    def _done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._notices.crashed("counting a request", error)
