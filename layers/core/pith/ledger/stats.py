"""Builds the reply of /v1/stats from rollups."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate

from pydantic import Field

from pith.base.model import Record
from pith.ledger.failures import Cause, Failure
from pith.ledger.money import OTHERS, Money, rewriter_cost_of, to_money
from pith.ledger.no_saving import EXPLANATIONS, NoSaving, why_no_saving
from pith.ledger.rollup import Rollup, add_up
from pith.ledger.summary import summarize
from pith.ledger.survey import Survey
from pith.schema.reasons import REASONS, cause_of, describe, op_cause
from pith.schema.wire import Usage

# Callers can make up any number of strategy names, and a reply has a size limit.
_MAX_STRATEGIES = 200
_MAX_UNREADABLE = 100
_STATUSES = ("replaced", "kept", "skipped", "failed")


class Reasons(Record):
    """Counts of blocks by reason. `fallback` counts the replaced blocks for which distill stood in."""

    kept: dict[str, int]
    skipped: dict[str, int]
    failed: dict[str, int]
    fallback: dict[str, int]


class Latency(Record):
    """Percentiles of the time for a replaced, kept or failed block, by nearest rank, to two significant digits."""

    p50: int
    p90: int
    p99: int


class Tokens(Usage):
    """The rewriter's tokens over many calls, which may pass the limit on one call's usage."""

    input_tokens: int
    output_tokens: int


class Outcomes(Record):
    """Counts of blocks. `charsIn` is the size of them all, and `charsSaved` what their rewrites removed."""

    blocks: int
    replaced: int
    kept: int
    skipped: int
    failed: int
    chars_in: int
    chars_saved: int


class KindOutcomes(Outcomes):
    """The outcomes of thinking alone, or of tool results alone. `folded` counts those replaced by a fold's note."""

    undelivered: int
    folded: int


class Figures(Outcomes):
    """All the figures of blocks. `ratio` is the size of the replaced ones after over before. `usage` has dry runs."""

    undelivered: int
    chars_undelivered: int
    refusals: int
    aborted: int
    dry_runs: int
    ratio: float | None
    reasons: Reasons
    latency_ms: Latency | None
    usage: Tokens
    thinking: KindOutcomes | None = None
    results: KindOutcomes | None = None


class StrategyFigures(Figures):
    strategy: str | None


class DayOutcomes(Outcomes):
    day: str
    requests: int = 0
    tokens_saved: int = 0
    cost: float | None = None
    saved: float | None = None


class ExplainedFailure(Failure):
    detail: str


class ExplainedCause(Cause):
    """A cause of failures, with its name as `cause`, and its explanation and fix as `detail`."""

    cause: str
    detail: str


class Stats(Record):
    """The sums of the ledger. `money` and `dryRun` are null, and `summary` is empty, with no reported request.

    Unless `complete`, time ran out and whole days are missing. `unreadable` names damaged objects.
    `whyNoSaving` is empty where something was saved. `secrets` counts the blocks that were left alone for holding one.
    """

    summary: list[str] = Field(default_factory=list)
    money: Money | None = None
    dry_run: Money | None = None
    complete: bool
    events: int
    unreadable: list[str]
    totals: Figures
    strategies: list[StrategyFigures]
    days: list[DayOutcomes]
    failures: list[ExplainedFailure]
    causes: list[ExplainedCause] = Field(default_factory=list)
    explanations: dict[str, str]
    recalls: int = 0
    secrets: int = 0
    why_no_saving: list[NoSaving] = Field(default_factory=list)


def to_stats(survey: Survey[Rollup]) -> Stats:
    whole = add_up(survey.days.values())
    total = _sum(whole.counts.values())
    totals = _figures(total)
    ranked = sorted(whole.counts.items(), key=lambda pair: (-_outcomes(pair[1])["blocks"], pair[0]))
    if len(ranked) > _MAX_STRATEGIES:
        ranked[_MAX_STRATEGIES:] = [(OTHERS, _sum(count for _, count in ranked[_MAX_STRATEGIES:]))]
    idle = _figures({})
    live, dry_run = to_money(whole.spend), to_money(whole.spend, dry_run=True)
    left = dict(_sum([totals.reasons.failed, totals.reasons.skipped, totals.reasons.kept]).most_common())
    why = why_no_saving(live or dry_run, left, replaced=totals.replaced, refusals=totals.refusals)
    named = [*left, *totals.reasons.fallback, *(name for one in (live, dry_run) if one for name in one.unchanged)]
    return Stats(
        summary=summarize(live, dry_run, " ".join(one.detail for one in why)),
        why_no_saving=why,
        secrets=left.get("secret", 0),
        money=live,
        dry_run=dry_run,
        recalls=total["event:recalled"],
        causes=[_explain_cause(cause) for cause in whole.causes],
        complete=survey.complete,
        events=sum(_group(total, "event").values()),
        unreadable=survey.unreadable[:_MAX_UNREADABLE],
        totals=totals,
        strategies=[
            StrategyFigures(strategy=name or None, **dict(figures))
            for name, count in ranked
            if (figures := _figures(count)) != idle
        ],
        days=[_day(day, rollup) for day, rollup in sorted(survey.days.items()) if rollup.counts],
        failures=[_explain(failure) for failure in whole.failures],
        explanations={name: EXPLANATIONS[name] for name in named if name in EXPLANATIONS},
    )


