"""Every billed request counts once: those that a log keeps apart from its answers, and those that it copies."""

import os
import uuid
from datetime import timedelta

import pytest

from pith.billing.prices import find_prices
from tests.audit.logs import HIT, MODEL, OUTPUT, START, WRITE, claude, save, step

INPUT = 3e-6
GPT = "gpt-5.4"


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat()


def test_a_side_question_that_copies_an_answer_under_a_new_request_id_does_not_count_it_again(user, audit):
    side = {"isSidechain": True, "agentId": "aside"}
    copied = [row | {"requestId": "new"} for row in step("01W7Fnz943zF65w2", 0, 0, 1000, **side)]
    claude(user, "parent", step("01W7Fnz943zF65w2", 0, 0, 1000))
    claude(user, "parent/subagents/agent-aside", copied, step("b", 1, 1000, 50, **side))
    report = audit("--no-advice")
    assert (report["requests"], report["cost"]) == (2, pytest.approx(1050 * WRITE + 1000 * HIT + 200 * OUTPUT))


@pytest.mark.parametrize("requests", [[(None, 1000), (None, 1001)], [("first", 1000), ("second", 1000)]])
def test_a_gateway_that_gives_every_answer_one_id_loses_no_request(user, audit, requests):
    claude(user, "s", *([row | {"requestId": name} for row in step("a", 0, 0, size)] for name, size in requests))
    assert audit("--no-advice")["cost"] == pytest.approx(sum(size for _, size in requests) * WRITE + 200 * OUTPUT)


def test_an_advisor_and_a_providers_summary_are_billed_though_only_the_last_row_has_them(user, audit):
    rows = list(step("a", 0, 0, 1000))
    rows[1]["message"]["usage"]["iterations"] = [
        {"type": "compaction", "input_tokens": 9000, "output_tokens": 300},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 20_000, "output_tokens": 400},
        {"type": "message", "cache_creation_input_tokens": 1000, "output_tokens": 100},
    ]
    claude(user, "s", rows, step("b", 1, 1000, 0))
    report = audit("--no-advice")
    costs = {one["name"]: one["cost"] for one in report["models"]}
    assert costs["claude-opus-4-5"] == pytest.approx(20_000 * 5e-6 + 400 * 25e-6)
    assert (report["requests"], report["misses"]) == (2, {"compaction": pytest.approx(9000 * INPUT + 300 * OUTPUT)})


def test_pi_is_billed_for_its_summaries_its_tools_and_keeping_the_cache_warm(user, audit):
    def answer(cached, written):
        usage = {"cacheRead": cached, "cacheWrite": written}
        return {"type": "message", "message": {"role": "assistant", "content": "Yes.", "model": MODEL, "usage": usage}}

    entries = {
        0: answer(0, 10_000),
        4: {"type": "usage", "kind": "cache_warm", "model": MODEL, "usage": {"cacheRead": 10_000}},
        8: answer(9000, 1000),
        9: {"type": "message", "message": {"role": "toolResult", "content": "ok", "usage": {"input": 500}}},
        10: {"type": "compaction", "summary": "All is well.", "usage": {"input": 7000, "output": 200}},
    }
    rows = [entry | {"id": f"e{minute}", "timestamp": at(minute)} for minute, entry in entries.items()]
    save(user / ".pi/agent/sessions/--shop--/a.jsonl", rows)
    save(user / ".pi/agent/sessions/--shop--/fork.jsonl", rows)
    report = audit("--no-advice")
    assert report["cost"] == pytest.approx(11_000 * WRITE + 19_000 * HIT + 7500 * INPUT + 200 * OUTPUT)
    assert (report["parts"]["expired"], set(report["misses"])) == (0, {"compaction", "unknown"})


def test_the_harness_is_billed_for_its_summary(user, audit):
    said = {"type": "user/message", "data": {"content": "Go."}}
    summary = {"model": MODEL, "usage": {"inputTokens": 7000, "outputTokens": 200}}
    answer = {"message": {"content": [{"text": "Yes."}], "source": {"model": MODEL}}, "usage": {"inputTokens": 100}}
    rows = [said, {"type": "assistant/message", "data": answer}, {"type": "compaction/summary", "data": summary}]
    save(user / ".dsh/sessions/shop/a/session.v4.jsonl", rows)
    assert audit("--no-advice")["cost"] == pytest.approx(7100 * INPUT + 200 * OUTPUT)


def rollout(user, folder, minute, payloads, **meta):
    """Write a log of Codex in which every row has one time, as the copies in a fork do."""
    name = str(uuid.uuid4())
    start = [("session_meta", {"id": name, **meta}), ("turn_context", {"model": GPT})]
    path = user / ".codex" / folder / f"rollout-{at(minute)[:19].replace(':', '-')}-{name}.jsonl"
    save(path, [{"timestamp": at(minute), "type": kind, "payload": payload} for kind, payload in [*start, *payloads]])
    os.utime(path, (0, (START + timedelta(minutes=minute)).timestamp()))
    return name


def said(text):
    return "response_item", {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def count(tokens, total):
    info = {"last_token_usage": {"input_tokens": tokens}, "total_token_usage": {"input_tokens": total}}
    return "event_msg", {"type": "token_count", "info": info}


CALL = "response_item", {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"}
RESULT = "response_item", {"type": "function_call_output", "call_id": "c1", "output": "ok"}


@pytest.mark.parametrize(("since", "tokens"), [("90d", 1000 + 2000 + 4000), ("7d", 4000)])
@pytest.mark.parametrize("keeps_calls", [True, False])
def test_what_codex_copies_into_a_fork_counts_once_and_at_its_own_time(user, audit, since, tokens, keeps_calls):
    turn = [CALL, count(1000, 1000), RESULT, said("Done."), count(2000, 3000)]
    parent = rollout(user, "sessions/2026/01/01", -60 * 24 * 20, turn)
    copied = [row for row in turn if keeps_calls or row not in (CALL, RESULT)]
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}
    prompt = "response_item", {"type": "message", "role": "user", "content": "Go on."}
    rollout(user, "archived_sessions", 0, [*copied, prompt, said("More."), count(4000, 7000)], source=source)
    assert [one["input"] for one in audit("--no-advice", "--since", since)["agents"]] == [tokens]


def test_codex_is_billed_for_a_compaction_and_at_its_service_tier(user, audit):
    faster = "event_msg", {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}
    compacted = "compacted", {"message": "All is well."}
    rows = [said("Done."), count(1000, 1000), faster, count(1000, 1000), count(2000, 3000), compacted]
    for _ in range(2):  # Sessions that are not related share nothing, whatever their counts.
        rollout(user, "sessions", 0, rows)
    usual, fast = (find_prices(GPT, rate=rate).miss for rate in (None, "priority"))
    assert fast > usual
    assert audit("--no-advice")["cost"] == pytest.approx(2 * (1000 * usual + 2000 * fast) / 1e6)
