"""The agents that `pith wrap` knows. Each module says how to start one so that its requests go through the proxy.

These modules run before the agent starts, so they import nothing slow.
"""

from pathlib import PurePath

from pith.agents import claude, codex, opencode, pi, qwen
from pith.agents.launch import Agent

AGENTS = {
    agent.command: agent
    for agent in (
        Agent("opencode", "OpenCode", opencode.prepare),
        Agent("pi", "pi", pi.prepare),
        # These may list an MCP tool only after the model has searched for it.
        Agent("qwen", "Qwen Code", qwen.prepare, "tool", qwen.model),
        Agent("claude", "Claude Code", claude.prepare, "tool", claude.model),
        Agent("codex", "Codex", codex.prepare, "tool", codex.model, ("resume", "fork"), codex.window),
    )
}


def known_agent(command: str) -> Agent | None:
    """Find the agent that a command starts, also from a path or from a name such as claude.exe."""
    path = PurePath(command)
    return AGENTS.get(path.stem if path.suffix.lower() in (".exe", ".cmd", ".js") else path.name)
