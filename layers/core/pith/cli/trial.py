"""pith trial."""

from __future__ import annotations

import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pith.base.errors import PithError
from pith.cli.common import AsJson, note, print_json, print_table, print_text

if TYPE_CHECKING:
    from pith.trial.design import Design
    from pith.trial.records import ResultsFolder, RunRecord
    from pith.trial.runner import TrialRunner

_RESUME = "Run the same command again to resume."


def trial(
    file: Annotated[Path, typer.Argument(metavar="FILE | init", help="The trial file, or init to write a starter.")],
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="For init: where to write it.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the runs are saved.  [default: results/NAME beside FILE]")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="How many runs to make at a time.")] = 1,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Report on the saved runs, and make none.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Test whether an agent still gets its work done with its thinking or tool results shortened.

    It runs the agent on each task under each arm, and compares the arms. The agent runs with your rights, and is not
    asked before it acts. Each run is saved as it ends, and the same command resumes.

    \b
    Examples:
      pith trial init my-trial
      pith trial my-trial/trial.toml --out results --jobs 4
    """
    try:
        if str(file) == "init":
            return _init(folder, as_json)
        if folder:
            raise PithError("bad-option", f"give one trial file; to save the runs in {folder}, write --out before it")
        from pith.trial.design import read_design
        from pith.trial.records import ResultsFolder

        design, results = read_design(file), ResultsFolder(out or file.parent / "results" / file.stem)
        if report_only and not results.records():
            raise PithError("no-results", f"{results.path} holds no runs; check --out")
        status = 0 if report_only else _run(design, file, results, jobs)
        _report(design, file, results, as_json)
    except OSError as error:
        if not error.filename:
            raise
        raise PithError("unusable-file", f"{error.filename}: {error.strerror}") from None
    raise typer.Exit(status)


def _init(folder: Path | None, as_json: bool) -> None:
    from pith.trial.starter import write_starter

    if not folder:
        raise PithError("bad-option", "name a folder for the starter, as in: pith trial init my-trial")
    tasks, file = write_starter(folder), folder / "trial.toml"
    if as_json:
        return print_json({"file": str(file), "tasks": tasks})
    return print_text(
        f"Wrote {len(tasks)} tasks and three trials to {folder}: trial.toml, rewriting.toml and filler.toml.\n"
        "Set your agent in the file, and note that it will run with your rights. Then:\n\n"
        f"  pith trial {shlex.quote(str(file))}"
    )


def _run(design: Design, file: Path, results: ResultsFolder, jobs: int) -> int:
    """Make the missing runs, and return the exit status."""
    from pith.trial.conditions import prepare
    from pith.trial.runner import TrialRunner

    conditions = prepare(design, file, results.path)
    with results.held(), _stopped_by_signals() as (stop, signals):
        runner = TrialRunner(conditions, results)
        if 0 < runner.done < design.planned:
            note(f"Resuming: {runner.done:,} of {design.planned:,} runs are saved in {results.path}.")
        with _progress(runner, design.planned) as tell:
            ending = runner.run(jobs, stop, tell)
    if signals:
        note(f"Stopped. {_RESUME}")
        return 128 + signals[0]
    if ending:
        note(f"{ending.reason} {_RESUME}")
    elif runner.done < design.planned:
        note(f"Some runs were set aside each time that they were tried. {_RESUME}")
    return int(ending.is_failure if ending else not runner.done)


@contextmanager
def _stopped_by_signals() -> Iterator[tuple[threading.Event, list[int]]]:
    stop, received = threading.Event(), []

    def handle(number: int, _: object) -> None:
        received.append(number)
        stop.set()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    before = {one: signal.signal(one, handle) for one in numbers if signal.getsignal(one) != signal.SIG_IGN}
    try:
        yield stop, received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress(runner: TrialRunner, planned: int) -> Iterator[Callable[[RunRecord], None]]:
    """Show a line for each attempt, and on a terminal a bar below them."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    # sys.stderr shows control codes as escapes on a terminal, and the bar is drawn with them.
    is_terminal = sys.stderr.isatty()
    console = Console(file=sys.__stderr__ if is_terminal else sys.stderr, force_terminal=is_terminal, soft_wrap=True)
    columns = BarColumn(), MofNCompleteColumn(), "{task.description}", TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not is_terminal, speed_estimate_period=3600
    ) as progress:
        bar = progress.add_task("runs", total=planned, completed=runner.done)

        def tell(run: RunRecord) -> None:
            outcome = f"set aside, {run.detail}" if run.set_aside else "passed" if run.passed else "failed"
            line = f"{runner.done}/{planned} {run.task}, {run.arm}: {outcome} ({run.seconds:.0f} s)"
            console.print(line, markup=False, highlight=False, emoji=False)
            progress.update(bar, completed=runner.done, description=f"runs, {runner.budget.tokens:,} tokens")

        yield tell


def _report(design: Design, file: Path, results: ResultsFolder, as_json: bool) -> None:
    from pith.trial import wording
    from pith.trial.page import to_page
    from pith.trial.report import to_report

    report, page = to_report(design, results.records()), results.path / "report.html"
    page.write_text(to_page(report, f"Pith trial: {file.name}"), "utf-8", "backslashreplace")
    if as_json:
        return print_json(report.model_dump(by_alias=True))
    print_text(wording.summary(report))
    for table in (wording.passes_table(report), wording.means_table(report), wording.differences_table(report)):
        if report.runs and table.rows:
            print_text(f"\n{table.title}")
            print_table(table.headings, table.rows)
    for lines in (report.notes, wording.findings(report) if report.runs else [], [f"The report with charts: {page}"]):
        if lines:
            print_text("\n".join(["", *lines]))
    return None
