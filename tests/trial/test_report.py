"""The statistics and the report, on runs that are made up."""

import random
import re
import statistics

import pytest

from pith.trial import wording
from pith.trial.design import Design
from pith.trial.intervals import mean_difference, pass_difference, pass_rate
from pith.trial.page import to_page
from pith.trial.records import RunMeasures, RunRecord
from pith.trial.report import to_report


def design(arms, tasks=("a", "b"), repeats=5):
    listed = [{"name": name, "folder": ".", "prompt": "Go.", "check": ["true"]} for name in tasks]
    return Design.model_validate({"agent": ["pi"], "arms": arms, "repeats": repeats, "tasks": listed})


def simulate(dice, chances, repeats, comparisons, loss=0):
    """Make a trial's comparisons for a model that passes each task by chance, and by `loss` less under other arms."""
    rounds = [chance for chance in chances for _ in range(repeats)]
    raw = [dice.random() < chance for chance in rounds]
    return [
        pass_difference([(dice.random() < p - loss) - was for p, was in zip(rounds, raw, strict=True)], comparisons)
        for _ in range(comparisons)
    ]


@pytest.mark.parametrize(("tasks", "repeats", "comparisons"), [(12, 5, 4), (12, 1, 1), (3, 3, 2), (1, 30, 1)])
def test_a_model_that_fails_at_random_shows_a_difference_about_once_in_twenty_at_most(tasks, repeats, comparisons):
    dice = random.Random(1)
    trials = (simulate(dice, [dice.uniform(0.2, 0.8) for _ in range(tasks)], repeats, comparisons) for _ in range(400))
    assert sum(any(one.shown for one in found) for found in trials) <= 400 * 0.065


@pytest.mark.parametrize(
    ("pairs", "t"), [(3, 4.30265273), (4, 3.18244631), (11, 2.22813885), (60, 2.00099538), (1001, 1.96233908)]
)
def test_students_interval_has_the_width_of_the_tables(pairs, t):
    found = mean_difference(range(pairs))
    assert found.high - found.value == pytest.approx(t * statistics.stdev(range(pairs)) / pairs**0.5)


def test_the_runs_said_to_be_needed_show_the_difference_four_times_in_five():
    first = pass_difference([-1] * 4 + [1] * 1 + [0] * 10, 1)
    assert (first.shown, first.needed_for) == (False, 0.2)
    dice = random.Random(1)
    later = [pass_difference(dice.choices([-1, 1, 0], [4, 1, 10], k=first.runs_needed), 1) for _ in range(200)]
    assert 0.72 < sum(one.shown for one in later) / 200 < 0.95
    assert sum(one.low <= -0.2 <= one.high for one in later) / 200 > 0.92


def test_intervals_agree_with_values_worked_out_by_formula():
    rate, paired, mean = pass_rate(8, 10), pass_difference([1] * 7 + [-1] + [0] * 13, 1), mean_difference([1, 2, 3])
    assert (rate.low, rate.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert (paired.low, paired.high) == pytest.approx((0.0134, 0.5084), abs=1e-4)
    assert (mean.low, mean.high) == pytest.approx((-0.4841, 4.4841), abs=1e-4)
    assert mean_difference([1, 1]) is None


def test_a_few_pairs_that_agree_are_no_certainty():
    assert not pass_difference([-1] * 3, 1).shown
    assert pass_difference([0] * 5, 1).high > 0.3


def test_differences_are_paired_so_a_missing_task_does_not_pass_for_one():
    plan = design(["distill", "raw"], repeats=20)
    records = [
        RunRecord(
            **slot._asdict(),
            passed=slot.task == "a",
            set_aside="outage" if slot[:2] == ("a", "distill") else None,
            detail="the provider answered 503",
            measures=RunMeasures(steps=(3 if slot.task == "a" else 30) + (slot.arm == "distill")),
        )
        for slot in plan.slots()
    ]
    report = to_report(plan, records)
    arm = report.arms["distill"]
    assert (arm.passed, arm.runs, arm.set_aside, report.arms["raw"].passed) == (0, 20, 20, 20)
    assert (arm.difference.value, arm.difference.pairs, arm.verdict) == (0, 20, "no difference shown")
    assert arm.differences["steps"].value == 1
    assert wording.differences_table(report).rows[0] == ["Steps", "+1.0 (+1.0 to +1.0)"]


def test_the_report_says_what_weakens_it():
    plan = design(["chain:first", "distill+fold", "drop"], tasks=["a"], repeats=1)
    troubled = {"refused": True, "estimated": True, "limit": "check", "notices": ["The provider signs it."]}
    records = [RunRecord(**slot._asdict(), **troubled) for slot in plan.slots() if slot.arm != "drop"]
    report = to_report(plan, records)
    assert report.baseline == "chain:first"
    for words in ("no answer of a model", "Every run failed", "estimated", "refused", "nothing about fold", "signs it"):
        assert words in " ".join(report.notes)
    assert "none of its runs has a partner" in wording.findings(report)[1]


def test_the_page_needs_nothing_else_and_shows_names_as_text():
    name = "<img src=x>"
    plan = design(["raw", f"chain:{name}"], tasks=[name], repeats=8)
    facts = {"models": [name], "notices": [name], "measures": RunMeasures(steps=2, cost=0.01, tokens=9)}
    records = [RunRecord(**slot._asdict(), passed=slot.arm != "raw", **facts) for slot in plan.slots()]
    page = to_page(to_report(plan, records), name)
    assert "chain:&lt;img src=x&gt;: better than raw. Its pass rate is 100 points higher." in page
    assert not re.search(r"<img|<script|<link|url\(|https?:", page)
    assert (page.count("<circle"), page.count("<rect")) == (3, 6)
    assert {measure.key for measure in wording.MEASURES} == set(RunMeasures().model_dump(by_alias=True))
