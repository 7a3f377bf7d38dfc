"""Decides what is sent for each tool result: it drives the session within the request's time, and records it."""

import asyncio
import time
from collections.abc import Collection, Coroutine, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pith.conversation.model import Block
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.proxy.policy import Policy, choose_policy, plan_options
from pith.proxy.row_cache import RowCache
from pith.proxy.service_calls import ServiceCalls
from pith.proxy.writer import Writer
from pith.results.plan import Change, PlacedBlock, SentText, broken_references
from pith.session.archiving import SettingsChanged, archive, run_chain
from pith.session.options import ProxyOptions
from pith.session.record import SessionRecord
from pith.session.result_rows import ResultChange, ResultRow
from pith.session.session import Shortening

T = TypeVar("T")

_NO_WAY_BACK = (
    "No tool result is cut where the agent has no way to fetch an original. Give it the pith_recall tool "
    "(pith wrap does), or declare a way with --recall."
)


class ResultTexts(NamedTuple):
    """The blocks that are sent shortened, each with its text, and whether this request folded any."""

    texts: list[tuple[PlacedBlock, str]]
    folded: bool = False


class ResultRewriter:
    def __init__(
        self, record: SessionRecord, writer: Writer, service: ServiceCalls, notices: Notices, options: ProxyOptions
    ) -> None:
        self._record = record
        self._writer = writer
        self._service = service
        self._notices = notices
        self._options = options
        self._rows: RowCache[ResultRow] = RowCache(record.database, lambda _: True)
        self.jobs: set[asyncio.Task[Any]] = set()

    async def policy(self, conversation: Conversation, until: float) -> Policy:
        """Find out what the user has asked for.

        Within a turn that shortens results, the settings come from the last step, and the archive checks them.
        """
        state, options = conversation.state, self._options
        policy = choose_policy(conversation, options, state.settings)
        if conversation.is_in_agent:
            return policy
        if policy.mode in ("tidy", "fold") and conversation.messages and not conversation.messages[-1].starts_turn:
            return policy
        has_strategy = conversation.strategy or options.strategy
        may_wait = conversation.cache_rules.caches_output and conversation.recall and not has_strategy
        state.settings = None
        if may_wait or conversation.history.placed or (options.wraps and conversation.is_bound):
            is_asked = options.wraps or options.results not in (None, "off")
            await self._answers([self.refresh(conversation)], until, tell=is_asked)
        return choose_policy(conversation, options, state.settings)

    def refresh(self, conversation: Conversation) -> asyncio.Task[None]:
        """Start to fetch a session's settings."""

        async def fetch() -> None:
            conversation.state.settings = await self._service.settings(conversation.session)

        return self._start(fetch())

    async def decide(self, conversation: Conversation, policy: Policy, until: float) -> ResultTexts:
        """Return what to send. It is on record by then."""
        session, history = conversation.session, conversation.history
        if not history.placed:
            return ResultTexts([])
        waiting = _waiting_thinking(conversation)
        placed = history.placed + waiting
        # A block's age is the number of answers that come after it.
        age_of = {one.key: history.steps - history.step_of[one.index] for one in placed}
        recorded = self._rows.rows(session, age_of, partial(self._record.results, session))
        unseen = [key for key in age_of if key not in recorded]
        # An old block that this session never sent is from a forked history, or from before the proxy ran.
        earlier = [key for key in unseen if age_of[key]] if conversation.recall else []
        inherited = self._record.results_elsewhere(earlier) if earlier else {}
        rows = recorded | {key: inherited.get(key) or ResultRow(session) for key in unseen}
        changes = {key: ResultChange(None, rows[key], rows[key]) for key in unseen}

        folds: dict[str, SentText] = {}
        if policy.mode != "off" and not conversation.recall:
            self._notices.explain(_NO_WAY_BACK)
        elif policy.mode != "off":
            sent = {key: rows[key].at_age(age) for key, age in age_of.items() if key in recorded or age}
            tidied, folds = await self._shorten(conversation, policy, sent, waiting, until)
            for key, _, made, _ in tidied:
                changes[key] = ResultChange(recorded.get(key), ResultRow(session, made), rows[key])
            for key, note in folds.items():
                after = rows[key]._replace(owner=session, note=note, folded_at_age=age_of[key])
                changes[key] = ResultChange(recorded.get(key), after, rows[key])
        if changes:
            rows |= await self._writer.settle(
                changes, until, lambda store, may: store.settle_results(session, changes, may)
            )
        sent = {key: row.at_age(age_of[key]) for key, row in rows.items()}
        # Whatever failed or was switched off above, no marker may go out that cannot be followed or is not true.
        # A request with no tools at all, such as for a summary, goes on as its session has.
        is_able = conversation.recall or not conversation.body.tools
        whole = {key for key, _ in broken_references(history, sent)} if is_able else sent.keys()
        texts = [(one, text) for one in placed if (text := sent[one.key].text) and one.key not in whole]
        return ResultTexts(texts, any(sent[key].text == note.text for key, note in folds.items()))

    async def _shorten(
        self,
        conversation: Conversation,
        policy: Policy,
        sent: dict[str, SentText],
        waiting: list[PlacedBlock],
        until: float,
    ) -> tuple[Sequence[Change], dict[str, SentText]]:
        """Return the results that were tidied, and the fold's notes by key."""
        work = partial(self._plan, conversation, policy, sent, self._record.last_request(conversation.session))
        [made] = await self._answers([self._start(self._service.attempt(work))], until)
        tidied, folded = made or Shortening()
        notes = {change.key: change.sent for change in folded}
        if notes and policy.thinking_waits:
            # The cache is lost from the first note on, so the thinking after it can now be shortened for free.
            start = min(one.index for one in conversation.history.placed if one.key in notes)
            due = [one for one in waiting if one.index > start and not sent.get(one.key, SentText()).text]
            notes |= await self._shorten_thinking(conversation, due, until)
        return tidied, notes

    def _plan(self, conversation: Conversation, policy: Policy, sent: dict[str, SentText], last: float) -> Shortening:
        state, mode, client, dry_run = conversation.state, policy.mode, self._service.client, self._options.dry_run
        chain = partial(run_chain, client, conversation.session, mode, conversation.recall, dry_run=dry_run)
        store = partial(archive, client, state, conversation.session, dry_run=dry_run)
        try:
            return state.shorten(
                conversation.history,
                sent,
                plan_options(conversation, self._options, policy, last),
                partial(store, mode=mode),
                None if mode in ("tidy", "fold") else chain,
            )
        except SettingsChanged:
            policy = choose_policy(conversation, self._options, state.settings)
            return Shortening() if policy.mode == "off" else self._plan(conversation, policy, sent, last)

    async def _shorten_thinking(
        self, conversation: Conversation, due: list[PlacedBlock], until: float
    ) -> dict[str, SentText]:
        # Each block that waited is on record too, as sent whole.
        short = {key for key, row in self._record.lookup([one.block.key for one in due]).items() if row.rewrite}
        due = [one for one in due if one.block.key not in short and one.index >= conversation.thinking_read_from]
        texts = await self._answers([self._start(self._ask(one.block, conversation.session)) for one in due], until)
        return {one.key: SentText(text, folded=True) for one, text in zip(due, texts, strict=True) if text}

    async def _ask(self, thinking: Block, session: str) -> str | None:
        async with self._service.turns:
            reply = await self._service.rewrite(thinking.text, session, None)
        return reply.text if reply.status == "replaced" else None

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self.jobs.add(task)
        task.add_done_callback(self.jobs.discard)
        return task

    async def _answers(self, calls: Collection[asyncio.Task[T]], until: float, *, tell: bool = True) -> list[T | None]:
        """Return None for each call that is late. It goes on, so that a service which hangs is noticed."""
        if calls and (await asyncio.wait(calls, timeout=max(0.0, until - time.monotonic())))[1] and tell:
            self._notices.say("the service did not answer in time, so tool results stay as they are; see --wait")
        return [call.result() if call.done() else None for call in calls]


def _waiting_thinking(conversation: Conversation) -> list[PlacedBlock]:
    """Give the thinking that a fold may shorten, or may have shortened."""
    blocks = conversation.thinking if conversation.cache_rules.caches_output else []
    return [
        PlacedBlock(f"thinking-{key}", place, block) for place, key, block in blocks if conversation.may_shorten(block)
    ]
