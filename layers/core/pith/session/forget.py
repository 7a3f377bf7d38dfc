"""Forgets through the service. One at a URL cannot reach this home's proxy.sqlite, so that is cleared from here."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pith.base.errors import PithError
from pith.client import Client
from pith.schema.forgetting import ForgetRequest, ForgottenSessions
from pith.service.forget import forget_proxied, needs_of_forks, seen_by_proxy
from pith.service.stored_secrets import forget_secret_rewrites
from pith.session.archiving import inherit
from pith.store import proxy_copies

# Each works for 15 s.
_MAX_REQUESTS = 500
_SUMMED = {"originals", "overrides", "proxy_rewrites", "ledger_days"}


def forget_session(client: Client, home: Path, session_id: str) -> dict[str, Any]:
    """Return the service's reply. If a service at a URL fails, this home is still cleared."""
    if not client.url:
        return client.request("DELETE", f"/v1/sessions/{session_id}")
    _hand_over(client, home, [session_id])
    try:
        reply = client.request("DELETE", f"/v1/sessions/{session_id}")
    except PithError as error:
        message = f"{error.message}. The originals may remain; run this again"
        if proxied := proxy_copies.forget(home, [session_id]):
            message += f". Deleted {counted(proxied, 'rewrite')} in the record of this machine's proxy"
        raise PithError(error.code, message) from None
    return reply | {"proxyRewrites": reply.get("proxyRewrites", 0) + forget_proxied(home, [session_id])}


def forget_many(client: Client, home: Path, request: ForgetRequest) -> dict[str, Any]:
    """Send a request until it is done, and add up the replies. A dry run asks once, and so may be unfinished."""
    seen = seen_by_proxy(home, request.before) if client.url and not request.secrets else {}
    if client.url and request.before and not request.dry_run:
        _hand_over(client, home, [one for one, at in seen.items() if at < request.before])
    sessions: set[str] = set()
    ids: set[str] = set()
    totals: Counter[str] = Counter()
    cursor = None
    for _ in range(_MAX_REQUESTS):
        body = request.model_copy(update={"cursor": cursor or "", "last_active": seen})
        reply = client.call("/v1/forget", ForgottenSessions, body)
        sessions.update(reply.sessions)
        ids.update(reply.ids or ())
        totals.update(reply.model_dump(by_alias=True, include=_SUMMED | ({"kept"} if request.secrets else set())))
        if client.url and not (request.secrets or request.dry_run):
            totals["proxyRewrites"] += forget_proxied(home, reply.sessions)
        seen, cursor = {one: at for one, at in seen.items() if one not in sessions}, reply.next
        if reply.finished or request.dry_run:
            break
    else:
        raise PithError("deadline", "the service has not finished forgetting; run this again for the rest", 503)
    if client.url and request.secrets:
        patterns = client.settings()["secretPatterns"]
        rewrites = forget_secret_rewrites(home, ids, patterns, dry_run=request.dry_run)
        # The service may be this home's after all, and then a dry run finds the same rewrites twice.
        totals["proxyRewrites"] = rewrites + (0 if request.dry_run else totals["proxyRewrites"])
    return reply.wire() | dict(totals) | {"sessions": sorted(sessions)} | ({"ids": sorted(ids)} if ids else {})


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _hand_over(client: Client, home: Path, owners: Collection[str]) -> None:
    """Have the service give each fork of these sessions the originals that it needs."""
    for fork, ids in needs_of_forks(home, owners).items():
        inherit(client, fork, ids)
