"""Adds up a few hundred small decision trees at once, with one bit for each leaf.

Walking the trees in Python would take longer than all the rest of `distill`. Here each test that holds strikes out the
leaves on its "no" side, and the first leaf left in a tree is the one that a walk would reach. The method is
QuickScorer (Lucchese et al., SIGIR 2015). Leaves are whole numbers, so a sum is the same on every machine.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, chain
from operator import getitem, or_
from typing import Any

# A leaf is an integer. A node is [feature, test, no, yes]. Its test is a name that the feature's set must hold, or a
# number that the feature's measure must exceed.
Tree = int | list[Any]
# A set of names for each group, and a value for each measure.
Row = tuple[Sequence[Collection[str]], Sequence[float]]
# For each measure, the bounds that the trees test, and the leaves that are struck out above each bound.
_Tables = tuple[list[list[float]], list[list[int]]]


class Forest:
    """Trees that test names in `groups` and numbers in `measures`. The `shared` measures hold for many rows at once."""

    def __init__(
        self, trees: Sequence[Tree], groups: Sequence[str], measures: Sequence[str], shared: Sequence[str] = ()
    ) -> None:
        self._strikes: dict[str, dict[Any, int]] = {name: defaultdict(int) for name in (*groups, *measures, *shared)}
        self._leaves: list[int] = []
        self._firsts = self._base = 0
        for tree in trees:
            first = len(self._leaves)
            self._firsts |= 1 << first
            self._add(tree)
            lowest = min(self._leaves[first:])
            self._base += lowest
            self._leaves[first:] = [leaf - lowest for leaf in self._leaves[first:]]
        self._all = (1 << len(self._leaves)) - 1
        self._names = [self._strikes[group].get for group in groups]
        self._measures, self._shared = self._tables(measures), self._tables(shared)
        # Plane n marks the leaves whose height above their tree's lowest leaf has bit n set.
        self._planes = [
            int("".join("01"[leaf >> bit & 1] for leaf in reversed(self._leaves)), 2)
            for bit in range(max(self._leaves).bit_length())
        ]

    def _add(self, tree: Tree) -> None:
        if isinstance(tree, int):
            self._leaves.append(tree)
            return
        feature, test, no, yes = tree
        first = len(self._leaves)
        self._add(no)
        self._strikes[feature][test] |= ((1 << len(self._leaves) - first) - 1) << first
        self._add(yes)

    def _tables(self, measures: Sequence[str]) -> _Tables:
        bounds = [sorted(self._strikes[measure]) for measure in measures]
        return bounds, [
            [0, *accumulate(map(self._strikes[measure].__getitem__, some), or_)]
            for measure, some in zip(measures, bounds, strict=True)
        ]

    def scores(self, rows: Iterable[Row], shared: Sequence[float] = ()) -> Iterator[int]:
        """For each row, the sum of the leaves that it reaches."""
        always = _struck(self._shared, shared, 0)
        for names, measures in rows:
            struck = _struck(self._measures, measures, always)
            struck = reduce(or_, filter(None, chain.from_iterable(map(map, self._names, names))), struck)
            # A tree's last leaf is never struck out, so the carry stops at its first free bit and stays in the tree.
            reached = (struck + self._firsts) & (struck ^ self._all)
            total = self._base
            for bit, plane in enumerate(self._planes):
                total += (reached & plane).bit_count() << bit
            yield total


def _struck(tables: _Tables, values: Sequence[float], struck: int) -> int:
    bounds, steps = tables
    return reduce(or_, filter(None, map(getitem, steps, map(bisect_left, bounds, values))), struck)
