"""Finds the logs of agents, where each keeps them or where its variables say, and reads them. Nothing is written."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pith.base.errors import PithError
from pith.base.files import folder_in
from pith.conversation.fields import fields
from pith.transcripts.codex import parent_of

AGENT_NAMES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "pi": "pi",
    "opencode": "OpenCode",
    "qwen": "Qwen Code",
    "gemini": "Gemini CLI",
    "dsh": "DeepSeek Harness",
}
# The name of a rollout of Codex ends with its session's id.
_ID_CHARS = 36
_LOG_SUFFIXES = (".jsonl", ".ndjson", ".json", ".zstd", ".zst", ".gz", ".db", ".traj", ".txt")


class Log(NamedTuple):
    """A file, or one `session` in OpenCode's database. `changed` is in seconds since the epoch."""

    path: Path
    agent: str = ""
    session: str = ""
    size: int = 0
    changed: float = 0

    @property
    def name(self) -> str:
        return f"{self.path}#{self.session}" if self.session else str(self.path)

    def read(self) -> bytes:
        """Give the content, which for a database's session is what `opencode export` would print. Raises PithError."""
        if not self.session:
            try:
                return self.path.read_bytes()
            except OSError as error:
                raise PithError("unreadable-file", f"{self.path}: {error.strerror}") from None
        with _database(self.path) as database:
            query = "SELECT parent_id, title, version, directory FROM session WHERE id = ?"
            about = next(database.execute(query, (self.session,)), ("",) * 4)
            info = dict(zip(("parentID", "title", "version", "directory"), about, strict=True), id=self.session)
            rows = database.execute(
                "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (self.session,)
            )
            messages = {name: {"info": json.loads(data) | {"id": name}, "parts": []} for name, data in rows}
            for name, data in database.execute(
                "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (self.session,)
            ):
                messages.get(name, {"parts": []})["parts"].append(json.loads(data))
        return json.dumps({"info": info, "messages": list(messages.values())}).encode()


def places(agent: str) -> list[tuple[Path, str]]:
    """Give the folders in which an agent keeps its logs, each with the pattern of their paths."""
    match agent:
        case "claude":
            homes = {folder_in("CLAUDE_CONFIG_DIR", default) for default in ("~/.claude", "~/.config/claude")}
            return [(home / "projects", "**/*.jsonl") for home in sorted(homes)]
        case "codex":
            home = folder_in("CODEX_HOME", "~/.codex")
            return [(home / name, "**/*.jsonl*") for name in ("sessions", "archived_sessions")]
        case "pi":
            usual = folder_in("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"
            return [(folder_in("PI_CODING_AGENT_SESSION_DIR", str(usual)), "**/*.jsonl")]
        case "opencode":
            file = (
                folder_in("XDG_DATA_HOME", "~/.local/share")
                / "opencode"
                / (os.environ.get("OPENCODE_DB") or "opencode*.db")
            )
            return [(file.parent, file.name)]
        case "qwen":
            home = folder_in("QWEN_RUNTIME_DIR", str(folder_in("QWEN_HOME", "~/.qwen")))
            return [(home / "projects", f"*/{name}/**/*.jsonl") for name in ("chats", "subagents")]
        case "gemini":
            return [(folder_in("GEMINI_CLI_HOME", "~") / ".gemini/tmp", "*/chats/**/*.json*")]
    return [(folder_in("DSH_HOME", "~/.dsh"), "sessions/**/*.jsonl*")]


def discover(agents: list[str], since: float, problems: list[str]) -> list[Log]:
    """List the logs of these agents that have changed since a time. What cannot be opened is added to `problems`.

    An original comes before its copies. So that those can be told, the parent of a fork in Codex comes at any age.
    """
    paths = ((agent, path) for agent in agents for folder, pattern in places(agent) for path in folder.glob(pattern))
    ordered = sorted(paths, key=lambda one: (one[0], one[1].name.startswith("agent-"), one[1].name, one[1]))
    found, parents = [], set()
    for agent, path in reversed(ordered):
        for log in reversed(logs_at(path, problems, agent)):
            if log.changed >= since or path.name.partition(".jsonl")[0][-_ID_CHARS:] in parents:
                found.append(log)
                if agent == "codex":
                    parents.add(_parent_in(path))
    return found[::-1]


def _parent_in(rollout: Path) -> str:
    with suppress(OSError, ValueError, RecursionError), rollout.open("rb") as file:
        return parent_of(fields(fields(json.loads(file.readline())).get("payload")))
    return ""


def logs_under(folder: Path, problems: list[str]) -> list[Log]:
    """List the files in a folder, at any depth, that may be logs by their names."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _LOG_SUFFIXES)
    return [log for path in paths for log in logs_at(path, problems)]


def logs_at(path: Path, problems: list[str], agent: str = "") -> list[Log]:
    """Give the log in a file, or the sessions in a database."""
    if path.suffix != ".db":
        with suppress(OSError):  # It was deleted meanwhile, or is a dead link.
            if (status := path.stat()).st_size and path.is_file():
                return [Log(path, agent, "", status.st_size, status.st_mtime)]
        return []
    query = "SELECT session_id, count(*), max(time_updated) FROM message GROUP BY session_id ORDER BY min(rowid)"
    try:
        with _database(path) as database:
            # A message has a few kilobytes, which is near enough for showing progress.
            return [Log(path, "opencode", name, 4000 * count, ms / 1000) for name, count, ms in database.execute(query)]
    except PithError as error:
        problems.append(error.message)
        return []


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        # Opening a database that nobody has open would otherwise leave two files beside it.
        how = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True)) as database:
            yield database
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise PithError("unreadable-file", f"{path}: not a readable store of OpenCode ({error})") from None
