"""Reads a copy of a response, and reports when thinking has ended. It has no say in what is relayed."""

import json
from collections.abc import Callable
from typing import NamedTuple

from pith.conversation.fields import Fields, fields, objects
from pith.conversation.messages import read_message
from pith.conversation.model import Block, Message
from pith.conversation.sse import EventReader
from pith.conversation.usage import read_usage
from pith.conversation.wire_format import WireFormat


class FinishedThinking(NamedTuple):
    """All the finished thinking of one choice so far. It takes the place of earlier reports on that choice."""

    choice: int
    blocks: list[Block]
    message_id: object


class Watcher:
    """Reads a response that is streamed or not. It goes by the body, since content types are not always true."""

    def __init__(self, wire: WireFormat, tell: Callable[[FinishedThinking], None]) -> None:
        self._wire = wire
        self._tell = tell
        self._held = bytearray()
        self._is_json = False
        self._events: EventReader | None = None
        self._stream = wire.stream()
        self._ended: dict[int, None] = {}
        self._whole: Fields = {}

    def feed(self, chunk: bytes) -> None:
        if not self._events:
            self._held += chunk
            if self._is_json or not (opening := self._held.lstrip(b" \t\r\n\xef\xbb\xbf")):
                return
            self._is_json = opening.startswith(b"{")
            if self._is_json:
                return
            self._events, chunk = EventReader(), bytes(self._held)
        for data in self._events.feed(chunk):
            self._event(data)

    def end(self) -> None:
        """Note that the body is whole. Thinking that an error cut short has not ended."""
        if self._events:
            for data in [*self._events.end(), b"[DONE]"]:
                self._event(data)
        else:
            self._whole = _object(bytes(self._held))
            self._report(self._whole, list(self._wire.answers(self._whole)))

    def answer(self) -> Message:
        """Return all that the model has written so far, with the usage that the provider has reported."""
        response = self._stream.response() if self._events else self._whole
        written = [read_message(one) for answer in self._wire.answers(response).values() for one in answer]
        blocks = [block for message in written for block in message.blocks]
        return Message("assistant", blocks, read_usage(fields(response.get("usage"))))

    def reports_changed_prefix(self) -> bool:
        """Say whether the provider found earlier reasoning invalid, because what came before it had changed."""
        response = self._stream.response() if self._events else self._whole
        reasons = (one.get("reason") for one in objects(response.get("input_transformations")))
        return any(reason in ("prefix_mismatch", "prefix_binding_mismatch") for reason in reasons)

    def _event(self, data: bytes) -> None:
        ended = list(self._ended) if data.startswith(b"[DONE]") else self._stream.feed(_object(data))
        if ended:
            self._ended |= dict.fromkeys(ended)
            self._report(self._stream.response(), ended)

    def _report(self, response: Fields, choices: list[int]) -> None:
        answers = self._wire.answers(response)
        for choice in choices:
            thinking = [block for message in answers.get(choice, ()) for block in read_message(message).thinking]
            if blocks := [block for block in thinking if block.is_whole or block.signatures]:
                self._tell(FinishedThinking(choice, blocks, response.get("id")))


def _object(data: bytes) -> Fields:
    try:
        return fields(json.loads(data.decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError):
        return {}
