"""Looks up a model's list prices and context window in the copy of genai-prices that is installed.

That package is imported on first use, since a rewrite never needs it. Its online update is never started.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from pith.schema.providers import maker_of
from pith.schema.usage import BilledTokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# The sizes of a request above which some model costs more. Sums of requests are kept apart by these and by the half
# hour, so that they can be priced later.
TIERS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
# These run open models, under the names of paid ones, and do not charge by the token.
_UNMETERED = ("ollama",)
# The rest is what genai-prices notes in its comments, or not at all, and cannot put into its table.
_US_ONLY = 1.1  # https://platform.claude.com/docs/en/manage-claude/data-residency
_DEEPSEEK_PEAKS_FROM, _DEEPSEEK_WEEKENDS_FROM = date(2026, 8, 17), date(2026, 8, 23)


@dataclass(frozen=True)
class Prices:
    """US dollars for a million tokens. `write` equals `miss` where writing to the cache costs nothing extra.

    `write_hour` is for a cache entry that lasts an hour or longer. It equals `write` where that costs no more.
    """

    hit: float
    miss: float
    write: float
    output: float
    write_hour: float

    def input_costs(self, usage: BilledTokens) -> tuple[float, float]:
        """Return what the cache hits cost, and what the rest of the input cost."""
        return usage.cached * self.hit / 1e6, self.miss_cost(usage.uncached, usage.written, usage.written_hour)

    def miss_cost(self, uncached: int, written: int, written_hour: int) -> float:
        hour = min(written_hour, written)
        return ((uncached - written) * self.miss + (written - hour) * self.write + hour * self.write_hour) / 1e6

    def cost(self, usage: BilledTokens) -> float:
        return sum(self.input_costs(usage)) + usage.output * self.output / 1e6


@dataclass(frozen=True)
class PriceOverrides:
    """Prices that the user gave. A `miss` without a `write` stands for both, and a `write` for any lifetime."""

    hit: float | None = None
    miss: float | None = None
    write: float | None = None
    output: float | None = None

    def apply(self, listed: Prices | None) -> Prices | None:
        """Replace the listed prices. With none listed, `hit` and `miss` are needed, and `output` defaults to `miss`."""
        if listed is None:
            if self.hit is None or self.miss is None:
                return None
            listed = Prices(self.hit, self.miss, self.miss, self.miss, self.miss)
        return self.over(listed)

    def over(self, listed: Prices) -> Prices:
        return Prices(
            hit=_first(self.hit, listed.hit),
            miss=_first(self.miss, listed.miss),
            write=_first(self.write, _first(self.miss, listed.write)),
            output=_first(self.output, listed.output),
            write_hour=_first(self.write, _first(self.miss, listed.write_hour)),
        )


NO_OVERRIDES = PriceOverrides()


def find_prices(
    model: str,
    provider_id: str | None = None,
    *,
    at: datetime | None = None,
    context: int = 0,
    rate: str | None = None,
    overrides: PriceOverrides = NO_OVERRIDES,
) -> Prices | None:
    """Find the prices for a request of `context` tokens at a time (now, by default). None means that none are known.

    `rate` is as in ProviderUsage.
    """
    info = None if provider_id in _UNMETERED else _find_model(model, provider_id)
    return overrides.apply(_listed(info, at or datetime.now(UTC), context, rate or "") if info else None)


def find_window(model: str, provider_id: str | None = None) -> int | None:
    """Find how many tokens a request to the model may have."""
    info = _find_model(model, provider_id)
    return info.context_window if info else None


def tier_floor(context: int) -> int:
    """Return the smallest request size that every model prices as it does `context`."""
    return TIERS[below - 1] + 1 if (below := bisect_left(TIERS, context)) else 0


def dollars(amount: float) -> str:
    """Write an amount with at least two significant digits, and no exponent."""
    return f"${amount:,.{max(2, 1 - math.floor(math.log10(abs(amount) or 1)))}f}"


@lru_cache(maxsize=256)
def _find_model(model: str, provider_id: str | None) -> ModelInfo | None:
    """Try the host's own list, then the maker's, then OpenRouter's, which has most open models."""
    from genai_prices.data_snapshot import get_snapshot

    snapshot = get_snapshot()
    # Gateways put the maker before the name, and Claude Code puts the window after it: "anthropic/claude-…[1m]".
    name = model.lower().rpartition("/")[2].partition("[")[0].strip().replace(" ", "-")
    if not name:
        return None
    sellers = ((model, provider_id or "unknown"), (name, maker_of(name).id), (name, None), (name, "aws"))
    for reference, seller in sellers:
        with suppress(LookupError):
            return snapshot.find_provider_model(reference, None, seller, None)[1]
    resold = snapshot.find_provider(None, "openrouter", None).models
    # It lists some models only with the month and day of their release.
    patterns = (re.compile(f".*/{re.escape(name)}{day}", re.IGNORECASE) for day in ("", r"-\d{4}"))
    return next((info for pattern in patterns for info in resold if pattern.fullmatch(info.id)), None)


def _listed(info: ModelInfo, at: datetime, context: int, rate: str) -> Prices:
    from genai_prices.types import calc_unit_price

    rates = rate.split("+")
    listed = info.get_prices(_priced_time(info.id, at), {"speed": rates[0], "service_tier": rates[0]})
    factor = _US_ONLY if "us" in rates else 1

    def price(name: str, otherwise: float) -> float:
        value = getattr(listed, name, None)
        return otherwise if value is None else factor * float(calc_unit_price(value, 1, context, 1))

    miss = price("input_mtok", 0.0)
    write = price("cache_write_mtok", miss)
    # Both of these makers charge twice the input price for a long-lived entry, but not every list says so.
    hour = 2 * miss if write > miss and maker_of(info.id).id in ("anthropic", "openai") else write
    output = price("output_mtok", 0.0)
    return Prices(price("cache_read_mtok", miss), miss, write, output, price("cache_write_1h_mtok", hour))


def _priced_time(model: str, at: datetime) -> datetime:
    """Move a time to noon, which is off-peak, on the days when DeepSeek has no peak hours."""
    day = at.astimezone(UTC)
    is_weekend = day.weekday() >= 5 and day.date() >= _DEEPSEEK_WEEKENDS_FROM
    is_early = "v4" in model and day.date() < _DEEPSEEK_PEAKS_FROM
    return day.replace(hour=12) if model.startswith("deepseek") and (is_weekend or is_early) else at


def _first(given: float | None, otherwise: float) -> float:
    return otherwise if given is None else given
