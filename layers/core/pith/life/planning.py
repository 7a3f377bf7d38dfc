"""Turns the dice and a settlement into a plan for each event, and a told plan into an events.json. It does no I/O."""

from dataclasses import dataclass, field
from datetime import date, datetime, time
from random import Random
from typing import Any

from pith.life.dice import LUCKS, PLOTS, Dice, Luck, Roll, look_up
from pith.life.document import ENGINE, Document
from pith.life.settling import MAX_THREADS, Past, Settlement, shortened
from pith.life.times import day_name
from pith.life.wire import Teller
from pith.life.wording import WORDINGS
from pith.life.world import World

# A thread's next event closes it once it has come this far.
CLOSING_STEPS = 3
# Actions that belong to no thread share this many events.
_LOOSE_CONSEQUENCES = 2
# The dice open threads up to the second number, which leaves room for those of the world file.
_FEW_THREADS, _ENOUGH_THREADS = 2, MAX_THREADS - 2


@dataclass
class Scene:
    """What is decided about an event before it is told. `step` is opens, develops or closes, or empty."""

    roll: Roll
    person: str
    place: str
    routine: str
    actions: list[Past] = field(default_factory=list)
    thread: str = ""
    step: str = ""
    causes: list[str] = field(default_factory=list)

    @property
    def luck(self) -> Luck:
        return look_up(LUCKS, self.roll.luck)


@dataclass(frozen=True)
class DayPlan:
    """A day that is ready to be told. `gap` counts the days that are missing just before it."""

    world: World
    date: date
    dice: Dice
    settlement: Settlement
    scenes: list[Scene]
    gap: int


@dataclass(frozen=True)
class ToldEvent:
    """An event's words. `thread` is the title of the thread that it opens. With `lucky` false, its luck is not told."""

    title: str
    description: str
    impact: str
    actors: list[str]
    location: str
    thread: str = ""
    choices: list[str] = field(default_factory=list)
    lucky: bool = True


@dataclass(frozen=True)
class ToldDay:
    summary: str
    events: list[ToldEvent]


def plan_day(world: World, when: date, dice: Dice, settlement: Settlement, gap: int = 0) -> DayPlan:
    """Plan a day. `world` must have people, places and routines."""
    cast, count = Random(dice.draw), len(dice.events)

    def dealt(options: list[str]) -> list[str]:
        return (cast.sample(options, len(options)) * count)[:count]

    people = dealt([person.name for person in world.people])
    scenes = list(map(Scene, dice.events, people, dealt(world.places), dealt(world.routines)))
    for position, past in _grouped(settlement):
        # The last event is never a consequence, so that something new happens each day.
        scene = scenes[position % (count - 1)]
        if not scene.actions:
            scene.person = shortened([*world.people_in(past.action), *past.event.actors, scene.person][0])
            scene.place = shortened(past.event.location or scene.place)
        scene.actions.append(past)
        scene.causes.append(past.event.id)
    _assign_threads(scenes, settlement)
    return DayPlan(world, when, dice, settlement, scenes, gap)


def _grouped(settlement: Settlement) -> list[tuple[int, Past]]:
    """Number each action by the event that answers it: one for each open thread, and then a few for the rest."""
    open_titles = {thread.title for thread in settlement.state.threads}
    titles = list(dict.fromkeys(one.thread for one in settlement.actions if one.thread in open_titles))
    loose = [one for one in settlement.actions if one.thread not in titles]
    in_threads = [(titles.index(one.thread), one) for one in settlement.actions if one.thread in titles]
    return in_threads + [(len(titles) + at % _LOOSE_CONSEQUENCES, one) for at, one in enumerate(loose)]


def _assign_threads(scenes: list[Scene], settlement: Settlement) -> None:
    """Give each thread at most one event. A consequence stays in its cause's; the dice take the longest idle."""
    idle = {thread.title: thread for thread in sorted(settlement.state.threads, key=lambda one: bool(one.last))}
    open_count, opened = len(idle), False
    past = {one.event.id: one.event for one in settlement.past}
    for scene in scenes:
        plot = look_up(PLOTS, scene.roll.plot)
        if scene.actions:
            title = next((one.thread for one in scene.actions if one.thread in idle), "")
        else:
            title = next(iter(idle), "") if plot == "thread" else ""
        if title:
            thread = idle.pop(title)
            scene.thread = title
            # A choice gets an event of its own before the end.
            closing_steps = CLOSING_STEPS + 2 * any(one.event.choice for one in scene.actions)
            scene.step = "closes" if thread.steps >= closing_steps else "develops" if thread.steps else "opens"
            if last := past.get(thread.last):
                scene.causes.append(last.id)
                scene.person = scene.person if scene.actions else shortened([*last.actors, scene.person][0])
        elif not (scene.actions or opened):
            room = {"new": _ENOUGH_THREADS, "thread": _FEW_THREADS}.get(plot, 0)
            if opened := open_count < room:
                scene.step = "opens"


def write_day(plan: DayPlan, told: ToldDay, teller: Teller) -> Document:
    """Put a day's events.json together. Only the words come from the teller."""
    gap = WORDINGS[plan.world.language].gap_line(plan.gap)
    return {
        "date": day_name(plan.date),
        "timezone": plan.world.timezone,
        "world_summary": gap + told.summary,
        "events": [
            _event(plan, number, *pair) for number, pair in enumerate(zip(plan.scenes, told.events, strict=True))
        ],
        "engine": ENGINE,
        "teller": teller.wire(),
        "dice": plan.dice.wire(),
        "settled": plan.settlement.settled,
        "state": plan.settlement.state.wire(),
    }


def _event(plan: DayPlan, position: int, scene: Scene, told: ToldEvent) -> dict[str, Any]:
    event = {
        # Other engines number theirs 001, 002, …, and may write the same day.
        "id": f"evt-{day_name(plan.date)}-w{position + 1}",
        "time": datetime.combine(plan.date, time.fromisoformat(scene.roll.time), plan.world.zone).isoformat(),
        "type": scene.roll.type,
        "title": told.title,
        "description": told.description,
        "actors": told.actors,
        "location": told.location,
        "importance": scene.roll.importance,
        "impact": told.impact,
        "luck": scene.luck if told.lucky else "even",
        "causes": list(dict.fromkeys(scene.causes)),
    } | ({"choices": told.choices} if told.choices else {})
    return event | {"thread": {"title": scene.thread or told.thread, "step": scene.step}} if scene.step else event
