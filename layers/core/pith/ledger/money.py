"""Prices the ledger's token sums: what was spent, and what Pith is estimated to have saved or lost."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from pith.base.model import Record
from pith.billing.prices import Prices, find_prices
from pith.ledger.lines import Row
from pith.ledger.spend import PriceGroup, Spend, count_spend
from pith.schema.usage import BilledTokens

# Clients can make up any number of model names, and a reply has a size limit.
_MAX_MODELS = 50
_MAX_REASONS = 10
OTHERS = "(others)"


class UsageSum(BilledTokens):
    """The usage of many requests, which may pass the limit on one."""

    input: int = 0
    cached: int = 0
    written: int = 0
    written_hour: int = Field(default=0, exclude_if=lambda count: not count)
    output: int = 0


class MoneyFigures(Record):
    """Tokens and money. `usage` and `cost` are measured, and the rest is estimated. A loss is a negative saving.

    Money is in US dollars at list prices. It leaves out the `unpricedRequests`, and is null where no request has a
    price. In a dry run, the savings are those that there would have been.

    `tokensSaved` is `thinkingRemoved` + `resultsRemoved` - `recalled` - `resent`, where `resent` is the history that
    was sent once more in requests that were made only for a recall. `unchanged` counts requests by the reason why Pith
    left their tool results, or all of them, as they were.
    """

    requests: int
    estimated_requests: int
    unpriced_requests: int
    folds: int
    recalls: int
    usage: UsageSum
    unshortened: UsageSum
    tokens_saved: int
    thinking_removed: int
    results_removed: int
    recalled: int
    resent: int = 0
    cache_lost: int
    unchanged: dict[str, int] = Field(default_factory=dict)
    cost: float | None
    cost_unshortened: float | None
    saved: float | None
    saved_share: float | None


class ModelMoney(MoneyFigures):
    """One model's requests. The rewriter is not counted here."""

    provider: str | None
    model: str | None


class Money(MoneyFigures):
    """All the requests. `saved` is after `rewriterCost`, which leaves out the `rewriterUnpricedTokens`."""

    rewriter_cost: float | None
    rewriter_unpriced_tokens: int
    models: list[ModelMoney]

    @property
    def has_changes(self) -> bool:
        return any((self.thinking_removed, self.results_removed, self.recalled, self.cache_lost, self.saved))


class RequestStep(Record):
    """One request. `context` is its input with Pith, which in a dry run is the estimate. Costs are without rewriter."""

    t: str
    model: str | None
    context: int
    context_unshortened: int
    cached: int
    output: int
    cost: float | None
    cost_unshortened: float | None
    folded: bool
    recall: bool
    estimated: bool
    dry_run: bool


class _Priced(NamedTuple):
    group: PriceGroup
    counts: Mapping[str, int]
    prices: Prices | None


def to_money(spend: Spend, *, dry_run: bool = False) -> Money | None:
    """Price the live requests, or the dry runs. None means that there was no such request."""
    chosen = [(group, counts) for key, counts in spend.items() if (group := PriceGroup.parse(key)).dry_run == dry_run]
    if not any(counts.get("requests") for _, counts in chosen):
        return None
    groups = [_Priced(group, counts, _prices(group)) for group, counts in chosen]
    by_model: dict[tuple[str, str], list[_Priced]] = defaultdict(list)
    for one in groups:
        by_model[one.group.provider, one.group.model].append(one)
    used = sorted((pair for pair in by_model.items() if _sum(pair[1])["requests"]), key=_by_input)
    if len(used) > _MAX_MODELS:
        used[_MAX_MODELS - 1 :] = [(("", OTHERS), [one for _, own in used[_MAX_MODELS - 1 :] for one in own])]
    models = [
        ModelMoney(provider=provider or None, model=model or None, **_figures(own, dry_run, 0.0))
        for (provider, model), own in used
    ]
    unpriced = _usage(_sum(one for one in groups if not one.prices), "rewriter")
    rewriter_cost = _cost(groups, "rewriter")
    parts = {
        name: sum(getattr(one, name) for one in models) for name in ("thinking_removed", "results_removed", "resent")
    }
    return Money(
        **_figures(groups, dry_run, rewriter_cost) | parts,
        rewriter_cost=None if unpriced.input and not rewriter_cost else rewriter_cost,
        rewriter_unpriced_tokens=unpriced.input + unpriced.output,
        models=models,
    )


