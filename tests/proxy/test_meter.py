"""The tokens that the proxy records for each request."""

import pytest

from tests.proxy.provider import (
    CHAT,
    DONE,
    MESSAGES,
    RESPONSES,
    Answer,
    assistant,
    chat_stream,
    encode,
    event,
    history_in,
    refusal,
    streamed,
    tools_in,
    user,
)
from tests.proxy.rig import long_log, source_file

pytestmark = pytest.mark.slow

CHAT_USAGE = {"prompt_tokens": 100, "completion_tokens": 7}
DETAILS = {"cached_tokens": 60, "cache_write_tokens": 30}
ANTHROPIC = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1}
RESPONSE = {"usage": {"input_tokens": 100, "input_tokens_details": DETAILS, "output_tokens": 7}}


def chunk(**fields):
    return b"data: %s\n\n" % encode(fields)


def money(rig):
    rig.stop()
    return rig.service.request("GET", "/v1/stats")["money"]


@pytest.mark.parametrize(
    ("path", "answer", "written"),
    [
        (CHAT, Answer(encode({"usage": CHAT_USAGE | {"prompt_cache_hit_tokens": 60}})), 0),
        (
            CHAT,
            streamed([chunk(choices=[], usage=CHAT_USAGE | {"prompt_tokens_details": DETAILS}), chunk(usage=None)]),
            30,
        ),
        (CHAT, streamed([chunk(choices=[{"usage": CHAT_USAGE | {"cached_tokens": 60}}]), DONE]), 0),
        (MESSAGES, Answer(encode({"usage": ANTHROPIC | {"output_tokens": 7}})), 30),
        (
            MESSAGES,
            streamed(
                [
                    event("message_start", message={"usage": ANTHROPIC}),
                    event("message_delta", usage={"output_tokens": 7, "cache_read_input_tokens": None}),
                ]
            ),
            30,
        ),
        (RESPONSES, Answer(encode(RESPONSE)), 30),
        (RESPONSES, streamed([event("response.incomplete", response=RESPONSE)]), 30),
    ],
)
def test_the_usage_of_every_format_is_recorded_as_it_was_reported(rig, path, answer, written):
    rig.receive(answer, path, headers={"x-pith-session": "s1"})
    found = money(rig)
    assert found["usage"] == {"input": 100, "cached": 60, "written": written, "output": 7}
    assert (found["requests"], found["estimatedRequests"], found["tokensSaved"]) == (1, 0, 0)
    assert [line[9:] for line in rig.lines] == ["200 s1 m: 100 tokens in (60 cached), 7 out"]


def reasoning(count, **more):
    return {"usage": CHAT_USAGE | {"completion_tokens_details": {"reasoning_tokens": count}, **more}}


SONNET, GPT = "claude-sonnet-4-5", "gpt-6.2-sol"
HOUR = ANTHROPIC | {"cache_creation": {"ephemeral_1h_input_tokens": 20, "ephemeral_5m_input_tokens": 10}}
TWELVE_HOURS = {"cache_write_tokens": 30, "cache_write_tokens_details": {"ttl_12h_tokens": 30}}
COMPACTED = {
    "input_tokens": 10,
    "iterations": [{"type": kind, "input_tokens": 90} for kind in ("compaction", "message")],
}


