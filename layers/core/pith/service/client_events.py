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
    events = [event for told in reported if (event := _to_ledger(service, told))]
    service.ledger.write(events)
    return len(events)


def _to_ledger(service: Service, told: AnyClientEvent) -> Event | None:
    """Make the event for a report. Return None for an inheritance."""
    if isinstance(told, InheritedEvent):
        service.archive.inherit(told.session_id, told.ids)
        return None
    if isinstance(told, RequestEvent):
        return _request(told)
    fields = told.model_dump(exclude={"code", "call_id"})
    if isinstance(told, SessionEvent):
        return Event(event="session-named", via="client", **fields)
    name, reason = _NAMES[told.code]
    return Event(event=name, reason=reason, chars_in=told.chars, via="client", **fields)


def _request(told: RequestEvent) -> Event:
    """Record a request's usage beside the estimate for the same request without Pith, or with it in a dry run."""
    usage = told.provider_usage
    if usage.cached + usage.written > usage.input:
        # Some gateways pass on Anthropic's count, which leaves the cache's tokens out.
        usage = usage.model_copy(update={"input": usage.input + usage.cached + usage.written})
    rules = cache_rules(told.provider, told.model or "")
    facts = _facts(told)
    facts = without_discarded_thinking(facts, rules) if told.counts_all_thinking else facts
    if told.rows and told.estimated:
        usage = estimate_usage(facts, usage.output, rules, dry_run=told.dry_run)
    both = compare(usage, facts, rules, dry_run=told.dry_run)
    return Event(
        id=digest("request", told.session_id, told.id)[:32],
        t=told.t,
        event="request",
        via="client",
        session_id=told.session_id,
        provider=told.provider,
        model=told.model,
        provider_usage=usage,
        compared_usage=both.shortened if told.dry_run else both.unshortened,
        effect=both.effect,
        estimated=told.estimated or None,
        dry_run=told.dry_run or None,
        folded=told.folded or None,
        auto_results=told.auto_results,
        recall=facts.recall_request or None,
    )


def _facts(told: RequestEvent) -> TokenFacts:
    if not told.rows:
        return told.tokens
    request = Prefix().extended(TokenRow(str(index), **dict(row)) for index, row in enumerate(told.rows))
    return measure(request, CacheState()).model_copy(update={"recall_answer": told.tokens.recall_answer})
