"""Compaction inside the real agents, against a model that enforces binding. Run by .ci/agents."""

import json
import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.agents.real import HIDDEN
from tests.agents.scene import CLAUDE, COMPACTING, goes_on, marked
from tests.agents.test_bound_models import signature_at
from tests.proxy.rig import source_file

pytestmark = pytest.mark.agents


def work(scene, steps=9):
    """A turn that writes a long file, and then prints long tables."""
    path = str(scene.desk.project / "written.py")
    content = "".join(f"def helper_{number}(value):\n    return value * {number}\n" for number in range(120))
    write = ("Write", {"file_path": path, "content": content})
    first = write if scene.name == "claude" else ("write", {"path": path, "content": content})
    return [first, scene.part(0), *(scene.part(number) for number in range(1, steps))]


def is_compacted(asked):
    text = json.dumps(asked.history)
    return "lines folded" in text and "Do the work" in text and "row 100 of part 1:" not in text


def is_logged(scene, text):
    return any(text in log.read_text() for log in scene.logs)


def excuse_the_tail_of_a_summary(scene):
    """pi and OpenCode keep a few steps after their own summary, and lose that thinking with or without Pith."""
    before = [one for one in scene.provider.steps if "own summary" not in json.dumps(one.history)]
    signed = {signature_at(one, len(one.history)) for one in before}
    scene.model.refused = [signature for signature in scene.model.refused if signature not in signed]


