"""Pith inside the real agents: tidying, recall and failures, on a model that enforces binding. Run by .ci/agents."""

import json
import sys

import pytest

from tests.agents.real import HIDDEN
from tests.agents.scene import ALL, CLAUDE, goes_on, marked
from tests.proxy.rig import running_proxy

pytestmark = pytest.mark.agents


@ALL
def test_a_failed_command_is_tidied_and_recalled_and_the_session_goes_on_without_pith(scene):
    recall = lambda asked: scene.fetch(id=marked(asked.results[0]))  # noqa: E731
    scene.say("Build", scene.part(0), recall, scene.fetch(query=HIDDEN))
    cut, recalled, found = scene.last.results
    assert ("140 passing tests left out" in cut, HIDDEN in cut, HIDDEN in recalled) == (True, False, True)
    assert marked(cut) in found
    money = scene.money()
    assert (money["requests"], money["resultsRemoved"] > 0) == (4, True)
    assert money["usage"]["input"] == sum(one.usage["input"] for one in scene.provider.steps)
    [session] = json.loads(scene.pith("sessions", "--json"))
    assert (session["agent"], session["folder"]) == (scene.name, str(scene.desk.project))

    before = scene.last
    scene.pith("uninstall", scene.name)
    scene.say("Thank you", scene.part(0), resume=True)
    assert goes_on(before, scene.last)
    assert HIDDEN in scene.last.results[-1]


@ALL
def test_behind_the_users_own_proxy_each_request_is_counted_once(scene):
    with running_proxy(scene.provider.url) as proxy:
        for path in scene.desk.files:
            path.write_text(path.read_text().replace(scene.provider.url, proxy.url))
        scene.desk.variables["NO_PROXY"] = "127.0.0.1"
        scene.say("Build", scene.part(0))
    assert scene.money()["usage"] == scene.provider.total()


@CLAUDE
def test_following_an_audits_advice_takes_the_unused_tools_out_of_the_prompt(scene):
    scene.say("Build", scene.part(0))
    before = scene.last
    [how] = [one["how"] for one in json.loads(scene.pith("audit", "--json"))["advice"] if '"deny"' in one["how"]]
    denied = json.loads(f"[{how.removeprefix('Add ').partition(' to ')[0]}]")
    settings = json.loads((path := scene.home / ".claude/settings.json").read_text())
    settings["permissions"]["deny"] = denied
    path.write_text(json.dumps(settings))
    scene.say("Build", scene.part(0))
    had, has = ({tool["name"] for tool in asked.tools} for asked in (before, scene.last))
    assert (had - has, "left out" in scene.last.results[0]) == (set(denied), True)


@CLAUDE
def test_a_sub_agent_without_the_tool_gets_no_cut(scene):
    agents = scene.home / ".claude/agents"
    agents.mkdir()
    (agents / "narrow.md").write_text("---\nname: narrow\ndescription: Runs things\ntools: Bash, Read\n---\nRun it.\n")
    seen = []
    for kind in ("narrow", "general-purpose"):
        task = ("Agent", {"description": "Build", "prompt": "Build", "subagent_type": kind, "run_in_background": False})
        scene.say("Delegate", task, scene.part(0), lambda asked: seen.append(asked.results[-1]))
    assert [HIDDEN in result for result in seen] == [True, False]


@ALL
def test_a_killed_background_process_comes_back_and_a_missing_pith_is_told_once(scene):
    def kill(_):
        for process in scene.background():
            process.kill()
        return scene.agent.shell(scene.part(0)[1]["command"] + " again")

    scene.say("Build", scene.part(0), scene.part(1), scene.part(2), kill)
    assert ["left out" in scene.last.results[at] for at in (0, 3)] == [True, True]
    [script] = [path for path in scene.home.rglob("pith.js") if "const PITH" in path.read_text()]
    script.write_text(script.read_text().replace(sys.executable, "/no/such/python"))
    # Headless, Claude Code shows a plugin's notices only in this format.
    scene.model.plan, form = (
        [scene.part(0)] * 2,
        ["--verbose", "--output-format=stream-json"] * (scene.name == "claude"),
    )
    ended = scene.desk.run(scene.name, *form, *scene.agent.run, "Build")
    assert [HIDDEN in result for result in scene.last.results] == [True, True]
    assert (ended.stdout + ended.stderr).count("goes on without Pith") == 1
