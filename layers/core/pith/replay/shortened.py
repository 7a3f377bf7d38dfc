"""Recognises a session whose recorded usage had been shortened already, so that no saving is subtracted twice.

An agent's file holds the originals, while its usage is that of the requests that the proxy sent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pith.billing.model import resized
from pith.replay.recorded import Request, Requests
from pith.results.calls import is_recall_call
from pith.schema.usage import TokenFacts
from pith.transcripts import Link, Session

# A cut shows in the growth of the input only where it has this many tokens, and is this share of that growth.
_TELLING_TOKENS, _TELLING_SHARE = 100, 0.35
# The growth fits a cut where it is off by less than this share of the cut, and about this share of what is left.
_NEAR_CUT, _NEAR_REST = 0.3, 0.5
# No tokenizer counts fewer than this share of the tokens that Pith does.
_LEAST_SCALE = 0.5
_LEAST_TOKENS = 2000


def has_recalls(session: Session) -> bool:
    calls = (block.tool for message in session.messages for block in message.blocks if block.kind == "tool_call")
    return any(call and is_recall_call(call.name, call.arguments) for call in calls)


def shows_cuts(requests: Requests, facts: Sequence[TokenFacts]) -> bool:
    """Say whether the recorded input grew as if a third or more of these cuts had been made."""
    fits: list[tuple[bool, int]] = []
    by_step = {request.step: one for request, one in zip(requests.items, facts, strict=True)}
    for before, request, written in _growths(requests):
        if before and before.usage and request.usage:
            old, new = by_step[before.step], by_step[request.step]
            results, grown = new.results_removed - old.results_removed, request.usage.input - before.usage.input
            cuts = {results, results + new.thinking_removed - old.thinking_removed}
            if telling := [cut for cut in cuts if cut >= max(_TELLING_TOKENS, _TELLING_SHARE * written)]:
                fits.append((any(_fits(grown, written - cut, cut, before.usage.output) for cut in telling), max(cuts)))
    fitted = [cut for does_fit, cut in fits if does_fit]
    return bool(fitted) and (3 * len(fitted) >= len(fits) or 3 * sum(fitted) >= sum(cut for _, cut in fits))


def is_far_smaller(requests: Requests) -> bool:
    """Say whether the requests carried so much less than the file holds that something must have cut them."""
    pairs = [(one.usage.input - one.fixed, one.counted) for one in requests.items if one.usage]
    # The first request sets the size of what the file does not show, so it agrees by definition.
    recorded, counted = (sum(pair[side] - pairs[0][side] for pair in pairs) for side in (0, 1))
    return counted >= _LEAST_TOKENS and recorded < _LEAST_SCALE * counted


def without_pith(requests: Requests) -> Requests:
    """Raise each usage by all that the input has failed to grow so far. What the file does not show stays in it."""
    missing: dict[Link, int] = {}
    for before, request, written in _growths(requests):
        start, carried = (before.usage.input, missing[before.step]) if before and before.usage else (request.fixed, 0)
        missing[request.step] = carried + max(0, start + written - (request.usage.input if request.usage else 0))
    items = [
        one._replace(usage=resized(usage, usage.input + missing[one.step], usage.cached, usage.output))
        if (usage := one.usage)
        else one
        for one in requests.items
    ]
    return replace(requests, items=items, is_rebuilt=True, recorded_tokens=0)


def _fits(grown: int, expected: int, cut: int, hidden: int) -> bool:
    """`hidden` is the most that the last answer can have added to the input without the file showing it."""
    near = _NEAR_REST * abs(expected) + _TELLING_TOKENS
    return -min(near, _NEAR_CUT * cut) <= grown - expected <= min(near + hidden, _NEAR_CUT * cut)


def _growths(requests: Requests) -> Iterator[tuple[Request | None, Request, int]]:
    """Give each request with usage: the last such one in its history, itself, and the tokens written in between."""
    latest: dict[Link | None, Request | None] = {None: None}
    for request in requests.items:
        passed, link = [], request.step.parent
        while link and link not in latest:
            passed.append(link)
            link = link.parent
        before = latest[link]
        latest.update(dict.fromkeys(passed, before))
        latest[request.step] = request if request.usage else before
        if request.usage:
            yield before, request, request.counted - (before.counted if before else 0)
