"""pith analyze"""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from pith.cli.common import AsJson, print_table
from pith.cli.transcripts import Files, finish, outcomes, percent
from pith.replay import analyze as reporting
from pith.replay.dry_run import try_strategy
from pith.replay.inputs import read_files


def _count(value: int) -> str:
    return f"{value:,}"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


_RATES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "fillerPer1000": ("Filler per 1,000 characters", _number),
    "narrationShare": ("Narration share of sentences", percent),
    "openerEntropy": ("Opener entropy (0 to 1)", _number),
}
_SIZES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "blocks": ("Thinking blocks", _count),
    "thinkingChars": ("Thinking characters", _count),
    "thinkingShare": ("Thinking's share of the context", percent),
}


def analyze(
    files: Files = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="ID", help="Also measure what this strategy would leave.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the thinking in session files: its share, filler, narration and openers.

    It reads sessions of the DeepSeek Harness, Claude Code, Codex, Cursor, Gemini CLI, Kimi Code, OpenCode, pi and Qwen
    Code, ATIF, SWE-agent and LangGraph files, OpenAI-style and Anthropic-style messages, think tags and plain text.

    \b
    Examples:
      pith analyze session.v4.jsonl.zstd
      pith analyze --strategy distill --json sessions/*.jsonl
    """
    source = read_files(files or [])
    arm, statuses = try_strategy(strategy, source) if strategy is not None else (None, {})
    report = reporting.analyze(source.transcripts, arm.texts if arm else None)
    if arm:
        report = {"strategy": arm.name, "statuses": statuses, **report}
    if not as_json:
        arms = {"before": "Before", "after": "After"} if arm else {"before": "Total"}
        _print_sessions(report["sessions"], list(arms))
        _print_total({heading: report["total"][name] for name, heading in arms.items()})
        if arm:
            print(f"\n{outcomes(arm.name, statuses)}")
    finish(source, report if as_json else None)


def _print_sessions(sessions: list[dict[str, Any]], arms: list[str]) -> None:
    rows = []
    for session in sessions:
        for arm in arms:
            figures = session[arm]
            halves = [
                " → ".join(_RATES[name][1](figures[half][name]) for half in ("firstHalf", "secondHalf"))
                for name in ("fillerPer1000", "narrationShare")
            ]
            names = (session["id"], session["format"], figures["blocks"]) if arm == "before" else ("  after", "", "")
            rows.append((*names, percent(figures["thinkingShare"]), *halves))
    print_table(("Session", "Format", "Blocks", "Thinking", "Filler by half", "Narration by half"), rows)


def _print_total(columns: dict[str, dict[str, Any]]) -> None:
    arms = columns.values()
    rows = [(label, *(show(arm[name]) for arm in arms)) for name, (label, show) in _SIZES.items()]
    for name, (label, show) in _RATES.items():
        rows.append((label, *(show(arm[name]) for arm in arms)))
        rows.append(("  first halves", *(show(arm["firstHalf"][name]) for arm in arms)))
        rows.append(("  second halves", *(show(arm["secondHalf"][name]) for arm in arms)))
    print()
    print_table(("", *columns), rows)
    print()
    for heading, arm in columns.items():
        when = f" {heading.lower()}" if len(columns) > 1 else ""
        openers = ", ".join(f"{one['opener']} {percent(one['share'])}" for one in arm["openers"][:5])
        fillers = ", ".join(f"{word} {count:,}" for word, count in list(arm["fillers"].items())[:5])
        print(f"Openers{when}: {openers or 'none'}\nFiller{when}: {fillers or 'none'}")
