"""Decides what is sent for each tool result: it runs the planner, has the originals archived, and records it."""

import asyncio
import time
from collections.abc import Collection, Coroutine, Hashable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pith.base.ids import block_id
from pith.billing.facts import CacheState
from pith.billing.prices import PriceOverrides, find_prices, find_window
from pith.conversation.model import ToolCall
from pith.conversation.running import Running
from pith.proxy.background import Writer, in_thread
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.proxy.options import ProxyOptions
from pith.proxy.row_cache import RowCache
from pith.proxy.sent_blocks import ResultChange, SentBlockStore, SentResult
from pith.proxy.service_calls import ServiceCalls
from pith.results.history import History
from pith.results.markers import Recall
from pith.results.plan import Change, Placed, Sent, Terms, plan_for, recall_style

T = TypeVar("T")

# A fold breaks the cache whether or not all of its results could be archived, so it needs most of them.
_ENOUGH_OF_A_FOLD = 0.8
_NO_WAY_BACK = (
    "No tool result is cut, because the agent has no way to fetch an original. Give it the pith_recall tool "
    "(pith wrap does), or declare a way with --recall."
)
_SPARED = (
    "Tool results are left as they are, because the provider's signatures cover them, and the session could then "
    "not be resumed without Pith. To shorten them all the same, add --results tidy."
)


class ResultTexts(NamedTuple):
    """The tool results that are sent shortened, each with its text, and whether this request folded any."""

    texts: list[tuple[Placed, str]]
    folded: bool


