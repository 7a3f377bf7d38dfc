"""Cancels the saving of a rewrite that is not in the agent's context."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pith.archive.verdicts import Archive, StoredForm, Verdict
from pith.base.deadline import Deadline
from pith.base.errors import PithError
from pith.base.ids import digest
from pith.schema.events import Event

_THREADS = 32
_BATCH = 1000


def undelivered(verdict: Verdict, call_id: str | None = None) -> Event | None:
    """Cancel the saving of the latest rewrite for a tool call, or of thinking. Return None if there was none."""
    forms = [form for form in _counted(verdict) if call_id in (None, form.call_id)]
    return _cancel(verdict, forms[-1]) if forms else None


def withdraw(archive: Archive, session_id: str, deadline: Deadline) -> Iterator[list[Event]]:
    """Cancel every saving of a session that went back to its originals, a batch at a time."""

    def take_back(block_id: str) -> list[Event]:
        if not deadline.left:
            raise PithError("deadline", f"session {session_id} has too many rewrites to take back in time", 503)
        verdict = archive.get_if_sound(session_id, block_id)
        return [_cancel(verdict, form) for form in _counted(verdict)] if verdict else []

    blocks = [block_id for block_id, _ in archive.blocks(session_id)]
    with ThreadPoolExecutor(_THREADS) as pool:
        for start in range(0, len(blocks), _BATCH):
            yield [event for events in pool.map(take_back, blocks[start : start + _BATCH]) for event in events]


def _counted(verdict: Verdict) -> list[StoredForm]:
    """List the forms whose saving is in the ledger. One that a fork has inherited has no events."""
    return [form for form in verdict.forms if form.status == "replaced" and form.events]


def _cancel(verdict: Verdict, form: StoredForm) -> Event:
    """Cancel one form's saving, at that form's time. The id is deterministic, so repeated reports count once."""
    return Event(
        id=digest("undelivered", verdict.session_id, verdict.block_id, form.t + (form.form_id or ""))[:32],
        t=form.t,
        event="block-undelivered",
        session_id=verdict.session_id,
        block_id=verdict.block_id,
        index=form.index,
        strategy=form.strategy,
        kind=None if form.kind == "thinking" else form.kind,
        tool=form.tool,
        folded=form.folded or None,
        chars_in=len(verdict.original),
        chars_before=form.chars_before,
        chars_out=len(form.text),
        via="client",
    )
