"""The real agents with their default models, against a provider that enforces binding. Run by .ci/agents."""

import hashlib
import json
import re
import shlex
import sys

import pytest

from tests.agents.provider import Answer, ScriptedProvider, as_cached
from tests.agents.real import BUILD, HIDDEN, KEY, REAL_AGENTS, Desk

pytestmark = pytest.mark.agents


def _claude(url):
    [(name, settings), servers] = REAL_AGENTS["claude"].files(url).items()
    del settings["env"]["ANTHROPIC_MODEL"]
    return dict([(name, settings), servers])


def _codex(url):
    [(name, config)] = REAL_AGENTS["codex"].files(url).items()
    config = re.sub(r"\n *model = .*", "", config.partition("[mcp_servers")[0])
    config = config.replace('model_provider = "mine"', f'openai_base_url = "{url}/v1"')
    return {name: config, ".codex/auth.json": {"OPENAI_API_KEY": KEY}}


def _pi(url):
    return {".pi/agent/models.json": {"providers": {"openai": {"baseUrl": f"{url}/v1", "apiKey": KEY}}}}


def _opencode(url):
    provider = {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}, "models": {"claude-opus-5-6": {"reasoning": True}}}
    return {
        ".config/opencode/opencode.json": {"model": "anthropic/claude-opus-5-6", "provider": {"anthropic": provider}}
    }


# Each agent's settings, and the model that it then calls.
BOUND = {
    "claude": (_claude, "claude-opus-5-6"),
    "codex": (_codex, "gpt-6.3-astra"),
    "pi": (_pi, "gpt-6.2-sol"),
    "opencode": (_opencode, "claude-opus-5-6"),
}


def broken_signatures(asked):
    return tuple(
        signature
        for place, item in enumerate(asked.history)
        for signature in re.findall(r"bound[0-9a-f]{128}", json.dumps(item))
        if signature != signature_at(asked, place)
    )


class BoundModel:
    """Builds, follows the marker if there is one, and ends. Its reasoning is signed with all that came before it."""

    def __init__(self, name):
        self.name, self.agent, self.mismatches = name, REAL_AGENTS[name], []

    def __call__(self, asked):
        dropped = broken_signatures(asked)
        self.mismatches += dropped
        call = self._call(asked.results)
        signature = signature_at(asked, len(asked.history))
        return Answer("" if call else "Done.", "Let me see.", call, signature, is_encrypted=True, dropped=dropped)

    def _call(self, results):
        build = shlex.join([sys.executable, "build.py"])
        if not results:
            script = f"text((await tools.exec_command({{cmd: {json.dumps(build)}}})).output)"
            return ("exec", script) if self.name == "codex" else self.agent.shell(build)
        if len(results) > 1 or not (marker := re.search(r"\[pith: .*?(?:id=|recall )(\w{12})(.*)\]", results[0])):
            return None
        if self.name == "codex":
            return "exec", marker[2].partition("in a script: ")[2]
        tool = {"claude": "mcp__pith__pith_recall", "pi": "pith_recall"}.get(self.name)
        return (tool, {"id": marker[1]}) if tool else self.agent.shell(f"pith recall {marker[1]}")


def signature_at(asked, place):
    # Claude Code's first system block is a header for billing, which the provider takes out.
    system = [part for part in asked.body.get("system", []) if "billing-header" not in part["text"]]
    tools = [tool for tool in asked.body.get("tools", []) if not tool.get("defer_loading")]
    prefix = as_cached([system, asked.body.get("instructions"), tools, *asked.history[:place]])
    return "bound" + hashlib.sha512(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


@pytest.fixture(params=BOUND)
def scene(request, tmp_path):
    name = request.param
    with ScriptedProvider(BoundModel(name)) as provider:
        desk = Desk(tmp_path / "home", provider, BOUND[name][0](provider.url))
        (desk.project / "build.py").write_text(BUILD)
        yield name, REAL_AGENTS[name], provider, desk
    assert {one.body["model"] for one in provider.steps} == {BOUND[name][1]}
    assert "bound" in json.dumps(provider.steps[-1].history)
    assert provider.script.mismatches == []


@pytest.mark.parametrize("scene", ["codex"], indirect=True)
def test_with_no_extension_nothing_changes_by_default_and_the_session_goes_on_without_pith(scene):
    name, agent, provider, desk = scene
    ended = desk.wrap("--", name, *agent.run, "Build")
    desk.run(name, *agent.resume, "Thank you")
    assert [HIDDEN in one.results[0] for one in provider.steps[1:]] == [True, True]
    assert not [one for one in provider.asked if re.search("pith_recall|pith_wrap", json.dumps(one.body))]
    assert provider.steps[0].tools == provider.steps[-1].tools
    assert ended.stderr.count("binds its history") == 1


@pytest.mark.parametrize("scene", ["codex"], indirect=True)
def test_when_asked_results_are_tidied_and_a_resumed_session_keeps_its_prefix_and_its_tool(scene):
    name, agent, provider, desk = scene
    desk.wrap("--results", "fold", "--window", "1000", "--", name, *agent.run, "Build")
    desk.wrap("--", name, *agent.resume, "Thank you")
    cut, recalled = provider.steps[-1].results
    assert ("140 passing tests left out" in cut, HIDDEN in cut, HIDDEN in recalled) == (True, False, True)
    assert provider.steps[0].tools == provider.steps[-1].tools


@pytest.mark.parametrize("scene", ["claude", "pi", "opencode"], indirect=True)
@pytest.mark.parametrize("is_installed", [False, True])
def test_wrap_loads_the_extension_and_counts_each_request_once(scene, is_installed):
    name, agent, provider, desk = scene
    if is_installed:
        desk.run(sys.executable, "-m", "pith", "install", name)
    # With --upstream, Claude Code gets the proxy as well. The others always do.
    upstream = ["--upstream", f"{provider.url}/anthropic"] * (is_installed and name == "claude")
    ended = desk.wrap(*upstream, "--", name, *agent.run, "Build")
    cut, recalled = provider.steps[-1].results
    assert (cut.count("[pith: "), HIDDEN in cut, HIDDEN in recalled) == (1, False, True)
    assert "Sent 3 requests" in ended.stderr
    assert "pith_wrap" not in json.dumps(provider.steps[-1].tools)
    desk.run(sys.executable, "-m", "pith", "uninstall", name)
    desk.run(name, *agent.resume, "Thank you")
