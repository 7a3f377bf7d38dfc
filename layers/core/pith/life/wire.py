"""The bodies of the life routes, apart from events.json itself."""

from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pith.base.deadline import DEFAULT_DEADLINE_MS
from pith.base.model import Model, Record
from pith.schema.wire import Attempt, Call, Count, Page, Usage, optional

# JavaScript reads larger numbers inexactly.
MAX_SEED = 2**53 - 1
Part = Annotated[str, Field(max_length=10_000)]


class Problem(Record):
    """A fault in a day. With `skipped` the event or the day is left out; without, it is shown as well as can be."""

    day: str
    event_id: str | None
    skipped: bool
    message: str


class DayEntry(Record):
    day: str
    version: str | None = Field(description="Opaque. It changes with the day, and is null just after a change.")
    made: bool = Field(default=False, exclude_if=not_, description="The world engine made it, so a sync fetches it.")


class DayList(Page[DayEntry]):
    """Days. `world` and `due` come only from a workspace that has a world."""

    world: str | None = optional(description="The version of the world, if there is one.")
    due: bool = Field(default=False, exclude_if=not_, description="The world's present day has yet to be made.")


class DeletedDay(Record):
    day: str
    deleted: bool


class ContextRequest(Model):
    receipts: list[str] = Field(default=[], max_length=10_000, description="The notices' receipts, oldest first.")
    now: str | None = Field(None, description="ISO 8601, best with the caller's own offset.")


class Context(Record):
    """A turn's notice. `text` and `summary` are empty, and `receipt` is null, unless `inject` is true."""

    inject: bool
    reason: Literal["full", "delta", "unchanged", "no-events", "disabled"]
    text: str = ""
    summary: str = ""
    receipt: str | None = None
    problems: list[Problem] = Field(default=[])
    made: str | None = optional(description="The day that this request made.")


class ReactRequest(Model):
    event_id: Part
    feeling: Part | None = None
    thought: Part | None = None
    choice: Part | None = Field(default=None, description="One of the event's choices, by its number or its words.")
    action: Part | None = None


class Reacted(Record):
    """A recorded reaction. `react` is all of it, as events.json holds it. `message` is for the agent."""

    event_id: str
    day: str
    react: dict[str, Any]
    message: str


class WorkspaceEntry(Record):
    """A workspace. `who` is null if it has no world."""

    workspace: str
    who: str | None


class StoredWorld(Record):
    world: dict[str, Any]
    version: str
    copied_at: str | None = optional(description="When it was uploaded, if the service cannot see the world's folder.")


class DeletedWorld(Record):
    deleted: bool


class AdvanceRequest(Model):
    date: str | None = Field(default=None, description="YYYY-MM-DD. By default, today in the world's time zone.")
    seed: int | None = Field(default=None, strict=True, ge=-MAX_SEED, le=MAX_SEED)
    rewriter: Literal["service", "caller", "none"] = Field(default="service", description="Whose model tells the day.")
    sync: bool = Field(default=False, description="Sync the workspace's folder first, if the service can see it.")
    attempts: list[Attempt] = Field(default=[], max_length=8)
    deadline_ms: Count = Field(
        default=DEFAULT_DEADLINE_MS,
        description="For the rewriter. It is cut to 25,000 on AWS, and to 600,000 elsewhere.",
    )

    @model_validator(mode="after")
    def _attempts_are_the_callers(self) -> Self:
        if self.attempts and self.rewriter != "caller":
            raise ValueError('attempts: only go with rewriter "caller"')
        return self


class Teller(Record):
    """Who told a day. `fault` says why the deck stood in for a model."""

    by: Literal["model", "deck"]
    model: str | None = optional()
    usage: Usage | None = optional()
    fault: str | None = optional()


class DraftRequest(Model):
    world: dict[str, Any] = Field(description="A world file, whose facts stay as they are.")
    deadline_ms: Count = DEFAULT_DEADLINE_MS


class Draft(Record):
    """A world file that is not stored yet. With the deck as its teller, it is the one that was sent."""

    world: dict[str, Any]
    teller: Teller


class Advanced(Record):
    """The day's events.json, or with "needs-model" a call for the caller to make."""

    status: Literal["made", "exists", "needs-model"]
    day: str
    document: dict[str, Any] | None = optional()
    call: Call | None = optional()
