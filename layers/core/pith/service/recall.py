"""Fetches a page of an original for an agent, and records that it did."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from pith.archive.pages import read_page
from pith.archive.verdicts import Verdict
from pith.base.errors import PithError
from pith.schema.events import Event
from pith.schema.recall import ID_DIGITS, Recalled
from pith.schema.wire import RecallStyle
from pith.service.container import Service
from pith.service.session_rows import ORIGINAL, catch_up

_ID = re.compile(rf"[0-9a-f]{{{ID_DIGITS},64}}")


def recall(
    service: Service, given_id: str, session_id: str | None, lines: str, grep: str, offset: int, via: RecallStyle
) -> Recalled:
    """Return a page of an original. If there is none, the PithError's message tells the agent what to do."""
    verdict = find_original(service, given_id, session_id)
    page = read_page(verdict, lines, grep, offset, via)
    about = {"session_id": verdict.session_id, "block_id": verdict.block_id, "tool": verdict.tool}
    kind = None if verdict.kind == "thinking" else verdict.kind
    # An agent's sandbox may forbid the write, and the agent would read the complaint as part of its page.
    with suppress(PithError):
        service.ledger.write(
            [Event.model_validate({"event": "recalled", "kind": kind, "chars": len(page.text), **about})]
        )
    return page


def find_original(service: Service, given_id: str, session_id: str | None) -> Verdict:
    """Find an original by the start of its id, in `session_id` or else in any session. Raises PithError."""
    if not _ID.fullmatch(start := given_id.strip().lower()):
        raise PithError("invalid-request", f"id: must be the {ID_DIGITS} hex digits from a marker, or a whole blockId")
    if not (verdict := service.archive.find(start, _sessions_with(service, start), first=session_id)):
        message = f"id: no original starts with {start}. Check the digits; if they are right, it was deleted or expired"
        raise PithError("no-such-original", message, 404)
    return verdict


def _sessions_with(service: Service, start: str) -> Iterator[str]:
    """Look an id up in the table. Thinking has no marker, so it is indexed only there."""

    def look_up() -> Iterator[str]:
        names = (name for name, _ in service.table.items(ORIGINAL, after=start[:ID_DIGITS]))
        return (name[ID_DIGITS + 1 :] for name in takewhile(lambda name: name.startswith(start[:ID_DIGITS]), names))

    yield from look_up()
    with suppress(PithError):  # An agent's sandbox may forbid the write.
        catch_up(service)
    yield from look_up()
