"""Writes a trial's report as one HTML page that loads nothing and runs no script."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from pith.trial import wording
from pith.trial.intervals import Estimate
from pith.trial.report import TrialReport
from pith.trial.wording import Measure, ReportTable

_METHOD = (
    "A difference is taken between runs of the same task in the same round. The intervals for differences in passes "
    "hold for all the arms together; each other interval holds by itself, so among many a few will miss by chance. "
    "All of them are about these tasks with this agent and model. “No difference shown” does not mean that there is "
    "none: the interval says how large it could still be."
)


def to_page(report: TrialReport, title: str) -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    rates = [(name, arm.pass_rate, "") for name, arm in report.arms.items()]
    gaps = [(name, arm.difference, arm.verdict) for name, arm in report.arms.items() if name != report.baseline]
    charts = [_intervals("Pass rate", rates, 0, ["0%", "25%", "50%", "75%", "100%"])]
    if gaps:
        charts.append(_intervals(f"Points from {report.baseline}", gaps, -1, ["-100", "-50", "0", "+50", "+100"]))
    passes, means, differences, tasks = (
        table(report)
        for table in (wording.passes_table, wording.means_table, wording.differences_table, wording.tasks_table)
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>
{style}</style>
</head>
<body>
<h1>{escape(title)}</h1>
<p>{escape(wording.summary(report))}</p>
{_list(wording.findings(report), "findings")}
{_list(report.notes, "notes")}
{_section(passes, f'<div class="charts wide">{"".join(charts)}</div>')}
{_section(means, f'<div class="charts">{"".join(_bars(report, one) for one in wording.MEASURES)}</div>')}
{_section(differences)}
{_section(tasks)}
<h2>How to read this</h2>
<p>{_METHOD}</p>
</body>
</html>
"""


def _list(lines: list[str], kind: str) -> str:
    return f'<ul class="{kind}">{"".join(f"<li>{escape(line)}</li>" for line in lines)}</ul>' if lines else ""


def _section(table: ReportTable, charts: str = "") -> str:
    if not table.rows:
        return ""
    head = "".join(f'<th scope="col">{escape(text)}</th>' for text in table.headings)
    rows = "\n".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(f"<td>{escape(cell)}</td>" for cell in cells)}</tr>'
        for name, *cells in table.rows
    )
    body = f"<table><thead><tr>{head}</tr></thead><tbody>\n{rows}\n</tbody></table>"
    return f'<h2>{escape(table.title)}</h2>\n{charts}\n<div class="scroll">{body}</div>'


def _intervals(title: str, rows: Iterable[tuple[str, Estimate | None, str]], least: int, ticks: list[str]) -> str:
    """Draw each estimate as a dot on its interval, on a scale from `least` to 1."""

    def x(value: float) -> str:
        return f"{100 * (value - least) / (1 - least):.1f}%"

    grid = "".join(f'<line class="grid" x1="{at}%" x2="{at}%" y2="100%"/>' for at in range(0, 101, 25))
    grid += f'<line class="zero" x1="{x(0)}" x2="{x(0)}" y2="100%"/>'
    drawn = []
    for name, estimate, verdict in rows:
        mark = ""
        if estimate:
            line = f'<line x1="{x(estimate.low)}" x2="{x(estimate.high)}" y1="50%" y2="50%"/>'
            kind = verdict if verdict in ("better", "worse") else ""
            mark = f'<g class="mark {kind}">{line}<circle cx="{x(estimate.value)}" cy="50%" r="5"/></g>'
        drawn.append(_row(name, grid + mark, ""))
    axis = "".join(f'<text x="{25 * place}%" y="16">{tick}</text>' for place, tick in enumerate(ticks))
    return _figure(f"{title}, with 95% intervals", [*drawn, _row("", axis, "")])


def _bars(report: TrialReport, measure: Measure) -> str:
    """Draw a measure's mean for each arm, unless all are zero or unknown."""
    if not (largest := max(arm.means[measure.key] or 0 for arm in report.arms.values())):
        return ""
    rows = []
    for name, arm in report.arms.items():
        width, kind = 100 * (arm.means[measure.key] or 0) / largest, "baseline" if name == report.baseline else ""
        bar = f'<rect class="{kind}" y="20%" width="{width:.1f}%" height="60%" rx="2"/>'
        rows.append(_row(name, bar, wording.mean(arm, measure)))
    return _figure(measure.label, rows)


def _row(name: str, drawing: str, value: str) -> str:
    # A table below each chart has the same figures for a screen reader.
    return f'<span>{escape(name)}</span><svg aria-hidden="true">{drawing}</svg><span>{escape(value)}</span>'


def _figure(title: str, rows: list[str]) -> str:
    return f'<figure><figcaption>{escape(title)}</figcaption><div class="rows">{"".join(rows)}</div></figure>\n'
