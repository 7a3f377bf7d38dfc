"""What differs between model providers, as one table. Prices are not here: they come from genai-prices."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from pith.schema.models import GPT_BREAKPOINTS_FROM, model_version

_DAY = 24 * 3600


@dataclass(frozen=True)
class Provider:
    """How a provider treats earlier thinking, and how its cache works. The defaults are the safe guesses."""

    # The provider's id in genai-prices, where that has one.
    id: str
    name: str
    # Domains, or ":port" for a server that users run themselves.
    hosts: tuple[str, ...] = ()
    # A pattern for the names of the models that it makes, wherever they are served.
    models: str = ""
    # Whether a signature in the form of a UUID only names the message. Any other signature counts as real.
    signs_with_message_id: bool = False
    # Which earlier thinking reaches the model over chat completions. "current-turn" is what came after the user last
    # spoke, and "with-tools" is all of it, but only in a request that offers tools.
    reads_thinking: Literal["all", "with-tools", "current-turn", "none"] = "all"
    # An object of the request, a field of it, and the value with which it makes the provider read all thinking.
    reads_all_if: tuple[str, str, object] | None = None
    # A part of the URL's path under which it reads all thinking.
    reads_all_at: str | None = None
    ignored_fields: tuple[str, ...] = ()
    asks_for_unchanged_thinking: bool = False
    # Whether an answer that is sent back unchanged is read from the cache.
    caches_output: bool = False
    # How long an unused cache entry lasts at most. For a provider that does not say, a week is surely too long.
    cache_seconds: int = 7 * _DAY
    # Where the cache is read only at breakpoints: how many positions back a request can still find one.
    look_back: int | None = None

    def has_expired(self, last: float, now: float) -> bool:
        """Say whether the cache of a request at the time `last` is gone. 0 stands for no earlier request."""
        return bool(last and now - last > self.cache_seconds)


PROVIDERS = (
    # https://api-docs.deepseek.com/guides/thinking_mode and https://api-docs.deepseek.com/guides/kv_cache
    Provider(
        "deepseek",
        "DeepSeek",
        ("deepseek.com",),
        "deepseek",
        signs_with_message_id=True,
        reads_thinking="with-tools",
        caches_output=True,
        cache_seconds=3 * _DAY,  # "a few hours to a few days"
    ),
    # https://platform.claude.com/docs/en/build-with-claude/prompt-caching
    Provider("anthropic", "Anthropic", ("anthropic.com",), "claude", cache_seconds=300, look_back=20),
    # It reads only its own encrypted reasoning. Older models keep a cache entry for up to a day.
    Provider(
        "openai",
        "OpenAI",
        ("openai.com", "chatgpt.com"),
        r"gpt-\d|o[134]\b|codex",
        reads_thinking="none",
        cache_seconds=_DAY,
    ),
    Provider("google", "Google", ("googleapis.com",), "gemini", cache_seconds=_DAY),
    # https://docs.z.ai/guides/capabilities/thinking-mode
    Provider(
        "zhipuai",
        "GLM",
        ("z.ai", "bigmodel.cn"),
        "glm",
        reads_thinking="current-turn",
        reads_all_if=("thinking", "clear_thinking", False),
        reads_all_at="/coding/",
        asks_for_unchanged_thinking=True,
    ),
    Provider("moonshotai", "Kimi", ("moonshot.ai", "moonshot.cn", "kimi.com"), "kimi"),
    Provider("minimax", "MiniMax", ("minimax.io", "minimaxi.com", "minimax.chat", "minimaxi.chat"), "minimax"),
    Provider("alibaba", "Alibaba Cloud", ("aliyuncs.com",)),
    Provider("openrouter", "OpenRouter", ("openrouter.ai",)),
    Provider("ollama", "Ollama", ("ollama.com", ":11434"), ignored_fields=("reasoning_content",), caches_output=True),
)
UNKNOWN = Provider("unknown", "the provider")


def provider_at(host: str, port: int | None = None) -> Provider:
    """Find the provider that answers at an address."""
    for provider in PROVIDERS:
        if any(f".{host}".endswith(f".{name}") or name == f":{port}" for name in provider.hosts):
            return provider
    return UNKNOWN


def host_named(name: str, model: str) -> Provider:
    """Find a provider by an agent's name for it. Agents also say "openai" for any server that speaks that protocol."""
    named = (one for one in PROVIDERS if one.id in name.lower())
    return next((one for one in named if not one.models or one is maker_of(model)), UNKNOWN)


def maker_of(model: str) -> Provider:
    """Find the provider that makes a model, from a name such as "deepseek/deepseek-v4-pro"."""
    for provider in PROVIDERS:
        if provider.models and re.search(f"(?<![a-z0-9])(?:{provider.models})", model.lower()):
            return provider
    return UNKNOWN


def cache_rules(provider_id: str | None, model: str) -> Provider:
    """Find whose cache serves a request: the host's, or the model's maker's behind a gateway or an unknown host."""
    hosts = (one for one in PROVIDERS if one.id == provider_id and (one.models or one.caches_output))
    rules = next(hosts, None) or maker_of(model)
    if rules.id == "openai" and (found := model_version(model)) and found[1] >= GPT_BREAKPOINTS_FROM:
        return replace(rules, cache_seconds=1800, look_back=80)
    return rules
