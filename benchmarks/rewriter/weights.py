"""Writes distill's weights once for each source, without it: python -m benchmarks.rewriter.weights CORPUS FOLDER

The coverage check asks distill what matters in a block, and the shipped weights were fitted on the corpus. With them,
the check would know the labels that it is measured by.
"""

import argparse
import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

from benchmarks.distill import corpus

_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def without(source: str, folder: Path | None) -> Iterator[None]:
    """Make distill use weights that have seen nothing from `source`, or the shipped ones if there is no folder."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        if folder:
            from pith.thinking.distill import (
                worth,  # not above, so that a release with another layout can be measured too
            )

            stack.enter_context(patch.object(worth, "WEIGHTS_PATH", str(_path(folder, source))))
            worth.shipped.cache_clear()
        yield


def _path(folder: Path, source: str) -> Path:
    return folder / f"{quote(source, safe='')}.json"


def main() -> None:
    from benchmarks.distill.train import held_out

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder with blocks.jsonl and sessions.jsonl")
    parser.add_argument("folder", type=Path, help="where to write the weights")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for source, scorer in held_out(corpus.blocks(options.corpus), corpus.further_blocks(options.corpus)).items():
        _path(options.folder, source).write_text(json.dumps(asdict(scorer)), encoding="utf-8")


if __name__ == "__main__":
    main()
