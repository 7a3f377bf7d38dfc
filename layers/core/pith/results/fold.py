"""Decides when to fold, and which old results. The figures here were chosen by replaying real sessions.

A result is *ripe* once the agent has left it alone for long enough. Folding it saves its tokens in every later request,
but the provider's cache is lost from that result on. So ripe results are folded in one batch, and only for a reason.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Literal, NamedTuple

from pith.billing.prices import Prices
from pith.results.history import History, HistoryResult, Lines, SentText
from pith.results.markers import Gap, Recall
from pith.results.references import cited_lines

Reason = Literal["pays", "expired", "window"]

# How many idle steps make a result ripe, by the kind of its call. A kind that is not here is never folded.
_PATIENCE = {"output": 3, "edit": 4, "search": 5, "page": 6, "other": 6, "file": 40}
# A file that was read is often still to be edited. Once it has been edited and then left, it is rarely needed again.
_PATIENCE_AFTER_EDIT = 13
# A diff is shown as a file, but edits are seldom made from it.
_PATIENCE_OF_A_VIEW = 5
# An MCP server's results are often records, such as tickets, whose ids the agent needs later.
_LEAST_PATIENCE_OF_MCP = 13
# Those figures hold for a result of this many tokens. A larger one ripens sooner: at 13 times the size, twice as soon.
_USUAL_TOKENS, _SIZE_POWER = 2000, 0.27
# Work moves on faster with an edit, and much faster with a new request from the user. Each counts as further steps.
_STEPS_PER_EDIT, _STEPS_PER_TURN = 0.5, 12
# Whatever else holds, a result that was used within this many steps stays.
_MIN_IDLE = 3
# A note must save this many tokens, and half of the result where it has to keep lines that others refer to.
_MIN_SAVED, _MAX_KEPT_SHARE = 60, 0.5

# The steps that a session is expected to go on for: a share of those that it has had, and more as a turn starts.
_STEPS_LEFT_SHARE, _STEPS_OF_A_TURN = 0.38, 13
# A batch that pays must also save this share of the context. A smaller one does better to wait for more.
_MIN_BATCH_SHARE = 0.07

# Agents compact at about four fifths of the window, so a fold comes before that, and aims well below it.
_NEAR_WINDOW, _WINDOW_AIM, _MIN_WINDOW_BATCH_SHARE = 0.75, 0.5, 0.05
# Near the window, patience is cut to each of these shares in turn until there is room.
_HASTE = (1, 0.5, 0.25, 0)
# Once the cache has expired, whatever stays is paid for in full again, so patience is cut to this share.
_HASTE_ONCE_EXPIRED = 0.6


class PlanOptions(NamedTuple):
    """What the planner must know of a request, beside its history.

    `hit` and `miss` are the prices of a cached and an uncached token, in any one unit. `fixed_tokens` counts what the
    messages do not hold, such as tool definitions. `may_fold` is false where the model binds its history. A
    provider with a `look_back` finds its cache only that many blocks from the end of a request.
    """

    mode: Literal["tidy", "fold"]
    recall: Recall | None
    hit: float = 0.1
    miss: float = 1.0
    window: int | None = None
    fixed_tokens: int = 0
    expired: bool = False
    may_fold: bool = True
    look_back: int | None = None
    thin_numbers: bool = True
    # The keys of results that must stay as they are, such as those that hold a secret.
    held: Container[str] = ()

    def priced(self, prices: Prices | None, *, for_an_hour: bool) -> "PlanOptions":
        """Take a model's prices, where they are known. A miss is written to the cache, maybe `for_an_hour`."""
        if not prices:
            return self
        return self._replace(hit=prices.hit, miss=prices.write_hour if for_an_hour else prices.write)


class FoldCandidate(NamedTuple):
    """A result that may be folded, the lines that its note must keep, and the tokens that the note saves.

    `cached` counts the tokens that the provider's cache loses by it.
    """

    result: HistoryResult
    keep: tuple[Lines, ...]
    saved: int
    cached: int


def choose(
    history: History, sent: Mapping[str, SentText], options: PlanOptions, recall: Recall
) -> tuple[list[FoldCandidate], Reason | None]:
    """Return the results to fold now, the newest first, and the reason."""
    context = history.tokens + sum(result.facts.tokens(sent[result.key]) for result in history.results)
    activity = _Activity(history)
    if options.window and context + options.fixed_tokens > _NEAR_WINDOW * options.window:
        for haste in _HASTE:
            batch = list(fold_candidates(history, sent, recall, options.held, partial(activity.has_left, haste=haste)))
            saved = sum(candidate.saved for candidate in batch)
            if context + options.fixed_tokens - saved <= _WINDOW_AIM * options.window:
                break
        if saved > _MIN_WINDOW_BATCH_SHARE * context:
            return batch, "window"
    has_left = partial(activity.has_left, haste=_HASTE_ONCE_EXPIRED if options.expired else 1)
    batch = list(fold_candidates(history, sent, recall, options.held, has_left))
    if batch and options.expired:
        return batch, "expired"
    batch = _best_paying(batch, history, options, context)
    return batch, "pays" if batch else None


