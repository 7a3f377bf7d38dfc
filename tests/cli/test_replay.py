import json
import random

import pytest

from tests.support.drafts import PICKED
from tests.support.model_server import completion, error


@pytest.fixture
def session(tmp_path, draft):
    def write(steps=3, blocks=1, signature=None, **fields):
        step = [{"role": "user", "content": "u" * 200}, {"role": "assistant", "content": "a" * 200}]
        messages = [dict(message) for message in step * steps]
        for number in range(blocks):
            messages[2 * number + 1] |= {"reasoning_content": draft + " " * number, "signature": signature}
        (tmp_path / "s.json").write_text(json.dumps({"messages": messages, **fields}))
        return tmp_path / "s.json"

    return write


def arms(result):
    return json.loads(result.out)["total"]["arms"]


def test_context_lies_between_raw_and_drop(pith, session):
    report = json.loads(pith("replay", session(), "--json", "--window", "200").out)
    raw, drop, distill = report["sessions"][0]["arms"].values()
    assert drop["contextPerStep"] == [30, 90, 150]
    assert drop["peak"] < distill["peak"] < raw["peak"] == raw["contextPerStep"][-1]
    assert [(arm["stepsInWindow"], arm["windowFilled"]) for arm in (raw, drop)] == [(1, True), (3, False)]


def test_it_says_when_a_strategy_loses_money(pith, session):
    out = pith("replay", session(3)).out
    assert "distill loses money" in out
    assert "If the provider does not cache its own output, it saves" in out
    assert arms(pith("replay", session(3), "--json"))["distill"]["losesMoney"]
    assert "distill saves" in pith("replay", session(400)).out
    assert "distill saves" in pith("replay", session(3), "--no-output-cached").out


def test_prices_are_flags(pith, session):
    prices = ["--hit-price", "1e6", "--miss-price", "2e6", "--output-price", "0"]
    drop = arms(pith("replay", session(), "--json", "--strategy", "drop", *prices))["drop"]
    assert drop["cost"] == {"hit": 150, "miss": 240, "output": 0, "rewriter": 0, "total": 390}


def test_the_rewriter_is_counted(pith, session, model):
    model.script(PICKED)
    prices = ["--rewriter-input-price", "1e6", "--rewriter-output-price", "2e6"]
    result = arms(pith("replay", session(), "--json", "--strategy", "pick", "--strategy", "distill", *prices))
    assert (result["pick"]["cost"]["rewriter"], result["distill"]["cost"]["rewriter"]) == (700 + 2 * 60, 0)


def test_a_rewriter_that_gives_no_usage_is_not_free(pith, session, model):
    model.script((200, {"choices": completion(PICKED)[1]["choices"]}))
    result = pith("replay", session(), "--json", "--strategy", "pick")
    assert arms(result)["pick"]["cost"]["rewriter"] > 0
    assert "estimated" in result.err


def test_signed_blocks_are_left_out(pith, session, model):
    out = pith("replay", session(signature="EqQB"), "--strategy", "pick").out
    assert "1 signed" in out
    assert "pick costs the same as raw" in out
    assert not model.requests


def test_a_rewriter_that_always_fails_is_an_error_and_is_soon_left_alone(pith, session, model):
    model.script(error(401, "bad key"))
    result = pith("replay", session(60, blocks=60), "--strategy", "pick")
    assert (result.code, result.out) == (1, "")
    assert "pick cannot run (rewriter-failed)" in result.err
    assert len(model.requests) < 60


def test_a_block_that_failed_is_reported(pith, session, model):
    model.script(error(401, "bad key"), PICKED)
    result = pith("replay", session(blocks=2), "--strategy", "pick")
    assert result.code == 0
    assert "failed (rewriter-failed)" in result.err


def test_steps_lists_every_step(pith, session):
    def steps(*flags):
        return [line.split()[0] for line in pith("replay", session(30), *flags).out.splitlines() if line[:1].isdigit()]

    assert steps("--steps") == [str(step) for step in range(1, 31)]
    assert (len(steps()), steps()[-1]) == (10, "30")


@pytest.mark.parametrize("flags", [("--hit-price", "-1"), ("--miss-price", "nan"), ("--window", "0"), ("--cold", "2")])
def test_a_bad_number_names_its_flag(pith, session, flags):
    result = pith("replay", session(), *flags)
    assert result.code != 0
    assert flags[0] in result.err


def test_prices_cache_rules_and_window_are_the_models(pith, session):
    def terms(*flags, **fields):
        found = json.loads(pith("replay", session(**fields), "--json", *flags).out)
        names = ("hitPrice", "missPrice", "outputPrice", "outputCached", "window")
        return [found["terms"][name] for name in names], any("assumed" in line for line in found["warnings"])

    sonnet = ([0.3, 3.75, 15, False, 200_000], False)
    assert terms(model="claude-sonnet-4-5") == terms("--model", "claude-sonnet-4-5", model="glm-5.3") == sonnet
    assert terms() == terms(model="my-own") == ([0.006, 0.3, 1.2, True, 128_000], True)
    flags = ("--miss-price", "2", "--output-cached", "--window", "9")
    assert terms(*flags, model="claude-sonnet-4-5") == ([0.3, 2, 15, True, 9], False)


