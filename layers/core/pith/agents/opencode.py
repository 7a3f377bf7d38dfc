"""OpenCode gets the hook as a plugin, by the variable that it merges over its settings files."""

import json
from typing import Any

from pith.agents.hook import HOOKS, launch_with_hook
from pith.agents.launch import (
    MCP_COMMAND,
    MCP_NAME,
    RECALL_TOOL,
    Invocation,
    Launch,
    merged,
    parse_settings,
)
from pith.base.errors import PithError

_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_RETRIES = "npm_config_fetch_retries"


def prepare(run: Invocation) -> Launch:
    if "--pure" in run.arguments or run.variables.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise PithError("cannot-wrap", "--pure and OPENCODE_PURE turn off the plugin that pith wrap needs; drop them")
    additions: dict[str, Any] = {"plugin": [file.as_uri() for file in (HOOKS / "opencode.mjs", run.extension) if file]}
    if run.gives_recall:
        additions["mcp"] = {MCP_NAME: {"type": "local", "command": MCP_COMMAND}}
        additions["permission"] = {f"{MCP_NAME}_{RECALL_TOOL}": "allow"}
    variables = {_VARIABLE: json.dumps(merged(_users_own(run), additions))}
    if not any(name.lower() == _RETRIES for name in run.variables):
        # Before it loads a plugin, OpenCode waits for its own npm install. Offline, the retries take over a minute.
        variables |= {_RETRIES: "0", "PITH_WRAP_UNSET": _RETRIES}
    return launch_with_hook(run, run.arguments, variables)


def _users_own(run: Invocation) -> dict[str, Any]:
    if not (text := run.variables.get(_VARIABLE)):
        return {}
    import json5

    settings = parse_settings(text, _VARIABLE, json5.loads)
    if isinstance(settings.get("permission"), str):
        settings["permission"] = {"*": settings["permission"]}
    return settings
