"""Runs the proxy's planner over a session's requests, to see what it would have sent for each tool result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pith.conversation.model import Block
from pith.conversation.signatures import covers_history
from pith.replay.options import ReplayOptions
from pith.replay.recorded import Request, Requests
from pith.results.plan import UNKNOWN_GAPS, PlanOptions, SentText, plan
from pith.schema.models import binds_history
from pith.transcripts import Link, Session

# Gives a chain's text for a tool result.
RunChain = Callable[[Block], str]


class ResultEdit(NamedTuple):
    """From one request on, `text` is sent for a tool result."""

    link: Link
    block: Block
    text: str


@dataclass
class ResultEdits:
    """The edits of a session, by the step whose request first had them."""

    by_step: dict[Link, list[ResultEdit]] = field(default_factory=dict)
    folds: int = 0
    # Whether a model that binds its history kept `fold` from folding.
    is_bound: bool = False


def plan_results(
    session: Session, requests: Requests, mode: str, terms: ReplayOptions, run_chain: RunChain | None = None
) -> ResultEdits:
    """Plan each request in turn, for an agent that has the recall tool. `run_chain` stands in for `tidy`."""
    edits = ResultEdits()
    recorded: dict[str, SentText] = {}
    signed = {link.message for link in session.links if any(map(covers_history, link.message.thinking))}
    for request in requests.items:
        history = session.history(request.step)[:-1]
        messages = [link.message for link in history]
        is_bound = binds_history(terms.model_of(request.step))
        may_fold = signed.isdisjoint(messages) if is_bound is None else not is_bound
        planned = plan(messages, recorded, _terms(request, mode, terms)._replace(may_fold=may_fold))
        if run_chain:
            changed = {one.key: SentText(run_chain(one.block), gaps=UNKNOWN_GAPS) for one in planned.new}
        else:
            changed = {change.key: change.sent for change in planned.tidy + planned.fold}
        recorded |= changed
        edits.by_step[request.step] = [
            ResultEdit(history[one.index], one.block, changed[one.key].text or one.block.text)
            for one in planned.results
            if one.key in changed
        ]
        edits.folds += bool(planned.fold)
        edits.is_bound |= not may_fold
    return edits


def _terms(request: Request, mode: str, terms: ReplayOptions) -> PlanOptions:
    if mode != "fold":
        return PlanOptions("tidy", "tool")
    window = terms.known_window(request.step)
    folding = PlanOptions(
        "fold", "tool", window=window, fixed_tokens=request.fixed, expired=request.expired, look_back=request.look_back
    )
    prices = terms.known_prices(request.step)
    if not prices:
        return folding
    is_for_an_hour = request.usage and request.usage.written_hour
    return folding._replace(hit=prices.hit, miss=prices.write_hour if is_for_an_hour else prices.write)
