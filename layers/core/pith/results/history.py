"""Reads a request's tool results and calls, once for each message, and gives each result its key."""

import sys
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pith.base.ids import digest
from pith.billing.tokens import tokens
from pith.conversation.model import Block, Message, ToolCall
from pith.results.calls import read_call
from pith.results.lines import has_diff, is_too_large, result_kind
from pith.results.markers import Gap, Recall
from pith.results.note import fold_note
from pith.results.numbering import Numbers, tool_numbers, without_numbers
from pith.results.repeats import Passage

# The first and last line of a run, counted from 1.
Lines = tuple[int, int]
# The gaps of a text of which nothing more is known, such as a chain's.
UNKNOWN_GAPS = (Gap(1, sys.maxsize),)


class SentText(NamedTuple):
    """What was sent for a tool result. A `text` of None is the original."""

    text: str | None = None
    folded: bool = False
    gaps: tuple[Gap, ...] = ()

    @property
    def references(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.source]


class PlacedBlock(NamedTuple):
    """A tool result, its key, and the index of its message."""

    key: str
    index: int  # type: ignore[assignment]
    block: Block


class ResultFacts:
    """What the planner knows of one tool result. Each fact is worked out when it is first needed."""

    def __init__(self, block: Block) -> None:
        self.block, self.call = block, block.tool or ToolCall("")
        self.key = digest(*self.call, block.text)[:32]
        self.use = read_call(self.call.name, self.call.arguments)
        self.kind = result_kind(block.text, self.use.kind)
        self.is_too_large = is_too_large(block.text)
        self._tokens: dict[str | None, int] = {}
        self._passages: dict[tuple[Gap, ...] | None, Passage] = {}
        self._notes: dict[tuple[Recall, tuple[Lines, ...], bool], SentText] = {}

    @cached_property
    def is_view(self) -> bool:
        """Say whether this is treated as a file, but is a diff or comes from no named file."""
        return self.kind == "file" and (not self.use.files or has_diff(self.block.text))

    @cached_property
    def numbers(self) -> Numbers:
        return tool_numbers(self.block.text.split("\n"), self.use)

    @cached_property
    def has_one_numbering(self) -> bool:
        """Say whether a line number means one line here. It does not where a command printed several files."""
        numbers = [int(match[1]) for match in self.numbers if match]
        return all(number < following for number, following in pairwise(numbers))

    @cached_property
    def lines(self) -> list[str]:
        """The lines of the original, without the tool's own line numbers."""
        return without_numbers(self.block.text.split("\n"), self.numbers)

    def tokens(self, sent: SentText) -> int:
        if sent.text not in self._tokens:
            self._tokens[sent.text] = self.block.tokens if sent.text is None else tokens(sent.text)
        return self._tokens[sent.text]

    def passage(self, sent: SentText) -> Passage:
        """Index the lines that `sent` shows as they were."""
        key = None if sent.text is None else sent.gaps
        if key not in self._passages:
            shown: list[str | None] = [*self.lines]
            if key is not None:
                shown = [None if "\x1b" in line or "\r" in line[:-1] else line for line in self.lines]
            for gap in sent.gaps:
                shown[gap.start - 1 : gap.end] = [None] * len(shown[gap.start - 1 : gap.end])
            self._passages[key] = Passage(shown)
        return self._passages[key]

    def note(self, recall: Recall, keep: tuple[Lines, ...] = (), *, is_brief: bool = False) -> SentText:
        """Give the note that would take the place of this result."""
        if (form := (recall, keep, is_brief)) not in self._notes:
            _, tool, arguments = self.call
            note = fold_note(self.block.text, tool, arguments, recall=recall, keep=keep, is_brief=is_brief)
            self._notes[form] = SentText(note.text, folded=True, gaps=note.gaps)
        return self._notes[form]


class CallFacts:
    """What the planner knows of one tool call."""

    def __init__(self, call: ToolCall) -> None:
        self.call, self.key, self.use = call, digest(*call)[:32], read_call(call.name, call.arguments)


class _MessageFacts:
    def __init__(self, message: Message) -> None:
        self.results = [ResultFacts(block) for block in message.results]
        self.calls = [CallFacts(block.tool) for block in message.blocks if block.kind == "tool_call" and block.tool]
        self.tokens = sum(block.tokens for block in message.blocks if block.kind != "tool_result")


# Facts live as long as their message does, so the caller's cache of messages bounds this one.
_FACTS: WeakKeyDictionary[Message, _MessageFacts] = WeakKeyDictionary()


class HistoryResult(NamedTuple):
    """A tool result in one request, with the counts of what comes before it."""

    key: str
    message: int
    number: int  # of results
    step: int  # of answers
    before: int  # of tokens, results aside
    blocks: int
    facts: ResultFacts


@dataclass
class History:
    """A request as the planner sees it. Each call comes with its step.

    `turns` holds the steps after which the user made a new request. `tokens` leaves out tool results, whose size
    depends on what is sent.
    """

    results: list[HistoryResult] = field(default_factory=list)
    calls: list[tuple[int, CallFacts]] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    steps: int = 0
    tokens: int = 0
    blocks: int = 0
    placed: list[PlacedBlock] = field(default_factory=list)
    # For each message, the number of answers up to it.
    step_of: list[int] = field(default_factory=list)
    # How often each result has occurred, the role of the last message, and the kind of its last block.
    copies: dict[str, int] = field(default_factory=dict)
    role: str = ""
    kind: str = ""

    def extended(self, messages: Sequence[Message], start: int = 0) -> "History":
        """Return a copy with further messages, of which the first has the index `start`."""
        longer = History(**{name: copy(value) for name, value in vars(self).items()})
        for index, message in enumerate(messages, start):
            longer._add(index, message)
        return longer

    def _add(self, index: int, message: Message) -> None:
        facts = _FACTS.get(message)
        if facts is None:
            facts = _FACTS[message] = _MessageFacts(message)
        if message.role == "assistant" and self.role != "assistant":
            self.steps += 1
        self.role = message.role
        self.step_of.append(self.steps)
        for result in facts.results:
            # Some agents reuse call ids, so the same call can give the same text twice.
            count = self.copies[result.key] = self.copies.get(result.key, 0) + 1
            key = result.key if count == 1 else f"{result.key}-{count}"
            self.results.append(
                HistoryResult(key, index, len(self.results), self.steps, self.tokens, self.blocks, result)
            )
            self.placed.append(PlacedBlock(key, index, result.block))
        self.calls += [(self.steps, call) for call in facts.calls]
        # Agents add user messages of their own between calls, so a turn starts only after an answer with no call.
        if self.role == "user" and not (self.calls and self.calls[-1][0] == self.steps):
            self.turns.add(self.steps)
        self.tokens += facts.tokens
        # A provider's cache counts a run of calls, or of results, as one position.
        for block in message.blocks:
            self.blocks += block.kind != self.kind or not block.tool
            self.kind = block.kind
