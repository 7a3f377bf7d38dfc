"""Adds up many logs, on every core. A request that several logs hold is counted once."""

import gc
import heapq
import math
import os
import random
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any, NamedTuple

from pith.audit.claude_log import read_claude
from pith.audit.events import read_any
from pith.audit.tally import Scope, Sums, tally
from pith.base.errors import PithError
from pith.billing.prices import find_prices
from pith.transcripts.discovery import Log

SAMPLED_LOGS = 12
# Less than this is read sooner than other processes start.
_PARALLEL_BYTES = 8_000_000
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Sampled(NamedTuple):
    """A log that was drawn for a replay. The costlier a log, the likelier that is."""

    draw: float
    log: Log
    cost: float


@dataclass
class Scan:
    sums: Sums = field(default_factory=lambda: defaultdict(float))
    problems: list[str] = field(default_factory=list)
    # By agent: the number of logs that cost something, and a sample of them.
    counts: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    samples: defaultdict[str, list[Sampled]] = field(default_factory=lambda: defaultdict(list))

    def table(self, name: str, *start: str) -> dict[tuple[str, ...], float]:
        """Give the sums of one table whose places begin with `start`, by the rest of their places."""
        prefix = (name, *start)
        return {key[len(prefix) :]: value for key, value in self.sums.items() if key[: len(prefix)] == prefix}


class _Read(NamedTuple):
    sums: Sums
    keys: list[str]
    problems: list[str]


@contextmanager
def workers(logs: list[Log], parallel_bytes: int = _PARALLEL_BYTES) -> Iterator[Mapper]:
    """Give a function like `map`, which uses other processes where the logs are large enough for that."""
    if sum(log.size for log in logs) < parallel_bytes or len(logs) < 2:
        yield map
        return
    find_prices("claude")  # loads the prices once, before the processes fork
    gc.freeze()  # else each worker's collections walk, and so copy, all that is loaded
    with Pool(min(os.cpu_count() or 1, 8, len(logs))) as pool:
        yield partial(pool.imap, chunksize=min(8, 1 + len(logs) // 50))


def scan(logs: list[Log], since: float, project: str, advance: Callable[[int], object]) -> Scan:
    """Add up the requests since a time. `advance` hears the size of each log that has been read."""
    result, dice = Scan(), random.Random(0)
    # A database without a name is a temporary file, so memory does not grow with the number of requests.
    with workers(logs) as mapped, closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE requests (key INTEGER PRIMARY KEY, log INTEGER)")
        reads: Iterable[_Read] = mapped(partial(_read, since=since, project=project), logs)
        for number, (log, read) in enumerate(zip(logs, reads, strict=True)):
            rows = [(hash((log.agent, key)), number) for key in read.keys]
            if seen.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?)", rows).rowcount < len(rows):
                query = "SELECT 1 FROM requests WHERE key = ? AND log != ?"
                copies = {key for key, row in zip(read.keys, rows, strict=True) if seen.execute(query, row).fetchone()}
                read = _read(log, since, project, copies)
            result.problems += read.problems
            for key, value in read.sums.items():
                result.sums[key] += value
            if cost := sum(value for key, value in read.sums.items() if key[0] == "cost"):
                result.counts[log.agent] += 1
                sample = result.samples[log.agent]
                keep = heapq.heappush if len(sample) < SAMPLED_LOGS else heapq.heappushpop
                keep(sample, Sampled(math.log(1 - dice.random()) / cost, log, cost))
            advance(log.size)
    return result


def _read(log: Log, since: float, project: str, copies: Container[str] = ()) -> _Read:
    result = _Read(defaultdict(float), [], [])
    try:
        sessions = (read_claude if log.agent == "claude" else read_any)(log, result.problems)
    except PithError as error:
        return result._replace(problems=[f"{error.message}; skipped"])
    for session in sessions:
        if _is_within(session.folder, project):
            result.keys.extend(tally(session, Scope(log.agent, since, copies), result.sums))
    return result


def _is_within(folder: str, project: str) -> bool:
    """A whole path takes that folder and those in it. Anything else is a part of a folder's path, in any case."""
    return Path(folder).is_relative_to(project) if os.path.isabs(project) else project.casefold() in folder.casefold()
