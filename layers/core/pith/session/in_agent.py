"""A session whose agent holds the shortened history itself, because Pith runs inside that agent.

The planner needs the originals. So each text that Pith has put into the history is looked up again, in memory or else
in the archive.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pith.billing.facts import CacheState, Prefix, TokenRow, measure
from pith.billing.tokens import tokens
from pith.conversation.model import Block, Message, ToolCall
from pith.results.compaction import Trigger, plan_compaction
from pith.results.history import History
from pith.results.markers import MARKER_START
from pith.results.plan import Change, PlanOptions, SentText, broken_references
from pith.schema.usage import ProviderUsage, TokenFacts
from pith.session.rows import token_rows
from pith.session.session import Archive, RunChain, Session


class Origin(NamedTuple):
    """Where a text in the history came from. A note that took the place of the agent's own summary saves nothing."""

    original: str
    sent: SentText
    replaces_summary: bool = False


# Finds the origins of texts that hold a marker. It may raise PithError.
FindOrigins = Callable[[Collection[str]], Mapping[str, Origin]]


@dataclass
class HistoryEdit:
    """A compaction as an agent applies it, by the ids of calls: new `results`, and notes for `removed` calls."""

    results: dict[str, str] = field(default_factory=dict)
    removed: dict[str, str] = field(default_factory=dict)
    drops_thinking: bool = False

    def apply(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Give the new history. A note is a message of the user's side, since models imitate their own words."""
        notes: list[Message] = []
        for message in messages:
            if not message.results:
                yield from notes
                notes = []
            blocks = []
            for block in message.blocks:
                call = block.tool.id if block.tool else ""
                if call in self.removed:
                    notes += [Message("user", [Block("text", self.removed[call])])] * (block.kind == "tool_result")
                elif block.kind == "tool_result" and call in self.results:
                    blocks.append(replace(block, text=self.results[call]))
                elif not (self.drops_thinking and block.kind == "thinking"):
                    blocks.append(block)
            if blocks:
                yield Message(message.role, blocks)
        yield from notes


class _Restored(NamedTuple):
    """A message with its original results, what is sent for each of those, and its sizes for the bill."""

    message: Message
    sent: list[SentText]
    rows: list[TokenRow]


class AgentSession(Session):
    """One agent's history, or one sub-agent's. A message that is passed again must have the same messages before it."""

    def __init__(self, find_origins: FindOrigins = lambda _: {}) -> None:
        super().__init__()
        self._find_origins = find_origins
        self._origins: dict[str, Origin] = {}
        self._restored: WeakKeyDictionary[Message, _Restored] = WeakKeyDictionary()
        self._cache = CacheState()
        # Whether Pith has started a compaction since the last request.
        self.has_compacted = False

    def tidy(
        self,
        messages: Sequence[Message],
        result: Block,
        options: PlanOptions,
        archive: Archive = lambda _: (),
        run_chain: RunChain | None = None,
    ) -> str:
        """Return the text to store for a new result, which follows `messages`."""
        new = Message("tool", [*_still_running(messages, result), result])
        history, sent = self._plan_input(messages, new)
        del sent[key := history.results[-1].key]
        made = self.shorten(history, sent, options._replace(mode="tidy"), archive, run_chain).tidied
        change = next((change for change in made if change.key == key and change.sent.text), None)
        self._remember([change] if change else [])
        return (change and change.sent.text) or result.text

    def compact(
        self,
        messages: Sequence[Message],
        options: PlanOptions,
        trigger: Trigger,
        archive: Archive | None = lambda _: (),
        *,
        pinned: Collection[str] = (),
        drops_thinking: bool = True,
        removes_calls: bool = True,
        changeable: int | None = None,
    ) -> HistoryEdit | None:
        """Return a compaction, if one is worth it. With no `archive` it is only a forecast, and must not be applied.

        The calls in `pinned` stay as they are, since something else travels with their results. So do all
        but the first `changeable` messages, where that is given.
        """
        history, sent = self._plan_input(messages)
        counts = Counter(result.facts.call.id for result in history.results)
        ids = {result.key: result.facts.call.id for result in history.results}
        fixed = {key for key, call in ids.items() if call in pinned or counts[call] > 1}
        fixed |= {one.key for one in history.results if changeable is not None and one.message >= changeable}
        thinking = sum(block.tokens for message in messages for block in message.thinking) * drops_thinking
        while True:
            held = options._replace(held=fixed | self.held)
            plan = plan_compaction(history, sent, held, trigger, thinking=thinking, removes_calls=removes_calls)
            if not plan:
                return None
            cut = [change for change in plan.results + plan.removed if change.sent.text]
            if not (archive and cut and (refused := archive(cut))):
                break
            self.held.update(refused)
        if archive:
            self.has_compacted = trigger in ("turn", "expired")
            self._remember(cut, replaces_summary=not self.has_compacted)
        results, removed = (
            {ids[change.key]: change.sent.text or change.block.text for change in changes}
            for changes in (plan.results, plan.removed)
        )
        return HistoryEdit(results, removed, drops_thinking)

    def mend(self, messages: Sequence[Message], pinned: Collection[str]) -> dict[str, str]:
        """Give the original of each result that refers to lines which are gone, by its call, unless that is pinned."""
        broken = broken_references(*self._plan_input(messages))
        return {block.tool.id: block.text for _, block in broken if block.tool and block.tool.id not in pinned}

    def measure(self, messages: Sequence[Message], usage: ProviderUsage, *, expired: bool) -> TokenFacts:
        """Work out what Pith changed in an answered request. Dropped thinking is not counted as a saving."""
        request = Prefix().extended(row for one in self._restore(messages) for row in one.rows)
        fixed = max(0, usage.input - request.sent)
        moved, self.has_compacted = self.has_compacted, False
        if moved:  # Without Pith, all but the newest messages would have been cached.
            self._cache.sent.clear()
        facts = measure(request, self._cache, fixed=fixed, expired=expired, usage=usage)
        return facts.model_copy(update={"moved": True, "shared": fixed, "answer": 0}) if moved else facts

    def _plan_input(self, messages: Sequence[Message], *new: Message) -> tuple[History, dict[str, SentText]]:
        restored = self._restore(messages)
        history = self.read([*(one.message for one in restored), *new])
        texts = (sent for one in restored for sent in one.sent)
        return history, {result.key: next(texts, SentText()) for result in history.results}

    def _remember(self, changes: Iterable[Change], *, replaces_summary: bool = False) -> None:
        for _, block, sent, _ in changes:
            self._origins[(sent.text or "").strip()] = Origin(block.text, sent, replaces_summary)

    def _restore(self, messages: Sequence[Message]) -> list[_Restored]:
        new = [message for message in messages if message not in self._restored]
        blocks = (block for message in new if message.role != "assistant" for block in message.blocks)
        if unknown := {block.text.strip() for block in blocks if MARKER_START in block.text} - self._origins.keys():
            self._origins |= self._find_origins(unknown)
        for message in new:
            self._restored[message] = self._restored_message(message)
        return [self._restored[message] for message in messages]

    def _restored_message(self, message: Message) -> _Restored:
        blocks, sent, removed = [], [], 0
        for block in message.blocks:
            origin = self._origins.get(block.text.strip()) if MARKER_START in block.text else None
            if origin and not origin.replaces_summary and message.role != "assistant":
                removed += tokens(origin.original) - block.tokens
            if block.kind == "tool_result":
                sent.append(origin.sent if origin else SentText())
            blocks.append(replace(block, text=origin.original) if origin and block.kind == "tool_result" else block)
        rows = token_rows(message, reads_thinking=False)
        if rows:
            rows[0] = rows[0]._replace(unshortened=rows[0].unshortened + removed)
        # The note of a removed call is no request of the user's.
        is_note = message.starts_turn and all(block.text.startswith(MARKER_START) for block in message.blocks)
        return _Restored(Message("note" if is_note else message.role, blocks), sent, rows)


def _still_running(messages: Sequence[Message], result: Block) -> list[Block]:
    """Give empty results for the step's earlier calls that have none yet. A reference must allow for them."""
    calls: list[ToolCall] = []
    answered = set()
    for message in reversed(messages):
        if message.role == "assistant":
            calls[:0] = [block.tool for block in message.blocks if block.tool]
        elif calls:
            break
        answered |= {block.tool for block in message.results}
    earlier = calls[: calls.index(result.tool)] if result.tool in calls else []
    return [Block("tool_result", "", tool=call) for call in earlier if call not in answered]
