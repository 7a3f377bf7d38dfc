"""distill's speed beside LexRank, and how it grows with the text: python -m benchmarks.distill.speed DATA

The bars: 3 times as fast as LexRank, and at most 12 times the time and memory for 10 times the text.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.distill import baselines, corpus
from pith.thinking.distill.distill import distill
from pith.thinking.strategies import DEFAULT_KEEP

MIN_SPEEDUP, MAX_GROWTH = 3, 12
ROUNDS = 5


def seconds(*works: Callable[[], object]) -> list[float]:
    """For each piece of work, its least processor time over rounds in which they take turns."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return [min(times) for times in zip(*([once(work) for work in works] for _ in range(ROUNDS)), strict=True)]


def distill_all(texts: list[str]) -> None:
    for text in texts:
        distill(text)


def peak_bytes(text: str) -> int:
    tracemalloc.start()
    distill(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def filled(text: str, size: int) -> str:
    """The text, repeated up to a size in bytes."""
    data = text.encode()
    return (data * (size // len(data) + 1))[:size].decode(errors="ignore")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="DATA", help="the folder with blocks.jsonl")
    parser.add_argument("--kib", type=int, default=1024, help="the size of the large texts; 1024 is Pith's limit")
    arguments = parser.parse_args()
    blocks = corpus.blocks(arguments.corpus)
    texts = [block["text"] for block in blocks]
    ours, theirs = seconds(partial(distill_all, texts), lambda: [baselines.lexrank(t, DEFAULT_KEEP) for t in texts])
    print(f"{len(texts)} blocks: distill {ours:.2f} s, LexRank {theirs:.2f} s: {theirs / ours:.1f}x as fast")
    met = theirs / ours >= MIN_SPEEDUP

    prose = "\n\n".join(texts)
    shapes = {
        "paragraphs": prose,
        "one line": " ".join(prose.split()),
        "one sentence": " ".join(word for word in prose.split() if word.isalpha()),
        "Chinese": "\n\n".join(block["text"] for block in blocks if block["lang"] == "zh"),
        "loop": "Let me check the log again. ",
        "open brackets": '(a "b `c [d ',
    }
    for name, shape in shapes.items():
        whole = filled(shape, arguments.kib << 10)
        # The mean over its own tenths, so that both sizes hold the same mix of text.
        tenths = [whole[len(whole) * n // 10 : len(whole) * (n + 1) // 10] for n in range(10)]
        large, small = seconds(partial(distill, whole), partial(distill_all, tenths))
        slower, larger = 10 * large / small, 10 * peak_bytes(whole) / sum(map(peak_bytes, tenths))
        growth = f"{slower:.1f}x the time and {larger:.1f}x the memory of a tenth"
        print(f"{name}, {arguments.kib} KiB in {large:.2f} s: {growth}")
        met &= max(slower, larger) <= MAX_GROWTH
    sys.exit(not met)


if __name__ == "__main__":
    main()
