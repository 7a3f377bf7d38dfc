"""The ledger's events. The format is public, and no field may hold a key or text of the conversation."""

import uuid
from datetime import UTC, datetime

from pydantic import Field

from pith.base.model import Record
from pith.schema.usage import Effect, ProviderUsage
from pith.schema.wire import Usage

EVENT_NAMES = (
    "constructed",
    "disposed",
    "config-error",
    "strategy-switched",
    "block-replaced",
    "block-kept",
    "block-skipped",
    "block-failed",
    "block-dry-run",
    "block-undelivered",
    "rewrites-refused",
    "op-skipped",
    "recalled",
    "request",
    "session-named",
    "thinking-rewritten",
    "thinking-failed",
    "thinking-skipped",
    "thinking-degenerate",
    "thinking-rejected",
    "thinking-effort-fallback",
    "thinking-effort-unsupported",
    "thinking-effort-probe-failed",
    "thinking-self-test",
)


def timestamp() -> str:
    """Return the time now, in a form that sorts as text: 2026-01-31T09:30:00.123Z."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def canonical_time(text: str) -> str:
    """Put an ISO 8601 date or time in the form of `t`. One with no offset is UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    try:
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError:
        raise ValueError("out of range") from None
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


class Shape(Record):
    """Measures of a rewrite: `nodes` for iot-*, `lines` for the rest, and the other three for custom."""

    nodes: int | None = None
    lines: int | None = None
    fragments: int | None = None
    fragment_rate: float | None = None
    avg_line: float | None = None


class Event(Record):
    v: int = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    t: str = Field(default_factory=timestamp)
    event: str

    session_id: str | None = None
    block_id: str | None = None
    index: int | None = None
    agent_preset: str | None = None
    strategy: str | None = None
    source: str | None = None
    dry_run: bool | None = None
    kind: str | None = None
    tool: str | None = None
    folded: bool | None = None

    status: str | None = None
    reason: str | None = None
    code: str | None = None
    message: str | None = None
    stage: str | None = None
    action: str | None = None
    via: str | None = None
    op: str | None = None
    ok: bool | None = None
    retried: bool | None = None
    fallback: bool | None = None

    chars: int | None = None
    chars_in: int | None = None
    chars_out: int | None = None
    chars_before: int | None = None
    max_chars: int | None = None
    ms: int | None = None
    metrics: Shape | None = None

    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    requested: str | None = None
    finish: str | None = None
    usage: Usage | None = None

    provider_usage: ProviderUsage | None = None
    compared_usage: ProviderUsage | None = None
    effect: Effect | None = None
    estimated: bool | None = None
    recall: bool | None = None
    auto_results: str | None = None

    agent: str | None = None
    folder: str | None = None
    name: str | None = None
