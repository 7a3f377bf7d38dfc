"""Decides when the ledger is compacted and old sessions expire: on a schedule on Lambda, and else on a timer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from pith.base.deadline import Deadline
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.ledger.compaction import Report, compact
from pith.schema.forgetting import ForgetRequest
from pith.service.container import Service
from pith.service.forget import forget_sessions

INTERVAL_SECONDS = 300.0
# Time that is kept back to finish the deletions of a pass.
_MARGIN_SECONDS = 30


def scheduled(_event: object, context: Any) -> dict[str, Any]:
    """Handle a run of compact-ledger. It raises if a day failed, so that the function's Errors metric shows that."""
    service = Service(Environment.load())
    left = context.get_remaining_time_in_millis() / 1000 if context else float("inf")
    report = compact(service.objects, max(left / 2, left - _MARGIN_SECONDS))
    summary = {name: getattr(report, name) for name in ("days", "objects", "events", "finished")}
    summary["unreadable"] = report.unreadable[:100]
    service.telemetry.log.info("ledger compacted", **summary)
    if report.errors:
        raise PithError("store-unavailable", _describe_errors(report), 503)
    return summary


@contextmanager
def on_a_timer(service: Service, *, at_once: bool = True) -> Iterator[None]:
    """Compact and expire at intervals while the context is open. A pass that is still running ends with the process."""
    stopped = threading.Event()

    def run() -> None:
        pause = 0.0 if at_once else INTERVAL_SECONDS
        while not stopped.wait(pause):
            pause = INTERVAL_SECONDS
            try:
                if (report := compact(service.objects)).errors:
                    service.telemetry.log.error("ledger not compacted", cause=_describe_errors(report))
                _expire(service)
            except PithError as error:
                service.telemetry.log.error("upkeep failed", cause=error.message)
            except Exception as error:
                service.telemetry.crashed(error)

    threading.Thread(target=run, name="compact-ledger", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _expire(service: Service) -> None:
    """Forget the sessions that have been idle for retentionDays. A bucket has a retention rule of its own."""
    if not service.environment.bucket and (days := service.settings.load().retention_days):
        before = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        forget_sessions(service, ForgetRequest(before=before, keep_ledger=True), Deadline(INTERVAL_SECONDS))


def _describe_errors(report: Report) -> str:
    day, message = next(iter(report.errors.items()))
    return f"{len(report.errors)} of the ledger's days could not be compacted; {day}: {message}"
