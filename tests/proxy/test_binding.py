"""Models that bind their history."""

import json

import pytest

from pith.schema.models import BOUND_NOTICE, binds_history
from tests.proxy.provider import CHAT, MESSAGES, RESPONSES, Answer, encode, history_in, tools_in
from tests.proxy.steps import LOG, READS, TEST_RUN, WINDOW, moves, run, send, sign

pytestmark = pytest.mark.slow

BOUND = "claude-opus-5-6 anthropic/claude-sonnet-5.5 us.anthropic.claude-haiku-5-5-v1:0 claude-fable-5-1[1m] opus "
BOUND += "claude-mythos-5-2 claude-poet-1 claude-opus-6 claude-opus-latest gpt-6.2-sol openai/GPT-6.10 gpt-7 gpt-6-3"
FREE = "claude-opus-5 claude-opus-5-20260801 claude-sonnet-4-5-20250929 claude-3-7-sonnet-latest claude-fable-5 "
FREE += "claude-opus-4@20250514 gpt-6.1 gpt-6-astra gpt-5.6-sol gpt-4o gpt-4-0613 gpt-35-turbo"
OTHER = "deepseek-v4-pro gpt-oss-120b qwen3.5-27b-claude-opus-5.6-distilled o3 octopus-9"


@pytest.mark.parametrize(("names", "expected"), [(BOUND, True), (FREE, False), (OTHER, None)])
def test_binding_is_known_by_the_models_name(names, expected):
    assert {name: binds_history(name) for name in names.split()} == dict.fromkeys(names.split(), expected)


@pytest.mark.parametrize("path", [CHAT, MESSAGES, RESPONSES])
@pytest.mark.parametrize("model", ["claude-opus-5-6", "gpt-6.3-astra"])
def test_wrap_changes_nothing_by_default_and_only_tidies_when_asked(rig, path, model):
    steps = [TEST_RUN, *READS]
    rig.start(wraps=True, window=WINDOW)
    assert run(rig, steps, path, model=model)[-1] == [step[2] for step in steps]
    assert rig.notices == [f"pith: {BOUND_NOTICE}"]
    rig.start(wraps=True, window=WINDOW, results="fold")
    requests = run(rig, steps, path, model=model, session="s2")
    assert (moves(requests), requests[-1][0] != LOG) == (0, True)


@pytest.mark.parametrize("place", range(3))
def test_wrap_takes_its_own_tool_out_of_a_bound_models_request(rig, provider, place):
    names = ["bash", "read"]
    names.insert(place, "pith_wrap_pith_recall")
    rig.start(wraps=True)
    send(rig, [TEST_RUN], tools=names, model="claude-opus-5-6")
    body = json.loads(provider.requests[-1].content)
    assert (body["tools"], body["messages"]) == (tools_in(CHAT, "bash", "read"), history_in(CHAT, [TEST_RUN]))


def test_wrap_folds_a_claude_model_that_does_not_bind_and_obeys_a_saved_setting(rig):
    rig.start(wraps=True, window=WINDOW)
    assert "lines folded" in send(rig, READS, MESSAGES, change=sign, model="claude-opus-5")[0]
    rig.service.update_settings({"results": "off"})
    assert send(rig, [TEST_RUN], session="s2") == [LOG]
    rig.service.update_settings({"results": "tidy"})
    assert send(rig, [TEST_RUN], session="s3", model="claude-opus-5-6") != [LOG]


@pytest.mark.parametrize(("reason", "stops"), [("prefix_mismatch", True), ("turn_boundary", False)])
def test_folding_stops_for_good_once_the_provider_drops_reasoning(rig, provider, reason, stops):
    rig.start(results="fold", window=WINDOW)
    provider.script(Answer(encode({"output": [], "input_transformations": [{"type": "reasoning", "reason": reason}]})))
    send(rig, [TEST_RUN], RESPONSES)
    rig.stop()
    assert any("dropped earlier reasoning" in notice for notice in rig.notices) == stops
    rig.start(results="fold", window=WINDOW)
    assert (send(rig, [TEST_RUN, *READS], RESPONSES)[1] == READS[0][2]) == stops
