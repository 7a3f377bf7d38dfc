import gzip
import json

import pytest

from pith.ledger.compaction import compact
from pith.ledger.index import head_key
from pith.ledger.layout import day_prefix
from pith.ledger.lines import decode, encode
from tests.support.ledger import DAY, event, keys, newest_first, put, read, stats, stats_of, traffic

ROWS = traffic(24)
COPIED = f"{day_prefix(DAY)}copied-in.jsonl"


def line(**fields):
    return json.dumps(event("block-replaced") | fields).encode()


BAD_LINES = {
    "cut off": line()[:40],
    "not UTF-8": line(reason="x").replace(b'"x"', b'"\xff"'),
    "zeros": bytes(100),
    "a list": b"[1, 2]",
    "no id": line(id=None),
    "no time": line(t="yesterday"),
    "another day": line(t="2026-01-11T00:00:00.000Z"),
    "a later version": line(v=2),
    "text for a size": line(charsIn="12"),
    "a negative time": line(ms=-1),
    "a list for a strategy": line(strategy=["distill"]),
    "text for usage": line(usage="many"),
    "NaN": line(extra=float("nan")),
    "infinity": line(extra="x").replace(b'"x"', b"1e999"),
    "deep": line(extra="x").replace(b'"x"', b"[" * 5000 + b"]" * 5000),
    "huge": line(extra="x" * 100_000),
}


@pytest.mark.parametrize("kind", BAD_LINES)
def test_a_bad_line_costs_only_itself(kind):
    assert decode(encode(ROWS[:2]) + BAD_LINES[kind] + b"\n" + encode(ROWS[2:4]), DAY) == (ROWS[:4], True)


def test_a_file_saved_by_an_editor_is_whole():
    body = b"\xef\xbb\xbf" + encode(ROWS[:3]).replace(b"\n", b"\r\n\r\n").rstrip()
    assert decode(body, DAY) == (ROWS[:3], False)


def test_a_time_in_another_form_is_read():
    assert decode(line(t=f"{DAY}T20:00:00+08:00"), DAY).rows[0]["t"] == f"{DAY}T12:00:00.000Z"


def test_a_cut_off_gzip_stream_gives_what_it_has():
    rows = traffic(500)
    body = gzip.compress(encode(rows))
    found, damaged = decode(body[: len(body) // 2], DAY)
    assert damaged
    assert len(found) > 100
    assert found == rows[: len(found)]


def test_a_damaged_object_is_read_reported_and_left_until_it_is_repaired(either_store, objects):
    body = encode(ROWS[:3]) + b"{oops\n" + encode(ROWS[3:6])
    objects.put(COPIED, body)
    put(objects, ROWS[7:])
    for days in (1, 0):
        assert read(objects) == newest_first(ROWS[:6] + ROWS[7:])
        assert (stats(objects).events, stats(objects).unreadable) == (23, [COPIED])
        assert compact(objects).days == days
        assert objects.get(COPIED).body == body
    objects.put(COPIED, encode(ROWS[:7]))
    assert stats(objects) == stats_of(ROWS)
    compact(objects)
    assert objects.get(COPIED) is None
    assert stats(objects) == stats_of(ROWS)


def test_a_day_with_nothing_readable(objects):
    objects.put(COPIED, b"\x1f\x8bnot gzip")
    assert compact(objects).unreadable == [COPIED]
    assert (stats(objects).days, stats(objects).unreadable) == ([], [COPIED])
    put(objects, ROWS)
    compact(objects)
    assert read(objects) == newest_first(ROWS)
    assert COPIED in keys(objects)


def test_other_files_are_left_alone(objects):
    others = ["ledger/README.txt", f"{day_prefix(DAY)}notes.txt", "ledger/dt=someday/a.jsonl"]
    for key in others:
        objects.put(key, b"hello")
    put(objects, ROWS)
    compact(objects)
    assert stats(objects) == stats_of(ROWS)
    assert all(map(objects.get, others))


@pytest.mark.parametrize("name", ["head", "details"])
@pytest.mark.parametrize("body", [None, b"", b"{oops", b'{"parts": 3}', gzip.compress(b"[]", mtime=0)], ids=repr)
def test_a_lost_or_damaged_index_is_rebuilt(objects, name, body):
    put(objects, ROWS[:-1])
    compact(objects)
    (key,) = [key for key in keys(objects, "ledger/index/") if name in key]
    objects.delete(key) if body is None else objects.put(key, body)
    put(objects, ROWS[-1:])
    session = ROWS[0]["sessionId"]
    for _ in range(2):
        assert stats(objects) == stats_of(ROWS)
        assert read(objects, session=session) == newest_first(row for row in ROWS if row["sessionId"] == session)
        assert compact(objects).finished
    assert objects.get(head_key(DAY)).body.startswith(b'{"v":1')


def test_an_index_of_a_later_release_is_not_overwritten(objects):
    key = put(objects, ROWS)
    objects.put(head_key(DAY), b'{"v": 2}')
    assert compact(objects).unreadable == [head_key(DAY)]
    assert (keys(objects), objects.get(head_key(DAY)).body) == ([key], b'{"v": 2}')
    assert stats(objects) == stats_of(ROWS)


@pytest.mark.parametrize("fate", ["expired", "cut"])
@pytest.mark.slow
def test_a_part_that_is_gone_or_cut_leaves_the_stats(either_store, objects, fate):
    put(objects, ROWS)
    compact(objects)
    part = keys(objects)[0]
    body = objects.get(part).body
    rest = [row for row in ROWS if row not in decode(body, DAY).rows]
    objects.delete(part) if fate == "expired" else objects.put(part, body[:12])
    for _ in range(2):
        assert read(objects) == newest_first(rest)
        assert stats(objects).totals == stats_of(rest).totals
        assert stats(objects).unreadable == [part] * (fate == "cut")
        compact(objects)
    assert (part in keys(objects)) == (fate == "cut")


def test_a_part_that_rotted_is_not_deleted_when_a_late_event_joins_it(objects):
    put(objects, ROWS[1:5])
    compact(objects)
    (part,) = keys(objects)
    rotten = objects.get(part).body[:-8] + bytes(8)
    objects.put(part, rotten)
    put(objects, ROWS[:1])
    assert compact(objects).unreadable == [part]
    assert objects.get(part).body == rotten
    assert read(objects) == newest_first(ROWS[:5])
