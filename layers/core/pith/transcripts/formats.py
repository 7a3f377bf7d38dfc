"""Tells a transcript's format from its content, and hands it to that format's reader."""

import re
from pathlib import PurePath

from pith.base.errors import PithError
from pith.conversation.fields import Fields, objects
from pith.transcripts import (
    atif,
    blocks,
    claude_code,
    codex,
    cursor,
    dsh,
    gemini,
    kimi,
    langgraph,
    messages,
    opencode,
    pi,
    prose,
    qwen,
    swe_agent,
)
from pith.transcripts.copies import mark_copies
from pith.transcripts.foreign import describe, thinking_field
from pith.transcripts.records import to_records, to_text
from pith.transcripts.session import Session, Transcript

KNOWN = (
    "sessions of the DeepSeek Harness, Claude Code, Codex, Cursor, Gemini CLI, Kimi Code, OpenCode, pi and Qwen Code, "
    "ATIF, SWE-agent and LangGraph files, OpenAI-style and Anthropic-style messages, think tags and plain text"
)

_HEAD_CHARS = 100_000
# Each module has `matches(records)` and `read(records, name)`. The first that matches is used, so loose ones go last.
READERS = {
    "dsh": dsh,
    "codex": codex,
    "kimi-code": kimi,
    "qwen-code": qwen,
    "claude-code": claude_code,
    "pi": pi,
    "cursor": cursor,
    "atif": atif,
    "opencode-json": opencode,
    "gemini-cli": gemini,
    "langgraph": langgraph,
    "swe-agent": swe_agent,
    "messages": messages,
    "blocks": blocks,
}
# A record with one of these is a particular event, so a second line just like it is the same event written again.
_STAMPS = frozenset({"uuid", "id", "seq", "time", "timestamp"})
# What comes before JSON that was copied: a code fence, a command, a comment, or OpenCode's progress line.
_LEAD_IN = re.compile(r"\s*+(?>(?:```\w*|(?:\S*[$%>] |//)[^\n]*)\n\s*|Exporting session: \w*\s*){1,5}(?=[\[{])")
_JSON_START = re.compile(r'\s*(?:\[\s*)*\{\s*["}]|\s*\[\s*(?:"|\]\s*$)')
_NOT_PROSE = re.compile(r"\A\s*(?:<!doctype|<html|<\?xml|%PDF-|\{\\rtf)|[\x00-\x06]", re.IGNORECASE)
_DATA_SUFFIXES = (".csv", ".tsv", ".yaml", ".yml", ".toml", ".xml", ".html")


def read_transcript(data: bytes, file: str) -> Transcript:
    """Read a file's bytes. Raises PithError, naming the file, where it cannot be read or its format is unknown."""
    warnings: list[str] = []
    try:
        text = to_text(data, file, warnings)
    except PithError:
        if b"\0" in data[:1024] and not data.startswith((b"\x28\xb5", b"\x1f\x8b", b"\xff\xfe", b"\xfe\xff")):
            raise _unknown(file, "binary data") from None
        raise
    if not text.strip():
        raise PithError("empty-file", f"{file}: the file is empty")
    path = PurePath(file)
    if lead_in := _LEAD_IN.match(text, 0, 2000):
        inner = text[lead_in.end() :].rstrip().removesuffix("```").rstrip()
        text = inner if _JSON_START.match(inner) and inner.endswith(("}", "]")) else text
    if _is_json(text, path):
        try:
            name, sessions = _read_json(to_records(text, file, warnings), file)
        except RecursionError:
            raise PithError("unreadable-file", f"{file}: its JSON is nested too deeply") from None
    elif _NOT_PROSE.search(text) or path.suffix.lower() in _DATA_SUFFIXES:
        raise _unknown(file, "neither JSON nor plain text")
    else:
        name, session = prose.read(text, file, warnings)
        session.id = path.name if session.id == file else session.id
        sessions = [session]
    sessions = [
        session for session in sessions if any(block.text for link in session.links for block in link.message.blocks)
    ]
    for link in (link for session in sessions for link in session.steps):
        # A request that left neither an answer nor usage has failed.
        link.is_step = bool(link.message.usage) or any(block.text or block.signatures for block in link.message.blocks)
    transcript = Transcript(file, name, sessions, warnings, text[:_HEAD_CHARS])
    if not _has_thinking(sessions):
        warnings.append(f"{file}: read as {name}, and holds no thinking text")
    mark_copies([transcript])
    return transcript


def _is_json(text: str, path: PurePath) -> bool:
    if _JSON_START.match(text) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return True
    # The first line of a log may be torn too, as after `tail -c`.
    lines = [line for line in text.split("\n", 8)[1:8] if line.strip()]
    return len(lines) > 1 and all(line.startswith('{"') for line in lines)


def _read_json(values: list[object], file: str) -> tuple[str, list[Session]]:
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    # A list among several values is a conversation.
    records: list[Fields] = objects([{"messages": value} if isinstance(value, list) else value for value in values])
    records = [
        record
        for record, before in zip(records, [None, *records], strict=False)
        if record != before or _STAMPS.isdisjoint(record)
    ]
    name = next((name for name, reader in READERS.items() if reader.matches(records)), None)
    if not name:
        raise _unknown(file, describe(records))
    sessions: list[Session] = READERS[name].read(records, PurePath(file).name)
    if not _has_thinking(sessions) and (field := thinking_field(records)):
        raise _unknown(file, f"it resembles {name}, but has thinking under {field!r} that Pith cannot read")
    return name, sessions


def _has_thinking(sessions: list[Session]) -> bool:
    return any(block.text.strip() for session in sessions for link in session.links for block in link.message.thinking)


def _unknown(file: str, what: str) -> PithError:
    return PithError("unknown-format", f"{file}: unknown format ({what}); Pith reads {KNOWN}")
