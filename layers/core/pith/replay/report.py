"""The figures of `pith replay`, as the JSON that it prints."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from pith.conversation.model import Message
from pith.replay.billing import Arm, Bill, bill, token_facts
from pith.replay.options import ASSUMED_MODEL, ReplayOptions
from pith.replay.recorded import TOLERANCE, Requests, read_requests
from pith.replay.requests_file import request_lines
from pith.replay.shortened import has_recalls, is_far_smaller, shows_cuts, without_pith
from pith.replay.tool_results import ResultEdits, RunChain, plan_in_agent, plan_results
from pith.schema.models import binds_history
from pith.transcripts import Link, Session, Transcript

RAW = "raw"
DROP = "drop"
_REBUILT = "the session ran through Pith, so raw is an estimate of it without Pith. pith stats has what was measured"
_CUT_ALREADY = (
    "the recorded usage is under half of what the file holds, so Pith or the agent had already shortened it, and no "
    "further saving is counted. To replay the file's text, add --no-recorded-usage"
)


class _Counted(NamedTuple):
    """A session's input tokens as they were recorded, and as Pith counts them."""

    file: str
    recorded_tokens: int
    counted_tokens: int


def replay(
    transcripts: Sequence[Transcript],
    strategies: Sequence[Arm],
    options: ReplayOptions,
    results: str = "off",
    run_chain: RunChain | None = None,
    through_pith: Collection[str] = (),
    write_request: Callable[[dict[str, Any]], object] | None = None,
    *,
    in_agent: bool = False,
    advance: Callable[[int], object] = lambda _: None,
) -> dict[str, Any]:
    """Compare each strategy with two bounds: `raw` sends everything back, and `drop` no unsigned thinking.

    Under each strategy, and not under the bounds, tool results are sent as `results` says. `through_pith` has the
    ids of sessions that Pith is known to have shortened. `write_request` gets each request of the first strategy.
    A bound model's session is planned as the extension would, and with `in_agent` every session is.
    `advance` hears of each session that is done.
    """
    sessions = [session for transcript in transcripts for session in transcript.sessions]
    bounds = [Arm(RAW), Arm(DROP, {block.text: "" for session in sessions for block in session.thinking})]
    rows, read = [], []
    # What the user should know, with the file of each session that it holds for.
    findings: defaultdict[str, list[str]] = defaultdict(list)
    for transcript, session in ((one, session) for one in transcripts for session in one.sessions):
        plan: Callable[[Requests], ResultEdits]
        plan = partial(plan_results, session, mode=results, options=options, run_chain=run_chain)
        if session.steps and (in_agent or binds_history(options.model_of(session.steps[0]))):
            plan = partial(
                plan_in_agent, mode=results, options=options, run_chain=run_chain, log_format=transcript.format
            )
        # A subagent's requests have the id of its parent.
        is_known = session.id.partition("/")[0] in through_pith or has_recalls(session)
        requests, edits = _read(session, strategies, options, plan if results != "off" else lambda _: None, is_known)
        read.append(_Counted(transcript.file, requests.recorded_tokens, requests.counted_tokens))
        arms = [*((arm, None) for arm in bounds), *((arm, edits) for arm in strategies)]
        if write_request:
            first = _as_run([*strategies, *bounds][0], session, options, edits)
            for line in request_lines(session, requests, first, edits):
                write_request(line)
        if is_far_smaller(requests):
            arms = [(Arm(arm.name), None) for arm, _ in arms]
            findings[_CUT_ALREADY].append(transcript.file)
        rows.append(
            {"file": transcript.file, "format": transcript.format, **_session(session, requests, arms, options)}
        )
        for finding in _findings(session, requests, options, bool(edits and edits.is_bound and results == "fold")):
            findings[finding].append(transcript.file)
        advance(1)
    counts = {name: sum(row[name] for row in rows) for name in ("steps", "recordedSteps", "blocks", "signedBlocks")}
    # Medians are over the same sessions for every arm.
    growing = [row for row in rows if all(arm["stepsInWindow"] is not None for arm in row["arms"].values())]
    totals = {
        arm.name: _total([row["arms"][arm.name] for row in rows], [row["arms"][arm.name] for row in growing])
        for arm in (*bounds, *strategies)
    }
    return {
        "terms": {**_terms([step for session in sessions for step in session.steps], options), "results": results},
        "total": {"sessions": len(rows), **counts, "arms": totals},
        "sessions": rows,
        "warnings": [f"{_where(files, len(rows))}: {what}" for what, files in (findings | _miscounts(read)).items()],
    }


