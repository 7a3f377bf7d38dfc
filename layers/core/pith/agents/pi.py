"""pi gets the hook as an extension. Pith's own extension gives it the recall tool."""

from pith.agents.hook import HOOKS, launch_with_hook
from pith.agents.launch import Invocation, Launch

# pi knows these only as its first argument. They call no model.
_SUBCOMMANDS = {"install", "remove", "uninstall", "update", "list", "config", "mcp", "auth"}


def prepare(run: Invocation) -> Launch:
    is_subcommand = bool(run.arguments) and run.arguments[0] in _SUBCOMMANDS
    files = [] if is_subcommand else filter(None, (HOOKS / "pi.mjs", run.extension))
    return launch_with_hook(run, [*(word for file in files for word in ("--extension", str(file))), *run.arguments], {})
