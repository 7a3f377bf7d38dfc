"""Lists, searches and describes sessions, from their rows."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from pith.base.deadline import Deadline
from pith.base.ids import safe_id
from pith.base.model import Record
from pith.ledger.day import Selection
from pith.ledger.money import Money, to_money
from pith.ledger.spend import add_counts
from pith.ledger.survey import survey_sessions
from pith.schema.wire import Page
from pith.service.container import Service
from pith.service.session_rows import RECENT, ROW, SessionRow, SessionSummary, catch_up
from pith.settings.repository import choice_of
from pith.store import Key

_OVERRIDES = {"override": "session", "results_override": "results"}


def list_sessions(service: Service, query: str, limit: int, cursor: str) -> Page[SessionSummary]:
    """Give a page of the sessions that match, the most recently active first."""
    if not cursor:
        catch_up(service)
    found = list(islice(_matching(service, query, cursor), limit + 1))
    rows = _read(service, [session_id for _, session_id in found[:limit]])
    # Two readers that caught up at once may have left an earlier place of a session behind.
    items = [_summary(rows[one]) for place, one in found[:limit] if one in rows and rows[one].place.name == place]
    return Page(items=items, next=found[limit - 1][0] if len(found) > limit else None)


def find_session(service: Service, session_id: str) -> SessionSummary | None:
    """Describe one session, even one whose blocks were all skipped."""
    catch_up(service)
    row = _read(service, [session_id]).get(session_id)
    # Originals may have come with no event, or have expired.
    if bool(row and row.has_originals) != any(service.archive.blocks(session_id)):
        catch_up(service, also=[session_id])
        row = _read(service, [session_id]).get(session_id)
    return _summary(row) if row and (row.is_listed or row.is_recorded) else None


def sessions_in(service: Service, folder: str) -> list[str]:
    """List the sessions whose agent ran in a folder."""
    catch_up(service)
    return [item.value["session_id"] for _, item in service.table.items(RECENT) if item.value.get("folder") == folder]


class ProjectMoney(Record):
    """What one agent spent in one folder."""

    agent: str | None
    folder: str | None
    sessions: int
    money: Money


def by_project(service: Service, selection: Selection, deadline: Deadline) -> list[ProjectMoney]:
    """Sum up the selected requests by agent and folder, the costliest first."""
    catch_up(service)
    sessions = {one: did for one, did in survey_sessions(service.objects, selection, deadline).items() if did.requests}
    # A session names its agent and folder when it starts, which may be before the selection.
    rows, groups = _read(service, list(sessions)), defaultdict(list)
    for one, did in sessions.items():
        named = rows.get(one) or did
        groups[named.agent, named.folder].append(did.spend)
    found = [
        ProjectMoney(agent=agent, folder=folder, sessions=len(spends), money=money)
        for (agent, folder), spends in groups.items()
        if (money := to_money(add_counts(spends)))
    ]
    return sorted(found, key=lambda one: (-(one.money.cost or 0), -one.money.usage.input))


def _matching(service: Service, query: str, after: str) -> Iterator[tuple[str, str]]:
    words = _folded(query).split()
    hashed = {safe_id(unicodedata.normalize(form, query.strip())) for form in ("NFC", "NFD")} | {safe_id(query)}
    for place, item in service.table.items(RECENT, after=after):
        session_id, text = str(item.value.get("session_id")), _folded("\n".join(filter(None, item.value.values())))
        if session_id in hashed or all(word in text for word in words):
            yield place, session_id


def _read(service: Service, ids: Sequence[str]) -> dict[str, SessionRow]:
    """Read rows, with the overrides as they are now."""
    items = service.table.get([Key(kind, one) for one in ids for kind in (ROW, *_OVERRIDES.values())])
    rows = {}
    for one in ids:
        if row := SessionRow.read(items.get(Key(ROW, one))):
            chosen = {field: items.get(Key(scope, one)) for field, scope in _OVERRIDES.items()}
            rows[one] = row.model_copy(update={field: item and choice_of(item) for field, item in chosen.items()})
    return rows


def _summary(row: SessionRow) -> SessionSummary:
    return SessionSummary.model_validate(dict(row))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
