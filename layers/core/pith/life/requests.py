"""Carries out the context and react requests on a workspace's days."""

from datetime import UTC, datetime, timedelta
from itertools import chain

from pith.base.errors import PithError
from pith.life.document import Document, check_document, keyed_events, one_line, reaction_parts, read_day, text_of
from pith.life.notice import compose, events_in_window, latest_summary, window
from pith.life.reactions import requested_parts, updated, with_choice_spelled_out
from pith.life.repository import Days, StoredDay
from pith.life.times import day_name, in_zone, parse_time
from pith.life.wire import Context, ContextRequest, Reacted, ReactRequest
from pith.life.wording import wording_for
from pith.life.world import World
from pith.settings.model import LifeSettings

_MAX_PROBLEMS = 50
_RECENT_IDS = 10
# An event's date is that of its own zone, which is less than a day from UTC.
_ANY_OFFSET = timedelta(days=1)


def in_world_language(settings: LifeSettings, world: World | None) -> LifeSettings:
    """Word the labels in the world's language, unless life.language has been set."""
    return settings.model_copy(update={"language": settings.language or (world and world.language)})


def give_context(days: Days, request: ContextRequest, settings: LifeSettings) -> Context:
    now = read_now(request.now)
    if not settings.enabled:
        return Context(inject=False, reason="disabled")
    start, end = window(now, settings)
    first, zone = (start - _ANY_OFFSET).date(), now.tzinfo or UTC
    names = days.dated(first, (end + _ANY_OFFSET).date())
    near = [read_day(name, document, zone) for name, document in days.read(names)]
    summary = ""
    if events := events_in_window(near, now, settings):
        recent = (day for day in reversed(near) if day.name >= day_name(first))
        earlier = (read_day(name, document, zone) for name, document in days.summarised(day_name(first)))
        summary = latest_summary(chain(recent, earlier), now)
    problems = [*days.problems, *(problem for day in near for problem in day.problems)]
    context = compose(events, summary, request.receipts, settings)
    return context.model_copy(update={"problems": problems[:_MAX_PROBLEMS]})


def record_reaction(days: Days, request: ReactRequest, settings: LifeSettings) -> Reacted:
    if not settings.enabled:
        raise PithError("life-disabled", "life_react: the simulated life is off; set life.enabled to true", 409)
    parts = requested_parts(request)
    event_id = request.event_id.strip()
    key = f"1:{event_id}"
    day = _find(days, event_id)

    def edit(kept: StoredDay | None) -> StoredDay:
        if not (kept and (event := dict(keyed_events(kept.document)).get(key))):
            raise PithError("no-such-event", f"life_react: event {event_id!r} has just been removed from {day}", 404)
        event["react"] = updated(
            event.get("react"), with_choice_spelled_out(parts, event), kept.document, datetime.now(UTC)
        )
        check_document(kept.document)
        return kept

    event = dict(keyed_events(days.change(day, edit).document))[key]
    words = wording_for(settings)
    message = words.recorded.format(
        title=one_line(text_of(event.get("title"))),
        id=event_id,
        reaction=words.reaction_text(reaction_parts(event["react"])),
        file=f".life/{day}/events.json",
    )
    return Reacted(event_id=event_id, day=day, react=event["react"], message=message)


def read_now(text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC)
    if not (now := parse_time(text)):
        raise PithError("invalid-request", "now: must be a time such as 2026-03-14T08:30:00+08:00")
    return in_zone(now, UTC)


def _find(days: Days, event_id: str) -> str:
    """Find the newest day that has the event."""
    recent: list[str] = []
    for day, document in days.read(reversed([entry.day for entry in days.entries()])):
        if f"1:{event_id}" in dict(keyed_events(document)):
            return day
        if len(recent) < _RECENT_IDS:
            recent += _listing(day, document)
    hint = "\n".join(["Recent events:", *recent[:_RECENT_IDS]]) if recent else "This workspace has no events."
    raise PithError("no-such-event", f"life_react: no event has the eventId {event_id[:200]!r}. {hint}", 404)


def _listing(day: str, document: Document) -> list[str]:
    events = sorted(read_day(day, document).events, key=lambda event: event.time, reverse=True)
    return [f"• [{event.id}] {one_line(event.title)[:100]} ({day})" for event in events]
