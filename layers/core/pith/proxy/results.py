"""Decides what is sent for each tool result: it runs the planner, has the originals archived, and records it."""

import asyncio
import time
from collections.abc import Collection, Coroutine, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pith.base.ids import block_id
from pith.conversation.model import ToolCall
from pith.conversation.prefix_cache import PrefixCache
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.proxy.policy import Policy, choose_policy, terms_of
from pith.proxy.row_cache import RowCache
from pith.proxy.service_calls import ServiceCalls
from pith.proxy.writer import Writer, in_thread
from pith.results.history import History
from pith.results.plan import UNKNOWN_GAPS, Change, PlacedBlock, SentText, broken_references, plan_for
from pith.session.options import ProxyOptions
from pith.session.record import SessionRecord
from pith.session.result_rows import ResultChange, ResultRow

T = TypeVar("T")

# A fold breaks the cache whether or not all of its results could be archived, so it needs most of them.
_ENOUGH_OF_A_FOLD = 0.8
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
        self._histories: PrefixCache[History] = PrefixCache()
        # The keys of the results that were found to hold a secret. No fold counts on them again.
        self._secret: set[str] = set()
        self.jobs: set[asyncio.Task[Any]] = set()
        # By session, the calls of a fold that was given up. The next request goes on from them.
        self._unused: dict[str, dict[Hashable, asyncio.Task[str | None]]] = {}

    async def policy(self, conversation: Conversation, until: float) -> Policy:
        """Find out what the user has asked for. The service is asked only where its settings can matter."""
        stored = None
        is_asked = self._options.wraps or self._options.results not in (None, "off")
        has_strategy = conversation.strategy or self._options.strategy
        may_wait = conversation.cache_rules.caches_output and conversation.recall and not has_strategy
        if may_wait or self._history(conversation).placed or (self._options.wraps and conversation.is_bound):
            asked = self._start(self._service.session_settings(conversation.session))
            [stored] = await self._answers([asked], until, tell=is_asked)
        return choose_policy(conversation, self._options, stored or {})

    async def decide(self, conversation: Conversation, policy: Policy, until: float) -> ResultTexts:
        """Return what to send. It is on record by then."""
        session, history = conversation.session, self._history(conversation)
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
            for change, made in tidied:
                key, call = change.key, change.block.tool or ToolCall("")
                asked = (block_id(change.block.text), call.id[:256]) if not age_of[key] else None
                changes[key] = ResultChange(recorded.get(key), ResultRow(session, made), rows[key], asked)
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

    def _history(self, conversation: Conversation) -> History:
        return self._histories.over(conversation.messages, History(), History.extended)

    async def _shorten(
        self,
        conversation: Conversation,
        policy: Policy,
        sent: dict[str, SentText],
        waiting: list[PlacedBlock],
        until: float,
    ) -> tuple[list[tuple[Change, SentText]], dict[str, SentText]]:
        """Return the results that were to be tidied, each with what came of it, and the fold's notes by key."""
        session, mode, history = conversation.session, policy.mode, self._history(conversation)
        terms = partial(terms_of, conversation, self._options, policy, self._record.last_request(session), time.time())
        planned = await in_thread(lambda: plan_for(history, sent, terms()._replace(held=self._secret)))
        # A chain takes the place of `tidy`, and runs in the service.
        is_chain = mode not in ("tidy", "fold")
        tidy = (
            [Change(one.key, one.block, SentText(gaps=UNKNOWN_GAPS)) for one in planned.new]
            if is_chain
            else planned.tidy
        )
        earlier, calls = self._unused.pop(session, {}), {}
        for change in tidy + planned.fold:
            name: Hashable = (mode, change.key, change.sent)
            if not (call := earlier.get(name)) or (call.done() and not call.result()):
                call = self._start(self._archive(conversation, mode, change))
            calls[name] = call
        answers = await self._answers(calls.values(), until)
        folded = _safe_folds(planned.fold, answers[len(tidy) :], sent)
        if _size(folded) < _ENOUGH_OF_A_FOLD * _size(planned.fold):
            folded, self._unused[session] = [], calls
        notes = {change.key: change.sent for change in folded}
        if notes and policy.thinking_waits:
            # The cache is lost from the first note on, so the thinking after it can now be shortened for free.
            start = min(one.index for one in history.placed if one.key in notes)
            due = [one for one in waiting if one.index > start and not sent.get(one.key, SentText()).text]
            notes |= await self._shorten_thinking(conversation, due, until)
        made = [
            change.sent._replace(text=text) if text else SentText() for change, text in zip(tidy, answers, strict=False)
        ]
        return list(zip(tidy, made, strict=True)), notes

    async def _shorten_thinking(
        self, conversation: Conversation, due: list[PlacedBlock], until: float
    ) -> dict[str, SentText]:
        # Each block that waited is on record too, as sent whole.
        short = {key for key, row in self._record.lookup([one.block.key for one in due]).items() if row.rewrite}
        due = [one for one in due if one.block.key not in short and one.index >= conversation.thinking_read_from]
        calls = [self._start(self._ask(one, conversation.session, None)) for one in due]
        texts = await self._answers(calls, until)
        return {one.key: SentText(text, folded=True) for one, text in zip(due, texts, strict=True) if text}

    async def _archive(self, conversation: Conversation, mode: str, change: Change) -> str | None:
        """Have the service archive a result, and return the text to send in its place."""
        call = change.block.tool or ToolCall("")
        if change.sent == SentText():
            return None
        return await self._ask(
            change,
            conversation.session,
            mode,
            kind="tool_result",
            tool=call.name or None,
            call_id=call.id[:256] or None,
            arguments=call.arguments or None,
            recall="shell" if conversation.recall == "shell" else "tool",
            fold=change.sent.folded,
            sent=change.sent.text,
        )

    async def _ask(self, one: Change | PlacedBlock, session: str, strategy: str | None, **more: Any) -> str | None:
        async with self._service.turns:
            reply = await self._service.rewrite(one.block.text, session, strategy, **more)
        if reply.reason == "secret":
            self._secret.add(one.key)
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


def _safe_folds(batch: list[Change], archived: list[str | None], sent: Mapping[str, SentText]) -> list[Change]:
    """Leave out of a fold each result that was not archived, and whatever such a result refers to."""
    safe = []
    needed: set[str] = set()
    for change, note in zip(reversed(batch), reversed(archived), strict=True):
        if note and change.key not in needed:
            safe.append(change._replace(sent=change.sent._replace(text=note)))
        else:
            needed.update(gap.source for gap in sent[change.key].references)
    return safe


def _size(changes: list[Change]) -> int:
    return sum(len(change.block.text) for change in changes)