def _day(day: str, rollup: Rollup) -> DayOutcomes:
    money = to_money(rollup.spend)
    figures = money.model_dump(include={"requests", "tokens_saved", "cost", "saved"}) if money else {}
    if figures.get("saved") is None and (paid := rewriter_cost_of(rollup.spend)):
        figures["saved"] = -paid
    return DayOutcomes(day=day, **_outcomes(*rollup.counts.values()), **figures)


def _sum(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return total


def _group(count: Mapping[str, int], kind: str) -> dict[str, int]:
    """Pick the counts named "<kind>:<name>", and return them by name, the largest first."""
    found = [(name.removeprefix(f"{kind}:"), n) for name, n in count.items() if name.startswith(f"{kind}:")]
    return dict(sorted(found, key=lambda pair: (-pair[1], pair[0])))


def _outcomes(*counts: Mapping[str, int]) -> dict[str, int]:
    sums = {name: sum(count.get(name, 0) for count in counts) for name in (*_STATUSES, "charsIn", "charsSaved")}
    return {"blocks": sum(sums[status] for status in _STATUSES), **sums}


def _figures(counts: Mapping[str, int]) -> Figures:
    count = Counter(counts)
    before, shed = count["replacedChars"], count["charsSaved"] + count["charsUndelivered"]
    results = Counter(_group(count, "result"))
    thinking = Counter({name: number - results[name] for name, number in count.items()})
    return Figures(
        thinking=_kind(thinking),
        results=_kind(results),
        **_outcomes(count),
        undelivered=count["undelivered"],
        chars_undelivered=count["charsUndelivered"],
        refusals=count["event:rewrites-refused"],
        aborted=count["aborted"],
        dry_runs=count["event:block-dry-run"] + count["event:thinking-self-test"],
        ratio=round((before - shed) / before, 4) if before else None,
        reasons=Reasons(**{kind: _group(count, kind) for kind in Reasons.model_fields}),
        latency_ms=_latency(_group(count, "ms")),
        usage=Tokens(input_tokens=count["inputTokens"], output_tokens=count["outputTokens"]),
    )


def _kind(count: Counter[str]) -> KindOutcomes:
    return KindOutcomes(**_outcomes(count), undelivered=count["undelivered"], folded=count["folded"])


def _latency(histogram: Mapping[str, int]) -> Latency | None:
    if not (bars := sorted((int(ms), n) for ms, n in histogram.items() if ms.isdecimal())):
        return None
    running = list(accumulate(n for _, n in bars))

    def percentile(rank: int) -> int:
        return next(ms for (ms, _), seen in zip(bars, running, strict=True) if seen * 100 >= running[-1] * rank)

    return Latency(p50=percentile(50), p90=percentile(90), p99=percentile(99))


def _explain(failure: Failure) -> ExplainedFailure:
    reason = "provider-refused" if failure.event == "rewrites-refused" else failure.reason
    return ExplainedFailure(**dict(failure) | {"reason": reason}, detail=_explanation(failure)[1])


def _explain_cause(cause: Cause) -> ExplainedCause:
    name, detail = _explanation(cause)
    if cause.fallback:
        detail = describe(name, "replaced") or detail
    return ExplainedCause(**dict(cause), cause=name, detail=detail)


def _explanation(failure: Failure | Cause) -> tuple[str, str]:
    """Name the cause, and say how to fix it."""
    if failure.event == "rewrites-refused":
        return "provider-refused", EXPLANATIONS["provider-refused"]
    name = op_cause(failure.reason) if failure.event == "op-skipped" else cause_of(failure.reason, failure.code)
    return name or "unknown", REASONS.get(name or "", "Run pith self-test.")
