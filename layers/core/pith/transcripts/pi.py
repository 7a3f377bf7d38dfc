"""Reads pi's session files: a tree of entries, or a list in version 1."""

from pith.conversation.fields import Fields, fields, integer, objects, string
from pith.schema.usage import ProviderUsage
from pith.transcripts import wire
from pith.transcripts.session import Aside, Link, Session

_CHANGES = {"context_edit": "compaction", "thinking_level_change": "change of effort"}


def matches(records: list[Fields]) -> bool:
    return any(
        (record.get("type") == "message" and "role" in fields(record.get("message")))
        or (record.get("type") == "session" and "timestamp" in record and "cwd" in record)
        for record in records
    )


def read(records: list[Fields], name: str) -> list[Session]:
    sessions: list[Session] = []
    heads: dict[str, Link | None] = {}
    # The number of links before each entry, by its id and its place, to find the messages that a compaction kept.
    counts: dict[str | int, int] = {}
    written: dict[str, Fields] = {}
    for place, record in enumerate(records):
        kind, entry_id = record.get("type"), string(record.get("id"))
        if kind == "session" or not sessions:
            is_fork = bool(record.get("parentSession") or record.get("branchedFrom"))
            sessions.append(Session(entry_id if kind == "session" and entry_id else name, is_fork=is_fork))
            heads, counts, written, start = {}, {}, {}, place
        if entry_id and written.get(entry_id) == record:
            continue
        written[entry_id] = record
        session = sessions[-1]
        if record.get("parentId", "") is None:
            session.head = None
        session.head = heads.get(string(record.get("parentId")), session.head)
        counts[entry_id] = counts[place - start] = len(session.links)
        _charge(session, record)
        if change := _CHANGES.get(string(kind)):
            session.changes[len(session.links)] = change
        elif kind == "compaction":
            kept_from = string(record.get("firstKeptEntryId")) or integer(record.get("firstKeptEntryIndex", -1))
            first = counts.get(kept_from, len(session.links))
            recent = {link.message for link in session.links[first:] if not link.is_copy}
            kept = [link for link in session.history() if link.message in recent]
            session.splice(None, wire.said("user", record.get("summary")), kept).ids = (entry_id,)
        elif kind == "message":
            _add(session, fields(record.get("message")), entry_id, record.get("timestamp"))
        elif kind in ("branch_summary", "custom_message"):
            session.add(wire.said("user", record.get("summary") or record.get("content")), ids=[entry_id])
        if entry_id:
            heads[entry_id] = session.head
    return sessions


def _add(session: Session, stored: Fields, entry_id: str, time: object) -> None:
    ids = [entry_id or time]
    role, content, model = string(stored.get("role")), stored.get("content"), string(stored.get("model"))
    if role == "toolResult":
        session.add(wire.tool_result(stored.get("toolCallId"), content), ids=ids)
    elif role == "assistant":
        message = wire.said(role, [_part(part, model) for part in objects(content)] or content)
        usage = _usage(stored)
        if stored.get("stopReason") == "error" and not usage:
            return
        answer = session.add(message, model, ids=ids, time=time, provider=string(stored.get("provider")))
        answer.message.usage = usage
    elif not stored.get("excludeFromContext"):
        session.add(wire.said("user", content or [stored.get("command"), stored.get("output")]), ids=ids)


def _charge(session: Session, record: Fields) -> None:
    """Note what pi paid for beside its answers: a summary, a tool's own model, or keeping the cache warm."""
    about, time = fields(record.get("message")) or record, record.get("timestamp")
    if about.get("role") != "assistant":
        aside: Aside = "compaction" if "summary" in about else "" if about.get("kind") == "cache_warm" else "other"
        session.charge(_usage(about), f"{record.get('id')} {time}", about, time, aside)


def _usage(stored: Fields) -> ProviderUsage | None:
    counts = fields(stored.get("usage"))
    usage = wire.usage(counts, "input cacheRead cacheWrite output")
    hour = max(0, integer(counts.get("cacheWrite1h")))
    return usage and usage.model_copy(update={"written_hour": min(hour, usage.written)})


def _part(part: Fields, model: str) -> Fields:
    if part.get("type") == "thinking":
        return wire.thinking_part(part.get("thinking"), part.get("thinkingSignature") or part.get("signature"), model)
    if part.get("type") == "toolCall":
        call = wire.call_part(part.get("id"), part.get("name"), part.get("arguments"))
        return call | {"signature": part.get("thoughtSignature")}
    # A text's signature is only the id of its message.
    return part | {"textSignature": None}