@pytest.fixture
def tool_session(tmp_path):
    def write(model="claude-sonnet-4-5", **answer):
        messages = [{"role": "user", "content": "Fix the build."}]
        for step in range(40):
            call = {
                "id": f"c{step}",
                "function": {"name": "bash", "arguments": json.dumps({"command": f"make t{step}"})},
            }
            words = random.Random(step).choices(["disk", "net", "queue", "lock", "\n", "cache", "thread"], k=900)
            messages.append({"role": "assistant", "content": "", "tool_calls": [call], **answer})
            messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": " ".join(words) + "\x1b[0m" * 40})
        (tmp_path / "t.json").write_text(json.dumps({"model": model, "messages": messages}))
        return tmp_path / "t.json"

    return write


def test_tool_results_are_tidied_and_folded_beside_the_strategy(pith, tool_session):
    off, tidy, fold = (
        arms(pith("replay", tool_session(), "--json", "--results", mode)) for mode in ("off", "tidy", "fold")
    )
    assert off["raw"] == fold["raw"]
    assert fold["distill"]["meanContext"] < tidy["distill"]["meanContext"] < off["distill"]["meanContext"]
    assert (tidy["distill"]["folds"], fold["distill"]["folds"] > 0) == (0, True)
    assert fold["distill"]["tokens"]["miss"] > tidy["distill"]["tokens"]["miss"]
    assert "distill + fold saves $" in pith("replay", tool_session(), "--results", "fold").out


@pytest.mark.slow
def test_by_default_thinking_waits_for_a_fold_where_the_output_is_cached(pith, tool_session, draft):
    def contexts(file, *strategy):
        report = json.loads(pith("replay", file, "--json", "--results", "fold", *strategy).out)
        return list(report["sessions"][0]["arms"].values())[-1]["contextPerStep"]

    cached = tool_session("deepseek-v4-pro", reasoning_content=draft)
    waiting, at_once, never = (
        contexts(cached, "--window", "30000", *flag) for flag in ([], ["--strategy=distill"], ["--strategy=off"])
    )
    assert at_once[2] < waiting[2] == never[2]
    assert at_once[-1] <= waiting[-1] < never[-1]
    uncached = tool_session(reasoning_content=draft)
    assert contexts(uncached) == contexts(uncached, "--strategy=distill")


def test_a_session_that_the_ledger_knows_is_replayed_as_it_was_without_pith(pith, api, tmp_path):
    messages = [{"role": "user", "content": "Go."}]
    for size in (1000, 1700):
        answer = {"role": "assistant", "content": "Yes.", "usage": {"prompt_tokens": size}}
        messages += [answer, {"role": "user", "content": "x" * 6000}]
    (tmp_path / "s.json").write_text(json.dumps({"id": "s1", "messages": messages}))
    assert arms(pith("replay", tmp_path / "s.json", "--json"))["raw"]["peak"] == 1700
    told = {"code": "request", "id": "1", "sessionId": "s1", "providerUsage": {"input": 1700}}
    api.ok("POST", "/v1/events", {"events": [told | {"tokens": {"resultsRemoved": 200}}]})
    result = pith("replay", tmp_path / "s.json", "--json")
    assert arms(result)["raw"]["peak"] == pytest.approx(1900, abs=5)
    assert "ran through Pith" in result.err


def test_a_warning_that_holds_for_many_logs_is_given_once(pith, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for number in range(1, 6):
        answer = {"role": "assistant", "content": "Yes.", "usage": {"prompt_tokens": 1000 * number}}
        messages = [{"role": "user", "content": f"Task {number}"}, answer]
        (folder / f"{number}.json").write_text(json.dumps({"model": "claude-sonnet-4-5", "messages": messages}))
    [warning] = pith("replay", folder).err.splitlines()
    assert warning.startswith(f"pith: in 5 of 5 sessions, such as {folder / '1.json'}: Pith's own count")


def test_a_bound_models_single_turn_is_only_tidied(pith, tool_session):
    signed = tool_session(
        "claude-opus-5-6", thinking_blocks=[{"type": "thinking", "thinking": "Hm.", "signature": "EqQB" * 60}]
    )
    fold, tidy = (pith("replay", signed, "--json", "--results", mode) for mode in ("fold", "tidy"))
    assert arms(fold) == arms(tidy)


def test_a_chain_runs_on_tool_results(pith, api, tool_session):
    api.configure(chains={"start": {"ops": [{"op": "inline", "use": "code", "code": "return text.slice(0, 60)"}]}})
    found = arms(pith("replay", tool_session(), "--json", "--results", "chain:start"))
    assert found["distill"]["peak"] < found["raw"]["peak"] / 5
    for mode, message in {"chain:none": "chain:none cannot run", "fol": "--results: there is no"}.items():
        assert message in pith("replay", tool_session(), "--results", mode).err
