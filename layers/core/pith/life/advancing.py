"""Makes a day: it settles the days before, rolls the dice, has the day told, and stores it once."""

from collections.abc import Callable
from datetime import date, timedelta
from random import Random, SystemRandom

from pith.base.errors import PithError
from pith.life import deck
from pith.life.dice import at_night, roll
from pith.life.document import Document, is_made
from pith.life.planning import DayPlan, ToldDay, plan_day, write_day
from pith.life.repository import Days
from pith.life.settling import REMEMBERED_DAYS, settle
from pith.life.telling import build_call, read_answer
from pith.life.times import day_date, day_name
from pith.life.wire import Advanced, AdvanceRequest, Teller
from pith.life.world import World
from pith.life.worlds import Worlds
from pith.schema.wire import Attempt, Call, Usage

# Makes a model call within the request's deadline, and never raises.
Ask = Callable[[Call], Attempt]

ANSWERS = 2
# A caller's answer is stale if a reaction changed the plan meanwhile. That costs a call, but not the retry.
_MAX_CALLS = 4


def advance(
    days: Days, worlds: Worlds, world: World, when: date, request: AdvanceRequest, ask: Ask | None, effort: str
) -> Advanced:
    """Make a day, unless it exists. `ask` calls the service's rewriter, if there is one."""
    name = day_name(when)
    if (document := days.get(name)) is not None:
        return Advanced(status="exists", day=name, document=document)
    source = SystemRandom() if request.seed is None else Random(f"{request.seed} {name}")
    rolled = roll(source, request.seed)
    dice = worlds.first_dice(name, at_night(rolled) if deck.works_at_night(world) else rolled)
    earlier = _earlier(days, when)
    last = day_date(max(earlier, default=""))
    plan = plan_day(deck.furnished(world), when, dice, settle(world, earlier), (when - last).days - 1 if last else 0)

    attempts = list(request.attempts)
    while isinstance(outcome := _judge(plan, attempts, effort), Call):
        if request.rewriter == "caller":
            return Advanced(status="needs-model", day=name, call=outcome)
        if not (ask and request.rewriter == "service"):
            outcome = deck.tell(plan), Teller(by="deck")
            break
        attempts.append(ask(outcome))
    document = write_day(plan, *outcome)
    if days.create(name, document):
        return Advanced(status="made", day=name, document=document)
    if (document := days.get(name)) is None:
        raise PithError("conflict", f"day {name} was removed while it was being made; try again", 409)
    return Advanced(status="exists", day=name, document=document)


def _earlier(days: Days, when: date) -> dict[str, Document]:
    """Read the days that the world remembers, oldest first. After a long gap they are those around the last made."""
    dates = (when - timedelta(days=back) for back in range(REMEMBERED_DAYS, 0, -1))
    found = dict(days.read(day_name(one) for one in dates if one.year >= 2000))
    if any(map(is_made, found.values())) or not (last := days.last_made(day_name(when))):
        return found
    name, document = last
    start = day_name((day_date(name) or when) - timedelta(days=REMEMBERED_DAYS))
    names = [entry.day for entry in days.entries(start) if entry.day < day_name(when)]
    return dict(sorted([*days.read(names[-REMEMBERED_DAYS:]), (name, document)], key=lambda pair: pair[0]))


def _judge(plan: DayPlan, attempts: list[Attempt], effort: str) -> Call | tuple[ToldDay, Teller]:
    """Return the next model call, or the told day: the model's if an answer is valid, and in the end the deck's."""
    call_id, faults = build_call(plan, effort).id, []
    usages = [attempt.usage for attempt in attempts if attempt.usage]
    usage = Usage(
        input_tokens=min(sum(one.input_tokens for one in usages), 2**31 - 1),
        output_tokens=min(sum(one.output_tokens for one in usages), 2**31 - 1),
    )
    about = {"model": attempts[-1].model if attempts else None, "usage": usage if usages else None}
    for attempt in attempts:
        if attempt.text is None:
            return deck.tell(plan), Teller.model_validate(
                {"by": "deck", "fault": f"the model call failed: {attempt.error_code}", **about}
            )
        if attempt.call_id == call_id:
            try:
                return read_answer(plan, attempt.text), Teller.model_validate({"by": "model", **about})
            except ValueError as error:
                faults.append(str(error))
    if len(faults) < ANSWERS and len(attempts) < _MAX_CALLS:
        return build_call(plan, effort, faults[-1] if faults else "")
    fault = f"the model's answer was refused: {faults[-1] if faults else 'the days before kept changing'}"
    return deck.tell(plan), Teller.model_validate({"by": "deck", "fault": fault, **about})
