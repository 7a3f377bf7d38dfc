"""Sums over events. The rollups of different events add up, so stats need not read the events again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest

from pydantic import Field

from pith.base.model import Record
from pith.ledger.failures import Cause, Failure, find_causes, is_failure, merge_causes
from pith.ledger.lines import Row, place
from pith.ledger.spend import Spend, add_counts, count_spend

RECENT_FAILURES = 20

_STATUSES = {f"block-{status}": status for status in ("replaced", "kept", "skipped", "failed")}


class Rollup(Record):
    """The sums of some events.

    `counts` is by strategy ("" for none), then by a name such as "charsIn", "event:op-skipped" or "ms:1200". Names that
    start with "result:" count tool results alone. Thinking is the remainder.
    """

    counts: dict[str, dict[str, int]] = Field(default_factory=dict)
    failures: list[Failure] = Field(default_factory=list)
    causes: list[Cause] = Field(default_factory=list)
    spend: Spend = Field(default_factory=dict)

    def may_hold(self, event: str, strategy: str) -> bool:
        """Say whether an event of this name and strategy was counted. An empty name means any."""
        chosen = [self.counts.get(strategy, {})] if strategy else self.counts.values()
        return any(f"event:{event}" in counts if event else counts for counts in chosen)


class Activity(Record):
    """What one session did. Dry runs count only in `requests` and `spend`.

    `last_at` is the time of its latest event, and `last_block_at` of its latest block, request or refusal.
    `failed` counts blocks, and `failures` also refusals, skipped ops and skips that need fixing.
    """

    first_at: str
    last_at: str
    last_block_at: str | None = None
    blocks: int = 0
    replaced: int = 0
    failed: int = 0
    failures: int = 0
    chars_in: int = 0
    chars_saved: int = 0
    requests: int = 0
    refused: bool = False
    strategy: str | None = None
    auto_strategy: str | None = None
    auto_results: str | None = None
    agent: str | None = None
    folder: str | None = None
    name: str | None = None
    spend: Spend = Field(default_factory=dict)

    def plus(self, other: "Activity") -> "Activity":
        early, late = sorted((self, other), key=lambda one: one.last_at)
        summed = ("blocks", "replaced", "failed", "failures", "chars_in", "chars_saved", "requests")
        latest = ("last_block_at", "refused", "strategy", "auto_strategy", "auto_results", "agent", "folder", "name")
        return late.model_copy(
            update={
                "first_at": min(early.first_at, late.first_at),
                "spend": add_counts([early.spend, late.spend]),
                **{name: getattr(early, name) + getattr(late, name) for name in summed},
                **{name: getattr(late, name) or getattr(early, name) for name in latest},
            }
        )


def roll_up(rows: Sequence[Row]) -> Rollup:
    """Sum up rows that hold each id once. Events of one time must come together, since one may cancel another."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    undelivered = _undelivered(rows)
    for row in rows:
        name, count = row["event"], counts[row.get("strategy") or ""]
        count[f"event:{name}"] += 1
        if usage := row.get("usage"):
            count["inputTokens"] += usage.get("inputTokens") or 0
            count["outputTokens"] += usage.get("outputTokens") or 0
        if row.get("dryRun"):
            continue
        if name in _STATUSES:
            block = _count_block(row, _STATUSES[name], _block(row) not in undelivered)
            count.update(block)
            if row.get("kind") == "tool_result":
                count.update({f"result:{part}": number for part, number in block.items() if ":" not in part})
        elif name == "thinking-skipped" and row.get("via") == "client":
            count["aborted"] += 1
    failures = nlargest(RECENT_FAILURES, filter(is_failure, rows), key=place)
    return Rollup(
        counts=dict(counts),
        failures=[Failure.model_validate(row) for row in failures],
        causes=find_causes(rows),
        spend=count_spend(rows),
    )


def add_up(rollups: Iterable[Rollup]) -> Rollup:
    parts = list(rollups)
    failures = (failure for part in parts for failure in part.failures)
    # An older rollup has no causes, so its latest failures stand for them.
    causes = (cause for part in parts for cause in part.causes or find_causes(one.wire() for one in part.failures))
    return Rollup(
        counts=add_counts(part.counts for part in parts),
        failures=nlargest(RECENT_FAILURES, failures, key=lambda one: (one.t, one.id)),
        causes=merge_causes(causes),
        spend=add_counts(part.spend for part in parts),
    )


