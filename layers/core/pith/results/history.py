"""Reads a request's tool results and calls, once for each message, and gives each result its key."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pith.base.ids import digest
from pith.billing.tokens import tokens
from pith.conversation.model import Block, Message, ToolCall
from pith.results.calls import Kind, read_call, strings
from pith.results.lines import has_diff, is_too_large
from pith.results.markers import Recall, Repeat, repeats_in, short_id
from pith.results.note import fold_note
from pith.results.repeats import Lines, Passage
from pith.results.tidy import result_kind


class Sent(NamedTuple):
    """What was sent for a tool result. A `text` of None is the original. `refers` holds the keys of its sources."""

    text: str | None = None
    folded: bool = False
    refers: tuple[str, ...] = ()


class Placed(NamedTuple):
    """A tool result, its key, and the index of its message."""

    key: str
    index: int  # type: ignore[assignment]
    block: Block


class Form:
    """One text that is or may be sent for a result."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokens(text)

    @cached_property
    def passage(self) -> Passage:
        return Passage(self.text)


class ResultFacts:
    """What the planner knows of one tool result. Each fact is worked out when it is first needed."""

    def __init__(self, block: Block) -> None:
        self.block, self.call = block, block.tool or ToolCall("")
        self.key = digest(*self.call, block.text)[:32]
        self.use = read_call(self.call.name, self.call.arguments)
        self.kind: Kind = result_kind(block.text, self.use.kind)
        self.is_too_large = is_too_large(block.text)
        self.original = self._sent = Form(block.text)
        self._notes: dict[tuple[Recall, Form, tuple[Lines, ...]], Form] = {}
        self._lines_in: dict[tuple[str, str | None], list[Lines]] = {}

    @cached_property
    def is_view(self) -> bool:
        """Say whether this is treated as a file, but is a diff or comes from no named file."""
        return self.kind == "file" and (not self.use.files or has_diff(self.block.text))

    def form(self, sent: Sent) -> Form:
        """Give the text that was sent."""
        if sent.text is None:
            return self.original
        if sent.text != self._sent.text:
            self._sent = Form(sent.text)
        return self._sent

    def repeats(self, sent: Sent) -> tuple[Repeat, ...]:
        """Give the runs of lines that were sent as references."""
        return repeats_in(sent.text, short_id(self.block.text)) if sent.text else ()

    def lines_in(self, source: "ResultFacts", sent: Sent) -> list[Lines]:
        """Give the lines of an earlier result that this one refers to."""
        key = (source.key, sent.text)
        if key not in self._lines_in:
            runs = [(run.start, run.end) for run in self.repeats(sent)]
            self._lines_in[key] = list(source.original.passage.places_of(self.original.passage, runs))
        return self._lines_in[key]

    def note(self, sent: Sent, recall: Recall, keep: tuple[Lines, ...] = ()) -> Form:
        """Give the note that would take the place of what was sent."""
        key = (recall, self.form(sent), keep)
        if key not in self._notes:
            _, tool, arguments = self.call
            text = fold_note(self.block.text, tool, arguments, recall=recall, repeats=self.repeats(sent), keep=keep)
            self._notes = {key: Form(text)}
        return self._notes[key]


class CallFacts:
    """What the planner knows of one tool call."""

    def __init__(self, call: ToolCall) -> None:
        self.call, self.key, self.use = call, digest(*call)[:32], read_call(call.name, call.arguments)

    @cached_property
    def passage(self) -> Passage:
        return Passage("\n".join(value for _, value in strings(self.call.arguments)))


class _MessageFacts:
    def __init__(self, message: Message) -> None:
        self.results = [ResultFacts(block) for block in message.results]
        self.calls = [CallFacts(block.tool) for block in message.blocks if block.kind == "tool_call" and block.tool]
        self.tokens = sum(tokens(block.text) for block in message.blocks if block.kind != "tool_result")


# Facts live as long as their message does, so the caller's cache of messages bounds this one.
_FACTS: WeakKeyDictionary[Message, _MessageFacts] = WeakKeyDictionary()


class Occurrence(NamedTuple):
    """A tool result in one request. `step` counts the answers before it, and `before` the other tokens before it."""

    key: str
    message: int
    step: int
    before: int
    facts: ResultFacts


@dataclass
class History:
    """A request as the planner sees it. Each call comes with its step.

    `turns` holds the steps after which the user made a new request. `tokens` leaves out tool results, whose size
    depends on what is sent.
    """

    results: list[Occurrence] = field(default_factory=list)
    calls: list[tuple[int, CallFacts]] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    steps: int = 0
    tokens: int = 0
    placed: list[Placed] = field(default_factory=list)
    # How often each result has occurred, and the role of the last message.
    copies: dict[str, int] = field(default_factory=dict)
    role: str = ""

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
        self.steps += message.role == "assistant" != self.role
        self.role = message.role
        for result in facts.results:
            # Some agents reuse call ids, so the same call can give the same text twice.
            count = self.copies[result.key] = self.copies.get(result.key, 0) + 1
            key = result.key if count == 1 else f"{result.key}-{count}"
            self.results.append(Occurrence(key, index, self.steps, self.tokens, result))
            self.placed.append(Placed(key, index, result.block))
        self.calls += [(self.steps, call) for call in facts.calls]
        # Agents add user messages of their own between calls, so a turn starts only after an answer with no call.
        if self.role == "user" and not (self.calls and self.calls[-1][0] == self.steps):
            self.turns.add(self.steps)
        self.tokens += facts.tokens
