"""Lets an agent's own model tell a day: it takes the day's plan, and hands back its telling."""

from pith.base.errors import PithError
from pith.life.folder.commands import advance_day
from pith.life.folder.sync import Sync
from pith.life.times import day_date
from pith.life.wire import AdvanceRequest
from pith.schema.wire import Attempt

_READ_ON = "Read it with life_notice, which shows each event once its time has come."


class AgentTeller:
    """One agent's exchange with the world engine. The service checks its telling as it does a rewriter's answer."""

    def __init__(self) -> None:
        self._attempts: list[Attempt] = []
        self._call_id = ""
        self._date: str | None = None

    def plan(self, sync: Sync) -> str:
        self._attempts, self._date = [], None
        return self._advance(sync, "Tell this day, and pass the JSON object to life_tell.")

    def tell(self, sync: Sync, telling: str) -> str:
        if not self._call_id:
            raise PithError("no-plan", "life_tell: there is no day to tell; call life_plan first")
        self._attempts.append(Attempt(call_id=self._call_id, text=telling, model="the agent"))
        return self._advance(sync, "The day is not told yet. Write it again from this plan, and call life_tell.")

    def _advance(self, sync: Sync, instruction: str) -> str:
        advanced = advance_day(sync, AdvanceRequest(date=self._date, rewriter="caller", attempts=self._attempts))
        self._date, self._call_id = str(day_date(advanced.day)), advanced.call.id if advanced.call else ""
        if advanced.call:
            return f"{instruction}\n\n{advanced.call.system}\n\n{advanced.call.prompt}"
        if advanced.status == "exists":
            return f"Today has been told already. {_READ_ON}"
        if fault := (advanced.document or {})["teller"].get("fault"):
            return f"The deck of cards told the day instead, because {fault}. {_READ_ON}"
        return f"The day is stored as you told it. {_READ_ON}"
