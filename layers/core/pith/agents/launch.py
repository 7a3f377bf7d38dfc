"""What an agent's module is given and what it returns, and the helpers that those modules share."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pith.base.errors import PithError
from pith.base.textfile import read_text

# -P keeps a folder named pith in the agent's project from being imported.
PITH_COMMAND = (sys.executable, "-P", "-m", "pith")
# Not "pith", which the user may have taken for a `pith mcp` with all its tools.
MCP_NAME = "pith_wrap"
RECALL_TOOL = "pith_recall"
MCP_COMMAND = (*PITH_COMMAND, "mcp", "--only", RECALL_TOOL)

# Chooses the upstream's base URL from a request's headers.
ChooseUpstream = Callable[[Mapping[str, str]], str]


@dataclass(frozen=True)
class Invocation:
    """The run that the user asked for."""

    arguments: Sequence[str]
    variables: Mapping[str, str]
    proxy_url: str
    # A private folder that is deleted after the run.
    scratch: Path
    # The user's --upstream.
    upstream: str | None = None
    gives_recall: bool = True
    # The folder in which the agent starts.
    project: Path = field(default_factory=Path.cwd)
    # The extension to load for this run. There is none where it is installed already.
    extension: Path | None = None
    uses_proxy: bool = True

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.variables.get(variable) or default).expanduser()

    def write_json(self, name: str, value: object) -> str:
        """Write a file for this run, and return its path. On a full disk, return the JSON, which agents take too."""
        path = self.scratch / name
        try:
            path.write_text(json.dumps(value), encoding="utf-8")
        except OSError:
            return json.dumps(value)
        return str(path)


@dataclass(frozen=True)
class Launch:
    """How to start the agent: all of its arguments, the variables to add, and the proxy's upstream, if any."""

    arguments: Sequence[str]
    upstream: str | ChooseUpstream | None
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    command: str
    name: str
    prepare: Callable[[Invocation], Launch]
    # How it fetches originals. With "detect", the proxy looks in each request for pith_recall, or else for a shell.
    recall: Literal["tool", "detect"] = "detect"
    # Gives the model that a run will start with, or "" where the agent's settings do not show it.
    model: Callable[[Invocation], str] = lambda _: ""
    # The arguments by which it goes on with an earlier session.
    resumes: tuple[str, ...] = ("--continue", "-c", "--resume", "-r", "--session", "-s")
    window: Callable[[Invocation], int | None] = lambda _: None


def find_options(arguments: Sequence[str], *names: str) -> Iterator[tuple[str, slice]]:
    """Give each value of an option, and where it stands. It may be written `--name V`, `--name=V`, `-n V` or `-nV`."""
    for place, argument in enumerate(arguments):
        if argument == "--":
            return
        for name in names:
            if argument == name and place + 1 < len(arguments):
                yield arguments[place + 1], slice(place, place + 2)
            elif argument.startswith(f"{name}=") or (len(name) == 2 and argument[:2] == name != argument):
                yield argument[len(name) :].removeprefix("="), slice(place, place + 1)


def last_option(arguments: Sequence[str], *names: str) -> str | None:
    values = [value for value, _ in find_options(arguments, *names)]
    return values[-1] if values else None


def parse_settings(text: str, source: object, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """Parse an agent's settings. A fault is an error, since a guess could send a key to the wrong host."""
    try:
        settings = parse(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise PithError("bad-agent-settings", f"{source} cannot be read: {error}; fix it and run again") from None
    if not isinstance(settings, dict):
        raise PithError("bad-agent-settings", f"{source} must hold an object; fix it and run again")
    return settings


def read_settings(path: Path, parse: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """Read a settings file. One that does not exist is empty."""
    return parse_settings(read_text(path), path, parse) if path.is_file() else {}


def json_option(arguments: Sequence[str], name: str) -> tuple[dict[str, Any], list[str]]:
    """Take out an option that holds JSON or names a JSON file. Return its settings, and the other arguments."""
    found, rest = list(find_options(arguments, name)), list(arguments)
    for _, place in reversed(found):
        del rest[place]
    value = found[-1][0] if found else "{}"
    if value.lstrip().startswith("{"):
        return parse_settings(value, name), rest
    return parse_settings(read_text(Path(value)), value), rest


def setting(settings: object, *keys: str) -> Any:
    """Find a nested value, or None."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def merged(settings: Mapping[str, Any], additions: Mapping[str, Any]) -> dict[str, Any]:
    """Add to settings: objects are merged, lists are joined, and any other value is replaced."""
    result = dict(settings)
    for key, new in additions.items():
        old = result.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            result[key] = merged(old, new)
        else:
            result[key] = old + new if isinstance(old, list) and isinstance(new, list) else new
    return result


def needs_upstream(reason: str) -> PithError:
    return PithError("no-upstream", f"{reason}; give the provider's base URL with --upstream")
