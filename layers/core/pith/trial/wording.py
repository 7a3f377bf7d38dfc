"""Words a trial's report as sentences and tables, which the terminal and the HTML page both show."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pith.billing.prices import dollars
from pith.trial.intervals import Estimate
from pith.trial.report import ArmReport, TrialReport, count

_NOTHING = "-"


class Measure(NamedTuple):
    """How a measure is shown. `key` is its name in the report."""

    key: str
    label: str
    write: Callable[[float], str]


MEASURES = (
    Measure("steps", "Steps", "{:,.1f}".format),
    Measure("peakContext", "Peak context", "{:,.0f}".format),
    Measure("tokens", "Tokens", "{:,.0f}".format),
    Measure("cost", "Cost", dollars),
    Measure("recalls", "Recalls", "{:.2f}".format),
    Measure("blankAnswers", "Blank answers", "{:.2f}".format),
    Measure("loops", "Loops", "{:.2f}".format),
    Measure("fillerDensity", "Filler in 1,000 characters", "{:.2f}".format),
    Measure("narration", "Narration, as written", "{:.0%}".format),
    Measure("narrationSent", "Narration, as sent back", "{:.0%}".format),
    Measure("entropy", "Entropy of openings, as written", "{:.2f}".format),
    Measure("entropySent", "Entropy of openings, as sent back", "{:.2f}".format),
    Measure("thinkingSent", "Size of thinking sent back", "{:.0%}".format),
)


class ReportTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def summary(report: TrialReport) -> str:
    models = f" with {', '.join(report.models)}" if any(report.models) else ""
    cost = "" if report.cost is None else f" and {dollars(report.cost)}"
    return f"{report.runs:,} of {count(report.planned, 'run')}{models}, for {report.tokens:,} tokens{cost}."


def findings(report: TrialReport) -> list[str]:
    """Say for each arm but the baseline what the trial shows about its pass rate."""
    lines = []
    for name, arm in report.arms.items():
        if name == report.baseline:
            continue
        if not (found := arm.difference):
            lines.append(f"{name}: {arm.verdict}, since none of its runs has a partner under {report.baseline} yet.")
        elif found.runs_needed and found.needed_for:
            repeats = math.ceil(found.runs_needed / len(arm.tasks))
            lines.append(
                f"{name}: {arm.verdict}. Showing a gap of {_points(found.needed_for)} points in the pass rate would "
                f"take about {found.runs_needed:,} runs of each arm (repeats = {repeats})."
            )
        else:
            gap = f"{_points(abs(found.value))} points {'higher' if found.value > 0 else 'lower'}"
            lines.append(f"{name}: {arm.verdict} than {report.baseline}. Its pass rate is {gap}.")
    return lines


def passes_table(report: TrialReport) -> ReportTable:
    headings = ["Arm", "Passed", "Rate (95%)", f"Points from {report.baseline} (95%)", "Set aside"]
    rows = [
        [name, f"{arm.passed}/{arm.runs}", _rate(arm), _signed(arm.difference, _points), str(arm.set_aside)]
        for name, arm in report.arms.items()
    ]
    return ReportTable("Passes", headings, rows)


def means_table(report: TrialReport) -> ReportTable:
    rows = [[one.label, *(mean(arm, one) for arm in report.arms.values())] for one in MEASURES]
    return ReportTable("Mean of a run", ["Measure", *report.arms], rows)


def differences_table(report: TrialReport) -> ReportTable:
    others = {name: arm for name, arm in report.arms.items() if name != report.baseline}
    rows = [[one.label, *(_signed(arm.differences[one.key], one.write) for arm in others.values())] for one in MEASURES]
    title = f"Difference from {report.baseline}, paired by task (95% interval)"
    return ReportTable(title, ["Measure", *others], [row for row in rows if set(row[1:]) - {_NOTHING}])


def tasks_table(report: TrialReport) -> ReportTable:
    arms = report.arms.values()
    rows = [
        [task, *(f"{arm.tasks[task].passed}/{arm.tasks[task].runs}" for arm in arms)]
        for task in report.arms[report.baseline].tasks
    ]
    return ReportTable("Passes by task", ["Task", *report.arms], rows)


def mean(arm: ArmReport, measure: Measure) -> str:
    value = arm.means[measure.key]
    return _NOTHING if value is None else measure.write(value)


def _rate(arm: ArmReport) -> str:
    rate = arm.pass_rate
    return f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%})" if rate else _NOTHING


def _points(share: float) -> str:
    return f"{100 * share:.0f}"


def _signed(estimate: Estimate | None, write: Callable[[float], str]) -> str:
    def signed(value: float) -> str:
        text = write(round(abs(value), 9))
        return text if text == write(0) else f"{'-' if value < 0 else '+'}{text}"

    return f"{signed(estimate.value)} ({signed(estimate.low)} to {signed(estimate.high)})" if estimate else _NOTHING
