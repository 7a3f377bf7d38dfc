"""Finds the MCP servers and the tools that an agent offers its model, and that the model never called."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import json5

from pith.agents.launch import read_settings, setting
from pith.audit.report import Advice
from pith.audit.scan import Scan
from pith.base.errors import PithError
from pith.base.files import folder_in
from pith.billing.prices import dollars
from pith.transcripts.discovery import AGENT_NAMES

# Claude Code cannot work without these, and Pith cuts nothing without its own.
_NEEDED = re.compile(r"Bash|PowerShell|Read|Edit|Write|Grep|Glob|ToolSearch|.*pith_(recall|search)")


class _Servers(NamedTuple):
    """Where an agent lists its MCP servers, and how to take one away."""

    variable: str
    default: str
    file: str
    key: str
    parse: Callable[[str], Any]
    how: str


_MCP_SERVERS = {
    "claude": _Servers("CLAUDE_CONFIG_DIR", "~", ".claude.json", "mcpServers", json.loads, "claude mcp remove {name}"),
    "codex": _Servers("CODEX_HOME", "~/.codex", "config.toml", "mcp_servers", tomllib.loads, "codex mcp remove {name}"),
    "qwen": _Servers("QWEN_HOME", "~/.qwen", "settings.json", "mcpServers", json5.loads, "qwen mcp remove {name}"),
    "opencode": _Servers(
        "XDG_CONFIG_HOME",
        "~/.config",
        "opencode/opencode.json*",
        "mcp",
        json5.loads,
        'Set "enabled": false for {name} under "mcp" in opencode.json',
    ),
}


def unused(found: Scan, agent: str, least: float) -> Iterator[Advice]:
    """Give the advice on unused servers, and that on other unused tools if it saves at least `least`."""
    called = {tool for (tool,) in found.table("called", agent)}
    # What each definition cost, for those that a log shows. Only Claude Code's logs show any.
    costs = {tool: cost for (tool,), cost in found.table("offered", agent).items() if tool not in called}
    configured = _configured(agent, {folder for _, folder in found.table("cost", agent)})
    if servers := sorted(name for name in configured if not any(_is_of(name, tool) for tool in called)):
        saves = sum(costs.pop(tool) for tool in list(costs) if any(_is_of(name, tool) for name in servers))
        what = f"Remove the MCP servers that {AGENT_NAMES[agent]} never called: {', '.join(servers)}."
        if not saves:
            rate = dollars(found.sums["thousand", agent])
            what += f" The logs do not show their size. Each 1,000 tokens that they add to the prompt cost you {rate}."
        how = "; ".join(_MCP_SERVERS[agent].how.format(name=shlex.quote(name)) for name in servers)
        yield Advice(what=what, saves=saves, how=how)
    tools = sorted((tool for tool in costs if not _NEEDED.fullmatch(tool)), key=lambda tool: -costs[tool])
    if (saves := sum(costs[tool] for tool in tools)) >= least:
        what = f"Turn off the tools that {AGENT_NAMES[agent]} never called, unless you want them later."
        how = f'Add {json.dumps(tools)[1:-1]} to "deny" under "permissions" in ~/.claude/settings.json'
        yield Advice(what=what, saves=saves, how=how)


def _configured(agent: str, folders: set[str]) -> Iterator[str]:
    if not (where := _MCP_SERVERS.get(agent)):
        return
    files = list(folder_in(where.variable, where.default).glob(where.file))
    files += [Path(folder, ".mcp.json") for folder in folders if agent == "claude" and os.path.isabs(folder)]
    tables = []
    for file in files:
        with suppress(PithError, OSError):
            settings = read_settings(file, where.parse)
            tables += [settings.get(where.key), *(setting(settings, "projects", one, where.key) for one in folders)]
    servers = {name: server for table in tables if isinstance(table, dict) for name, server in table.items()}
    yield from (name for name, server in servers.items() if setting(server, "enabled") is not False)


def _is_of(server: str, tool: str) -> bool:
    return _plain(tool).removeprefix("mcp_").startswith(f"{_plain(server)}_")


def _plain(name: str) -> str:
    """Agents differ in how they write a server's name into those of its tools."""
    return re.sub(r"[\W_]+", "_", name.lower())
