"""No process outlives its run, and no saved run is lost, however the trial ends."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pith.trial.commands import run_supervised
from pith.trial.records import ResultsFolder
from tests.trial.rig import answer, solving, write_trial

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt daemons"),
]


def daemon(file):
    return f"(env -i setsid sleep 600 >/dev/null & echo $! > {file}.new; mv {file}.new {file})"


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_daemon_ends_with_the_command_that_started_it(tmp_path):
    status = run_supervised(["sh", "-c", f"{daemon('pid')}; exit 3"], tmp_path, os.environ, tmp_path / "log", bool)
    assert status == 3
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_command_that_ignores_the_request_to_end_is_killed(tmp_path):
    command = ["sh", "-c", "trap '' TERM; echo $$ > new; mv new pid; sleep 600"]
    assert run_supervised(command, tmp_path, os.environ, tmp_path / "log", (tmp_path / "pid").exists) is None
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_command_that_cannot_start_says_so_in_its_log(tmp_path):
    assert run_supervised(["./missing"], tmp_path, os.environ, tmp_path / "log", bool) == 127
    assert "./missing cannot be started" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_trial_resumes(trial, provider, tmp_path, number, status):
    pid = tmp_path / "pid"
    provider.script = lambda seen: answer(f"{daemon(pid)}; sleep 600") if len(provider.asked) == 3 else solving(seen)
    file = write_trial(tmp_path, provider.url, repeats=2)
    command = [sys.executable, "-m", "pith", "trial", file, "--out", tmp_path / "out"]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(pid.exists)
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
    assert process.returncode == status
    assert int(pid.read_text()) in [one.pid for one in started]
    until(lambda: not any(map(is_alive, started)))
    assert [record.passed for record in ResultsFolder(tmp_path / "out").records() if not record.set_aside] == [True]

    resumed = trial(repeats=2)
    assert "Resuming: 1 of 2 runs" in resumed.err
    assert (resumed.report["arms"]["raw"]["passed"], len(provider.asked)) == (2, 5)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
