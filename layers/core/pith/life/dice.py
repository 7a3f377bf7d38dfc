"""Rolls a day's dice. The caller supplies the randomness, so the same source gives the same day."""

from collections.abc import Mapping
from random import Random
from typing import Literal, TypeVar

from pith.base.model import Record
from pith.schema.wire import optional

T = TypeVar("T")
Luck = Literal["terrible", "bad", "even", "good", "wonderful"]

# Each table gives chances in a hundred.
COUNTS = {3: 25, 4: 25, 5: 25, 6: 25}
TYPES = {"routine": 25, "work": 20, "social": 20, "encounter": 17, "accident": 13, "fate": 5}
IMPORTANCES = {1: 15, 2: 30, 3: 30, 4: 18, 5: 7}
LUCKS: dict[Luck, int] = {"terrible": 9, "bad": 20, "even": 40, "good": 25, "wonderful": 6}
PLOTS = {"thread": 30, "none": 62, "new": 8}
# Every five minutes from 07:00 to 21:55.
MINUTES = range(7 * 60, 22 * 60, 5)

# Which way each luck moves a thread or a relation.
SWING: dict[str, int] = {"terrible": -2, "bad": -1, "even": 0, "good": 1, "wonderful": 2}


class Roll(Record):
    """The dice of one event. `luck` and `plot` are from 1 to 100, to be looked up in LUCKS and PLOTS."""

    time: str
    type: str
    importance: int
    luck: int
    plot: int


class Dice(Record):
    """A day's dice. `seed` is there if the caller gave one. `draw` seeds the choice of people, places and cards."""

    seed: int | None = optional()
    count: int
    draw: int
    events: list[Roll]


def roll(source: Random, seed: int | None = None) -> Dice:
    def d100() -> int:
        return source.randint(1, 100)

    count = look_up(COUNTS, d100())
    events = [
        Roll(
            time=f"{minute // 60:02}:{minute % 60:02}",
            type=look_up(TYPES, d100()),
            importance=look_up(IMPORTANCES, d100()),
            luck=d100(),
            plot=d100(),
        )
        for minute in sorted(source.sample(MINUTES, count))
    ]
    return Dice(seed=seed, count=count, draw=source.getrandbits(32), events=events)


def at_night(dice: Dice) -> Dice:
    """Move a day to a night worker's hours: work from 20:00 to midnight, and all else from 15:00 to 20:00."""

    def moved(one: Roll) -> Roll:
        start, length = (20 * 60, 4 * 60) if one.type == "work" else (15 * 60, 5 * 60)
        minute = start + MINUTES.index(int(one.time[:2]) * 60 + int(one.time[3:])) * length // len(MINUTES)
        return one.model_copy(update={"time": f"{minute // 60:02}:{minute % 60:02}"})

    return dice.model_copy(update={"events": sorted(map(moved, dice.events), key=lambda one: one.time)})


def look_up(table: Mapping[T, int], die: int) -> T:
    """Find the outcome of a die from 1 to 100."""
    return [outcome for outcome, chances in table.items() for _ in range(chances)][die - 1]
