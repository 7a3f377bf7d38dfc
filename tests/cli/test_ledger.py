"""pith ledger and pith stats."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from pith import Client
from pith.base.errors import PithError
from pith.cli import ledger_options
from pith.cli.ledger import poll
from pith.ledger.compaction import compact
from tests.support.ledger import DAY, event, keys, put, traffic


def ago(seconds, name="block-kept", **fields):
    day, clock = (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat(timespec="milliseconds")[:23].split("T")
    return event(name, clock, day, **fields)


def printed(result):
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def test_ledger_filters(service, pith):
    rows = [ago(9000, sessionId="a"), ago(100, "block-failed", sessionId="a"), ago(50, sessionId="b", strategy="pick")]
    put(service.objects, rows, 1)
    for options, expected in {
        "": rows,
        "--limit 2": rows[1:],
        "--limit 0": rows,
        "--session a": rows[:2],
        "--event block-failed": rows[1:2],
        "--strategy pick": rows[2:],
        "--since 1h": rows[1:],
        "--until 1h": rows[:1],
        "--session a --since 2m": rows[1:2],
    }.items():
        assert printed(pith("ledger", "--json", *options.split())) == expected, options
    assert "block-failed" in pith("ledger").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("ledger --since soon", "--since: 'soon' is not a time"),
        ("stats --until 99999999999d", "--until"),
        ("ledger --event failed", "block-failed"),
        ("ledger --follow --until 1h", "drop one"),
        ("export nobody", "no events and no originals"),
    ],
)
def test_a_mistake_is_explained(pith, arguments, words):
    result = pith(*arguments.split())
    assert (result.code, result.out) == (1, "")
    assert words in result.err


def test_follow_prints_each_event_once_until_interrupted(service, pith, monkeypatch):
    left_out, shown, new, late = ago(40), ago(30), ago(0), ago(10)
    put(service.objects, [left_out, shown], 1)
    steps = [lambda: put(service.objects, [new, shown], 1), lambda: compact(service.objects)]
    steps.append(lambda: put(service.objects, [late]))

    class Clock:
        @staticmethod
        def sleep(_):
            if not steps:
                raise KeyboardInterrupt
            steps.pop(0)()

    monkeypatch.setattr("pith.cli.ledger.time", Clock)
    assert printed(pith("ledger", "--follow", "--limit", 1, "--json")) == [shown, new, late]


def test_follow_outlasts_an_outage_but_not_a_wrong_token(service, monkeypatch, capsys):
    rows = [ago(1)]
    put(service.objects, rows)
    with Client() as client:
        polls = poll(client, {}, [], cut=False)

        def fail_with(patch, status):
            def items(*_, **__):
                raise PithError("code", "it is down", status)

            patch.setattr(client, "items", items)

        with monkeypatch.context() as patch:
            fail_with(patch, 503)
            assert (next(polls), next(polls)) == ([], [])
        assert next(polls) == rows
        fail_with(monkeypatch, 401)
        with pytest.raises(PithError):
            next(polls)
    assert capsys.readouterr().err.count("it is down") == 1


def test_stats(api, pith, draft):
    assert "No block" in pith("stats").err
    reply = api.rewrite(draft)
    api.rewrite(draft, "s2", strategy="pick")
    api.service.objects.put(f"ledger/dt={DAY}/bad.jsonl", b"{")
    result = pith("stats")
    assert f"Rewrites removed {reply['charsIn'] - reply['charsOut']:,} of {2 * len(draft):,} characters" in result.out
    assert "PITH_REWRITER_URL" in result.out
    assert "bad.jsonl" in result.err
    assert json.loads(pith("stats", "--session", "s2", "--json").out) == api.ok("GET", "/v1/stats", sessionId="s2") | {
        "projects": []
    }


def test_with_no_server_a_backlog_is_compacted_before_it_is_read(service, pith, monkeypatch):
    monkeypatch.setattr(ledger_options, "BACKLOG_OBJECTS", 3)
    rows = traffic(4)
    for count, objects_left in ((3, 3), (4, 1)):
        put(service.objects, rows[:count], 1)
        assert json.loads(pith("stats", "--json").out)["events"] == count
        assert len(keys(service.objects)) == objects_left


@pytest.mark.parametrize("command", ["ledger", "stats"])
def test_a_damaged_file_is_named_with_what_to_do(pith, api, draft, command):
    api.rewrite(draft)
    api.service.objects.put("ledger/dt=2026-01-10/broken.jsonl", b"not json\n")
    result = pith(command)
    assert "distill" in result.out
    assert "ledger/dt=2026-01-10/broken.jsonl. Restore" in result.err


def test_stats_lead_with_tokens_and_money(pith, api):
    usage, facts = {"input": 100_000, "cached": 40_000}, {"sent": 100_000, "resultsRemoved": 5000}
    moved = {"shared": 40_000, "sharedUnshortened": 105_000, "moved": True}
    told = {"code": "request", "id": "1", "sessionId": "s", "model": "claude-sonnet-4-5", "providerUsage": usage}
    api.ok("POST", "/v1/events", {"events": [told | {"tokens": facts | moved, "folded": True}]})
    lines = pith("stats").out.splitlines()
    assert lines[2] == "Pith saved an estimated 5,000 input tokens (4.8%), but lost $0.16 (510% of the bill)."
    assert lines[5].split() == ["claude-sonnet-4-5", "1", "100,000", "40,000", "0", "0", "$0.19", "5,000", "-$0.16"]
    assert "100,000 tokens in" in pith("ledger").out
