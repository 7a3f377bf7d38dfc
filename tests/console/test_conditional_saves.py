"""The conditions that let the console refuse a conflicting save of the settings, a preset or an override."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

pytestmark = pytest.mark.usefixtures("either_store")

OVERRIDES = [("/v1/agent-presets/strategy", {"name": "研究"}), ("/v1/sessions/s1/strategy", {})]


def save(api, text, name="notes.md", **headers):
    headers = {header.replace("_", "-"): value for header, value in headers.items()}
    return api.call("PUT", "/v1/presets", {"name": name, "text": text}, headers=headers)


def read(api, name="notes.md"):
    reply = api.call("GET", "/v1/presets", name=name)
    return reply.json["items"][0]["text"], reply.headers["ETag"]


def at_once(monkeypatch, store, calls):
    """Runs the calls so that all have passed their check before any writes. Gives their statuses."""
    barrier, put = Barrier(len(calls)), store.put

    def late_put(key, *arguments, **conditions):
        if not str(key).startswith("ledger"):
            barrier.wait(20)
        return put(key, *arguments, **conditions)

    monkeypatch.setattr(store, "put", late_put)
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call().status, calls))


def test_a_preset_is_saved_only_over_the_text_that_was_read(api):
    first = save(api, "one\r\n").headers["ETag"]
    assert read(api) == ("one\n", first)
    assert save(api, "two", if_match=f"W/{first}").status == 200
    refused = save(api, "three", if_match=first)
    assert (refused.status, refused.json["error"]["code"]) == (412, "stale-preset")
    assert api.call("DELETE", "/v1/presets", name="notes", headers={"if-match": first}).status == 412
    text, second = read(api)
    assert text == "two"
    assert api.call("DELETE", "/v1/presets", name="notes", headers={"if-match": second}).status == 200
    assert save(api, "back from the dead", if_match=second).status == 412
    assert save(api, "back from the dead", if_match="*").status == 412


def test_a_new_preset_does_not_replace_one_of_that_name(api):
    assert save(api, "one", name="notes.txt", if_none_match="*").status == 200
    assert save(api, "two", name="notes", if_none_match="*").status == 412
    assert save(api, "two", name="research-notes", if_none_match="*").status == 412
    assert save(api, "two", name="notes", if_none_match='"abc"').status == 400
    assert read(api, "notes")[0] == "one"


def test_a_shipped_preset_is_edited_under_its_own_tag(api):
    _, shipped = read(api, "research-notes")
    assert save(api, "mine", name="research-notes", if_match=shipped).status == 200
    assert save(api, "theirs", name="research-notes", if_match=shipped).status == 412


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.slow
def test_one_of_two_racing_preset_saves_wins(api, service, monkeypatch, exists):
    condition = {"if_match": save(api, "base").headers["ETag"]} if exists else {"if_none_match": "*"}
    statuses = at_once(monkeypatch, service.objects, [lambda text=text: save(api, text, **condition) for text in "ab"])
    assert sorted(statuses) == [200, 412]
    assert read(api)[0] == "ab"[statuses.index(200)]


@pytest.mark.parametrize(("path", "query"), OVERRIDES)
@pytest.mark.slow
def test_an_override_is_changed_only_from_the_value_that_was_read(api, path, query):
    def change(strategy, tag):
        method, body = ("PUT", {"strategy": strategy}) if strategy else ("DELETE", None)
        return api.call(method, path, body, headers={"if-match": tag}, **query)

    unset = api.call("GET", path, **query).headers["ETag"]
    picked = change("pick", unset).headers["ETag"]
    for refused in (change("off", unset), change(None, unset)):
        assert (refused.status, refused.json["error"]["code"]) == (412, "stale-override")
    assert api.ok("GET", path, **query) == {"strategy": "pick"}
    assert len(api.events("strategy-switched")) == 1
    assert change(None, picked).headers["ETag"] == unset
    assert change("off", picked).status == 412


def test_one_of_two_racing_override_saves_wins(api, service, monkeypatch):
    path, query = OVERRIDES[0]
    headers = {"if-match": api.call("GET", path, **query).headers["ETag"]}
    choices = ["pick", "off"]
    calls = [lambda one=one: api.call("PUT", path, {"strategy": one}, headers=headers, **query) for one in choices]
    statuses = at_once(monkeypatch, service.table, calls)
    assert sorted(statuses) == [200, 412]
    assert api.ok("GET", path, **query) == {"strategy": choices[statuses.index(200)]}


@pytest.mark.parametrize("exists", [True, False])
def test_one_of_two_racing_settings_saves_wins(api, service, monkeypatch, exists):
    if exists:
        api.configure(enabled=False)
    headers = {"if-match": api.call("GET", "/v1/settings").headers["ETag"]}
    calls = [lambda one=one: api.call("PATCH", "/v1/settings", {"customText": one}, headers=headers) for one in "ab"]
    statuses = at_once(monkeypatch, service.table, calls)
    assert sorted(statuses) == [200, 412]
    assert api.ok("GET", "/v1/settings")["customText"] == "ab"[statuses.index(200)]
