"""Reads Claude Code's transcripts and its stream-json output. Each content block of an answer has a row of its own."""

from dataclasses import dataclass, field

from pith.conversation.fields import Fields, fields, string
from pith.conversation.model import Message
from pith.conversation.usage import read_usage
from pith.transcripts import wire
from pith.transcripts.session import Link, Session

# A message id as long as a provider's own is taken to be unique. It survives a fork that gives each row a new uuid.
UNIQUE_ID_CHARS = 16


def matches(records: list[Fields]) -> bool:
    return any(
        (record.get("type") in ("user", "assistant") and {"role", "content"} <= fields(record.get("message")).keys())
        or record.get("type") == "file-history-snapshot"
        or "leafUuid" in record
        for record in records
    )


def read(records: list[Fields], name: str) -> list[Session]:
    return RowTree(name).read(records)


@dataclass
class _Answer:
    """The answer that a session's next row may continue."""

    link: Link
    id: str
    request_id: object
    has_reused_id: bool
    texts: set[object] = field(default_factory=set)


class RowTree:
    """Builds sessions from rows that are linked by `uuid` and `parentUuid`, as Qwen Code's are too."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._sessions: dict[str, Session] = {}
        # By subagent and uuid: each row's content, and where the history ended after it.
        self._contents: dict[tuple[str, str], object] = {}
        self._heads: dict[tuple[str, str], tuple[Session, Link | None]] = {}
        self._answers: dict[str, _Answer] = {}
        self._used_ids: set[tuple[str, str]] = set()
        # By session: the last row and the messages that a compaction keeps, until its summary has been read.
        self._kept: dict[str, tuple[str, list[Link]]] = {}

    def read(self, records: list[Fields]) -> list[Session]:
        for record in records:
            agent, uuid = _subagent(record), string(record.get("uuid"))
            stored = fields(record.get("message"))
            content = stored.get("content") or stored.get("parts")
            if uuid and (agent, uuid) in self._contents and self._contents[agent, uuid] == content:
                self._update_usage(self._heads[agent, uuid][1], stored)
            elif uuid or stored or record.get("type") == "system":
                session = self._enter(record, agent)
                self.take(session, record)
                if uuid:
                    self._contents[agent, uuid], self._heads[agent, uuid] = content, (session, session.head)
        return list(self._sessions.values())

    def take(self, session: Session, record: Fields) -> None:
        """Add a row to its session."""
        stored, agent = fields(record.get("message")), _subagent(record)
        if record.get("subtype") == "compact_boundary":
            segment = fields(fields(record.get("compactMetadata")).get("preservedSegment"))
            head, tail = (self._heads.get((agent, string(segment.get(end)))) for end in ("headUuid", "tailUuid"))
            if head and tail and tail[0] is session:
                history = session.history(tail[1])
                start = next((place for place, link in enumerate(history) if link is head[1]), len(history))
                self._kept[session.id] = segment["tailUuid"], history[start:]
            session.head = None
            self._answers.pop(session.id, None)
        elif record.get("type") == "attachment" and record.get("rendered") and session.head:
            session.head.has_attachment = True
        elif record.get("subtype") == "init":
            session.tools = wire.tool_names(record.get("tools"))
        elif record.get("type") == "assistant":
            message = session.read(stored)
            message.usage = read_usage(fields(stored.get("usage")))
            self.add_answer(session, record, message, string(stored.get("id")), string(stored.get("model")))
        elif record.get("type") == "user":
            self.add_input(session, record, session.read(stored))
            if kept := self._kept.pop(session.id, None):
                session.keep(kept[1])
                self._heads[agent, kept[0]] = session, session.head

    def add_input(self, session: Session, record: Fields, message: Message) -> None:
        if not message.results:
            self._answers.pop(session.id, None)
        session.add(message, ids=[record.get("uuid")])

    def add_answer(self, session: Session, record: Fields, message: Message, message_id: str, model: str) -> None:
        answer = self._answers.get(session.id)
        if not (answer and message_id and answer.id == message_id and _continues(session, answer, record, message)):
            is_reused = (session.id, message_id) in self._used_ids
            self._used_ids.add((session.id, message_id))
            is_unique = not is_reused and (len(message_id) >= UNIQUE_ID_CHARS or record.get("requestId"))
            ids = [record.get("uuid"), message_id if is_unique else None]
            # Claude Code writes some answers itself, with no request.
            is_step = model != "<synthetic>"
            link = session.add(Message("assistant"), model if is_step else "", ids=ids, time=record.get("timestamp"))
            # A plugin's compaction writes the answers that it keeps once more, with no usage.
            link.is_copy = bool(record.get("copyOf") and not message.usage)
            link.is_step = is_step and not link.is_copy
            answer = self._answers[session.id] = _Answer(link, message_id, record.get("requestId"), is_reused)
        whole = answer.link.message
        whole.blocks += [block for block in message.blocks if (block.text, block.tool) not in answer.texts]
        answer.texts.update((block.text, block.tool) for block in message.blocks if block.text)
        whole.usage = message.usage or whole.usage

    def _enter(self, record: Fields, agent: str) -> Session:
        """Find a row's session, and go back in its history where the row does."""
        parent = self._heads.get((agent, string(record.get("parentUuid"))))
        # A resumed session goes on under a new id.
        if parent:
            session = parent[0]
        else:
            session_id = string(record.get("sessionId") or record.get("session_id")) or self._name
            session_id += f"/{agent}" if agent else ""
            is_fork = bool(agent or record.get("forkedFrom"))
            session = self._sessions.setdefault(session_id, Session(session_id, is_fork=is_fork))
        # Only a prompt can go back. The results of parallel tool calls have different parents, but are all sent.
        content = fields(record.get("message")).get("content")
        has_results = isinstance(content, list) and any(fields(part).get("type") == "tool_result" for part in content)
        is_prompt = (record.get("type") == "user" and not has_results) or record.get("subtype") == "rewind"
        if is_prompt and (parent or record.get("parentUuid", "") is None):
            session.head = parent[1] if parent else None
        return session

    def _update_usage(self, link: Link | None, stored: Fields) -> None:
        """Take the final counts from a row that was written again."""
        usage = read_usage(fields(stored.get("usage")))
        if link and link.is_step and usage and usage.output >= (link.message.usage or usage).output:
            link.message.usage = usage


def _subagent(record: Fields) -> str:
    if record.get("isSidechain"):
        return string(record.get("agentId")) or "subagent"
    return string(record.get("parent_tool_use_id"))


def _continues(session: Session, answer: _Answer, record: Fields, message: Message) -> bool:
    """Say whether a row with the last answer's id belongs to it. Some gateways give every answer the same id."""
    if record.get("requestId") != answer.request_id:
        return False
    if session.head is answer.link:
        return True
    # A tool can finish while the answer's later calls are still arriving.
    earlier = answer.link.message.usage
    if answer.has_reused_id or (earlier and message.usage and earlier.input != message.usage.input):
        return False
    return bool(answer.request_id) or all(block.kind == "tool_call" for block in message.blocks)
