"""The trial file: the agent, the arms, the tasks and the limits, and the order in which they are run."""

import random
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from pith.base.errors import PithError
from pith.base.ids import Name
from pith.base.model import Model, explain
from pith.base.textfile import read_text
from pith.billing.prices import PriceOverrides
from pith.thinking.strategies import CHOICES, parse_id

_MAX_RUNS = 100_000


class TrialArm(NamedTuple):
    """What an arm does: `thinking` is raw, drop or a strategy, and `results` is off, tidy or fold."""

    thinking: str
    results: str

    @classmethod
    def parse(cls, name: str) -> "TrialArm":
        """Read a name such as distill+fold. Raises ValueError."""
        thinking, plus, results = (part.strip() for part in name.rpartition("+"))
        if not plus or results not in ("tidy", "fold"):
            thinking, results = name.strip(), "off"
        try:
            if thinking not in ("raw", "drop"):
                parse_id(thinking)
        except ValueError:
            choices = f"raw, drop or a strategy ({CHOICES}), with +tidy or +fold if wanted, as in raw+fold"
            raise ValueError(f"there is no arm {name!r}; write {choices}") from None
        return cls("raw" if thinking == "off" else thinking, results)

    @property
    def needs_rewriter(self) -> bool:
        return self.thinking not in ("raw", "drop") and parse_id(self.thinking)[0].needs_model


def _is_list(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('must be a list with one word in each item, such as ["python", "-m", "unittest"]')
    return value


def _has_no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must hold no NUL character")
    return text


def _stays_inside(pattern: str) -> str:
    path = PurePath(pattern)
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError("must be a path inside the task's folder, such as tests or test_*.py")
    return pattern


def _check_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is there twice")


_Text = Annotated[str, AfterValidator(_has_no_nul)]
_Command = Annotated[list[_Text], BeforeValidator(_is_list), Field(min_length=1)]
_Price = Annotated[float, Field(ge=0, lt=1e6)]


class _Table(Model):
    model_config = ConfigDict(alias_generator=None, strict=True)


class TrialTask(_Table):
    name: Name
    folder: _Text = Field(min_length=1)
    prompt: _Text = Field(min_length=1)
    check: _Command
    restore: list[Annotated[_Text, AfterValidator(_stays_inside)]] = Field(default=[])


class TrialPrices(_Table):
    """US dollars for a million tokens."""

    hit: _Price | None = None
    miss: _Price | None = None
    write: _Price | None = None
    output: _Price | None = None

    @property
    def overrides(self) -> PriceOverrides:
        return PriceOverrides(**self.model_dump())


class Slot(NamedTuple):
    """One run that the trial calls for. Repeats count from 1."""

    task: str
    arm: str
    repeat: int


class Design(_Table):
    """The contents of a trial file, which docs/trial.md explains."""

    agent: _Command
    upstream: str | None = None
    protocol: Literal["openai", "anthropic"] | None = None
    arms: list[Name] = Field(min_length=1)
    repeats: int = Field(default=5, ge=1)
    seed: int = 0
    max_seconds: float = Field(default=600, gt=0, le=1e6)
    max_steps: int = Field(default=50, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    window: int | None = Field(default=None, ge=1)
    prices: TrialPrices = Field(default_factory=TrialPrices)
    settings: dict[str, Any] = Field(default={})
    tasks: list[TrialTask] = Field(min_length=1)

    @field_validator("arms")
    @classmethod
    def _arms_exist(cls, arms: list[str]) -> list[str]:
        for name in arms:
            TrialArm.parse(name)
        _check_distinct(arms)
        return arms

    @field_validator("tasks")
    @classmethod
    def _names_differ(cls, tasks: list[TrialTask]) -> list[TrialTask]:
        _check_distinct(task.name for task in tasks)
        return tasks

    @property
    def baseline(self) -> str:
        """The arm with which the others are compared."""
        return "raw" if "raw" in self.arms else self.arms[0]

    @property
    def planned(self) -> int:
        return len(self.tasks) * len(self.arms) * self.repeats

    def slots(self) -> Iterator[Slot]:
        """Give the runs in rounds. Each round shuffles the tasks, and runs all the arms of a task in a shuffled row."""
        for repeat in range(1, self.repeats + 1):
            dice = random.Random(f"{self.seed}/{repeat}")
            for task in dice.sample(self.tasks, len(self.tasks)):
                yield from (Slot(task.name, arm, repeat) for arm in dice.sample(self.arms, len(self.arms)))


def read_design(file: Path) -> Design:
    """Read and check a trial file. Raises PithError."""
    try:
        design = Design.model_validate(tomllib.loads(read_text(file)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "look there for missing or curly quotes, a non-breaking space, or a backslash between double quotes"
        raise PithError("bad-trial", f"{file} is not TOML: {error}; {hint}") from None
    except ValidationError as error:
        misplaced = [one["loc"][-1] for one in error.errors() if one["type"] == "extra_forbidden" and one["loc"][1:]]
        hint = next((f"; {key} belongs above the first [table]" for key in misplaced if key in Design.model_fields), "")
        raise PithError("bad-trial", f"{file}: {explain(error.errors())}{hint}") from None
    if design.planned > _MAX_RUNS:
        raise PithError("bad-trial", f"{file}: {design.planned:,} runs are over the limit of {_MAX_RUNS:,}")
    return design
