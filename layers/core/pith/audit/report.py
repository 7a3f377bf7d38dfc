"""The figures of an audit, as `pith audit --json` prints them. Money is in US dollars, at list prices."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from pydantic import Field

from pith.audit.events import RESULT
from pith.audit.scan import Scan
from pith.base.model import Record

PARTS = {
    "fixedPrompt": "Reading the fixed prompt*",
    "history": "Reading history*",
    "newInput": "New input",
    "expired": "Writing again after the cache expired",
    "otherMisses": "Other misses of the cache",
    "output": "Output",
}
ESTIMATES = (
    "* The sum of these two is recorded, and its split is an estimate. The misses are worked out from the size and "
    "time of the request before."
)
LIST_PRICES = "These are list prices. On a subscription you pay its fee instead, and the same causes use up its quota."


class Advice(Record):
    what: str
    saves: float
    how: str


class Group(Record):
    """The requests of one agent, model or project. `cost` leaves out those with no price, and may be null."""

    name: str
    requests: int
    input: int
    output: int
    cost: float | None
    unpriced_requests: int


class Audit(Record):
    """`parts` add up to `cost`. `history` splits that part by kind, `tools` its results, and `misses` by cause."""

    since: str
    requests: int
    unpriced_requests: int
    cost: float
    parts: dict[str, float]
    history: dict[str, float]
    tools: dict[str, float]
    misses: dict[str, float]
    agents: list[Group]
    models: list[Group]
    projects: list[Group]
    days: dict[str, float]
    advice: list[Advice] = Field(default=[])
    saves_together: float = 0
    skipped: list[str]


def summarise(found: Scan, since: float) -> Audit:
    read = _named(found.table("history"))
    tools = {kind.removeprefix(RESULT) or "unknown": cost for kind, cost in read.items() if kind.startswith(RESULT)}
    history = {kind: cost for kind, cost in read.items() if not kind.startswith(RESULT)}
    misses, agents = _named(found.table("miss")), _groups(found, 0)
    parts = _named(found.table("part")) | {"history": sum(read.values()), "otherMisses": sum(misses.values())}
    return Audit(
        since=datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds"),
        requests=sum(one.requests for one in agents),
        unpriced_requests=sum(one.unpriced_requests for one in agents),
        cost=sum(one.cost or 0 for one in agents),
        parts={name: parts.get(name, 0) for name in PARTS},
        history=_named({(kind,): cost for kind, cost in (history | {"tool results": sum(tools.values())}).items()}),
        tools=tools,
        misses=misses,
        agents=agents,
        models=_groups(found, 1),
        projects=_groups(found, 2),
        days=dict(sorted(_named(found.table("day")).items())),
        skipped=found.problems,
    )


def _named(table: Mapping[tuple[str, ...], float]) -> dict[str, float]:
    """Give a table by its one name, the largest first."""
    return {name: cost for (name,), cost in sorted(table.items(), key=lambda pair: -pair[1]) if cost > 0}


def _groups(found: Scan, by: int) -> list[Group]:
    sums: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for table in ("requests", "input", "output", "unpriced", "cost"):
        for place, value in found.table(table).items():
            sums[place[by] or "unknown"][table] += value
    groups = (
        Group(
            name=name,
            requests=round(one["requests"]),
            input=round(one["input"]),
            output=round(one["output"]),
            cost=one.get("cost"),
            unpriced_requests=round(one["unpriced"]),
        )
        for name, one in sums.items()
    )
    return sorted(groups, key=lambda one: (-(one.cost or 0), -one.input))
