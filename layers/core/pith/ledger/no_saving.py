"""Says why nothing was saved: what kept Pith from shortening, or what cost more than it saved."""

from collections.abc import Mapping

from pith.base.model import Record
from pith.ledger.money import Money
from pith.schema.models import BOUND_NOTICE
from pith.schema.reasons import REASONS

EXPLANATIONS = REASONS | {
    "bound-history": BOUND_NOTICE,
    "results-off": "Shortening tool results is off. Add --results fold, or set results to fold.",
    "no-fold-yet": (
        "No tool result had anything to tidy, and no fold has paid yet. Old results are folded once that saves more "
        "than the lost cache costs, which takes a longer session."
    ),
    "thinking-discarded": "The provider discards earlier thinking, so shortening it would save nothing.",
    "provider-refused": (
        "The provider refused a history with rewrites, so the session went back to its originals. "
        "Set the strategy to off for sessions on this provider."
    ),
    "not-carried": "No later request carried a rewrite to a model that reads it.",
    "nothing-seen": "Pith saw no thinking or tool result that it could shorten.",
    "recalls": "The agent recalled text that had been cut, which takes more requests and tokens.",
    "cache-lost": "Changed text missed the provider's cache, which costs more than a hit.",
    "rewriter-cost": "The rewriter was paid for its calls. distill needs none.",
    "longer": "The rewrites were longer than their originals.",
}
_MAX_BLOCK_REASONS = 3


class NoSaving(Record):
    """One reason why nothing was saved. `detail` explains it, with the fix where there is one."""

    reason: str
    detail: str


def why_no_saving(money: Money | None, blocks: Mapping[str, int], *, replaced: int, refusals: int) -> list[NoSaving]:
    """List the reasons, the weightiest first. `blocks` counts unchanged blocks by reason, the commonest first."""
    if money and money.has_changes:
        if (money.tokens_saved if money.saved is None else money.saved) > 0:
            return []
        costs = {
            "recalls": money.recalled or money.resent,
            "cache-lost": money.cache_lost,
            "rewriter-cost": money.rewriter_cost,
            "longer": min(money.thinking_removed, money.results_removed) < 0,
        }
        reasons = [reason for reason, cost in costs.items() if cost]
    elif money or (blocks and not replaced):
        reasons = ["provider-refused"] * bool(refusals) + list(money.unchanged if money else ())
        reasons += ["not-carried"] if replaced and not refusals else list(blocks)[:_MAX_BLOCK_REASONS]
        reasons = reasons or ["nothing-seen"]
    else:
        return []
    return [
        NoSaving(reason=one, detail=EXPLANATIONS.get(one, f"The reason was {one}.")) for one in dict.fromkeys(reasons)
    ]
