"""Sums the tokens that were paid for, in groups that each have one price. The prices are applied when reporting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pith.billing.prices import tier_floor
from pith.ledger.lines import Row

# Counters, such as "requests" or "measured:cached", by the key of their PriceGroup.
Spend = dict[str, dict[str, int]]


class PriceGroup(NamedTuple):
    """Requests that cost the same for each token. Some prices change on the half hour, or with a request's size."""

    dry_run: bool
    half_hour: str
    tier: int
    provider: str
    model: str
    rate: str = ""

    @property
    def key(self) -> str:
        return "\t".join((f"{self.dry_run:d}{self.rate}", self.half_hour, str(self.tier), self.provider, self.model))

    @classmethod
    def parse(cls, key: str) -> "PriceGroup":
        kind, half_hour, tier, provider, model = key.split("\t", 4)
        return cls(kind[0] == "1", half_hour, int(tier), provider, model, kind[1:])


def count_spend(rows: Iterable[Row]) -> Spend:
    """Count the agent's requests, as measured and as compared, and the rewriter's calls."""
    spend: dict[str, Counter[str]] = defaultdict(Counter)

    def add(row: Row, name: str, usage: Mapping[str, Any]) -> Counter[str]:
        half_hour = f"{row['t'][:14]}{'00' if row['t'][14] < '3' else '30'}Z"
        tier = tier_floor(usage.get("input", 0))
        group = PriceGroup(bool(row.get("dryRun")), half_hour, tier, row.get("provider") or "", row.get("model") or "")
        count = spend[group._replace(rate=usage.get("rate") or "").key]
        count.update({f"{name}:{part}": tokens for part, tokens in usage.items() if tokens and type(tokens) is int})
        if compaction := usage.get("compaction"):
            # It has a size of its own, and so a price of its own.
            add(row, name, {**compaction, "rate": usage.get("rate")})
        return count

    for row in rows:
        if row["event"] == "request":
            measured = row.get("providerUsage") or {}
            count = add(row, "measured", measured)
            count.update(["requests", *(flag for flag in ("estimated", "folded", "recall") if row.get(flag))])
            effect = dict(row.get("effect") or {})
            count.update([f"reason:{reason}"] if (reason := effect.pop("reason", None)) else [])
            count.update(effect)
            add(row, "compared", row.get("comparedUsage") or measured)
        elif usage := row.get("usage"):
            add(row, "rewriter", {"input": usage.get("inputTokens") or 0, "output": usage.get("outputTokens") or 0})
    return {key: dict(count) for key, count in spend.items()}


def add_counts(tables: Iterable[Mapping[str, Mapping[str, int]]]) -> dict[str, dict[str, int]]:
    """Add up tables of counters, key by key."""
    total: dict[str, Counter[str]] = defaultdict(Counter)
    for table in tables:
        for key, count in table.items():
            total[key].update(count)
    return {key: dict(count) for key, count in total.items()}
