"""A conversation as typed messages and blocks. The proxy, replay and analyze all work on these."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from pith.base.ids import digest
from pith.billing.tokens import tokens
from pith.schema.usage import ProviderUsage

Path = tuple[str | int, ...]

# Stands for a signature that is not a string, or that is known to exist but is not shown.
OPAQUE = "opaque"


class Span(NamedTuple):
    """The place of one copy of a block: `value[start:end]`, where `value` is the string at `path` in its message."""

    path: Path
    value: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.value[self.start : self.end]


class ToolCall(NamedTuple):
    """A call of a tool. `arguments` is JSON text, except for a tool that takes free text."""

    id: str
    name: str = ""
    arguments: str = ""


@dataclass(frozen=True)
class Block:
    """One part of a message. The text of a tool call is its name and arguments."""

    kind: Literal["text", "thinking", "tool_call", "tool_result"]
    text: str
    # On thinking: all the signatures of its message. A signed message with no visible thinking has one empty block.
    signatures: frozenset[str] = frozenset()
    # On a tool call, and on its result. A result whose call is not in the history has only the id.
    tool: ToolCall | None = None
    # Where the message holds the text. Some servers send one block under several names.
    spans: tuple[Span, ...] = field(default=(), compare=False)
    # False for thinking that was cut off or is stored in fragments, where no rewrite could take its place.
    is_whole: bool = True
    # Whether the signatures are in Anthropic's form, which also covers all earlier messages.
    signs_history: bool = False

    @cached_property
    def key(self) -> str:
        """A hash of the text. Clients trim thinking, so the white space around it does not count."""
        return digest(self.text.strip())

    @cached_property
    def tokens(self) -> int:
        return tokens(self.text)

    @cached_property
    def signed_key(self) -> str:
        """A hash of the text and its signatures. The same text gets a different key when signed."""
        return digest(self.text.strip(), *sorted(self.signatures))


@dataclass(eq=False)
class Message:
    """One entry of a history. The Responses API gives one answer as several assistant messages in a row."""

    role: str
    blocks: list[Block] = field(default_factory=list)
    # On an answer: what the provider reported for the request that produced it.
    usage: ProviderUsage | None = None

    @property
    def starts_turn(self) -> bool:
        return self.role == "user" and not self.results

    @property
    def thinking(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "thinking"]

    @property
    def results(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "tool_result"]
