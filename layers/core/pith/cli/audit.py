"""pith audit."""

import os
import sys
import textwrap
from collections.abc import Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from pith.audit.page import page
from pith.audit.report import ESTIMATES, LIST_PRICES, PARTS, Audit, Group, summarise
from pith.audit.scan import scan
from pith.base.errors import PithError
from pith.billing.prices import dollars
from pith.cli.common import AsJson, note, print_json
from pith.cli.times import moment
from pith.transcripts.discovery import AGENT_NAMES, discover, places

_SHOWN, _WIDTH = 4, 100


def audit(
    since: Annotated[str, typer.Option(metavar="TIME", help="An age such as 12h, 7d or 2w, or a date.")] = "30d",
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"Only {', '.join(AGENT_NAMES)}.")] = None,
    project: Annotated[
        str, typer.Option(metavar="FOLDER", help="Only this folder, or those with this in their path.")
    ] = "",
    advice: Annotated[bool, typer.Option(help="Whether to work out advice, which takes a replay.")] = True,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page with charts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where the money in your agents' own logs went, and what would save some of it.

    It finds the logs by itself, only reads them, and sends nothing anywhere.

    \b
    Examples:
      pith audit
      pith audit --since 7d --agent claude --project . --html audit.html
    """
    if unknown := set(agent or ()) - AGENT_NAMES.keys():
        raise PithError("bad-option", f"--agent: {min(unknown)} is not one of {', '.join(AGENT_NAMES)}")
    agents, problems = list(dict.fromkeys(agent or AGENT_NAMES)), list[str]()
    start = datetime.fromisoformat(moment(since, "--since")).timestamp()
    folder = (
        os.path.abspath(os.path.expanduser(project)) if project.startswith((".", "~", "/")) else project.rstrip("/")
    )
    logs = discover(agents, start, problems)
    size = sum(log.size for log in logs)
    with typer.progressbar(length=size, label="Reading the logs", file=sys.stderr, hidden=not logs) as bar:
        found = scan(logs, start, folder, bar.update)
    found.problems[:0] = problems
    report = summarise(found, start)
    if not report.requests:
        looked = ", ".join(str(path) for one in agents for path, _ in places(one)[:1])
        note(f"No request since {report.since[:10]}{folder and f' in {folder}'}. Pith looked in {looked}.")
    elif not as_json:
        _print_bill(report)
    if advice and report.cost:
        from pith.audit.advice import advise

        if sys.stderr.isatty():
            note("Replaying some sessions…")
        # A tool that one project never calls may well serve another.
        remedies, together = advise(found, checks_unused=not folder)
        report = report.model_copy(update={"advice": remedies, "saves_together": together})
        if not as_json:
            _print_advice(report)
    if as_json:
        print_json(report.model_dump(by_alias=True))
    for problem in report.skipped:
        note(f"pith: {problem}")
    if html:
        try:
            html.write_text(page(report, has_advice=advice and bool(report.cost)), "utf-8", "backslashreplace")
        except OSError as error:
            raise PithError("unwritable-file", f"--html: {html}: {error.strerror}") from None
        note(f"Wrote {html}.")


def _print_bill(report: Audit) -> None:
    print(f"Your agents made {report.requests:,} requests since {report.since[:10]}, for {dollars(report.cost)}.")
    _wrapped(LIST_PRICES)
    print()
    for title, groups in (("Agents", report.agents), ("Models", report.models), ("Projects", report.projects)):
        priced = [one for one in groups if one.cost is not None]
        _wrapped(_listed({_name(one): one.cost or 0 for one in priced}), f"{title:10}")
    for one in (one for one in report.models if one.cost is None):
        _wrapped(f"{one.name}: {one.input:,} tokens in and {one.output:,} out", "No price  ")
    if not report.cost:
        return
    details = {"history": {"by kind: ": report.history, "by tool: ": report.tools}, "otherMisses": {"": report.misses}}
    print()
    for name, cost in report.parts.items():
        share = cost / report.cost
        print(f"{PARTS[name]:38}{dollars(cost):>11}{share:6.0%}  {'█' * round(40 * share)}".rstrip())
        for title, costs in details.get(name, {}).items():
            _wrapped(_listed(costs), f"    {title}")
    _wrapped(ESTIMATES)
    print(flush=True)


def _print_advice(report: Audit) -> None:
    if not report.advice:
        return print("Nothing is worth changing: no remedy would have saved 1% of an agent's bill.")
    print("What would have saved money (estimates)")
    for one in report.advice:
        _wrapped(one.what, f"{dollars(one.saves) if one.saves else '?':>10}  ")
        print(f"{'':14}{one.how}")
    together = report.saves_together
    if sum(bool(one.saves) for one in report.advice) > 1:
        print(f"{dollars(together):>10}  In all, since savings overlap: {together / report.cost:.0%} of the bill.")
    return None


def _name(group: Group) -> str:
    return AGENT_NAMES.get(group.name) or group.name.replace(f"{Path.home()}/", "~/", 1)


def _listed(costs: Mapping[str, float]) -> str:
    shown = [f"{name}\xa0{dollars(cost)}" for name, cost in islice(costs.items(), _SHOWN + (len(costs) == _SHOWN + 1))]
    rest = list(costs.values())[len(shown) :]
    return ", ".join(shown + [f"{len(rest)} others\xa0{dollars(sum(rest))}"] * bool(rest))


def _wrapped(text: str, start: str = "") -> None:
    lines = textwrap.wrap(
        text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False
    )
    for line in lines:
        print(line.replace("\xa0", " "))
