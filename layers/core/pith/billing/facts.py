"""Works out what Pith changed in a request, in tokens, from the sizes of its messages."""

import zlib
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pydantic import Field

from pith.base.model import Record
from pith.schema.providers import Provider
from pith.schema.usage import ProviderUsage, TokenFacts

# How many messages of other requests are remembered. A session may interleave its history with a subagent's.
_OTHER_MESSAGES = 1000


class TokenRow(NamedTuple):
    """One message, or one block of a message. `key` identifies it as the agent sent it, before Pith changed it."""

    key: str
    sent: int
    unshortened: int
    is_answer: bool = False
    # A call of the recall tool, or its result. Without Pith it would not be there.
    is_recall: bool = False


class CacheState(Record):
    """What a session's earlier requests left in the provider's cache."""

    # When the last request was made, in seconds since the epoch.
    at: float = 0.0
    # False while the provider has reported usage, and never a cached or written token.
    caches: bool = False
    # For each message, the latest request's first: a checksum of the history up to it, and its tokens as sent.
    prefixes: list[int] = Field(default_factory=list)
    sizes: list[int] = Field(default_factory=list)

    def has_expired(self, rules: Provider, now: float) -> bool:
        return bool(self.at and now - self.at > rules.cache_seconds)


def measure(
    rows: Sequence[TokenRow],
    state: CacheState | None,
    *,
    rules: Provider,
    now: float,
    usage: ProviderUsage | None = None,
    recall_answer: bool = False,
) -> tuple[TokenFacts, CacheState]:
    """Return the facts of a request that has been answered, and the state for the session's next one."""
    state = state or CacheState()
    prefixes = _prefixes(rows)
    earlier = dict(zip(state.prefixes, state.sizes, strict=False))
    seen = next((index for index, prefix in enumerate(prefixes) if prefix not in earlier), len(rows))
    moved_at = next((index for index in range(seen) if earlier[prefixes[index]] != rows[index].sent), None)
    # What comes before the last answer was the request that produced it, even where the state has been lost.
    start, end = _last_answer(rows)
    old = max(start, seen)
    answer = rows[old:end]
    is_intact = moved_at is None and all(row.sent == row.unshortened for row in answer)
    own = [row for row in rows if not row.is_recall]
    facts = TokenFacts(
        sent=sum(row.sent for row in rows),
        thinking_removed=sum(row.unshortened - row.sent for row in own if row.is_answer),
        results_removed=sum(row.unshortened - row.sent for row in own if not row.is_answer),
        recalled=sum(row.sent for row in rows if row.is_recall),
        shared=sum(row.sent for row in rows[: old if moved_at is None else moved_at]),
        shared_unshortened=_without_pith(rows[:old]),
        answer=sum(row.sent for row in answer) if is_intact else 0,
        answer_unshortened=_without_pith(answer),
        moved=moved_at is not None,
        cold=state.has_expired(rules, now) or (moved_at is not None and not state.caches),
        recall_request=start < end and all(row.is_recall for row in rows[start:]),
        recall_answer=recall_answer,
    )
    current = dict(zip(prefixes, (row.sent for row in rows), strict=True))
    current.update(list(islice((pair for pair in earlier.items() if pair[0] not in current), _OTHER_MESSAGES)))
    caches = state.caches or usage is None or bool(usage.cached or usage.written)
    return facts, CacheState(at=now, caches=caches, prefixes=list(current), sizes=list(current.values()))


def _prefixes(rows: Sequence[TokenRow]) -> list[int]:
    checksum = 0
    return [checksum := zlib.crc32(f"{row.key}\0".encode("utf-8", "surrogatepass"), checksum) for row in rows]


def _last_answer(rows: Sequence[TokenRow]) -> tuple[int, int]:
    """Find where the last answer starts and ends. It may have several rows."""
    end = len(rows)
    while end and not rows[end - 1].is_answer:
        end -= 1
    start = end
    while start and rows[start - 1].is_answer:
        start -= 1
    return start, end


def _without_pith(rows: Sequence[TokenRow]) -> int:
    return sum(row.unshortened for row in rows if not row.is_recall)
