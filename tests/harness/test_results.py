import re
import threading

import pytest

from pith.base.ids import block_id
from tests.support.harness import NPM, VERSIONS
from tests.support.harness_model import Reply
from tests.support.rig import eventually, passing_tests, runs, shell_row

pytestmark = pytest.mark.harness


def results(llm):
    return [text for text, _ in llm.steps[-1].tool_results]


def is_cut(text):
    return "pith_recall id=" in text and text.endswith("300 passed in 4.20s") and len(text) < 1500


def has_left_the_harness(relay, number):
    return any(f"test_export_{number}".encode() in request.content for request in relay.requests)


def recall_the_gap(request):
    [(found, lines)] = re.findall(r"pith_recall id=(\w+) lines=([\d-]+)", request.tool_results[-1][0])
    return Reply("", calls=[("pith_recall", {"id": found, "lines": lines})])


@pytest.mark.parametrize("version", [*VERSIONS, NPM])
def test_a_result_is_cut_and_comes_whole_when_it_is_recalled_or_asked_for_again(rig, llm, version):
    rig.client.update_settings({"results": "fold"})
    llm.script(runs("pytest 0"), recall_the_gap, runs("pytest 0", "Once more"), runs("make"))
    with rig.harness(version=version, patch=[shell_row()]) as harness:
        harness.run("Hello")
    cut, recalled, repeated, failed = results(llm)
    first, last = map(int, re.search(r"lines=(\d+)-(\d+)", cut).groups())
    assert is_cut(cut)
    assert recalled == "".join(passing_tests().splitlines(keepends=True)[first - 1 : last])
    assert repeated == passing_tests()
    assert is_cut(failed)
    assert version != VERSIONS[0] or llm.steps[-1].tool_results[-1][1]
    # The prefix held: the tool was there from the start, and the cut text never changed.
    assert "pith_recall" in llm.steps[0].tools
    assert all(request.body["tools"] == llm.steps[0].body["tools"] for request in llm.steps)
    assert {request.tool_results[0][0] for request in llm.steps[1:]} == {cut}


def test_it_is_off_until_the_session_asks_and_no_result_is_sent_while_it_is_off(rig, llm, relay):
    def switch_off():
        rig.client.request("PUT", "/v1/sessions/s1/results", body={"results": "off"})

    with rig.harness(patch=[shell_row()]) as harness:
        llm.script(runs("pytest 0"))
        harness.run("Hello")
        assert "pith_recall" not in llm.steps[-1].tools
        assert harness.command("/iot results")["text"].startswith("Tool results: off (the default).")
        assert harness.command("/iot results distill")["kind"] == "error"
        assert harness.command("/iot results tidy")["text"] == "Tool results: tidy (chosen for this session)."
        llm.script(runs("pytest 1"), Reply("Next.", calls=runs("pytest 2").calls, after_thinking=switch_off))
        harness.run("Again")
        assert harness.command("/iot results auto")["text"] == "Tool results: off (the default)."
    before, during, after = results(llm)
    assert (before, is_cut(during), after) == (passing_tests(0), True, passing_tests(2))
    assert [has_left_the_harness(relay, number) for number in range(3)] == [False, True, False]

    # The marker is still in the context after a restart, so the tool is too, and the saving still counts.
    llm.script(Reply("", calls=[("pith_recall", {"id": block_id(passing_tests(1))[:12], "grep": "part_150 "})]))
    with rig.harness(patch=[shell_row()]) as harness:
        harness.resume()
        harness.run("Once more")
    assert results(llm)[-1].strip() == "151:tests/test_export_1.py::test_part_150 PASSED"
    *_, rows = (event["rows"] for one in relay.to("/events") for event in one.body["events"] if "rows" in event)
    removed = sum(row["unshortened"] - row["sent"] for row in rows if not row.get("isAnswer"))
    assert removed == pytest.approx((len(passing_tests(1)) - len(during)) / 4, abs=1)


def test_a_chain_runs_on_results_and_recall_checks_its_arguments(rig, llm, relay):
    chain = {"ops": [{"op": "inline", "use": "regex", "pattern": "PASSED", "flags": "g", "template": "ok"}]}
    rig.client.update_settings({"chains": {"brief": chain}, "results": "chain:brief"})
    wrong = [{"id": "../settings"}, {}, {"id": "0" * 12}, {"id": block_id(passing_tests())[:12], "lines": "x"}]
    llm.script(runs("pytest 0"), Reply("", calls=[("pith_recall", arguments) for arguments in wrong]))
    with rig.harness(patch=[shell_row()]) as harness:
        assert harness.run("Hello").finish_reason == "completed"
    (changed, _), *refused = llm.steps[-1].tool_results
    assert "test_part_7 ok" in changed
    assert [failed for _, failed in refused] == [True] * 4
    assert not any("settings" in request.path for request in relay.requests)


def test_a_result_goes_on_unchanged_when_the_service_refuses_it_or_is_late(rig, llm, relay):
    rig.client.update_settings({"results": "tidy"})
    refusal, answer = (400, {"error": {"code": "invalid-request", "message": "kind: unknown"}}), threading.Event()
    relay.before = lambda request: refusal if b"test_export_0" in request.content else None
    relay.after = lambda request: b"test_export_1" in request.content and answer.wait(60)
    llm.script(runs("pytest 0"), runs("pytest 1"))
    with rig.harness({"waitMs": 4000}, patch=[shell_row()]) as harness:
        assert harness.run("Hello").finish_reason == "completed"
        answer.set()
        harness.command("/iot")
        eventually(lambda: rig.events("block-replaced"))
    assert results(llm) == [passing_tests(0), passing_tests(1)]
    assert rig.stats()["money"]["resultsRemoved"] == 0
