import contextlib
import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pith.device import sampler as sampling
from pith.device.cgroup import cgroup_limits
from pith.device.sampler import sample_device

GIB = 2**30


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def described(api, device):
    text = api.ok("POST", "/v1/device-snapshot", {"device": device})["text"]
    return dict(line.split(": ", 1) for line in text.splitlines()[1:])


def test_it_prints_this_machine(pith, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/odd\udcffsh\nuser: root")
    result = pith("device")
    assert (result.code, result.err) == (0, "")
    assert f"\nhost: {socket.gethostname()}\n" in result.out
    assert "\nshell: /bin/odd?sh user: root\n" in result.out
    assert all(f"\n{name}: " in result.out for name in ("os", "kernel", "arch", "cpu", "memory", "uptime", "timezone"))


def test_it_prints_nothing_where_no_snapshot_is_due(pith):
    result = pith("device", "--subagent")
    assert (result.code, result.out) == (0, "")
    assert "device.includeSubagents" in result.err
    assert json.loads(pith("device", "--subagent", "--json").out)["reason"] == "subagent"


def test_sampling_starts_no_process():
    script = """
import sys
started = []
starts = ("subprocess.Popen", "os.system", "os.fork", "os.exec", "os.posix_spawn", "os.spawn")
sys.addaudithook(lambda name, _: name in starts and started.append(name))
from pith.device.sampler import sample_device
print([sample_device(system)["os"] for system in ("linux", "darwin", "win32")], started)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output == "['linux', 'darwin', 'win32'] []\n"


def test_a_probe_that_fails_costs_only_its_own_field(monkeypatch):
    monkeypatch.setattr(sampling.getpass, "getuser", lambda: {}["uid not found"])
    device = sample_device()
    assert "user" not in device
    assert device["memoryTotalBytes"] > 0


def test_a_container_under_wsl(api, tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    monkeypatch.setattr(
        sampling.os, "uname", lambda: SimpleNamespace(release="6.9.0", machine="aarch64"), raising=False
    )
    monkeypatch.setattr(sampling.psutil, "cpu_count", lambda: 4)
    files = {
        "usr/lib/os-release": "ID=debian\nVERSION_ID=13",
        "proc/cpuinfo": "processor\t: 0\ncpu family\t: 6\nModel\t\t: Some Board",
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/cpu.max": "50000 100000",
        "sys/fs/cgroup/memory.max": GIB // 2,
        "sys/fs/cgroup/memory.current": GIB // 2,
        "sys/fs/cgroup/memory.stat": f"active_file 1\ninactive_file {GIB * 2 // 5}",
    }
    fields = described(api, sample_device("linux", machine(tmp_path / "root", files)))
    assert fields["os"] == "debian 13 (WSL)"
    assert fields["cpu"] == "4 × Some Board (cgroup limit: 0.5 CPUs)"
    assert fields["memory"].endswith("(cgroup limit: 0.1 GiB used / 0.5 GiB total)")


def test_macos_on_stand_ins(api, monkeypatch):
    def sysctlbyname(name, buffer, *_):
        buffer.value = {b"machdep.cpu.brand_string": b"Apple M2"}[name]
        return 0

    monkeypatch.setattr(sampling.os, "uname", lambda: SimpleNamespace(release="23.4.0", machine="arm64"), raising=False)
    monkeypatch.setattr(sampling.ctypes, "CDLL", lambda _: SimpleNamespace(sysctlbyname=sysctlbyname))
    fields = described(api, sample_device("darwin"))
    assert (fields["os"], fields["arch"]) == ("macOS 14", "aarch64")
    assert fields["cpu"].endswith(" × Apple M2")


def test_windows_on_stand_ins(api, monkeypatch):
    values = {"ProductName": "Windows 10 Home", "ProcessorNameString": "Some CPU   "}
    winreg = SimpleNamespace(
        HKEY_LOCAL_MACHINE=0,
        OpenKey=lambda *_: contextlib.nullcontext(),
        QueryValueEx=lambda _, name: (values[name], 1),
    )
    with monkeypatch.context() as windows:
        windows.setitem(sys.modules, "winreg", winreg)
        windows.setattr(sys, "getwindowsversion", lambda: (10, 0, 22631, 2, ""), raising=False)
        windows.setenv("PROCESSOR_ARCHITECTURE", "x86")
        windows.setenv("PROCESSOR_ARCHITEW6432", "AMD64")
        windows.delenv("SHELL", raising=False)
        device = sample_device("win32")
    fields = described(api, device)
    assert (fields["os"], fields["kernel"], fields["arch"]) == ("Windows 11 Home", "10.0.22631", "x86_64")
    assert fields["cpu"].endswith(" × Some CPU")
    assert "shell" not in fields


@pytest.mark.parametrize(
    ("groups", "files", "cpus", "memory"),
    [
        pytest.param("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16, None, id="no limit"),
        pytest.param("0::/", {"cpu.max": "3200000 100000"}, 16, None, id="the CPU set is tighter"),
        pytest.param(
            "0::/pod/box",
            {"pod/box/cpu.max": "200000 100000", "pod/cpu.max": "400000 100000"}
            | {"pod/box/memory.max": "max", "pod/memory.max": GIB},
            2,
            GIB,
            id="the tightest level",
        ),
        pytest.param(
            "5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n0::/",
            {"cpu,cpuacct/cpu.cfs_quota_us": 150000, "cpu,cpuacct/cpu.cfs_period_us": 100000}
            | {"memory/memory.limit_in_bytes": GIB},
            1.5,
            GIB,
            id="version 1",
        ),
        pytest.param(
            "5:memory:/\n3:cpu:/",
            {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**63 - 4096},
            16,
            None,
            id="version 1 with no limit",
        ),
    ],
)
def test_cgroup_limits(tmp_path, groups, files, cpus, memory):
    machine(tmp_path, {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()})
    limits = cgroup_limits(tmp_path, 16)
    assert (limits["cpuLimit"], limits["memoryLimitBytes"]) == (cpus, memory)
