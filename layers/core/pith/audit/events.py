"""What an audit needs of a session: its requests, and the size of what was added to its history between them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from pith.base.ids import digest
from pith.conversation.model import Message
from pith.schema.usage import ProviderUsage
from pith.transcripts import Link, Session, read_transcript
from pith.transcripts.discovery import Log
from pith.transcripts.session import Aside, Charge

_FOLDER = re.compile(r'"(?:cwd|directory)": ?("(?:[^"\\]|\\.){1,1000}")')
_SCRIPTED_TOOL = re.compile(r"\btools\.(mcp__\w+)")
# A tool's results have the kind RESULT + the tool's name.
RESULT = "result:"
_KINDS = {"thinking": "thinking", "tool_call": "calls"}


class Billed(Struct, gc=False):
    """One request as the provider billed it. `input` includes `cached` and `written`. Copies have the same `key`."""

    key: str
    time: float
    model: str
    input: int = 0
    cached: int = 0
    written: int = 0
    written_hour: int = 0
    output: int = 0
    rate: str | None = None
    provider: str = ""
    aside: Aside = ""


class Added(Struct, gc=False):
    """Characters that were added to the history."""

    kind: str
    size: int


class Restart(NamedTuple):
    """The history starts again. What it keeps is added once more."""

    cause: str


class Changed(NamedTuple):
    """Something happened that may cost the next request its cache, though the history goes on."""

    cause: str


Event = Billed | Added | Restart | Changed


@dataclass
class SessionEvents:
    events: list[Event] = field(default_factory=list)
    folder: str = ""
    is_subagent: bool = False
    # The tools that were called, and the bytes of each definition that the log shows.
    tools: set[str] = field(default_factory=set)
    offered: dict[str, int] = field(default_factory=dict)


def read_any(log: Log, problems: list[str]) -> list[SessionEvents]:
    """Read a log of any format. Raises PithError."""
    data, folder = log.read(), log.path.parent.name
    transcript = read_transcript(data, log.name)
    problems += (warning for warning in transcript.warnings if "not JSON" in warning)
    with suppress(OSError, ValueError):
        if log.agent == "gemini":
            project = next(parent.parent for parent in log.path.parents if parent.name == "chats")
            folder = project.name
            folder = (project / ".project_root").read_text(encoding="utf-8").strip()
        elif found := _FOLDER.search(transcript.head):
            folder = json.loads(found[1])
    return [_events(session, folder, log.changed) for session in transcript.sessions]


def _events(session: Session, folder: str, changed: float) -> SessionEvents:
    result = SessionEvents(folder=folder, is_subagent="/" in session.id)
    before: Link | None = None
    key, time = "", next((step.time.timestamp() for step in session.steps if step.time), changed)
    charges, charged = defaultdict[int, list[Charge]](list), {id(one.usage) for one in session.charges}
    for charge in session.charges:
        charges[charge.place].append(charge)
    for place, link in enumerate([*session.links, None]):
        for charge in charges[place]:
            time = charge.time.timestamp() if charge.time else time
            result.events += _billed(charge.usage, charge.id, time, charge, charge.aside)
        if not link:
            break
        if place in session.changes:
            result.events.append(Changed(session.changes[place]))
        if link.parent is not before:
            result.events.append(Restart("going back" if link.parent else "compaction"))
            kept = session.history(link.parent) if link.parent else []
            result.events += (added for one in kept for added in _sizes(one.message))
        before, usage = link, link.message.usage
        if link.is_step and usage and id(usage) not in charged:
            # Ids get reused, and some formats have none. There a request is known by all the requests before it.
            first = next((block.text for block in link.message.blocks if block.text), "")
            key = digest(link.ids[-1] if link.ids else key, first, str(usage.input))
            time = link.time.timestamp() if link.time else time
            result.events += _billed(usage, key, time, link)
        result.events += _sizes(link.message)
        for call in (block.tool for block in link.message.blocks if block.kind == "tool_call" and block.tool):
            result.tools.update([call.name], _SCRIPTED_TOOL.findall(call.arguments))
    return result


def _billed(usage: ProviderUsage, key: str, time: float, by: Link | Charge, aside: Aside = "") -> Iterator[Billed]:
    """Give a request, after any summary that the provider made by itself and billed on top of it."""
    for part in filter(None, (usage.compaction, usage)):
        counts = part.input, part.cached, part.written, part.written_hour, part.output
        why = aside if part is usage else "compaction"
        yield Billed(f"{key} {counts}", time, by.model, *counts, usage.rate, by.provider, why)


def _sizes(message: Message) -> Iterator[Added]:
    for block in message.blocks:
        if block.kind == "tool_result":
            yield Added(RESULT + (block.tool.name if block.tool else ""), len(block.text))
        else:
            yield Added(
                _KINDS.get(block.kind) or ("replies" if message.role == "assistant" else "prompts"), len(block.text)
            )
