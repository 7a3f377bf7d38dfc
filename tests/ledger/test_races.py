"""Compaction killed at each step, and run at each step of another compaction or of a reader."""

import gzip
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from pith.ledger.compaction import compact
from pith.ledger.index import head_key, read_index
from pith.ledger.rollup import by_session
from pith.store import Conflict, StoreError
from tests.support.ledger import (
    DAY,
    AtStep,
    Killed,
    Stepping,
    all_sessions,
    keys,
    kill,
    newest_first,
    put,
    read,
    stats,
    stats_of,
    traffic,
)

pytestmark = pytest.mark.slow

ROWS = traffic(24)
WRITES = ("put", "was put", "delete")


@pytest.fixture
def reset(objects):
    """Restores a day with two parts, a replay and late events for one of them, and events after both."""
    put(objects, ROWS[:12] + ROWS[14:18])
    compact(objects)
    put(objects, ROWS[10:14])
    put(objects, ROWS[18:], 3)
    snapshot = {key: objects.get(key).body for key in keys(objects, "ledger/")}

    def restore():
        objects.purge("ledger/")
        for key, body in snapshot.items():
            objects.put(key, body)

    return restore


def assert_whole(objects):
    assert read_index(objects, DAY).head.parts.keys() <= set(keys(objects))
    assert read(objects) == newest_first(ROWS)
    assert stats(objects) == stats_of(ROWS)


def assert_heals(objects):
    """Nothing is left over after one more run."""
    assert compact(objects).finished
    assert sum(gzip.decompress(objects.get(key).body).count(b"\n") for key in keys(objects)) == len(ROWS)
    assert len(keys(objects, "ledger/index/")) == 2
    assert stats(objects) == stats_of(ROWS)


def each_step(reset, action, only=None):
    """An AtStep for each step in turn, on a fresh ledger, until the work ends before its step."""
    for number in count():
        reset()
        yield (step := AtStep(number, action, only))
        if not step.reached:
            assert number > 2
            return


def test_killed_at_every_step(either_store, objects, reset):
    for step in each_step(reset, kill, WRITES):
        with suppress(Killed):
            compact(Stepping(objects, step))
        assert_whole(objects)
        assert_heals(objects)


def test_the_first_compaction_of_a_day_killed_at_every_step(objects):
    def reset():
        objects.purge("ledger/")
        put(objects, ROWS, 8)

    for step in each_step(reset, kill, WRITES):
        with suppress(Killed):
            compact(Stepping(objects, step))
        assert_whole(objects)
        assert_heals(objects)


def test_a_second_compaction_at_every_step_of_the_first(either_store, objects, reset):
    for step in each_step(reset, lambda: compact(objects), ("put",) if either_store == "aws" else None):
        compact(Stepping(objects, step))
        assert_whole(objects)
        assert_heals(objects)


@pytest.mark.parametrize("dies", [("delete",), ("was put",)], ids=["after its commit", "before its commit"])
def test_a_second_compaction_that_dies_at_every_step_of_the_first(objects, reset, dies):
    def rival():
        with suppress(Killed):
            compact(Stepping(objects, AtStep(0, kill, dies)))

    for step in each_step(reset, rival):
        compact(Stepping(objects, step))
        assert_whole(objects)
        assert_heals(objects)


READERS = {
    "events": (read, newest_first(ROWS)),
    "stats": (stats, stats_of(ROWS)),
    "sessions": (lambda objects: all_sessions(objects), by_session(ROWS)),
    "one session": (
        lambda objects: stats(objects, session=ROWS[12]["sessionId"]),
        stats_of([row for row in ROWS if row["sessionId"] == ROWS[12]["sessionId"]]),
    ),
}


@pytest.mark.parametrize(
    ("either_store", "reader"), [*(("local", name) for name in READERS), ("aws", "stats")], indirect=["either_store"]
)
def test_a_compaction_at_every_step_of_a_reader(either_store, objects, reset, reader):
    work, expected = READERS[reader]
    for step in each_step(reset, lambda: compact(objects)):
        assert work(Stepping(objects, step)) == expected


def test_a_listing_that_passed_a_part_before_it_was_written(objects, reset, monkeypatch):
    compact(objects)
    monkeypatch.setattr(objects, "entries", lambda _: iter(()))
    for work, expected in READERS.values():
        assert work(objects) == expected


def test_nothing_is_deleted_before_the_commit(objects, reset):
    steps = []
    compact(Stepping(objects, lambda *step: steps.append(step)))
    assert [name for name, _ in steps].index("delete") > steps.index(("was put", head_key(DAY)))


def test_a_write_at_every_step_of_a_compaction(objects, reset):
    late = traffic(1, seed=1)

    def write():
        put(objects, late)
        put(objects, ROWS[10:14])  # onto a key that is being folded

    for step in each_step(reset, write):
        compact(Stepping(objects, step))
        assert read(objects) == newest_first(ROWS + late * step.reached)


@pytest.mark.parametrize("answer", [Conflict("head"), StoreError("no answer")], ids=["409", "timeout"])
@pytest.mark.parametrize("when", ["put", "was put"])
def test_a_commit_whose_answer_misleads(objects, reset, answer, when):
    """A client that retries a write which succeeded is told that its condition failed."""

    def mislead(name, key):
        if (name, key) == (when, head_key(DAY)):
            raise answer

    assert not compact(Stepping(objects, mislead)).finished
    assert_whole(objects)
    assert_heals(objects)


def test_writers_readers_and_two_compactions_at_once(either_store, objects):
    rows, written = random.Random(0).sample(traffic(60), 60), []
    jittery = Stepping(objects, lambda *_: time.sleep(random.random() / 1000))

    def write():
        for start in range(0, len(rows), 3):
            put(jittery, rows[max(0, start - 1) : start + 3])
            written.extend(rows[start : start + 3])
            time.sleep(0.03)

    def look():
        before = {row["id"] for row in list(written)}
        ids, events = [row["id"] for row in read(jittery)], stats(jittery).events
        assert len(ids) == len(set(ids))
        assert before <= set(ids)
        assert len(ids) <= events <= len(written) + 3

    def until_written(work):
        while not writer.done():
            work()

    with ThreadPoolExecutor(4) as pool:
        writer = pool.submit(write)
        others = [pool.submit(until_written, work) for work in (look, *[lambda: compact(jittery)] * 2)]
        for one in (writer, *others):
            one.result()
    assert read(objects) == newest_first(rows)
    assert stats(objects) == stats_of(rows)


def test_a_process_that_dies_among_its_deletions(objects, reset, home):
    script = """
import os, pathlib, sys
from pith.ledger.compaction import compact
from pith.store.local import FileStore

unlink = pathlib.Path.unlink
def die(path, **options):
    unlink(path, **options)
    if path.suffix == ".jsonl":
        os._exit(9)  # while it holds the store's lock
pathlib.Path.unlink = die
compact(FileStore(pathlib.Path(sys.argv[1])))
"""
    assert subprocess.run([sys.executable, "-c", script, str(home)], check=False).returncode == 9
    assert_whole(objects)
    assert_heals(objects)
