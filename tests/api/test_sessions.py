"""Listing, searching and forgetting sessions."""

import uuid

import boto3
import pytest

from pith.api.admin import limits
from pith.base.ids import safe_id
from pith.ledger.compaction import compact
from pith.schema.events import timestamp
from pith.service import session_rows
from tests.support.api import Api
from tests.support.aws import BUCKET
from tests.support.ledger import keys


def all_pages(api, **query):
    found = {"next": ""}
    while found["next"] is not None:
        found = api.ok("GET", "/v1/sessions", cursor=found["next"], **query)
        yield from found["items"]


def listed(api, **query):
    return [one["sessionId"] for one in all_pages(api, **query)]


def use(api, session, **about):
    """Reports one request of an agent's, as the proxy does."""
    usage = {"input": 1000, "cached": 0, "written": 0, "output": 10}
    request = {"code": "request", "id": uuid.uuid4().hex, "t": timestamp(), "providerUsage": usage}
    events = [{"code": "session", **about}, request]
    api.ok("POST", "/v1/events", {"events": [one | {"sessionId": safe_id(session)} for one in events]})


def test_sessions_come_most_recently_active_first(either_store, api, draft, monkeypatch):
    for day, session in enumerate(["b", "a", "c", "b"]):
        monkeypatch.setattr("pith.service.rewriting.timestamp", lambda day=day: f"2026-01-1{day}T12:00:00.000Z")
        reply = api.rewrite(draft + " Done." * day, session)
        if day == 1:
            compact(api.service.objects)
    api.rewrite("short", "no-originals")
    api.service.objects.put("originals/no-events/x.json", b"{}")
    api.service.settings.set_override("session", "a", "off")
    found = list(all_pages(api, limit=3))
    assert [(one["sessionId"], one["blocks"], one["override"]) for one in found] == [
        ("b", 2, None),
        ("c", 1, None),
        ("a", 1, "off"),
        ("no-events", 0, None),
    ]
    assert (found[0]["firstAt"][:10], found[0]["lastAt"][:10]) == ("2026-01-10", "2026-01-13")
    assert found[0]["strategy"] == reply["strategy"]
    assert found[0]["charsSaved"] == api.ok("GET", "/v1/stats", sessionId="b")["totals"]["charsSaved"] > 0


@pytest.mark.slow
def test_forgetting_deletes_the_originals_and_override_of_that_session_alone(either_store, api, draft):
    for session in ("s1", "s10"):
        api.rewrite(draft, session)
        api.ok("PUT", f"/v1/sessions/{session}/strategy", {"strategy": "off"})
    reply = api.ok("DELETE", "/v1/sessions/s1")
    assert (reply["originals"], reply["override"]) == (1, True)
    assert ("logs" in {copy["code"] for copy in reply["notDeleted"]}) == (either_store == "aws")
    assert [key.split("/")[1] for key in keys(api.service.objects, "originals/")] == ["s10"]
    assert dict(api.service.settings.overrides("session")) == {"s10": "off"}
    assert [one["sessionId"] for one in api.ok("GET", "/v1/sessions")["items"]] == ["s10"]
    assert api.ok("GET", "/v1/stats", sessionId="s1")["totals"]["replaced"] == 1
    assert api.ok("DELETE", "/v1/sessions/s1") == reply | {"originals": 0, "override": False}


def test_forgetting_reaches_earlier_versions(aws, api, draft):
    api.rewrite(draft)
    (key,) = keys(api.service.objects, "originals/")
    api.service.objects.delete(key)  # as retention does: the text stays behind a delete marker
    api.ok("DELETE", "/v1/sessions/s1")
    left = boto3.client("s3").list_object_versions(Bucket=BUCKET, Prefix="originals/")
    assert not left.keys() & {"Versions", "DeleteMarkers"}


@pytest.mark.parametrize("session", ["..", "%2e%2e", "a%2Fb", "%20"])
def test_forgetting_refuses_what_is_no_session_id(api, draft, session):
    api.rewrite(draft)
    assert api.call("DELETE", f"/v1/sessions/{session}").status == 400
    assert keys(api.service.objects, "originals/")


def test_an_original_too_large_for_lambda_says_where_it_is(api, draft, monkeypatch):
    path = f"/v1/sessions/s1/originals/{api.rewrite(draft)['blockId']}"
    monkeypatch.setattr(limits, "_LAMBDA_BYTES", len(draft))
    assert api.call("GET", path).status == 200
    monkeypatch.setattr(api.service, "environment", api.service.environment.model_copy(update={"lambda_name": "admin"}))
    assert "originals/s1/" in api.call("GET", path).json["error"]["message"]


