"""The prices, cache rules and window under which a session is replayed: its model's, unless the user gave others."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from pith.billing.prices import NO_OVERRIDES, PriceOverrides, Prices, find_prices, find_window
from pith.schema.providers import UNKNOWN, Provider, cache_rules, host_named, maker_of
from pith.transcripts import Link

# What is assumed for a model that is not named, or has no price: this model at its peak prices.
ASSUMED_MODEL = "deepseek-flash"
_ASSUMED_PRICES = Prices(hit=0.006, miss=0.30, write=0.30, output=1.20, write_hour=0.30)
_ASSUMED_WINDOW = 128_000
# A step with no recorded time is priced at this hour of the latest weekday, in UTC: a peak hour of DeepSeek's.
_PEAK_HOUR = 2

Lifetime = Literal["5m", "1h"]


@dataclass(frozen=True)
class ReplayOptions:
    """What the user chose. A field that is None is taken from each step's model."""

    model: str | None = None
    prices: PriceOverrides = NO_OVERRIDES
    rewriter_model: str | None = None
    rewriter_prices: PriceOverrides = NO_OVERRIDES
    # Whether the provider caches what it generated, so that an unchanged answer comes back as a hit.
    output_cached: bool | None = None
    window: int | None = None
    # The share of requests that find the cache empty.
    cold: float = 0.0
    # What every request carries, and the transcript does not show.
    system_tokens: int = 0
    uses_recorded_usage: bool = True
    # How long Anthropic's cache is taken to last, in place of what the usage shows.
    lifetime: Lifetime | None = None

    def model_of(self, step: Link) -> str:
        return self.model or step.model

    def host_of(self, step: Link) -> Provider:
        return UNKNOWN if self.model else host_named(step.provider, step.model)

    def known_prices(self, step: Link) -> Prices | None:
        return self.prices.apply(self._listed(step, 0))

    def prices_of(self, step: Link, context: int = 0) -> Prices:
        return self.prices.over(self._listed(step, context) or _ASSUMED_PRICES)

    def rules_of(self, step: Link) -> Provider:
        model = self.model_of(step)
        is_known = maker_of(model) is not UNKNOWN or find_prices(model) is not None
        rules = cache_rules(self.host_of(step).id, model if is_known else ASSUMED_MODEL)
        return rules if self.output_cached is None else replace(rules, caches_output=self.output_cached)

    def known_window(self, step: Link) -> int | None:
        return self.window or find_window(self.model_of(step), self.host_of(step).id)

    def window_of(self, step: Link) -> int:
        return self.known_window(step) or _ASSUMED_WINDOW

    @property
    def rewriter(self) -> Prices:
        return self.rewriter_prices.over(find_prices(self.rewriter_model or "", at=_peak_hour()) or _ASSUMED_PRICES)

    def _listed(self, step: Link, context: int) -> Prices | None:
        usage, at = step.message.usage, step.time or _peak_hour()
        rate = usage.rate if usage and not self.model else None
        return find_prices(self.model_of(step), self.host_of(step).id, at=at, context=context, rate=rate)


def _peak_hour() -> datetime:
    now = datetime.now(UTC)
    return now.replace(hour=_PEAK_HOUR) - timedelta(days=max(0, now.weekday() - 4))