def by_session(rows: Iterable[Row]) -> dict[str, Activity]:
    """Sum up each session that an event names. `rows` are as for `roll_up`."""
    sessions: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=place):
        if session := row.get("sessionId"):
            sessions[session].append(row)
    return {session: _activity(own) for session, own in sessions.items()}


def round_ms(ms: int) -> int:
    """Round to two significant digits, so that a histogram has a few hundred bars however many events it counts."""
    unit: int = 10 ** max(0, len(str(ms)) - 2)
    return (ms + unit // 2) // unit * unit


def _count_block(row: Row, status: str, delivered: bool) -> dict[str, int]:
    count = {}
    if _is_new_block(row):
        count = {status: 1, "charsIn": row.get("charsIn") or 0}
        if status != "skipped" and row.get("ms") is not None:
            count[f"ms:{round_ms(row['ms'])}"] = 1
        if status != "replaced":
            return count | {f"{status}:{row.get('reason') or 'unknown'}": 1}
        count |= {"replacedChars": count["charsIn"], "undelivered": int(not delivered)}
        if row.get("reason"):
            count[f"fallback:{row['reason']}"] = 1
    if row.get("folded") and delivered:
        count["folded"] = 1
    return count | {"charsSaved" if delivered else "charsUndelivered": _saving(row)}


def _activity(rows: list[Row]) -> Activity:
    undelivered = _undelivered(rows)
    outcomes = [row for row in rows if row["event"] in _STATUSES and not row.get("dryRun")]
    blocks = list(filter(_is_new_block, outcomes))
    requests = [row for row in rows if row["event"] == "request"]
    named = [row for row in rows if row["event"] == "session-named"]
    refusals = [row for row in rows if row["event"] == "rewrites-refused"]
    delivered = (row for row in outcomes if row["event"] == "block-replaced" and _block(row) not in undelivered)
    return Activity(
        first_at=rows[0]["t"],
        last_at=rows[-1]["t"],
        last_block_at=max((row["t"] for row in outcomes[-1:] + requests[-1:] + refusals[-1:]), default=None),
        blocks=len(blocks),
        replaced=sum(row["event"] == "block-replaced" for row in blocks),
        failed=sum(row["event"] == "block-failed" for row in blocks),
        failures=sum(map(is_failure, rows)),
        chars_in=sum(row.get("charsIn") or 0 for row in blocks),
        chars_saved=sum(map(_saving, delivered)),
        requests=len(requests),
        refused=bool(refusals),
        strategy=_latest([row for row in blocks if row.get("kind") != "tool_result"], "strategy"),
        auto_strategy=_auto_strategy(rows),
        auto_results=_latest(requests, "autoResults"),
        agent=_latest(named, "agent"),
        folder=_latest(named, "folder"),
        name=_latest(named, "name"),
        spend=count_spend(rows),
    )


def _auto_strategy(rows: list[Row]) -> str | None:
    """Name the strategy of the latest thinking that no override chose for, or "default" if the setting did."""
    for row in reversed(rows):
        is_thinking = row["event"] in (*_STATUSES, "block-dry-run") and row.get("kind") != "tool_result"
        if is_thinking and row.get("source") in ("default", "preset", "request"):
            return "default" if row["source"] == "default" else row.get("strategy")
    return None


def _latest(rows: list[Row], field: str) -> str | None:
    return next((row[field] for row in reversed(rows) if row.get(field)), None)


def _undelivered(rows: Iterable[Row]) -> set[tuple[object, ...]]:
    """Find the rewrites that were cancelled. Before version 0.3.0, such an event had its rewrite's time."""
    return {_block(row) for row in rows if row["event"] == "block-undelivered"}


def _block(row: Row) -> tuple[object, ...]:
    return row.get("sessionId"), row.get("blockId"), row["t"]


def _is_new_block(row: Row) -> bool:
    """Say whether an event is about a new block. A fold of a result that was shortened before is not."""
    return row["event"] != "block-replaced" or row.get("charsBefore") is None


def _saving(row: Row) -> int:
    before, after = row.get("charsIn" if _is_new_block(row) else "charsBefore"), row.get("charsOut")
    return 0 if before is None or after is None else int(before - after)