@pytest.mark.slow
def test_a_session_with_no_originals_is_listed_until_it_is_forgotten(either_store, api, draft):
    api.ok("PUT", "/v1/sessions/chosen/strategy", {"strategy": "off"})
    api.ok("PUT", "/v1/sessions/tidied/results", {"results": "tidy"})
    assert api.rewrite(draft, "late", deadlineMs=0)["status"] == "failed"
    assert api.rewrite(draft, "unrouted", strategy="iot-full")["reason"] == "no-route"
    use(api, "used", agent="opencode", folder="/home/dev/shop")
    api.rewrite(draft, "tried", dryRun=True)
    found = {one["sessionId"]: one for one in all_pages(api)}
    assert found.keys() == {"chosen", "tidied", "late", "unrouted", "used"}
    assert not any(one["hasOriginals"] for one in found.values())
    assert (found["chosen"]["override"], found["tidied"]["resultsOverride"]) == ("off", "tidy")
    assert [found["used"][name] for name in ("agent", "folder", "requests")] == ["opencode", "/home/dev/shop", 1]
    assert found["used"]["money"]["usage"]["input"] == 1000
    for session, one in found.items():
        assert api.ok("GET", f"/v1/sessions/{session}") == one
        api.ok("DELETE", f"/v1/sessions/{session}")
        assert api.call("GET", f"/v1/sessions/{session}").json["error"]["code"] == "no-such-session"
    assert listed(api) == []
    use(api, "used")
    assert listed(api) == ["used"]


def test_one_session_is_found_by_its_whole_id_alone(api):
    api.rewrite("short", "all-skipped")
    assert api.ok("GET", "/v1/sessions/all-skipped")["blocks"] == 1
    assert api.call("GET", "/v1/sessions/all").status == 404


def test_sessions_are_searched_by_part_of_an_id_or_by_name_in_any_script(api, draft):
    for session in ("Run-4711", "caf\u00e9 1", "会话 1"):
        api.rewrite(draft, safe_id(session))
    use(api, "team/fix login", name="team/fix login", agent="pi")
    use(api, "修复登录", name="修复登录", folder="/srv/Straße")
    expected = {
        "n-47": "Run-4711",
        "ＲＵＮ": "Run-4711",
        "cafe\u0301 1": "caf\u00e9 1",
        " 会话 1 ": "会话 1",
        "LOGIN pi": "team/fix login",
        "登录": "修复登录",
        "strasse": "修复登录",
    }
    assert {q: listed(api, q=q, limit=1) for q in expected} == {q: [safe_id(one)] for q, one in expected.items()}
    assert listed(api, q="(.*\x00") == []


def test_the_ledger_is_read_only_where_it_has_changed_and_any_process_can_go_on(api, draft, monkeypatch):
    for session in "abcde":
        api.rewrite(draft, session)
    days, read = [], session_rows.sessions_of
    monkeypatch.setattr(session_rows, "sessions_of", lambda day: days.append(day) or read(day))
    assert listed(api, limit=1) == listed(api, limit=3) == list("edcba")
    assert (api.ok("GET", "/v1/sessions/c")["blocks"], len(days)) == (1, 1)
    cursor = api.ok("GET", "/v1/sessions", limit=2)["next"]
    assert [one["sessionId"] for one in Api(api.service).ok("GET", "/v1/sessions", cursor=cursor)["items"]] == list(
        "cba"
    )
    api.rewrite(draft, "f")
    assert listed(api, limit=2) == list("fedcba")


def test_a_damaged_table_is_named_and_the_sessions_come_back_without_it(api, pith, home, draft):
    block = api.rewrite(draft)["blockId"]
    assert "s1" in pith("sessions").out
    (home / "table.sqlite").write_bytes(b"damaged" * 100)
    assert "table.sqlite is damaged" in pith("sessions").err
    (home / "table.sqlite").unlink()
    assert "s1" in pith("sessions").out
    assert api.ok("GET", f"/v1/recall/{block[:12]}")["text"] == draft


def test_a_mistyped_id_reads_no_session(either_store, api, draft, monkeypatch):
    api.rewrite(draft)
    api.ok("GET", "/v1/sessions")
    prefixes, entries = [], api.service.objects.entries
    monkeypatch.setattr(
        api.service.objects,
        "entries",
        lambda key, **kw: prefixes.append(key) or entries(key, **kw),
    )
    assert api.call("GET", f"/v1/recall/{'0' * 12}").status == 404
    assert {prefix.partition("/")[0] for prefix in prefixes} == {"recall", "ledger"}


def test_the_command_shows_each_sessions_agent_folder_and_date(api, pith):
    use(api, "s1", agent="opencode", folder="/home/dev/shop")
    use(api, "s2")
    _, row = pith("original", "--search", "shop").out.splitlines()
    session, day, _, *rest = row.split()
    assert (session, day.count("-"), rest) == ("s1", 2, ["opencode", "/home/dev/shop", "0"])


def test_a_sessions_originals_are_filtered_by_kind(api, draft):
    thinking = api.rewrite(draft)["blockId"]
    result = api.archive("ok\n" * 500, "ok")["blockId"]
    for kind, block in (("thinking", thinking), ("tool_result", result)):
        assert [one["blockId"] for one in api.ok("GET", "/v1/sessions/s1/originals", kind=kind)["items"]] == [block]
    assert api.call("GET", "/v1/sessions/s1/originals", kind="other").status == 400
