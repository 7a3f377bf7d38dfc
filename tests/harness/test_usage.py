import json

import pytest

from tests.support.harness import NPM, VERSIONS
from tests.support.harness_model import Refusal, Reply
from tests.support.rig import eventually, passing_tests, runs, shell_row, step, thought

pytestmark = pytest.mark.harness


def size(event):
    return sum(row["sent"] for row in event["rows"])


def reported(relay):
    """The request events of the agent's steps, which have far more input than a call for a title."""
    events = [event for request in relay.to("/events") for event in request.body["events"]]
    return [event for event in events if event["code"] == "request" and size(event) > 2000]


@pytest.mark.parametrize("version", [*VERSIONS, NPM])
def test_stats_have_the_usage_that_the_provider_reported_and_what_was_removed(rig, llm, relay, version):
    rig.client.update_settings({"results": "tidy"})
    llm.aside = Reply("A title", usage=(40, 0, 2))
    llm.script(runs("pytest 0", thinking=thought(), usage=(7000, 0, 400)), Reply(usage=(7300, 6912, 5)))
    with rig.harness(version=version, patch=[shell_row()]) as harness:
        harness.run("Hello")
        eventually(lambda: (rig.stats()["money"] or {}).get("requests") == len(llm.requests))
        shown = harness.command("/iot stats")["text"]
    titles, stats = len(llm.asides), rig.stats()
    usage = {"input": 14_300 + 40 * titles, "cached": 6912, "written": 0, "output": 405 + 2 * titles}
    assert (stats["money"]["usage"], stats["money"]["estimatedRequests"]) == (usage, 0)
    assert stats["money"]["cost"] > 0
    assert shown.splitlines()[:3] == stats["summary"]

    first, second = ([row["unshortened"] - row["sent"] for row in event["rows"]] for event in reported(relay))
    [thinking], [(result, _)] = llm.steps[1].thinking, llm.steps[1].tool_results
    removed = [(len(thought()) - len(thinking)) / 4, (len(passing_tests()) - len(result)) / 4]
    assert (any(first), second[-2:]) == (False, pytest.approx(removed, abs=1))
    assert min(stats["money"]["thinkingRemoved"], stats["money"]["resultsRemoved"]) > 0
    [session] = rig.client.items("/v1/sessions")
    assert (session["agent"], session["folder"]) == ("dsh", str(rig.workspace))


def test_a_reply_without_usage_is_estimated_and_a_refused_request_is_not_counted(rig, llm, relay):
    llm.script(step(usage=None), Refusal(401))
    with rig.harness(version=VERSIONS[1]) as harness:
        assert harness.run("Hello").finish_reason == "error"
    [event] = reported(relay)
    assert event["estimated"]
    assert rig.stats()["money"]["usage"]["input"] >= size(event)
    assert event["providerUsage"]["output"] == pytest.approx(len(thought()) / 4, abs=15)
    assert rig.stats()["money"]["estimatedRequests"] == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_audit_finds_the_harnesss_own_log(rig, llm, pith, monkeypatch, version):
    llm.script(Reply(usage=(7300, 6912, 5)))
    with rig.harness(version=version) as harness:
        harness.run("Hello")
    monkeypatch.setenv("DSH_HOME", str(rig.workspace.with_name("dsh-home")))
    [project] = json.loads(pith("audit", "--agent", "dsh", "--json").out)["projects"]
    assert (project["name"], project["input"]) == (str(rig.workspace), 7300)
