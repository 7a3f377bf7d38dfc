"""Works out, on the user's own sessions, what each remedy would have saved."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import json5

from pith.agents.extension.install import EXTENSIONS
from pith.agents.launch import read_settings, setting
from pith.audit.report import Advice
from pith.audit.scan import Scan, workers
from pith.base.errors import PithError
from pith.base.files import folder_in
from pith.billing.prices import dollars
from pith.replay.billing import Arm
from pith.replay.options import Lifetime, ReplayOptions
from pith.replay.report import RAW, replay
from pith.schema.models import binds_history
from pith.transcripts import read_transcript
from pith.transcripts.discovery import AGENT_NAMES, Log

# A remedy is worth the user's time only above this share of its agent's bill.
_MIN_SHARE = 0.01
# Only the start of a longer log is replayed, which understates the saving.
_REPLAYED_BYTES = 4_000_000
_LIFETIME_SETTINGS = {
    ("claude", "main"): 'Set "promptCacheTtl": "{lifetime}" in ~/.claude/settings.json',
    ("claude", "subagents"): 'Set "subagentPromptCacheTtl": "{lifetime}" in ~/.claude/settings.json',
    ("pi", "main"): "export PI_CACHE_RETENTION={retention}",
}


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


def advise(found: Scan, *, checks_servers: bool) -> tuple[list[Advice], float]:
    """Give the remedies, the largest saving first, and what they would save together."""
    advice, together = [], 0.0
    for agent in sorted({agent for agent, *_ in found.table("cost")}):
        if cost := sum(found.table("cost", agent).values()):
            priced, saves = _priced(found, agent, cost)
            together += saves
            advice += [*priced, *(_unused_servers(found, agent) if checks_servers else ())]
    return sorted(advice, key=lambda one: -one.saves), together


def _priced(found: Scan, agent: str, cost: float) -> tuple[list[Advice], float]:
    """Give the remedies for one agent that are worth its user's time, and what they would save together."""
    least = _MIN_SHARE * cost
    lifetimes = {case: one for case, one in _lifetimes(found, agent) if one.saves >= least}
    advice, saves = list(lifetimes.values()), sum(one.saves for one in lifetimes.values())
    is_installed = agent in EXTENSIONS and EXTENSIONS[agent].saved_settings()
    if agent == "gemini" or is_installed or (share := _replayed_share(found, agent, None)) < _MIN_SHARE:
        return advice, saves
    pith = _pith(found, agent, share * cost)
    # Pith saves most where the cache expires, so its share depends on the lifetime.
    if main := next((case for case in lifetimes if case[0] == "main"), None):
        share = _replayed_share(found, agent, main[1])
    together = saves + share * (cost - saves)
    if main and together < pith.saves:
        what = f"{advice[0].what} Do this only without Pith, which saves more with the present lifetime."
        advice[0] = advice[0].model_copy(update={"what": what})
    return [pith, *advice], max(together, pith.saves, saves)


def _replayed_share(found: Scan, agent: str, lifetime: Lifetime | None) -> float:
    sample = found.samples[agent]
    logs = [one.log for one in sample]
    with workers(logs, parallel_bytes=500_000) as mapped:
        shares = list(mapped(partial(_saved_share, options=ReplayOptions(lifetime=lifetime)), logs))
    # A sample favours costly logs already.
    return fmean(shares, [one.cost for one in sample] if len(sample) == found.counts[agent] else None)


def _pith(found: Scan, agent: str, saves: float) -> Advice:
    sample, total, cost = found.samples[agent], found.counts[agent], sum(found.table("cost", agent).values())
    bound = sum(value for (model, _), value in found.table("cost", agent).items() if binds_history(model)) > cost / 2
    how = f"pith wrap {'--results tidy ' * bound}-- {agent}"
    if agent == "claude" or (agent in EXTENSIONS and bound):
        how = f"pith install {agent}"
    elif agent == "dsh":
        how = "pith dsh install && pith config set results tidy"
    basis = f"a sample of {len(sample)} of its {total:,} logs" if len(sample) < total else "its logs"
    what = f"Shorten tool results in {AGENT_NAMES[agent]}. This is from a replay of {basis}, before any recalls."
    return Advice(what=what, saves=saves, how=how)


def _saved_share(log: Log, options: ReplayOptions) -> float:
    """Replay a log, and give the share of its bill that Pith would have saved."""
    with suppress(PithError):
        data = log.read()
        if log.path.suffix == ".jsonl" and len(data) > _REPLAYED_BYTES:
            data = data[: data.rfind(b"\n", 0, _REPLAYED_BYTES) + 1]
        if (transcript := read_transcript(data, log.name)).sessions:
            mode = "tidy" if log.agent == "dsh" else "fold"
            arms = replay([transcript], [Arm("off")], options, mode, in_agent=log.agent == "claude")["total"]["arms"]
            return float(arms["off"]["saving"] / (arms[RAW]["cost"]["total"] or 1))
    return 0.0


def _lifetimes(found: Scan, agent: str) -> Iterator[tuple[tuple[str, Lifetime], Advice]]:
    """Give the cheaper lifetime of the main sessions, and then that of the sub-agents."""
    for whose in ("main", "subagents"):
        if (savings := found.table("lifetime", agent, whose)) and (how := _LIFETIME_SETTINGS.get((agent, whose))):
            lifetime: Lifetime = "1h" if savings["1h",] > savings["5m",] else "5m"
            length, retention = ("an hour", "long") if lifetime == "1h" else ("five minutes", "short")
            of = f"{AGENT_NAMES[agent]}'s sub-agents" if whose == "subagents" else AGENT_NAMES[agent]
            what = f"Have the cache of {of} last {length}. With your pauses, that would have been cheaper."
            how = how.format(lifetime=lifetime, retention=retention)
            yield (whose, lifetime), Advice(what=what, saves=savings[lifetime,], how=how)


def _unused_servers(found: Scan, agent: str) -> Iterator[Advice]:
    """No log shows the size of a server's tools, so the saving is given for each thousand tokens, and not counted."""
    called = {_plain(tool).removeprefix("mcp_") for (tool,) in found.table("called", agent)}
    names = _configured(agent, {folder for _, folder in found.table("cost", agent)})
    if unused := sorted(name for name in names if not any(tool.startswith(f"{_plain(name)}_") for tool in called)):
        rate = dollars(found.sums["thousand", agent])
        what = (
            f"Remove the MCP servers that {AGENT_NAMES[agent]} never called: {', '.join(unused)}. The logs do not show "
            f"their size. Each 1,000 tokens that they add to the prompt cost you {rate}."
        )
        yield Advice(
            what=what, saves=0, how="; ".join(_MCP_SERVERS[agent].how.format(name=shlex.quote(name)) for name in unused)
        )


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


def _plain(name: str) -> str:
    """Agents differ in how they write a server's name into those of its tools."""
    return re.sub(r"[\W_]+", "_", name.lower())
