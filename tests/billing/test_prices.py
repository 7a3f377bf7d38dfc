import subprocess
import sys
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price, types
from genai_prices.data_snapshot import get_snapshot

from pith.billing.prices import TIERS, PriceOverrides, Prices, find_prices, find_window
from pith.schema.usage import ProviderUsage

SONNET = Prices(hit=0.3, miss=3.0, write=3.75, output=15.0, write_hour=6.0)


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4-5", "anthropic"),
        ("claude-sonnet-4-5-20250929", None),
        ("claude-sonnet-4-5", "unknown"),
        ("Claude Sonnet 4.5", None),
        ("claude-sonnet-4-5", "deepseek"),
        ("anthropic/claude-sonnet-4.5", "openrouter"),
        ("my-gateway/Claude-Sonnet-4-5[1m]", None),
    ],
)
def test_a_model_is_found_by_name_on_any_host(model, provider):
    assert find_prices(model, provider) == SONNET


def test_a_model_with_no_price_has_none():
    assert [find_prices("my-own-model"), find_prices(""), find_prices("deepseek-r1:8b", "ollama")] == [None] * 3
    assert (find_window("my-own-model"), find_window("deepseek-flash")) == (None, 1_000_000)


def test_overrides_replace_single_prices_and_price_an_unknown_model():
    assert find_prices("claude-sonnet-4-5", overrides=PriceOverrides(hit=0)) == Prices(0, 3, 3.75, 15, 6)
    assert find_prices("claude-sonnet-4-5", overrides=PriceOverrides(miss=2)) == Prices(0.3, 2, 2, 15, 2)
    assert find_prices("my-own-model", overrides=PriceOverrides(hit=1, miss=5, output=9)) == Prices(1, 5, 5, 9, 5)
    assert find_prices("my-own-model", overrides=PriceOverrides(hit=1)) is None


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "deepseek-v4-pro", "gpt-5.6", "glm-5.3", "kimi-k3"])
@pytest.mark.parametrize(("size", "hour"), [(50_000, 2), (200_000, 12), (200_001, 12), (300_000, 7)])
def test_a_cost_equals_that_of_genai_prices(model, size, hour):
    at = datetime(2026, 11, 3, hour, tzinfo=UTC)
    usage = Usage(input_tokens=size, cache_read_tokens=30_000, cache_write_tokens=5000, output_tokens=700)
    expected = float(calc_price(usage, model, genai_request_timestamp=at).total_price)
    own = ProviderUsage(input=size, cached=30_000, written=5000, output=700)
    assert find_prices(model, at=at, context=size).cost(own) == pytest.approx(expected)


def test_every_price_is_constant_within_a_tier_and_a_half_hour():
    starts, minutes = set(), set()
    for model in (model for provider in get_snapshot().providers for model in provider.models):
        for one in model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]:
            if isinstance(one.constraint, types.TimeOfDateConstraint):
                minutes |= {one.constraint.start_time.minute, one.constraint.end_time.minute}
            tiered = (price for price in vars(one.prices).values() if isinstance(price, types.TieredPrices))
            starts |= {tier.start for price in tiered for tier in price.tiers}
    assert starts <= set(TIERS)
    assert minutes == {0, 30}


def test_a_rewrite_and_a_report_of_usage_import_no_prices():
    script = """
import sys, pith
with pith.Client() as client:
    client.rewrite("Let me think. " * 50)
    event = {"code": "request", "id": "1", "sessionId": "s", "model": "gpt-5.6", "providerUsage": {"input": 9}}
    client.request("POST", "/v1/events", body={"events": [event]})
    assert "genai_prices" not in sys.modules
    assert client.request("GET", "/v1/stats")["money"]["cost"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "model", ["claude-opus-5-6", "claude-sonnet-5-6", "gpt-6.3-astra", "gpt-6.2-sol", "qwen3.8-max"]
)
def test_the_agents_default_models_have_a_price_and_a_window(model):
    prices = find_prices(model)
    assert 0 < prices.hit < prices.miss < prices.output
    assert find_window(model) >= 1_000_000


@pytest.mark.parametrize(
    ("model", "provider", "times_the_input"),
    [
        ("claude-opus-5-6", None, 2),
        ("anthropic/claude-sonnet-4.5", "openrouter", 2),
        ("gpt-6.3-astra", None, 2),
        ("deepseek-flash", None, 1),
        ("qwen3-coder-plus", None, 1.25),
    ],
)
def test_a_long_lived_cache_entry_has_its_own_price(model, provider, times_the_input):
    prices = find_prices(model, provider)
    assert prices.write_hour == pytest.approx(times_the_input * prices.miss)


@pytest.mark.parametrize(
    ("moment", "miss"),
    [
        ("2026-12-25T07:00Z", 1.32),  # a Friday
        ("2026-12-26T07:00Z", 0.66),
        ("2026-12-27T02:00Z", 0.66),
        ("2026-12-27T21:00-05:00", 1.32),  # Monday in Beijing
        ("2026-08-22T07:00Z", 1.32),  # the last Saturday with peak hours
        ("2026-07-01T07:00Z", 0.435),  # before there were any
    ],
)
def test_deepseek_has_peak_prices_only_on_the_days_that_have_peak_hours(moment, miss):
    assert find_prices("deepseek-v4-pro", at=datetime.fromisoformat(moment)).miss == miss


@pytest.mark.parametrize(
    ("model", "rate", "factor"),
    [
        ("claude-opus-5-6", "fast", 2),
        ("claude-opus-5-6", "us", 1.1),
        ("claude-opus-5-6", "fast+us", 2.2),
        ("gpt-6.3-astra", "priority", 2),
        ("deepseek-v3.2", "priority", 1),
    ],
)
def test_a_speed_and_a_region_change_the_price(model, rate, factor):
    usage = ProviderUsage(input=9000, cached=5000, written=3000, written_hour=1000, output=700)
    assert find_prices(model, rate=rate).cost(usage) == pytest.approx(factor * find_prices(model).cost(usage))
