"""Works out what a session's requests would have carried and cost with Pith.

A replay is a dry run after the fact: each request's token facts go through the billing model that stats use.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pith.billing.model import compare, estimate_usage, resized
from pith.billing.tokens import tokens
from pith.conversation.model import Block
from pith.replay.options import ReplayOptions
from pith.replay.recorded import Request, Requests, Size, starts_turn
from pith.replay.tool_results import ResultEdit, ResultEdits
from pith.schema.providers import Provider
from pith.schema.usage import ProviderUsage, TokenFacts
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
    return [histories.send(one, edits.by_step[one.step] if edits else ()) for one in requests.items]


def bill(session: Session, requests: Requests, facts: Sequence[TokenFacts], arm: Arm, terms: ReplayOptions) -> Bill:
    """Price each request as the arm would have sent it, and the rewriter's calls."""
    result = Bill([], dict.fromkeys(("hit", "miss", "output"), 0.0), dict.fromkeys(("hit", "miss", "output"), 0.0))
    shows_cache = requests.shows_cache
    for request, one in zip(requests.items, facts, strict=True):
        step, rules = request.step, terms.rules_of(request.step)
        unshortened = _unshortened(request, one, rules, requests, shows_cache)
        usage = compare(unshortened, one, rules, dry_run=True).shortened
        # An estimate can pass the model's window, but a real request cannot, and so never pays a higher tier for that.
        size = usage.input if request.usage else min(usage.input, terms.window_of(step))
        prices, evicted = terms.prices_of(step, size), usage.cached * terms.cold
        hit_cost, miss_cost = prices.input_costs(usage)
        result.contexts.append(usage.input)
        parts = [
            ("hit", usage.cached - evicted, hit_cost * (1 - terms.cold)),
            ("miss", usage.uncached + evicted, miss_cost + evicted * prices.write / 1e6),
            ("output", usage.output, usage.output * prices.output / 1e6),
        ]
        if extra := usage.compaction:
            prices = terms.prices_of(step, extra.input)
            costs = (*prices.input_costs(extra), extra.output * prices.output / 1e6)
            parts += zip(("hit", "miss", "output"), (extra.cached, extra.uncached, extra.output), costs, strict=True)
        for name, count, cost in parts:
            result.tokens[name] += count
            result.costs[name] += cost
    # A block that recurs in a session gets its stored verdict, and is paid for once.
    calls = [arm.usage.get(text, (0, 0)) for text in dict.fromkeys(block.text for block in session.shortenable)]
    read, written = sum(call[0] for call in calls), sum(call[1] for call in calls)
    result.tokens |= {"rewriter_input": read, "rewriter_output": written}
    result.costs["rewriter"] = (read * terms.rewriter.miss + written * terms.rewriter.output) / 1e6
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


class _Total(NamedTuple):
    """The tokens of a history, what is removed from it, and where its last turn starts."""

    size: Size = Size()
    thinking_removed: int = 0
    results_removed: int = 0
    turn: Link | None = None

    @property
    def unshortened(self) -> int:
        return sum(self.size)

    @property
    def sent(self) -> int:
        return self.unshortened - self.thinking_removed - self.results_removed


