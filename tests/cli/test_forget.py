import json
import os
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from pith import Client
from pith.base.deadline import Deadline
from pith.ledger.compaction import compact
from pith.ledger.layout import days
from pith.service import forget as forget_service
from pith.service import upkeep
from pith.session import record as sent_blocks
from pith.store import proxy_copies
from tests.support.ledger import keys
from tests.support.secrets import TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture
def rewrite_ago(api, draft, monkeypatch):
    """Archives a block as if some days ago. Its file is new, as after a restore from a backup."""

    def rewrite(session, days_ago):
        then = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(timespec="milliseconds")[:23] + "Z"
        with monkeypatch.context() as patch:
            patch.setattr("pith.service.rewriting.timestamp", lambda: then)
            reply = api.rewrite(f"In {session}, {days_ago} days ago, it failed. {draft}", session)
        assert reply["status"] == "replaced"
        return reply["blockId"]

    return rewrite


def archived(api):
    return sorted(key.split("/")[1] for key in keys(api.service.objects, "originals/"))


def record_rewrite(home, session):
    with closing(sent_blocks.SessionRecord(home, "upstream")) as record:
        record.ask(f"key-{session}", "block", session, None)
        record.answer(f"key-{session}", "block", f"the rewrite of {session}")


def test_forget_deletes_only_when_told_to(either_store, api, pith, draft):
    with Client() as client:
        client.rewrite(draft, session_id="会话 1")
    assert "--yes" in pith("forget", "会话 1").err
    assert keys(api.service.objects, "originals/")
    result = pith("forget", "会话 1", "--yes")
    assert "deleted 1 original." in result.out
    assert "Not deleted:" in result.out
    assert not keys(api.service.objects, "originals/")
    assert "nothing was deleted" in pith("forget", "会话 1", "--yes").out


def test_forget_clears_this_machines_proxy(pith, home):
    record_rewrite(home, "s1")
    assert json.loads(pith("forget", "s1", "--yes", "--json").out)["proxyRewrites"] == 1
    assert proxy_copies.last_activity(home) == {}


@pytest.mark.parametrize("what", ["s1", "--all"])
@pytest.mark.parametrize(("answer", "left"), [("n", 1), ("", 1), ("y", 0)])
def test_forget_asks_a_person(api, pith, draft, monkeypatch, what, answer, left):
    api.rewrite(draft)
    monkeypatch.setattr("pith.cli.forget._can_ask", lambda: True)
    result = pith("forget", what, stdin=f"{answer}\n".encode())
    assert (result.code, len(archived(api))) == (left, left)
    assert ("session s1" if what == "s1" else "1 session (1 original, 1 day of the ledger)") in result.err


def test_older_than_takes_idle_sessions_whole_and_leaves_active_ones_whole(either_store, api, pith, rewrite_ago):
    idle, long_lived = rewrite_ago("idle", 60), rewrite_ago("long-lived", 50)
    rewrite_ago("idle", 40)
    rewrite_ago("long-lived", 1)
    api.service.settings.set_override("results", "idle", "tidy")
    api.service.settings.set_override("session", "long-lived", "off")
    compact(api.service.objects)
    before = api.ok("GET", "/v1/stats", sessionId="long-lived")
    reply = json.loads(pith("forget", "--older-than", "30d", "--yes", "--json").out)
    assert [reply[name] for name in ("sessions", "kept", "originals", "overrides")] == [["idle"], 1, 2, 1]
    assert archived(api) == ["long-lived"] * 2
    assert [(one["sessionId"], one["override"]) for one in api.ok("GET", "/v1/sessions")["items"]] == [
        ("long-lived", "off")
    ]
    assert api.ok("GET", "/v1/stats", sessionId="long-lived") == before
    # Only the day before the active session began goes, and a bucket's ledger is left to its retention rule.
    assert (reply["ledgerDays"], len(list(days(api.service.objects)))) == (
        (1, 3) if either_store == "local" else (0, 4)
    )
    assert [api.call("GET", f"/v1/recall/{block[:12]}").status for block in (idle, long_lived)] == [404, 200]


