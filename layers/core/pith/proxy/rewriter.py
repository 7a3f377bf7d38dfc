"""Rewrites the history of a request: its thinking and its tool results, unless the provider has refused that."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pith.base.ids import safe_id
from pith.client import Client
from pith.conversation.model import Block
from pith.conversation.request import Texts
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.proxy.policy import Policy
from pith.proxy.results import ResultRewriter
from pith.proxy.row_cache import RowCache
from pith.proxy.service_calls import ServiceCalls
from pith.proxy.thinking import ThinkingRewriter
from pith.proxy.upstream import Upstream
from pith.proxy.writer import Writer
from pith.results.plan import PlacedBlock
from pith.schema.models import BOUND_NOTICE
from pith.session.options import ProxyOptions
from pith.session.record import SessionRecord, ThinkingRow

_LAST_REPORT_SECONDS = 5
_DEPENDS = (
    "{model} binds its history, so tool results are tidied and never folded. Resume session {session} through Pith "
    "with the same PITH_HOME, or the provider will drop or refuse its earlier reasoning."
)
_DROPPED = (
    "The provider dropped earlier reasoning in session {session} after Pith had changed its history. "
    "Nothing more is folded there."
)


class Rewritten(NamedTuple):
    """The texts to send, by the index of their message, and whether this request folded tool results."""

    texts: dict[int, Texts]
    folded: bool = False
    # Whether the recall tool that `pith wrap` added is taken out again.
    hides_recall: bool = False
    policy: Policy | None = None


class HistoryRewriter:
    """Rewrites the requests to one upstream. In a dry run it has a record of its own, and nothing is archived."""

    def __init__(self, upstream: Upstream, home: Path, client: Client, options: ProxyOptions, notices: Notices) -> None:
        self._options = options
        self._notices = notices
        # Lookups are short and never wait for a lock, so they run on the event loop, with a connection of their own.
        self._record = SessionRecord(home, upstream.key, dry_run=options.dry_run)
        self._rows: RowCache[ThinkingRow] = RowCache(self._record.database, lambda row: row.state == "sent")
        self.writer = Writer(SessionRecord(home, upstream.key, dry_run=options.dry_run), client, notices)
        self._service = ServiceCalls(client, options, notices)
        parts = self._record, self.writer, self._service, notices
        self.thinking = ThinkingRewriter(*parts, shape_history=options.shape_history)
        self.results = ResultRewriter(*parts, options)
        # Sessions that were refused while the record could not be written.
        self._refused: set[str] = set()
        # For requests that name no session: the session of each opening, and the one that the agent is working in.
        self._sessions: dict[str, str] = {}
        self._current: str | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Report to the ledger meanwhile. A rewrite that is unfinished at the end is asked for again when needed."""
        reporting = asyncio.create_task(self.writer.keep_reporting())
        try:
            yield
        finally:
            tasks = [*self.thinking.jobs.values(), *self.results.jobs]
            for task in tasks:
                task.cancel()
            self.writer.stop_reporting()
            await asyncio.wait([reporting], timeout=_LAST_REPORT_SECONDS)
            reporting.cancel()
            await asyncio.wait([reporting, *tasks])
            self.writer.close()
            self._record.close()

    def choose_session(self, conversation: Conversation) -> None:
        """Put a request that names no session into this run's session, or into the one that it resumes."""
        if not (self._options.session and (opening := conversation.opening)):
            return
        has_answers = any(message.role == "assistant" for message in conversation.messages)
        if opening not in self._sessions:
            # A history that begins anew in mid-run has been compacted, and goes on in the same session.
            resumed = self._record.session_opened_with(opening) if has_answers and not self._current else None
            self._sessions[opening] = resumed or self._current or safe_id(self._options.session)
        conversation.session = self._sessions[opening]
        self._current = conversation.session if has_answers else self._current

    async def rewrite(self, conversation: Conversation, *, may_change: bool = True) -> Rewritten:
        """Decide what to send, and record it. Without `may_change`, only what was sent before is repeated."""
        until = self._service.deadline()
        entries = self._rows.rows(conversation.session, [one.key for one in conversation.thinking], self._record.lookup)
        # Compaction gives a session without a name a new opening, but it keeps some of its blocks.
        inherits = not conversation.name and any(entry.refused for entry in entries.values())
        if inherits and not self.is_refused(conversation):
            await self.refuse(conversation)
        may_change = may_change and not self.is_refused(conversation)
        conversation.is_bound |= self._record.is_bound(conversation.session)
        policy = await self.results.policy(conversation, until)
        if policy.is_spared or policy.thinking_waits:
            conversation.continues = False
        rewrites, results = await asyncio.gather(
            self.thinking.decide(conversation, entries, until, may_change=may_change and not policy.is_spared),
            self.results.decide(conversation, policy if may_change else Policy(), until),
        )
        if self.is_refused(conversation):
            return Rewritten({})
        texts = place_texts(conversation, rewrites, results.texts)
        if conversation.is_bound and results.texts:
            self._notices.once(_DEPENDS.format(session=conversation.session, model=conversation.model[:80]))
        elif policy.is_spared and not conversation.is_in_agent:
            self._notices.explain(BOUND_NOTICE)
        return Rewritten(texts, results.folded, hides_recall=policy.is_spared and not results.texts, policy=policy)

    def bind(self, conversation: Conversation) -> None:
        """Stop folding in a session where the provider has dropped reasoning."""
        self._notices.explain(_DROPPED.format(session=conversation.session))
        self.writer.write_soon(lambda record: record.bind(conversation.session))

    def is_refused(self, conversation: Conversation) -> bool:
        return conversation.session in self._refused or self._record.is_refused(conversation.session)

    async def refuse(self, conversation: Conversation) -> None:
        """Keep a session on its originals, which the provider took after it had refused the rewrites."""
        session, keys = conversation.session, [one.key for one in conversation.thinking]
        self._notices.explain(f"The provider refused rewrites, so session {session} stays with its originals.")
        self._refused.add(session)
        written = self.writer.write(lambda record: record.refuse(session, keys, is_named=bool(conversation.name)))
        with suppress(sqlite3.Error):
            if await self.writer.wait([written], self._service.deadline()):
                await written
                self._refused.discard(session)


def place_texts(
    conversation: Conversation, rewrites: Mapping[str, str], results: Iterable[tuple[PlacedBlock, str]]
) -> dict[int, Texts]:
    """Put the rewrites of thinking, by key, and those of tool results at their places in the history."""
    found: defaultdict[int, list[tuple[Block, str]]] = defaultdict(list)
    for one, result in results:
        found[one.index].append((one.block, result))
    for place, key, block in conversation.thinking:
        if text := rewrites.get(key):
            found[place].append((block, text))
    entries = conversation.body.entries
    return {place: texts for place, some in found.items() if (texts := entries[place].place(some))}