class _Histories:
    """Follows the provider's cache, with and without the arm, in time that grows with the number of messages.

    A request hits the cache for the longest run of whole messages that an earlier request began with.
    """

    def __init__(self, requests: Requests, arm: Arm) -> None:
        self._requests = requests
        self._arm = arm
        self._removed: dict[Block, int] = {}
        self._after_a_fold: set[Link] = set()
        self._totals: dict[Link | None, _Total] = {None: _Total()}
        # The ends of the histories that the cache holds unshortened, and as the arm sends them.
        self._cached: set[Link | None] = set()
        self._cached_shortened: set[Link | None] = set()

    def send(self, request: Request, edits: Sequence[ResultEdit]) -> TokenFacts:
        end, fixed = request.step.parent, request.fixed
        has_hits = bool(request.usage and request.usage.cached)
        is_warm = has_hits or bool(self._cached)
        self._apply(edits, end, request.look_back)
        if has_hits and not self._cached:
            # A history that was copied from another session may well be in the cache. The usage will show.
            copied = [None, *(link for link in _ancestors(end) if link.is_copy)]
            self._cached.update(copied)
            self._cached_shortened.update(copied)
        shared, answer = self._reuse(end, self._cached)
        shared_shortened, answer_shortened = self._reuse(end, self._cached_shortened)
        total, before = self._total(end), self._total(shared)
        answer_size = self._total(answer).unshortened - before.unshortened if answer else 0
        is_intact = answer and answer is answer_shortened and self._total(answer).sent - before.sent == answer_size
        return TokenFacts.model_construct(
            sent=fixed + total.sent,
            thinking_removed=total.thinking_removed,
            results_removed=total.results_removed,
            shared=fixed * is_warm + self._total(shared_shortened).sent,
            shared_unshortened=fixed * is_warm + before.unshortened,
            answer=answer_size if is_intact else 0,
            answer_unshortened=answer_size,
            moved=shared is not shared_shortened,
            cold=request.expired,
        )

    def _apply(self, edits: Sequence[ResultEdit], end: Link | None, look_back: int | None) -> None:
        """Change the results. Whatever follows one that was sent before is no longer in the cache."""
        self._removed.update((one.block, tokens(one.block.text) - tokens(one.text)) for one in edits)
        if moved := next((one.link for one in edits if one.link in self._totals), None):
            self._totals = {None: _Total()}
            later = list(itertools.takewhile(lambda link: link is not moved, _ancestors(end)))
            is_out_of_reach = look_back is not None and sum(len(link.message.blocks) for link in later) >= look_back
            self._cached_shortened = {None, *_ancestors(None if is_out_of_reach else moved.parent)}
            self._after_a_fold.update(later)

    def _reuse(self, end: Link | None, cached: set[Link | None]) -> tuple[Link | None, Link | None]:
        """Cache a history. Return the end of the part that was cached already, and the answer that follows it."""
        new = list(itertools.takewhile(lambda link: link not in cached, _ancestors(end)))
        cached.update(new, [None])
        shared = new[-1].parent if new else end
        before = self._total(shared)
        if self._requests.reads == "current-turn" and before.size.thinking and self._total(end).turn is not before.turn:
            # The provider has dropped the last turn's thinking, so its cache ends where that turn began.
            return before.turn, None
        is_answer = new and new[-1].is_step
        return shared, new[-1] if is_answer and self._reads_whole(new[-1], end) else None

    def _reads_whole(self, answer: Link, end: Link | None) -> bool:
        """Say whether an answer reaches the model with its thinking. Only then can the cache of its output serve it."""
        reads = self._requests.reads
        is_read = reads == "all" or (reads == "current-turn" and self._total(end).turn is self._total(answer).turn)
        return is_read or not self._requests.sizes[answer.message].thinking

    def _total(self, end: Link | None) -> _Total:
        for link in reversed(list(itertools.takewhile(lambda link: link not in self._totals, _ancestors(end)))):
            before, message = self._totals[link.parent], link.message
            size = self._requests.add(before.size, message)
            self._totals[link] = _Total(
                size,
                before.thinking_removed + self._thinking_removed(link) if size.thinking else 0,
                before.results_removed + sum(self._removed.get(block, 0) for block in message.results),
                link if starts_turn(message) else before.turn,
            )
        return self._totals[end]

    def _thinking_removed(self, link: Link) -> int:
        texts = {} if self._arm.waits_for_fold and link not in self._after_a_fold else self._arm.texts
        changed = (one.text for one in link.message.thinking if one.text in texts and link.may_shorten(one))
        return sum(tokens(text) - tokens(texts[text]) for text in changed)


def _ancestors(link: Link | None) -> Iterator[Link]:
    while link:
        yield link
        link = link.parent
