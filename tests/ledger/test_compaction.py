import gzip
import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pith.ledger import compaction
from pith.ledger.compaction import compact
from pith.ledger.index import head_key
from pith.ledger.layout import span_of
from pith.ledger.rollup import by_session
from pith.store import StoreError
from tests.support.ledger import (
    DAY,
    Stepping,
    all_sessions,
    event,
    keys,
    newest_first,
    put,
    read,
    stats,
    stats_of,
    traffic,
)


def stored(objects):
    return [json.loads(line) for key in keys(objects) for line in gzip.decompress(objects.get(key).body).splitlines()]


def test_a_day_becomes_ordered_gzipped_parts_that_hold_each_id_once(either_store, objects):
    rows = traffic(35)
    put(objects, rows, 5)
    put(objects, rows[::4])
    report = compact(objects)
    assert (report.days, report.objects, report.events, report.finished) == (1, 8, 35, True)
    assert stored(objects) == newest_first(rows)[::-1]
    assert len(keys(objects)) == 4
    assert all(one.last < other.first for one, other in pairwise(map(span_of, keys(objects))))


def test_a_tidy_ledger_is_not_written_to(objects):
    put(objects, traffic(20), 5)
    compact(objects)
    steps = []
    assert compact(Stepping(objects, lambda name, _: steps.append(name))).days == 0
    assert set(steps) == {"list", "get"}


def test_an_empty_store_stays_empty(either_store, objects):
    assert compact(objects).finished
    assert keys(objects, "ledger/") == []


def test_a_replay_after_compaction_counts_once_and_rewrites_no_part(either_store, objects):
    rows = traffic(30)
    put(objects, rows)
    compact(objects)
    parts = keys(objects)
    put(objects, rows[3:25], 11)
    assert stats(objects) == stats_of(rows)
    assert read(objects) == newest_first(rows)
    assert compact(objects).events == 0
    assert keys(objects) == parts
    assert stats(objects) == stats_of(rows)


def test_a_late_event_rewrites_only_its_own_part(objects):
    rows = traffic(45)
    put(objects, rows[:20] + rows[21:])
    compact(objects)
    before = set(keys(objects))
    put(objects, [rows[20]])
    compact(objects)
    assert len(before - set(keys(objects))) == 1
    assert stats(objects) == stats_of(rows)


def test_events_of_one_time_stay_in_one_part(objects):
    put(objects, [event("op-skipped", index=index) for index in range(25)])
    compact(objects)
    assert len(keys(objects)) == 1


def test_fields_of_a_later_release_and_odd_text_survive(objects):
    rows = [event("brand-new", future={"list": [1, 2.5]}, strategy="custom:研究\u2028\ud800")]
    put(objects, rows)
    compact(objects)
    assert read(objects) == rows


@pytest.mark.parametrize(("limit", "value"), [("PASS_OBJECTS", 3), ("PASS_BYTES", 1500)])
def test_a_backlog_is_folded_in_several_passes(objects, monkeypatch, limit, value):
    monkeypatch.setattr(compaction, limit, value)
    rows = traffic(20) + traffic(20, "2026-01-11")
    put(objects, rows, 2)
    commits = []
    report = compact(Stepping(objects, lambda name, key: name == "put" and commits.append(key)))
    assert commits.count(head_key(DAY)) > 2
    assert (report.days, report.events, report.finished) == (2, 40, True)
    assert stored(objects) == newest_first(rows)[::-1]


def test_it_stops_when_its_time_is_up(objects):
    put(objects, traffic(5))
    assert not compact(objects, seconds=0).finished
    assert compact(objects).events == 5


def test_a_day_that_fails_does_not_hold_up_the_others(objects):
    put(objects, traffic(5) + traffic(5, "2026-01-11"), 5)

    def refuse(name, key):
        if name == "get" and "2026-01-11" in key:
            raise StoreError("refused")

    report = compact(Stepping(objects, refuse))
    assert (report.errors, report.days, report.finished) == ({"2026-01-11": "refused"}, 1, False)
    assert len(read(objects)) == 10


ROWS = traffic(40)
PICKS = st.lists(st.sampled_from(ROWS), min_size=1, max_size=15)


@pytest.mark.slow
@given(st.lists(st.one_of(st.none(), PICKS), max_size=8), st.sampled_from(ROWS), st.sampled_from(ROWS))
def test_any_order_of_writes_and_compactions_reads_the_same(objects, history, one, other):
    objects.purge("ledger/")
    for batch in history:
        put(objects, batch) if batch else compact(objects)
    rows = list({row["id"]: row for batch in history for row in batch or []}.values())
    assert read(objects) == newest_first(rows)
    assert stats(objects) == stats_of(rows)
    assert all_sessions(objects) == by_session(rows)
    since, until = sorted((one["t"], other["t"]))
    assert stats(objects, since=since, until=until) == stats_of([row for row in rows if since <= row["t"] < until])
    own = [row for row in rows if row["sessionId"] == one["sessionId"]]
    assert stats(objects, session=one["sessionId"]) == stats_of(own)
    assert read(objects, session=one["sessionId"]) == newest_first(own)
    alike = [row for row in rows if (row["event"], row["strategy"]) == (one["event"], one["strategy"])]
    assert read(objects, event=one["event"], strategy=one["strategy"]) == newest_first(alike)
