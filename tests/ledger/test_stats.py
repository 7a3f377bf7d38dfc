import json
import re

import pytest

from benchmarks.ledger.oracle import PAGE, comparable, documented_sql, expected_stats, open_ledger
from pith.ledger import compaction
from pith.ledger.compaction import compact
from pith.ledger.index import head_key
from pith.schema.events import EVENT_NAMES, Event
from pith.schema.reasons import REASONS
from tests.support.drafts import PICKED
from tests.support.ledger import DAY, Stepping, event, put, stats, traffic


def totals(api, **query):
    return api.ok("GET", "/v1/stats", **query)["totals"]


def tell(api, code, session="s1", **fields):
    api.ok("POST", "/v1/events", {"events": [{"code": code, "sessionId": session, **fields}]})


def saving(reply):
    return reply["charsIn"] - reply["charsOut"]


def test_an_empty_ledger(api):
    found = api.ok("GET", "/v1/stats")
    assert (found["complete"], found["events"], found["strategies"], found["days"]) == (True, 0, [], [])
    assert (found["totals"]["ratio"], found["totals"]["latencyMs"]) == (None, None)


def test_a_block_saves_once_however_often_it_is_sent(either_store, api, draft):
    reply = api.rewrite(draft)
    compact(api.service.objects)
    assert api.rewrite(draft)["replayed"]
    api.rewrite("short")
    found = totals(api)
    assert (found["blocks"], found["replaced"], found["charsSaved"]) == (2, 1, saving(reply))
    assert found["ratio"] == round(reply["charsOut"] / reply["charsIn"], 4)
    assert found["reasons"]["skipped"] == {"below-min-chars": 1}


def test_a_rewrite_that_an_earlier_release_cancelled_still_saves_nothing(api, draft):
    lost, used = api.rewrite(draft), api.rewrite(draft + " Done.")
    [made] = [event for event in api.events("block-replaced") if event["blockId"] == lost["blockId"]]
    compact(api.service.objects)
    for _ in range(2):
        api.service.ledger.write([Event.model_validate(made | {"id": "cancelled", "event": "block-undelivered"})])
        found = totals(api)
        assert (found["charsSaved"], found["charsUndelivered"], found["undelivered"]) == (saving(used), saving(lost), 1)
        compact(api.service.objects)


def test_a_block_that_was_never_recorded_has_no_saving_to_take_back(api):
    put(api.service.objects, [event("block-undelivered", sessionId="s1", blockId="b", charsIn=900, charsOut=300)])
    assert totals(api)["charsSaved"] == 0


def test_dry_runs_save_nothing_but_their_tokens_count(model, api, draft):
    model.script(PICKED)
    assert api.rewrite(draft, strategy="pick", dryRun=True)["status"] == "replaced"
    api.ok("POST", "/v1/self-test", {"strategy": "pick"})
    found = totals(api)
    assert (found["blocks"], found["charsSaved"], found["dryRuns"], found["latencyMs"]) == (0, 0, 2, None)
    assert found["usage"] == {"inputTokens": 1400, "outputTokens": 120}


def test_percentiles_are_nearest_rank_to_two_digits(objects):
    times = [7] * 50 + [1249] * 40 + [1250] * 9 + [24_999]
    rows = [event("block-failed", index=index, ms=ms) for index, ms in enumerate(times)]
    put(objects, [*rows, event("block-skipped", ms=99_000)])
    assert dict(stats(objects).totals.latency_ms) == {"p50": 7, "p90": 1200, "p99": 1300}


def test_token_sums_outgrow_the_limit_on_one_call(api):
    usage = {"inputTokens": 2**31 - 1}
    put(api.service.objects, [event("thinking-rewritten", index=index, usage=usage) for index in range(2)])
    assert totals(api)["usage"]["inputTokens"] == 2**32 - 2


