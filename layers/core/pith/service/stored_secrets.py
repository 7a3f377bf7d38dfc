"""Finds and deletes the secrets that were stored by an earlier release, or before the user added a pattern."""

from pathlib import Path

from pith.archive.secrets import holds_secret
from pith.base.deadline import Deadline
from pith.schema.forgetting import ForgetRequest, ForgottenSessions
from pith.schema.recall import ID_DIGITS
from pith.schema.wire import Original
from pith.service.container import Service
from pith.service.forget import out_of_reach
from pith.service.session_rows import catch_up, original_key
from pith.store import proxy_copies


def forget_secrets(service: Service, request: ForgetRequest, deadline: Deadline) -> ForgottenSessions:
    """Go through the originals after the request's cursor, until the deadline."""
    patterns = service.settings.load().secret_patterns
    found: list[tuple[str, str]] = []
    kept, cursor = 0, None
    for session, block_id, entry in service.archive.entries(None, after=request.cursor):
        verdict = service.archive.get_if_sound(session, block_id)
        if verdict and is_secret_original(verdict.public(), patterns):
            found.append((session, block_id))
        else:
            kept += 1
        if not deadline.left:
            cursor = entry.key
            break
    ids = {block_id[:ID_DIGITS] for _, block_id in found}
    # The rewrites go first: some are found only through their original.
    rewrites = forget_secret_rewrites(service.home, ids, None if cursor else patterns, dry_run=request.dry_run)
    for place in () if request.dry_run else found:
        service.archive.erase(*place)
    if not request.dry_run:
        service.table.put_all({original_key(block_id, session): None for session, block_id in found})
        catch_up(service, also={session for session, _ in found})
    return ForgottenSessions(
        sessions=sorted({session for session, _ in found}),
        kept=kept,
        originals=len(found),
        proxy_rewrites=rewrites,
        ids=sorted(ids),
        next=cursor,
        finished=not cursor,
        not_deleted=out_of_reach(service),
    )


def forget_secret_rewrites(home: Path, ids: set[str], patterns: list[str] | None, *, dry_run: bool) -> int:
    """Delete the rewrites of these originals in proxy.sqlite. With `patterns`, also any that holds a secret."""
    return proxy_copies.forget_rewrites(
        home, ids, lambda text: patterns is not None and _is_secret_rewrite(text, patterns), dry_run=dry_run
    )


def is_secret_original(stored: Original, patterns: list[str]) -> bool:
    """Say whether an original, or anything that was sent for it, holds a secret."""
    sent = (form.text for form in stored.forms or [stored])
    return holds_secret(stored.original, stored.tool, None, patterns) or any(
        _is_secret_rewrite(text, patterns) for text in sent
    )


def _is_secret_rewrite(text: str, patterns: list[str]) -> bool:
    # A call's arguments are not stored, but a marker may quote them.
    markers = "\n".join(line for line in text.split("\n") if line.startswith("[pith: "))
    return holds_secret(text, None, markers, patterns)
