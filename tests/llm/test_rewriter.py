import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from pith.base.environment import Environment
from pith.llm.protocols import openai_request
from pith.schema.wire import Call
from pith.service.container import Service
from tests.support.api import Api
from tests.support.drafts import NODES
from tests.support.model_server import completion, error


def rewrite(api, draft, session="s1", **fields):
    return api.rewrite(draft, session, strategy="iot-full", **fields)


def efforts(model):
    return [request.body.get("reasoning_effort") for request in model.requests]


def refusing(*levels):
    def reply(request):
        if request.body.get("reasoning_effort") in levels:
            return error(400, "Reasoning is mandatory for this endpoint and cannot be disabled")
        return NODES

    return reply


def test_openai_style(model, api, draft):
    model.script(NODES)
    assert rewrite(api, draft)["text"] == NODES
    (request,) = model.requests
    assert (request.path, request.headers["authorization"]) == ("/chat/completions", f"Bearer {model.key}")
    assert (request.body["model"], request.body["max_tokens"], request.body["temperature"]) == ("scripted", 2000, 0.2)
    (event,) = api.events("thinking-rewritten")
    assert (event["model"], event["effort"]) == ("scripted", "off")
    assert event["usage"] == {"inputTokens": 700, "outputTokens": 60}


def test_anthropic_style(model, service, draft, monkeypatch):
    monkeypatch.setenv("PITH_REWRITER_PROTOCOL", "anthropic")
    content = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": NODES}]
    usage = {"input_tokens": 10, "cache_read_input_tokens": 600, "output_tokens": 50}
    model.script(
        (400, {"type": "error", "error": {"type": "invalid_request_error", "message": "thinking.type.disabled: no"}}),
        (200, {"content": content, "stop_reason": "end_turn", "usage": usage}),
    )
    reply = rewrite(Api(Service(Environment.load())), draft)
    assert (reply["text"], reply["usage"]) == (NODES, {"inputTokens": 610, "outputTokens": 50})
    first, second = model.requests
    assert (first.path, first.headers["x-api-key"]) == ("/v1/messages", model.key)
    assert (first.body["thinking"], second.body["output_config"]) == ({"type": "disabled"}, {"effort": "low"})
    assert "thinking" not in second.body


@pytest.mark.parametrize(
    ("base", "switch"),
    [
        ("https://api.deepseek.com", {"thinking": {"type": "disabled"}}),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", {"enable_thinking": False}),
        ("https://openrouter.ai/api/v1", {"reasoning": {"enabled": False}}),
        ("https://api.z.ai/api/paas/v4", {"thinking": {"type": "disabled"}}),
        ("https://api.xyz.ai/v1", {"reasoning_effort": "none"}),
        ("https://llm.example/v1", {"reasoning_effort": "none"}),
    ],
)
def test_each_vendor_gets_its_own_switch_for_thinking(base, switch):
    call = Call(id="c", system="s", prompt="p", max_tokens=1, temperature=0)
    body = openai_request(base, "m", None, call, "off", []).body
    assert {name: body[name] for name in body.keys() - {"model", "messages", "max_tokens", "temperature"}} == switch


@pytest.mark.parametrize(
    ("setting", "refused", "tried"),
    [
        ("auto", ["none"], ["none", "low"]),
        ("auto", ["none", "low"], ["none", "low", None]),
        ("high", ["high"], ["high", None]),
    ],
)
def test_effort_steps_down_and_is_remembered_across_restarts(model, api, draft, setting, refused, tried):
    api.configure(reasoningEffort=setting)
    model.script(refusing(*refused))
    assert rewrite(api, draft)["status"] == "replaced"
    assert len(api.events("thinking-effort-fallback")) == len(refused)
    assert rewrite(Api(Service(Environment.load())), draft, "s2")["status"] == "replaced"
    assert efforts(model) == [*tried, tried[-1]]


def test_another_route_starts_from_off(model, api, draft, monkeypatch):
    model.script(refusing("none"))
    rewrite(api, draft)
    monkeypatch.setenv("PITH_REWRITER_MODEL", "another")
    rewrite(Api(Service(Environment.load())), draft, "s2")
    assert efforts(model) == ["none", "low", "none", "low"]


