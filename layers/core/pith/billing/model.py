"""The billing model: from what a request used, estimates what it would have used with or without Pith.

The provider's usage is the starting point, and only the difference is estimated. So whatever the two requests have in
common, such as images, hidden thinking or a cache that was evicted, is counted the same in both.
"""

from typing import NamedTuple

from pith.schema.providers import Provider
from pith.schema.usage import Effect, ProviderUsage, TokenFacts

# Tokenizers differ by less than this. A larger gap is content that the client cannot count, such as an image.
_MAX_SCALE = 1.4
# A cache that served this share of what was expected is taken to have served all of it. The rest is error in the
# estimate, and counting it as misses would overstate the saving.
_WARM = 0.9


class Comparison(NamedTuple):
    """The usage of one request both ways. One of them was measured: the unshortened one in a dry run."""

    shortened: ProviderUsage
    unshortened: ProviderUsage
    effect: Effect


class _Request(NamedTuple):
    """The size of a request, and how much of it a warm cache holds, in the client's estimate."""

    size: int
    reusable: int


def compare(usage: ProviderUsage, facts: TokenFacts, rules: Provider, *, dry_run: bool = False) -> Comparison:
    """Estimate the same request unshortened. In a dry run, which sent it unshortened, estimate it shortened."""
    measured, other = _requests(facts, rules, dry_run)
    scale = min(usage.input / measured.size, _MAX_SCALE) if facts.sent and measured.size > 0 else 1.0
    size = max(0.0, usage.input + scale * (other.size - measured.size))
    if facts.moved and not (facts.cold or dry_run):
        # Pith spoiled the cache, so the measured hits say nothing of the hits that there would have been.
        cached = size - scale * (other.size - other.reusable)
    else:
        cached = usage.cached + _warmth(usage.cached, scale * measured.reusable) * scale * (
            other.reusable - measured.reusable
        )
    if facts.recall_request and not dry_run:
        # Without Pith, the request before this one would have had this one's answer.
        size = 0.0
    output = 0 if facts.recall_answer and not dry_run else usage.output
    estimate = resized(usage, size, cached, output)
    shortened, unshortened = (estimate, usage) if dry_run else (usage, estimate)
    effect = Effect(
        thinking_removed=round(scale * facts.thinking_removed),
        results_removed=round(scale * facts.results_removed),
        recalled=0 if dry_run else round(scale * facts.recalled),
        cache_lost=max(0, shortened.uncached - unshortened.uncached),
        reason=facts.reason,
    )
    return Comparison(shortened, unshortened, effect)


def estimate_usage(facts: TokenFacts, output: int, rules: Provider, *, dry_run: bool = False) -> ProviderUsage:
    """Estimate the usage of a request for which the provider reported none. What is not a hit is written."""
    request = _requests(facts, rules, dry_run)[0]
    return resized(ProviderUsage(input=1, written=1), request.size, 0 if facts.cold else request.reusable, output)


def resized(usage: ProviderUsage, size: float, cached: float, output: int) -> ProviderUsage:
    """Give a usage other counts. Its misses are written to the cache in the same share, and for as long."""
    total = max(0, round(size))
    hits = min(max(0, round(cached)), total)
    misses = (total - hits) / usage.uncached if usage.uncached else 0.0
    writes = {"written": round(usage.written * misses), "written_hour": round(usage.written_hour * misses)}
    return usage.model_copy(update={"input": total, "cached": hits, "output": output, **writes})


def without_discarded_thinking(facts: TokenFacts, rules: Provider) -> TokenFacts:
    """Count no saving on thinking where the provider may discard it."""
    if rules.reads_thinking in ("all", "with-tools") and not rules.ignored_fields:
        return facts
    shared = max(min(facts.shared, facts.shared_unshortened), facts.shared_unshortened - facts.thinking_removed)
    unchanged = {"thinking_removed": 0, "shared_unshortened": shared, "answer_unshortened": facts.answer}
    return facts.model_copy(update=unchanged)


def _requests(facts: TokenFacts, rules: Provider, dry_run: bool) -> tuple[_Request, _Request]:
    """Return the request that was sent, and then the one that it is compared with."""
    shortened = _Request(facts.sent, facts.shared + facts.answer * rules.caches_output)
    unshortened = _Request(
        facts.sent + facts.thinking_removed + facts.results_removed - facts.recalled,
        facts.shared_unshortened + facts.answer_unshortened * rules.caches_output,
    )
    if not dry_run:
        return shortened, unshortened
    # A dry run cuts nothing, so what the agent recalls in one is there either way.
    return _Request(unshortened.size + facts.recalled, unshortened.reusable + facts.recalled), shortened


def _warmth(cached: int, expected: float) -> float:
    """Return the share of the expected cache hits that came about."""
    if cached >= _WARM * expected:
        return 1.0 if cached else 0.0
    return cached / expected
