"""Anthropic's messages, which DeepSeek, vLLM and many gateways also serve."""

from collections import defaultdict

from pith.conversation.fields import Fields, fields, integer, string
from pith.conversation.thinking import StreamedText

# The field that a delta adds to, with the type of block that has it and its name there.
_GROWING = {
    "thinking": ("thinking", "thinking"),
    "signature": ("thinking", "signature"),
    "text": ("text", "text"),
    "partial_json": ("tool_use", "input"),
}


class AnthropicMessages:
    name = "messages"
    path = "/messages"
    other_paths: tuple[str, ...] = ("/messages/count_tokens",)
    history_field = "messages"

    def answers(self, response: Fields) -> dict[int, list[Fields]]:
        return {0: [{"role": "assistant", "content": response.get("content")}]}

    def stream(self) -> "_MessageStream":
        return _MessageStream()


class _MessageStream:
    def __init__(self) -> None:
        self._id: object = None
        self._usage: Fields = {}
        self._transformations: object = None
        self._blocks: defaultdict[int, Fields] = defaultdict(dict)
        self._texts: defaultdict[tuple[int, str], StreamedText] = defaultdict(StreamedText)

    def feed(self, event: Fields) -> list[int]:
        index, message = integer(event.get("index")), fields(event.get("message"))
        self._id = message.get("id", self._id)
        self._transformations = message.get("input_transformations", self._transformations)
        # Later counts are totals so far. A server may repeat the earlier ones as null or zero.
        usage = fields(message.get("usage") or event.get("usage"))
        self._usage |= {name: count for name, count in usage.items() if count}
        self._blocks[index] |= fields(event.get("content_block"))
        part, closed = fields(event.get("content_block") or event.get("delta")), False
        for source, (kind, name) in _GROWING.items():
            if text := string(part.get(source)):
                self._blocks[index].setdefault("type", kind)
                closed |= self._texts[index, name].add(text) and kind == "text"
        return [0] if closed or event.get("type") == "content_block_stop" else []

    def response(self) -> Fields:
        for (index, name), text in self._texts.items():
            self._blocks[index][name] = text.text
        content = list(self._blocks.values())
        return {
            "id": self._id,
            "content": content,
            "usage": self._usage,
            "input_transformations": self._transformations,
        }
