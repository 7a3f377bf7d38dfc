"""A warm, fresh distill request through the real handler, beside bare boto3 making one read and two writes.

    .venv/bin/python -m benchmarks.service.warm [--rounds N] [--drafts FILE.jsonl]

The two take turns on one moto server, in alternating order. The aim is 1.15 times, with at most 3 round trips.
moto's server stalls some writes for 10 ms, mostly those of bare boto3, so the 5th percentile is compared.
"""

import argparse
import contextlib
import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import boto3

from benchmarks.service.emulator import NAME, ROOT, moto_server, rewrite_event
from pith.base.shipped_files import sample_thinking

BAR, MAX_TRIPS, WARM_UP = 1.15, 3, 10


def bare(s3: Any, table: Any, session_id: str, text: str) -> None:
    table.get_item(TableName=NAME, Key={"pk": {"S": "settings"}, "sk": {"S": "service"}}, ConsistentRead=True)
    s3.put_object(Bucket=NAME, Key=f"originals/bare-{session_id}/block.json", Body=text.encode(), IfNoneMatch="*")
    s3.put_object(Bucket=NAME, Key=f"ledger/bare-{session_id}.jsonl", Body=b"x" * 300)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def measure(drafts: list[str], rounds: int) -> tuple[list[float], list[float], int]:
    """Milliseconds for Pith and for bare boto3 in each round, and the most round trips that a request made."""
    sent: list[object] = []
    s3, table = boto3.client("s3"), boto3.client("dynamodb")
    # From here on, so only the handler's clients are counted.
    boto3.DEFAULT_SESSION.events.register("before-send", lambda request, **_: sent.append(request))  # type: ignore[union-attr]
    handler = runpy.run_path(str(ROOT / "functions/rewrite-block/app.py"))["handler"]
    times: dict[str, list[float]] = {"pith": [], "bare": []}
    trips = []
    for turn, draft in zip(range(-WARM_UP, rounds), cycle(drafts), strict=False):
        session_id, text = f"s{turn}", f"{draft} Round {turn}."  # no cache has seen it
        work = {
            "pith": partial(handler, rewrite_event(session_id, text), None),
            "bare": partial(bare, s3, table, session_id, text),
        }
        sent.clear()
        results = {name: timed(work[name]) for name in sorted(work, reverse=turn % 2 == 0)}
        reply = json.loads(results["pith"][1]["body"])
        if turn >= 0 and reply["status"] != "skipped":  # a skip stores no original, and would flatter Pith
            if reply["status"] == "failed" or reply["replayed"]:
                sys.exit(f"not a fresh rewrite: {reply['status']}, {reply['reason']}")
            trips.append(len(sent))
            for name, (ms, _) in results.items():
                times[name].append(ms)
    return times["pith"], times["bare"], max(trips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=600)
    parser.add_argument("--drafts", type=Path, help="JSON Lines with a text field; the default is Pith's sample")
    arguments = parser.parse_args()
    drafts = [sample_thinking()]
    if arguments.drafts:
        drafts = [json.loads(line)["text"] for line in arguments.drafts.read_bytes().splitlines()]
    with moto_server(), open(os.devnull, "w") as log, contextlib.redirect_stdout(log):
        pith, baseline, trips = measure(drafts, arguments.rounds)
    own, bare_ms = (quantiles(times, n=20)[0] for times in (pith, baseline))
    ratio = own / bare_ms
    print(f"{len(pith)} rounds; median draft {median(map(len, drafts)):.0f} characters")
    print(f"5th percentile  Pith {own:.1f} ms, bare boto3 {bare_ms:.1f} ms: {ratio:.2f}x (bar {BAR}x)")
    print(f"median  {median(pith) / median(baseline):.2f}x")
    print(f"store round trips: at most {trips} (bar {MAX_TRIPS})")
    sys.exit(ratio > BAR or trips > MAX_TRIPS)


if __name__ == "__main__":
    main()