def age(scene, hours):
    """Moves the times in the agent's log back, as if the user had been away."""
    then = (datetime.now(UTC) - timedelta(hours=hours)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    for log in scene.logs:
        log.write_text(re.sub(r'"timestamp":"[^"]+"', f'"timestamp":"{then}"', log.read_text()))


@CLAUDE
def test_compact_needs_no_model_and_what_it_removed_can_be_recalled(scene):
    scene.say("Do the work", *work(scene, 15))
    for process in scene.background():
        process.kill()
    scene.say("/compact", resume=True)
    scene.say(
        "Go on",
        lambda asked: scene.fetch(id=marked(json.dumps(asked.history).partition("removed here: Write")[2])),
        resume=True,
    )
    first = scene.provider.steps[-2]
    assert (is_compacted(first), first.thinking, scene.model.summaries) == (True, [], [])
    assert ("All done." in json.dumps(first.history), "row 100 of part 14:" in first.results[-1]) == (True, True)
    assert '"name": "Write"' not in json.dumps(first.history)
    assert "return value * 119" in scene.last.results[-1]
    before = scene.last
    scene.pith("uninstall", scene.name)
    scene.say("Thank you", resume=True)
    assert goes_on(before, scene.last)


@CLAUDE
def test_calls_that_were_made_at_once_go_one_by_one_and_leave_a_valid_history(scene):
    def write(name):
        return "Write", {"file_path": str(scene.desk.project / name), "content": source_file(len(name))}

    together = [[scene.part(1), write("a.py"), scene.part(2)], [write("bb.py"), write("ccc.py")]]
    scene.say("Do the work", *together, *(scene.part(number) for number in range(3, 16)))
    scene.say("/compact", resume=True)
    scene.say("Go on", resume=True)
    text = json.dumps(scene.last.history)
    assert (is_compacted(scene.last), text.count("removed here: Write"), len(scene.last.results)) == (True, 3, 15)
    assert "current in your context" not in text


@CLAUDE
def test_with_instructions_the_agents_summary_runs_and_gets_an_index(scene):
    scene.say("Do the work", *work(scene, 5))
    scene.say("/compact keep the names", resume=True)
    scene.say("Go on", resume=True)
    text = json.dumps(scene.last.history)
    assert (len(scene.model.summaries), "own summary" in text, "are stored whole" in text) == (1, True, True)


@CLAUDE
def test_in_a_terminal_nothing_refers_to_a_result_that_a_summary_took_away(scene):
    scene.model.plan = [scene.part(0), scene.part(1)]
    again = scene.agent.shell(f"{sys.executable} part.py 1 | cat")
    with scene.terminal() as terminal:
        terminal.settle(5)
        terminal.type("Do the work")
        terminal.until(lambda: is_logged(scene, "turn_duration"))
        terminal.type("/compact keep the names")
        terminal.until(lambda: is_logged(scene, "compact_boundary"))
        terminal.settle(2)
        scene.model.plan = [again, scene.agent.shell(f"{again[1]['command']} -")]
        terminal.type("Go on")
        terminal.until(lambda: "Go on" in json.dumps(scene.last.history) and len(scene.last.results) == 2)
    whole, repeated = scene.last.results
    assert ("[pith: " in whole, "same as" in repeated) == (False, True)


@COMPACTING
def test_in_a_terminal_pith_compacts_a_second_time(scene):
    with scene.terminal() as terminal:
        terminal.settle(5)
        for turn, parts in enumerate([range(1, 25), range(25, 49), ()], 1):
            scene.model.plan = [scene.part(number) for number in parts]
            terminal.type("Do the work")
            terminal.until(lambda: len(scene.provider.steps) == min(25 * turn, 51))  # noqa: B023
            terminal.settle(4)
    assert (scene.money()["folds"], scene.model.summaries) == (2, [])
    whole = sum("row 100 of part" in result for result in scene.last.results)
    assert whole < 16
    report, billed = json.loads(scene.pith("audit", "--json", "--no-advice")), scene.provider.steps
    assert report["agents"][0]["input"] == scene.money()["usage"]["input"] == sum(one.usage["input"] for one in billed)
    assert max(report["misses"], key=report["misses"].get) == "compaction"
    assert json.loads(scene.pith("replay", "--json"))["total"]["steps"] == len(billed)


@pytest.mark.parametrize("scene", ["pi"], indirect=True)
@pytest.mark.parametrize("instructions", ["", " keep the names"])
def test_compact_in_pi_needs_a_model_only_with_instructions(scene, instructions):
    (scene.home / ".pi/agent/settings.json").write_text(json.dumps({"compaction": {"keepRecentTokens": 8000}}))
    scene.pith("config", "set", "results", "tidy")
    scene.say("Do the work", *work(scene, 15), scene.agent.shell(f"{sys.executable} part.py 2 | cat"))
    assert "same as" in scene.last.results[-1]
    [log] = scene.logs
    with scene.terminal("-c") as terminal:
        terminal.until("All done.")
        terminal.settle(2)
        terminal.type("/compact" + instructions)
        terminal.until(lambda: ("pith-index" if instructions else '"type":"compaction"') in log.read_text())
        terminal.settle(1)
        terminal.type("Go on")
        terminal.until(lambda: log.read_text().count("All done.") >= 2 and "Go on" in json.dumps(scene.last.history))
        terminal.settle(2)
    scene.say("Thank you", resume=True)
    text = json.dumps(scene.last.history)
    assert "row 100 of part 2:" in text
    assert (bool(scene.model.summaries), "are stored whole" in text) == (bool(instructions),) * 2
    if instructions:
        excuse_the_tail_of_a_summary(scene)
    else:
        assert (is_compacted(scene.last), "bound" in json.dumps(scene.provider.steps[-2].history)) == (True, False)


@pytest.mark.parametrize("scene", ["opencode"], indirect=True)
def test_opencodes_own_summary_gets_an_index_from_which_it_recalls(scene):
    [path] = scene.desk.files
    config = json.loads(path.read_text())
    config["provider"]["anthropic"]["models"]["claude-opus-5-6"]["limit"] = {"context": 30_000, "output": 4000}
    path.write_text(json.dumps(config))
    scene.say("Do the work", *(scene.part(number) for number in range(6)))
    assert scene.model.summaries
    indexed = lambda asked: re.search(r"(\w{12}) bash, ", json.dumps(asked.history))[1]  # noqa: E731
    scene.say("Go on", lambda asked: scene.fetch(id=indexed(asked)), resume=True)
    assert HIDDEN in scene.last.results[-1]
    excuse_the_tail_of_a_summary(scene)


@COMPACTING
def test_a_full_window_is_compacted_in_mid_turn(scene):
    scene.desk.variables |= {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}
    if scene.name == "pi":
        settings = {"compaction": {"reserveTokens": 222_000, "keepRecentTokens": 8000}}
        (scene.home / ".pi/agent/settings.json").write_text(json.dumps(settings))
    scene.pith("config", "set", "results", "tidy")
    scene.say("Do the work", *work(scene, 19))
    assert (scene.model.plan, scene.model.summaries, is_compacted(scene.last)) == ([], [], True)
    assert all(f"part {n}: total" in step.results[-1] for n, step in enumerate(scene.provider.steps[3:], 1))
    before = scene.last
    scene.say("Thank you", resume=True)
    assert goes_on(before, scene.last)


@COMPACTING
def test_a_session_that_is_resumed_after_a_pause_is_compacted(scene):
    scene.say("Do the work", *work(scene, 6))
    scene.say("Go on", resume=True)
    assert not is_compacted(scene.last)
    age(scene, hours=2)
    [log] = scene.logs
    if scene.name == "claude":
        with scene.terminal("--resume", log.stem) as terminal:
            terminal.until(lambda: is_logged(scene, "lines folded"))
            terminal.settle(2)
            terminal.type("And again")
            terminal.until(lambda: "And again" in json.dumps(scene.last.history))
            terminal.until("saved")
            # Claude Code saves its prompt after the reply. Ended in between, it would resume with another prefix.
            terminal.until(lambda: is_logged(scene, "turn_duration"))
    else:
        scene.say("And again", resume=True)
    assert (is_compacted(scene.last), scene.model.summaries) == (True, [])
    assert scene.money()["folds"] == 1
    before = scene.last
    scene.pith("uninstall", scene.name)
    scene.say("Thank you", resume=True)
    assert is_compacted(scene.last)
    if scene.name == "claude":  # pi compacts again when that turn ends, which drops its thinking.
        assert signature_at(before, len(before.history)) in json.dumps(scene.last.history)


@COMPACTING
def test_what_the_agent_sends_agrees_with_a_replay_of_the_same_work_without_pith(scene, tmp_path):
    def run():
        start = len(scene.provider.steps)
        scene.model.plan = work(scene, 24)
        with scene.terminal() as terminal:
            terminal.settle(5)
            for count, prompt in enumerate(["Do the work", "Go on"]):
                terminal.type(prompt)
                terminal.until(lambda: len(scene.provider.steps) == start + 26 + count)  # noqa: B023
                terminal.settle(3)
        (scene.desk.project / "written.py").unlink()
        return scene.provider.steps[start:]

    live = run()
    scene.pith("uninstall", scene.name)
    run()
    logs = scene.logs
    file, request = tmp_path / "requests.jsonl", []
    scene.pith("replay", "--results", "fold", "--requests", str(file), str(max(logs, key=os.path.getmtime)))
    for step, line in zip(live, map(json.loads, file.read_text().splitlines()), strict=True):
        request = request[: line["same"]] + line["messages"]
        replayed = [one["content"].strip() for one in request if one["role"] == "tool"]
        assert [one.partition("<system-reminder>")[0].strip() for one in step.results] == replayed
    assert (is_compacted(live[-1]), scene.model.summaries) == (True, [])


@CLAUDE
def test_a_message_typed_in_mid_turn_outlasts_a_compaction(scene):
    scene.pith("config", "set", "results", "tidy")
    slow = scene.agent.shell("sleep 4; " + scene.part(30)[1]["command"])
    scene.model.plan = [slow, *work(scene, 9)]
    with scene.terminal() as terminal:
        terminal.settle(5)
        terminal.type("Do the work")
        terminal.until(lambda: scene.provider.steps)
        terminal.type("Never touch the database")
        terminal.until("All done.")
        terminal.until("context")
        terminal.settle(1)
        terminal.type("/compact")
        terminal.until(lambda: is_logged(scene, "lines folded"))
        terminal.settle(2)
        terminal.type("Go on")
        terminal.until(lambda: "Go on" in json.dumps(scene.last.history))
    assert (is_compacted(scene.last), scene.model.summaries) == (True, [])
    assert json.dumps(scene.last.history).count("Never touch the database") == 1


@CLAUDE
def test_under_managed_settings_pith_tidies_and_starts_no_paid_summary(scene):
    scene.model.plan = work(scene, 24)
    # The file is laid over /etc for this one process, in a mount namespace of its own.
    (managed := scene.home / "etc/claude-code").mkdir(parents=True)
    (managed / "managed-settings.json").write_text('{"cleanupPeriodDays": 30}')
    mount = f'mount -t overlay overlay -o lowerdir={managed.parent}:/etc /etc && exec "$@"'
    within = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*within, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    with scene.terminal(within=within) as terminal:
        terminal.settle(5)
        terminal.type("Do the work")
        terminal.until("All done.")
        terminal.settle(3)
        terminal.type("Go on")
        terminal.until(lambda: "Go on" in json.dumps(scene.last.history))
    assert (is_compacted(scene.last), scene.model.summaries, "left out" in scene.last.results[1]) == (False, [], True)


@CLAUDE
@pytest.mark.timeout(500)
def test_a_session_left_open_is_compacted_once_its_cache_has_expired(scene):
    scene.model.plan = work(scene, 6)
    with scene.terminal() as terminal:
        terminal.settle(5)
        terminal.type("Do the work")
        terminal.until("All done.")
        began = time.monotonic()
        terminal.until(lambda: is_logged(scene, "lines folded"), seconds=400)
        terminal.settle(2)
        assert time.monotonic() - began > 290
        terminal.type("Go on")
        terminal.until(lambda: "Go on" in json.dumps(scene.last.history))
    assert (is_compacted(scene.last), scene.model.summaries) == (True, [])
