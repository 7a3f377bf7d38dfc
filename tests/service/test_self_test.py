import pytest

from pith.base.shipped_files import sample_thinking
from pith.schema.reasons import REASONS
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
    assert (result["cause"], result["detail"]) == ("store-unavailable", "access denied")


@pytest.mark.parametrize(
    ("strategy", "answer", "lost"),
    [
        ("iot-full", NODES, []),
        ("iot-compact", WORDY, []),
        ("pick", PICKED, []),
        ("iot-full", NODES.replace("Set tcp_keepalive=True on", "Change"), ["fix"]),
        ("iot-full", NODES.replace("drops idle connections", "matters").replace("after 350 seconds", ""), ["cause"]),
    ],
)
@pytest.mark.parametrize("body", [{}, {"text": sample_thinking().strip()}], ids=["no text", "the sample"])
def test_it_fails_where_the_rewriter_loses_the_samples_cause_or_fix(model, api, strategy, answer, lost, body):
    model.script(answer)
    result = self_test(api, strategy=strategy, **body)
    named = [fact for fact in ("cause", "fix") if f"{fact} (" in result.get("detail", "")]
    assert (result["ok"], named) == (not lost, lost)


def test_a_preset_may_lose_them_and_distill_may_not(model, api):
    model.script("Dear diary, the export failed again, and the gateway is to blame.")
    api.configure(strategies={"distill": {"keep": 0.05}})
    assert self_test(api, strategy="custom:research-notes")["ok"] is True
    result = self_test(api)
    assert (result["ok"], "Raise strategies.distill.keep" in result["detail"]) == (False, True)


@pytest.mark.parametrize("body", [{}, {"text": f"{sample_thinking()} The disk is full too."}], ids=["no text", "text"])
@pytest.mark.parametrize(
    ("strategy", "answer", "cause"),
    [
        ("iot-full", "I am sorry, I cannot help with that", "declined"),
        ("iot-full", "banana banana", "incomplete"),
        ("iot-full", "", "empty"),
        ("pick", "4, 9", "incomplete"),
        ("custom:research-notes", "I am sorry, I cannot help with that", "declined"),
        ("custom:research-notes", "banana banana", "unrelated"),
    ],
)
@pytest.mark.slow
def test_it_fails_and_says_why_where_the_rewriter_did_not_do_the_work(model, api, strategy, answer, cause, body):
    model.script(answer)
    result = self_test(api, strategy=strategy, **body)
    for verdict in (result, result["checks"]["rewriter"]):
        assert (verdict["ok"], verdict["cause"]) == (False, cause)
        assert REASONS[cause] in verdict["detail"]


@pytest.mark.parametrize(("answer", "cause"), [("ready", None), ("", "empty"), ("I can't help you.", "declined")])
def test_a_rewriter_that_the_strategy_does_not_need_is_still_checked(model, api, answer, cause):
    model.script(answer)
    result = self_test(api)
    check = result["checks"]["rewriter"]
    assert (result["ok"], check["ok"], check.get("cause")) == (True, not cause, cause)


def test_a_reply_says_that_pith_completed_the_answer(model, api, draft):
    model.script(NODES)
    reply = api.rewrite(f"{draft} Do not rerun the migration.", strategy="iot-full")
    assert (reply["reason"], reply["cause"], reply["detail"]) == (None, "completed", REASONS["completed"])


def test_nonsense_is_kept_out_of_the_thinking_and_listed_as_a_failure(model, api, draft):
    model.script("banana banana")
    assert api.rewrite(draft, strategy="iot-full")["text"] == draft
    assert [cause["reason"] for cause in api.ok("GET", "/v1/stats")["causes"]] == ["incomplete"]
