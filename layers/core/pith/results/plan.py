"""Plans what to send for the tool results of one request. The proxy and replay both run this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pith.conversation.model import Block, Message
from pith.results.calls import is_shell_tool
from pith.results.fold import Reason, Terms, choose
from pith.results.history import History, Occurrence, Placed, Sent
from pith.results.markers import Recall, Repeat, is_recall_tool
from pith.results.repeats import Lines, Passage, find_repeats
from pith.results.tidy import MIN_REPEAT, tidy

__all__ = ["Change", "Placed", "Plan", "Reason", "Sent", "Terms", "plan", "plan_for", "recall_style"]

_ORIGINAL = Sent()
# A call counts as repeated "right after" a cut for this many steps.
_RIGHT_AFTER = 2


class Change(NamedTuple):
    """One result to shorten: what to pass to `tidy` or `fold_note`, and what to record under `key`."""

    key: str
    block: Block
    sent: Sent
    repeats: tuple[Repeat, ...] = ()
    keep: tuple[Lines, ...] = ()


class Plan(NamedTuple):
    """All the results of a request, and those that change. Both lists have the oldest result first.

    If a result of the `fold` batch stays after all, so must those that it refers to.
    """

    results: list[Placed]
    tidy: list[Change]
    fold: list[Change]
    reason: Reason | None = None
    # The new results that may be changed at all, whether or not `tidy` finds anything in them. Chains take these.
    new: Sequence[Placed] = ()


class _Source(NamedTuple):
    """A call or a result whose lines a later result can refer to."""

    key: str
    tool: str
    part: str
    step: int

    def where(self, now: int) -> str:
        """Point a reader to it."""
        back = now - self.step
        return f"the {self.tool[-40:]} {self.part} " + (f"{back} step{'s' * (back > 1)} back" if back else "above")


def recall_style(tool_names: Iterable[str], declared: Recall | Literal["detect"] | None = None) -> Recall | None:
    """Say how an agent can fetch an original: as the user declared, or else by a tool that it offers.

    "detect" declares that `pith` is installed for the agent, so that any tool that runs commands will do.
    """
    if declared and declared != "detect":
        return declared
    names = list(tool_names)
    if any(map(is_recall_tool, names)):
        return "tool"
    return "shell" if declared and any(map(is_shell_tool, names)) else None


def plan(messages: Sequence[Message], recorded: Mapping[str, Sent], terms: Terms) -> Plan:
    """Say which results to tidy and which to fold, given what was sent for each before.

    A result with no record was sent as it is. Messages must not be changed once they have been passed here.
    """
    return plan_for(History().extended(messages), recorded, terms)


def plan_for(history: History, recorded: Mapping[str, Sent], terms: Terms) -> Plan:
    """Do what `plan` does, for a history that has been read already."""
    sent = {result.key: recorded.get(result.key) or _ORIGINAL for result in history.results}
    present = sent.keys() | {call.key for _, call in history.calls}
    pending = [
        result
        for result in history.results
        if (result.step == history.steps and recorded.get(result.key) is None)
        # The agent has dropped or changed what this result refers to.
        or (terms.may_fold and not present.issuperset(sent[result.key].refers))
    ]
    folds, reason = [], None
    if terms.mode == "fold" and terms.may_fold and terms.recall:
        batch, reason = choose(history, sent, terms, terms.recall)
        for result, keep, _, _ in reversed(batch):
            facts, before = result.facts, sent[result.key]
            sent[result.key] = Sent(facts.note(before, terms.recall, keep).text, folded=True)
            folds.append(Change(result.key, facts.block, sent[result.key], facts.repeats(before), keep))
    tidied, new = [], []
    for result in pending:
        if sent[result.key].folded:
            continue
        facts = result.facts
        change = Change(result.key, facts.block, _ORIGINAL)
        if facts.kind != "recall" and not facts.is_too_large and not _is_asked_again(result, history, sent):
            change = _tidy(result, history, sent, terms.recall)
            if result.step == history.steps:
                new.append(Placed(result.key, result.message, facts.block))
        if change.sent != sent[result.key]:
            sent[result.key] = change.sent
            tidied.append(change)
    return Plan(history.placed, tidied, folds, reason, new)


def _tidy(result: Occurrence, history: History, sent: Mapping[str, Sent], recall: Recall | None) -> Change:
    facts = result.facts
    sources = _sources(result, history, sent) if recall and len(facts.block.text) >= MIN_REPEAT else {}
    found = [
        (Repeat(first, last, sources[passage].where(result.step)), sources[passage].key)
        for first, last, passage in find_repeats(facts.original.passage, sources)
    ]
    repeats = tuple(repeat for repeat, _ in found)
    text = tidy(facts.block.text, facts.call.name, facts.call.arguments, recall=recall, repeats=repeats)
    if text == facts.block.text:
        return Change(result.key, facts.block, _ORIGINAL)
    used = facts.repeats(Sent(text))
    refers = tuple(sorted({key for run, key in found if any(run.start <= gap.start <= run.end for gap in used)}))
    return Change(result.key, facts.block, Sent(text, refers=refers), repeats)


def _is_asked_again(result: Occurrence, history: History, sent: Mapping[str, Sent]) -> bool:
    """Say whether the agent repeats a call whose result was folded, or was cut just before."""
    use = result.facts.use
    is_latest = True
    for earlier in reversed(history.results):
        if earlier.step >= result.step:
            continue
        record, is_same = sent[earlier.key], earlier.facts.use.identity == use.identity
        if is_same and is_latest and record.folded:
            return True
        is_latest &= not is_same
        if result.step - earlier.step <= _RIGHT_AFTER and is_same and "[pith: " in (record.text or ""):
            return True
    return False


def _sources(result: Occurrence, history: History, sent: Mapping[str, Sent]) -> dict[Passage, _Source]:
    """Give what the context shows before a result, as it is sent. Calls come first, since they are never folded."""
    sources = {
        call.passage: _Source(call.key, call.call.name, "call", step)
        for step, call in history.calls
        if len(call.call.arguments) >= MIN_REPEAT and step <= result.step
    }
    for earlier in history.results:
        if earlier is result:
            break
        facts, record = earlier.facts, sent[earlier.key]
        if len(facts.block.text) >= MIN_REPEAT and not record.folded and not facts.is_too_large:
            sources[facts.form(record).passage] = _Source(earlier.key, facts.call.name, "result", earlier.step)
    return sources
