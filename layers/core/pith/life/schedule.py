"""Runs the world engine with the service's rewriter: for a request, and on a schedule for every world."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from random import sample
from typing import Any

from pith.base.deadline import Deadline
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.life.advancing import Ask, advance
from pith.life.repository import Days
from pith.life.wire import Advanced, AdvanceRequest
from pith.life.world import World
from pith.life.worlds import Worlds, workspaces
from pith.service.container import Service

# The hour, in each world's own time zone, from which the schedule makes its day. The first event may be at seven.
MORNING = 6
_TELLING_SECONDS = 120
# Time that is kept back to store a day.
_MARGIN_SECONDS = 15
_AT_ONCE = 8


def make_day(
    service: Service, workspace: str, world: World, when: date, request: AdvanceRequest, seconds: float
) -> Advanced:
    """Make a day of a world, unless it exists. The rewriter has `seconds` for all its calls."""
    settings = service.settings.load()
    if not settings.life.enabled:
        raise PithError("life-disabled", "the simulated life is off; set life.enabled to true", 409)
    days, worlds = Days(service.objects, workspace), Worlds(service.objects, workspace)
    return advance(days, worlds, world, when, request, asker(service, seconds), settings.reasoning_effort)


def asker(service: Service, seconds: float) -> Ask | None:
    """Return a function that calls the rewriter, which has `seconds` for all its calls. Without either, return None."""
    if not (seconds and (rewriter := service.rewriter)):
        return None
    deadline = Deadline(seconds)
    return lambda call: rewriter.answer(call, call.effort or "auto", deadline.left)[0]


def scheduled(_event: object, context: Any) -> dict[str, int]:
    """Handle a run of advance-worlds. It raises if a world failed, so that the function's Errors metric shows that."""
    service = Service(Environment.load())
    deadline = Deadline(context.get_remaining_time_in_millis() / 1000 if context else float("inf"))
    names = list(workspaces(service.objects)) if service.settings.load().life.enabled else []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        # Shuffled, so that the same worlds are not left for the next run every time.
        outcomes = Counter(pool.map(lambda name: _wake(service, name, deadline), sample(names, len(names))))
    summary = {outcome: outcomes[outcome] for outcome in ("made", "exists", "asleep", "postponed", "failed")}
    service.telemetry.log.info("worlds advanced", extra=summary)
    if summary["failed"]:
        raise PithError("world-failed", f"{summary['failed']} of the worlds could not advance; the log names them", 503)
    return summary


def _wake(service: Service, workspace: str, deadline: Deadline) -> str:
    """Make a workspace's day if its morning has come, and say what happened."""
    if deadline.left < 2 * _MARGIN_SECONDS:
        return "postponed"
    try:
        if not (world := Worlds(service.objects, workspace).get()):
            return "no-world"
        if (now := datetime.now(UTC).astimezone(world.zone)).hour < MORNING:
            return "asleep"
        seconds = min(_TELLING_SECONDS, max(0, deadline.left - _MARGIN_SECONDS))
        return make_day(service, workspace, world, now.date(), AdvanceRequest(), seconds).status
    except PithError as error:
        service.telemetry.log.error("world not advanced", workspace=workspace, cause=error.code)
        return "failed"
