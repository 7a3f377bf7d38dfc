import pytest

from pith.store import StoreError
from tests.support.drafts import INVENTED, LOOPING, NODES, PICKED, WORDY
from tests.support.model_server import error


def self_test(api, **body):
    return api.ok("POST", "/v1/self-test", body)


def test_it_runs_the_live_engine_and_archives_nothing(either_store, api, draft):
    result = self_test(api)
    assert (result["ok"], result["checks"]["store"]["ok"], result["checks"]["rewriter"]["ok"]) == (True, True, None)
    assert not list(api.service.objects.entries("originals/"))
    assert [(event["event"], event["ok"]) for event in api.events()] == [("thinking-self-test", True)]
    assert result["text"] == api.rewrite(draft)["text"]


@pytest.mark.parametrize(
    ("settings", "body", "reason"),
    [
        ({"enabled": False}, {}, "disabled"),
        ({}, {"text": "short"}, "below-min-chars"),
        ({}, {"strategy": "off"}, "off"),
        ({}, {"strategy": "iot-full"}, "ungrounded"),
        ({"fallback": "distill"}, {"strategy": "iot-full"}, "ungrounded"),
        ({}, {"strategy": "iot-full", "text": LOOPING}, "degenerate-input"),
        ({"strategies": {"pick": {"maxChars": 500}}}, {"strategy": "pick"}, "above-max-chars"),
        ({}, {"strategy": "iot-full", "rewriter": "caller"}, None),
    ],
)
def test_it_is_not_ok_where_live_traffic_would_skip_keep_or_fall_back(model, api, settings, body, reason):
    model.script(INVENTED)
    api.configure(**settings)
    result = self_test(api, **body)
    assert (result["ok"], result["reason"]) == (False, reason)


def test_it_is_not_ok_for_a_block_that_its_session_has_kept(model, api, draft):
    model.script(INVENTED, INVENTED, NODES)
    api.rewrite(draft, strategy="iot-full")
    assert self_test(api, sessionId="s1", strategy="iot-full")["ok"] is False
    assert self_test(api, sessionId="s2", strategy="iot-full")["ok"] is True


@pytest.mark.parametrize(("strategy", "ok"), [("distill", True), ("iot-full", False)])
def test_it_reports_a_rewriter_that_refuses(model, api, strategy, ok):
    model.script(error(401, f"bad key {model.key}", "invalid_api_key"))
    result = self_test(api, strategy=strategy)
    assert (result["ok"], result["checks"]["rewriter"]["ok"]) == (ok, False)
    assert "invalid_api_key" in result["checks"]["rewriter"]["detail"]
    assert model.key not in str(result)


@pytest.mark.parametrize(("store", "call"), [("objects", "get"), ("objects", "put"), ("table", "get")])
def test_it_reports_a_store_that_refuses(api, monkeypatch, store, call):
    def refuse(*_):
        raise StoreError("access denied")

    monkeypatch.setattr(getattr(api.service, store), call, refuse)
    result = self_test(api)
    assert (result["ok"], result["checks"]["store"]) == (False, {"ok": False, "detail": "access denied"})


@pytest.mark.parametrize(
    ("strategy", "answer", "lost"),
    [
        ("iot-full", NODES, []),
        ("iot-compact", WORDY, []),
        ("pick", PICKED, []),
        ("iot-full", "[open] Does the staging account go through the same gateway?", ["cause", "fix"]),
        ("iot-full", NODES.replace("Set tcp_keepalive=True on", "Change"), ["fix"]),
        ("iot-full", NODES.replace("drops idle connections", "matters").replace("after 350 seconds", ""), ["cause"]),
        ("pick", "4, 9", ["cause", "fix"]),
    ],
)
def test_it_fails_where_the_rewriter_loses_the_samples_cause_or_fix(model, api, strategy, answer, lost):
    model.script(answer)
    result = self_test(api, strategy=strategy)
    named = [fact for fact in ("cause", "fix") if f"{fact} (" in result.get("detail", "")]
    assert (result["ok"], named) == (not lost, lost)


def test_a_preset_may_lose_them_and_distill_may_not(model, api):
    model.script("Dear diary, it was a long night.")
    api.configure(strategies={"distill": {"keep": 0.05}})
    assert self_test(api, strategy="custom:research-notes")["ok"] is True
    result = self_test(api)
    assert (result["ok"], "Raise strategies.distill.keep" in result["detail"]) == (False, True)
