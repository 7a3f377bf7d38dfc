import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest
from botocore.awsrequest import AWSResponse

from pith.life import repository
from pith.store import Conflict
from tests.support.life import Life, day, event, reaction, reactions

EARLY, LATE = "2026-03-14T09:00:00+08:00", "2026-03-14T02:00:00Z"


@pytest.fixture
def life(api):
    return Life(api)


def test_a_day_is_stored_listed_and_deleted(either_store, api, life):
    document = day(event(mood={"a": [None, 1.5, "\ud800"]}, react=None), "broken", dice=97, world_summary="Rain.")
    assert json.dumps(life.put(document)) == json.dumps(life.get()) == json.dumps(document)
    life.put(day(), "260101")
    first = api.ok("GET", f"{life.route}/days", limit=1)
    rest = api.ok("GET", f"{life.route}/days", cursor=first["next"])
    assert [item["day"] for item in first["items"] + rest["items"]] == ["260101", "260314"]
    assert Life(api, "other").days() == []
    assert [api.ok("DELETE", f"{life.route}/days/260314")["deleted"] for _ in range(2)] == [True, False]
    assert api.call("GET", f"{life.route}/days/260314").status == 404
    assert [entry.key for entry in api.service.objects.entries("life/")] == ["life/w/days/260101.json"]


def test_a_version_is_given_once_the_day_has_settled(either_store, api, life, monkeypatch):
    def version():
        return api.ok("GET", f"{life.route}/days")["items"][0]["version"]

    life.put(day(event()))
    monkeypatch.setattr(repository, "_SETTLE_SECONDS", 3600)
    assert version() is None
    monkeypatch.setattr(repository, "_SETTLE_SECONDS", -5)
    before = version()
    life.put(day(event()))
    assert version() == before
    life.react(feeling="glad")
    assert version() not in (before, None)


@pytest.mark.parametrize(
    ("stored", "uploaded", "wins"),
    [
        (reaction("stored", LATE), reaction("file", EARLY), "stored"),
        (reaction("stored", EARLY), reaction("file", LATE), "file"),
        (reaction("stored", LATE), reaction("file", "2026-03-14 09:59"), "stored"),
        (reaction("stored"), reaction("file"), "file"),
        (reaction("stored"), None, "stored"),
        (reaction("stored"), {"feeling": "file"}, "stored"),
        ({"feeling": "stored"}, reaction("", LATE), "stored"),
        (None, {"feeling": "file"}, "file"),
    ],
)
def test_an_upload_takes_the_events_and_the_newer_reaction(life, stored, uploaded, wins):
    life.put(day(event(react=stored), event("gone")))
    merged = life.put(day(event(title="New", react=uploaded)))
    assert ([one["title"] for one in merged["events"]], reactions(merged)) == (["New"], {"e1": wins})


def test_an_engines_note_on_an_older_reaction_survives(life):
    life.put(day(event(react=reaction("new", LATE))))
    merged = life.put(day(event(react=reaction("old", EARLY, action="ran", settled=True))))
    assert merged["events"][0]["react"] == reaction("new", LATE, settled=True)


def test_a_reaction_outlasts_an_upload_without_its_event(either_store, life):
    life.put(day(event(), event("e2")))
    life.react("e2", feeling="glad")
    assert life.put(day()) == life.get() == day()
    assert reactions(life.put(day(event(), event("e2")))) == {"e2": "glad"}