@pytest.mark.parametrize(
    ("path", "model", "response", "millionths"),
    [
        (CHAT, "grok-4", reasoning(5, total_tokens=112), 100 * 3 + 12 * 15),
        (CHAT, "grok-4", reasoning(50), 100 * 3 + 57 * 15),
        (CHAT, "grok-4", reasoning(0, total_tokens=150), 100 * 3 + 50 * 15),
        (CHAT, "grok-4", reasoning(5, total_tokens=107), 100 * 3 + 7 * 15),
        (CHAT, "grok-4", reasoning(0, total_tokens=167, cached_tokens=60), 40 * 3 + 60 * 0.75 + 7 * 15),
        (CHAT, GPT, {"usage": CHAT_USAGE, "service_tier": "priority"}, 2 * (100 * 2 + 7 * 10)),
        (MESSAGES, SONNET, {"usage": HOUR}, 10 * 3 + 60 * 0.3 + 10 * 3.75 + 20 * 6 + 15),
        (MESSAGES, SONNET, {"usage": COMPACTED}, 100 * 3),
        (MESSAGES, "claude-opus-5-6", {"usage": {"input_tokens": 10, "speed": "fast", "inference_geo": "us"}}, 88),
        (RESPONSES, GPT, {"usage": {"input_tokens": 30, "input_tokens_details": TWELVE_HOURS}}, 30 * 4),
        (f"{RESPONSES}/compact", GPT, {"usage": {"input_tokens": 30}}, 30 * 2),
    ],
)
def test_all_that_a_provider_bills_is_priced(rig, provider, path, model, response, millionths):
    provider.script(Answer(encode(response)))
    rig.http.post(rig.url + path, json={"model": model, "input" if RESPONSES in path else "messages": [user()]})
    assert money(rig)["cost"] == pytest.approx(millionths / 1e6)


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        (CHAT, Answer(encode({"error": {"message": "overloaded"}}))),
        (CHAT, streamed([chunk(choices=[{"delta": {"content": "Hel"}}]), chunk(error={"code": 502})])),
        (MESSAGES, streamed([event("message_start", message={"usage": ANTHROPIC}), event("error", error={})])),
        (RESPONSES, streamed([event("response.failed", response={"status": "failed"})])),
    ],
)
def test_a_request_that_fails_after_a_status_of_200_is_not_billed(rig, path, answer):
    rig.receive(answer, path)
    assert money(rig) is None
    assert rig.lines[0].endswith("not billed")


def test_a_saving_does_not_depend_on_what_the_model_never_sees(rig, provider):
    rig.start(results="fold", window=20_000)
    steps = [("bash", {"command": f"cat part{number}.py"}, source_file(number)) for number in range(22)]
    for session in ("plain", "noisy"):
        for count in range(1, len(steps)):
            system, tools, more = [{"type": "text", "text": "Be brief."}], tools_in(MESSAGES, "pith_recall"), {}
            if session == "noisy":
                system.insert(0, {"type": "text", "text": f"x-anthropic-billing-header: cch={7**count:x};"})
                tools[count % len(tools)]["cache_control"] = {"type": "ephemeral"}
                tools.append({"name": "later", "description": "word " * count, "defer_loading": True})
                more = {"metadata": {"trace": ["step"] * 50 * count}, "max_tokens": 10**count}
            provider.script(Answer(encode({"usage": {"input_tokens": 900 * count, "cache_read_input_tokens": 50}})))
            headers = {"x-pith-session": session}
            rig.post(history_in(MESSAGES, steps[:count]), MESSAGES, headers=headers, system=system, tools=tools, **more)
    rig.stop()
    plain, noisy = (rig.service.request("GET", "/v1/stats", query={"sessionId": one}) for one in ("plain", "noisy"))
    assert plain["money"]["folds"]
    assert plain["money"] == noisy["money"]


@pytest.mark.parametrize("by", ["clearing", "compaction"])
def test_results_that_the_provider_took_out_itself_save_nothing(rig, provider, by):
    rig.start(results="tidy")
    history, tools = (
        history_in(MESSAGES, [("bash", {"command": "pytest -v"}, long_log())]),
        tools_in(MESSAGES, "pith_recall"),
    )
    rig.post(history, MESSAGES, headers={"x-pith-session": "s"}, tools=tools)
    if by == "clearing":
        provider.script(Answer(encode({"context_management": {"applied_edits": [{"cleared_tool_uses": 1}]}})))
    else:
        history += [{"role": "assistant", "content": [{"type": "compaction", "content": "So far."}]}, user()]
    rig.post(history, MESSAGES, headers={"x-pith-session": "s"}, tools=tools)
    rig.stop()
    steps = rig.service.items("/v1/sessions/s/steps")
    assert sorted(one["contextUnshortened"] > one["context"] for one in steps) == [False, True]