def test_recent_failures_come_with_their_cause_and_fix(api, draft):
    old = [event("block-failed", f"12:00:{second:02}.000", reason="deadline") for second in range(30)]
    put(api.service.objects, old)
    compact(api.service.objects)
    api.rewrite(draft, strategy="pick")
    api.rewrite(draft, strategy="pick", dryRun=True)
    api.rewrite("short")
    found = api.ok("GET", "/v1/stats")
    assert [one["detail"] for one in found["failures"]] == [REASONS["no-route"], *[REASONS["deadline"]] * 19]
    assert [one["t"] for one in found["failures"][1:]] == [row["t"] for row in old[:10:-1]]
    assert found["explanations"] == {name: REASONS[name] for name in ("no-route", "below-min-chars", "deadline")}


def test_made_up_strategies_do_not_swell_the_reply(objects):
    put(objects, [event("block-skipped", strategy=f"made-up-{number}") for number in range(250)])
    found = stats(objects).strategies
    assert (len(found), found[-1].strategy, found[-1].blocks) == (201, "(others)", 50)


def test_stats_of_a_compacted_day_read_its_head_alone(objects):
    put(objects, traffic(50))
    compact(objects)
    read = []
    assert stats(Stepping(objects, lambda name, key: name == "get" and read.append(key))).events == 50
    assert read == [head_key(DAY)]


def test_stats_of_a_session_read_only_its_parts(objects):
    put(objects, [*traffic(50), event("block-kept", sessionId="mine")])
    put(objects, traffic(50, "2026-01-11"))
    compact(objects)
    read = []
    assert stats(Stepping(objects, lambda name, key: name == "get" and read.append(key)), session="mine").events == 1
    assert sum(key.endswith(".jsonl.gz") for key in read) == 1


@pytest.fixture
def fleet(api, monkeypatch):
    """Three days: compacted, compacted with later copies and arrivals, and not compacted."""
    monkeypatch.setattr(compaction, "PART_EVENTS", 150)
    objects, days = api.service.objects, [traffic(400, f"2026-01-1{day}") for day in range(3)]
    put(objects, days[0] + days[1][:300], 100)
    compact(objects)
    put(objects, days[1][250:])
    put(objects, days[2])
    put(objects, days[2][::3])
    return days


def test_stats_agree_with_duckdb(api, fleet, home):
    since, until, session = fleet[0][100]["t"], fleet[2][100]["t"], fleet[1][260]["sessionId"]
    for where, query in {
        "true": {},
        f"t >= '{since}' AND t < '{until}'": {"since": since, "until": until},
        f"sessionId = '{session}'": {"sessionId": session},
    }.items():
        assert comparable(api.ok("GET", "/v1/stats", **query)) == expected_stats(home, where)


def test_the_documented_queries_count_each_id_once(api, fleet, home):
    found = api.ok("GET", "/v1/stats")
    with open_ledger(home) as database:
        assert database.execute("SELECT count(*) FROM events").fetchone()[0] > found["events"]
        outcomes, reasons, tokens = (database.execute(query).fetchall() for query in documented_sql()[:-1])
    names = ("strategy", "blocks", "replaced", "failed", "charsSaved")
    assert set(outcomes) == {tuple(one[name] for name in names) for one in found["strategies"]}
    assert set(reasons) == {
        (one["strategy"], f"block-{status}", reason, count)
        for one in found["strategies"]
        for status in ("kept", "skipped", "failed")
        for reason, count in one["reasons"][status].items()
    }
    assert [sum(row[column] for row in tokens) for column in (3, 4)] == list(found["totals"]["usage"].values())
    assert found["totals"]["undelivered"] > 0


def test_the_page_lists_every_event_and_field():
    page = PAGE.read_text(encoding="utf-8")

    def listed(heading):
        table = page.split(f"\n### {heading}\n")[1].split("\n#")[0]
        return set(re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE))))

    assert listed("Events") == set(EVENT_NAMES)
    assert listed("Fields") == {field.alias for field in Event.model_fields.values()}
    example = json.loads(re.search(r"```json\n(.*)", page)[1])
    assert Event.model_validate(example).wire() == example
