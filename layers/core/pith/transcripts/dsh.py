"""Reads the DeepSeek Harness's session logs, versions 0 to 4."""

from collections import defaultdict

from pith.conversation.fields import Fields, as_json, fields, objects, string
from pith.conversation.model import Message
from pith.transcripts import wire
from pith.transcripts.session import Session

# An `assistant/attempt` is a failed call, which is never sent again.
_MESSAGES = ("system/message", "developer/message", "user/message", "assistant/message", "tool/result")
_USAGE = "inputTokens cacheReadTokens cacheWriteTokens outputTokens"


def matches(records: list[Fields]) -> bool:
    return any(
        (record.get("type") in _MESSAGES and "data" in record)
        or (record.get("type") == "session" and "createdAt" in record)
        for record in records
    )


def read(records: list[Fields], name: str) -> list[Session]:
    logs: list[_HarnessLog] = []
    for record in records:
        if record.get("type") == "session" or not logs:
            logs.append(_HarnessLog(string(record.get("id")) or name))
            logs[-1].session.is_fork = bool(record.get("parentSession") or record.get("isSeeded"))
        logs[-1].take(record)
    return [log.session for log in logs]


class _HarnessLog:
    def __init__(self, session_id: str) -> None:
        self.session = Session(session_id)
        self._by_seq: dict[str, Message] = {}
        self._written: dict[str, Fields] = {}
        self._deltas: dict[str, list[str]] = defaultdict(list)
        self._header = self.session.add(Message("system")).message

    def take(self, record: Fields) -> None:
        kind, data = record.get("type"), fields(record.get("data"))
        if (seq := as_json(record.get("seq"))) and self._written.get(seq) == record:
            return
        self._written[seq] = record
        if kind == "request/header":
            header = fields(data.get("header"))
            preamble = self.session.read(wire.preamble(header.get("system"), header.get("tools")))
            self._header.blocks = self._header.blocks or preamble.blocks
            self.session.tools = wire.tool_names(header.get("tools")) or self.session.tools
        elif kind == "compaction/summary":
            usage, time = wire.usage(data.get("usage"), _USAGE), record.get("time")
            self.session.charge(usage, f"{data.get('compactionId')} {time}", data, time, "compaction")
        elif kind == "step/start":
            self._deltas.clear()
        elif kind in ("assistant/chunk", "reasoning-chunks"):
            self._gather({**data, "type": kind})
        elif kind in _MESSAGES:
            stored = fields(data.get("message")) or data
            message = self._answer(data, stored) if kind == "assistant/message" else self.session.read(_input(stored))
            self._place(message, stored, record)
            self._by_seq[str(record.get("seq"))] = message

    def _gather(self, entry: Fields) -> None:
        chunk = fields(entry.get("chunk"))
        if entry.get("type") == "reasoning-chunks":
            texts = entry.get("texts")
            self._deltas[str(entry.get("index"))] += map(string, texts if isinstance(texts, list) else [texts])
        elif chunk.get("type") == "reasoning-delta":
            self._deltas[str(chunk.get("index"))].append(string(chunk.get("text")))
        elif chunk.get("type") == "block-start":  # again, where a call was retried
            self._deltas.pop(str(chunk.get("index")), None)

    def _answer(self, data: Fields, stored: Fields) -> Message:
        """Read an answer with its original thinking, which is in the streamed deltas where a plugin rewrote it."""
        for entry in objects(data.get("stream")):
            self._gather(entry)
        originals = ["".join(deltas) for deltas in self._deltas.values()]
        self._deltas.clear()
        source = fields(stored.get("source"))
        state = fields(source.get("replayState"))
        is_deepseek = fields(state.get("response")).get("kind") == "deepseek-messages"
        parts, states = objects(stored.get("content")), objects(state.get("blocks"))
        if len(originals) != sum(part.get("type") == "reasoning" for part in parts):
            originals = []
        for index, part in enumerate(parts):
            if part.get("type") == "tool-call":
                parts[index] = wire.call_part(part.get("id"), part.get("name"), part.get("arguments"))
            elif part.get("type") == "reasoning":
                text, original = string(part.get("text")), originals.pop(0) if originals else ""
                entry = states[index] if index < len(states) and not is_deepseek else {}
                signature = entry.get("signature") or entry.get("thinkingSignature")
                # Deltas that are only part of the stored text come from a log that was thinned out.
                text = text if original in text else original
                parts[index] = wire.thinking_part(text, signature, string(source.get("model")))
        message = self.session.read(wire.said("assistant", parts))
        message.usage = wire.usage(data.get("usage"), _USAGE)
        return message

    def _place(self, message: Message, stored: Fields, record: Fields) -> None:
        """Add a message. Compaction and pruning put it in the place of a range of the history."""
        op, source = fields(record.get("surfaceOp")), fields(stored.get("source"))
        if op.get("op") != "replace":
            model, provider = string(source.get("model")), string(source.get("provider"))
            self.session.add(message, model, ids=[stored.get("id")], time=record.get("time"), provider=provider)
            return
        history = self.session.history()
        places: dict[Message | None, int] = {link.message: place for place, link in enumerate(history)}
        ends = [op.get("startSeq", op.get("start")), op.get("endSeq", op.get("end"))]
        start, end = (places.get(self._by_seq.get(str(seq))) for seq in ends)
        if start is None or end is None:
            self.session.add(message).is_step = False
            return
        # A replaced answer is an edit of one that is counted already.
        self.session.splice(history[start].parent, message, history[end + 1 :]).is_copy = message.role == "assistant"


def _input(stored: Fields) -> Fields:
    """Older logs hold a tool result as a part of a user message."""
    result = next((part for part in objects(stored.get("content")) if part.get("type") == "tool-result"), stored)
    if "toolCallId" in result:
        return wire.tool_result(result["toolCallId"], result.get("content"))
    return wire.said(string(stored.get("role")) or "user", stored.get("content"))
