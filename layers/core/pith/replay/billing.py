"""Works out what a session's requests would have carried and cost with Pith.

A replay is a dry run after the fact: each request's token facts go through the billing model that stats use.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pith.billing.facts import CacheState, Prefix, measure
from pith.billing.model import compare, estimate_usage, resized
from pith.conversation.model import Block
from pith.replay.options import ReplayOptions
from pith.replay.recorded import Request, Requests
from pith.replay.tool_results import ResultEdit, ResultEdits
from pith.schema.providers import Provider
from pith.schema.usage import ProviderUsage, TokenFacts
from pith.session.rows import token_rows
from pith.transcripts import Link, Session


@dataclass(frozen=True)
class Arm:
    """A form of the thinking: the text that is sent for each block, and the rewriter's input and output tokens."""

    name: str
    texts: Mapping[str, str] = field(default_factory=dict)
    usage: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # Whether a block is shortened only once a fold has moved the prefix before it.
    waits_for_fold: bool = False


@dataclass
class Bill:
    """The size of each step's request, and the sums of tokens and of US dollars by what they were paid for."""

    contexts: list[int] = field(default_factory=list)
    tokens: dict[str, float] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return sum(self.costs.values())

    def steps_in(self, window: int) -> int | None:
        """Count the steps that fit. A session that ends sooner is taken to go on growing at its mean rate."""
        for step, size in enumerate(self.contexts):
            if size > window:
                return step
        # A step that shrinks the context is a compaction, a fold, or the user going back.
        growth = [after - before for before, after in itertools.pairwise(self.contexts) if after > before]
        if not growth:
            return None
        return len(self.contexts) + int((window - self.contexts[-1]) * len(growth) / sum(growth))


def token_facts(requests: Requests, arm: Arm, edits: ResultEdits | None = None) -> list[TokenFacts]:
    """Work out what the arm changes in each request."""
    histories = _Histories(requests, arm)
    if edits and edits.in_agent:
        return [_beside(histories.send(one, ()), edits.in_agent[one.step].facts) for one in requests.items]
    return [histories.send(one, edits.by_step[one.step] if edits else ()) for one in requests.items]


def _beside(raw: TokenFacts, sent: TokenFacts) -> TokenFacts:
    """Join the facts of a request as it was recorded with those of the one that the extension would have sent."""
    own = {"sent": sent.sent, "shared": sent.shared, "answer": sent.answer, "moved": sent.moved}
    return raw.model_copy(update=own | {"results_removed": raw.sent - sent.sent})


def bill(session: Session, requests: Requests, facts: Sequence[TokenFacts], arm: Arm, options: ReplayOptions) -> Bill:
    """Price each request as the arm would have sent it, and the rewriter's calls."""
    result = Bill([], dict.fromkeys(("hit", "miss", "output"), 0.0), dict.fromkeys(("hit", "miss", "output"), 0.0))
    shows_cache = requests.shows_cache
    for request, one in zip(requests.items, facts, strict=True):
        step, rules = request.step, options.rules_of(request.step)
        unshortened = _unshortened(request, one, rules, requests, shows_cache)
        usage = compare(unshortened, one, rules, dry_run=True).shortened
        # An estimate can pass the model's window, but a real request cannot, and so never pays a higher tier for that.
        size = usage.input if request.usage else min(usage.input, options.window_of(step))
        prices, evicted = options.prices_of(step, size), usage.cached * options.cold
        hit_cost, miss_cost = prices.input_costs(usage)
        result.contexts.append(usage.input)
        parts = [
            ("hit", usage.cached - evicted, hit_cost * (1 - options.cold)),
            ("miss", usage.uncached + evicted, miss_cost + evicted * prices.write / 1e6),
            ("output", usage.output, usage.output * prices.output / 1e6),
        ]
        if extra := usage.compaction:
            prices = options.prices_of(step, extra.input)
            costs = (*prices.input_costs(extra), extra.output * prices.output / 1e6)
            parts += zip(("hit", "miss", "output"), (extra.cached, extra.uncached, extra.output), costs, strict=True)
        for name, count, cost in parts:
            result.tokens[name] += count
            result.costs[name] += cost
    # A block that recurs in a session gets its stored verdict, and is paid for once.
    calls = [arm.usage.get(text, (0, 0)) for text in dict.fromkeys(block.text for block in session.shortenable)]
    read, written = sum(call[0] for call in calls), sum(call[1] for call in calls)
    result.tokens |= {"rewriter_input": read, "rewriter_output": written}
    result.costs["rewriter"] = (read * options.rewriter.miss + written * options.rewriter.output) / 1e6
    return result


def _unshortened(
    request: Request, facts: TokenFacts, rules: Provider, requests: Requests, shows_cache: bool
) -> ProviderUsage:
    """Return the recorded usage. What the file leaves out, the cache's part or all of it, is estimated."""
    recorded = request.usage
    if recorded and shows_cache and not requests.is_rebuilt:
        return recorded
    estimate = estimate_usage(facts, sum(requests.sizes[request.step.message]), rules, dry_run=True)
    if not recorded:
        return estimate
    cached = recorded.input * estimate.cached // max(estimate.input, 1)
    if shows_cache:
        return resized(recorded, recorded.input, max(cached, recorded.cached), recorded.output)
    return recorded.model_copy(update={"cached": cached, "written": recorded.input - cached})


class _Histories:
    """Sizes each request as an arm would have sent it, in time that grows with the number of messages."""

    def __init__(self, requests: Requests, arm: Arm) -> None:
        self._reads = requests.reads
        self._arm = arm
        self._results: dict[Block, str] = {}
        self._after_a_fold: set[Link] = set()
        # The history up to a message, with or without the thinking of its last turn.
        self._prefixes: dict[tuple[Link, bool], Prefix] = {}
        self._cache = CacheState()

    def send(self, request: Request, edits: Sequence[ResultEdit]) -> TokenFacts:
        end = request.step.parent
        self._results.update((one.block, one.text) for one in edits)
        sent_before = (one.link for one in edits if {(one.link, False), (one.link, True)} & self._prefixes.keys())
        if moved := next(sent_before, None):
            self._prefixes.clear()
            self._after_a_fold.update(itertools.takewhile(lambda link: link is not moved, _ancestors(end)))
        return measure(
            self._prefix(end),
            self._cache,
            fixed=request.fixed,
            expired=request.expired,
            look_back=request.look_back,
            # A history that was copied from another session may well be in the cache. The usage shows that.
            resumes=bool(request.usage and request.usage.cached),
        )

    def _prefix(self, link: Link | None) -> Prefix:
        reads, missing = self._reads != "none", []
        while link and (link, reads) not in self._prefixes:
            missing.append((link, reads))
            reads &= not (self._reads == "current-turn" and link.message.starts_turn)
            link = link.parent
        prefix = self._prefixes[link, reads] if link else Prefix()
        for link, reads in reversed(missing):
            rows = token_rows(link.message, self._texts(link), reads_thinking=reads)
            prefix = self._prefixes[link, reads] = prefix.extended(rows)
        return prefix

    def _texts(self, link: Link) -> list[str | None]:
        thinking = {} if self._arm.waits_for_fold and link not in self._after_a_fold else self._arm.texts
        return [
            thinking.get(block.text) if thinking and link.may_shorten(block) else self._results.get(block)
            for block in link.message.blocks
        ]


def _ancestors(link: Link | None) -> Iterator[Link]:
    while link:
        yield link
        link = link.parent
