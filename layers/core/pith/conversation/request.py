"""Reads the body of a request, and writes it again with some texts replaced and every other byte as it was.

An agent sends its whole history at each step. So each message is parsed once, and recognised by its bytes after that.
"""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pith.conversation.fields import Fields, fields, objects, string
from pith.conversation.messages import Calls, read_message
from pith.conversation.model import Block, Message, Path, Span
from pith.conversation.splice import read_value, skip_gap, splice, without_item
from pith.conversation.thinking import can_hold

# For each block of a message: the text to send in its place, or None for the original.
Texts = tuple[str | None, ...]

_REMEMBERED_HISTORIES = 32
_REMEMBERED_CHARS = 32_000_000


@dataclass(eq=False)
class HistoryEntry:
    """A message with its JSON text, which starts right after the message before it."""

    source: str
    message: Message
    _placed: tuple[list[tuple[Block, str]], Texts] | None = None
    _written: tuple[Texts, bytes] | None = None

    def parse(self) -> Fields:
        return fields(read_value(self.source, skip_gap(self.source, 0))[0])

    @cached_property
    def is_compaction(self) -> bool:
        """Whether this holds the provider's own summary of all that comes before it."""
        return '"compaction"' in self.source and re.search(r'"type"\s*:\s*"compaction"', self.source) is not None

    @cached_property
    def tool_changes(self) -> list[tuple[Fields, bool]]:
        """The tools that this message adds to those on offer, with True, or takes from them, with False."""
        if not any(sign in self.source for sign in ('"additional_tools"', '"tool_addition"', '"tool_removal"')):
            return []
        message = self.parse()
        added = message.get("tools") if message.get("type") == "additional_tools" else None
        changes = [(tool, True) for tool in _definitions(added)]
        for part in objects(message.get("content")):
            if part.get("type") in ("tool_addition", "tool_removal"):
                tool = fields(part.get("tool"))
                changes.append((fields(tool.get("definition")) or tool, part["type"] == "tool_addition"))
        return changes

    def place(self, rewrites: list[tuple[Block, str]]) -> Texts:
        """Put each rewrite at the position of its block. Return () if none can stand there."""
        if not self._placed or self._placed[0] != rewrites:
            usable = {id(block): text for block, text in rewrites if block.kind != "thinking" or can_hold(block, text)}
            self._placed = rewrites, tuple(usable.get(id(block)) for block in self.message.blocks) if usable else ()
        return self._placed[1]

    def write(self, texts: Texts) -> bytes:
        if not self._written or self._written[0] != texts:
            self._written = texts, splice(self.source, self._values(texts))
        return self._written[1]

    def _values(self, texts: Texts) -> dict[Path, str]:
        changes: defaultdict[Path, list[tuple[Span, str]]] = defaultdict(list)
        for block, text in zip(self.message.blocks, texts, strict=False):
            if text is not None:
                for span in block.spans:
                    changes[span.path].append((span, text))
        values = {}
        for path, found in changes.items():
            values[path] = found[0][0].value
            for span, text in sorted(found, key=lambda change: -change[0].start):
                values[path] = values[path][: span.start] + text + values[path][span.end :]
        return values


@dataclass
class RequestBody:
    """A request's history, its other fields, and the JSON text before and after the history."""

    entries: list[HistoryEntry] = field(default_factory=list)
    other: Fields = field(default_factory=dict)
    head: str = ""
    tail: str = ""

    @cached_property
    def tools(self) -> list[Fields]:
        """The definitions of the tools on offer, from `tools` and from the messages that add or remove some."""
        offered = {string(tool.get("name")): tool for tool in _definitions(self.other.get("tools"))}
        for entry in self.entries:
            for tool, is_added in entry.tool_changes:
                name = string(tool.get("name"))
                earlier = offered.pop(name, {})
                if is_added:
                    offered[name] = earlier | tool
        return list(offered.values())

    def without_tool(self, name: re.Pattern[str]) -> "RequestBody | None":
        """Return this body without one of its `tools`, or None if it has no tool of that name."""
        for index, tool in enumerate(objects(self.other.get("tools"))):
            if name.search(string((fields(tool.get("function")) or tool).get("name"))):
                history = f'"{uuid.uuid4()}"'
                head, _, tail = without_item(self.head + history + self.tail, "tools", index).partition(history)
                return replace(self, head=head, tail=tail)
        return None

    def write(self, texts: Mapping[int, Texts]) -> bytes:
        """Write the body with new texts for the messages at these indexes."""
        history = [entry.write(texts.get(index, ())) for index, entry in enumerate(self.entries)]
        return b"".join([self.head.encode(), *history, self.tail.encode()])


class RequestReader:
    """Reads request bodies, and remembers the latest histories."""

    def __init__(self) -> None:
        self._recent: list[tuple[list[HistoryEntry], int]] = []

    def read(self, source: str, history_field: str) -> RequestBody | None:
        """Return None for a body that holds no history. The provider will say what is wrong with it."""
        body, has_history = RequestBody(), False
        try:
            if source[position := skip_gap(source, 0)] != "{":
                return None
            while source[position := skip_gap(source, position + 1)] != "}":
                name, position = read_value(source, position)
                position = skip_gap(source, position)
                if name == history_field and source[position] == "[":
                    has_history, body.head = True, source[: position + 1]
                    body.entries, position = self._history(source, position + 1)
                    body.tail, position = source[position:], skip_gap(source, position)
                else:
                    body.other[name], end = read_value(source, position)
                    if name == history_field:  # the Responses API takes a lone prompt as a string
                        has_history, body.entries = isinstance(body.other[name], str), []
                        body.head, body.tail = source, ""
                    position = end - 1
        except (IndexError, StopIteration, TypeError, ValueError, RecursionError):
            return None
        return body if has_history else None

    def _history(self, source: str, start: int) -> tuple[list[HistoryEntry], int]:
        """Read the messages from `start`, and return where the last of them ends."""
        entries, position = self._recognise(source, start)
        calls = Calls([entry.message for entry in entries])
        while source[begin := skip_gap(source, position)] != "]":
            value, end = read_value(source, begin)
            entries.append(HistoryEntry(source[position:end], read_message(fields(value), calls)))
            position = end
        self._recent.append((entries, position - start))
        while len(self._recent) > _REMEMBERED_HISTORIES or sum(size for _, size in self._recent) > _REMEMBERED_CHARS:
            del self._recent[0]
        return entries, position

    def _recognise(self, source: str, start: int) -> tuple[list[HistoryEntry], int]:
        """Find the longest run of known messages at `start`, and forget a history that this one goes on from."""
        best: tuple[list[HistoryEntry], int] = [], start
        for index in reversed(range(len(self._recent))):
            known, size = self._recent[index]
            count, position = 0, start
            for entry in known:
                # Only an object shows by its last character that it is complete.
                if not (source.startswith(entry.source, position) and entry.source[-1] == "}"):
                    break
                count, position = count + 1, position + len(entry.source)
            if position > best[1]:
                best = known[:count], position
            if 2 * (position - start) > size:
                del self._recent[index]
                if count >= len(known) - 4:  # a cache mark may have moved off the last few
                    break
        return best


def _definitions(tools: object) -> Iterator[Fields]:
    """Give each tool's definition, with its name. A built-in tool has only a type, and a namespace holds others."""
    for tool in objects(tools):
        for one in objects(tool.get("tools")) or [tool]:
            yield {"name": one.get("type")} | (fields(one.get("function") or one.get("custom")) or one)
