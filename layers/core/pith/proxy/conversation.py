"""A request to a model, read for its session and the blocks of its history."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from pith.base.ids import digest, safe_id
from pith.billing.tokens import tokens
from pith.conversation.fields import fields, objects, string
from pith.conversation.model import Block, Message
from pith.conversation.request import HistoryEntry, RequestBody
from pith.conversation.running import Running
from pith.conversation.signatures import covers_history, may_shorten, real_signatures
from pith.conversation.wire_format import WireFormat
from pith.proxy.options import ProxyOptions
from pith.proxy.upstream import Upstream
from pith.schema.providers import Provider, cache_rules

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

_HOUR_CACHE = re.compile(r'"ttl"\s*:\s*"1h"')
# The tools and the system prompt are the same at each step.
_fixed_tokens = lru_cache(maxsize=16)(tokens)


class KeyedThinking(NamedTuple):
    """A thinking block, with the index of its message and its key in the record."""

    place: int
    key: str
    block: Block


@lru_cache(maxsize=16)
def _running_thinking(provider: str, model: str) -> Running[list[KeyedThinking]]:
    """Keep the thinking of recent histories apart for each provider and model, since those decide its keys."""
    return Running()


class Conversation:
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
        self.messages = [entry.message for entry in body.entries]
        self.name = next((name for header in SESSION_HEADERS if (name := headers.get(header))), None)
        self.opening = None if self.name else digest(*_opening(body.entries))[:16]
        self.session = safe_id(self.name) if self.name else f"proxy-{self.opening}"
        self.strategy = headers.get("x-pith-strategy") or options.strategy
        self.results = headers.get("x-pith-results") or None
        # False for a request that only counts tokens, or has the provider compact the history.
        self.is_step = path.rstrip("/").endswith(wire.path)
        self._reads = self._thinking_read(upstream.path + path)
        # With no tools, every request starts a new turn.
        self.is_discarded = self._reads == "none" or (self._reads != "all" and not body.other.get("tools"))
        # Whether the thinking in the response can be expected back in a later request.
        self.continues = self.is_step and not (self.is_discarded or "x-deepseek-harness-compact" in headers)
        self.thinking = _running_thinking(self.provider.id, self.model).over(self.messages, [], self._with_thinking)

    def is_signed(self, block: Block) -> bool:
        return bool(block.signatures and real_signatures(block.signatures, self.provider, self.model))

    def may_shorten(self, block: Block) -> bool:
        return may_shorten(block, self.provider, self.model, unchecked=self._options.unchecked_signatures)

    def key_of(self, block: Block) -> str:
        """Return a block's key in the record. No option changes it, so what was sent is always found again."""
        return block.signed_key if self.is_signed(block) else block.key

    @cached_property
    def is_history_signed(self) -> bool:
        """Whether a signature covers earlier messages as they were sent, so that none of them may change."""
        return not self._options.unchecked_signatures and any(covers_history(one.block) for one in self.thinking)

    @property
    def thinking_read_from(self) -> int:
        """The index of the first message whose thinking reaches the model."""
        if self.is_discarded:
            return len(self.messages)
        users = (place for place, one in enumerate(self.messages) if one.role == "user" and not one.results)
        return max(users, default=0) if self._reads == "current-turn" else 0

    @property
    def fixed_tokens(self) -> int:
        """The estimated size of what the request holds beside its history."""
        return _fixed_tokens(self.body.head) + _fixed_tokens(self.body.tail)

    @cached_property
    def cache_rules(self) -> Provider:
        """The rules of the provider's cache, with the lifetime of an hour where the request asks for that."""
        rules = cache_rules(self.provider.id, self.model)
        marked = [self.body.head, self.body.tail, *(entry.source for entry in self.body.entries[-2:])]
        asks_for_hour = rules.cache_seconds and any(map(_HOUR_CACHE.search, marked))
        return replace(rules, cache_seconds=3600) if asks_for_hour else rules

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
