"""Builds the request for a model call in the two HTTP protocols. Bedrock's is in bedrock.py."""

from collections.abc import Collection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pith.schema.providers import provider_at
from pith.schema.wire import Call
from pith.thinking.engine import THINKING_TOKENS

# The effort with which a request leaves the field out.
OMITTED = "omitted"
# The fields that a route may refuse, in the order in which its error message is searched for them. The request then
# uses max_completion_tokens, leaves out the temperature, adds no room for thinking to max_tokens, or asks for text.
QUIRKS = ("max_completion_tokens", "temperature", "max_tokens", "response_format")

_DISABLED = {"thinking": {"type": "disabled"}}
# Each provider has its own switch for thinking, and most ignore the others' in silence.
_THINKING_OFF: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("deepseek", "moonshotai", "zhipuai", "minimax"), _DISABLED),
    "alibaba": {"enable_thinking": False},
    "openrouter": {"reasoning": {"enabled": False}},
}


class ModelRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: dict[str, Any]


def openai_request(
    base: str, model: str, key: str | None, call: Call, effort: str, quirks: Collection[str]
) -> ModelRequest:
    provider = provider_at(urlsplit(base).hostname or "").id
    limit = "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"
    body: dict[str, Any] = {
        "model": model,
        "messages": [{"role": "system", "content": call.system}, {"role": "user", "content": call.prompt}],
        limit: max_tokens(call, effort, quirks),
    }
    if "temperature" not in quirks:
        body["temperature"] = call.temperature
    if (schema := call.answer_schema) and "response_format" not in quirks:
        body["messages"][-1]["content"] += f" {schema['description']}"
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "notes", "strict": True, "schema": schema},
        }
    if effort == "off":
        body |= _THINKING_OFF.get(provider, {"reasoning_effort": "none"})
    elif effort != OMITTED:
        body |= {"reasoning": {"effort": effort}} if provider == "openrouter" else {"reasoning_effort": effort}
    if provider == "minimax":
        body["reasoning_split"] = True  # Without it, the thinking arrives inside the answer.
    return ModelRequest(f"{base}/chat/completions", {"authorization": f"Bearer {key}"} if key else {}, body)


def anthropic_request(
    base: str, model: str, key: str | None, call: Call, effort: str, quirks: Collection[str]
) -> ModelRequest:
    body: dict[str, Any] = {
        "model": model,
        "system": call.system,
        "messages": [{"role": "user", "content": call.prompt}],
        "max_tokens": max_tokens(call, effort, quirks),
    }
    if "temperature" not in quirks:
        body["temperature"] = call.temperature
    if effort != OMITTED:
        body |= _DISABLED if effort == "off" else {"output_config": {"effort": effort}}
    headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return ModelRequest(f"{base}/v1/messages", headers, body)


def max_tokens(call: Call, effort: str, quirks: Collection[str]) -> int:
    """Add room for thinking, which counts against the limit, unless thinking is off."""
    return call.max_tokens + (0 if effort == "off" or "max_tokens" in quirks else THINKING_TOKENS)
