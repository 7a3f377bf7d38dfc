"""Qwen Code gets the hook by NODE_OPTIONS, and the MCP server by --mcp-config."""

import json

from pith.agents.hook import HOOKS, launch_with_hook
from pith.agents.launch import (
    MCP_COMMAND,
    MCP_NAME,
    Invocation,
    Launch,
    json_option,
    last_option,
    merged,
)


def prepare(run: Invocation) -> Launch:
    hook = json.dumps(str(HOOKS / "qwen.cjs"), ensure_ascii=False)
    variables = {"NODE_OPTIONS": f"{run.variables.get('NODE_OPTIONS', '')} --require {hook}".strip()}
    if run.upstream:
        # Without a base URL it would shape its requests for its default provider.
        variables["OPENAI_BASE_URL"] = run.upstream
    if not run.gives_recall:
        return launch_with_hook(run, run.arguments, variables)
    given, arguments = json_option(run.arguments, "--mcp-config")
    server = {"command": MCP_COMMAND[0], "args": MCP_COMMAND[1:], "trust": True}
    servers = merged(given.get("mcpServers", given), {MCP_NAME: server})
    config = run.write_json("mcp.json", {"mcpServers": servers})
    return launch_with_hook(run, ["--mcp-config", config, *arguments], variables)


def model(run: Invocation) -> str:
    return last_option(run.arguments, "-m", "--model") or run.variables.get("OPENAI_MODEL", "")
