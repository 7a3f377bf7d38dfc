"""A block's way through the service: verdicts, routing and the ledger."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pith.base.ids import block_id
from tests.support.drafts import INVENTED, LOOPING, NODES


def test_a_block_is_shortened_archived_and_recorded(either_store, api, draft):
    reply = api.rewrite(draft, index=2)
    assert (reply["status"], reply["strategy"], reply["source"]) == ("replaced", "distill", "default")
    assert (reply["blockId"], reply["replayed"]) == (block_id(draft), False)
    assert reply["charsOut"] == len(reply["text"]) < reply["charsIn"] == len(draft)
    original = api.ok("GET", f"/v1/sessions/s1/originals/{reply['blockId']}")
    assert (original["original"], original["text"], original["index"]) == (draft, reply["text"], 2)
    (event,) = api.events()
    assert event.items() >= {"v": 1, "event": "block-replaced", "sessionId": "s1", "strategy": "distill"}.items()
    assert (event["charsIn"], event["charsOut"], event["index"]) == (len(draft), reply["charsOut"], 2)
    (entry,) = api.service.objects.entries("ledger/")
    assert entry.key.startswith(f"ledger/dt={event['t'][:10]}/")


def test_a_fresh_distill_takes_three_round_trips(aws, api, draft):
    calls = []
    for store in (api.service.objects, api.service.table):
        store.client.meta.events.register("before-call", lambda model, **_: calls.append(model.name))
    api.rewrite(draft)
    assert calls == ["BatchGetItem", "PutObject", "PutObject"]


@pytest.mark.parametrize(
    "change",
    [
        {"enabled": False},
        {"strategy": "off"},
        {"strategy": "iot-full"},
        {"strategies": {"distill": {"keep": 0.8}}},
        {"strategies": {"distill": {"minChars": 9000}}},
    ],
)
def test_a_verdict_outlasts_a_change_of_settings_and_counts_once(api, draft, change):
    first = api.rewrite(draft)
    api.configure(**change)
    assert api.rewrite(draft) == {**first, "replayed": True}
    assert [event["event"] for event in api.events() if "blockId" in event] == ["block-replaced"]


def test_a_kept_verdict_stands_and_pays_no_model_again(model, api, draft):
    model.script(INVENTED, INVENTED, NODES)
    assert api.rewrite(draft, strategy="iot-full")["status"] == "kept"
    for strategy in ("iot-full", "distill"):
        again = api.rewrite(draft, strategy=strategy)
        assert (again["status"], again["text"], again["replayed"]) == ("kept", draft, True)
    assert len(model.requests) == 2


@pytest.mark.parametrize("strategy", ["distill", "iot-full"])
@pytest.mark.slow
def test_sixteen_identical_requests_get_one_verdict(either_store, model, api, draft, strategy):
    endings = iter(["at all", "yet", "so far", "for now"] * 4)
    model.script(lambda _: f"{NODES[:-1]} {next(endings)}.")
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: api.rewrite(draft, strategy=strategy), range(16)))
    assert len({(reply["status"], reply["text"]) for reply in replies}) == 1
    assert sorted(reply["replayed"] for reply in replies) == [False] + [True] * 15
    assert len(api.events("block-replaced")) == 1
    assert bool(api.events("thinking-rewritten")) == bool(model.requests) == (strategy == "iot-full")


def test_sessions_have_their_own_verdicts(either_store, api, draft):
    api.rewrite(draft, "Case")
    assert api.rewrite(draft, "case", strategy="off")["status"] == "skipped"


def test_a_dry_run_neither_reads_nor_stores_a_verdict(api, draft):
    assert api.rewrite(draft, dryRun=True)["status"] == "replaced"
    assert api.rewrite(draft)["replayed"] is False
    assert api.rewrite(draft, dryRun=True, strategy="off")["status"] == "skipped"
    assert sorted(event["event"] for event in api.events()) == ["block-dry-run", "block-dry-run", "block-replaced"]


@pytest.mark.parametrize(
    ("settings", "text", "reason"),
    [
        ({"enabled": False}, None, "disabled"),
        ({"strategy": "off"}, None, "off"),
        ({"strategy": "pick"}, None, "no-route"),
        ({}, "Too short to bother with.", "below-min-chars"),
        ({}, " \n", "empty-draft"),
        ({"strategy": "custom:research-notes", "strategies": {"custom": {"maxChars": 500}}}, None, "above-max-chars"),
    ],
)
def test_a_skip_is_explained_and_not_archived(api, draft, settings, text, reason):
    api.configure(**settings)
    reply = api.rewrite(text or draft)
    assert (reply["status"], reply["reason"], reply["text"]) == ("skipped", reason, text or draft)
    assert reply["detail"]
    assert [(event["reason"], event["chars"]) for event in api.events("block-skipped")] == [(reason, reply["charsIn"])]
    assert not list(api.service.objects.entries("originals/"))


def test_a_model_strategy_with_no_rewriter_says_how_to_mend_it(api, draft):
    assert "PITH_REWRITER_URL" in api.rewrite(draft, strategy="iot-full")["detail"]


def test_a_looping_draft_is_shortened_with_no_model_call(model, api):
    reply = api.rewrite(LOOPING, strategy="iot-full")
    assert (reply["status"], reply["reason"], model.requests) == ("replaced", "degenerate-input", [])
    assert "ignores the locale" in reply["text"]
    assert reply["text"].count("check the file") <= 1
    assert api.events("block-replaced")[0]["fallback"] is True


def test_routing_holds_from_the_very_next_request(either_store, api):
    def chosen(**fields):
        reply = api.rewrite("short", agentPreset="研究 a,b/c", **fields)
        return reply["strategy"], reply["source"]

    api.configure(strategy="iot-compact")
    assert chosen() == ("iot-compact", "default")
    api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": "pick"}, name="研究 a,b/c")
    assert chosen() == ("pick", "preset")
    api.ok("PUT", "/v1/sessions/s1/strategy", {"strategy": "off"})
    assert chosen() == ("off", "session")
    assert chosen(strategy="distill") == ("distill", "request")
    api.ok("DELETE", "/v1/sessions/s1/strategy")
    assert chosen() == ("pick", "preset")
    api.ok("DELETE", "/v1/agent-presets/strategy", name="研究 a,b/c")
    assert chosen() == ("iot-compact", "default")


def test_a_preset_deleted_after_it_was_chosen_skips_and_one_named_in_a_request_is_an_error(api, draft):
    api.ok("PUT", "/v1/presets", {"name": "mine", "text": "Shorten it."})
    api.configure(strategy="custom:mine")
    api.ok("DELETE", "/v1/presets", name="mine")
    assert api.rewrite(draft)["reason"] == "strategy-unusable"
    refused = api.call("POST", "/v1/rewrite", {"sessionId": "s1", "text": draft, "strategy": "custom:mine"})
    assert (refused.status, refused.json["error"]["code"]) == (400, "no-such-preset")


def test_the_caller_runs_the_model_and_its_tokens_reach_the_ledger(api, draft):
    def send(*attempts):
        return api.rewrite(draft, strategy="iot-full", rewriter="caller", attempts=attempts)

    def answer(reply, text):
        usage = {"inputTokens": 500, "outputTokens": 40}
        return {"callId": reply["call"]["id"], "text": text, "finish": "stop", "model": "m", "usage": usage}

    first = send()
    assert (first["status"], first["text"], first["call"]["effort"]) == ("needs-model", draft, "auto")
    second = send(answer(first, INVENTED))
    assert "exporter/pool.py" in second["call"]["prompt"]
    assert api.events() == []
    last = send(answer(first, INVENTED), answer(second, NODES))
    assert (last["status"], last["text"], last["usage"]) == (
        "replaced",
        NODES,
        {"inputTokens": 1000, "outputTokens": 80},
    )
    paid = {event["event"]: event["usage"]["outputTokens"] for event in api.events() if "usage" in event}
    assert paid == {"thinking-rejected": 40, "thinking-rewritten": 40}


def test_an_answer_is_not_judged_under_settings_that_changed_meanwhile(api, draft):
    call = api.rewrite(draft, strategy="iot-full", rewriter="caller")["call"]
    api.configure(strategies={"iot-full": {"maxNodes": 7}})
    attempts = [{"callId": call["id"], "text": NODES, "finish": "stop"}]
    reply = api.rewrite(draft, strategy="iot-full", rewriter="caller", attempts=attempts)
    assert reply["status"] == "needs-model"
    assert reply["call"]["id"] != call["id"]


def test_the_callers_error_code_reaches_the_ledger(api, draft):
    call = api.rewrite(draft, strategy="pick", rewriter="caller")["call"]
    attempts = [{"callId": call["id"], "errorCode": "RATE_LIMIT"}]
    reply = api.rewrite(draft, strategy="pick", rewriter="caller", attempts=attempts)
    assert (reply["status"], reply["text"]) == ("failed", draft)
    assert api.events("thinking-failed")[0]["code"] == api.events("block-failed")[0]["code"] == "RATE_LIMIT"


def test_a_chains_skipped_op_is_recorded(api, draft):
    ops = [{"op": "inline", "use": "code", "code": "throw new Error(text)"}, {"op": "head", "chars": 30}]
    api.configure(chains={"mine": {"ops": ops}}, strategy="chain:mine")
    assert api.rewrite(draft)["text"] == draft[:30]
    assert [(event["op"], event["stage"]) for event in api.events("op-skipped")] == [("inline", "0")]
    assert "nightly" not in json.dumps(api.events())


def test_what_only_a_client_knows(api, draft):
    made = api.rewrite(draft)
    told = [
        {"code": "aborted"},
        {"code": "signed-block", "chars": 900},
        {"code": "effort-fallback", "requested": "off", "effort": "low"},
        {"code": "not-delivered", "blockId": made["blockId"]},
    ]
    api.ok("POST", "/v1/events", {"events": [{"sessionId": "s1", **one} for one in told]})
    assert sorted((event["event"], event.get("reason", "")) for event in api.events()) == [
        ("block-replaced", ""),
        ("block-skipped", "signed"),
        ("block-undelivered", ""),
        ("thinking-effort-fallback", ""),
        ("thinking-skipped", "aborted"),
    ]
    prose = {"code": "aborted", "sessionId": "s1", "message": "free text"}
    assert api.call("POST", "/v1/events", {"events": [prose]}).status == 400
