"""A trial of two real agents: one that recalls by the shell, and one by MCP. Run by .ci/agents."""

import json
import subprocess
import sys

import pytest

from tests.agents.provider import Answer, ScriptedProvider
from tests.agents.real import REAL_AGENTS, Desk
from tests.trial.rig import THINKING, write_trial

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", ["pi", "opencode"])
def test_a_real_agent_passes_with_its_thinking_and_fails_without(name, tmp_path):
    agent = REAL_AGENTS[name]

    def script(asked):
        if not asked.results:
            return Answer(thinking=THINKING, call=agent.shell("ls"))
        if len(asked.results) == 1:
            found = "48213" if "48213" in "".join(asked.thinking) else "forgotten"
            return Answer(thinking="Write it down.", call=agent.shell(f"printf '%s\\n' {found} | tee answer"))
        return Answer("Done.")

    with ScriptedProvider(script) as provider:
        desk = Desk(tmp_path / "home", provider, agent.files(provider.url))
        file = write_trial(desk.project, None, agent=[name, *agent.run, "{prompt}"], arms=["drop", "distill+fold"])
        command = [sys.executable, "-m", "pith", "trial", file, "--json"]
        ended = subprocess.run(command, env=desk.variables, capture_output=True, text=True, timeout=280)

    assert ended.returncode == 0, ended.stderr
    arms = json.loads(ended.stdout)["arms"]
    assert [(arm["passed"], arm["runs"]) for arm in arms.values()] == [(0, 1), (1, 1)]
    assert json.loads(ended.stdout)["tokens"] == provider.total()["input"] + provider.total()["output"]
