"""Reads Claude Code's logs for an audit. The texts of a conversation are only measured, never decoded."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from msgspec import DecodeError, Raw, Struct
from msgspec.json import Decoder

from pith.audit.events import RESULT, Added, Billed, Changed, Restart, SessionEvents
from pith.base.errors import PithError
from pith.conversation.usage import rate_of
from pith.transcripts.claude_code import UNIQUE_ID_CHARS
from pith.transcripts.discovery import Log
from pith.transcripts.session import Aside

# An image counts as this many characters, whatever its size as base64.
_IMAGE_CHARS = 6000
_HALF_A_PAIR = re.compile(rb"(?i)\\ud[89a-f]")
_NOTHING = Raw()
# The steps of a request that its totals leave out.
_ASIDES: dict[str | None, Aside] = {"compaction": "compaction", "advisor_message": "other"}
# How a message of the user's side starts, where what it reports may change the start of the next request.
_CAUSES = {
    "[Request interrupted": "interruption",
    "<command-name>/exit": "restart",
    "<command-name>/mcp": "change of tools",
    "<command-name>/plugin": "change of tools",
}


class _Lifetimes(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = 0


class _Counts(Struct, gc=False):
    type: str | None = None
    model: str | None = None
    input_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    cache_creation: _Lifetimes | None = None
    output_tokens: int | None = 0


class _Usage(_Counts, gc=False):
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    iterations: list[_Counts] | None = None


class _Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    tool_use_id: str = ""
    text: Raw = _NOTHING
    thinking: Raw = _NOTHING
    input: Raw = _NOTHING
    content: Raw = _NOTHING


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[_Part] | str | None = None
    usage: _Usage | None = None


class _Tool(Struct, gc=False):
    name: str = ""
    schema: Raw = _NOTHING


class _Attachment(Struct, gc=False):
    type: str = ""
    tools: Raw = _NOTHING


class _Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: datetime | None = None
    request_id: str | None = None
    is_sidechain: bool | None = False
    agent_id: str | None = None
    cwd: str | None = None
    version: str | None = None
    effort: object = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None


_decode, _decode_tools = Decoder(_Row).decode, Decoder(list[_Tool]).decode
_rate = lru_cache(64)(rate_of)


def read_claude(log: Log, problems: list[str]) -> list[SessionEvents]:
    """Read a log line by line, as far as it goes. Raises PithError."""
    reader, bad, good = _Reader(log.changed), 0, 0
    try:
        with log.path.open("rb", buffering=1 << 20) as lines:
            for line in lines:
                try:
                    row = _decode(line)
                except (DecodeError, ValueError):
                    try:
                        # Claude Code may cut a text in the middle of a character.
                        row = _decode(_HALF_A_PAIR.sub(rb"\\u002", line).decode("utf-8-sig", "replace"))
                    except DecodeError:
                        # A last line with no end is still being written.
                        bad += (b"\n" in line or b"\r" in line) and bool(line.strip())
                        continue
                good += 1
                reader.take(row)
    except OSError as error:
        raise PithError("unreadable-file", f"{log.name}: {error.strerror}") from None
    if bad:
        what = f"{bad:,} of its lines cannot be read, and are skipped" if good else "not a log of Claude Code; skipped"
        problems.append(f"{log.name}: {what}")
    return list(reader.sessions.values())


class _Reader:
    def __init__(self, changed: float) -> None:
        self.sessions: dict[str, SessionEvents] = {}
        self._time, self._version = changed, ""
        self._effort: object = None
        self._requests: dict[str, Billed] = {}
        # Those of the row before. Most rows of an answer only repeat them.
        self._counts: object = None
        self._tools: dict[str, str] = {}

    def take(self, row: _Row) -> None:
        name = (row.agent_id or "subagent") if row.is_sidechain else ""
        session = self.sessions.get(name) or self.sessions.setdefault(name, SessionEvents(is_subagent=bool(name)))
        session.folder = session.folder or row.cwd or ""
        events, message = session.events, row.message
        if row.version and row.version != self._version:
            self._version = row.version
            events.append(Changed("update of the agent"))
        if row.effort and row.effort != self._effort:
            self._effort = row.effort
            events.append(Changed("change of effort"))
        if row.subtype == "compact_boundary":
            events.append(Restart("compaction"))
        if row.attachment and row.attachment.type == "prompt_snapshot":
            with suppress(DecodeError, ValueError):  # The snapshot before a first request has no tools.
                session.offered |= {tool.name: len(tool.schema) for tool in _decode_tools(row.attachment.tools)}
        if not isinstance(message, _Message):
            return
        is_answer = row.type == "assistant"
        counts = message.id or row.uuid, row.request_id, message.usage
        if is_answer and message.usage and message.model != "<synthetic>" and counts != self._counts:
            self._counts = counts
            self._bill(session, row, message, message.usage)
        if isinstance(message.content, str):
            events.append(Added("replies" if is_answer else "prompts", len(message.content)))
            events += _causes(message.content)
            return
        for part in message.content or ():
            if part.tool_use_id:
                size = len(part.content)
                is_image = size > _IMAGE_CHARS and b'"base64"' in bytes(memoryview(part.content)[:200])
                events.append(Added(RESULT + self._tools.get(part.tool_use_id, ""), _IMAGE_CHARS if is_image else size))
            elif part.name:
                self._tools[part.id] = part.name
                session.tools.add(part.name)
                events.append(Added("calls", len(part.input)))
            elif part.type == "thinking":
                events.append(Added("thinking", len(part.thinking)))
            else:
                events.append(Added("replies" if is_answer else "prompts", len(part.text) or _IMAGE_CHARS))
                events += () if is_answer else _causes(bytes(memoryview(part.text)[1:40]).decode("latin-1"))

    def _bill(self, session: SessionEvents, row: _Row, message: _Message, usage: _Usage) -> None:
        """An answer has a row for each of its blocks, and only the last of them has the final count of its output."""
        name = message.id or row.uuid or ""
        name += "" if len(name) >= UNIQUE_ID_CHARS else f" {row.request_id}"
        steps = [(one, f"{name} {at}") for at, one in enumerate(usage.iterations or ()) if one.type in _ASIDES]
        for counts, step in (*steps, (usage, name)):
            billed = _counted(counts)
            # Some gateways give every answer the same id, and a side question copies answers under new request ids.
            billed.key = f"{step} {billed.input}"
            same_request = f"{step} {row.request_id or billed.input}"
            if known := self._requests.get(billed.key) or self._requests.get(same_request):
                known.output = max(known.output, billed.output)
                if billed.input > known.input:
                    known.key, known.input, known.cached = billed.key, billed.input, billed.cached
                    known.written, known.written_hour = billed.written, billed.written_hour
            else:
                billed.time = self._time = row.timestamp.timestamp() if row.timestamp else self._time
                billed.model, billed.aside = counts.model or message.model or "", _ASIDES.get(counts.type, "")
                billed.rate = _rate(None if counts.model else usage.speed, usage.service_tier, usage.inference_geo)
                session.events.append(billed)
            self._requests[billed.key] = self._requests[same_request] = known or billed


def _causes(text: str) -> list[Changed]:
    return [Changed(cause) for start, cause in _CAUSES.items() if text.startswith(start)]


def _counted(counts: _Counts) -> Billed:
    cached, written = counts.cache_read_input_tokens or 0, counts.cache_creation_input_tokens or 0
    hour = min(written, counts.cache_creation.ephemeral_1h_input_tokens or 0) if counts.cache_creation else 0
    return Billed(
        "", 0, "", (counts.input_tokens or 0) + cached + written, cached, written, hour, counts.output_tokens or 0
    )
