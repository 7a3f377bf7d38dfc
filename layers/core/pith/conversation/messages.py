"""Reads one message of any wire format into typed blocks. Images and other unknown parts give no block.

One reader serves all formats and both directions, so a block is recognised whatever name it comes back under.
"""

from collections.abc import Iterable, Iterator, Sequence

from pith.conversation.fields import Fields, as_json, fields, numbered, objects, string
from pith.conversation.model import Block, Message, Path, Span, ToolCall
from pith.conversation.thinking import PART_TYPES, read_thinking, whole_string

_CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use")


class Calls:
    """The tool calls of a history. Where the calls of one message share an id, their results come in the same order.

    It goes on after the `earlier` messages, which are looked at only if a result belongs to none of the later calls.
    """

    def __init__(self, earlier: Sequence[Message] = ()) -> None:
        self._earlier = earlier
        self._open: dict[str, list[ToolCall]] = {}

    def add(self, made: Sequence[ToolCall]) -> None:
        self._open |= {call.id: [] for call in made}
        for call in reversed(made):
            self._open[call.id].append(call)

    def answer(self, call_id: str, name: str = "") -> ToolCall:
        """Give the call that the next result with this id belongs to."""
        if call_id not in self._open and self._earlier:
            before = Calls()
            for message in self._earlier:
                if message.role == "assistant":
                    before.add([block.tool for block in message.blocks if block.tool])
                for call in (block.tool for block in message.results if block.tool):
                    before.answer(call.id)
            self._earlier, self._open = (), before._open | self._open
        waiting = self._open.get(call_id) or [ToolCall(call_id, name)]
        return waiting.pop() if len(waiting) > 1 else waiting[0]


def read_messages(entries: Iterable[object]) -> list[Message]:
    """Read a history, and link each tool result to its call."""
    calls = Calls()
    return [read_message(fields(entry), calls) for entry in entries]


def read_message(message: Fields, calls: Calls | None = None) -> Message:
    """Read a message, or an item of the Responses API.

    `calls` holds the tool calls so far. This message's calls are added to it, and its results are looked up.
    """
    calls = calls or Calls()
    kind, role = string(message.get("type")), string(message.get("role"))
    if role in ("tool", "function"):
        call_id = string(message.get("tool_call_id") or message.get("name"))
        call = calls.answer(call_id, string(message.get("name")))
        return Message("tool", _results(("content",), message.get("content"), call))
    if not role and kind.endswith("_call_output"):
        call_id = string(message.get("call_id"))
        return Message("tool", _results(("output",), message.get("output"), calls.answer(call_id)))
    if role == "assistant" or (not role and (kind == "reasoning" or kind.endswith("_call"))):
        made = list(_calls(message))
        calls.add(made)
        thinking, reply = read_thinking(
            message, [] if kind == "reasoning" else _texts(("content",), message.get("content"))
        )
        calling = [Block("tool_call", call.name + call.arguments, tool=call) for call in made]
        return Message("assistant", [*thinking, *_text_blocks(reply), *calling])
    blocks = []
    for index, part in numbered(message.get("content")):
        if result := fields(part.get("toolResult")):  # Bedrock
            path, call_id = ("content", index, "toolResult", "content"), string(result.get("toolUseId"))
            blocks += _results(path, result.get("content"), calls.answer(call_id))
        elif part.get("type") == "tool_result":
            call_id = string(part.get("tool_use_id"))
            call = calls.answer(call_id)
            blocks += _results(("content", index, "content"), part.get("content"), call)
    return Message(role, blocks + _text_blocks(_texts(("content",), message.get("content"))))


def _texts(path: Path, content: object) -> list[Span]:
    """Find the texts of a content field, which is a string or a list of parts."""
    if isinstance(content, str):
        return [whole_string(path, content)]
    spans = []
    for index, part in enumerate(content if isinstance(content, list) else ()):
        if isinstance(part, str):
            spans.append(whole_string((*path, index), part))
        elif isinstance(text := fields(part).get("text"), str) and part.get("type") not in PART_TYPES:
            spans.append(whole_string((*path, index, "text"), text))
    return spans


def _text_blocks(spans: list[Span]) -> list[Block]:
    return [Block("text", text) for span in spans if (text := span.text.strip() if span.start else span.text)]


def _results(path: Path, content: object, call: ToolCall) -> list[Block]:
    """Give one block for each text of a tool result."""
    # The shell tool of the Responses API gives each stream apart.
    streams = [
        whole_string((*path, index, name), text)
        for index, part in numbered(content)
        for name in ("stdout", "stderr")
        if (text := string(part.get(name)))
    ]
    return [Block("tool_result", span.value, tool=call, spans=(span,)) for span in _texts(path, content) + streams]


def _calls(message: Fields) -> Iterator[ToolCall]:
    if string(message.get("type")).endswith("_call"):
        yield _call(message.get("call_id"), message)
    if legacy := fields(message.get("function_call")):
        yield _call(legacy.get("name"), legacy)
    for call in objects(message.get("tool_calls")):
        yield _call(call.get("id"), fields(call.get("function") or call.get("custom")) or call)
    for part in objects(message.get("content")):
        if use := fields(part.get("toolUse")):  # Bedrock
            yield _call(use.get("toolUseId"), use)
        elif part.get("type") in _CALL_TYPES:
            yield _call(part.get("id"), part)


def _call(call_id: object, call: Fields) -> ToolCall:
    arguments = call.get("arguments") or call.get("input") or call.get("action")
    return ToolCall(string(call_id), string(call.get("name") or call.get("type")), as_json(arguments))
