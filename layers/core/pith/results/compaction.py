"""Plans a compaction that needs no model: old results become notes, and old calls with large arguments go.

A model that binds its history allows a change only now and then, and each costs the whole cache. So a compaction takes
all that it safely can. What the user and the model said is never touched.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pith.billing.tokens import tokens
from pith.conversation.model import Block
from pith.results.calls import strings
from pith.results.fold import PlanOptions, fold_candidates, steps_left
from pith.results.history import History, HistoryResult, SentText
from pith.results.lines import instruction_lines, is_too_large
from pith.results.markers import Recall, marker, short_id
from pith.results.note import fold_note
from pith.results.plan import Change, broken_references

# Pith starts a compaction after a "turn" or once the cache has "expired". The user asks for a "manual" one, and the
# agent for one when its window is "full".
Trigger = Literal["turn", "expired", "manual", "full"]

# The results of this many steps stay whole, and so do the files that were used within the second number of steps.
# A note that is older than that is cut down to its marker.
_NEWEST_STEPS, _FILE_STEPS = 3, 12
# Where the agent would otherwise pay for a summary, fewer files stay if that is what it takes.
_FEWER_FILE_STEPS = 6
# A call goes only if its note saves this many tokens.
_MIN_CALL_SAVED = 60
# The share of the history that a compaction must free. An agent whose window is full needs room to work in.
_MIN_FREED: dict[Trigger, float] = {"turn": 0.25, "expired": 0.05, "manual": 0.25, "full": 0.4}
# For fewer tokens than this, Pith does not give up the model's earlier reasoning.
_MIN_FREED_TOKENS = 2000
# Claude Code says this of a file that it has written. Once the call has gone, it is no longer true.
_IN_CONTEXT = re.compile(r" \(file state is current in your context[^)]{0,80}\)")


class Compaction(NamedTuple):
    """What a compaction changes, and the tokens that it frees.

    `results` has new texts for tool results. In `removed`, a note takes the place of a call and its result. The block
    of such a change holds both, as they are archived.
    """

    results: list[Change]
    removed: list[Change]
    freed: int


def plan_compaction(
    history: History,
    sent: Mapping[str, SentText],
    options: PlanOptions,
    trigger: Trigger,
    *,
    thinking: int = 0,
    removes_calls: bool = True,
) -> Compaction | None:
    """Plan a compaction, or return None where it is not worth it. `thinking` counts the tokens that go in any case."""
    if not (recall := options.recall):
        return None
    size = history.tokens + sum(result.facts.tokens(sent[result.key]) for result in history.results)
    is_asked = trigger in ("manual", "full")
    for file_steps in (_FILE_STEPS, _FEWER_FILE_STEPS) if is_asked else (_FILE_STEPS,):
        planned = _plan(history, sent, options, recall, file_steps, removes_calls=removes_calls)
        freed = planned.freed + thinking
        if freed >= max(_MIN_FREED[trigger] * size, 1 if is_asked else _MIN_FREED_TOKENS):
            gain = freed * options.hit * steps_left(history, starts_turn=True)
            if trigger != "turn" or gain > (size - freed) * (options.miss - options.hit):
                return planned
    return None


def _plan(
    history: History,
    recorded: Mapping[str, SentText],
    options: PlanOptions,
    recall: Recall,
    file_steps: int,
    *,
    removes_calls: bool,
) -> Compaction:
    in_use = _files_in_use(history, file_steps)

    def has_left(result: HistoryResult, _size: int = 0) -> bool:
        facts = result.facts
        is_needed = facts.use.files & in_use and facts.kind == "file" and not facts.is_view
        is_old = history.steps - result.step >= _NEWEST_STEPS
        return is_old and not is_needed and facts.kind not in ("recall", "instructions")

    sent = dict(recorded)
    # The agent's own summary may have taken away what a result refers to.
    sent |= {key: SentText() for key, _ in broken_references(history, sent) if key not in options.held}
    for result, keep, _, _ in list(fold_candidates(history, sent, recall, options.held, has_left)):
        sent[result.key] = result.facts.note(recall, keep)
    cited = {gap.source for text in sent.values() for gap in text.references}
    free = [result for result in history.results if result.key not in options.held and result.key not in cited]
    for result in free:
        # A file or a run can be had again. A sub-agent's report or a server's record keeps its outline.
        if sent[result.key].folded and history.steps - result.step >= _FILE_STEPS and result.facts.kind != "other":
            sent[result.key] = result.facts.note(recall, is_brief=True)
    changed = [result for result in history.results if sent[result.key] != recorded[result.key]]
    freed = sum(one.facts.tokens(recorded[one.key]) - one.facts.tokens(sent[one.key]) for one in changed)

    removed = []
    reads = (one for one in history.results if one.facts.kind == "file" and one.facts.use.first_line == 1)
    last_read = {name: one.step for one in reads for name in one.facts.use.files}
    for result in free if removes_calls else ():
        facts, shown = result.facts, sent[result.key]
        # An edit shows what a file now holds, until the file is read again.
        needed = (facts.kind != "edit" or last_read.get(name, 0) <= result.step for name in facts.use.files & in_use)
        if has_left(result) and not (shown.references or any(needed)) and _may_go(result):
            change = _removal(result, shown.text or facts.block.text, recall)
            saved = tokens(facts.call.arguments) + facts.tokens(shown) - tokens(change.sent.text or "")
            if saved >= _MIN_CALL_SAVED and not is_too_large(change.block.text):
                removed.append(change)
                freed += saved
    sizes = {one.key: len(recorded[one.key].text or "") or None for one in changed}
    results = [Change(one.key, one.facts.block, sent[one.key], sizes[one.key]) for one in changed]
    return Compaction(results, removed, freed)


def _files_in_use(history: History, steps: int) -> set[str]:
    """Name the files that the last steps read or edited. An edited file also counts while a test or a diff names it."""
    edited = {name for _, call in history.calls if call.use.kind == "edit" for name in call.use.files}
    recent = (call.use for step, call in history.calls if history.steps - step < steps)
    return {name for use in recent for name in use.files if use.kind == "file" or name in edited}


def _may_go(result: HistoryResult) -> bool:
    """A plan, a list of tasks or a brief for another agent is still in force, so only calls that did something go."""
    facts = result.facts
    if facts.kind not in ("edit", "output", "file", "search") or any(instruction_lines(facts.block.text)):
        return False
    return tokens(facts.call.arguments) > _MIN_CALL_SAVED


def _removal(result: HistoryResult, shown: str, recall: Recall) -> Change:
    """Write the note for a call: what it did, an outline of what it wrote, and its result as it was `shown`."""
    facts = result.facts
    use, values = facts.use, list(strings(facts.call.arguments))
    paths = [value for _, value in values if "\n" not in value and value.lower().endswith(tuple(use.files))]
    files = ", ".join(paths or sorted(use.files))[-300:]
    what = f"{use.tool} on {files}" if use.kind == "edit" and use.files else use.label
    call = "\n".join([f"Call of {use.tool}", *_shown(values)])
    outline = fold_note(call, "read", json.dumps({"path": max(use.files, default="script.py")}), recall=recall).text
    whole = f"{call}\nResult:\n{facts.block.text}"
    lines = [marker(f"an earlier call was removed here: {what}", short_id(whole), recall)]
    lines += (line for line in outline.split("\n")[1:] if outline != call and not line.startswith("1|"))
    note = SentText("\n".join([*lines, f"Its result: {_IN_CONTEXT.sub('', shown)}"]), folded=True)
    return Change(result.key, Block("tool_result", whole, tool=facts.call), note)


def _shown(values: list[tuple[str, str]]) -> Iterator[str]:
    return (f"{key}:\n{value}" if "\n" in value else f"{key}: {value}" for key, value in values)
