"""pi gets the hook as an extension. It recalls by the shell, which adds no tool to its requests."""

from pith.agents.hook import HOOKS, launch_with_hook
from pith.agents.launch import Invocation, Launch

# pi knows these only as its first argument. They call no model.
_SUBCOMMANDS = {"install", "remove", "uninstall", "update", "list", "config", "mcp", "auth"}


def prepare(run: Invocation) -> Launch:
    is_subcommand = bool(run.arguments) and run.arguments[0] in _SUBCOMMANDS
    extension = [] if is_subcommand else ["--extension", str(HOOKS / "pi.mjs")]
    return launch_with_hook(run, [*extension, *run.arguments], {})
