"""pith stats"""

from pith.billing.prices import dollars
from pith.cli.common import AsJson, note, print_json, print_table
from pith.cli.ledger_options import (
    SessionOption,
    Since,
    Until,
    connect_to_ledger,
    note_unreadable,
    scope,
    whole_session_id,
)
from pith.ledger.money import Money, MoneyFigures
from pith.ledger.stats import Figures, Stats
from pith.service.sessions import ProjectMoney

_MODELS = ["model", "requests", "input", "cached", "written", "output", "cost", "tokens saved*", "money saved*"]
_OUTCOMES = ["strategy", "blocks", "replaced", "kept", "skipped", "failed", "ratio", "saved"]
_COSTS = ["strategy", "p50 ms", "p90 ms", "p99 ms", "tokens in", "tokens out"]
_CAUSES_SHOWN = 10


def stats(session: SessionOption = None, since: Since = None, until: Until = None, as_json: AsJson = False) -> None:
    """Show the tokens and money that were spent, and what Pith saved or lost. Then the same by project, and the blocks.

    Tokens are what the provider reported, and money is at list prices. Savings are estimates against the same requests
    unshortened, with cache misses, recalls and the rewriter counted. In the table of strategies, "saved" is in
    characters, and "ratio" is the size of the replaced blocks after over before.

    \b
    Examples:
      pith stats --since 7d
      pith stats --session my-session --json
    """
    with connect_to_ledger() as client:
        query = scope(whole_session_id(client, session), since, until)
        reply = client.request("GET", "/v1/stats", query=query)
        projects = client.request("GET", "/v1/stats/projects", query=query)["items"] if reply["money"] else []
    found = Stats.model_validate(reply)
    if as_json:
        print_json(reply | {"projects": projects})
    elif found.summary or found.strategies:
        _print_money(found)
        _print_projects([ProjectMoney.model_validate(one) for one in projects])
        if found.secrets:
            print(f"Blocks left alone because they hold a secret: {found.secrets:,}.\n")
        if found.strategies:
            _print_blocks(found)
    elif found.complete:
        note("No blocks match." if any(query.values()) else "No block has been rewritten yet. Try: pith self-test")
    note_unreadable(found.unreadable)
    if not found.complete:
        note("Time ran out, so some days are missing. Narrow --since, and check that compact-ledger runs.")


def _print_money(found: Stats) -> None:
    if not (money := found.money or found.dry_run):
        note("No request's usage is recorded, so there is no figure in money. pith install and pith wrap record it.")
        return
    print(*found.summary, sep="\n", end="\n\n")
    rows = [[one.model or "(unnamed)", *_spending(one)] for one in money.models]
    if money.rewriter_cost and money.saved is not None:
        rows.append(["(rewriter)", *["-"] * (len(_MODELS) - 2), f"-{dollars(money.rewriter_cost)}"])
    print_table(_MODELS, [*rows, ["total", *_spending(money)]] if len(rows) > 1 else rows)
    print(f"\n* Estimates. A negative saving is a loss.\n{_changes(money)}")
    if money.has_changes and found.why_no_saving:
        print("Why nothing was saved:", *(one.detail for one in found.why_no_saving))
    for reason, count in money.unchanged.items() if money.has_changes else ():
        print(f"In {count:,} of the requests: {found.explanations.get(reason, reason)}")
    print()


def _print_projects(projects: list[ProjectMoney]) -> None:
    if any(one.agent or one.folder for one in projects):
        rows = [
            [one.agent or "-", one.folder or "-", f"{one.money.requests:,}", *_spending(one.money)[-3:]]
            for one in projects
        ]
        print_table(["agent", "project", "requests", *_MODELS[-3:]], rows)
        print()


def _spending(one: MoneyFigures) -> list[str]:
    usage = one.usage
    counts = [f"{count:,}" for count in (one.requests, usage.input, usage.cached, usage.written, usage.output)]
    cost = "-" if one.cost is None else dollars(one.cost)
    saved = "-" if one.saved is None else "-" * (one.saved < 0) + dollars(abs(one.saved))
    return [*counts, cost, f"{one.tokens_saved:,}", saved]


def _changes(money: Money) -> str:
    removed = f"Tokens removed: {money.thinking_removed:,} of thinking and {money.results_removed:,} of tool results."
    others = {
        "Tokens added by recall": money.recalled,
        "Requests only for recall": money.recalls,
        "Tokens sent again in them": money.resent,
        "Extra tokens that missed the cache": money.cache_lost,
        "Folds": money.folds,
    }
    return "\n".join(filter(None, [removed, _listed(others)]))


def _listed(counts: dict[str, int]) -> str:
    return " ".join(f"{name}: {count:,}." for name, count in counts.items() if count)


def _print_blocks(found: Stats) -> None:
    total = found.totals
    rows: list[tuple[str, Figures]] = [
        (one.strategy or "(none)", one)
        for one in found.strategies
        if one.strategy or one.blocks or one.usage.input_tokens
    ]
    with_total = [*rows, ("total", total)] if len(rows) > 1 else rows
    print_table(_OUTCOMES, [[name, *_outcomes(one)] for name, one in with_total])
    print()
    for name, kind in {"thinking": total.thinking or total, "tool results": total.results}.items():
        if kind and (kind.blocks or (not total.blocks and name == "thinking")):
            share = f" ({kind.chars_saved / kind.chars_in:.0%})" if kind.chars_in else ""
            print(f"Rewrites removed {kind.chars_saved:,} of {kind.chars_in:,} characters of {name}{share}.")
    if total.undelivered:
        print(f"Not counted: {total.chars_undelivered:,} characters in undelivered rewrites ({total.undelivered:,}).")
    others = {"Refusals by a provider": total.refusals, "Aborted": total.aborted, "Dry runs": total.dry_runs}
    if any(others.values()):
        print(_listed(others))
    if costs := [[name, *_costs(one)] for name, one in with_total if one.latency_ms or one.usage.input_tokens]:
        print()
        print_table(_COSTS, costs)
    reasons = [
        [name, outcome, reason, f"{count:,}", found.explanations.get(reason)]
        for name, one in rows
        for outcome, counts in one.reasons
        for reason, count in counts.items()
    ]
    if reasons:
        print()
        print_table(["strategy", "outcome", "reason", "blocks", "meaning"], reasons)
    if found.causes:
        print("\nFailures, the latest first:")
    for one in found.causes[:_CAUSES_SHOWN]:
        about = " ".join(filter(None, (", ".join(one.strategies), one.op, one.reason or one.cause, one.code)))
        times = "once, at" if one.count == 1 else f"{one.count:,} times, last at"
        print(f"  {about}: {times} {one.t} in {one.session_id or 'no session'}\n    {one.detail}")


def _outcomes(one: Figures) -> list[str]:
    counts = [f"{count:,}" for count in (one.blocks, one.replaced, one.kept, one.skipped, one.failed)]
    return [*counts, "-" if one.ratio is None else f"{one.ratio:.2f}", f"{one.chars_saved:,}"]


def _costs(one: Figures) -> list[str]:
    latency = [f"{ms:,}" for _, ms in one.latency_ms] if one.latency_ms else ["-"] * 3
    return [*latency, f"{one.usage.input_tokens:,}", f"{one.usage.output_tokens:,}"]