def _as_run(arm: Arm, session: Session, options: ReplayOptions, edits: ResultEdits | None) -> Arm:
    """Thinking waits for a fold only where there can be one, and where the provider has it in its cache until then."""
    can_fold = bool(edits and not edits.is_bound and not edits.in_agent)
    return replace(
        arm, waits_for_fold=arm.waits_for_fold and can_fold and _terms(session.steps, options)["outputCached"]
    )


def _read(
    session: Session,
    strategies: Sequence[Arm],
    options: ReplayOptions,
    plan: Callable[[Requests], ResultEdits | None],
    ran_through_pith: bool,
) -> tuple[Requests, ResultEdits | None]:
    """Read a session's requests as they were without Pith, and plan its tool results."""
    requests = read_requests(session, options)
    if not (ran_through_pith and requests.recorded_tokens):
        edits = plan(requests)
        # What looks like dropped messages may have been a fold.
        probe = read_requests(session, options, as_written=True) if requests.truncations else requests
        cuts = plan(probe) if requests.truncations else edits
        # Thinking may have been shortened at once, or only at a fold.
        arms = (replace(arm, waits_for_fold=waits) for arm in strategies for waits in {False, bool(cuts)})
        if not (probe.recorded_tokens and any(shows_cuts(probe, token_facts(probe, arm, cuts)) for arm in arms)):
            return requests, edits
    requests = without_pith(read_requests(session, options, as_written=True))
    return requests, plan(requests)


def _findings(session: Session, requests: Requests, options: ReplayOptions, is_bound: bool) -> Iterator[str]:
    """Say what the user should know before trusting a session's figures."""
    if requests.is_rebuilt:
        yield _REBUILT
    if requests.reads != "all" and session.shortenable:
        source = "the recorded usage shows that" if requests.reads_is_recorded else "on this provider,"
        if requests.reads == "none":
            yield f"{source} earlier thinking does not reach the model, so shortening it saves nothing"
        else:
            yield f"{source} thinking reaches the model only until the user speaks again, and counts only so long"
    if requests.truncations:
        yield "the recorded usage falls where the file shows no compaction, so the oldest messages count as dropped"
    if sum(bool(one.usage) for one in requests.items) > 1 and not requests.shows_cache:
        yield "the recorded usage shows no cache, so hits are estimated. If the provider has none, add --cold 1"
    if is_bound:
        yield "the model binds its history, and Pith cannot compact in this agent, so fold acts as tidy"
    last_steps = {options.model_of(step): step for step in session.steps}
    for model in (model for model, step in last_steps.items() if not options.known_prices(step)):
        cause = f"no price is known for {model}" if model else "no model is named"
        yield f"{cause}, so {ASSUMED_MODEL}'s prices are assumed. Give --model, or --hit-price and --miss-price"


def _where(files: Sequence[str], total: int) -> str:
    """Name the sessions that a warning is about in one phrase, however many there are."""
    if len(set(files)) > 1:
        return f"in {len(files):,} of {total:,} sessions, such as {files[0]}"
    return files[0] + f", in {len(files):,} sessions" * (len(files) > 1)


def _miscounts(read: Sequence[_Counted]) -> dict[str, list[str]]:
    """Word the gap between the recorded input and Pith's own count, with the files of the sessions that have one."""
    recorded = [one for one in read if one.recorded_tokens]
    low = [one for one in recorded if one.counted_tokens < (1 - TOLERANCE) * one.recorded_tokens]
    high = [one for one in recorded if one.counted_tokens > (1 + TOLERANCE) * one.recorded_tokens]
    found = {}
    for off, cause in (
        (low, "The file may lack the system prompt, tool definitions or hidden thinking"),
        (high, "The agent may have sent less than the file holds"),
    ):
        if off:
            share = sum(one.counted_tokens for one in off) / sum(one.recorded_tokens for one in off)
            gap = f"Pith's own count of the input is {share:,.2f} times the recorded usage"
            finding = f"{gap}. {cause}. The recorded sizes are used, and the savings are less certain"
            found[finding] = [one.file for one in off]
    return found