def rewriter_cost_of(spend: Spend) -> float:
    """Price the rewriter's calls, without those of dry runs."""
    groups = ((PriceGroup.parse(key), counts) for key, counts in spend.items())
    return _cost((_Priced(group, counts, _prices(group)) for group, counts in groups if not group.dry_run), "rewriter")


def to_step(row: Row) -> RequestStep:
    """Describe one `request` event."""
    dry_run = bool(row.get("dryRun"))
    groups = [_Priced(group := PriceGroup.parse(key), one, _prices(group)) for key, one in count_spend([row]).items()]
    figures = MoneyFigures(**_figures(groups, dry_run, 0.0))
    usage, removed = figures.usage, figures.thinking_removed + figures.results_removed - figures.recalled
    cost, unshortened = figures.cost, figures.cost_unshortened
    compacted = ((row.get("providerUsage") or {}).get("compaction") or {}).get("input", 0)
    size = usage.input - compacted
    return RequestStep(
        t=row["t"],
        model=row.get("model"),
        context=size - figures.tokens_saved if dry_run else size,
        # A request that only brings a recall would not be made without Pith, but its history still has a size.
        context_unshortened=size + removed
        if figures.recalls and not dry_run
        else figures.unshortened.input - compacted,
        cached=usage.cached,
        output=usage.output,
        cost=_cost(groups, "compared") if dry_run and cost is not None else cost,
        cost_unshortened=unshortened,
        folded=bool(figures.folds),
        recall=bool(figures.recalls),
        estimated=bool(figures.estimated_requests),
        dry_run=dry_run,
    )


def _prices(group: PriceGroup) -> Prices | None:
    at = datetime.fromisoformat(group.half_hour)
    return find_prices(group.model, group.provider or None, at=at, context=group.tier, rate=group.rate)


def _by_input(model: tuple[tuple[str, str], list[_Priced]]) -> tuple[int, tuple[str, str]]:
    return -_sum(model[1])["measured:input"], model[0]


def _figures(groups: Sequence[_Priced], dry_run: bool, rewriter_cost: float) -> dict[str, Any]:
    count = _sum(groups)
    shortened, unshortened = ("compared", "measured") if dry_run else ("measured", "compared")
    unpriced = sum(one.counts.get("requests", 0) for one in groups if not one.prices)
    baseline = _cost(groups, unshortened)
    saved = _rounded(baseline - _cost(groups, shortened) - rewriter_cost)
    costs = {
        "cost": _cost(groups, "measured"),
        "cost_unshortened": baseline,
        "saved": saved,
        "saved_share": round(saved / baseline, 4) + 0 if baseline else None,
    }
    tokens_saved = count[f"{unshortened}:input"] - count[f"{shortened}:input"]
    removed = {"thinking_removed": count["thinkingRemoved"], "results_removed": count["resultsRemoved"]}
    # What the parts do not explain is the requests for a recall. Without any, it is only each request's rounding.
    resent = sum(removed.values()) - count["recalled"] - tokens_saved
    if dry_run or not count["recall"] or resent < 0:
        removed[max(removed, key=lambda name: abs(removed[name]))] -= resent
        resent = 0
    reasons = [(name.removeprefix("reason:"), n) for name, n in count.most_common() if name.startswith("reason:")]
    return {
        "requests": count["requests"],
        "estimated_requests": count["estimated"],
        "unpriced_requests": unpriced,
        "folds": count["folded"],
        "recalls": count["recall"],
        "usage": _usage(count, "measured"),
        "unshortened": _usage(count, unshortened),
        "tokens_saved": tokens_saved,
        **removed,
        "recalled": count["recalled"],
        "resent": resent,
        "unchanged": dict(reasons[:_MAX_REASONS]),
        "cache_lost": count["cacheLost"],
        **(costs if unpriced < count["requests"] else dict.fromkeys(costs)),
    }


def _sum(groups: Iterable[_Priced]) -> Counter[str]:
    total: Counter[str] = Counter()
    for one in groups:
        total.update(one.counts)
    return total


def _usage(counts: Mapping[str, int], name: str) -> UsageSum:
    parts = ("input", "cached", "written", "writtenHour", "output")
    return UsageSum(**{part: counts.get(f"{name}:{part}", 0) for part in parts})


def _cost(groups: Iterable[_Priced], name: str) -> float:
    return _rounded(math.fsum(one.prices.cost(_usage(one.counts, name)) for one in groups if one.prices))


def _rounded(amount: float) -> float:
    """Round, so that the order of additions cannot turn an equal bill into a loss."""
    return round(amount, 10) + 0
