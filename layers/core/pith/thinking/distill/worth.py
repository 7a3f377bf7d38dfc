"""Estimates how likely each clause is to hold a key fact, with boosted trees that benchmarks/distill/train.py fits."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

from pith.base.deadline import Deadline
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.features import BLOCK_MEASURES, GROUPS, MEASURES, features
from pith.thinking.distill.forest import Forest, Tree
from pith.thinking.distill.timing import until

WEIGHTS_PATH = os.path.join(os.path.dirname(__file__), "weights.json")
# The trees add up to log-odds, in units of one over this.
SCALE = 1000


@dataclass
class Scorer:
    """The trained model: its trees, and the threshold that belongs to each `keep`."""

    trees: list[Tree]
    # Pairs of a `keep` and the logarithm of the price at which the corpus comes out at that size.
    prices: list[list[float]]

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.trees, GROUPS, MEASURES, BLOCK_MEASURES)

    def chances(self, text: str, clauses: Sequence[Clause], deadline: Deadline | None = None) -> list[float]:
        """For each clause, the chance that it holds a key fact."""
        scores = self._forest.scores(*features(text, clauses))
        return [1 / (1 + math.exp(-score / SCALE)) for score in until(deadline, scores)]

    def price(self, keep: float) -> float:
        """The least worth per character that a bundle of clauses needs in order to be kept."""
        keep = min(max(keep, self.prices[0][0]), self.prices[-1][0])
        (low, at_low), (high, at_high) = next(pair for pair in pairwise(self.prices) if keep <= pair[1][0])
        return math.exp(at_low + (at_high - at_low) * (keep - low) / (high - low))


@cache
def shipped() -> Scorer:
    with open(WEIGHTS_PATH, encoding="utf-8") as file:
        return Scorer(**json.load(file))
