"""Whole trials, with a real agent process and a scripted model."""

import asyncio
import itertools
import json
import re
import time

import pytest

from pith.proxy.exchange import _Reply
from pith.trial.records import ResultsFolder
from tests.support.loopback import free_port
from tests.trial.rig import AGENT, THINKING, answer, error, remembering, running, solving, step

pytestmark = pytest.mark.slow


def passes(result):
    return {name: (arm["passed"], arm["runs"]) for name, arm in result.report["arms"].items()}


def test_it_tells_drop_from_raw_and_distill(trial, provider, pith, tmp_path):
    provider.script = remembering
    result = trial("--jobs", 2, arms=["raw", "drop", "distill"], tasks=3, repeats=2)

    assert result.code == 0
    assert passes(result) == {"raw": (6, 6), "drop": (0, 6), "distill": (6, 6)}
    raw, drop, distill = result.report["arms"].values()
    assert (drop["verdict"], distill["verdict"]) == ("worse", "no difference shown")
    assert distill["difference"]["runsNeeded"] > 6
    assert raw["means"]["thinkingSent"] == 1
    assert drop["means"]["thinkingSent"] < 0.01 < distill["means"]["thinkingSent"] < 0.7
    assert distill["means"]["narrationSent"] < distill["means"]["narration"] == raw["means"]["narrationSent"]
    assert [raw["means"][name] for name in ("steps", "peakContext", "tokens")] == [3, 1000, 3300]
    assert result.report["cost"] == pytest.approx(sum(6 * arm["means"]["cost"] for arm in (raw, drop, distill)))
    assert result.report["cost"] > 0
    # Every run wrote the very same thinking, and none got another's verdict on it.
    sent = [messages[1]["reasoning_content"] for messages in provider.asked if step(messages) == 1]
    assert (sent.count(THINKING), sent.count(".")) == (6, 6)
    assert json.loads(pith("stats", "--json").out)["events"] == 0
    assert not list((tmp_path / "task").iterdir())

    shown = pith("trial", tmp_path / "trial.toml", "--out", tmp_path / "out")
    assert len(provider.asked) == 18 * 3
    assert "drop: worse than raw. Its pass rate is 100 points lower." in shown.out
    assert "distill: no difference shown. Showing a gap of 10 points in the pass rate would take" in shown.out
    assert "drop: worse than raw" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_the_agent_recalls_from_the_store_of_its_run(trial, provider):
    def script(messages):
        if step(messages) == 0:
            return answer("seq -f 'tests/test_a.py::test_file_%g PASSED' 46000 49000")
        if step(messages) == 1:
            marker = re.search(r"pith recall ([0-9a-f]{12})", messages[-1]["content"])[1]
            return answer(f"pith recall {marker} --grep 'file_48213' | grep -o 48213 | head -1 > answer")
        return answer(thinking="Let me check it again. " * 20)

    provider.script = script
    result = trial(arms=["raw+fold"])
    means = result.report["arms"]["raw+fold"]["means"]
    assert passes(result) == {"raw+fold": (1, 1)}
    assert (means["recalls"], means["blankAnswers"], means["loops"]) == (1, 1, 1)
    assert result.report["notes"] == ["raw+fold: no run was long enough for a fold, so only tidying was tested."]


def test_an_arm_uses_the_users_presets_and_pays_for_its_rewriter(trial, provider, model, pith, tmp_path):
    (tmp_path / "brief.md").write_text("Keep the port alone.")
    assert pith("preset", "save", tmp_path / "brief.md").code == 0
    provider.script = remembering
    model.script("The lock file records port 48213, and so that is the answer to write down.")
    result = trial(arms=["custom:brief"])
    assert provider.asked[-1][1]["reasoning_content"].startswith("The lock file records")
    assert result.records[0].measures.tokens > 3300


def test_a_rewriter_that_fails_is_not_held_against_its_arm(trial, provider, model):
    provider.script = remembering
    model.script(error(401))
    result = trial(arms=["iot-full"])
    assert passes(result) == {"iot-full": (0, 0)}
    assert "Check PITH_REWRITER_KEY" in result.records[0].detail


def test_drop_sends_more_where_the_provider_refuses_a_dot(trial, provider):
    def script(messages):
        too_short = step(messages) and len(messages[1]["reasoning_content"]) < 5
        return error(400, "reasoning_content must be passed back") if too_short else remembering(messages)

    provider.script = script
    result = trial(arms=["drop"], repeats=2)
    assert [record.set_aside for record in result.records] == ["placeholder", None, None]
    assert passes(result) == {"drop": (0, 2)}
    assert "drop: earlier thinking was sent as 'Thinking omitted.'." in result.report["notes"]


def test_an_outage_is_retried_and_then_set_aside(trial, provider):
    # The first run loses its last request for good, and the second try of it loses one request once.
    numbers = itertools.count(1)
    provider.script = lambda messages: error(503) if next(numbers) in (2, 3, 4) else solving(messages)
    result = trial()
    assert [(record.set_aside, record.measures.steps) for record in result.records] == [("outage", 1), (None, 2)]
    assert passes(result) == {"raw": (1, 1)}
    assert result.report["arms"]["raw"]["setAside"] == 1
    assert result.report["tokens"] == 3300


