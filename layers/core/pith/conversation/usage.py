"""Reads what a provider bills, in any wire format: a response's `usage`, and what the model sees of a request."""

import json
from collections import Counter

from pith.conversation.fields import Fields, fields, integer, objects, string
from pith.schema.usage import ProviderUsage

_MAX_COUNT = (2**31 - 1) // 4
SPEEDS = ("fast", "ultrafast", "priority", "flex")
# The fields of a request, beside its history, that become part of the prompt. `input` is there only as a lone prompt.
_PROMPT_FIELDS = ("system", "instructions", "tools", "functions", "input")
# Claude Code sends this line as a block of its system prompt. It changes with each request, and is for Anthropic only.
_BILLING_LINE = "x-anthropic-billing-header:"


def read_usage(usage: Fields) -> ProviderUsage | None:
    """Return None where the provider reported no input tokens, as some gateways do with an object of zeros."""
    if not (counts := _counts(usage))["input"]:
        return None
    # Anthropic leaves the tokens of a compaction out of its totals.
    compaction: Counter[str] = Counter()
    for one in objects(usage.get("iterations")):
        compaction.update(_counts(one) if one.get("type") == "compaction" else ())
    rate = rate_of(usage.get("speed"), usage.get("service_tier"), usage.get("inference_geo"))
    extra = {name: min(count, _MAX_COUNT) for name, count in compaction.items()}
    return ProviderUsage.model_validate(counts | {"rate": rate, "compaction": extra or None})


def rate_of(speed: object, tier: object, region: object) -> str | None:
    """Name what changes a request's price: a faster speed or tier, and inference in the US."""
    rates = [str(one) for one in (speed, tier) if one in SPEEDS][:1]
    return "+".join(rates + ["us"] * (region == "us")) or None


def prompt_text(request: Fields) -> str:
    """Give what the model sees of a request's fields beside the history, in a form that no other field can change."""
    texts = []
    for value in map(request.get, _PROMPT_FIELDS):
        texts.append(string(value))
        for part in (one for one in objects(value) if not one.get("defer_loading")):
            seen = {name: one for name, one in part.items() if name != "cache_control"}
            texts.append(string(part.get("text")) or json.dumps(seen, ensure_ascii=False, separators=(",", ":")))
    return "".join(text for text in texts if not text.startswith(_BILLING_LINE))


def _counts(usage: Fields) -> dict[str, int]:
    details = fields(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    given = usage | details
    for group in ("cache_creation", "cache_write_tokens_details", "completion_tokens_details", "output_tokens_details"):
        given = fields(given.get(group)) | given

    def first(*names: str) -> int:
        return next((count for name in names if 0 < (count := integer(given.get(name))) <= _MAX_COUNT), 0)

    cached = first("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    written = first("cache_write_tokens", "created_cache_tokens", "cache_creation_input_tokens")
    total = first("prompt_tokens", "input_tokens")
    if "prompt_tokens" not in usage and not details:  # Anthropic's count leaves out what the cache read and wrote
        total += cached + written
    output, reasoning = first("completion_tokens", "output_tokens"), first("reasoning_tokens")
    # xAI counts reasoning beside the output, and Gemini only in the total. Some gateways do that with the cache.
    rest = first("total_tokens") - total - output
    if reasoning > output or rest >= reasoning > 0:
        output += reasoning
    elif not reasoning and rest > 0 and rest not in (cached, written, cached + written):
        output += rest
    return {
        "input": total and max(total, cached + written),
        "cached": cached,
        "written": written,
        "written_hour": min(written, first("ephemeral_1h_input_tokens", "ttl_12h_tokens")),
        "output": output,
    }
