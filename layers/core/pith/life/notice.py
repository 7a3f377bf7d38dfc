"""Chooses what a turn's notice shows, and lays it out."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pith.life.document import LifeDay, LifeEvent, numbered, one_line
from pith.life.receipts import Marks, reaction_mark, read_receipts, summary_mark, text_mark, write_receipt
from pith.life.times import day_name
from pith.life.wire import Context
from pith.life.wording import Wording, wording_for
from pith.settings.model import LifeSettings

_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class _Item:
    """An event to show. Unless `whole`, only its reaction changed, and its description is not repeated."""

    event: LifeEvent
    whole: bool

    @property
    def marks(self) -> Marks:
        return (text_mark(self.event) if self.whole else {}) | reaction_mark(self.event)


def window(now: datetime, settings: LifeSettings) -> tuple[datetime, datetime]:
    """Return the first and the last moment that a notice covers."""
    now = now.astimezone(UTC)
    return now - timedelta(hours=settings.window_hours), now + _CLOCK_SKEW


def events_in_window(days: Iterable[LifeDay], now: datetime, settings: LifeSettings) -> list[LifeEvent]:
    start, end = window(now, settings)
    found = [event for day in days for event in day.events if start <= event.time <= end]
    return sorted(found, key=lambda event: event.time.timestamp())


def latest_summary(newest_first: Iterable[LifeDay], now: datetime) -> str:
    """Return the world summary of the latest day that has one and has begun in its own time zone."""
    begun = (day for day in newest_first if day.name <= day_name(now.astimezone(day.zone).date()))
    return next((day.summary for day in begun if day.summary), "")


def compose(events: Sequence[LifeEvent], summary: str, receipts: Iterable[str], settings: LifeSettings) -> Context:
    """Write the notice of what the receipts do not cover. `events` are those of the window, in order of time."""
    if not events:
        return Context(inject=False, reason="no-events")
    seen = read_receipts(receipts)
    due, full = _due(events, seen)
    if not due and _was_shown(summary_mark(summary), seen):
        return Context(inject=False, reason="unchanged")

    words = wording_for(settings)
    head = [(words.full_header if full else words.delta_header).format(hours=settings.window_hours)]
    if summary:
        head += [f"> {words.world}: {_clip(one_line(summary), settings.max_chars // 4)}", ""]
    room = settings.max_chars - len("\n".join([*head, "", words.footer]))
    blocks = _fit(due, room, words)
    lines = [*head, *(blocks[position] for position in sorted(blocks))]
    if waiting := len(due) - len(blocks):
        lines.append(words.waiting.format(count=waiting))

    marks = summary_mark(summary)
    for position in blocks:
        marks |= due[position].marks
    label = words.full_summary if full else words.delta_summary if blocks else words.world_summary
    return Context(
        inject=True,
        reason="full" if full else "delta",
        text="\n".join(lines).rstrip("\n") + f"\n\n{words.footer}",
        summary=label.format(hours=settings.window_hours, count=len(blocks)),
        receipt=write_receipt(marks),
    )


def _was_shown(marks: Marks, seen: Marks) -> bool:
    return marks.items() <= seen.items()


def _due(events: Sequence[LifeEvent], seen: Marks) -> tuple[list[_Item], bool]:
    """Return the events that the agent has not seen, new before changed, and whether that is all of them."""
    items = [_Item(event, whole=not _was_shown(text_mark(event), seen)) for event in events]
    due = [item for item in items if not _was_shown(item.marks, seen)]
    if len(due) == len(events):
        return [_Item(event, whole=True) for event in events], True
    return sorted(due, key=lambda item: text_mark(item.event).keys() <= seen.keys()), False


def _fit(due: Sequence[_Item], room: int, words: Wording) -> dict[int, str]:
    """Return the text of the items that fit, by position. The most important go in first, then the latest."""
    blocks = {position: _block(item, words) for position, item in enumerate(due)}
    if sum(len(block) + 1 for block in blocks.values()) <= room:
        return blocks
    room -= len(words.waiting.format(count=len(due))) + 1
    ranked = sorted(blocks, key=lambda at: (-due[at].event.importance, -due[at].event.time.timestamp()))
    if len(blocks[first := ranked[0]]) >= room:
        # It would never fit, and would hold up all the others.
        limit = bisect_right(range(1, room), room - 1, key=lambda limit: len(_block(due[first], words, limit)))
        return {first: _block(due[first], words, limit)}
    chosen = {}
    for position in ranked:
        if (room := room - len(blocks[position]) - 1) < 0:
            break
        chosen[position] = blocks[position]
    return chosen


def _block(item: _Item, words: Wording, limit: int | None = None) -> str:
    """Write one event's lines. `limit` clips each field but the id."""
    event = item.event

    def short(text: str) -> str:
        return _clip(one_line(text), limit)

    headline = f"• [{event.time:%m-%d %H:%M}] [{words.types.get(event.type) or short(event.type)}] {short(event.title)}"
    if event.actors:
        headline += f" ({words.actors}: {short(words.comma.join(event.actors))})"
    if event.location:
        headline += f" @ {short(event.location)}"
    lines = [f"{headline} (id: `{event.id}`)"]
    if item.whole:
        lines += [line.strip() for line in _clip(event.description, limit).splitlines() if line.strip()]
        if event.impact:
            lines.append(f"└ {words.impact}: {short(event.impact)}")
        if event.choices and not event.choice:
            lines.append(f"└ {words.choices}: {short(numbered(event.choices))}")
    reaction = words.reaction_text({name: short(text) for name, text in event.reaction.items()})
    lines.append(f"└ {words.reaction}: {reaction}" if reaction else f"└ {words.no_reaction}")
    return "\n  ".join(lines)


def _clip(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1]}…"
