"""Drives the session core over a log's requests, to see what it would have sent for each tool result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from pith.conversation.model import Block
from pith.conversation.signatures import covers_history
from pith.replay.extension import ExtensionReplay, SentRequest
from pith.replay.options import ReplayOptions
from pith.replay.recorded import Request, Requests
from pith.results.history import History
from pith.results.plan import PlanOptions, SentText
from pith.schema.models import binds_history
from pith.session import session as session_core
from pith.transcripts import Link, Session

# Gives a chain's text for a tool result.
RunChain = Callable[[Block], str]
# The formats of agents in which Pith can only tidy.
_WITHOUT_COMPACTION = ("codex", "gemini-cli", "kimi-code", "opencode-json", "qwen-code", "dsh")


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
    # Each step's whole request, where an extension inside the agent does the work. `by_step` is empty then.
    in_agent: dict[Link, SentRequest] = field(default_factory=dict)


def plan_in_agent(
    requests: Requests, mode: str, options: ReplayOptions, run_chain: RunChain | None, log_format: str
) -> ResultEdits:
    """Plan each request as the agent's extension would. OpenCode's cannot compact, and pi's removes no call."""
    edits = ResultEdits(is_bound=log_format in _WITHOUT_COMPACTION)
    replay = ExtensionReplay(requests, run_chain and partial(map, run_chain), removes_calls=log_format != "pi")
    for_an_hour = False
    for request in requests.items:
        for_an_hour |= bool(request.usage and request.usage.written_hour)
        planning = PlanOptions("fold" if mode == "fold" and not edits.is_bound else "tidy", "tool")
        planning = planning.priced(options.known_prices(request.step), for_an_hour=for_an_hour)
        sent = replay.send(request, planning, is_bound=bool(binds_history(options.model_of(request.step))))
        edits.in_agent[request.step] = sent
        edits.folds += sent.is_compacted
    return edits


def plan_results(
    session: Session, requests: Requests, mode: str, options: ReplayOptions, run_chain: RunChain | None = None
) -> ResultEdits:
    """Plan each request in turn, for an agent that has the recall tool. `run_chain` stands in for `tidy`."""
    edits, state = ResultEdits(), session_core.Session()
    recorded: dict[str, SentText] = {}
    signed = {link.message for link in session.links if any(map(covers_history, link.message.thinking))}
    for request in requests.items:
        history = session.history(request.step)[:-1]
        messages = [link.message for link in history]
        is_bound = binds_history(options.model_of(request.step))
        may_fold = signed.isdisjoint(messages) if is_bound is None else not is_bound
        planning = _plan_options(request, mode, options)._replace(may_fold=may_fold)
        read = History().extended(messages)
        tidied, folded = state.shorten(read, recorded, planning, run_chain=run_chain and partial(map, run_chain))
        changed = {change.key: change.sent for change in (*tidied, *folded)}
        recorded |= changed
        edits.by_step[request.step] = [
            ResultEdit(history[one.index], one.block, changed[one.key].text or one.block.text)
            for one in read.placed
            if one.key in changed
        ]
        edits.folds += bool(folded)
        edits.is_bound |= not may_fold
    return edits


def _plan_options(request: Request, mode: str, options: ReplayOptions) -> PlanOptions:
    if mode != "fold":
        return PlanOptions("tidy", "tool")
    window = options.known_window(request.step)
    folding = PlanOptions(
        "fold", "tool", window=window, fixed_tokens=request.fixed, expired=request.expired, look_back=request.look_back
    )
    for_an_hour = bool(request.usage and request.usage.written_hour)
    return folding.priced(options.known_prices(request.step), for_an_hour=for_an_hour)
