"""pith replay"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.billing.prices import PriceOverrides, dollars
from pith.cli.common import AsJson, print_table
from pith.cli.transcripts import Files, finish, outcomes
from pith.client import Client, command_client
from pith.replay import report as replaying
from pith.replay.dry_run import try_chain, try_strategy
from pith.replay.inputs import read_files
from pith.replay.options import ReplayOptions
from pith.settings.catalogue import parse_strategy

_SAMPLED_STEPS = 10
_MODELS_SHOWN = 3
_TOO_LARGE = 10**10


def _check(number: float | None) -> float | None:
    if number is not None and not number < _TOO_LARGE:  # NaN too
        raise typer.BadParameter(f"must be a number below {_TOO_LARGE:,}")
    return number


def _number(least: int, metavar: str, meaning: str, most: int | None = None) -> Any:
    return typer.Option(min=least, max=most, metavar=metavar, callback=_check, help=meaning)


def _price(what: str) -> Any:
    return _number(0, "PRICE", f"US dollars for a million {what}.")


def replay(
    files: Files = None,
    strategy: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A strategy for thinking; repeat it to compare more.  [default: distill]"),
    ] = None,
    results: Annotated[
        str | None,
        typer.Option(
            metavar="MODE",
            help="For tool results: off, tidy, fold or chain:NAME.  [default: off, or fold where no file is named]",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take prices, cache rules and window from this model.")
    ] = None,
    recorded_usage: Annotated[
        bool, typer.Option(help="Whether to use the provider's usage, where a file records it.")
    ] = True,
    window: Annotated[int | None, _number(1, "N", "The context window, in tokens.")] = None,
    system_tokens: Annotated[int, _number(0, "N", "Tokens of system prompt and tools that the files do not show.")] = 0,
    hit_price: Annotated[float | None, _price("input tokens that hit the cache")] = None,
    miss_price: Annotated[float | None, _price("input tokens that miss the cache")] = None,
    output_price: Annotated[float | None, _price("output tokens")] = None,
    rewriter_input_price: Annotated[float | None, _price("input tokens of the rewriter")] = None,
    rewriter_output_price: Annotated[float | None, _price("output tokens of the rewriter")] = None,
    output_cached: Annotated[
        bool | None, typer.Option(help="Whether the provider caches its own output, as DeepSeek does.")
    ] = None,
    cold: Annotated[float, _number(0, "SHARE", "The share of requests that find the cache empty.", most=1)] = 0.0,
    steps: Annotated[bool, typer.Option("--steps", help="List every step of every session.")] = False,
    requests: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what each request would have carried, as JSON Lines.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Work out what Pith would have saved in your own sessions, in context and in money.

    It compares each strategy with raw (everything is sent back) and drop (no thinking is), and reads the files that
    `pith analyze` reads. Prices, cache rules and the window are those of each session's model, unless options give
    others. A strategy that needs a model calls it.

    \b
    Examples:
      pith replay
      pith replay --results fold ~/.claude/projects
      pith replay --strategy distill --strategy pick --window 64000 sessions/*.jsonl
      pith replay --model deepseek-v4-pro session.jsonl
    """
    files, results = files or [], results or ("off" if files else "fold")
    terms = ReplayOptions(
        model=model,
        prices=PriceOverrides(hit=hit_price, miss=miss_price, output=output_price),
        rewriter_model=Environment.load().rewriter_model,
        rewriter_prices=PriceOverrides(miss=rewriter_input_price, output=rewriter_output_price),
        output_cached=output_cached,
        window=window,
        cold=cold,
        system_tokens=system_tokens,
        uses_recorded_usage=recorded_usage,
    )
    names = [name for name in dict.fromkeys(strategy or ["distill"]) if name not in (replaying.RAW, replaying.DROP)]
    # Check the names before any model is paid.
    for name in names:
        parse_strategy(name)
    try:
        parse_strategy(results, "tool_result")
    except PithError as error:
        raise PithError(error.code, error.message.replace("strategy:", "--results:", 1)) from None
    if results != "off" and not names:
        names = ["off"]
    if requests and requests.exists() and any(file.exists() and requests.samefile(file) for file in files):
        raise PithError("bad-option", f"--requests: {requests} is one of the logs; name a new file")
    source = read_files(files)
    tried = [try_strategy(name, source) for name in names]
    # Like the proxy, it shortens thinking at once only where the user has chosen a strategy.
    arms = [replace(arm, waits_for_fold=results == "fold" and not strategy) for arm, _ in tried]
    count = sum(len(one.sessions) for one in source.transcripts)
    progress = typer.progressbar(length=count, label="Replaying", file=sys.stderr, hidden=not sys.stderr.isatty())
    with command_client() as client, _line_writer(requests) as write, progress as bar:
        run_chain = partial(try_chain, client, results, source.warnings) if results.startswith("chain:") else None
        report = replaying.replay(
            source.transcripts,
            arms,
            terms,
            results,
            run_chain,
            _shortened_sessions(client),
            write,
            advance=bar.update,
        )
    source.warnings += report["warnings"]
    for arm, statuses in tried:
        report["total"]["arms"][arm.name]["statuses"] = statuses
    if not as_json:
        if steps or len(report["sessions"]) == 1:
            for session in report["sessions"]:
                _print_steps(session, results, every=steps)
        _print_total(report)
    finish(source, report if as_json else None)


