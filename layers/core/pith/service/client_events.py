"""Turns the reports of clients into ledger events."""

from collections.abc import Sequence

from pith.base.ids import digest
from pith.billing.facts import CacheState, Prefix, TokenRow, measure
from pith.billing.model import compare, estimate_usage, without_discarded_thinking
from pith.schema.client_events import AnyClientEvent, InheritedEvent, RequestEvent, SessionEvent
from pith.schema.events import Event
from pith.schema.providers import cache_rules
from pith.schema.usage import TokenFacts
from pith.service.container import Service

_NAMES = {
    "aborted": ("thinking-skipped", "aborted"),
    "signed-block": ("block-skipped", "signed"),
    "secret": ("block-skipped", "secret"),
    "not-delivered": ("block-undelivered", None),
    "provider-refused": ("rewrites-refused", None),
    "effort-fallback": ("thinking-effort-fallback", None),
    "effort-unsupported": ("thinking-effort-unsupported", None),
    "effort-probe-failed": ("thinking-effort-probe-failed", None),
}


def record_client_events(service: Service, reported: Sequence[AnyClientEvent]) -> int:
    """Write the events to the ledger, and return how many were written."""
    events = [event for report in reported if (event := _to_ledger(service, report))]
    service.ledger.write(events)
    return len(events)


def _to_ledger(service: Service, report: AnyClientEvent) -> Event | None:
    """Make the event for a report. Return None for an inheritance."""
    if isinstance(report, InheritedEvent):
        service.archive.inherit(report.session_id, report.ids)
        return None
    if isinstance(report, RequestEvent):
        return _request(report)
    fields = report.model_dump(exclude={"code", "call_id"})
    if isinstance(report, SessionEvent):
        return Event(event="session-named", via="client", **fields)
    name, reason = _NAMES[report.code]
    return Event(event=name, reason=reason, chars_in=report.chars, via="client", **fields)


def _request(report: RequestEvent) -> Event:
    """Record a request's usage beside the estimate for the same request without Pith, or with it in a dry run."""
    usage = report.provider_usage
    if usage.cached + usage.written > usage.input:
        # Some gateways pass on Anthropic's count, which leaves the cache's tokens out.
        usage = usage.model_copy(update={"input": usage.input + usage.cached + usage.written})
    rules = cache_rules(report.provider, report.model or "")
    facts = _facts(report)
    facts = without_discarded_thinking(facts, rules) if report.counts_all_thinking else facts
    if report.rows and report.estimated:
        usage = estimate_usage(facts, usage.output, rules, dry_run=report.dry_run)
    both = compare(usage, facts, rules, dry_run=report.dry_run)
    return Event(
        id=digest("request", report.session_id, report.id)[:32],
        t=report.t,
        event="request",
        via="client",
        session_id=report.session_id,
        provider=report.provider,
        model=report.model,
        provider_usage=usage,
        compared_usage=both.shortened if report.dry_run else both.unshortened,
        effect=both.effect,
        estimated=report.estimated or None,
        dry_run=report.dry_run or None,
        folded=report.folded or None,
        auto_results=report.auto_results,
        recall=facts.recall_request or None,
    )


def _facts(report: RequestEvent) -> TokenFacts:
    if not report.rows:
        return report.tokens
    request = Prefix().extended(TokenRow(str(index), **dict(row)) for index, row in enumerate(report.rows))
    return measure(request, CacheState()).model_copy(
        update=report.tokens.model_dump(include={"recall_answer", "moved"})
    )
