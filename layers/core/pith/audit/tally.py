"""Splits the cost of each request of a session into its parts."""

from collections import defaultdict
from collections.abc import Container
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pith.audit.events import Added, Billed, Restart, SessionEvents
from pith.billing.prices import Prices, find_prices, tier_floor
from pith.schema.providers import Provider, cache_rules, host_named

# Sums, each under the name of its table and then its place in that table.
Sums = defaultdict[tuple[str, ...], float]
_SHORT, _LONG = 300, 3600
# The bytes of a tool's definition for 1,000 tokens.
_BYTES_PER_THOUSAND = 4000


class Scope(NamedTuple):
    """Which requests count: those of this agent from a time on, but not the `copies` that another log has too."""

    agent: str
    since: float
    copies: Container[str] = ()


@lru_cache(maxsize=4096)
def _terms(
    model: str, provider: str, rate: str | None, tier: int, half_hour: int
) -> tuple[Prices | None, Provider, str]:
    at, host = datetime.fromtimestamp(half_hour * 1800, UTC), host_named(provider, model).id
    return find_prices(model, host, at=at, context=tier, rate=rate), cache_rules(host, model), at.date().isoformat()


def tally(session: SessionEvents, scope: Scope, sums: Sums) -> list[str]:
    """Add a session to the sums, and return the keys of all its requests but the copies."""
    requests = [event for event in session.events if isinstance(event, Billed) and event.input and not event.aside]
    # Few logs show the system prompt and the tools. They are at most the session's smallest request.
    fixed = min((request.input for request in requests), default=0)
    history, keys, is_counted = _History(sums), [], False
    previous: Billed | None = None
    cause, is_long, before = "", False, sums["thousand", scope.agent]
    for event in session.events:
        if isinstance(event, Added):
            history.add(event)
        elif not isinstance(event, Billed):
            cause = cause if cause == "compaction" else event.cause
            if isinstance(event, Restart):
                history.restart()
        elif event.input or event.output:
            # A fork may give its copies a new time, so a request that is too old must be known too.
            if event.key not in scope.copies:
                keys.append(event.key)
                if event.time >= scope.since:
                    is_counted = True
                    history.charge(_add(event, previous, cause, fixed, is_long, session, scope.agent, sums))
            if not event.aside:
                previous, cause = event, ""
                is_long = bool(event.written_hour) if event.written else is_long
            elif event.aside == "compaction":
                cause = "compaction"
    history.restart()
    for tool in session.tools if is_counted else ():
        sums["called", scope.agent, tool] = 1
    for tool, size in session.offered.items() if is_counted else ():
        sums["offered", scope.agent, tool] += size / _BYTES_PER_THOUSAND * (sums["thousand", scope.agent] - before)
    return keys


def _add(
    request: Billed,
    previous: Billed | None,
    cause: str,
    fixed: int,
    was_long: bool,
    session: SessionEvents,
    agent: str,
    sums: Sums,
) -> float:
    """Add one request to the sums, and return what it paid for reading history."""
    model, cached, uncached = request.model, request.cached, request.input - request.cached
    prices, rules, day = _terms(
        model, request.provider, request.rate, tier_floor(request.input), int(request.time // 1800)
    )
    group = agent, model, session.folder
    sums["requests", *group] += not request.aside
    sums["input", *group] += request.input
    sums["output", *group] += request.output
    if not prices:
        sums["unpriced", *group] += 1
        return 0
    hit, output = prices.hit / 1e6, request.output * prices.output / 1e6
    misses = prices.miss_cost(uncached, request.written, request.written_hour)
    cost = cached * hit + misses + output
    sums["cost", *group] += cost
    sums["day", day] += cost
    if request.aside == "compaction":
        sums["miss", "compaction"] += cost
        return 0
    sums["part", "output"] += output
    if request.aside:
        sums["part", "newInput"] += cost - output
        return 0

    # The tokens that the request before had sent, and that the cache did not serve.
    lost = max(0, min(previous.input, request.input) - cached) if previous else 0
    pause, for_each_miss = request.time - previous.time if previous else 0, misses / (uncached or 1)
    has_expired = pause > max(rules.cache_seconds, _LONG * was_long)
    if has_expired:
        sums["part", "expired"] += lost * for_each_miss
    elif lost and previous:
        change = "change of model" if previous.model != model else "change of speed" * (previous.rate != request.rate)
        sums["miss", cause if cause == "compaction" else change or cause or "unknown"] += lost * for_each_miss
    sums["part", "newInput"] += misses - lost * for_each_miss
    sums["part", "fixedPrompt"] += min(cached, fixed) * hit
    sums["thousand", agent] += 1000 * (hit if cached else for_each_miss)

    if rules.id == "anthropic" and (cached or request.written):
        # The same request under each lifetime of the cache. They differ where the pause lies between the two.
        is_between = _SHORT < pause <= _LONG
        to_write = cached if is_between and was_long else 0
        to_read = min(lost, request.written) if is_between and not was_long else 0
        short = (cached - to_write) * hit + prices.miss_cost(uncached + to_write, request.written + to_write, 0)
        written = request.written - to_read
        long = (cached + to_read) * hit + prices.miss_cost(uncached - to_read, written, written)
        whose = "subagents" if session.is_subagent else "main"
        sums["lifetime", agent, whose, "5m"] += cost - output - short
        sums["lifetime", agent, whose, "1h"] += cost - output - long
    return max(0, cached - fixed) * hit


class _History:
    """Shares what was paid for reading a history among its kinds, by their sizes at each request."""

    def __init__(self, sums: Sums) -> None:
        self._sums = sums
        # For each kind: its size, and what that would have cost so far had all of it been there from the start.
        self._sizes: defaultdict[str, int] = defaultdict(int)
        self._before: defaultdict[str, float] = defaultdict(float)
        self._size, self._per_character = 0, 0.0

    def add(self, added: Added) -> None:
        self._size += added.size
        self._sizes[added.kind] += added.size
        self._before[added.kind] += added.size * self._per_character

    def charge(self, cost: float) -> None:
        if not self._size:
            self.add(Added("prompts", 1))
        self._per_character += cost / self._size

    def restart(self) -> None:
        for kind, size in self._sizes.items():
            self._sums["history", kind] += size * self._per_character - self._before[kind]
        self._sizes.clear()
        self._before.clear()
        self._size, self._per_character = 0, 0.0