def test_a_session_that_either_side_has_seen_lately_stays_on_both(api, pith, home, rewrite_ago, monkeypatch):
    for session, days_ago in (("proxied", 40), ("served", 1), ("idle", 40)):
        rewrite_ago(session, days_ago)
    record_rewrite(home, "proxied")
    then = time.time() - 40 * 86400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        for session in ("served", "idle", "only-in-the-proxy"):
            record_rewrite(home, session)
    result = pith("forget", "--older-than", "30d", "--yes")
    assert "Forgot 2 sessions" in result.out
    assert "2 rewrites in the record of this machine's proxy" in result.out
    assert archived(api) == sorted(proxy_copies.last_activity(home)) == ["proxied", "served"]


def test_a_new_original_keeps_its_session_where_the_ledger_has_lost_it(api, pith, rewrite_ago):
    rewrite_ago("s1", 0)
    api.service.objects.purge("ledger/")
    rewrite_ago("s1", 40)
    assert "Forgot 0 sessions" in pith("forget", "--older-than", "30d", "--yes").out
    assert archived(api) == ["s1"] * 2


def test_all_leaves_no_trace_of_a_session_and_keeps_the_rest(api, pith, home, rewrite_ago):
    rewrite_ago("session-one", 0)
    rewrite_ago("session-two", 40)
    record_rewrite(home, "session-three")
    api.ok("PUT", "/v1/sessions/session-four/strategy", {"strategy": "off"})
    api.ok("PUT", "/v1/presets", {"name": "mine", "text": "Be brief."})
    api.configure(fallback="distill")
    compact(api.service.objects)
    (home / ".tmp/tmp1234").write_text("left by session-one")
    assert "Forgot 4 sessions" in pith("forget", "--all", "--yes").out
    assert [file for file in home.rglob("*") if file.is_file() and b"session-" in file.read_bytes()] == []
    assert not {"originals", "recall", "ledger"} & set(os.listdir(home))
    assert api.ok("GET", "/v1/settings")["fallback"] == "distill"
    assert api.ok("GET", "/v1/presets", name="mine")["items"][0]["text"] == "Be brief."


def test_the_ledger_can_be_kept(api, pith, draft):
    api.rewrite(draft)
    assert "The ledger's events stay" in pith("forget", "--all", "--keep-ledger", "--yes").out
    assert (archived(api), api.ok("GET", "/v1/stats")["totals"]["replaced"]) == ([], 1)


@pytest.mark.parametrize(("options", "ledger_days"), [([], 3), (["--keep-ledger"], 0)])
def test_it_goes_on_where_the_service_ran_out_of_time(api, pith, rewrite_ago, draft, monkeypatch, options, ledger_days):
    for days_ago, session in enumerate("abc"):
        rewrite_ago(session, days_ago)
        api.rewrite(draft, f"failed-{session}", deadlineMs=0)
    until, batches = forget_service._until, []
    monkeypatch.setattr(forget_service, "_BATCH", 1)
    monkeypatch.setattr(forget_service, "_until", lambda _, *rest: batches.append(1) or until(Deadline(0), *rest))
    reply = json.loads(pith("forget", "--all", "--yes", "--json", *options).out)
    assert (len(reply["sessions"]), reply["originals"], reply["ledgerDays"]) == (6, 3, ledger_days)
    assert (archived(api), api.ok("GET", "/v1/sessions")["items"], len(batches) > 3) == ([], [], True)


def test_nothing_goes_by_age_while_the_proxys_record_cannot_be_read(api, pith, home, rewrite_ago):
    rewrite_ago("s1", 40)
    (home / proxy_copies.FILE).write_bytes(b"damaged" * 100)
    result = pith("forget", "--older-than", "30d", "--yes")
    assert (result.code, proxy_copies.FILE in result.err, archived(api)) == (1, True, ["s1"])
    result = pith("forget", "--all", "--yes")
    assert (result.code, proxy_copies.FILE in result.err, archived(api)) == (1, True, [])


@pytest.mark.parametrize(
    "line",
    [
        "",
        "s1 --all",
        "s1 --older-than 1d",
        "--all --older-than 1d",
        "--older-than 30",
        "--older-than=",
        "--older-than 2999-01-01",
    ],
)
def test_an_unclear_command_deletes_nothing(api, pith, rewrite_ago, line):
    rewrite_ago("s1", 40)
    result = pith("forget", *line.split(), "--yes")
    assert (result.code, "--older-than" in result.err, archived(api)) == (1, True, ["s1"])