@pytest.mark.parametrize(
    ("path", "body", "status", "start"),
    [
        ("w/days/260314", {}, 400, "events: "),
        ("w/days/260314", {"events": {"id": "e1"}}, 400, "events: "),
        ("w/days/260314", [], 400, "body: "),
        ("w/days/260314", b'{"events": [', 400, "body: "),
        ("w/days/260314", day(event(description="x" * 2**20)), 413, "events: "),
        ("w/days/260231", day(), 400, "yymmdd: "),
        ("w/days/20260314", day(), 400, "yymmdd: "),
        (".w/days/260314", day(), 400, "workspace: "),
    ],
    ids=range(8),
)
def test_a_bad_upload_is_refused_and_harms_nothing(api, life, path, body, status, start):
    life.put(day(event()))
    reply = api.call("PUT", f"/v1/life/{path}", body)
    assert (reply.status, reply.json["error"]["message"][: len(start)]) == (status, start)
    assert life.get() == day(event())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_a_file_can_be_uploaded_as_it_is(life, encoding):
    document = day(event(title="雨中散步"))
    text = json.dumps(document, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    assert life.put(text.encode(encoding)) == document


def test_reactions_are_updated_in_part(either_store, life):
    life.put(day(event(react=reaction("calm", thought="why", note=1))))
    before = datetime.now(UTC) - timedelta(seconds=1)
    reply = life.react(" e1 ", action="  left ", thought="", feeling=None)
    assert life.get()["events"][0]["react"] == reply["react"]
    stamp = reply["react"].pop("updated_at")
    assert stamp.endswith("Z")
    assert before < datetime.fromisoformat(stamp) <= datetime.now(UTC)
    assert (reply["eventId"], reply["day"]) == ("e1", "260314")
    assert reply["react"] == {"feeling": "calm", "note": 1, "action": "left"}
    assert all(part in reply["message"] for part in ("e1", "Title e1", "感受: calm | 行动: left", "260314/events.json"))


def test_a_reaction_outranks_one_from_a_clock_that_is_ahead(life):
    document = day(event(react=reaction("old", "2098-01-01T00:00:00.123456Z")))
    life.put(document)
    life.react(feeling="new")
    assert reactions(life.put(document)) == {"e1": "new"}


def test_react_finds_any_day_newest_first_and_lists_recent_ids(api, life):
    for number in range(1, 16):
        life.put(day(event(f"n{number}"), *[event("twice")] * (number < 3)), f"2001{number:02}")
    assert [life.react(name, feeling="x")["day"] for name in ("n1", "twice")] == ["200101", "200102"]
    reply = api.call("POST", f"{life.route}/react", {"eventId": "nope", "feeling": "x"})
    first, *listed = reply.json["error"]["message"].split("\n")
    assert (reply.status, first.startswith("life_react: "), "'nope'" in first) == (404, True, True)
    assert listed == [f"• [n{number}] Title n{number} (2001{number:02})" for number in range(15, 5, -1)]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ({"eventId": " "}, "eventId is blank"),
        ({"eventId": "nope", "feeling": " ", "action": ""}, "at least one of"),
        ({"eventId": "e1", "feeling": 3}, "feeling: "),
        ({"eventId": "e1", "feeling": "x" * 10_001}, "feeling: "),
    ],
    ids=range(4),
)
def test_a_bad_reaction_is_refused(api, life, body, why):
    life.put(day(event()))
    reply = api.call("POST", f"{life.route}/react", body)
    assert reply.status == 400
    assert why in reply.json["error"]["message"]
    assert life.get() == day(event())


@pytest.mark.slow
def test_32_reactions_at_once_lose_none_even_among_uploads(either_store, life, monkeypatch):
    monkeypatch.setattr("pith.store.retry._SECONDS", 200)  # On a busy machine moto is slower than S3.
    names = [f"e{number}" for number in range(32)]
    life.put(day(*map(event, names)))
    start = threading.Barrier(40)

    def act(number):
        start.wait()
        if number < 32:
            life.react(names[number], feeling=names[number])
        else:
            life.put(day(*map(event, names), revision=number))

    with ThreadPoolExecutor(40) as pool:
        list(pool.map(act, range(40)))
    assert reactions(life.get()) == {name: name for name in names}


@pytest.mark.parametrize(("status", "code"), [(409, "ConditionalRequestConflict"), (412, "PreconditionFailed")])
def test_a_write_that_s3_refuses_is_tried_again(aws, api, life, status, code):
    life.put(day(event()))
    conditions = []

    def refuse_twice(params, **_):
        conditions.append(params["headers"].get("If-Match"))
        return (AWSResponse("", status, {}, None), {"Error": {"Code": code}}) if len(conditions) < 3 else None

    api.service.objects.client.meta.events.register("before-call.s3.PutObject", refuse_twice)
    life.react(feeling="glad")
    assert [bool(condition) for condition in conditions] == [True] * 3
    assert reactions(life.get()) == {"e1": "glad"}


def test_endless_conflict_ends_in_an_error(api, life, monkeypatch):
    def lose(key, *_, **__):
        raise Conflict(key)

    monkeypatch.setattr("pith.store.retry._SECONDS", 0.05)
    monkeypatch.setattr(api.service.objects, "put", lose)
    assert api.call("PUT", f"{life.route}/days/260314", day()).json["error"]["code"] == "conflict"


