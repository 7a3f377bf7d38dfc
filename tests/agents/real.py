"""The real agents of .ci/agents, each set up as a user would have it, with a provider on loopback."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
KEY = "dummy-key"
MODEL = "deepseek-v4-pro"
# An MCP server of the user's own, which has to stay.
OWN_SERVER = [sys.executable, "-m", "pith", "mcp", "--only", "device_snapshot"]
_STDIO = {"command": OWN_SERVER[0], "args": OWN_SERVER[1:]}
# A run of passing tests, which are cut. Only a recall can show the model the name of the 71st.
# It waits before it ends, because on a busy machine Qwen Code can lose the output of a command that ends at once.
BUILD = """import time
for n in range(1, 141): print(f"ok {n} - module {n} builds as unit_{n * 7919 % 10007}", flush=True)
time.sleep(1.5)
"""
HIDDEN = f"unit_{71 * 7919 % 10007}"
_QUIET = {
    **{
        f"OPENCODE_DISABLE_{name}": "1"
        for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
    },
    **dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"], "1"),
    **dict.fromkeys(["DISABLE_ERROR_REPORTING", "PI_OFFLINE", "PI_SKIP_VERSION_CHECK"], "1"),
    "PI_TELEMETRY": "0",
}


@dataclass
class RealAgent:
    """`files` gives its settings for a base URL, by path under HOME. The calls give a tool's name and arguments."""

    files: Callable[[str], dict]
    run: list[str]
    resume: list[str]
    shell: Callable[[str], tuple]
    edit: Callable[[str, str, str], tuple]
    read: Callable[[str], tuple] | None = None
    recall_tool: str | None = None


def opencode_provider(url, key=KEY):
    model = {"reasoning": True, "interleaved": {"field": "reasoning_content"}}
    options = {"baseURL": f"{url}/v1", "apiKey": key}
    return {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {MODEL: model}}


def _opencode_files(url):
    config = {
        "$schema": "https://opencode.ai/config.json",
        "model": f"mine/{MODEL}",
        "provider": {"mine": opencode_provider(url)},
        "mcp": {"mine": {"type": "local", "command": OWN_SERVER}},
        "permission": {"*": "ask", "bash": "allow", "read": "allow", "edit": "allow"},
    }
    return {".config/opencode/opencode.json": config}


def _pi_files(url):
    # pi looks for deepseek.com anywhere in the base URL.
    return {
        ".pi/agent/models.json": {"providers": {"deepseek": {"baseUrl": f"{url}/deepseek.com"}}},
        ".pi/agent/auth.json": {"deepseek": {"type": "api_key", "key": KEY}},
        ".pi/agent/settings.json": {"defaultProvider": "deepseek", "defaultModel": MODEL},
    }


def _qwen_files(url):
    settings = {
        "$version": 4,
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False},
        "security": {"auth": {"selectedType": "openai"}},
        "env": {"MY_KEY": KEY},
        "model": {"name": MODEL},
        "modelProviders": {"openai": [{"id": MODEL, "baseUrl": f"{url}/v1", "envKey": "MY_KEY"}]},
        "mcpServers": {"mine": _STDIO},
        "tools": {"approvalMode": "default"},
        "permissions": {"allow": ["run_shell_command", "edit"]},
    }
    return {".qwen/settings.json": settings}


def _claude_files(url):
    variables = {"ANTHROPIC_BASE_URL": f"{url}/anthropic", "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_MODEL": MODEL}
    settings = {"env": variables, "permissions": {"defaultMode": "default", "allow": ["Bash", "Read", "Edit"]}}
    return {".claude/settings.json": settings, "mcp.json": {"mcpServers": {"mine": _STDIO}}}


def _codex_files(url):
    config = f"""
        model = "{MODEL}"
        model_provider = "mine"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        model_providers.mine = {{ name = "Mine", base_url = "{url}/v1", experimental_bearer_token = "{KEY}" }}
        [mcp_servers.mine]
        command = {json.dumps(OWN_SERVER[0])}
        args = {json.dumps(OWN_SERVER[1:])}
        required = true
    """
    return {".codex/config.toml": config}


def _codex_edit(path, old, new):
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
    return "exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"}


REAL_AGENTS = {
    "opencode": RealAgent(
        _opencode_files,
        ["run"],
        ["run", "-c"],
        lambda command: ("bash", {"command": command, "description": "Run it"}),
        lambda path, old, new: ("edit", {"filePath": path, "oldString": old, "newString": new}),
        lambda path: ("read", {"filePath": path}),
        "pith_wrap_pith_recall",
    ),
    "pi": RealAgent(
        _pi_files,
        ["-p"],
        ["-c", "-p"],
        lambda command: ("bash", {"command": command}),
        lambda path, old, new: ("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}),
    ),
    "qwen": RealAgent(
        _qwen_files,
        ["-p"],
        ["-c", "-p"],
        lambda command: ("run_shell_command", {"command": command}),
        lambda path, old, new: ("edit", {"file_path": path, "old_string": old, "new_string": new}),
        lambda path: ("read_file", {"file_path": path}),
        "mcp__pith_wrap__pith_recall",
    ),
    "claude": RealAgent(
        _claude_files,
        ["--mcp-config", "../mcp.json", "-p"],
        ["--mcp-config", "../mcp.json", "-c", "-p"],
        lambda command: ("Bash", {"command": command}),
        lambda path, old, new: ("Edit", {"file_path": path, "old_string": old, "new_string": new}),
        lambda path: ("Read", {"file_path": path}),
        "mcp__pith_wrap__pith_recall",
    ),
    "codex": RealAgent(
        _codex_files,
        ["exec", "-c", 'model_verbosity="low"', "--skip-git-repo-check"],
        ["exec", "--skip-git-repo-check", "resume", "--last"],
        lambda command: ("exec_command", {"cmd": command}),
        _codex_edit,
        None,
        "mcp__pith_wrap.pith_recall",
    ),
}


class Desk:
    """A fresh HOME with a project in it. `pith` is not on its PATH."""

    def __init__(self, home, provider, files):
        self.project = home / "project"
        self.project.mkdir(parents=True)
        self.files = {
            home / name: content if isinstance(content, str) else json.dumps(content) for name, content in files.items()
        }
        for path, content in self.files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        packages = TOOLS / "agents" / "node_modules"
        ripgrep = next(packages.glob("@openai/codex-*/vendor/*/codex-path"))
        folders = [packages / ".bin", TOOLS / "node" / "bin", ripgrep, "/usr/bin", "/bin"]
        self.variables = {
            **_QUIET,
            "HOME": str(home),
            "PWD": str(self.project),
            "PATH": os.pathsep.join(map(str, folders)),
            "PITH_HOME": os.environ["PITH_HOME"],
            # Whatever else an agent asks for, such as OpenCode's package for plugins, is refused on this machine.
            "HTTPS_PROXY": provider.url,
            "npm_config_registry": provider.url,
        }

    def wrap(self, *arguments):
        return self.run(sys.executable, "-m", "pith", "wrap", *arguments)

    def run(self, *command):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 200}
        ended = subprocess.run(command, cwd=self.project, env=self.variables, **options)
        assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-4000:]
        return ended
