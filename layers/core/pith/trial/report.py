"""Sums up the saved runs of a trial, arm by arm. This is what --json prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from pydantic.alias_generators import to_camel

from pith.base.model import Record
from pith.trial.design import Design, TrialArm
from pith.trial.intervals import Estimate, PassDifference, mean_difference, pass_difference, pass_rate
from pith.trial.records import RunMeasures, RunRecord

_MAX_NOTICES = 5
_LIMITS = {
    "time": "reached the time limit",
    "steps": "reached the step limit",
    "check": "failed because the check did not end in time",
}


class PassCount(Record):
    runs: int
    passed: int


class ArmReport(PassCount):
    """`means` holds each measure's mean over the runs, and `differences` its paired difference from the baseline."""

    set_aside: int
    pass_rate: Estimate | None
    difference: PassDifference | None
    verdict: str
    means: dict[str, float | None]
    differences: dict[str, Estimate | None]
    tasks: dict[str, PassCount]


class TrialReport(Record):
    """`tokens` and `cost` are all that was spent, on attempts that were set aside too."""

    baseline: str
    planned: int
    runs: int
    tokens: int
    cost: float | None
    models: list[str]
    arms: dict[str, ArmReport]
    notes: list[str]


def to_report(design: Design, records: Sequence[RunRecord]) -> TrialReport:
    """Report on the runs that the design calls for. The folder may also hold those of an arm that was taken out."""
    slots = set(design.slots())
    own = [record for record in records if record.slot in slots]
    counted = list({record.slot: record for record in own if not record.set_aside}.values())
    runs = {name: [record for record in counted if record.arm == name] for name in design.arms}
    aside = Counter(record.arm for record in own if record.set_aside)
    costs = [record.measures.cost for record in records if record.measures.tokens]
    notes = [f"{name}: {note}" for name in design.arms for note in _arm_notes(TrialArm.parse(name), runs[name])]
    return TrialReport(
        baseline=design.baseline,
        planned=design.planned,
        runs=len(counted),
        tokens=sum(record.measures.tokens for record in records),
        cost=sum(filter(None, costs)) if costs and None not in costs else None,
        models=sorted({model for record in counted for model in record.models}),
        arms={name: _arm(design, name, runs[name], runs[design.baseline], aside[name]) for name in design.arms},
        notes=[*_trial_notes(own, counted), *notes],
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _arm(design: Design, name: str, runs: list[RunRecord], baseline: list[RunRecord], set_aside: int) -> ArmReport:
    partners = {(run.task, run.repeat): run for run in baseline if name != design.baseline}
    pairs = [(run, partner) for run in runs if (partner := partners.get((run.task, run.repeat)))]
    outcomes = [run.passed - partner.passed for run, partner in pairs]
    difference = pass_difference(outcomes, len(design.arms) - 1) if pairs else None
    tried, passed = Counter(run.task for run in runs), Counter(run.task for run in runs if run.passed)
    means, differences = {}, {}
    for measure in RunMeasures.model_fields:
        values = [value for run in runs if (value := getattr(run.measures, measure)) is not None]
        paired = [[getattr(run.measures, measure) for run in pair] for pair in pairs]
        means[to_camel(measure)] = fmean(values) if values else None
        differences[to_camel(measure)] = mean_difference([both[0] - both[1] for both in paired if None not in both])
    return ArmReport(
        runs=len(runs),
        passed=passed.total(),
        set_aside=set_aside,
        pass_rate=pass_rate(passed.total(), len(runs)) if runs else None,
        difference=difference,
        verdict="baseline" if name == design.baseline else _verdict(difference),
        means=means,
        differences=differences,
        tasks={task.name: PassCount(runs=tried[task.name], passed=passed[task.name]) for task in design.tasks},
    )


def _verdict(difference: PassDifference | None) -> str:
    if not (difference and difference.shown):
        return "no difference shown"
    return "better" if difference.value > 0 else "worse"


def _trial_notes(records: list[RunRecord], counted: list[RunRecord]) -> Iterator[str]:
    for detail, number in Counter(record.detail for record in records if record.set_aside).most_common():
        yield f"Set aside, and counted against no arm: {count(number, 'attempt')} where {detail}."
    if idle := sum(not run.measures.steps for run in counted):
        yield f"In {count(idle, 'run')}, no answer of a model came through Pith. See agent.log in the runs' folders."
    if len(counted) > 1 and len({run.passed for run in counted}) == 1:
        outcome, other = ("passed", "harder") if counted[0].passed else ("failed", "easier")
        yield f"Every run {outcome}, so these tasks may be unable to tell the arms apart. Try {other} ones."
    if estimated := sum(run.estimated for run in counted):
        yield f"In {count(estimated, 'run')} the provider did not always report its usage, so tokens are estimated."
    if any(run.measures.steps and run.measures.cost is None for run in counted):
        yield "Cost is left out where the model or the rewriter has no known price. [prices] gives the model's."


def _arm_notes(arm: TrialArm, runs: list[RunRecord]) -> Iterator[str]:
    for limit, number in Counter(run.limit for run in runs).items():
        if limit:
            yield f"{count(number, 'run')} {_LIMITS[limit]}."
    if refused := sum(run.refused for run in runs):
        yield f"in {count(refused, 'run')} the provider refused the rewrites, and got the originals from then on."
    if runs and arm.thinking != "raw" and not any(run.thinking_changed for run in runs):
        yield "no thinking was changed in any run, so this says nothing about changing it."
    if runs and arm.results != "off" and not any(run.results_changed for run in runs):
        yield f"no tool result was changed in any run, so this says nothing about {arm.results}."
    elif runs and arm.results == "fold" and not any(run.folds for run in runs):
        yield "no run was long enough for a fold, so only tidying was tested."
    if placeholders := sorted({repr(run.placeholder) for run in runs if run.placeholder and run.thinking_changed}):
        yield f"earlier thinking was sent as {' or '.join(placeholders)}."
    if arm != TrialArm("raw", "off"):
        notices = Counter(notice for run in runs for notice in run.notices)
        yield from (f"{notice} ({count(number, 'run')})" for notice, number in notices.most_common(_MAX_NOTICES))
