"""Holds a session's messages, whichever tool wrote them, and which of them each request carried."""

import contextlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from pith.conversation.fields import Fields, as_json, string
from pith.conversation.messages import Calls, read_message
from pith.conversation.model import Block, Message
from pith.conversation.signatures import may_shorten, real_signatures
from pith.schema.usage import ProviderUsage

# A request beside the conversation: for a summary, or for anything else, such as an advisor's answer.
Aside = Literal["", "compaction", "other"]


@dataclass(eq=False, repr=False)
class Link:
    """A message's place in a history. A step is the model's answer to one request."""

    message: Message
    parent: "Link | None"
    is_step: bool
    model: str = ""
    # A copy is context for later steps, but is counted where the message first appeared.
    is_copy: bool = False
    # When a step was answered, and the tool's own name for who served it, where the file records them.
    time: datetime | None = None
    provider: str = ""
    # The ids that the message keeps when it is copied into another session.
    ids: tuple[str, ...] = ()
    # Whether something that the log keeps apart was sent with it, such as a reminder.
    has_attachment: bool = False

    def may_shorten(self, block: Block) -> bool:
        return may_shorten(block, model=self.model)


@dataclass
class Charge:
    """A billed request that the file records apart from any message, after its first `place` links.

    `aside` is empty for a request of the conversation itself. Copies of a charge have the same `id`.
    """

    usage: ProviderUsage
    id: str
    place: int
    model: str
    provider: str
    time: datetime | None
    aside: Aside


@dataclass
class Session:
    """A tree of messages, since a user can go back and an agent can compact. `head` ends the current history."""

    id: str
    links: list[Link] = field(default_factory=list)
    head: Link | None = None
    # The names of the tools that the model was offered, where the file records them.
    tools: list[str] = field(default_factory=list)
    # Whether the file says that the session began as a copy of another.
    is_fork: bool = False
    # Where a format always names a session's ancestors: their ids and its own. Only relatives can share history.
    family: set[str] = field(default_factory=set)
    charges: list[Charge] = field(default_factory=list)
    # What may have cost a request its cache, by the number of links before it.
    changes: dict[int, str] = field(default_factory=dict)
    _calls: Calls = field(default_factory=Calls, repr=False)

    @property
    def steps(self) -> list[Link]:
        return [link for link in self.links if link.is_step]

    @property
    def model(self) -> str:
        """The model that answered most often."""
        models = Counter(link.model for link in self.steps if link.model)
        return max(models, key=models.__getitem__, default="")

    @property
    def messages(self) -> list[Message]:
        """The messages that count in this session, which leaves out copies."""
        return [link.message for link in self.links if not link.is_copy]

    @property
    def thinking(self) -> list[Block]:
        return [block for message in self.messages for block in message.thinking if block.text.strip()]

    @property
    def shortenable(self) -> list[Block]:
        links = (link for link in self.links if not link.is_copy)
        return [block for link in links for block in link.message.thinking if link.may_shorten(block)]

    @property
    def signed(self) -> list[Block]:
        blocks = ((block, link.model) for link in self.links if not link.is_copy for block in link.message.thinking)
        return [one for one, model in blocks if one.text.strip() and real_signatures(one.signatures, model=model)]

    def read(self, wire: Fields) -> Message:
        """Read a message in a provider's format, and link its tool results to this session's calls."""
        return read_message(wire, self._calls)

    def add(
        self,
        message: Message | Fields,
        model: str = "",
        *,
        ids: Iterable[object] = (),
        time: object = None,
        provider: str = "",
    ) -> Link:
        """Append a message to the current history. Without a model or provider, it has those of the message before."""
        message = message if isinstance(message, Message) else self.read(message)
        if self.links:
            model, provider = model or self.links[-1].model, provider or self.links[-1].provider
        link = Link(message, self.head, message.role == "assistant", model, time=_moment(time), provider=provider)
        link.ids = tuple(as_json(one) for one in ids if one)
        return self.append(link)

    def charge(self, usage: ProviderUsage | None, name: str, about: Fields, time: object, aside: Aside = "") -> None:
        """Note a billed request. Where `about` names no model and provider, it has those of the last message."""
        if not usage:
            return
        last = self.links[-1] if self.links else Link(Message(""), None, False)
        model, provider = string(about.get("model")) or last.model, string(about.get("provider")) or last.provider
        self.charges.append(Charge(usage, name, len(self.links), model, provider, _moment(time), aside))

    def history(self, end: Link | None = None) -> list[Link]:
        """List the links from the root to `end`, or to the head."""
        links = []
        link = end or self.head
        while link:
            links.append(link)
            link = link.parent
        return links[::-1]

    def splice(self, after: Link | None, summary: Message | Fields, kept: Iterable[Link] = ()) -> Link:
        """Compact the history to what came up to `after`, then `summary`, then the messages of `kept`."""
        self.head = after
        added = self.add(summary)
        added.is_step = False
        self.keep(kept)
        return added

    def keep(self, links: Iterable[Link]) -> None:
        """Append copies of earlier messages to the current history."""
        for link in links:
            self.append(Link(link.message, self.head, False, link.model, is_copy=True, provider=link.provider))

    def replace_history(self, messages: Iterable[Fields], after: Link | None = None) -> None:
        """Go on from the history that a compaction wrote out. Only its new messages, such as the summary, count."""
        known = {other_text(link.message) for link in self.history()}
        self.head = after
        for message in messages:
            link = self.add(message)
            link.is_step, link.is_copy = False, other_text(link.message) in known

    def append(self, link: Link) -> Link:
        self.head = link
        self.links.append(link)
        return link


@dataclass(frozen=True)
class Transcript:
    """What one file held."""

    file: str
    format: str
    sessions: list[Session]
    warnings: list[str]
    # The start of the file's text, where most formats name the folder that the agent ran in.
    head: str = field(default="", repr=False)


def other_text(message: Message) -> str:
    """Join all the text of a message that is not thinking."""
    return "".join(block.text for block in message.blocks if block.kind != "thinking")


def _moment(value: object) -> datetime | None:
    """Read a time in ISO 8601, or in seconds or milliseconds since 1970. One without a zone is taken as UTC."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str | datetime):
            moment = datetime.fromisoformat(str(value))
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, int | float) and value > 0:
            return datetime.fromtimestamp(value / 1000 if value > 10**11 else value, UTC)
    return None
