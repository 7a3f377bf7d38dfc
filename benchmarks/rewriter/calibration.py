"""How often the checks on a rewrite are right: python -m benchmarks.rewriter.calibration CORPUS [--weights FOLDER]

paraphrases.jsonl has a faithful, model-written rewrite for each of 72 blocks. `facts` restates the block's key facts,
`context` what else it establishes, and `reversed` gives the place of one fact and its opposite.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.distill import corpus
from benchmarks.rewriter import weights
from benchmarks.rewriter.live import Row, read_rows
from pith.thinking.model.answers import Completion, Fault
from pith.thinking.model.gates import judge
from pith.thinking.strategies import BUILT_IN

PARAPHRASES = Path(__file__).with_name("paraphrases.jsonl")


def variants(row: Row) -> Iterator[tuple[str, list[str]]]:
    facts, context, dice = row["facts"], row["context"], random.Random(row["id"])
    yield "faithful", facts + context
    yield "key facts alone", facts
    yield "most of it lost", dice.sample(facts, max(1, (len(facts) - 1) // 2))
    if context:
        yield "every key fact lost", context
    yield "one key fact lost", dice.sample(facts, len(facts) - 1) + context
    if "reversed" in row:
        place, opposite = row["reversed"]
        yield "a negation turned round", [*facts[:place], opposite, *facts[place + 1 :], *context]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder with blocks.jsonl")
    parser.add_argument("--weights", type=Path, help="distill's held-out weights, from benchmarks.rewriter.weights")
    parser.add_argument("--explain", action="store_true", help="print why each faithful rewrite was refused")
    options = parser.parse_args()
    blocks = {block["id"]: block for block in corpus.blocks(options.corpus)}
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    completed: Counter[str] = Counter()
    for row in read_rows(PARAPHRASES):
        block = blocks[row["id"]]
        with weights.without(block["source"], options.weights):
            for name, nodes in variants(row):
                judged = judge(block["text"], BUILT_IN["iot-full"], "\n".join(nodes), "stop", None)
                verdicts[name][judged.reason if isinstance(judged, Fault) else "passed"] += 1
                completed[name] += isinstance(judged, Completion)
                if options.explain and name == "faithful" and isinstance(judged, Fault):
                    print(row["id"], judged.reason, repr(judged.quote[:200]))
    print("| rewrite | count | passed | of those, completed | refused as |\n|---|---|---|---|---|")
    for name, counts in verdicts.items():
        reasons = ", ".join(f"{count} `{reason}`" for reason, count in counts.most_common() if reason != "passed")
        passed = counts["passed"] / counts.total()
        print(f"| {name} | {counts.total()} | {passed:.2f} | {completed[name]} | {reasons} |")


if __name__ == "__main__":
    main()
