"""Whatever fails, the agent gets its original back, and nothing is replaced that was not archived."""

import json
import threading

import pytest

from pith.store import Conflict, Key, StoreError
from tests.support.drafts import NODES
from tests.support.model_server import error


def break_call(monkeypatch, service, number, fault):
    """Makes the store call of that number fail. Gives the list of the calls made."""
    calls = []

    def wrap(store, name):
        real = getattr(store, name)

        def call(*arguments, **options):
            calls.append(f"{name} {str(arguments[0]).partition('/')[0]}")
            if len(calls) == number:
                return fault(lambda: real(*arguments, **options))
            return real(*arguments, **options)

        monkeypatch.setattr(store, name, call)

    for name in ("get", "put", "entries"):
        wrap(service.objects, name)
    for name in ("get", "put"):
        wrap(service.table, name)
    return calls


def refuse(_):
    raise StoreError("the store is down")


def lose_the_reply(call):
    call()
    raise StoreError("the reply was lost")


@pytest.mark.parametrize("fault", [refuse, lose_the_reply])
@pytest.mark.parametrize("strategy", ["distill", "iot-full", "custom:research-notes", "off"])
@pytest.mark.slow
def test_each_store_call_may_fail(either_store, model, api, draft, monkeypatch, strategy, fault):
    model.script(NODES)
    statuses = set()
    for number in range(1, 20):
        session = f"s{number}"
        with monkeypatch.context() as patch:
            calls = break_call(patch, api.service, number, fault)
            reply = api.rewrite(draft, session, strategy=strategy)
        statuses.add(reply["status"])
        if reply["status"] == "replaced":
            assert api.service.archive.get(session, reply["blockId"]).original == draft
        else:
            assert reply["text"] == draft
            assert reply["reason"] in ("store-unavailable", "off")
        # A retry mends the ledger, and counts the block once.
        again = api.rewrite(draft, session, strategy=strategy)
        assert reply["status"] != "replaced" or again["text"] == reply["text"]
        counted = api.ok("GET", "/v1/ledger", sessionId=session, event="block-replaced")["items"]
        assert len(counted) == (strategy != "off")
        if len(calls) < number:
            break
    assert statuses == {"failed", "skipped" if strategy == "off" else "replaced"}


def test_a_verdict_is_replayed_while_the_table_is_down(api, draft, monkeypatch):
    first = api.rewrite(draft)
    monkeypatch.setattr(api.service.table, "get", refuse)
    assert api.rewrite(draft)["text"] == first["text"]


def test_a_conditional_write_that_overlaps_another_is_repeated(api, draft, monkeypatch):
    def overlap(_):
        raise Conflict("409")

    break_call(monkeypatch, api.service, 2, overlap)
    assert api.rewrite(draft)["status"] == "replaced"


def test_a_store_that_hangs_costs_only_the_deadline(api, draft, monkeypatch):
    over = threading.Event()
    break_call(monkeypatch, api.service, 1, lambda _: over.wait())
    reply = api.rewrite(draft, deadlineMs=50)
    over.set()
    assert (reply["status"], reply["reason"], reply["text"]) == ("failed", "deadline", draft)


def test_a_rewrite_that_is_too_late_is_not_made_the_verdict(api, draft):
    assert api.rewrite(draft, deadlineMs=0)["reason"] == "deadline"
    assert not list(api.service.objects.entries("originals/"))


def test_distill_stops_at_the_deadline(api, monkeypatch):
    monkeypatch.setattr("pith.thinking.distill.distill.render", lambda *_: pytest.fail("distill ran to its end"))
    assert api.rewrite("A. " * 300_000, deadlineMs=100)["reason"] == "deadline"


def test_a_failed_model_call_leaves_the_block_open(model, api, draft):
    model.script(error(500, "boom", "server_error"), NODES)
    reply = api.rewrite(draft, strategy="iot-full")
    assert (reply["status"], reply["reason"], reply["text"]) == ("failed", "rewriter-failed", draft)
    assert api.rewrite(draft, strategy="iot-full")["text"] == NODES


def test_broken_settings_are_reported_kept_and_can_be_mended(api, draft):
    api.service.table.put(Key("settings", "service"), {"v": 1, "settings": {"strategy": "gone", "fallback": "distill"}})
    assert api.rewrite(draft)["reason"] == "config-error"
    assert api.events("config-error")
    assert api.configure(strategy="distill")["fallback"] == "distill"


def test_a_damaged_original_is_left_as_it_is(api, draft):
    key = f"originals/s1/{api.rewrite(draft)['blockId']}.json"
    api.service.objects.put(key, b'{"v": 2}')
    reply = api.rewrite(draft)
    assert (reply["reason"], reply["text"]) == ("unreadable-record", draft)
    assert api.service.objects.get(key).body == b'{"v": 2}'


def test_a_crash_is_a_failure_and_its_message_is_not_logged(api, draft, monkeypatch):
    def crash(text, keep, deadline):
        raise RuntimeError(text)

    logged = []
    monkeypatch.setattr("pith.thinking.engine.distill", crash)
    monkeypatch.setattr(api.service.telemetry.log, "error", lambda *words, **facts: logged.append([words, facts]))
    reply = api.rewrite(draft)
    assert (reply["status"], reply["reason"], reply["text"]) == ("failed", "internal-error", draft)
    assert "RuntimeError" in json.dumps(logged)
    assert "nightly" not in json.dumps([logged, api.events()])


def test_a_verdict_is_replayed_while_the_store_cannot_be_written(api, draft, monkeypatch):
    first = api.rewrite(draft)
    monkeypatch.setattr(api.service.objects, "put", lambda key, *_, **__: refuse(key))
    assert api.rewrite(draft)["text"] == first["text"]
