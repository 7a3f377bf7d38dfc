import threading

import pytest

from pith.api.admin import limits
from pith.base.deadline import Deadline
from pith.ledger import compaction
from pith.ledger.compaction import compact
from tests.support.ledger import DAY, Stepping, event, newest_first, put, traffic


def pages(api, path, between=lambda: None, **query):
    cursor = ""
    while cursor is not None:
        found = api.ok("GET", path, cursor=cursor, **query)
        yield found["items"]
        assert found["next"] != cursor
        cursor = found["next"]
        between()


def joined(found):
    return [item for items in found for item in items]


@pytest.fixture
def short_of_time(api, monkeypatch):
    """Gives each request time for `reads` objects of events."""

    def allow(reads):
        done = []
        store = Stepping(api.service.objects, lambda name, key: name == "get" and ".jsonl" in key and done.append(key))
        monkeypatch.setattr(api.service, "objects", store)

        class Counted(Deadline):
            def __init__(self, _):
                done.clear()

            left = property(lambda _: len(done) < reads)

        monkeypatch.setattr("pith.api.admin.ledger.Deadline", Counted)

    return allow


def test_pages_hold_each_event_once_while_the_ledger_is_compacted(either_store, api, monkeypatch):
    monkeypatch.setattr(compaction, "PART_EVENTS", 10)
    rows = traffic(20) + traffic(20, "2026-01-12")
    put(api.service.objects, rows, 4)
    found = list(pages(api, "/v1/ledger", lambda: compact(api.service.objects), limit=8))
    assert [len(items) for items in found] == [8] * 5
    assert joined(found) == newest_first(rows)


def test_the_latest_events_are_found_without_reading_the_rest(api, monkeypatch):
    put(api.service.objects, traffic(200), 1)
    read = []
    monkeypatch.setattr(api.service, "objects", Stepping(api.service.objects, lambda name, _: read.append(name)))
    assert len(api.ok("GET", "/v1/ledger", limit=5)["items"]) == 5
    assert read.count("get") < 70


@pytest.mark.parametrize(
    ("query", "clocks"),
    [
        ({"since": f"{DAY}T12:00:00Z"}, ["23", "12"]),
        ({"until": f"{DAY}T12:00"}, ["00"]),
        ({"since": f"{DAY}T20:00:00+08:00", "until": f"{DAY} 13:00"}, ["12"]),
        ({"since": DAY, "until": "2026-01-11"}, ["23", "12", "00"]),
        ({"until": DAY}, []),
    ],
)
def test_since_is_inclusive_and_until_is_not(api, query, clocks):
    put(api.service.objects, [event("block-kept", at) for at in ("00:00:00.000", "12:00:00.000", "23:59:59.999")])
    assert [row["t"][11:13] for row in api.ok("GET", "/v1/ledger", **query)["items"]] == clocks
    assert api.ok("GET", "/v1/stats", **query)["events"] == len(clocks)


@pytest.mark.parametrize(
    ("path", "query", "field"),
    [
        ("/v1/ledger", {"since": "yesterday"}, "since"),
        ("/v1/ledger", {"cursor": "junk"}, "cursor"),
        ("/v1/stats", {"until": "2026-02-30"}, "until"),
        ("/v1/stats", {"until": "0001-01-01T00:00+09:00"}, "until"),
        ("/v1/stats", {"since": "2026-02-01", "until": "2026-01-01"}, "since"),
        ("/v1/stats", {"sessionId": "a/b"}, "sessionId"),
    ],
)
def test_a_bad_filter_is_named(api, path, query, field):
    reply = api.call("GET", path, **query)
    assert (reply.status, reply.json["error"]["message"].split(":")[0]) == (400, field)


def test_a_page_of_large_events_fits_lambda(api):
    rows = [event("block-failed", index=index, message='"' * 25_000) for index in range(130)]
    put(api.service.objects, rows)
    found = list(pages(api, "/v1/ledger", limit=1000))
    assert not limits.fits_lambda(rows)
    assert all(map(limits.fits_lambda, found))
    assert joined(found) == newest_first(rows)


def test_a_search_that_runs_out_of_time_goes_on_in_the_next_page(api, monkeypatch, short_of_time):
    monkeypatch.setattr(compaction, "PART_EVENTS", 10)
    rows = traffic(60)
    put(api.service.objects, rows)
    compact(api.service.objects)
    short_of_time(reads=2)
    found = list(pages(api, "/v1/ledger"))
    assert len(found) > 2
    assert joined(found) == newest_first(rows)


def test_without_time_for_anything_the_reply_says_so(api, short_of_time):
    put(api.service.objects, traffic(5))
    short_of_time(reads=0)
    assert api.ok("GET", "/v1/stats")["complete"] is False
    assert "compact-ledger" in api.call("GET", "/v1/ledger").json["error"]["message"]


@pytest.mark.parametrize("path", ["/v1/ledger", "/v1/stats", "/v1/sessions", "/v1/sessions/s1/originals"])
def test_a_store_that_hangs_gets_an_answer_before_the_gateway_gives_up(api, monkeypatch, path):
    released = threading.Event()
    for name in ("folders", "entries"):
        monkeypatch.setattr(api.service.objects, name, lambda *_, **__: released.wait(30) and iter(()))
    monkeypatch.setattr(limits, "LAST_SECONDS", 0.05)
    reply = api.call("GET", path)
    released.set()
    assert (reply.status, reply.json["error"]["code"]) == (503, "deadline")
