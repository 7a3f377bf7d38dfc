"""A request to a model, read for its session and the blocks of its history."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from pith.base.ids import digest, safe_id
from pith.billing.tokens import tokens
from pith.conversation.fields import fields, objects, string
from pith.conversation.model import Block, Message
from pith.conversation.prefix_cache import PrefixCache
from pith.conversation.request import HistoryEntry, RequestBody
from pith.conversation.signatures import covers_history, may_shorten, real_signatures
from pith.conversation.usage import prompt_text
from pith.conversation.wire_format import WireFormat
from pith.proxy.upstream import Upstream
from pith.results.history import History
from pith.results.markers import Recall
from pith.results.recall import recall_style
from pith.schema.models import binds_history
from pith.schema.providers import Provider, cache_rules
from pith.session.options import ProxyOptions
from pith.session.session import Session

SESSION_HEADERS = (
    "x-pith-session",
    "x-deepseek-harness-session-id",
    "x-claude-code-session-id",
    # OpenCode sends the first to its own provider only, and the next three to others. So may pi.
    "x-opencode-session",
    "x-session-id",
    "x-session-affinity",
    "x-opencode-session-id",
    "x-task-id",  # Cline
    "session-id",  # Codex
)

_CACHE_HOURS = re.compile(r'"(?:ttl|prompt_cache_retention)"\s*:\s*"(\d\d?)h"')
# The tools and the system prompt are the same at each step.
_fixed_tokens = lru_cache(maxsize=16)(tokens)


class KeyedThinking(NamedTuple):
    """A thinking block, with the index of its message and its key in the record."""

    place: int
    key: str
    block: Block


@lru_cache(maxsize=16)
def _running_thinking(provider: str, model: str) -> PrefixCache[list[KeyedThinking]]:
    """Keep the thinking of recent histories apart for each provider and model, since those decide its keys."""
    return PrefixCache()


class Conversation:
    """One request, with what its headers, its model and its provider mean for shortening it."""

    def __init__(
        self,
        upstream: Upstream,
        wire: WireFormat,
        path: str,
        headers: Mapping[str, str],
        body: RequestBody,
        options: ProxyOptions,
    ) -> None:
        self.provider, self.wire, self.body = upstream.provider, wire, body
        self._options = options
        self.model = string(body.other.get("model"))
        self.is_in_agent = bool(options.in_agent and options.in_agent(self.model))
        self.messages = [entry.message for entry in body.entries]
        self.name = next((name for header in SESSION_HEADERS if (name := headers.get(header))), None)
        self.opening = None if self.name else digest(*_opening(body.entries))[:16]
        self.session = safe_id(self.name) if self.name else f"proxy-{self.opening}"
        # What is known of the session from its earlier requests. The rewriter sets it.
        self.state = Session()
        self.strategy = headers.get("x-pith-strategy") or None
        self.results = headers.get("x-pith-results") or None
        # False for a request that only counts tokens, or has the provider compact the history.
        self.is_step = path.rstrip("/").endswith(wire.path)
        # A history that is about to be replaced by a summary is not worth a fold.
        self.is_compaction = "x-claude-code-compaction" in headers or any(
            '"compaction_trigger"' in entry.source for entry in body.entries[-1:]
        )
        self._reads = self._thinking_read(upstream.path + path)
        # With no tools, every request starts a new turn.
        self.is_discarded = self._reads == "none" or (self._reads != "all" and not body.other.get("tools"))
        # Whether the thinking in the response can be expected back in a later request.
        self.continues = self.is_step and not (self.is_discarded or "x-deepseek-harness-compact" in headers)
        self.thinking = _running_thinking(self.provider.id, self.model).over(self.messages, [], self._with_thinking)
        # Whether the model checks its reasoning against earlier messages as they were sent, so that none may change.
        by_name = binds_history(self.model)
        is_bound = any(covers_history(one.block) for one in self.thinking) if by_name is None else by_name
        self.is_bound = is_bound and not options.unchecked_signatures

    def is_signed(self, block: Block) -> bool:
        return bool(block.signatures and real_signatures(block.signatures, self.provider, self.model))

    def may_shorten(self, block: Block) -> bool:
        return may_shorten(block, self.provider, self.model, unchecked=self._options.unchecked_signatures)

    def key_of(self, block: Block) -> str:
        """Return a block's key in the record. No option changes it, so what was sent is always found again."""
        return block.signed_key if self.is_signed(block) else block.key

    @cached_property
    def history(self) -> History:
        return self.state.read(self.messages)

    @cached_property
    def recall(self) -> Recall | None:
        """How the agent that sent this request can fetch an original."""
        said = (entry.source for entry in self.body.entries if entry.message.role not in ("assistant", "tool"))
        return recall_style(self.body.tools, self._options.recall, chain([self.body.head, self.body.tail], said))

    @property
    def size(self) -> int:
        """A rough count of the request's tokens, which is enough to find its price tier."""
        return self.fixed_tokens + self.history.tokens + sum(len(one.block.text) for one in self.history.placed) // 4

    @property
    def thinking_read_from(self) -> int:
        """The index of the first message whose thinking reaches the model."""
        if self.is_discarded:
            return len(self.messages)
        users = (place for place, one in enumerate(self.messages) if one.starts_turn)
        return max(users, default=0) if self._reads == "current-turn" else 0

    @cached_property
    def fixed_tokens(self) -> int:
        """The estimated size of what the model sees beside the history."""
        return _fixed_tokens(prompt_text(self.body.other))

    @cached_property
    def cache_rules(self) -> Provider:
        """The rules of the provider's cache, with a longer lifetime where the request asks for that."""
        rules = cache_rules(self.provider.id, self.model)
        marked = "".join([self.body.head, self.body.tail, *(entry.source for entry in self.body.entries[-2:])])
        asked = (3600 * int(hours) for hours in _CACHE_HOURS.findall(marked))
        # Anthropic's look-back starts from the request's own breakpoints. Without any, a gateway decides.
        look_back = None if rules.id == "anthropic" and '"cache_control"' not in marked else rules.look_back
        return replace(rules, cache_seconds=max([rules.cache_seconds, *asked]), look_back=look_back)

    def _with_thinking(
        self, earlier: list[KeyedThinking], messages: Sequence[Message], start: int
    ) -> list[KeyedThinking]:
        return earlier + [
            KeyedThinking(place, self.key_of(block), block)
            for place, message in enumerate(messages, start)
            if message.role == "assistant"
            for block in message.thinking
        ]

    def _thinking_read(self, path: str) -> str:
        provider = self.provider
        if provider.reads_all_if:
            group, name, value = provider.reads_all_if
            if fields(self.body.other.get(group)).get(name) == value:
                return "all"
        if provider.reads_all_at and provider.reads_all_at in path:
            return "all"
        return provider.reads_thinking if self.wire.name == "chat" or provider.reads_thinking == "none" else "all"


def _opening(entries: list[HistoryEntry]) -> Iterator[str]:
    """Give what the user said before the first reply.

    Left out are the system prompt, which may tell the time, and the cache marks, which move on with every request.
    """
    for entry in entries:
        if entry.message.role == "assistant":
            return
        if entry.message.role == "user":
            if isinstance(content := entry.parse().get("content"), str):
                yield content
            for part in objects(content):
                yield str(part.get("text") or part.get("image_url") or part.get("source"))
