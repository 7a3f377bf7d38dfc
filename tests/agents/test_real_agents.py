"""`pith wrap` around the real agents. Run by .ci/agents."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from pith.agents.hook import HOOKS
from pith.base.shipped_files import sample_thinking
from tests.agents.provider import Answer, ScriptedProvider, as_cached
from tests.agents.real import BUILD, HIDDEN, KEY, MODEL, REAL_AGENTS, Desk, opencode_provider

pytestmark = pytest.mark.agents


class Task:
    """The model builds, recalls the line that was cut, and writes what it found there into a file."""

    def __init__(self, agent, project):
        self.agent, self.file = agent, str(project / "units.py")

    def __call__(self, asked):
        steps = [self.build, self.recall, *([self.read] if self.agent.read else []), self.edit]
        done = len(asked.results)
        if done >= len(steps):
            return Answer("Done.")
        return Answer(thinking=f"Step {done}. {sample_thinking()}", call=steps[done](asked.results))

    def build(self, _):
        return self.agent.shell(shlex.join([sys.executable, "build.py"]))

    def recall(self, results):
        marker = re.search(r"(?:id=|pith recall )([0-9a-f]{12})", results[0])
        id = marker[1] if marker else "no marker"
        if self.agent.recall_tool:
            return self.agent.recall_tool, {"id": id, "grep": "module 71 "}
        return self.agent.shell(f"pith recall {id} --grep 'module 71 '")

    def read(self, _):
        return self.agent.read(self.file)

    def edit(self, results):
        unit = re.search(r"unit_\d+", results[1])
        return self.agent.edit(self.file, "UNIT = None", f"UNIT = {unit and unit[0]!r}")


@pytest.mark.parametrize("name", REAL_AGENTS)
def test_an_agent_recalls_what_was_cut_and_resumes_with_the_same_prefix(name, tmp_path, pith):
    agent = REAL_AGENTS[name]
    with ScriptedProvider() as provider:
        desk = Desk(tmp_path / "home", provider, agent.files(provider.url))
        (desk.project / "build.py").write_text(BUILD)
        (desk.project / "units.py").write_text("UNIT = None\n")
        provider.script = Task(agent, desk.project)
        ended = desk.wrap("--strategy", "distill", "--", name, *agent.run, "Find the unit of module 71")
        first_run = provider.steps
        desk.wrap("--", name, *agent.resume, "Thank you")

    # pith audit finds the store that the agent has just written.
    report = json.loads(desk.run(sys.executable, "-m", "pith", "audit", "--json").stdout)
    [found], [project] = report["agents"], report["projects"]
    assert (found["name"], found["input"]) == (name, sum(one.usage["input"] for one in provider.steps))
    assert (project["name"], report["skipped"]) == (str(desk.project), [])

    last = first_run[-1]
    assert len(last.thinking) == len(first_run) - 1 >= 3
    assert all(0 < len(thinking) < len(sample_thinking()) * 0.9 for thinking in last.thinking)
    assert "[pith: " in last.results[0]
    assert HIDDEN not in last.results[0]
    assert HIDDEN in last.results[1]
    assert (desk.project / "units.py").read_text() == f"UNIT = {HIDDEN!r}\n"

    assert len(provider.steps) == len(first_run) + 1
    for before, after in zip(provider.steps, provider.steps[1:], strict=False):
        # When it resumes, Qwen Code itself drops its first prompt's reminders, and lists the MCP tool that it used.
        start = 2 if name == "qwen" and after is provider.steps[-1] else 0
        assert as_cached(after.history[start : len(before.history)]) == as_cached(before.history[start:])
        assert start or after.body["tools"] == before.body["tools"]

    assert {path: path.read_text() for path in desk.files} == desk.files
    assert {one.key for one in provider.asked} == {KEY}
    assert not [header for one in provider.asked for header in one.headers if header.startswith("x-pith")]
    if agent.recall_tool:
        assert "device_snapshot" in json.dumps(last.body)
    else:
        assert last.history[0]["role"] == "system"
        assert "store" not in last.body

    money = json.loads(pith("stats", "--json").out)["money"]
    assert money["usage"] == provider.total()
    assert (money["requests"], money["estimatedRequests"]) == (len(provider.asked), 0)
    [session] = json.loads(pith("original", "--json").out)
    assert (session["agent"], session["folder"]) == (name, str(desk.project))
    assert "pith: " not in ended.stdout
    assert [line[:6] for line in ended.stderr.splitlines()[-3:]] == ["pith: "] * 3


def test_upstream_replaces_one_provider_and_never_gets_the_key_of_another(tmp_path):
    with ScriptedProvider() as own, ScriptedProvider() as other, ScriptedProvider() as named:
        files = REAL_AGENTS["opencode"].files(own.url)
        [config] = files.values()
        config["provider"]["other"] = opencode_provider(other.url, "other-key")
        config |= {"small_model": f"other/{MODEL}", "mcp": {}}
        Desk(tmp_path / "home", own, files).wrap(
            "--upstream", named.url, "--results", "off", "opencode", "run", "Hello"
        )
    assert [{one.key for one in provider.asked} for provider in (own, other, named)] == [set(), {"other-key"}, {KEY}]


def test_codex_falls_back_from_websockets_with_its_built_in_provider(tmp_path, pith):
    with ScriptedProvider() as provider:
        [(name, config)] = REAL_AGENTS["codex"].files(provider.url).items()
        config = config.partition("[mcp_servers")[0].replace(
            'model_provider = "mine"', f'openai_base_url = "{provider.url}/v1"'
        )
        desk = Desk(tmp_path / "home", provider, {name: config, ".codex/auth.json": {"OPENAI_API_KEY": KEY}})
        desk.wrap("codex", "exec", "--skip-git-repo-check", "Hello")
    assert [(one.path, one.key) for one in provider.steps] == [("/v1/responses", KEY)]
    assert "pith_recall" in json.dumps(provider.steps[0].body)
    assert json.loads(pith("stats", "--json").out)["money"]["usage"] == provider.total()


def test_a_program_that_qwen_code_runs_is_left_alone(tmp_path, pith):
    with ScriptedProvider() as provider:
        request = {"method": "POST", "body": json.dumps({"model": "the-programs", "messages": []})}
        program = f"fetch('{provider.url}/chat/completions', {json.dumps(request)}).then(reply => reply.text())"
        call = REAL_AGENTS["qwen"].shell("node program.js")
        provider.script = lambda asked: Answer("Done.", call=None if asked.results else call)
        files = REAL_AGENTS["qwen"].files(provider.url)
        del files[".qwen/settings.json"]["mcpServers"]
        desk = Desk(tmp_path / "home", provider, files)
        (desk.project / "program.js").write_text(program)
        desk.wrap("--results", "off", "qwen", "-p", "Run it")
    assert [one.body["model"] for one in provider.asked].count("the-programs") == 1
    assert json.loads(pith("stats", "--json").out)["money"]["requests"] == len(provider.asked) - 1


def test_the_hook_refuses_a_websocket_to_the_model_and_no_other():
    script = """
        globalThis.WebSocket = class {};
        require(process.argv[1]).divertFetch();
        const opens = (url) => { try { return !!new WebSocket(url); } catch { return false; } };
        console.log(opens("ws://127.0.0.1:1/codex/responses"), opens("ws://127.0.0.1:1/editor"));
    """
    variables = os.environ | {"PITH_WRAP": "http://127.0.0.1:1"}
    assert subprocess.check_output(["node", "-e", script, HOOKS / "divert.cjs"], env=variables) == b"false true\n"
