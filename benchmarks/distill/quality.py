"""What distill keeps, beside simpler methods: python -m benchmarks.distill.quality DATA

Each block is shortened by a model that was fitted without any block from its source.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.distill import baselines, corpus, misses
from benchmarks.distill.corpus import Block
from benchmarks.distill.train import ClauseTable, held_out
from pith.chains.extract import extract
from pith.thinking.distill.distill import distill
from pith.thinking.strategies import DEFAULT_KEEP

COLUMNS = ("size", "recall", "recall_rejected", "recall_zh", "recall_open", "narration", "verbatim")
CURVE = (0.15, 0.25, 0.33, 0.4, 0.47, 0.55, 0.7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", type=Path, metavar="DATA", help="the folder with blocks.jsonl, sessions.jsonl and score.py"
    )
    folder = parser.parse_args().corpus
    blocks, score = corpus.blocks(folder), corpus.scorer(folder)
    further = corpus.further_blocks(folder)
    models = held_out(blocks, further)
    # Blocks from repositories that had no part in choosing features or thresholds.
    foreign = [block | {"lang": "any"} for block in further if block["source"] not in models]
    sources = {block["source"] for block in foreign}
    model = ClauseTable(blocks + further).fit(without=sources)
    model.prices = next(iter(models.values())).prices
    models = models | dict.fromkeys(sources, model)

    def report(name: str, shorten: Callable[[Block], str], some: list[Block] = blocks) -> None:
        figures = score(some, {block["id"]: shorten(block) for block in some})
        print("|", " | ".join([name, *(f"{figures[key]:.3f}" if key in figures else "" for key in COLUMNS)]), "|")

    def distilled(keep: float) -> Callable[[Block], str]:
        return lambda block: distill(block["text"], keep, model=models[block["source"]])

    print("|", " | ".join(["method", *COLUMNS]), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    report("distill", distilled(DEFAULT_KEEP))
    report("extract, 240 characters", lambda block: extract(block["text"]))
    report("head", lambda block: baselines.head(block["text"], DEFAULT_KEEP))
    report("tail", lambda block: baselines.tail(block["text"], DEFAULT_KEEP))
    report("LexRank", lambda block: baselines.lexrank(block["text"], DEFAULT_KEEP))
    for keep in CURVE:
        report(f"distill, keep {keep}", distilled(keep))
    for key in ("lang", "source"):
        for value in sorted({block[key] for block in blocks}):
            some = [block for block in blocks if block[key] == value]
            report(f"distill, {value}, {len(some)} blocks", distilled(DEFAULT_KEEP), some)
    report(f"distill, other repositories, {len(foreign)} blocks", distilled(DEFAULT_KEEP), foreign)

    causes: Counter[str] = Counter()
    for block in blocks:
        result = distilled(DEFAULT_KEEP)(block)
        for fact in block["facts"]:
            if not score([block | {"facts": [fact]}], {block["id"]: result})["recall"]:
                causes[misses.cause(block, fact["quotes"], result, models[block["source"]])] += 1
    print("\n| why a key fact was lost | facts |\n|---|---|")
    for cause, count in causes.most_common():
        print(f"| {cause} | {count} |")


if __name__ == "__main__":
    main()
