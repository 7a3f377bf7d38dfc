"""Shortens one tool result before it is first sent."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from pith.results.alike import failure_lines, routine_lines
from pith.results.calls import Kind, read_call
from pith.results.lines import NUMBER_EVERY, has_diff, is_too_large, with_fewer_numbers, without_noise
from pith.results.markers import Recall, Repeat, marker, short_id, valid_repeats

# The least that a gap must hold, in characters, to be worth a marker and the risk of a recall.
MIN_REPEAT = 250
_MIN_ALIKE = 500
# The fewest like lines that are left out.
_MIN_ALIKE_LINES = 8
# The least that the line numbers of a read must take up, in characters, to be worth a marker.
_MIN_NUMBERS = 100
# Lines that stay at each end of a run of like lines, and at the end of the output, where totals stand.
_EDGE = 2
_TAIL = 3
# This many characters at the start of a search always stay. So do matches in data, where any row may be the odd one.
_SEARCH_START = 5000
_MATCH = re.compile(r"((?:[A-Z]:)?[^\s:]++):\d++:")
_DATA_FILES = (".log", ".txt", ".out", ".err", ".csv", ".tsv", ".json", ".jsonl", ".ndjson")


class _Gap(NamedTuple):
    """`lines[start:stop]` is left out, for the reason given."""

    start: int
    stop: int
    reason: str


def tidy(
    text: str, tool: str = "", arguments: str = "", *, recall: Recall | None = None, repeats: Sequence[Repeat] = ()
) -> str:
    """Return the result as it should be sent, which is `text` itself where there is nothing to gain.

    `repeats` names the lines that the context already shows. With no way to `recall`, only terminal noise goes.
    """
    return _tidy(text, tool, arguments, recall, tuple(repeats))


# The proxy tidies a result to plan its request, and a service in the same process is then asked for the same.
@lru_cache(maxsize=8)
def _tidy(text: str, tool: str, arguments: str, recall: Recall | None, repeats: tuple[Repeat, ...]) -> str:
    use = read_call(tool, arguments)
    kind = result_kind(text, use.kind)
    if kind == "recall" or is_too_large(text):
        return text
    raw = text.split("\n")
    lines = [without_noise(line) for line in raw] if kind == "output" else raw
    if recall is None:
        return "\n".join(lines)
    total = len(lines) - (not lines[-1])
    gaps, original_id = _gaps(raw, lines, kind, repeats), short_id(text)
    shown = _with_markers(lines, gaps, total, original_id, recall)
    if kind in ("file", "edit") and not has_diff(text) and not any(name.endswith(_DATA_FILES) for name in use.files):
        sparse = list(with_fewer_numbers(lines))
        for gap in gaps:
            # The line after a gap keeps its number.
            sparse[gap.stop : gap.stop + 1] = lines[gap.stop : gap.stop + 1]
        sparse = _with_markers(sparse, gaps, total, original_id, recall)
        if _size(shown) - _size(sparse) >= _MIN_NUMBERS:
            shown = [marker(f"one line in {NUMBER_EVERY} is numbered", original_id, recall), *sparse]
    return "\n".join(shown)


def result_kind(text: str, called: Kind) -> Kind:
    """Say how to treat a result. Output that holds a diff is treated as a file, whatever printed it."""
    return "file" if called in ("output", "search") and has_diff(text) else called


def _with_markers(lines: list[str], gaps: Sequence[_Gap], total: int, original_id: str, recall: Recall) -> list[str]:
    shown: list[str] = []
    position = 0
    for start, stop, reason in gaps:
        what = f"{stop - start} of {total} lines left out, {reason}"
        shown += [*lines[position:start], marker(what, original_id, recall, (start + 1, stop))]
        position = stop
    return shown + lines[position:]


def _gaps(raw: list[str], lines: list[str], kind: Kind, repeats: Sequence[Repeat]) -> list[_Gap]:
    """Choose what to leave out, in order. `lines` is `raw` without its terminal noise."""
    routine = kept = [False] * len(lines)
    if kind in ("output", "search"):
        routine, kept = _routine_and_kept(raw, lines, kind)
    gaps = list(_repeated(lines, repeats, kept))
    for gap in gaps:
        routine[gap.start : gap.stop] = [False] * (gap.stop - gap.start)
    gaps += _alike(lines, routine)
    if kind == "search" and not gaps and not any(kept):
        gaps += _further_matches(lines)
    return sorted(gaps)


def _routine_and_kept(raw: list[str], lines: list[str], kind: Kind) -> tuple[list[bool], list[bool]]:
    """Mark the lines that are like many others, and those that must stay even if the context already shows them."""
    total = len(lines) - (not lines[-1])
    # In a search, a match that reads as a failure stays, but the indented lines after it are other matches.
    kept = failure_lines(raw, lines if kind == "output" else [""] * len(raw))
    routine = routine_lines(lines, kept, names_matter=kind == "search")
    if sum(routine) * 2 > total:
        kept = [not is_routine for is_routine in routine]
    elif kind == "search":
        kept = [False] * len(lines)
    if kind == "output":
        tail = max(total - _TAIL, 0)
        kept[tail:] = [True] * (len(lines) - tail)
    return routine, kept


def _runs(flags: Sequence[bool], offset: int = 0) -> Iterator[tuple[int, int]]:
    """Give the start and stop of each run of true flags."""
    for flag, run in groupby(flags):
        length = len(list(run))
        if flag:
            yield offset, offset + length
        offset += length


def _size(lines: Sequence[str]) -> int:
    return sum(map(len, lines)) + len(lines)


def _repeated(lines: Sequence[str], repeats: Sequence[Repeat], kept: Sequence[bool]) -> Iterator[_Gap]:
    for first, last, where in valid_repeats(repeats, len(lines)):
        place = " ".join(where.split()) or "an earlier message"
        for start, stop in _runs([not is_kept for is_kept in kept[first - 1 : last]], first - 1):
            if _size(lines[start:stop]) >= MIN_REPEAT:
                yield _Gap(start, stop, f"same as in {place}")


def _further_matches(lines: Sequence[str]) -> Iterator[_Gap]:
    """Past the start of a very long search of source code, leave out all but the first matches in each file."""
    start = size = 0
    for path, group in groupby(lines, key=_matched_file):
        run = list(group)
        first = _EDGE
        size += _size(run[:first])
        while size < _SEARCH_START and first < len(run):
            size, first = size + len(run[first]) + 1, first + 1
        if path and _size(run[first:]) >= _MIN_ALIKE:
            yield _Gap(start + first, start + len(run), "further matches in this file")
        start += len(run)


def _matched_file(line: str) -> str:
    match = _MATCH.match(line[:300])
    return match[1] if match and PurePath(match[1]).suffix[1:2].isalpha() and not match[1].endswith(_DATA_FILES) else ""


def _alike(lines: Sequence[str], routine: Sequence[bool]) -> Iterator[_Gap]:
    for start, stop in _runs(routine):
        if stop - start >= _MIN_ALIKE_LINES + 2 * _EDGE and _size(lines[start + _EDGE : stop - _EDGE]) >= _MIN_ALIKE:
            yield _Gap(start + _EDGE, stop - _EDGE, "like those around them")
