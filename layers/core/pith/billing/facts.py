"""The one model of a provider's cache: works out, in tokens, what Pith changed in a request and what was cached."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import BaseModel, Field

from pith.schema.usage import ProviderUsage, TokenFacts


class TokenRow(NamedTuple):
    """One message, or some blocks of one. `key` identifies it as the agent sent it, before Pith changed it."""

    key: str
    sent: int
    unshortened: int
    is_answer: bool = False
    # A call of the recall tool, or its result. Without Pith it would not be there.
    is_recall: bool = False
    blocks: int = 1
    # An answer whose thinking does not reach the model cannot be served by the cache of the model's output.
    lacks_thinking: bool = False


class Prefix(NamedTuple):
    """A request up to one of its rows, with its sums. Requests share their prefixes, so a step costs what is new."""

    checksum: int = 0
    parent: "Prefix | None" = None
    row: TokenRow = TokenRow("", 0, 0)
    sent: int = 0
    without_pith: int = 0
    thinking_removed: int = 0
    recalled: int = 0
    blocks: int = 0

    def extended(self, rows: Iterable[TokenRow]) -> "Prefix":
        end = self
        for row in rows:
            own = not row.is_recall
            end = Prefix(
                zlib.crc32(f"{row.key}\0".encode("utf-8", "surrogatepass"), end.checksum),
                end,
                row,
                end.sent + row.sent,
                end.without_pith + row.unshortened * own,
                end.thinking_removed + (row.unshortened - row.sent) * (own and row.is_answer),
                end.recalled + row.sent * row.is_recall,
                end.blocks + row.blocks,
            )
        return end


class CacheState(BaseModel):
    """What a session's earlier requests left in the provider's cache."""

    # False while the provider has reported usage, and never a cached or written token.
    caches: bool = False
    # The tokens of each prefix as it was last sent, by its checksum.
    sent: dict[int, int] = Field(default_factory=dict)

    def add(self, request: Prefix) -> tuple[Prefix | None, Prefix | None]:
        """Cache a request. Return its longest prefix that was seen before, and the longest that was sent alike."""
        seen: Prefix | None = None
        end: Prefix | None = request
        while end and (known := self.sent.get(end.checksum)) != end.sent:
            seen = seen or (None if known is None else end)
            self.sent[end.checksum] = end.sent
            end = end.parent
        return seen or end, end


def measure(
    request: Prefix,
    cache: CacheState,
    *,
    fixed: int = 0,
    expired: bool = False,
    look_back: int | None = None,
    resumes: bool = True,
    usage: ProviderUsage | None = None,
) -> TokenFacts:
    """Return the facts of an answered request, and add it to the cache. `fixed` counts the system prompt and tools.

    An empty cache that `resumes` a session is taken to hold the request that produced the last answer.
    """
    answered = request
    while answered.parent and not answered.row.is_answer:
        answered = answered.parent
    asked, is_whole = answered, True
    while asked.parent and asked.row.is_answer:
        asked, is_whole = asked.parent, is_whole and not asked.row.lacks_thinking
    if resumes and not cache.sent and asked is not answered:
        cache.add(asked)
    seen, kept = cache.add(request)
    moved = seen is not kept
    shared = kept.sent if kept else 0
    if moved and kept and look_back is not None and request.blocks - kept.blocks > look_back:
        shared = 0
    is_next = seen is asked and is_whole
    answer, as_written = answered.sent - asked.sent, answered.without_pith - asked.without_pith
    is_intact = is_next and not moved and answered.thinking_removed == asked.thinking_removed
    cold = expired or (moved and not cache.caches)
    cache.caches |= usage is None or bool(usage.cached or usage.written)
    return TokenFacts.model_construct(
        sent=fixed + request.sent,
        thinking_removed=request.thinking_removed,
        results_removed=request.without_pith + request.recalled - request.sent - request.thinking_removed,
        recalled=request.recalled,
        shared=fixed + shared if kept else 0,
        shared_unshortened=fixed + seen.without_pith if seen else 0,
        answer=answer * is_intact,
        answer_unshortened=as_written * is_next,
        moved=moved,
        cold=cold,
        recall_request=request.recalled > asked.recalled and request.without_pith == asked.without_pith,
    )