def _terms(steps: Sequence[Link], options: ReplayOptions) -> dict[str, Any]:
    """Give the prices and limits of the model that answered most often, as they were at its last step."""
    models = Counter(map(options.model_of, steps))
    step = max(reversed(steps), key=lambda one: models[options.model_of(one)], default=Link(Message(""), None, True))
    prices = options.prices_of(step)
    return {
        "model": options.model_of(step) or None,
        "hitPrice": prices.hit,
        "missPrice": prices.write,
        "outputPrice": prices.output,
        "rewriterInputPrice": options.rewriter.miss,
        "rewriterOutputPrice": options.rewriter.output,
        "outputCached": options.rules_of(step).caches_output,
        "cold": options.cold,
        "window": options.window_of(step),
        "systemTokens": options.system_tokens,
    }


def _session(
    session: Session, requests: Requests, arms: Sequence[tuple[Arm, ResultEdits | None]], options: ReplayOptions
) -> dict[str, Any]:
    cases = {
        "saving": options,
        "savingIfOutputCached": replace(options, output_cached=True),
        "savingIfOutputUncached": replace(options, output_cached=False),
    }
    own_terms = _terms(session.steps, options)
    bills: dict[str, dict[str, Bill]] = {}
    figures = {}
    for arm, edits in arms:
        facts = token_facts(requests, _as_run(arm, session, options, edits), edits)
        bills[arm.name] = {name: bill(session, requests, facts, arm, case) for name, case in cases.items()}
        figures[arm.name] = {
            **_figures(bills[arm.name]["saving"], own_terms["window"]),
            **{name: _money(bills[RAW][name].total - bills[arm.name][name].total) for name in cases},
            "folds": edits.folds if edits else 0,
        }
    return {
        "id": session.id,
        "terms": own_terms,
        "steps": len(requests.items),
        "recordedSteps": 0 if requests.is_rebuilt else sum(bool(one.usage) for one in requests.items),
        "thinkingSentBack": requests.reads,
        "blocks": len(session.thinking),
        "signedBlocks": len(session.signed),
        "arms": figures,
    }


def _figures(billed: Bill, window: int) -> dict[str, Any]:
    peak = max(billed.contexts, default=0)
    return {
        "contextPerStep": billed.contexts,
        "peak": peak,
        "stepsInWindow": billed.steps_in(window),
        "windowFilled": peak > window,
        "tokens": {to_camel(name): round(count) for name, count in billed.tokens.items()},
        "cost": {name: _money(cost) for name, cost in {**billed.costs, "total": billed.total}.items()},
    }


def _total(sessions: Sequence[dict[str, Any]], growing: Sequence[dict[str, Any]]) -> dict[str, Any]:
    def summed(group: str) -> dict[str, float]:
        return {name: _money(sum(session[group][name] for session in sessions)) for name in sessions[0][group]}

    names = ("saving", "savingIfOutputCached", "savingIfOutputUncached")
    savings = {name: _money(sum(session[name] for session in sessions)) for name in names}
    contexts = [size for session in sessions for size in session["contextPerStep"]]
    return {
        "meanContext": round(statistics.fmean(contexts or [0])),
        "meanPeak": round(statistics.fmean(session["peak"] for session in sessions)),
        "peak": max(contexts, default=0),
        "stepsInWindow": statistics.median_low(one["stepsInWindow"] for one in growing) if growing else None,
        "windowsFilled": sum(session["windowFilled"] for session in sessions),
        "folds": sum(session["folds"] for session in sessions),
        "tokens": summed("tokens"),
        "cost": summed("cost"),
        **savings,
        "losesMoney": savings["saving"] < 0,
        "sessionsCheaper": sum(session["saving"] > 0 for session in sessions),
        "sessionsDearer": sum(session["saving"] < 0 for session in sessions),
    }


def _money(amount: float) -> float:
    """Round, so that the order of additions cannot turn an equal bill into a loss."""
    return round(amount, 10) + 0
