"""Finds what keeps an agent from loading the extension. The agent itself would say nothing."""

import re
import subprocess
from contextlib import suppress

from pith.agents.launch import read_settings
from pith.base.errors import PithError
from pith.base.files import folder_in

# https://code.claude.com/docs/en/plugins/mods/overview
_CLAUDE_FROM = (2, 1, 287)


def obstacle(agent: str) -> tuple[str, str] | None:
    """Give the obstacle and its fix, if one is known."""
    if agent != "claude":
        return None
    settings = folder_in("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json"
    with suppress(PithError):
        if read_settings(settings).get("disableAllHooks") is True:
            return f'Claude Code loads no extension, since {settings} has "disableAllHooks".', "Remove that setting."
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output([agent, "--version"], stdin=subprocess.DEVNULL, timeout=30)
        if (version := tuple(map(int, re.findall(rb"\d+", printed)[:3]))) and version < _CLAUDE_FROM:
            least = ".".join(map(str, _CLAUDE_FROM))
            return f"Claude Code loads the extension only from version {least}.", "Run: claude update"
    return None
