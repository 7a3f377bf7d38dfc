"""Samples raw facts about this machine. It starts no process, and leaves out what it cannot find.

Most of the `platform` module is avoided, since it runs `uname` or `ver` for some of its answers.
"""

import ctypes
import getpass
import locale
import os
import platform
import re
import socket
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil
import tzlocal

from pith.client import Client
from pith.device.cgroup import cgroup_limits, read_file

Facts = dict[str, Any]

WHY_NO_SNAPSHOT = {
    "disabled": "device.enabled is false",
    "subagent": "device.includeSubagents is false",
    "no-fields": "none of device.fields could be sampled here",
}


def device_snapshot(client: Client, *, subagent: bool = False) -> dict[str, Any]:
    """Sample this machine, and return the service's reply for a new session."""
    body = {"device": sample_device(), "session": {"fresh": True, "subagent": subagent, "fromUser": True}}
    return client.request("POST", "/v1/device-snapshot", body=body)


def sample_device(system: str = sys.platform, root: Path = Path("/")) -> Facts:
    """Return the `device` field of a request. `root` is where /etc, /proc and /sys are."""
    probes: list[Callable[[], Facts]] = [
        lambda: {"os": system, "host": socket.gethostname()},
        lambda: {"user": getpass.getuser()},
        lambda: {"cpuCount": psutil.cpu_count()},
        lambda: {"uptimeSeconds": max(0, int(time.time() - psutil.boot_time()))},
        _memory,
        _offset,
        _zone,
        _terminal,
        lambda: {"locale": _variable("LC_ALL", "LC_MESSAGES", "LANG") or locale.getlocale()[0]},
    ]
    if system == "win32":
        probes += [_windows_kernel, _windows_name, _windows_cpu]
    elif system == "darwin":
        probes += [_uname, lambda: {"osVersion": platform.mac_ver()[0]}, _mac_cpu]
    else:
        probes += [_uname, lambda: _linux(root), lambda: cgroup_limits(root, _allowed_cpus())]
    facts: Facts = {}
    for probe in probes:
        # Each fails in its own way: a user id with no name, a sandbox with no /proc, a locale that Python lacks.
        with suppress(Exception):
            facts |= probe()
    return {name: _sendable(value) for name, value in facts.items() if value not in (None, "")}


def _sendable(value: object) -> object:
    """Make a text fit a request. An environment variable may hold bytes that are not UTF-8."""
    return value.encode("utf-8", "replace").decode()[:8192] if isinstance(value, str) else value


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _memory() -> Facts:
    memory = psutil.virtual_memory()
    return {"memoryUsedBytes": max(0, memory.total - memory.available), "memoryTotalBytes": memory.total}


def _offset() -> Facts:
    return {"utcOffsetMinutes": (datetime.now(UTC).astimezone().utcoffset() or timedelta()) // timedelta(minutes=1)}


def _zone() -> Facts:
    with warnings.catch_warnings(action="ignore"):
        tzlocal.reload_localzone()
        return {"timezone": tzlocal.get_localzone_name()}


def _terminal() -> Facts:
    return {"shell": _variable("SHELL"), "term": _variable("TERM", "TERM_PROGRAM")}


def _uname() -> Facts:
    name = os.uname()
    return {"kernel": name.release, "arch": name.machine}


def _allowed_cpus() -> int | None:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else None


def _linux(root: Path) -> Facts:
    cpus = read_file(root / "proc/cpuinfo")
    # Only x86 always has "model name".
    models = (re.search(rf"^{name}[ \t]*:(.+)", cpus, re.M) for name in ("model name", "Hardware", "Model", "cpu"))
    return {
        "osRelease": read_file(root / "etc/os-release") or read_file(root / "usr/lib/os-release"),
        "cpuModel": next((found[1].strip() for found in models if found), None),
        "wsl": bool(_variable("WSL_DISTRO_NAME", "WSL_INTEROP")) or None,
    }


def _mac_cpu() -> Facts:
    name = ctypes.create_string_buffer(256)
    size = ctypes.c_size_t(len(name))
    failed = ctypes.CDLL(None).sysctlbyname(
        b"machdep.cpu.brand_string", name, ctypes.byref(size), None, ctypes.c_size_t(0)
    )
    return {} if failed else {"cpuModel": name.value.decode()}


def _windows_kernel() -> Facts:
    major, minor, build = sys.getwindowsversion()[:3]  # type: ignore[attr-defined, unused-ignore]
    # A 32-bit Python finds the machine's own architecture in the first of these.
    return {"kernel": f"{major}.{minor}.{build}", "arch": _variable("PROCESSOR_ARCHITEW6432", "PROCESSOR_ARCHITECTURE")}


def _windows_name() -> Facts:
    return {"osVersion": _registry(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion", "ProductName")}


def _windows_cpu() -> Facts:
    return {"cpuModel": _registry(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0", "ProcessorNameString")}


def _registry(path: str, name: str) -> str:
    winreg = import_module("winreg")
    with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
        return str(winreg.QueryValueEx(key, name)[0])