def test_a_route_that_refuses_every_effort_is_reported(model, api, draft):
    model.script(refusing("none", "low", None))
    assert rewrite(api, draft)["status"] == "failed"
    assert len(api.events("thinking-effort-unsupported")) == 1


def test_refused_parameters_are_adapted(model, api, draft):
    model.script(
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "Unsupported value: 'temperature' does not support 0.2 with this model."),
        NODES,
    )
    assert rewrite(api, draft)["status"] == "replaced"
    assert model.requests[-1].body.keys() == {
        "model",
        "messages",
        "max_completion_tokens",
        "reasoning_effort",
        "response_format",
    }


def test_notes_are_asked_for_and_read_as_structured_output(model, api, draft):
    pairs = [node[1:].split("] ") for node in NODES.split("\n\n")]
    model.script(json.dumps({"notes": [{"label": label, "note": note} for label, note in pairs]}))
    assert rewrite(api, draft)["text"] == NODES
    (request,) = model.requests
    notes = request.body["response_format"]["json_schema"]["schema"]["properties"]["notes"]
    assert f"exactly {notes['maxItems']} notes" in request.body["messages"][-1]["content"]
    assert "rejected" in notes["items"]["properties"]["label"]["enum"]


@pytest.mark.parametrize(
    "message", ["This response_format type is unavailable now", "json_schema is not supported", "Invalid argument"]
)
def test_a_route_without_structured_output_is_asked_for_text_from_then_on(model, api, draft, message):
    model.script(lambda request: error(400, message) if "response_format" in request.body else NODES)
    assert rewrite(api, draft)["text"] == NODES
    model.requests.clear()
    assert rewrite(api, draft, "s2")["text"] == NODES
    (request,) = model.requests
    assert "JSON" not in request.body["messages"][-1]["content"]
    assert request.body["reasoning_effort"] == "none"
    assert not api.events("thinking-effort-fallback")


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [({"retry-after": "2"}, 2, 2), ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5, 1.5), (None, 1, 10)],
)
def test_retry_after_is_waited_out(model, api, draft, monkeypatch, headers, least, most):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    model.script(
        error(429, "slow down", headers=headers or {"retry-after": formatdate(time.time() + 10)[:-5] + "GMT"}), NODES
    )
    assert rewrite(api, draft)["status"] == "replaced"
    assert least <= max(pauses) <= most


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(429, "slow down", "rate_limit", {"retry-after": "60"}), "http-429:rate_limit"),
        (error(400, "context too long"), "http-400+context"),
        (error(200, "upstream broke", 502), "502"),
        ((200, {"base_resp": {"status_code": 1008, "status_msg": "no balance"}}), "1008"),
        ((200, {"choices": [{"error": {"code": 500}, "message": {"content": NODES}}]}), "500"),
        (completion(NODES, "error"), "generation-error"),
        ((200, b"<html>"), "bad-reply"),
        ((200, {"choices": []}), "bad-reply"),
        ((502, b"Bad gateway"), "http-502"),
        ((302, b"", {"location": "/elsewhere"}), "http-302"),
        (error(401, "sk-scripted-key is wrong, about the nightly export", "the nightly export"), "http-401"),
    ],
)
def test_a_providers_error_keeps_the_original_and_leaves_only_its_code(model, api, draft, reply, code):
    model.script(reply)
    result = rewrite(api, draft)
    assert (result["status"], result["text"], len(model.requests)) == ("failed", draft, 1)
    assert api.events("thinking-failed")[0]["code"] == code
    assert not any(secret in json.dumps(api.events()) for secret in (model.key, "nightly"))


def test_a_reply_that_trickles_for_ever_meets_the_deadline(model, api, draft):
    over = threading.Event()

    def trickle(request):
        request.handler.send_response(200)
        request.handler.end_headers()
        while not over.wait(0.02):
            request.handler.wfile.write(b"\n")

    model.script(trickle)
    reply = rewrite(api, draft, deadlineMs=400)
    over.set()
    assert (reply["status"], reply["reason"], reply["text"]) == ("failed", "deadline", draft)


def test_a_rewriter_that_is_down(model, service, draft, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PITH_REWRITER_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert "unreachable" in rewrite(Api(Service(Environment.load())), draft)["detail"]
