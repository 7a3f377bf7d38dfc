"""Finds the runs of a new result's lines that an earlier result shows too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

# A run is looked up by its first few lines, or by one line of this many characters.
_WINDOW, _LONG_LINE = 4, 1000


class Passage:
    """An index of the lines of a result. A line that is not shown as it was is None, and matches nothing."""

    def __init__(self, lines: Sequence[str | None]) -> None:
        self.lines = lines
        self.windows = [
            hash(line if line and len(line) >= _LONG_LINE else tuple(lines[at : at + _WINDOW]))
            for at, line in enumerate(lines)
        ]
        self.starts = {window: at for at, window in reversed(list(enumerate(self.windows))) if lines[at]}

    @cached_property
    def counts(self) -> Counter[str | None]:
        return Counter(self.lines)


class Run(NamedTuple):
    """`length` lines from index `at` are those of source number `source`, from its index `source_at`."""

    length: int
    at: int
    source: int
    source_at: int


def find_repeats(new: Passage, sources: Sequence[Passage]) -> Iterator[Run]:
    """Give the longest runs that the sources show too, in order. Earlier sources win ties."""
    at, known = 0, set().union(*(old.starts for old in sources))
    while at < len(new.lines):
        if new.windows[at] in known:
            best = max((_match(new, at, old, number) for number, old in enumerate(sources)), key=lambda run: run.length)
            if best.length:
                yield best
                at += best.length - 1
        at += 1


def _match(new: Passage, at: int, old: Passage, number: int) -> Run:
    start = old.starts.get(new.windows[at], len(old.lines))
    length, most = 0, min(len(new.lines) - at, len(old.lines) - start)
    while length < most and new.lines[at + length] is not None and new.lines[at + length] == old.lines[start + length]:
        length += 1
    return Run(length, at, number, start)
