"""Runs a strategy on one block, and gives the engine the settings, presets, chains and model calls that it needs.

Nothing here writes an original or the ledger. Live traffic (rewriting.py) and the self-test share it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pith.base.deadline import Deadline
from pith.base.errors import PithError
from pith.base.ids import block_id, check_size
from pith.schema.events import Event
from pith.schema.reasons import REASONS, cause_of, describe, op_cause
from pith.schema.wire import Attempt, Call, Kind, Rewrite, RewriteOptions, SkippedOp, Source, Usage
from pith.service.container import Service
from pith.settings.catalogue import parse_strategy
from pith.settings.model import Settings
from pith.settings.repository import Routing
from pith.thinking.engine import Outcome, step
from pith.thinking.strategies import Strategy

T = TypeVar("T")

# A store call may overrun the deadline by this much, so that a spent deadline is still recorded.
_STORE_GRACE_SECONDS = 0.5


class StrategyRun:
    """Runs a strategy on thinking. ResultRun adapts it to tool results."""

    kind: Kind = "thinking"

    def __init__(self, service: Service, options: RewriteOptions, session_id: str | None, text: str) -> None:
        """Raises PithError where the request itself is at fault."""
        check_size(text)
        if options.strategy:
            parse_strategy(options.strategy, self.kind)
        self._service = service
        self._options = options
        self._session_id = session_id
        self._settings = Settings()
        asked = options if "deadline_ms" in options.model_fields_set else service.environment
        self._seconds = min(asked.deadline_ms, service.environment.longest_deadline_ms) / 1000
        self.deadline = Deadline(self._seconds)
        self.text = text
        self.block_id = block_id(text)
        self.strategy_id = options.strategy
        self.source: Source | None = "request" if options.strategy else None
        self.attempts: list[Attempt] = list(options.attempts)
        self._thrown: dict[int, str | None] = {}

    def store(self, work: Callable[[], T]) -> T:
        """Run calls to the store within the deadline."""
        try:
            return self.deadline.wait(work, at_least=_STORE_GRACE_SECONDS)
        except TimeoutError:
            raise PithError("deadline", "the store did not answer within the deadline", 503) from None

    def choose_strategy(self) -> None:
        """Read the settings and the overrides, and choose the strategy unless the request named one."""
        routing = self.store(self._route)
        self._settings = routing.settings
        if not self.strategy_id:
            self.strategy_id, self.source = routing.strategy, routing.source

    @property
    def form_id(self) -> str | None:
        """Identify the form that is asked for. Thinking has only one."""
        return None

    @property
    def is_cheap_to_repeat(self) -> bool:
        """Whether running the strategy again costs less than looking up its stored verdict."""
        return self.strategy_id == "distill"

    def execute(self) -> Call | Outcome:
        """Run the chosen strategy. Raises PithError if a store fails, or the request names a missing preset."""
        if not self._settings.enabled:
            return Outcome("skipped", "disabled")
        try:
            strategy = self._load(self.strategy_id or self._settings.strategy)
        except PithError as error:
            if error.status >= 500:
                raise
            if self.source == "request":
                raise PithError(error.code, f"strategy: {error.message}") from None
            return Outcome("skipped", "strategy-unusable", code=error.code, detail=error.message)
        return self._apply(strategy)

    def _route(self) -> Routing:
        return self._service.settings.route(self._session_id, self._options.agent_preset)

    def _apply(self, strategy: Strategy) -> Call | Outcome:
        events: list[Event] = []
        while isinstance(due := step(self.text, strategy, self.attempts, self._run_chain, self.deadline), Call):
            if self._options.rewriter == "caller":
                return due if self.deadline.left else Outcome("failed", "deadline")
            if not (rewriter := self._service.rewriter):
                return Outcome("skipped", "no-route")
            attempt, effort_events = rewriter.answer(due, self._settings.reasoning_effort, self.spare_seconds)
            self.attempts.append(attempt)
            events += effort_events
        return replace(due, events=events + due.events)

    @property
    def reasoning_effort(self) -> str:
        return self._settings.reasoning_effort

    @property
    def spare_seconds(self) -> float:
        """The time that a model or a chain may take, which leaves enough to archive its answer."""
        return max(0.0, self.deadline.left - min(1.5, self._seconds / 10))

    def failure(self, error: Exception) -> Outcome:
        if isinstance(error, TimeoutError):
            return Outcome("failed", "deadline")
        if not isinstance(error, PithError):
            self._service.telemetry.crashed(error)
            return Outcome("failed", "internal-error", code=type(error).__name__)
        events = [Event(event="config-error", code=error.code)] if error.code == "config-error" else []
        return Outcome("failed", error.code, detail=error.message, events=events)

    def reply(self, result: Call | Outcome) -> Rewrite:
        reply = Rewrite(
            status="needs-model",
            text=self.text,
            reason=None,
            strategy=self.strategy_id,
            source=self.source,
            block_id=self.block_id,
            chars_in=len(self.text),
            chars_out=len(self.text),
            usage=self._usage(),
        )
        if isinstance(result, Call):
            return reply.model_copy(update={"call": result.model_copy(update={"effort": self.reasoning_effort})})
        text = result.text or self.text
        ending = {
            "status": result.status,
            "reason": result.reason,
            "detail": result.detail or describe(result.reason, result.status, result.code),
            "cause": cause_of(result.reason, result.code) if result.reason == "rewriter-failed" else None,
            "skipped_ops": self.skipped_ops(result.events),
        }
        if result.added:
            ending |= {"cause": "completed", "detail": REASONS["completed"]}
        return reply.model_copy(update={**ending, "text": text, "chars_out": len(text)})

    def skipped_ops(self, events: list[Event]) -> list[SkippedOp]:
        """List the ops that the events report as skipped. What they threw is known only if this run ran them."""
        return [
            SkippedOp(
                op=event.op or "",
                position=int(event.stage or 0),
                reason=op_cause(event.reason),
                code=event.reason or "",
                detail=self._thrown.get(int(event.stage or 0)),
            )
            for event in events
            if event.event == "op-skipped"
        ]

    def events(self, outcome: Outcome, last: str, **fields: object) -> list[Event]:
        """List the outcome's events, then the summary event named `last`. Each names its block."""
        summary = {
            "event": last,
            "status": outcome.status,
            "reason": outcome.reason,
            "code": outcome.code,
            "fallback": True if outcome.status == "replaced" and outcome.reason else None,
            "chars": len(self.text) if outcome.status in ("skipped", "failed") else None,
            "chars_out": len(outcome.text or self.text),
            "max_chars": outcome.max_chars,
            "metrics": outcome.metrics,
            "message": REASONS.get(cause_of(outcome.reason, outcome.code) or "")
            if outcome.status == "failed"
            else None,
            "ms": self.deadline.elapsed_ms + round(sum(attempt.ms or 0 for attempt in self._options.attempts)),
        }
        events = [*outcome.events, Event.model_validate(summary | fields)]
        if self.kind == "thinking" and outcome.reason in ("no-route", "strategy-unusable", "empty-draft"):
            events.insert(-1, Event(event="thinking-skipped", reason=outcome.reason, code=outcome.code))
        return [event.model_copy(update=self._about()) for event in events]

    def _about(self) -> dict[str, object]:
        return {
            "session_id": self._session_id,
            "block_id": self.block_id,
            "index": self._options.index,
            "agent_preset": self._options.agent_preset,
            "strategy": self.strategy_id,
            "source": self.source,
            "chars_in": len(self.text),
            "dry_run": self._options.dry_run or None,
        }

    def _load(self, strategy_id: str) -> Strategy:
        def load() -> Strategy:
            return self._service.catalogue.load(strategy_id, self._settings, self.kind)

        return self.store(load) if strategy_id.startswith("custom:") else load()

    def _run_chain(self, thinking: str, strategy: Strategy) -> tuple[str | None, list[Event]]:
        from pith.chains.chain import run_chain

        declared = self._service.catalogue.declared_ops()
        result = run_chain(strategy.ops, thinking, declared, self.spare_seconds, self.kind)
        self._thrown = {skip.position: skip.detail for skip in result.skipped}
        return result.text, [
            Event(event="op-skipped", op=skip.op, stage=str(skip.position), reason=skip.reason)
            for skip in result.skipped
        ]

    def _usage(self) -> Usage | None:
        if not (counts := [attempt.usage for attempt in self.attempts if attempt.usage]):
            return None
        return Usage.model_construct(
            input_tokens=sum(count.input_tokens for count in counts),
            output_tokens=sum(count.output_tokens for count in counts),
        )
