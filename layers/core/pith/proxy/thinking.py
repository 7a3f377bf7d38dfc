"""Decides what is sent for each thinking block: it starts rewrites, waits for them, and holds to what was sent."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pith.base.ids import block_id
from pith.conversation.model import Block
from pith.conversation.signatures import looks_like_placeholder
from pith.conversation.watch import FinishedThinking
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.proxy.service_calls import ServiceCalls
from pith.proxy.writer import Writer
from pith.session.record import SessionRecord, ThinkingRow


class ThinkingRewriter:
    def __init__(
        self, record: SessionRecord, writer: Writer, service: ServiceCalls, notices: Notices, *, shape_history: bool
    ) -> None:
        self._record = record
        self._writer = writer
        self._service = service
        self._notices = notices
        self._shape_history = shape_history
        self._borrowed: set[tuple[str, str]] = set()
        self.jobs: dict[str, asyncio.Task[None]] = {}

    async def decide(
        self, conversation: Conversation, entries: dict[str, ThinkingRow], until: float, *, may_change: bool
    ) -> dict[str, str]:
        """Return the rewrites to send, by key. `entries` is what the record holds for the history's thinking."""
        if wanted := self._start_undecided(conversation, entries, may_change):
            jobs = [self.jobs[key] for key in wanted if wanted[key] and key in self.jobs]
            if not await self._writer.wait(jobs, until):
                self._notices.say("a rewrite was not ready in time, so its block stays as it is; see --wait")
            session = conversation.session
            entries |= await self._writer.settle(wanted, until, lambda store, may: store.settle(wanted, session, may))
        rewrites = {key: entry.rewrite for key, entry in entries.items() if entry.state == "sent" and entry.rewrite}
        own = conversation.session
        if new := {(own, key) for key in rewrites if entries[key].session != own} - self._borrowed:
            self._borrowed |= new
            self._writer.write_soon(lambda record: record.borrow(own, [key for _, key in new]))
        return rewrites

    def listener(self, conversation: Conversation) -> Callable[[FinishedThinking], None]:
        """Return a function that starts a rewrite for each block that ends in one response."""
        return partial(self._finished, conversation, {}, set())

    def _finished(
        self, conversation: Conversation, started: dict[str, int], signed: set[int], finished: FinishedThinking
    ) -> None:
        session = conversation.session
        # A signature that is the message's own id is DeepSeek's, whatever a gateway calls the model.
        blocks = {
            conversation.key_of(block): block.text
            for block in finished.blocks
            if conversation.may_shorten(replace(block, signatures=block.signatures - {finished.message_id}))
        }
        if not blocks and finished.choice not in signed and any(map(conversation.is_signed, finished.blocks)):
            signed.add(finished.choice)
            self._report_signed(session, finished.blocks)
        # A block that seemed to have ended may go on, or turn out to be signed.
        void = [key for key, choice in started.items() if choice == finished.choice and key not in blocks]
        for key in void:
            del started[key]
        if void:
            self._writer.write_soon(lambda record: record.settle(dict.fromkeys(void, False), session))
        known = self._record.lookup(blocks)
        for key, text in blocks.items():
            if key not in known and key not in started and key not in self.jobs:
                started[key] = finished.choice
                self._start(key, text, conversation)

    def _report_signed(self, session: str, blocks: list[Block]) -> None:
        text = "".join(block.text for block in blocks)
        event = {"code": "signed-block", "sessionId": session, "blockId": block_id(text), "chars": len(text)}
        self._writer.write_soon(lambda record: record.report(event))
        if all(looks_like_placeholder(signature) for block in blocks for signature in block.signatures):
            self._notices.explain(
                "Thinking is left as it is, because it has a signature. That looks like a placeholder: if the server "
                "checks none, as with vLLM and many gateways, add --unchecked-signatures."
            )
        else:
            self._notices.explain("Thinking is left as it is, because the provider signs or encrypts it.")

    def _start_undecided(
        self, conversation: Conversation, entries: dict[str, ThinkingRow], may_change: bool
    ) -> dict[str, bool]:
        """Start the rewrites that are missing. Return the blocks that were never sent, and whether to shorten each."""
        wanted: dict[str, bool] = {}
        adopting = self._shape_history and not conversation.is_discarded
        for _, key, block in reversed(conversation.thinking):
            entry = entries.get(key)
            if key in wanted or (entry and entry.state == "sent"):
                continue
            is_known = bool(entry or key in self.jobs)
            if not is_known and not conversation.may_shorten(block):
                # A signature may cover all that comes before it too.
                may_change = may_change and not conversation.is_signed(block)
                continue
            # A known block has passed the test of its signatures, but may come back under a name that is ignored.
            is_read = conversation.may_shorten(replace(block, signatures=frozenset()))
            wanted[key] = may_change and is_read and (is_known or adopting) and key not in self._writer.unrecorded
            if wanted[key] and key not in self.jobs and not (entry and entry.state == "ready"):
                self._start(key, block.text, conversation)
        return wanted

    def _start(self, key: str, text: str, conversation: Conversation) -> None:
        session, strategy = conversation.session, conversation.strategy
        # Queued here and now, and so ahead of the write that settles the block.
        asked = self._writer.write(lambda record: record.ask(key, block_id(text), session, strategy))
        self.jobs[key] = asyncio.create_task(self._rewrite(key, text, asked))
        self.jobs[key].add_done_callback(lambda _: self.jobs.pop(key))

    async def _rewrite(self, key: str, text: str, asked: asyncio.Future[None]) -> None:
        with suppress(sqlite3.Error):
            await asked
            async with self._service.turns:
                # While it stood in line, the block may have been sent, or answered through another proxy.
                entry = self._record.lookup([key]).get(key)
                if not entry or entry.state != "asked":
                    return
                strategy = entry.strategy or await self._service.strategy_of_flag(entry.session)
                reply = await self._service.rewrite(text, entry.session, strategy)
            rewrite = reply.text if reply.status == "replaced" else None
            await self._writer.write(lambda record: record.answer(key, reply.block_id, rewrite))
