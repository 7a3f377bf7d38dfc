"""`pith audit` on the stores of real agents that have forked, compacted and run a sub-agent. Run by .ci/agents."""

import json
import sys

import pytest

from tests.agents.provider import Answer, ScriptedProvider
from tests.agents.real import REAL_AGENTS, Desk

pytestmark = pytest.mark.agents

BRIEF = {"description": "Look", "prompt": "Look around"}
SUBAGENTS = {
    "claude": ("Agent", BRIEF | {"subagent_type": "general-purpose", "run_in_background": False}),
    "opencode": ("task", BRIEF | {"subagent_type": "general"}),
    "qwen": ("agent", BRIEF | {"subagent_type": "general-purpose", "run_in_background": False}),
    "codex": ("multi_agent_v1.spawn_agent", {"message": "Look around", "fork_context": True}),
}


def fork(name, home):
    """Give the arguments with which an agent goes on in a copy of its first session."""
    if name == "codex":
        first = min((home / ".codex/sessions").rglob("*.jsonl"), key=lambda path: path.stem[-36:]).stem[-36:]
        return ["exec", "--skip-git-repo-check", "-c", "model_auto_compact_token_limit=100", "fork", first]
    if name == "pi":
        return ["--fork", str(next((home / ".pi/agent/sessions").rglob("*.jsonl"))), "-p"]
    return ["run", "-c", "--fork"] if name == "opencode" else ["--fork-session", *REAL_AGENTS[name].resume]


def work(calls):
    """Make the calls in order. A sub-agent answers at once, and Codex is told to wait for that."""

    def script(asked):
        last = asked.results[-1] if asked.results else ""
        if '"agent_id"' in last:
            return Answer(call=("multi_agent_v1.wait_agent", {"targets": [json.loads(last)["agent_id"]]}))
        return Answer("Done.", call=calls.pop(0) if calls else None)

    return script


@pytest.mark.parametrize("name", REAL_AGENTS)
def test_the_audit_has_each_request_that_the_provider_billed_once(name, tmp_path, pith):
    agent, home = REAL_AGENTS[name], tmp_path / "home"
    calls = [agent.shell("echo one"), SUBAGENTS.get(name)]
    with ScriptedProvider(work(calls)) as provider:
        desk = Desk(home, provider, agent.files(provider.url))
        desk.variables |= {"NO_PROXY": "127.0.0.1", "OPENCODE_PERMISSION": '{"task": "allow"}'}
        desk.run(name, *["--allowed-tools=agent"] * (name == "qwen"), *agent.run, "Start")
        calls[:] = [agent.shell("echo two")]
        desk.run(name, *fork(name, home), "Go on")
    report = json.loads(desk.run(sys.executable, "-m", "pith", "audit", "--json", "--no-advice").stdout)
    # OpenCode does not record its request for a title.
    billed = provider.steps if name == "opencode" else provider.asked
    assert [one["input"] for one in report["agents"]] == [sum(one.usage["input"] for one in billed)]
    prompts = [str(item.get("content")) for one in billed for item in one.history if item.get("role") == "user"]
    assert any("Look around" in prompt for prompt in prompts) == (name in SUBAGENTS)