@contextmanager
def _line_writer(path: Path | None) -> Iterator[Callable[[object], object] | None]:
    """Open the file of --requests. It holds the conversation, so only its owner may read it."""
    if not path:
        yield None
        return
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield lambda line: file.write(dump_json(line) + b"\n")
    except OSError as error:
        raise PithError("unwritable-file", f"--requests: {path}: {error.strerror}") from None


def _shortened_sessions(client: Client) -> set[str]:
    """Find the sessions in which the ledger shows that Pith removed something."""
    with suppress(PithError):
        spent = [one for one in client.items("/v1/sessions") if one.get("money")]
        shortened = (one for one in spent if one["money"]["thinkingRemoved"] or one["money"]["resultsRemoved"])
        return {one.get("name") or one["sessionId"] for one in shortened}
    return set()


def _label(arm: str, results: str) -> str:
    """Name a column by what it does to thinking and to tool results."""
    if results == "off" or arm in (replaying.RAW, replaying.DROP):
        return arm
    return results if arm == "off" else f"{arm} + {results}"


def _print_steps(session: dict[str, Any], results: str, *, every: bool) -> None:
    count = session["steps"]
    sampled = {round(place * (count - 1) / (_SAMPLED_STEPS - 1)) for place in range(_SAMPLED_STEPS)}
    shown = [step for step in range(count) if every or step in sampled]
    print(f"Context in tokens at each step of {session['id']}")
    arms = session["arms"]
    rows = [(step + 1, *(f"{arm['contextPerStep'][step]:,}" for arm in arms.values())) for step in shown]
    print_table(("Step", *(_label(name, results) for name in arms)), rows)
    print()


def _print_total(report: dict[str, Any]) -> None:
    total, terms = report["total"], report["terms"]
    windows = {session["terms"]["window"] for session in report["sessions"]}
    arms = total["arms"]
    raw = arms[replaying.RAW]

    def compared(arm: dict[str, Any], name: str) -> str:
        if arm[name] is None:
            return "-"
        return f"{arm[name]:,}" + (f" ({arm[name] / raw[name] - 1:+.1%})" if arm is not raw and raw[name] else "")

    print(
        f"Sessions: {total['sessions']:,}. Steps: {total['steps']:,}. Thinking blocks: {total['blocks']:,}, "
        f"of which {total['signedBlocks']:,} signed and left as they are.\n{_basis(report)}\n"
    )
    sizes = {
        "meanContext": "Mean context, tokens",
        **({"meanPeak": "Mean peak of a session"} if total["sessions"] > 1 else {}),
        "peak": "Peak context, tokens",
        "stepsInWindow": f"Steps in {terms['window']:,} tokens*" if len(windows) == 1 else "Steps in the window*",
    }
    costs = {"hit": "cache hits", "miss": "cache misses", "output": "output", "rewriter": "rewriter"}
    rows = [(label, *(compared(arm, name) for arm in arms.values())) for name, label in sizes.items()]
    rows.append(("Sessions that fill the window", *(f"{arm['windowsFilled']:,}" for arm in arms.values())))
    if terms["results"] == "fold":
        rows.append(("Folds", *(f"{arm['folds']:,}" for arm in arms.values())))
    # Four significant digits of the largest sum.
    digits = max(2, 3 - math.floor(math.log10(max(arm["cost"]["total"] for arm in arms.values()) or 1)))
    for name, label in {"total": "Cost, US dollars", **{name: f"  {label}" for name, label in costs.items()}}.items():
        rows.append((label, *(f"{arm['cost'][name]:,.{digits}f}" for arm in arms.values())))
    print_table(("", *(_label(name, terms["results"]) for name in arms)), rows)
    print("\n* The median session's, projected where a session ends sooner.")
    for name, arm in arms.items():
        if "statuses" in arm:
            verdict = _verdict(_label(name, terms["results"]), arm, raw)
            print(f"\n{outcomes(name, arm['statuses'])}\n{verdict}")


def _basis(report: dict[str, Any]) -> str:
    """Say which figures are recorded and which are estimated, and whose prices they have."""
    total = report["total"]
    models = sorted({session["terms"]["model"] or "not named" for session in report["sessions"]})
    named = ", ".join(models[:_MODELS_SHOWN])
    if len(models) > _MODELS_SHOWN:
        named += f" and {len(models) - _MODELS_SHOWN} more"
    if not total["recordedSteps"]:
        return f"Model: {named}. All figures are estimates."
    return f"Model: {named}. raw is the recorded usage in {total['recordedSteps']:,} steps; the rest are estimates."


def _verdict(name: str, arm: dict[str, Any], raw: dict[str, Any]) -> str:
    share = f" ({abs(arm['saving']) / raw['cost']['total']:.1%} of the bill)" if raw["cost"]["total"] else ""
    if arm["saving"] < 0:
        verdict = f"{name} loses money: it costs {dollars(-arm['saving'])} more than raw{share}."
    elif arm["saving"] > 0:
        verdict = f"{name} saves {dollars(arm['saving'])}{share}."
    else:
        verdict = f"{name} costs the same as raw."
    if arm["sessionsCheaper"] + arm["sessionsDearer"] > 1:
        verdict += f" Sessions cheaper: {arm['sessionsCheaper']:,}; dearer: {arm['sessionsDearer']:,}."
    for field, condition in {"savingIfOutputCached": "caches", "savingIfOutputUncached": "does not cache"}.items():
        # The other case is worth a line only where it turns a saving into a loss, or a loss into a saving.
        if (other := arm[field]) * arm["saving"] < 0:
            result = f"costs {dollars(-other)} more" if other < 0 else f"saves {dollars(other)}"
            verdict += f"\nIf the provider {condition} its own output, it {result}."
    return verdict
