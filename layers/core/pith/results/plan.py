"""Plans what to send for the tool results of one request."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pith.conversation.model import Block, Message
from pith.results.fold import PlanOptions, Reason, choose
from pith.results.history import UNKNOWN_GAPS, History, HistoryResult, PlacedBlock, SentText
from pith.results.markers import Recall, marker, short_id
from pith.results.references import is_intact, references
from pith.results.tidy import tidy

__all__ = [
    "UNKNOWN_GAPS",
    "Change",
    "PlacedBlock",
    "Plan",
    "PlanOptions",
    "Reason",
    "SentText",
    "broken_references",
    "plan",
    "plan_for",
]

_ORIGINAL = SentText()
# A call counts as repeated "right after" a cut for this many steps.
REPEAT_STEPS = 2
# A second read that is shorter than this, and than a quarter of the first, may only say that the file is unchanged.
_STUB_SIZE = 600


class Change(NamedTuple):
    """One result to change, and what to send and record for it under `key`."""

    key: str
    block: Block
    sent: SentText
    # The size of the shortened text that this takes the place of, if there was one.
    chars_before: int | None = None


class Plan(NamedTuple):
    """All the results of a request, and those that change. Both lists have the oldest result first."""

    results: list[PlacedBlock]
    tidy: list[Change]
    fold: list[Change]
    reason: Reason | None = None
    # The new results that may be changed at all, whether or not `tidy` finds anything in them. Chains take these.
    new: Sequence[PlacedBlock] = ()


def plan(messages: Sequence[Message], recorded: Mapping[str, SentText], options: PlanOptions) -> Plan:
    """Say which results to tidy and which to fold, given what was sent for each before.

    A result with no record was sent as it is. Messages must not be changed once they have been passed here.
    """
    return plan_for(History().extended(messages), recorded, options)


def plan_for(history: History, recorded: Mapping[str, SentText], options: PlanOptions) -> Plan:
    """Do what `plan` does, for a history that has been read already."""
    sent = {result.key: recorded.get(result.key) or _ORIGINAL for result in history.results}
    if not options.recall:
        return Plan(history.placed, [], [])
    changes = {key: Change(key, block, _ORIGINAL) for key, block in broken_references(history, sent)}
    sent |= dict.fromkeys(changes, _ORIGINAL)
    folds, reason = [], None
    if options.mode == "fold" and options.may_fold:
        batch, reason = choose(history, sent, options, options.recall)
        for result, keep, _, _ in reversed(batch):
            before, sent[result.key] = sent[result.key].text, result.facts.note(options.recall, keep)
            folds.append(Change(result.key, result.facts.block, sent[result.key], len(before or "") or None))
    new = []
    for result in history.results:
        facts = result.facts
        is_new = result.step == history.steps and recorded.get(result.key) is None
        if not is_new or facts.kind in ("recall", "instructions") or facts.is_too_large:
            continue
        if result.key in options.held:
            continue
        if asked := _asked_again(result, history, sent):
            sent[result.key] = _with_way_back(result, asked, sent, options.recall)
        else:
            sent[result.key] = _tidy(result, history, sent, options)
            new.append(history.placed[result.number])
        if sent[result.key].text is not None:
            changes[result.key] = Change(result.key, facts.block, sent[result.key])
    return Plan(history.placed, list(changes.values()), folds, reason, new)


def broken_references(history: History, sent: Mapping[str, SentText]) -> list[tuple[str, Block]]:
    """Give the results that refer to lines which the context no longer shows. They must be sent whole."""
    # Results from earlier releases may refer to calls.
    shown = dict.fromkeys((call.key for _, call in history.calls), _ORIGINAL)
    broken = []
    for key, _, block in history.placed:
        shown[key] = sent.get(key, _ORIGINAL)
        if any(gap.source and not is_intact(gap, shown) for gap in shown[key].gaps):
            shown[key] = _ORIGINAL
            broken.append((key, block))
    return broken


def _tidy(result: HistoryResult, history: History, sent: Mapping[str, SentText], options: PlanOptions) -> SentText:
    text, (_, tool, arguments) = result.facts.block.text, result.facts.call
    repeats = list(references(result, history, sent))
    made = tidy(text, tool, arguments, recall=options.recall, repeats=repeats, thin_numbers=options.thin_numbers)
    return _ORIGINAL if made.text == text else SentText(made.text, gaps=made.gaps)


def _asked_again(result: HistoryResult, history: History, sent: Mapping[str, SentText]) -> HistoryResult | None:
    """Find an earlier result of the same call that was folded, or that was cut just before."""
    is_latest = True
    for earlier in reversed(history.results):
        if earlier.step < result.step and earlier.facts.use.identity == result.facts.use.identity:
            record = sent[earlier.key]
            if (is_latest and record.folded) or (result.step - earlier.step <= REPEAT_STEPS and record.text):
                return earlier
            is_latest = False
    return None


def _with_way_back(
    result: HistoryResult, earlier: HistoryResult, sent: Mapping[str, SentText], recall: Recall
) -> SentText:
    """Send a repeated call's result whole. If it may only point at the folded one, add how to fetch that."""
    text, old = result.facts.block.text, earlier.facts.block.text
    if sent[earlier.key].folded and result.facts.kind == "file" and len(text) < min(_STUB_SIZE, len(old) / 4):
        return SentText(f"{text}\n{marker('the earlier result of this call is folded', short_id(old), recall)}")
    return _ORIGINAL
