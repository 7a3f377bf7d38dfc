"""Works out, on the user's own sessions, what each remedy would have saved."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from statistics import fmean

from pith.agents.extension.install import EXTENSIONS
from pith.audit.report import Advice
from pith.audit.scan import Scan, workers
from pith.audit.unused import unused
from pith.base.errors import PithError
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


def advise(found: Scan, *, checks_unused: bool) -> tuple[list[Advice], float]:
    """Give the remedies, the largest saving first, and what they would save together."""
    advice, together = [], 0.0
    for agent in sorted({agent for agent, *_ in found.table("cost")}):
        if cost := sum(found.table("cost", agent).values()):
            priced, saves = _priced(found, agent, cost)
            removals = list(unused(found, agent, _MIN_SHARE * cost)) if checks_unused else []
            # The other remedies also make the fixed prompt cheaper, so less of it is left to save.
            shorter = sum(one.saves for one in removals)
            together += saves + shorter * (1 - saves / cost)
            advice += [*priced, *removals]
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
