"""Decides what is sent for a tool result. The rules for cutting are in pith.results."""

from pith.base.model import dump_json
from pith.results.calls import read_call
from pith.results.markers import Gap, counted, marker, short_id
from pith.results.note import fold_note
from pith.results.tidy import tidy
from pith.schema.wire import RecallStyle, RepeatedLines, RewriteRequest
from pith.thinking.engine import Outcome, RunChain
from pith.thinking.strategies import Strategy


def shorten_result(request: RewriteRequest, strategy: Strategy, run_chain: RunChain, *, thin_numbers: bool) -> Outcome:
    """Tidy or fold a tool result, or run a chain on it. Whatever is cut is marked with the id that recalls it."""
    text, tool, recall = request.text, request.tool or "", request.recall
    if strategy.family == "off":
        return Outcome("skipped", "off")
    arguments = request.arguments or ""
    if not isinstance(arguments, str):
        arguments = dump_json(arguments).decode()
    if read_call(tool, arguments).kind == "recall":
        return Outcome("skipped", "recalled")
    if not recall:
        return Outcome("skipped", "no-recall")
    if request.sent:
        sent = request.sent
    elif request.fold:
        sent = fold_note(text, tool, arguments, recall=recall, keep=request.keep).text
    elif strategy.family == "chain":
        return _chain(text, recall, strategy, run_chain)
    else:
        repeats = [_gap(run) for run in request.repeats]
        sent = tidy(text, tool, arguments, recall=recall, repeats=repeats, thin_numbers=thin_numbers).text
    return Outcome("kept", "nothing-to-cut") if sent == text else Outcome("replaced", text=sent)


def _gap(run: RepeatedLines) -> Gap:
    place = " ".join(run.where.split()) or "an earlier message"
    return Gap(run.start, run.end, f"{counted(run.end - run.start + 1, 'line(s)')} left out, same as in {place}")


def _chain(text: str, recall: RecallStyle, strategy: Strategy, run_chain: RunChain) -> Outcome:
    """A longer text is accepted too, since a chain may be there to mask secrets."""
    if len(text.strip()) < strategy.min_chars:
        return Outcome("skipped", "below-min-chars")
    if len(text) > strategy.max_chars:
        return Outcome("skipped", "above-max-chars", max_chars=strategy.max_chars)
    result, events = run_chain(text, strategy)
    if result is not None and result.strip() == text.strip():
        return Outcome("kept", "not-different", events=events)
    what = f"a result of {len(text)} characters was {'removed' if result is None else 'changed'} here"
    mark = marker(what, short_id(text), recall)
    return Outcome("replaced", text=mark if result is None else f"{result.rstrip()}\n{mark}", events=events)