class ResultRewriter:
    def __init__(
        self, record: SentBlockStore, writer: Writer, service: ServiceCalls, notices: Notices, options: ProxyOptions
    ) -> None:
        self._record = record
        self._writer = writer
        self._service = service
        self._notices = notices
        self._options = options
        self._rows: RowCache[SentResult] = RowCache(record.database, lambda _: True)
        self._histories: Running[History] = Running()
        self.jobs: set[asyncio.Task[Any]] = set()
        # By session, the calls of a fold that was given up. The next request goes on from them.
        self._unused: dict[str, dict[Hashable, asyncio.Task[str | None]]] = {}

    async def decide(self, conversation: Conversation, until: float, *, may_change: bool) -> ResultTexts:
        """Return what to send. It is on record by then."""
        session, history = (
            conversation.session,
            self._histories.over(conversation.messages, History(), History.extended),
        )
        if not (placed := history.placed):
            return ResultTexts([], False)
        # A result's age is the number of answers that come after it.
        age_of = {one.key: history.steps - one.step for one in history.results}
        recorded = self._rows.rows(session, age_of, partial(self._record.results, session))
        unseen = [key for key in age_of if key not in recorded]
        # An old result that this session never sent is from a forked history, or from before the proxy ran.
        earlier = [key for key in unseen if age_of[key]]
        inherited = self._record.results_elsewhere(earlier) if earlier else {}
        rows = recorded | {key: inherited.get(key) or SentResult(session) for key in unseen}
        changes = {key: ResultChange(None, rows[key], rows[key]) for key in unseen}

        folds: dict[str, str] = {}
        if may_change:
            sent = {key: _as_sent(row, age_of[key]) for key, row in rows.items() if key in recorded or age_of[key]}
            tidied, folds = await self._shorten(conversation, history, sent, until)
            for change, text in tidied:
                key, call = change.key, change.block.tool or ToolCall("")
                after = SentResult(session, text, change.sent.refers if text else ())
                asked = (block_id(change.block.text), call.id[:256]) if not age_of[key] else None
                changes[key] = ResultChange(recorded.get(key), after, rows[key], asked)
            for key, note in folds.items():
                after = rows[key]._replace(owner=session, note=note, folded_at_age=age_of[key])
                changes[key] = ResultChange(recorded.get(key), after, rows[key])
        if changes:
            rows |= await self._writer.settle(
                changes, until, lambda store, may: store.settle_results(session, changes, may)
            )
        texts = [(one, text) for one in placed if (text := _as_sent(rows[one.key], age_of[one.key]).text)]
        if texts and conversation.is_history_signed:
            self._notices.once(
                f"session {session} must stay on this proxy and its PITH_HOME from now on: the provider's signatures "
                "cover its shortened tool results. They are tidied, and never folded."
            )
        return ResultTexts(texts, any(rows[key].note == note for key, note in folds.items()))

    async def _shorten(
        self, conversation: Conversation, history: History, sent: dict[str, Sent], until: float
    ) -> tuple[list[tuple[Change, str | None]], dict[str, str]]:
        """Return the results that were to be tidied, each with its text if that worked, and the fold notes by key."""
        session, mode = conversation.session, conversation.results
        if not mode:
            asked = self._start(self._service.results_mode(session))
            [mode] = await self._answers([asked], until, tell=self._options.results not in (None, "off"))
        if not mode or mode == "off":
            return [], {}
        if self._options.spare_signed and (conversation.is_history_signed or conversation.provider.id == "anthropic"):
            self._notices.explain(_SPARED)
            return [], {}
        if not (recall := recall_style(conversation.body.tool_names, self._options.recall)):
            self._notices.explain(_NO_WAY_BACK)
        terms = partial(self._terms, conversation, mode, recall, self._record.last_request(session))
        planned = await in_thread(lambda: plan_for(history, sent, terms()))
        tidy = planned.tidy if mode in ("tidy", "fold") else [Change(one.key, one.block, Sent()) for one in planned.new]
        earlier, calls = self._unused.pop(session, {}), {}
        for change in tidy + planned.fold:
            name: Hashable = (mode, recall, change.key, change.sent.folded, change.repeats, change.keep)
            if not (call := earlier.get(name)) or (call.done() and not call.result()):
                call = self._start(self._ask(session, mode, recall, change))
            calls[name] = call
        answers = await self._answers(calls.values(), until)
        notes = _safe_notes(planned.fold, answers[len(tidy) :], sent)
        if _size([change for change, _ in notes]) < _ENOUGH_OF_A_FOLD * _size(planned.fold):
            notes, self._unused[session] = [], calls
        return list(zip(tidy, answers, strict=False)), {change.key: note for change, note in notes}

    def _terms(self, conversation: Conversation, mode: str, recall: Recall | None, last_request: float) -> Terms:
        terms = Terms("tidy", recall, may_fold=not conversation.is_history_signed)
        if mode == "fold" and conversation.is_step:
            model, host = conversation.model, conversation.provider.id
            overrides = PriceOverrides(hit=self._options.hit_price, miss=self._options.miss_price)
            prices = find_prices(model, host, overrides=overrides)
            terms = terms._replace(
                mode="fold",
                hit=prices.hit if prices else terms.hit,
                miss=prices.write if prices else terms.miss,
                window=self._options.window or find_window(model, host),
                fixed_tokens=conversation.fixed_tokens,
                expired=CacheState(at=last_request).has_expired(conversation.cache_rules, time.time()),
            )
        return terms

    async def _ask(self, session: str, mode: str, recall: Recall | None, change: Change) -> str | None:
        """Have the service archive a result, and return its shortened text."""
        call = change.block.tool or ToolCall("")
        async with self._service.turns:
            reply = await self._service.rewrite(
                change.block.text,
                session,
                mode,
                kind="tool_result",
                tool=call.name or None,
                call_id=call.id[:256] or None,
                arguments=call.arguments or None,
                repeats=[repeat._asdict() for repeat in change.repeats] or None,
                recall=recall,
                fold=change.sent.folded,
                keep=change.keep,
            )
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


def _as_sent(row: SentResult, age: int) -> Sent:
    if row.note and age >= row.folded_at_age:
        return Sent(row.note, folded=True)
    return Sent(row.rewrite, refers=row.refers)


def _safe_notes(batch: list[Change], notes: list[str | None], sent: dict[str, Sent]) -> list[tuple[Change, str]]:
    """Leave out of a fold each result that got no note, and whatever such a result refers to."""
    safe = []
    needed: set[str] = set()
    for change, note in zip(reversed(batch), reversed(notes), strict=True):
        if note and change.key not in needed:
            safe.append((change, note))
        else:
            needed.update(sent[change.key].refers)
    return safe


def _size(changes: list[Change]) -> int:
    return sum(len(change.block.text) for change in changes)
