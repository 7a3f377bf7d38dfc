"""Sums up many days. It uses the stored rollups where they fit the filter, and reads events where they do not."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from pith.base.deadline import Deadline
from pith.ledger.day import Day, OutOfTime, Selection
from pith.ledger.index import Detail
from pith.ledger.layout import TimeSpan, days, span_of, whole_day
from pith.ledger.lines import Row
from pith.ledger.rollup import Activity, Rollup, add_up, by_session, roll_up
from pith.store import ObjectStore

T = TypeVar("T")

# Each day may fetch on threads of its own, and together they share the S3 client's connections.
_DAYS_AT_ONCE = 8


class Survey(NamedTuple, Generic[T]):
    """A result for each day, newest first. Unless `complete`, time ran out and some days are missing."""

    days: dict[str, T]
    unreadable: list[str]
    complete: bool


def survey_rollups(objects: ObjectStore, selection: Selection, deadline: Deadline) -> Survey[Rollup]:
    def measure(day: Day) -> Rollup:
        head = day.index.head
        if not day.loose and day.parts == head.parts.keys() and all(map(selection.covers, map(span_of, day.parts))):
            return head.rollup
        details, rows = _gather(day, selection)
        return add_up([roll_up(rows), *(detail.rollup for detail in details)])

    return _survey(objects, selection, deadline, measure)


def survey_sessions(objects: ObjectStore, selection: Selection, deadline: Deadline) -> dict[str, Activity]:
    return _merge(_survey(objects, selection, deadline, lambda day: sessions_of(day, selection)).days.values())


def sessions_of(day: Day, selection: Selection | None = None) -> dict[str, Activity]:
    """Sum up what each session did on one day."""
    details, rows = _gather(day, selection or Selection())
    return _merge([by_session(rows), *(detail.sessions for detail in details)])


def _survey(objects: ObjectStore, selection: Selection, deadline: Deadline, measure: Callable[[Day], T]) -> Survey[T]:
    unreadable: list[str] = []

    def visit(name: str) -> T | None:
        try:
            day = Day(objects, name, deadline)
            result = measure(day)
        except OutOfTime:
            return None
        unreadable.extend(day.damaged)
        return result

    names = [name for name in days(objects) if selection.overlaps(whole_day(name))]
    with ThreadPoolExecutor(_DAYS_AT_ONCE) as pool:
        found = {name: one for name, one in zip(names, pool.map(visit, names), strict=True) if one is not None}
    return Survey(found, sorted(unreadable, reverse=True), len(found) == len(names))


def _gather(day: Day, selection: Selection) -> tuple[list[Detail], list[Row]]:
    """Collect a day's selected events once each: as stored sums for whole parts, and as rows for the rest."""
    summed = set(day.wanted(day.parts, selection))
    unread = [key for key in summed if not selection.covers(span_of(key)) or key not in day.details]
    summed.difference_update(unread)
    unread += day.wanted(day.loose, selection)
    rows: dict[str, Row] = {}
    while unread:
        found = day.fetch(unread)
        unread = day.wanted(day.successors(), selection) if len(found) < len(unread) else []
        taken = [row for content in found.values() for row in content.rows if selection.takes(row)]
        rows.update((row["id"], row) for row in taken)
        # An event inside a part's span may repeat one of the part's, or cancel it.
        times = sorted(row["t"] for row in taken)
        touched = [key for key in summed if _any_within(times, span_of(key))]
        summed.difference_update(touched)
        unread += touched
    return [day.details[key] for key in summed], list(rows.values())


def _any_within(times: list[str], span: TimeSpan) -> bool:
    start = bisect_left(times, span.first)
    return start < len(times) and times[start] <= span.last


def _merge(groups: Iterable[dict[str, Activity]]) -> dict[str, Activity]:
    merged: dict[str, Activity] = {}
    for group in groups:
        for session, activity in group.items():
            merged[session] = merged[session].plus(activity) if session in merged else activity
    return merged
