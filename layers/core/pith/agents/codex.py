"""Starts Codex behind the proxy. Only its provider's base URL changes, so `codex resume` lists the same sessions."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pith.agents.launch import (
    MCP_COMMAND,
    MCP_NAME,
    Invocation,
    Launch,
    find_options,
    last_option,
    merged,
    needs_upstream,
    read_settings,
    setting,
)
from pith.base.errors import PithError

_WINDOW = 272_000
_LOCAL_PROVIDERS = ("ollama", "lmstudio")
# Codex gives an MCP server only the variables that are named for it.
_FOR_PITH = ("PITH_", "AWS_", "XDG_", "PYTHON", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def prepare(run: Invocation) -> Launch:
    config = _config(run)
    provider = str(config.get("model_provider", "openai"))
    changes: dict[str, Any] = {}
    variables = {}
    if "--oss" in run.arguments or provider in _LOCAL_PROVIDERS:
        own = run.variables.get("CODEX_OSS_BASE_URL")
        if not (own or run.upstream):
            raise needs_upstream("Codex's settings do not name the local server")
        variables["CODEX_OSS_BASE_URL"] = run.proxy_url
    elif provider == "amazon-bedrock":
        raise PithError("cannot-wrap", "Codex's provider is amazon-bedrock, and the proxy does not speak that API")
    elif provider == "openai":
        own = config.get("openai_base_url")
        changes["openai_base_url"] = run.proxy_url
    elif isinstance(table := setting(config, "model_providers", provider), dict) and "." not in provider:
        own = table.get("base_url")
        changes[f"model_providers.{provider}.base_url"] = run.proxy_url
        if ".azure." in str(run.upstream or own):
            # Codex knows Azure by its host, or else by this name.
            changes[f"model_providers.{provider}.name"] = "Azure"
    else:
        message = (
            f"Codex's provider {provider!r} must be in [model_providers] of its config.toml, with no dot in its id"
        )
        raise PithError("cannot-wrap", message)

    if run.gives_recall:
        server = {
            "command": MCP_COMMAND[0],
            "args": MCP_COMMAND[1:],
            "env_vars": sorted(name for name in run.variables if name.upper().startswith(_FOR_PITH)),
            "default_tools_approval_mode": "approve",
            # Otherwise Codex starts without the tool and adds it later, which changes the cached prefix.
            "required": True,
            "startup_timeout_sec": 60,
        }
        changes |= {f"mcp_servers.{MCP_NAME}.{key}": value for key, value in server.items()}

    # They follow the user's last -c, because the options after a subcommand replace those before it.
    end = max((place.stop for _, place in find_options(run.arguments, "-c", "--config")), default=0)
    options = [word for key, value in changes.items() for word in ("-c", f"{key}={_toml(value)}")]
    arguments = [*run.arguments[:end], *options, *run.arguments[end:]]
    return Launch(arguments, run.upstream or (str(own) if own else _by_sign_in), variables)


def model(run: Invocation) -> str:
    """Give the model that is named, or else a name that stands for Codex's default, which is the newest GPT."""
    default = "" if "--oss" in run.arguments else "gpt"
    return last_option(run.arguments, "-m", "--model") or str(_config(run).get("model", default))


def window(run: Invocation) -> int:
    """Give the tokens that Codex lets a request have, which is 95% of a window that it sets itself."""
    tokens = _config(run).get("model_context_window")
    return (tokens if isinstance(tokens, int) else _WINDOW) * 95 // 100


def _by_sign_in(headers: Mapping[str, str]) -> str:
    """Choose as Codex does where no base URL is set. Only a ChatGPT sign-in sends this header."""
    return "https://chatgpt.com/backend-api/codex" if "chatgpt-account-id" in headers else "https://api.openai.com/v1"


def _config(run: Invocation) -> dict[str, Any]:
    """Merge Codex's settings. A project's own file is left out, since Codex takes no provider from it."""
    home = run.folder("CODEX_HOME", "~/.codex")
    files = [Path("/etc/codex/config.toml")]
    if "--ignore-user-config" not in run.arguments:
        files.append(home / "config.toml")
    if profile := last_option(run.arguments, "-p", "--profile"):
        files.append(home / f"{profile}.config.toml")
    config: dict[str, Any] = {}
    for file in files:
        config = merged(config, read_settings(file, tomllib.loads))
    for override, _ in find_options(run.arguments, "-c", "--config"):
        config = merged(config, _read_override(override))
    return config


def _read_override(override: str) -> dict[str, Any]:
    """Read `a.b=value`, where a value that is not TOML is a string."""
    path, _, text = override.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip().strip("\"'")
    for key in reversed(path.strip().split(".")):
        value = {key: value}
    return dict(value)


def _toml(value: object) -> str:
    """Write a value as TOML. These JSON values are valid TOML while no character is escaped as a surrogate pair."""
    return json.dumps(value, ensure_ascii=False)
