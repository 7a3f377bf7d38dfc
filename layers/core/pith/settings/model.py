"""The settings and their defaults. Whether a preset or chain that they name exists belongs to catalogue.py."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from pith.base.ids import MAX_TEXT_BYTES, Name
from pith.base.model import Model
from pith.schema.wire import optional
from pith.thinking.strategies import BUILT_IN, LIMITS, Strategy, parse_id

MAX_PRESET_BYTES = 64 * 1024
EFFORTS = ("auto", "off", "none", "minimal", "low", "medium", "high", "xhigh", "max")


def _is_strategy(strategy_id: str) -> str:
    parse_id(strategy_id)
    return strategy_id


def _is_for_results(strategy_id: str) -> str:
    parse_id(strategy_id, "tool_result")
    return strategy_id


def _is_pattern(pattern: str) -> str:
    try:
        if re.search(pattern, ""):
            raise ValueError("matches the empty text, so every block would be a secret")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    if re.search(r"(?<!\\)[+*]\)[+*]", pattern):
        raise ValueError("repeats a repeat, as (a+)+ does, which can take for ever; give one of them a bound")
    return pattern


StrategyId = Annotated[Name, AfterValidator(_is_strategy)]
ResultStrategyId = Annotated[Name, AfterValidator(_is_for_results)]


class Limits(Model):
    """Overrides for one strategy."""

    min_chars: int | None = optional(strict=True, ge=0, le=MAX_TEXT_BYTES)
    max_chars: int | None = optional(strict=True, ge=1, le=MAX_TEXT_BYTES)
    max_tokens: int | None = optional(strict=True, ge=1, le=32_000)
    max_nodes: int | None = optional(strict=True, ge=1)
    max_neutral: int | None = optional(strict=True, ge=0, le=8)
    temperature: float | None = optional(strict=True, ge=0, le=2)
    keep: float | None = optional(strict=True, ge=0.05, le=0.9)


class Chain(Model):
    ops: list[dict[str, Any]] = Field(min_length=1, max_length=32)


class DeviceSettings(Model):
    enabled: StrictBool = True
    fields: list[Name] = Field(default=[], max_length=64)
    include_subagents: StrictBool = False


class LifeSettings(Model):
    enabled: StrictBool = True
    window_hours: float = Field(default=24, strict=True, gt=0, le=24 * 31)
    language: Literal["zh", "en"] | None = Field(default=None, description="Null is the world's, or else zh.")
    max_chars: int = Field(default=6000, strict=True, ge=1000, le=100_000)


class Settings(Model):
    enabled: StrictBool = True
    strategy: StrategyId = "distill"
    results: ResultStrategyId = "off"
    line_numbers: Literal["thin", "keep"] = "thin"
    secret_patterns: list[Annotated[str, Field(max_length=500), AfterValidator(_is_pattern)]] = Field(
        default=[], max_length=100, description="Regular expressions. Text that one of them finds holds a secret."
    )
    retention_days: int | None = Field(
        default=None, strict=True, ge=1, le=36_500, description="A local store forgets sessions that are idle longer."
    )
    strategies: dict[Name, Limits] = Field(default={})
    custom_text: str = ""
    preset_accept: Literal["different", "shorter"] = "different"
    reasoning_effort: str = Field(default="auto", description=f"One of {', '.join(EFFORTS)}.")
    fallback: Literal["original", "distill"] = "original"
    chains: dict[Annotated[Name, Field(max_length=64)], Chain] = Field(default={})
    device: DeviceSettings = Field(default_factory=DeviceSettings)
    life: LifeSettings = Field(default_factory=LifeSettings)

    @field_validator("custom_text")
    @classmethod
    def _fits(cls, text: str) -> str:
        if len(text.encode("utf-8", "surrogatepass")) > MAX_PRESET_BYTES:
            raise ValueError("is over the limit of 64 KiB; shorten it")
        return text

    @model_validator(mode="after")
    def _limits_apply(self) -> Self:
        for strategy_id, limits in self.strategies.items():
            path = f"strategies.{strategy_id}"
            try:
                base = built_in(strategy_id)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None
            if unused := [name for name in limits.wire() if name not in LIMITS[base.family]]:
                has = ", ".join(LIMITS[base.family]) or "none"
                raise ValueError(f"{path}.{unused[0]}: is not a limit of this strategy, which has {has}")
            if (limits.max_nodes or 0) > base.max_nodes:
                raise ValueError(f"{path}.maxNodes: can only be lowered; use {base.max_nodes} or less")
        return self


def built_in(key: str) -> Strategy:
    """Return the built-in strategy whose limits a key of `strategies` changes. Raises ValueError."""
    return BUILT_IN.get(key) or parse_id(key)[0]
