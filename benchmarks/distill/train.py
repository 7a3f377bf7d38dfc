"""Rebuilds distill's weights: python -m benchmarks.distill.train DATA

docs/benchmarks.md credits the corpus.
"""

import argparse
import json
import math
import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import lightgbm
import numpy
from scipy.sparse import csr_matrix

from benchmarks.distill import corpus
from benchmarks.distill.corpus import Block
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.distill import ranked, render
from pith.thinking.distill.features import BLOCK_MEASURES, GROUPS, MEASURES, features
from pith.thinking.distill.forest import Tree
from pith.thinking.distill.worth import SCALE, WEIGHTS_PATH, Scorer

KEEPS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9)
BOOSTING = {
    "objective": "binary",
    "num_iterations": 300,
    "learning_rate": 0.06,
    "num_leaves": 16,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.2,
    "extra_trees": True,
    "lambda_l2": 10,
    "max_bin": 15,
    "use_missing": False,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
# A name must occur in this many sources, so that no tree learns one project's vocabulary.
MIN_SOURCES = 2
MIN_CLAUSES = 40
REJECTED_WEIGHT = 2
# A Chinese character says more than a Latin one, so Chinese thinking needs a larger share of them.
CHINESE_WEIGHT = 1.2

# A group and a name in it, or a measure and "".
Feature = tuple[str, str]


def targets(block: Block, found: list[Clause]) -> list[float]:
    """How much each clause is worth: its share of a key fact, and less where the fact is stated in several places."""
    values = [0.0] * len(found)
    for fact in block["facts"]:
        value = (REJECTED_WEIGHT if fact["kind"] == "rejected" else 1) / len(fact["quotes"])
        for quote in fact["quotes"]:
            for place in re.finditer(re.escape(quote), block["text"]):
                for index, clause in enumerate(found):
                    share = (min(place.end(), clause.end) - max(place.start(), clause.start)) / len(quote)
                    if share > 0.2:
                        values[index] = max(values[index], value * share)
    return values


class ClauseTable:
    """The features and labels of every clause, worked out once for all the models that are fitted on them."""

    def __init__(self, blocks: list[Block]) -> None:
        columns: dict[Feature, int] = {
            (measure, ""): column for column, measure in enumerate(MEASURES + BLOCK_MEASURES)
        }
        places: list[int] = []
        amounts: list[float] = []
        ends, labels, weights, sources = [0], [], [], []
        for block in blocks:
            found = clauses(block["text"])
            rows, shared = features(block["text"], found)
            for (names, own), value in zip(rows, targets(block, found), strict=True):
                measures = [*own, *shared]
                met = sorted({(group, name) for group, some in zip(GROUPS, names, strict=True) for name in some})
                places += [*range(len(measures)), *(columns.setdefault(feature, len(columns)) for feature in met)]
                amounts += [*measures, *[1.0] * len(met)]
                ends.append(len(places))
                value *= CHINESE_WEIGHT if ("trait", "chinese") in met else 1
                labels.append(value > 0)
                weights.append(value or 1)
                sources.append(block["source"])
        self.features = list(columns)
        self.matrix = csr_matrix((amounts, places, ends))
        self.labels, self.weights, self.sources = map(numpy.array, (labels, weights, sources))

    def fit(self, without: Iterable[str] = ()) -> Scorer:
        """A model of every source but those named, with no prices yet."""
        rows = ~numpy.isin(self.sources, list(without))
        spread = sum(self.matrix[self.sources == source].getnnz(0) > 0 for source in set(self.sources[rows]))
        matrix = self.matrix[rows]
        (columns,) = numpy.nonzero((spread >= MIN_SOURCES) & (matrix.getnnz(0) >= MIN_CLAUSES))
        data = lightgbm.Dataset(matrix[:, columns], self.labels[rows], weight=self.weights[rows])
        trees = lightgbm.train(BOOSTING, data).dump_model()["tree_info"]
        known = [self.features[column] for column in columns]
        return Scorer([_tree(tree["tree_structure"], known) for tree in trees], prices=[])


def _tree(node: dict[str, Any], known: list[Feature]) -> Tree:
    if "leaf_value" in node:
        return round(SCALE * float(node["leaf_value"]))
    feature, name = known[node["split_feature"]]
    test = name or round(node["threshold"], 4)
    return [feature, test, _tree(node["left_child"], known), _tree(node["right_child"], known)]


def held_out(blocks: list[Block], further: list[Block]) -> dict[str, Scorer]:
    """For each source, a model that has seen nothing from it. All have the same prices."""
    sources = sorted({block["source"] for block in blocks})
    table = ClauseTable(blocks + further)
    models = {source: table.fit(without=[source]) for source in sources}
    common = prices(blocks, models)
    for model in models.values():
        model.prices = common
    return models


def prices(blocks: list[Block], models: dict[str, Scorer]) -> list[list[float]]:
    """The price at which blocks that a model has not seen come out at each size. No label is read."""
    steps: list[tuple[float, int]] = []
    for block in blocks:
        text = block["text"]
        found = clauses(text)
        kept: list[int] = []
        size, lowest = 0, 1.0
        for rate, bundle in ranked(text, found, models[block["source"]].chances(text, found)):
            lowest = min(lowest, rate)
            kept += bundle
            grown = len(render(text, found, kept))
            steps.append((lowest, grown - size))
            size = grown
    steps.sort(reverse=True)
    total = sum(len(block["text"]) for block in blocks)
    table = []
    for keep in KEEPS:
        size = 0
        for rate, growth in steps:
            size += growth
            if size >= keep * total and rate < 1:
                break
        table.append([keep, round(math.log(rate), 4)])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="DATA", help="the folder with blocks.jsonl and sessions.jsonl")
    parser.add_argument("--output", type=Path, default=Path(WEIGHTS_PATH))
    arguments = parser.parse_args()
    blocks, further = corpus.blocks(arguments.corpus), corpus.further_blocks(arguments.corpus)
    model = ClauseTable(blocks + further).fit()
    model.prices = next(iter(held_out(blocks, further).values())).prices
    weights = json.dumps(asdict(model), ensure_ascii=False, separators=(",", ":"))
    arguments.output.write_text(weights + "\n", encoding="utf-8")
    print(f"Wrote {len(model.trees)} trees to {arguments.output}")


if __name__ == "__main__":
    main()
