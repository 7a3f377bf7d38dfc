"""The rewriter against what real providers answer. The error bodies follow those in public bug reports."""

import time

import pytest

from pith.base.environment import Environment
from pith.schema.reasons import REASONS, cause_of
from pith.service.container import Service
from pith.store import Key
from tests.support.api import Api
from tests.support.drafts import NODES, PICKED
from tests.support.model_server import completion, error

pytestmark = pytest.mark.slow


def openai(status, message, kind, code=None):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic(status, kind, message):
    return status, {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}


def gemini(status, name, message):
    return status, [{"error": {"code": status, "message": message, "status": name}}]


def minimax(code, message):
    return 200, {"choices": None, "base_resp": {"status_code": code, "status_msg": message}}


INVALID = "invalid_request_error"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
ERRORS = {
    "deepseek key": openai(
        401, "Authentication Fails, Your api key: ****abcd is invalid", "authentication_error", INVALID
    ),
    "deepseek balance": openai(402, "Insufficient Balance", "unknown_error", INVALID),
    "deepseek model": openai(400, "Model Not Exist", INVALID, INVALID),
    "deepseek-v4 model": openai(
        400, "The supported API model names are deepseek-flash, but you passed deepseek-reasoner.", INVALID, INVALID
    ),
    "deepseek rate-limit": openai(429, "Rate Limit Reached", "rate_limit_error", INVALID),
    "openai key": openai(401, "Incorrect API key provided: sk-abc***.", INVALID, "invalid_api_key"),
    "openai balance": openai(429, OVER_QUOTA, "insufficient_quota", "insufficient_quota"),
    "openai model": openai(404, "The model `x` does not exist or you do not have access", INVALID, "model_not_found"),
    "openai rate-limit": openai(429, "Rate limit reached for requests", "requests", "rate_limit_exceeded"),
    "openai context": openai(400, "This model's maximum context length is 8192", INVALID, "context_length_exceeded"),
    "anthropic key": anthropic(401, "authentication_error", "invalid x-api-key"),
    "anthropic balance": anthropic(400, INVALID, "Your credit balance is too low to access the Anthropic API."),
    "anthropic model": anthropic(404, "not_found_error", "model: claude-none"),
    "anthropic rate-limit": anthropic(429, "rate_limit_error", "This request would exceed the rate limit"),
    "anthropic down": anthropic(529, "overloaded_error", "Overloaded"),
    "anthropic url": anthropic(404, "not_found_error", "Not Found"),
    "gemini key": gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
    "gemini model": gemini(404, "NOT_FOUND", "models/gemini-0 is not found for API version v1main"),
    "gemini rate-limit": gemini(429, "RESOURCE_EXHAUSTED", OVER_QUOTA),
    "gemini request": gemini(400, "INVALID_ARGUMENT", "Request contains an invalid argument."),
    "glm key": error(401, "令牌已过期或验证不正确", "401"),
    "glm balance": error(429, "余额不足或无可用资源包,请充值。", "1113"),
    "glm model": error(400, "模型不存在，请检查模型代码。", "1211"),
    "glm rate-limit": error(429, "您当前使用该API的并发数过高", "1302"),
    "kimi key": openai(401, "Invalid Authentication", "invalid_authentication_error"),
    "kimi balance": openai(429, "Your account is suspended, please recharge", "exceeded_current_quota_error"),
    "kimi model": openai(404, "Not found the model x or Permission denied", "resource_not_found_error"),
    "kimi rate-limit": openai(429, "Your account reached max request: 3", "rate_limit_reached_error"),
    "openrouter key": error(401, "No auth credentials found", 401),
    "openrouter balance": error(402, "Insufficient credits. Add more using the credits page", 402),
    "openrouter model": error(400, "x/y is not a valid model ID", 400),
    "openrouter rate-limit": error(429, "Rate limit exceeded: free-models-per-day", 429),
    "minimax key": minimax(1004, "login fail"),
    "minimax balance": minimax(1008, "insufficient balance"),
    "minimax rate-limit": minimax(1002, "rate limit"),
    "ollama model": openai(404, 'model "qwen9" not found, try pulling it first', "api_error"),
    "website url": (200, b"<!doctype html>"),
    "gateway down": (502, b"<html>Bad Gateway</html>"),
}


def rewrite(api, text, session="s1", strategy="iot-full"):
    return api.rewrite(text, session, strategy=strategy)