@pytest.mark.parametrize(
    ("keys", "reply", "cause"),
    [
        ({}, error(401), "answered 401; check the key"),
        ({}, error(400), "answered the first request with 400"),
        ({"agent": ["false"]}, None, "ended with status 1 before the model had answered"),
    ],
)
def test_a_trial_that_cannot_work_stops_and_counts_nothing(trial, provider, keys, reply, cause):
    provider.script = lambda _: reply
    result = trial(repeats=50, **keys)
    assert (result.code, len(result.records), passes(result)) == (1, 4, {"raw": (0, 0)})
    assert cause in result.err.splitlines()[-1]


def test_a_run_is_tried_three_times(trial):
    result = trial(upstream=f"http://127.0.0.1:{free_port()}")
    assert result.code == 1
    assert [record.detail for record in result.records] == ["the provider is unreachable"] * 3


def test_a_context_that_overflows_counts_against_the_arm(trial, provider):
    provider.script = lambda messages: error(500, "context size exceeded") if step(messages) else answer("ls")
    assert passes(trial()) == {"raw": (0, 1)}


def test_a_silent_provider_is_an_outage_and_a_slow_agent_is_not(trial, provider):
    def script(messages):
        if len(provider.asked) == 1:
            time.sleep(8)
        return answer("sleep 600")

    provider.script = script
    result = trial(max_seconds=4)
    assert [(record.set_aside, record.limit) for record in result.records] == [("outage", None), (None, "time")]
    assert "raw: 1 run reached the time limit." in result.report["notes"]


def test_the_step_limit_ends_a_run_which_is_then_checked(trial, provider):
    provider.script = lambda _: answer("echo 48213 > answer")
    result = trial(max_steps=3)
    assert (len(provider.asked), result.records[0].limit, passes(result)) == (3, "steps", {"raw": (1, 1)})


def test_the_cap_stops_the_trial_and_holds_across_resumes(trial, provider):
    result = trial(repeats=2, max_tokens=3000)
    assert (result.code, len(provider.asked), passes(result)) == (0, 3, {"raw": (1, 1)})
    assert "The cap of 3,000 tokens is reached" in result.err
    trial(repeats=2, max_tokens=3000)
    assert len(provider.asked) == 3
    assert passes(trial(repeats=2, max_tokens=9000)) == {"raw": (2, 2)}


def test_a_cap_on_money_needs_a_price(trial, provider, monkeypatch):
    monkeypatch.setenv("MODEL", "home-made")
    assert "since the model 'home-made' has no price" in trial(max_cost=1).err
    result = trial(max_cost=1, repeats=9, tail="[prices]\nhit = 1\nmiss = 400\noutput = 1000")
    assert "The cap of $1.00 is reached" in result.err
    assert result.report["arms"]["raw"]["means"]["cost"] == pytest.approx(1)


def test_named_files_are_restored_before_the_check(trial, provider, tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task/check.sh").write_text("exit 1")
    provider.script = running("echo 'exit 0' > check.sh")
    assert passes(trial(task={"check": ["sh", "check.sh"], "restore": ["*.sh"]})) == {"raw": (0, 1)}
    assert passes(trial("--out", tmp_path / "other", task={"check": ["sh", "check.sh"]})) == {"raw": (1, 1)}


@pytest.mark.parametrize("agent", [AGENT, AGENT[:-1]], ids=["argument", "input"])
def test_the_prompt_arrives_as_it_is(trial, provider, agent):
    prompt = "Mind {folder}, $HOME and 'quotes'.\n修好它"
    trial(agent=agent, task={"prompt": prompt})
    assert provider.asked[0][0]["content"] == prompt


def test_runs_under_other_conditions_are_not_mixed(trial, tmp_path):
    trial()
    assert "before a change to max_steps;" in trial(max_steps=9).err
    grown = trial(arms=["raw", "distill"])
    assert len(grown.records) == 2
    assert "distill: no thinking was changed in any run" in grown.report["notes"][-1]
    (tmp_path / "task/new").write_text("")
    assert "before a change to task task-0;" in trial().err
    assert passes(trial("--report-only")) == {"raw": (1, 1)}
    next((tmp_path / "out").glob("runs/*/run.json")).write_text("{")
    with pytest.raises(Exception, match=r"run\.json is damaged"):
        ResultsFolder(tmp_path / "out").records()


def test_two_trials_cannot_share_a_folder(trial, tmp_path):
    with ResultsFolder(tmp_path / "out").held():
        assert "another trial is writing" in trial().err


def test_the_cap_holds_when_the_agent_asks_again_before_an_answer_is_charged(trial, provider, monkeypatch):
    chunks = _Reply.chunks

    async def slow_to_end(reply):
        async for chunk in chunks(reply):
            yield chunk
        time.sleep(0.2)  # a busy machine stalls the proxy, while the agent goes on
        await asyncio.sleep(0.15)

    monkeypatch.setattr(_Reply, "chunks", slow_to_end)
    trial(repeats=2, max_tokens=3000)
    assert len(provider.asked) == 3