def steps_left(history: History, *, starts_turn: bool) -> float:
    """Guess how many more requests a session will make."""
    return 1 + _STEPS_LEFT_SHARE * history.steps + _STEPS_OF_A_TURN * starts_turn


def _best_paying(
    batch: list[FoldCandidate], history: History, options: PlanOptions, context: int
) -> list[FoldCandidate]:
    """Choose how far back to fold: the further, the more is saved, and the more of the cache is lost."""
    requests = steps_left(history, starts_turn=history.steps in history.turns)
    best, count = 0.0, 0
    totals = accumulate(candidate.saved for candidate in batch)
    for number, (candidate, saved) in enumerate(zip(batch, totals, strict=True), 1):
        is_out_of_sight = (
            options.look_back is not None and history.blocks - candidate.result.blocks >= options.look_back
        )
        lost = context if is_out_of_sight else candidate.cached
        gain = saved * options.hit * requests - (lost - saved) * (options.miss - options.hit)
        if gain > best and saved >= _MIN_BATCH_SHARE * context:
            best, count = gain, number
    return batch[:count]


def fold_candidates(
    history: History,
    sent: Mapping[str, SentText],
    recall: Recall,
    held: Container[str],
    has_left: Callable[[HistoryResult, int], bool],
) -> Iterator[FoldCandidate]:
    """Give the results that the agent `has_left`, newest first. Any first few can go without breaking a reference."""
    citing: defaultdict[str, list[Gap]] = defaultdict(list)
    cached = 0
    for result in reversed(history.results):
        record, facts = sent[result.key], result.facts
        size = facts.tokens(record)
        cached += size if result.step < history.steps else 0
        if record.folded:
            continue
        if size > _MIN_SAVED and result.key not in held and has_left(result, size):
            keep = _cited_lines(result, citing[result.key])
            saved = 0 if keep is None else size - facts.tokens(facts.note(recall, keep))
            if saved >= (_MAX_KEPT_SHARE * size if keep else _MIN_SAVED):
                yield FoldCandidate(result, keep or (), saved, cached + history.tokens - result.before)
                continue
        for gap in record.references:
            citing[gap.source].append(gap)


def _cited_lines(source: HistoryResult, references: Sequence[Gap]) -> tuple[Lines, ...] | None:
    """Find the lines of a result that later results refer to. None means that all of it must stay."""
    if references and not (source.facts.kind == "file" and all(gap.source_start for gap in references)):
        return None
    merged: list[Lines] = []
    for first, last in sorted(map(cited_lines, references)):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return tuple(merged)


class _Activity:
    """When the agent last read or edited each file, and how far its work has moved on since each step."""

    def __init__(self, history: History) -> None:
        self._now = history.steps
        self._used: dict[str, int] = {}
        self._edited: dict[str, int] = {}
        lengths = [1.0] * (history.steps + 1)
        for step, call in history.calls:
            if call.use.kind in ("file", "edit"):
                self._used.update(dict.fromkeys(call.use.files, step))
            if call.use.kind == "edit":
                self._edited.update(dict.fromkeys(call.use.files, step))
                lengths[step] = 1 + _STEPS_PER_EDIT
        for step in history.turns:
            lengths[step] += _STEPS_PER_TURN
        self._clock = list(accumulate(lengths))

    def has_left(self, result: HistoryResult, size: int, haste: float) -> bool:
        """Say whether the agent has left a result, and the files that it shows, alone for long enough."""
        patience, last_use = _PATIENCE.get(result.facts.kind), result.step
        if patience is None:
            return False
        if result.facts.is_view:
            patience = _PATIENCE_OF_A_VIEW
        if result.facts.call.name.startswith("mcp_"):
            patience = max(patience, _LEAST_PATIENCE_OF_MCP)
        for name in result.facts.use.files if result.facts.kind == "file" and not result.facts.is_view else ():
            last_use = max(last_use, self._used.get(name, 0))
            if self._edited.get(name, -1) >= result.step:
                patience = _PATIENCE_AFTER_EDIT
        needed: float = patience * haste * (_USUAL_TOKENS / size) ** _SIZE_POWER
        return self._now - last_use >= _MIN_IDLE and self._clock[self._now] - self._clock[last_use] >= needed
