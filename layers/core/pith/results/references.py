"""Turns repeated lines into references that name their source beyond doubt.

A source is named by its call, as the first or the previous result of that call. Neither depends on how many steps lie
between, so a reference stays true when the agent drops a step. A reference whose source is gone is undone.
"""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest

from pith.results.calls import strings
from pith.results.history import History, HistoryResult, SentText
from pith.results.lines import instruction_lines, is_failure, is_red, runs
from pith.results.markers import Gap, counted
from pith.results.repeats import Passage, Run, find_repeats

# A shorter result neither refers nor is referred to.
_MIN_SIZE = 250
# Only the sources that share the most with a result are compared with it line by line.
_MAX_SOURCES = 8
# The lines at the end of a program's output, where totals stand, always stay.
_TAIL = 3


def references(result: HistoryResult, history: History, sent: Mapping[str, SentText]) -> Iterator[Gap]:
    """Give the gaps that a new result can have, because earlier results show those lines."""
    earlier = history.results[: result.number]
    sources = _sources(result, earlier, sent) if len(result.facts.block.text) >= _MIN_SIZE else []
    repeats = list(find_repeats(result.facts.passage(SentText()), [passage for _, passage, _ in sources]))
    stays = _lines_that_stay(result, earlier, history) if repeats else []
    for run in repeats:
        for start, stop in runs([not stay for stay in stays[run.at : run.at + run.length]]):
            part = Run(stop - start, run.at + start, run.source, run.source_at + start)
            if gap := _gap(part, *sources[run.source]):
                yield gap


def is_intact(gap: Gap, sent: Mapping[str, SentText]) -> bool:
    """Say whether the context still shows the lines that a gap refers to."""
    if gap.source not in sent:
        return not gap.source
    first, last = cited_lines(gap)
    return not gap.source_start or all(hole.end < first or last < hole.start for hole in sent[gap.source].gaps)


def cited_lines(gap: Gap) -> tuple[int, int]:
    """Give the lines of its source that a reference needs. The line above them shows a reader where they start."""
    return max(gap.source_start - 1, 1), gap.source_start + gap.end - gap.start


def _sources(
    result: HistoryResult, earlier: Sequence[HistoryResult], sent: Mapping[str, SentText]
) -> list[tuple[HistoryResult, Passage, str]]:
    """Give the results that share the most lines with this one and can be named, each with its lines and its name."""
    windows = result.facts.passage(SentText()).starts.keys()
    sharing = []
    for one in earlier:
        facts = one.facts
        if len(facts.block.text) >= _MIN_SIZE and not (sent[one.key].folded or facts.is_too_large):
            passage = facts.passage(sent[one.key])
            if not windows.isdisjoint(passage.starts.keys()):
                sharing.append((len(windows & passage.starts.keys()), one.number, passage))
    best = ((earlier[number], passage) for _, number, passage in nlargest(_MAX_SOURCES, sharing))
    return [(one, passage, name) for one, passage in best if (name := _name(one, earlier))]


def _name(source: HistoryResult, earlier: Sequence[HistoryResult]) -> str:
    """Name a source, unless there are results on both sides of it that a reader might take for it."""
    label = source.facts.use.label
    alike = [one.number for one in earlier if one.facts.use.label.startswith(label[:-1].removesuffix("…"))]
    place = "previous" if source.number == alike[-1] else "first" if source.number == alike[0] else ""
    return f"the {place} result of {label}" if place and source.facts.call.name else ""


def _lines_that_stay(result: HistoryResult, earlier: Sequence[HistoryResult], history: History) -> list[bool]:
    """Mark the lines to show even if they are repeats: instructions, failures, and whatever has just changed."""
    facts = result.facts
    lines = facts.lines
    before = next((one for one in reversed(earlier) if one.facts.use.identity == facts.use.identity), None)
    known = set(before.facts.lines if before else lines)
    edited = {
        text.strip()
        for step, call in history.calls
        if call.use.kind == "edit" and call.use.files & facts.use.files and step > (before.step if before else 0)
        for _, value in strings(call.call.arguments)
        for line in value.split("\n")
        for text in (line, line.lstrip("+-"))
        if len(text.strip()) > 3
    }
    stays = [line not in known or line.strip() in edited for line in lines]
    for first, last in instruction_lines(facts.block.text):
        stays[first - 1 : last] = [True] * (last - first + 1)
    if facts.kind == "output":
        tail = len(lines) - (not lines[-1]) - _TAIL
        stays = [stays[at] or at >= tail or is_failure(line) or is_red(line) for at, line in enumerate(lines)]
    return stays


def _gap(run: Run, source: HistoryResult, passage: Passage, name: str) -> Gap | None:
    """Describe a run by its source's line numbers, or else by a line above it that the source has only once."""
    numbers = source.facts.numbers
    first, last = run.source_at + 1, run.source_at + run.length - 2
    if first < last and (start := numbers[first]) and (end := numbers[last]) and source.facts.has_one_numbering:
        place = f"lines {int(start[1])}-{int(end[1])} in {name}"
    elif run.source_at == 0 and run.length == 1:
        first, last, place = 0, 0, f"the first line in {name}"
    else:
        while first <= last and not _is_landmark(passage, first - 1):
            first += 1
        place = f"those that follow the line above in {name}"
    what = f"{counted(last - first + 1, 'line(s)')} left out, same as {place}"
    shift = run.at - run.source_at + 1
    return Gap(first + shift, last + shift, what, source.key, first + 1) if first <= last else None


def _is_landmark(passage: Passage, at: int) -> bool:
    line = passage.lines[at] or ""
    return len(line.strip()) > 3 and passage.counts[line] == 1
