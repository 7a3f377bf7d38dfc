"""Forgets sessions, and says which copies are out of reach. Every step is safe to repeat."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from pith.base.deadline import Deadline
from pith.base.errors import PithError
from pith.ledger.day import NEVER, for_each
from pith.ledger.layout import day_prefix, days, index_prefix
from pith.schema.events import canonical_time, timestamp
from pith.schema.forgetting import Copy, ForgetRequest, Forgotten, ForgottenSessions
from pith.service.container import Service
from pith.service.session_rows import FORGOTTEN, all_rows, catch_up, original_key
from pith.settings.repository import SESSION_SCOPES
from pith.store import Key, proxy_copies

T = TypeVar("T")

_BATCH = 16

_ANYWHERE = {
    "ledger": "The ledger's events stay. They hold the session's id and folder, block hashes, sizes and times, and "
    "none of its text.",
    "agent": "The agent's own history and logs hold the rewrites, and may hold the originals.",
    "proxy": "A pith proxy on another machine, or with another PITH_HOME, keeps its rewrites. Run pith forget there.",
    "provider": "The agent's model provider, and the rewriter's, keep what they were sent by their own rules.",
    "exports": "Files made by pith export are wherever they were put.",
}
_ON_AWS = {
    "backups": "The table's point-in-time recovery keeps the override for up to 35 days. "
    "Any backup or replica that you made of the bucket keeps the originals.",
    "logs": "CloudWatch logs hold the session's id, and no text, until their retention ends.",
}
_ON_DISK = {"backups": "Backups and snapshots of PITH_HOME keep the originals, and deleted files are not overwritten."}


def forget(service: Service, session_id: str) -> Forgotten:
    """Delete every version of a session's originals, their recall ids, its overrides, and its rewrites in this home."""
    forks = _hand_over(service, [session_id], lambda _: True)
    originals = _delete_originals(service, session_id)
    overridden = service.settings.clear_session(session_id)
    service.table.put(Key(FORGOTTEN, session_id), {"v": 1, "t": timestamp()})
    catch_up(service, also=[session_id])
    return Forgotten(
        session_id=session_id,
        originals=originals,
        override=overridden,
        proxy_rewrites=forget_proxied(service.home, [session_id]),
        not_deleted=[*forks, *out_of_reach(service)],
    )


def forget_proxied(home: Path, sessions: Collection[str]) -> int:
    """Delete the sessions' rewrites in a home's proxy.sqlite, once their originals are gone. Return how many."""
    try:
        return proxy_copies.forget(home, sessions)
    except PithError as error:
        message = f"{error.message}. The originals are deleted; run this again for the proxy's rewrites"
        raise PithError(error.code, message, error.status) from None


def seen_by_proxy(home: Path, before: str | None) -> dict[str, str]:
    """Return when a home's proxies last saw each session. Where all are to go, a damaged record stops nothing yet."""
    try:
        seen = proxy_copies.last_activity(home)
    except PithError as error:
        if before:
            raise PithError(error.code, f"{error.message}. Nothing was forgotten", error.status) from None
        return {}
    return {one: canonical_time(datetime.fromtimestamp(seconds, UTC).isoformat()) for one, seconds in seen.items()}