def test_a_turn_by_turn_story(either_store, life):
    life.put(day(event("same", "2026-03-13T23:00:00+08:00")), "260313")
    life.put(day(event("same"), event("bad", "noon"), world_summary="Rain."))
    first = life.context()
    assert (first["reason"], first["text"].count("(id: `same`)")) == ("full", 2)
    assert [(one["day"], one["eventId"], one["skipped"]) for one in first["problems"]] == [("260314", "bad", True)]
    assert not life.context(first)["inject"]
    life.react("same", feeling="glad")
    second = life.context(first)
    assert (second["reason"], second["text"].count("(id: `same`)"), "glad" in second["text"]) == ("delta", 1, True)
    assert not life.context(first, second)["inject"]
    assert life.context(now="2026-03-16T00:00:00Z")["reason"] == "no-events"


def test_the_summary_is_the_latest_that_is_not_in_the_future(either_store, life):
    life.put(day(world_summary="Ancient."), "200101")
    life.put({"world_summary": "Old."}, "240101")
    life.put(day(world_summary="Withdrawn."), "250101")
    life.put(day(), "250101")
    life.put(day(event()))
    life.put(day(world_summary="Tomorrow."), "260315")
    assert "世界近况: Old.\n" in life.context(now="2026-03-14T15:59:59Z")["text"]
    assert "世界近况: Tomorrow.\n" in life.context(now="2026-03-14T16:00:00Z")["text"]


def test_an_event_is_found_whatever_day_it_is_filed_under(either_store, life):
    life.put(day(event("planned")), "250601")
    life.put(day(event("recalled")), "270101")
    life.put(day(event("far-east", "2026-03-15T01:00:00+14:00")), "260315")
    text = life.context(now="2026-03-14T11:00:00Z")["text"]
    assert all(f"`{name}`" in text for name in ("planned", "recalled", "far-east"))


def test_a_time_with_no_zone_at_all_is_read_in_the_callers(life):
    life.put({"events": [event(time="2026-03-14 11:00")]})
    assert life.context(now="2026-03-14T12:00:00+08:00")["inject"]
    assert not life.context(now="2026-03-14T04:00:00Z")["inject"]


def test_a_notice_reads_as_much_of_a_long_life_as_of_a_short_one(aws, api, life):
    def calls():
        made.clear()
        assert "Rain." in life.context()["text"]
        return sorted(made)

    def store(when):
        life.put(day(event(time=f"{when}T08:30:00+08:00"), world_summary="Rain."), f"{when:%y%m%d}")

    made = []
    api.service.objects.client.meta.events.register("before-call.s3", lambda model, **_: made.append(model.name))
    store(date(2026, 3, 14))
    short = calls()
    for months in range(1, 37):
        store(date(2026, 3, 14) - timedelta(days=30 * months))
    assert calls() == short == ["GetObject"] * 5 + ["ListObjectsV2"]


def test_settings(api, life):
    life.put(day(event()))
    api.configure(life={"windowHours": 3})
    assert not life.context()["inject"]
    api.configure(life={"windowHours": 4, "language": "en"})
    assert "last 4 hours" in life.context()["text"]
    assert life.react(feeling="glad")["message"].startswith("Recorded")
    api.configure(life={"enabled": False})
    assert life.context()["reason"] == "disabled"
    assert api.call("POST", f"{life.route}/react", {"eventId": "e1", "feeling": "x"}).status == 409


def test_a_bad_now_is_refused(api, life):
    assert api.call("POST", f"{life.route}/context", {"now": "today"}).json["error"]["message"].startswith("now: ")


@pytest.mark.parametrize(("body", "status"), [(b"{oops", 200), (b'{"v": 2}', 500)])
def test_a_stored_day_that_cannot_be_read_harms_no_other(api, life, body, status):
    life.put(day(event()))
    api.service.objects.put("life/w/days/260315.json", body)
    context = life.context()
    assert (context["inject"], [problem["day"] for problem in context["problems"]]) == (True, ["260315"])
    assert life.react(feeling="glad")["day"] == "260314"
    assert api.call("PUT", f"{life.route}/days/260315", day()).status == status
