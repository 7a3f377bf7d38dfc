"""Turns the reports of clients into ledger events."""

from collections.abc import Sequence

from pith.base.deadline import Deadline
from pith.base.ids import digest
from pith.billing.model import compare, without_discarded_thinking
from pith.schema.client_events import AnyClientEvent, InheritedEvent, RequestEvent, SessionEvent
from pith.schema.events import Event
from pith.schema.providers import cache_rules
from pith.service.container import Service
from pith.service.undelivered import undelivered, withdraw

_WITHDRAW_SECONDS = 15
_NAMES = {
    "aborted": ("thinking-skipped", "aborted"),
    "signed-block": ("block-skipped", "signed"),
    "secret": ("block-skipped", "secret"),
    "provider-refused": ("rewrites-refused", None),
    "effort-fallback": ("thinking-effort-fallback", None),
    "effort-unsupported": ("thinking-effort-unsupported", None),
    "effort-probe-failed": ("thinking-effort-probe-failed", None),
}


def record_client_events(service: Service, reported: Sequence[AnyClientEvent]) -> int:
    """Write the events to the ledger, and return how many were written.

    A provider's refusal also cancels each saving of its session, on the day of that saving. So no reader of a day has
    to look for a refusal on a later one.
    """
    events = [event for told in reported if (event := _to_ledger(service, told))]
    service.ledger.write(events)
    deadline = Deadline(_WITHDRAW_SECONDS)
    for session_id in {told.session_id for told in reported if told.code == "provider-refused"}:
        for batch in withdraw(service.archive, session_id, deadline):
            service.ledger.write(batch)
    return len(events)


def _to_ledger(service: Service, told: AnyClientEvent) -> Event | None:
    """Make the event for a report. Return None for an inheritance, or an undelivered rewrite that was never made."""
    if isinstance(told, InheritedEvent):
        service.archive.inherit(told.session_id, told.ids)
        return None
    if isinstance(told, RequestEvent):
        return _request(told)
    fields = told.model_dump(exclude={"code", "call_id"})
    if isinstance(told, SessionEvent):
        return Event(event="session-named", via="client", **fields)
    if told.code != "not-delivered":
        name, reason = _NAMES[told.code]
        return Event(event=name, reason=reason, chars_in=told.chars, via="client", **fields)
    verdict = service.archive.get(told.session_id, told.block_id or "")
    return undelivered(verdict, told.call_id) if verdict else None


def _request(told: RequestEvent) -> Event:
    """Record a request's usage beside the estimate for the same request without Pith, or with it in a dry run."""
    usage = told.provider_usage
    if usage.cached + usage.written > usage.input:
        # Some gateways pass on Anthropic's count, which leaves the cache's tokens out.
        usage = usage.model_copy(update={"input": usage.input + usage.cached + usage.written})
    rules = cache_rules(told.provider, told.model or "")
    facts = without_discarded_thinking(told.tokens, rules) if told.counts_all_thinking else told.tokens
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
        recall=told.tokens.recall_request or None,
    )