def forget_sessions(service: Service, request: ForgetRequest, deadline: Deadline) -> ForgottenSessions:
    """Forget whole sessions that are idle, until the deadline. One that is active keeps even its oldest originals."""
    catch_up(service, every_day=True)
    rows, before = list(all_rows(service)), request.before or NEVER
    if not deadline.left:
        message = "the ledger could not be read in time, so nothing was forgotten; check that it is being compacted"
        raise PithError("deadline", message, 503)
    times = {row.session_id: (row.first_at, row.last_at) for row in rows if row.first_at and row.last_at}
    with_data = {*service.objects.folders("originals/")}
    with_data.update(one for scope in SESSION_SCOPES for one, _ in service.table.items(scope))
    active = {one for one, (_, last) in times.items() if last >= before}
    seen = [*request.last_active.items(), *seen_by_proxy(service.home, request.before).items()]
    active.update(one for one, at in seen if at >= before)
    known = {row.session_id for row in rows if row.is_listed} | with_data | {one for one, _ in seen}

    idle = sorted(with_data - active)
    forks = [] if request.dry_run else _hand_over(service, idle, active.__contains__)
    outcomes = _until(deadline, service, partial(_clear_if_idle, service, request), idle)
    finished = len(outcomes) == len(idle)
    active.update(one for one, outcome in outcomes.items() if not outcome)
    cleared = {one: outcome for one, outcome in outcomes.items() if outcome}
    gone = {*cleared, *(known - with_data - active)}

    # A bucket's ledger has a retention rule of its own.
    prunes = not (request.keep_ledger or service.environment.bucket)
    first_kept = min([before, *(first for one, (first, _) in times.items() if one in active)])
    horizon = first_kept[:10] if prunes else ""
    old_days = sorted(day for day in days(service.objects) if day < horizon)
    if not request.dry_run:
        deleted = _until(deadline, service, partial(_delete_day, service), old_days) if finished else {}
        finished, old_days = finished and len(deleted) == len(old_days), list(deleted)
        # A forgotten session is marked for as long as the ledger names it.
        in_ledger = {one for one, (_, last) in times.items() if last >= horizon or not finished}
        needless = {Key(FORGOTTEN, one): None for one, _ in service.table.items(FORGOTTEN) if one not in in_ledger}
        marks = {Key(FORGOTTEN, one): {"v": 1, "t": timestamp()} for one in gone & in_ledger}
        service.table.put_all({**needless, **marks})
        catch_up(service, also=gone)
        if finished and request.all:
            # This takes what no list shows: earlier versions in a bucket, and ids whose original has expired.
            for prefix in ("originals/", "recall/"):
                service.objects.purge(prefix)

    copies = [copy for copy in (*forks, *out_of_reach(service)) if not (prunes and copy.code == "ledger")]
    if prunes and not request.all:
        copies.insert(0, Copy(code="ledger", detail=f"The ledger stays from {horizon} on. It holds no session's text."))
    return ForgottenSessions(
        sessions=sorted(gone),
        kept=len(known & active),
        originals=sum(originals for originals, _ in cleared.values()),
        overrides=sum(overridden for _, overridden in cleared.values()),
        proxy_rewrites=0 if request.dry_run else forget_proxied(service.home, gone),
        ledger_days=len(old_days),
        finished=finished,
        not_deleted=copies,
    )


def _hand_over(service: Service, owners: Collection[str], is_live: Callable[[str], bool]) -> list[Copy]:
    """Give each live fork of these sessions the originals that it needs."""
    needs = {fork: ids for fork, ids in needs_of_forks(service.home, owners).items() if is_live(fork)}
    for fork, ids in needs.items():
        service.archive.inherit(fork, ids)
    return [Copy(code="fork", detail=f"The fork {fork} keeps the originals that its history needs.") for fork in needs]


def needs_of_forks(home: Path, owners: Collection[str]) -> dict[str, set[str]]:
    """Return, for each fork of these sessions, the ids of their originals that its markers name."""
    with suppress(PithError):  # A record that cannot be read serves no fork, and is reported when it is cleared.
        return proxy_copies.inherited(home, owners)
    return {}


def _until(deadline: Deadline, service: Service, work: Callable[[str], T], names: list[str]) -> dict[str, T]:
    """Do the work for each name until time is up. The first batch is always done, so that repeating gets somewhere."""
    results: dict[str, T] = {}
    for start in range(0, len(names), _BATCH):
        batch = names[start : start + _BATCH]
        results.update(zip(batch, for_each(service.objects, work, batch), strict=True))
        if not deadline.left:
            break
    return results


def _clear_if_idle(service: Service, request: ForgetRequest, session_id: str) -> tuple[int, bool] | None:
    """Return the number of originals and whether there was an override, or None if the session is active after all.

    The originals are asked as well as the ledger, whose events may be damaged or may never have been written.
    """
    blocks = list(service.archive.blocks(session_id))
    if request.before:
        seconds = datetime.fromisoformat(request.before).timestamp()
        written_since = (block_id for block_id, entry in blocks if entry.modified >= seconds)
        if any(_is_recent(service, session_id, block_id, request.before) for block_id in written_since):
            return None
    if request.dry_run:
        return len(blocks), bool(service.table.get([Key(scope, session_id) for scope in SESSION_SCOPES]))
    return _delete_originals(service, session_id), service.settings.clear_session(session_id)


def _delete_originals(service: Service, session_id: str) -> int:
    blocks = service.archive.blocks(session_id)
    service.table.put_all({original_key(block_id, session_id): None for block_id, _ in blocks})
    return service.archive.forget(session_id)


def _is_recent(service: Service, session_id: str, block_id: str, since: str) -> bool:
    """Tell whether a block was rewritten since a time. Copying a store renews a file's date, so that is not used."""
    try:
        verdict = service.archive.get(session_id, block_id)
    except PithError as error:
        if error.code != "unreadable-record":
            raise
        return True
    return verdict is not None and any(form.t >= since for form in verdict.forms)


def _delete_day(service: Service, day: str) -> None:
    # The index goes first: it can be rebuilt from the events, and a day is found only by its events.
    service.objects.purge(index_prefix(day))
    service.objects.purge(day_prefix(day))


def out_of_reach(service: Service) -> list[Copy]:
    copies = _ANYWHERE | (_ON_AWS if service.environment.bucket else _ON_DISK)
    return [Copy(code=code, detail=detail) for code, detail in copies.items()]
