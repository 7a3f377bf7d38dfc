"""Under `fold`, the plugin replaces old results by notes in the harness's own history."""

import re

import pytest

from tests.support.harness import CURRENT, NPM, VERSIONS
from tests.support.harness_model import Reply
from tests.support.rig import eventually, other_provider, report, runs, shell_row

pytestmark = pytest.mark.harness

REPORTS = [report(number) for number in range(10)]
NEARLY_FULL = (720_000, 0, 50)


def work(**last):
    return [*(runs(f"report {number}") for number in range(9)), runs("report 9", **last)]


def results(request):
    return [text for text, _ in request.tool_results]


def recall_the_first(request):
    return Reply("", calls=[("pith_recall", {"id": re.search(r"pith_recall id=(\w+)", results(request)[0])[1]})])


def summaries(llm):
    return [request for request in llm.asides if request.headers["x-deepseek-harness-compact"]]


@pytest.mark.parametrize("version", [*VERSIONS, NPM])
def test_a_nearly_full_window_gets_notes_that_can_be_recalled_and_no_summary(rig, llm, version):
    rig.client.update_settings({"results": "fold"})
    llm.script(*work(usage=NEARLY_FULL), recall_the_first)
    with rig.harness(version=version, patch=[shell_row()]) as harness:
        harness.run("Weigh the orders")
    before, after, last = llm.steps[9:]
    assert results(before) == REPORTS[:9]
    assert [text.startswith("[pith: 250 lines folded") for text in results(after)] == [True] * 7 + [False] * 3
    assert results(last) == [*results(after)[:7], *REPORTS[7:], REPORTS[0]]
    assert (after.user_texts, summaries(llm)) == (before.user_texts, [])
    if version == CURRENT:
        with rig.harness({"rewrite": False}, patch=[shell_row()]) as harness:
            harness.resume()
            harness.run("Go on")
        assert results(llm.steps[-1]) == results(last)


@pytest.mark.parametrize(("mode", "folds"), [("fold", 1), ("tidy", 0)])
def test_a_compaction_that_pays_comes_between_turns_and_its_lost_cache_is_counted(rig, llm, mode, folds):
    model = "claude-sonnet-4-5"
    rig.client.update_settings({"results": mode})
    route = other_provider(f"{llm.url}/v1", "openai-completions", model, contextWindow=200_000)
    with rig.harness(patch=[shell_row(), route], provider="other", model=model) as harness:
        llm.script(*work(), Reply(usage=(20_000, 18_000, 50)))
        harness.run("Weigh the orders")
        assert results(llm.steps[-1]) == REPORTS
        llm.script(Reply(usage=(9000, 0, 50)))
        harness.run("Thank you")
    assert (results(llm.steps[-1]) != REPORTS) == bool(folds)
    last = eventually(lambda: rig.events("request")[11:])[0]
    assert (rig.stats()["money"]["folds"], last["effect"]["cacheLost"] > 5000) == (folds, bool(folds))
    assert (last["effect"]["resultsRemoved"] > 5000) == bool(folds)


@pytest.mark.parametrize(
    ("config", "last", "told"),
    [({}, {"thinking": "So.", "signature": "E" * 400}, 0), ({"python": "/no/such/python"}, {}, 1)],
    ids=["signed", "no Python"],
)
def test_the_history_stays_whole_where_it_is_signed_or_pith_cannot_run(rig, llm, config, last, told):
    rig.client.update_settings({"results": "fold"})
    llm.script(*work(usage=(560_000, 0, 50), **last))
    with rig.harness(config, patch=[shell_row()]) as harness:
        assert harness.run("Weigh the orders").finish_reason == "completed"
    assert (results(llm.steps[-1]), harness.stderr.count("run pith dsh install again")) == (REPORTS, told)
