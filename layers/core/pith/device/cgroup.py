"""Reads the CPU and memory limits of this process's control group, which are a container's limits.

https://docs.kernel.org/admin-guide/cgroup-v2.html, and version 1, which older hosts still use.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The files of the limit and of the usage, and the line of memory.stat with the cache that can be dropped.
_MEMORY = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# Version 1 spells "no limit" as a number just under 2**63.
_UNLIMITED = 2**60


def cgroup_limits(root: Path, allowed_cpus: int | None) -> dict[str, float | None]:
    """Return the tightest limits of the group and its parents. `allowed_cpus` is the size of the CPU set."""
    quotas = [quota for folder in _folders(root, "cpu") if (quota := _cpu_quota(folder))]
    memories = [found for folder in _folders(root, "memory") for found in _memory(folder)]
    limit, used = min(memories, key=lambda pair: pair[0], default=(None, None))
    return {
        "cpuLimit": min([*quotas, allowed_cpus] if allowed_cpus else quotas, default=None),
        "memoryLimitBytes": limit,
        "memoryLimitUsedBytes": used,
    }


def read_file(path: Path) -> str:
    """Return a file's text, or empty text if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _folders(root: Path, controller: str) -> Iterator[Path]:
    """Yield the group's folder and its parents. A container may see its host path, yet be mounted at the top."""
    for line in read_file(root / "proc/self/cgroup").splitlines() or ["0::/"]:
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and controller not in controllers.split(","):
            continue
        steps = PurePosixPath(group).parts[1:]
        for mount in {controllers, controller} if controllers else {""}:
            for depth in range(0 if ".." in steps else len(steps), -1, -1):
                yield root.joinpath("sys/fs/cgroup", mount, *steps[:depth])


def _cpu_quota(folder: Path) -> float | None:
    old = (read_file(folder / f"cpu.cfs_{name}_us") for name in ("quota", "period"))
    found = re.fullmatch(r"\s*([1-9][0-9]*)\s+([1-9][0-9]*)\s*", read_file(folder / "cpu.max") or " ".join(old))
    return int(found[1]) / int(found[2]) if found else None


def _memory(folder: Path) -> Iterator[tuple[int, int | None]]:
    for limit_file, usage_file, cache_line in _MEMORY:
        if (limit := _number(folder / limit_file)) and limit < _UNLIMITED:
            usage = _number(folder / usage_file)
            cache = re.search(rf"^{cache_line} ([0-9]+)", read_file(folder / "memory.stat"), re.M)
            yield limit, None if usage is None else max(0, usage - (int(cache[1]) if cache else 0))


def _number(path: Path) -> int | None:
    text = read_file(path).strip()
    return int(text) if text.isdecimal() else None
