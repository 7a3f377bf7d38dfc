"""Works out the next model call, or the outcome, from thinking, a strategy and the attempts so far.

It keeps no state. A caller that runs the model itself sends all its attempts each time, and gets the same steps again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from pith.base.deadline import Deadline
from pith.base.ids import digest
from pith.schema.events import Event, Shape
from pith.schema.wire import Attempt, Call
from pith.thinking.distill.distill import distill
from pith.thinking.loops import is_looping
from pith.thinking.model.answers import Completion, Fault
from pith.thinking.strategies import Strategy

if TYPE_CHECKING:
    from pith.thinking.model.prompts import Request

# Only two answers are judged. The rest allow for answers to calls that a change of settings made stale.
MAX_ATTEMPTS = 5
# The tokens that are added to a call's limit for a model that thinks before it answers.
THINKING_TOKENS = 4000

# Runs a chain's ops on thinking: the text, or None where nothing is left, and an event for each op that was skipped.
RunChain = Callable[[str, Strategy], tuple[str | None, list[Event]]]


@dataclass(frozen=True)
class Outcome:
    """`text` is set where the status is "replaced". A replaced block has a reason only if distill stood in."""

    status: Literal["replaced", "kept", "skipped", "failed"]
    reason: str | None = None
    text: str | None = None
    code: str | None = None
    detail: str | None = None
    max_chars: int | None = None
    # The part of `text` that was copied from the original to complete a model's answer.
    added: str = ""
    metrics: Shape | None = None
    events: list[Event] = field(default_factory=list)


def step(
    thinking: str,
    strategy: Strategy,
    attempts: Sequence[Attempt],
    run_chain: RunChain,
    deadline: Deadline | None = None,
) -> Call | Outcome:
    """Return the next model call, or the outcome. Raises TimeoutError if distill runs past the deadline."""
    if strategy.family == "off":
        return Outcome("skipped", "off")
    if not thinking.strip():
        return Outcome("skipped", "empty-draft")
    if len(thinking.strip()) < strategy.min_chars:
        return Outcome("skipped", "below-min-chars")
    if len(thinking) > strategy.max_chars:
        return replace(_without_model(thinking, strategy, "above-max-chars", deadline), max_chars=strategy.max_chars)
    if strategy.family == "distill":
        return _accept(thinking, strategy, distill(thinking, strategy.keep, deadline=deadline))
    if strategy.family == "chain":
        text, events = run_chain(thinking, strategy)
        return replace(_accept(thinking, strategy, text or ""), events=events)
    if is_looping(thinking):
        outcome = _without_model(thinking, strategy, "degenerate-input", deadline)
        action = "skip" if outcome.status == "skipped" else "fallback"
        event = Event(event="thinking-degenerate", stage="input", action=action, reason="degenerate-input")
        return replace(outcome, events=[event])
    return _with_model(thinking, strategy, attempts, deadline)


def first_call(thinking: str, strategy: Strategy) -> Call:
    """Return a strategy's first model call, whether or not the thinking is within its limits."""
    from pith.thinking.model import prompts

    return _call(strategy, prompts.build(thinking, strategy), None)


def _without_model(thinking: str, strategy: Strategy, reason: str, deadline: Deadline | None) -> Outcome:
    return (
        _fall_back(thinking, strategy, reason, deadline)
        if strategy.family in ("iot", "pick")
        else Outcome("skipped", reason)
    )