@pytest.mark.parametrize(
    "body", [{}, {"before": ""}, {"before": None}, {"all": "yes"}, {"all": True, "before": "2026-01-01"}]
)
def test_an_unclear_request_deletes_nothing(api, rewrite_ago, body):
    rewrite_ago("s1", 40)
    assert (api.call("POST", "/v1/forget", body).status, archived(api)) == (400, ["s1"])


@pytest.fixture
def old_secrets(api, home, draft, monkeypatch):
    """Stores what an earlier release would have: two originals with a secret, one without, and a dry run's rewrite."""
    with monkeypatch.context() as patch:
        patch.setattr("pith.service.rewriting.holds_secret", lambda *_: False)
        patch.setattr("pith.service.archiving.is_secret", lambda *_: False)
        block = api.rewrite(f"{TOKEN} is wrong. {draft}")["blockId"]
        api.archive("COLOUR=blue", "[pith: read(.env) was folded]")
        api.rewrite(draft)
    with closing(sent_blocks.SessionRecord(home, "upstream")) as record:
        for key, block_id, text in (("a", block, "short"), ("b", "dry", TOKEN), ("c", "other", "harmless")):
            record.ask(key, block_id, "s1", None)
            record.answer(key, block_id, text)


@pytest.mark.parametrize("seconds", [15, 0])
def test_only_the_stored_secrets_are_forgotten(either_store, api, pith, home, draft, old_secrets, monkeypatch, seconds):
    monkeypatch.setattr("pith.api.admin.sessions.Deadline", lambda _: Deadline(seconds))
    assert "deleted 2 originals, 2 rewrites" in pith("forget", "--secrets", "--yes").out
    [left] = api.ok("GET", "/v1/sessions/s1/originals")["items"]
    assert (left["charsIn"], keys(api.service.objects, "recall/")) == (len(draft), [])
    files = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert (TOKEN.encode() in files, b"harmless" in files) == (False, True)


@pytest.mark.parametrize("is_served", [False, True])
def test_doctor_reports_stored_secrets_and_export_leaves_them_out(pith, old_secrets, monkeypatch, request, is_served):
    def doctor():
        return {one["name"]: one for one in json.loads(pith("doctor", "--json").out)}

    if is_served:
        request.getfixturevalue("served")
    monkeypatch.setenv("PATH", "")
    found = doctor()
    assert "2 of 3 originals, and 2 rewrites" in found["secrets"]["detail"]
    assert (found["secrets"]["fix"], " MB." in found["size"]["detail"]) == ("Run: pith forget --secrets", True)
    exported = pith("export", "s1").out
    assert (TOKEN in exported, [one["code"] for one in json.loads(exported)["missing"]]) == (False, ["secret"] * 2)
    pith("forget", "--secrets", "--yes")
    assert doctor()["secrets"]["ok"] is True


@pytest.mark.parametrize(("days_kept", "left"), [(None, ["new", "old"]), (30, ["new"])])
def test_idle_sessions_expire_only_once_a_retention_is_set(api, rewrite_ago, days_kept, left):
    rewrite_ago("old", 400)
    rewrite_ago("new", 29)
    api.configure(retentionDays=days_kept)
    upkeep._expire(api.service)
    assert (archived(api), api.ok("GET", "/v1/stats")["totals"]["replaced"]) == (left, 2)


def test_an_override_neither_brings_a_session_back_nor_moves_it_up(api, rewrite_ago, draft):
    def listed():
        return [one["sessionId"] for one in api.ok("GET", "/v1/sessions")["items"]]

    for days_ago, session in enumerate(["gone", "new", "old"], 1):
        rewrite_ago(session, days_ago)
    api.ok("DELETE", "/v1/sessions/gone")
    for session in ("gone", "old"):
        api.ok("PUT", f"/v1/sessions/{session}/strategy", {"strategy": "off"})
    assert (listed(), api.call("GET", "/v1/sessions/gone").status) == (["new", "old"], 404)
    time.sleep(0.002)
    assert (api.rewrite(draft, "gone")["reason"], listed()) == ("off", ["gone", "new", "old"])
