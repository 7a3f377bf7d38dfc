"""Filling a ledger, and stepping in between the store calls of whoever reads or compacts it."""

import math
import threading

from benchmarks.ledger.traffic import day_of_traffic
from pith.base.deadline import Deadline
from pith.base.ids import digest
from pith.ledger.day import Selection
from pith.ledger.layout import event_key
from pith.ledger.lines import encode, place
from pith.ledger.reader import scan
from pith.ledger.rollup import roll_up
from pith.ledger.stats import to_stats
from pith.ledger.survey import Survey, survey_rollups, survey_sessions

DAY = "2026-01-10"


def traffic(count, day=DAY, seed=0):
    return day_of_traffic(day, count, seed, session_blocks=4)


def event(name, clock="12:00:00.000", day=DAY, **fields):
    return {"v": 1, "id": digest(name, clock, day, repr(fields))[:32], "t": f"{day}T{clock}Z", "event": name, **fields}


def put(objects, rows, per_object=1000):
    """Returns the last object's key."""
    for start in range(0, len(rows), per_object):
        batch = rows[start : start + per_object]
        key = event_key([row["t"] for row in batch], digest(*(row["id"] for row in batch))[:16], ".jsonl")
        objects.put(key, encode(batch))
    return key


def keys(objects, prefix="ledger/dt="):
    return [entry.key for entry in objects.entries(prefix)]


def newest_first(rows):
    return sorted(rows, key=place, reverse=True)


def read(objects, **selection):
    return [row for _, row in scan(objects, Selection(**selection), Deadline(math.inf)) if row]


def stats(objects, **selection):
    return to_stats(survey_rollups(objects, Selection(**selection), Deadline(math.inf)))


def stats_of(rows):
    """What stats should say of one day's events, however they are stored."""
    return to_stats(Survey({DAY: roll_up(rows)}, [], True))


class Killed(BaseException):
    pass


class Stepping:
    """A store that calls `step(name, key)` before and after each write, before each read and between listed keys."""

    def __init__(self, objects, step):
        self._objects, self._step = objects, step

    def get(self, key):
        self._step("get", key)
        return self._objects.get(key)

    def put(self, key, body, **condition):
        self._step("put", key)
        etag = self._objects.put(key, body, **condition)
        self._step("was put", key)
        return etag

    def delete(self, key):
        self._step("delete", key)
        self._objects.delete(key)

    def entries(self, prefix, *, after=""):
        """A page of three keys at a time, so that a listing is no snapshot, as on S3."""
        while True:
            self._step("list", prefix)
            page = list(self._objects.entries(prefix, after=after))[:3]
            yield from page
            if len(page) < 3:
                return
            after = page[-1].key

    def folders(self, prefix):
        self._step("list", prefix)
        return self._objects.folders(prefix)


class AtStep:
    """Runs `action` at the step numbered `number`, counting those named in `only`. Once it has raised, all steps do."""

    def __init__(self, number, action, only=None):
        self._left, self._action, self._only = number, action, only
        self._lock = threading.Lock()
        self.reached = self._dead = False

    def __call__(self, name, _key):
        with self._lock:
            if self._dead:
                raise Killed
            if self._only and name not in self._only:
                return
            self._left -= 1
            if self._left == -1:
                self.reached = self._dead = True
                self._action()
                self._dead = False


def kill():
    raise Killed


def all_sessions(objects):
    """What each session did, over all days."""
    return survey_sessions(objects, Selection(), Deadline(math.inf))