def _with_model(
    thinking: str, strategy: Strategy, attempts: Sequence[Attempt], deadline: Deadline | None
) -> Call | Outcome:
    # Imported here, so that a cold start for distill compiles none of their patterns.
    from pith.thinking.model import gates, prompts

    unjudged = list(attempts)
    events: list[Event] = []

    def end(outcome: Outcome) -> Outcome:
        stale = [_about(attempt, "thinking-skipped", reason="stale-answer") for attempt in unjudged]
        return replace(outcome, events=stale + events)

    fault: Fault | None = None
    while True:
        call = _call(strategy, prompts.build(thinking, strategy, fault, deadline), fault.reason if fault else None)
        attempt = next((one for one in unjudged if one.call_id == call.id), None)
        if attempt is None:
            return call if len(attempts) < MAX_ATTEMPTS else end(Outcome("failed", "stale-answer"))
        unjudged.remove(attempt)
        stage = "retry" if fault else "first"
        if attempt.error_code == "aborted":
            events.append(_about(attempt, "thinking-skipped", stage=stage, reason="aborted"))
            return end(Outcome("skipped", "aborted"))
        if attempt.text is None:
            completed = _completed(thinking, strategy, fault)
            about = {"code": attempt.error_code, "action": "complete" if completed else None}
            events.append(_about(attempt, "thinking-failed", stage=stage, **about))
            reason = "deadline" if attempt.error_code == "timeout" else "rewriter-failed"
            return end(completed or Outcome("failed", reason, code=attempt.error_code))
        judged = gates.judge(thinking, strategy, attempt.text, attempt.finish, deadline)
        if not isinstance(judged, Fault):
            passed = Completion(judged, "") if isinstance(judged, str) else judged
            outcome = _use(thinking, strategy, passed)
            result = {"reason": outcome.reason, "retried": bool(fault), "metrics": outcome.metrics}
            result["action"] = "complete" if outcome.added else None
            events.append(_about(attempt, "thinking-rewritten", stage=stage, chars_out=len(passed.text), **result))
            return end(outcome)
        name = (
            "thinking-degenerate" if (strategy.family, judged.reason) == ("iot", "degenerate") else "thinking-rejected"
        )
        refused = partial(_about, attempt, name, stage="output", reason=judged.reason, retried=bool(fault))
        if not fault:
            events.append(refused(action="retry"))
            fault = judged
        elif completed := _completed(thinking, strategy, judged) or _completed(thinking, strategy, fault):
            events.append(refused(action="complete"))
            return end(completed)
        elif strategy.fallback == "distill":
            events.append(refused(action="fallback"))
            return end(_fall_back(thinking, strategy, judged.reason, deadline))
        else:
            events.append(refused(action="skip"))
            return end(Outcome("kept", judged.reason))


def _completed(thinking: str, strategy: Strategy, fault: Fault | None) -> Outcome | None:
    """Return the outcome of using an incomplete answer with what it left out, if that is shorter than the original."""
    if not (fault and fault.completion):
        return None
    outcome = _use(thinking, strategy, fault.completion)
    return outcome if outcome.text else None


def _use(thinking: str, strategy: Strategy, answer: Completion) -> Outcome:
    outcome = _accept(thinking, strategy, answer.text)
    return replace(outcome, added=answer.added) if outcome.text else outcome


def _call(strategy: Strategy, request: "Request", refused_for: str | None) -> Call:
    temperature = strategy.temperature
    if refused_for:
        temperature = min(temperature, max(0.05, temperature / 2))
    # Some models ignore the switch for thinking, and spend the limit on it.
    max_tokens = strategy.max_tokens + (THINKING_TOKENS if refused_for == "truncated" else 0)
    # The strategy is part of the id, so that no answer is judged by other settings than it was asked under.
    call_id = digest(request.system, request.prompt, repr(strategy))[:32]
    return Call(id=call_id, max_tokens=max_tokens, temperature=temperature, **request._asdict())


def _about(attempt: Attempt, event: str, **fields: object) -> Event:
    """Make the event of a model call. Each call has exactly one, so its tokens are counted once."""
    known = attempt.model_dump(include={"provider", "model", "effort", "finish", "usage"})
    return Event.model_validate({"event": event, "ms": attempt.ms and round(attempt.ms), **known, **fields})


def _fall_back(thinking: str, strategy: Strategy, reason: str, deadline: Deadline | None) -> Outcome:
    stand_in = replace(strategy, family="distill", accept="shorter")
    return replace(_accept(thinking, stand_in, distill(thinking, strategy.keep, deadline=deadline)), reason=reason)


def _accept(thinking: str, strategy: Strategy, text: str) -> Outcome:
    if not text.strip():
        return Outcome("kept", "empty")
    if strategy.accept == "shorter" and len(text.strip()) >= len(thinking.strip()):
        return Outcome("kept", "not-shorter")
    if text.strip() == thinking.strip():
        return Outcome("kept", "not-different")
    return Outcome("replaced", text=text, metrics=_shape(strategy, text))


def _shape(strategy: Strategy, text: str) -> Shape:
    lines = [line for raw in text.splitlines() if (line := raw.strip())]
    if strategy.family == "iot":
        return Shape(nodes=text.count("\n\n[") + 1)
    if strategy.family != "custom":
        return Shape(lines=len(lines))
    fragments = sum(not line.endswith(tuple("。！？!?.")) for line in lines)
    rate, average = round(fragments / len(lines), 2), round(sum(map(len, lines)) / len(lines), 1)
    return Shape(lines=len(lines), fragments=fragments, fragment_rate=rate, avg_line=average)