@pytest.mark.parametrize(
    ("options", "model", "tool", "reason"),
    [
        ({}, "m", "pith_recall", "results-off"),
        ({"results": "fold"}, "m", "read", "no-recall"),
        ({"results": "fold"}, "m", "pith_recall", "no-fold-yet"),
        ({"wraps": True}, "claude-opus-5-6", "pith_recall", "bound-history"),
    ],
)
def test_the_stats_say_why_the_proxy_shortened_nothing(rig, options, model, tool, reason):
    rig.start(**options)
    history = history_in(CHAT, [("bash", {"command": "cat a.py"}, source_file())])
    rig.post(history, model=model, tools=tools_in(CHAT, tool))
    rig.stop()
    stats = rig.service.request("GET", "/v1/stats")
    [why] = stats["whyNoSaving"]
    assert (why["reason"], stats["money"]["unchanged"]) == (reason, {reason: 1})
    assert stats["summary"][2] == f"Nothing was shortened. {why['detail']}"


def test_a_stream_without_usage_is_estimated_and_the_request_is_not_changed_to_ask(rig, provider, text):
    response = rig.receive(streamed(chat_stream(assistant(text))), stream=True)
    assert provider.last.content == response.request.content
    found = money(rig)
    assert found["estimatedRequests"] == 1
    assert len(text) / 6 < found["usage"]["output"] < len(text) / 3
    assert "estimated" in rig.lines[0]


def test_errors_and_token_counts_get_a_line_and_are_not_billed(rig, provider):
    rig.post([user()], f"{MESSAGES}/count_tokens")
    provider.script(refusal(429))
    rig.post([user()])
    rig.http.get(f"{rig.url}/v1/models")
    assert money(rig) is None
    assert [line.split()[1] for line in rig.lines] == ["200", "429", "429"]


def test_a_recall_counts_against_the_saving(rig):
    rig.start(results="tidy")
    steps = [("bash", {"command": "pytest -v"}, long_log()), ("pith_recall", {"id": "0" * 12}, long_log())]
    for count in (1, 2):
        rig.post(history_in(CHAT, steps[:count]), tools=tools_in(CHAT, "pith_recall"))
    found = money(rig)
    assert found["resultsRemoved"] > found["recalled"] > found["tokensSaved"]


def test_a_session_is_listed_with_its_agent_folder_and_name(rig):
    rig.start(agent="pi", folder="/src/app")
    rig.post([user()], headers={"x-pith-session": "团队/fix login".encode()})
    rig.stop()
    [listed] = rig.service.items("/v1/sessions")
    assert (listed["agent"], listed["folder"], listed["name"]) == ("pi", "/src/app", "团队/fix login")


@pytest.mark.parametrize(
    ("options", "saved", "automatic"),
    [({}, "fold", "default"), ({"results": "tidy"}, "fold", "tidy"), ({"wraps": True}, None, "fold")],
)
def test_a_session_names_the_mode_that_holds_without_its_override(rig, options, saved, automatic):
    rig.service.request("PATCH", "/v1/settings", body={"results": saved})
    rig.service.request("PUT", "/v1/sessions/s/results", body={"results": "fold"})
    rig.start(**options)
    rig.post([user(), {"role": "tool", "tool_call_id": "c", "content": "ok"}], headers={"x-pith-session": "s"})
    rig.stop()
    assert rig.service.request("GET", "/v1/sessions/s")["autoResults"] == automatic
    assert [one["reason"] for one in rig.service.request("GET", "/v1/stats")["whyNoSaving"]] == ["no-recall"]