@pytest.mark.parametrize("case", ERRORS)
def test_each_failure_has_its_own_cause_and_fix(model, service, draft, monkeypatch, case):
    provider, cause = case.split()[0], f"rewriter-{case.split()[1]}"
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setenv("PITH_REWRITER_PROTOCOL", "anthropic" if provider == "anthropic" else "openai")
    api = Api(Service(Environment.load()))
    model.script(ERRORS[case])

    reply = rewrite(api, draft)
    assert (reply["reason"], reply["cause"], reply["text"]) == ("rewriter-failed", cause, draft)
    assert reply["detail"].startswith(REASONS[cause])
    [event] = api.events("block-failed")
    assert cause_of(event["reason"], event["code"]) == cause
    assert ERRORS[case][0] == 200 or event["code"].startswith(f"http-{ERRORS[case][0]}")
    if cause in ("rewriter-key", "rewriter-balance", "rewriter-model"):
        assert len(model.requests) == 1
    assert not api.events("thinking-effort-fallback")
    assert api.ok("POST", "/v1/self-test", {})["checks"]["rewriter"]["cause"] == cause


@pytest.mark.parametrize(
    "finish",
    ["length", "insufficient_system_resource", "aborted", "sensitive", "network_error", "abort", "repetition", "新"],
)
def test_an_interrupted_answer_is_refused_and_the_retry_gets_more_room(model, api, draft, finish):
    model.script(completion(NODES, finish))
    reply = rewrite(api, draft)
    assert (reply["status"], reply["reason"], reply["text"]) == ("kept", "truncated", draft)
    assert [request.body["max_tokens"] for request in model.requests] == [2000, 6000]


@pytest.mark.parametrize("finish", ["stop", "STOP", "end_turn", "stop_sequence", "eos", None])
def test_a_whole_answer_is_accepted(model, api, draft, finish):
    model.script(completion(NODES, finish))
    assert rewrite(api, draft)["text"] == NODES


@pytest.mark.parametrize(
    "refusal",
    [
        ERRORS["gemini request"],
        (200, {"error": {"message": "Provider returned error", "metadata": {"raw": "thinking cannot be disabled"}}}),
    ],
)
def test_a_model_that_must_think_gets_low_effort_and_room_for_it(model, api, draft, refusal):
    model.script(lambda request: refusal if request.body["reasoning_effort"] == "none" else PICKED)
    assert rewrite(api, draft, strategy="pick")["status"] == "replaced"
    asked = [(request.body["reasoning_effort"], request.body["max_tokens"]) for request in model.requests]
    assert asked == [("none", 400), ("low", 4400)]
    assert len(api.events("thinking-effort-fallback")) == 1


def test_the_room_for_thinking_is_dropped_where_it_is_refused(model, api, draft):
    api.configure(reasoningEffort="low")
    model.script(lambda request: error(400, "max_tokens is too large") if request.body["max_tokens"] > 4096 else NODES)
    assert rewrite(api, draft)["text"] == NODES


@pytest.mark.parametrize(
    ("read", "cause"), [(2051, "rewriter-context"), (4096, "rewriter-context"), (4500, None), (10, None)]
)
def test_a_prompt_that_the_server_cut_is_noticed(model, api, read, cause):
    text = " ".join(f"The worker number {n} was slower than the one before it." for n in range(400))
    status, body = completion("1, 2")
    model.script((status, body | {"usage": {"prompt_tokens": read}}))
    assert rewrite(api, text[:19_000], strategy="pick").get("cause") == cause


def test_a_damaged_record_of_a_routes_effort_is_ignored(model, api, draft):
    model.script(error(400, "thinking cannot be disabled"), NODES)
    rewrite(api, draft)
    [(name, _)] = api.service.table.items("effort")
    api.service.table.put(Key("effort", name), {"v": 1, "effort": 7})
    assert rewrite(api, draft, "s2")["text"] == NODES


def test_where_distill_stood_in_no_fallback_is_advised(model, api, pith, draft):
    api.configure(fallback="distill")
    model.script("no numbers here")
    for _ in range(2):
        assert rewrite(api, draft, strategy="pick")["detail"].endswith("sentence numbers. distill stood in.")
    assert "by distill in place of pick" in pith("rewrite", "--strategy", "pick", stdin=draft.encode()).err
