"""Starts Claude Code for one run. A proxy's URL is set by --settings, since a settings file beats the variable."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pith.agents.launch import (
    MCP_COMMAND,
    MCP_NAME,
    RECALL_TOOL,
    Invocation,
    Launch,
    json_option,
    last_option,
    merged,
    needs_upstream,
    read_settings,
    setting,
)
from pith.base.errors import PithError

_BASE_URL = "ANTHROPIC_BASE_URL"
_DEFAULT = "https://api.anthropic.com"
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}


def prepare(run: Invocation) -> Launch:
    options = ["--plugin-dir", str(run.extension)] if run.extension else []
    if not run.uses_proxy:
        return Launch([*options, *run.arguments], None)
    given, arguments = json_option(run.arguments, "--settings")
    in_force = _variables_of(_settings(run))
    _check_reachable(in_force)
    upstream = run.upstream or str(in_force.get(_BASE_URL) or _DEFAULT)

    variables = {_BASE_URL: run.proxy_url}
    additions: dict[str, Any] = {"env": variables}
    if run.gives_recall:
        additions["permissions"] = {"allow": [f"mcp__{MCP_NAME}__{RECALL_TOOL}"]}
        servers = {MCP_NAME: {"command": MCP_COMMAND[0], "args": MCP_COMMAND[1:], "alwaysLoad": True}}
        options += ["--mcp-config", run.write_json("mcp.json", {"mcpServers": servers})]
    # Last, because --mcp-config takes every word up to the next option.
    options += ["--settings", run.write_json("settings.json", merged(given, additions))]
    return Launch([*options, *arguments], upstream, variables)


def model(run: Invocation) -> str:
    """Give the model that is named. An alias such as "opus" stands for the newest, unless a variable maps it."""
    settings = _settings(run)
    variables = _variables_of(settings)
    name = str(last_option(run.arguments, "--model") or variables.get("ANTHROPIC_MODEL") or settings.get("model") or "")
    alias = name.removesuffix("[1m]")
    aliases = ["opus", "sonnet"] if alias in ("", "default", "best", "opusplan") else [alias]
    mapped = (variables.get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") for alias in aliases)
    return str(next(filter(None, mapped), aliases[0]))


def _settings(run: Invocation) -> dict[str, Any]:
    """Merge the settings, with the environment as the weakest source of `env`."""
    in_force: dict[str, Any] = {"env": dict(run.variables)}
    for settings in (*_settings_files(run), json_option(run.arguments, "--settings")[0]):
        in_force = merged(in_force, settings | {"env": _variables_of(settings)})
    return in_force


def _settings_files(run: Invocation) -> Iterator[dict[str, Any]]:
    """Read the user's and the project's settings, the weakest first."""
    sources = last_option(run.arguments, "--setting-sources")
    state = read_settings(run.folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json")
    yield state
    if sources is None or "user" in sources:
        yield read_settings(run.folder("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json")
    for source, name in {"project": "settings.json", "local": "settings.local.json"}.items():
        if sources is None or source in sources:
            path = run.project / ".claude" / name
            settings = read_settings(path)
            if _BASE_URL in _variables_of(settings) and not (run.upstream or _is_trusted(run, state)):
                raise needs_upstream(f"{path} sets {_BASE_URL}, but you have not told Claude Code to trust this folder")
            yield settings


def _is_trusted(run: Invocation, state: dict[str, Any]) -> bool:
    """Tell whether Claude Code would follow this project's base URL: after its trust dialog, or with --print."""
    here = run.project
    accepted = (setting(state, "projects", one.as_posix(), "hasTrustDialogAccepted") for one in (here, *here.parents))
    return here == Path.home() or "-p" in run.arguments or "--print" in run.arguments or any(accepted)


def _check_reachable(in_force: dict[str, Any]) -> None:
    managed = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"), "managed-settings.json")
    if _BASE_URL in _variables_of(read_settings(managed)):
        raise PithError("cannot-wrap", f"{managed} fixes {_BASE_URL}, so Claude Code cannot use a proxy")
    for cloud in (f"CLAUDE_CODE_USE_{name}" for name in _CLOUDS):
        if str(in_force.get(cloud, "")).lower() in ("1", "true", "yes", "on"):
            raise PithError("cannot-wrap", f"{cloud} is set, and the proxy does not speak that API; unset it")


def _variables_of(settings: dict[str, Any]) -> dict[str, Any]:
    variables = settings.get("env")
    return variables if isinstance(variables, dict) else {}
