"""Words the figures as three lines: what was sent, what that cost, and what Pith saved or lost."""

from pith.billing.prices import dollars
from pith.ledger.money import Money


def summarize(live: Money | None, dry_run: Money | None, why_unchanged: str) -> list[str]:
    """Return the three lines. A fourth is added where there are dry runs beside live requests."""
    if not (money := live or dry_run):
        return []
    lines = [_sent(money), _spent(money), _outcome(money, why_unchanged, is_dry=not live)]
    if live and dry_run:
        spent = "" if dry_run.cost is None else f", which cost {dollars(dry_run.cost)}"
        more = f"Also {_count(dry_run.requests, 'request')} in dry runs{spent}."
        lines.append(f"{more} {_outcome(dry_run, '', is_dry=True)}")
    return lines


def _sent(money: Money) -> str:
    usage = money.usage
    cached = f" ({usage.cached / usage.input:.0%} cached)" if usage.input else ""
    tokens = f"{usage.input:,} input tokens{cached} and {usage.output:,} output tokens"
    line = f"Sent {_count(money.requests, 'request')}: {tokens}."
    if money.estimated_requests:
        which = "" if money.estimated_requests == money.requests else f" for {money.estimated_requests:,} of them"
        line += f" The provider reported no usage{which}, so that is an estimate."
    return line


def _spent(money: Money) -> str:
    unpriced = ", ".join(dict.fromkeys(one.model or "an unnamed model" for one in money.models if one.cost is None))
    if money.cost is None:
        return f"No price is known for {unpriced}, so only tokens are shown. A newer genai-prices may have one."
    line = f"That cost {'about ' if money.estimated_requests else ''}{dollars(money.cost)} at list prices"
    if money.rewriter_cost:
        line += f", and the rewriter {dollars(money.rewriter_cost)} more"
    if money.unpriced_requests:
        line += f", not counting {_count(money.unpriced_requests, 'request')} with no known price ({unpriced})"
    return f"{line}."


def _outcome(money: Money, why_unchanged: str, *, is_dry: bool) -> str:
    if not money.has_changes:
        return f"Nothing {'would have been' if is_dry else 'was'} shortened. {why_unchanged}".strip()
    subject = "Dry run: Pith would have" if is_dry else "Pith"
    share = _share(money.tokens_saved / money.unshortened.input if money.unshortened.input else None)
    gains = money.tokens_saved >= 0
    line = f"{subject} {'saved' if gains else 'added'} an estimated {abs(money.tokens_saved):,} input tokens{share}"
    if money.saved:
        joint = " and" if gains == (money.saved > 0) else ", but"
        verb = "lost " if money.saved < 0 else "" if gains else "saved "
        line += f"{joint} {verb}{dollars(abs(money.saved))}{_share(money.saved_share, ' of the bill')}"
    if money.rewriter_unpriced_tokens:
        line += f", not counting the rewriter's {money.rewriter_unpriced_tokens:,} tokens, which have no known price"
    return f"{line}."


def _share(share: float | None, of: str = "") -> str:
    return "" if share is None else f" ({abs(share):.{0 if abs(share) >= 0.1 else 1}%}{of})"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
