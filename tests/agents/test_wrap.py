"""`pith wrap` as a process, around small stand-ins for an agent."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from pith.base.shipped_files import sample_thinking
from tests.agents.provider import Answer, ScriptedProvider
from tests.support.loopback import free_port

pytestmark = pytest.mark.slow

WRAP = [sys.executable, "-m", "pith", "wrap"]
FAKE_AGENT = [sys.executable, str(Path(__file__).with_name("fake_agent.py"))]
# It names each signal that it gets, and ends at SIGTERM.
LISTENER = """
import os, signal, sys
wanted = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
os.write(1, f"ready {sys.stdin.isatty()}\\n".encode())
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    os.write(1, b"interrupted\\n")
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def plain_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def provider():
    with ScriptedProvider(build_and_recall) as server:
        yield server


def build_and_recall(asked):
    if not asked.results:
        return Answer(thinking=sample_thinking(), call=("bash", {"command": "seq -f 'ok 1 - module %g of 300' 300"}))
    marker = re.search(r"pith recall [0-9a-f]{12}", asked.results[0])
    if marker and len(asked.results) == 1:
        return Answer(call=("bash", {"command": f"cd / && {marker[0]} --lines 150"}))
    return Answer("Done.")


def wrap(*arguments, **options):
    return subprocess.run([*WRAP, *arguments], capture_output=True, text=True, timeout=120, **options)


def test_a_run_is_shortened_recalls_by_the_shell_and_ends_with_three_lines(provider, pith, monkeypatch):
    monkeypatch.setenv("PITH_HOME", "relative-home")
    ended = wrap("--upstream", f"{provider.url}/v1", "--strategy", "distill", "--", *FAKE_AGENT, "Build")
    assert (ended.returncode, ended.stdout) == (0, "Done.\n")
    last = provider.asked[-1]
    assert last.path == "/v1/chat/completions"
    assert len(last.thinking[0]) < len(sample_thinking())
    assert ["module 150 of" in result for result in last.results] == [False, True]
    stats = json.loads(pith("stats", "--json").out)
    assert stats["money"]["usage"] == provider.total()
    assert ended.stderr.splitlines() == [f"pith: {line}" for line in stats["summary"]]
    assert len(stats["summary"]) == 3


def test_the_proxy_answers_no_one_who_knows_only_its_port(provider):
    waits = "import os, sys; print(os.environ['OPENAI_BASE_URL'], flush=True); sys.stdin.read()"
    command = [*WRAP, "--upstream", provider.url, "--", sys.executable, "-c", waits]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as running:
        own, body = running.stdout.readline().strip(), {"model": "m", "messages": [{"role": "user"}]}
        bases = [own.rpartition("/")[0], own[:-1], own]
        statuses = [httpx.post(f"{base}/chat/completions", json=body, timeout=60).status_code for base in bases]
    assert (statuses, len(provider.asked)) == ([403, 403, 200], 1)


@pytest.mark.parametrize("limit", ["unlimited", "0"], ids=["damaged record", "full disk"])
def test_the_agent_runs_with_its_own_text_when_nothing_can_be_stored(provider, limit):
    home = Path(os.environ["PITH_HOME"])
    home.mkdir(exist_ok=True)
    (home / "proxy.sqlite").write_bytes(b"junk" * 2000 * (limit != "0"))
    limited = ["sh", "-c", f'ulimit -f {limit}; exec "$@"', "-", *WRAP, "--upstream", provider.url, "--"]
    ended = subprocess.run([*limited, *FAKE_AGENT, "Build"], capture_output=True, text=True, timeout=120)
    assert "module 150 of" in provider.asked[-1].results[0]
    assert "pith: Requests are passed on as they are" in ended.stderr


def test_two_runs_are_two_sessions_and_a_resumed_one_keeps_its_prefix(provider, pith, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    wrap(*FAKE_AGENT, "Build")
    wrap(*FAKE_AGENT, "Build")
    before = provider.asked[-1].history
    resumed = wrap(*FAKE_AGENT, "Thanks", "--resume")
    assert provider.asked[-1].history[: len(before)] == before
    assert "1 request" in resumed.stderr
    sessions = json.loads(pith("original", "--json").out)
    assert [(one["agent"], one["folder"]) for one in sessions] == [(Path(sys.executable).name, str(tmp_path))] * 2


def test_it_says_why_nothing_was_shortened(provider):
    ended = wrap("--upstream", provider.url, "--results", "off", "--strategy", "off", *FAKE_AGENT, "Build")
    assert provider.asked[-1].thinking == [sample_thinking()]
    assert "off" in ended.stderr


def test_what_the_proxy_has_to_say_waits_for_the_agents_end():
    script = f"{' '.join(FAKE_AGENT)} Build 2>/dev/null; echo last words >&2; exit 3"
    ended = wrap("--upstream", f"http://127.0.0.1:{free_port()}", "sh", "-c", script)
    assert (ended.returncode, ended.stdout) == (3, "")
    assert ended.stderr.startswith("last words\npith: http://127.0.0.1:")
    assert "did not answer" in ended.stderr


@pytest.mark.parametrize(("options", "name"), [([], "OPENAI"), (["--protocol", "anthropic"], "ANTHROPIC")])
def test_another_command_gets_one_base_url_and_its_own_input_and_arguments(provider, options, name):
    script = 'env | grep -i -e ^OPENAI_BASE -e ^ANTHROPIC_BASE -e ^no_proxy; cat; echo "$@"'
    variables = os.environ | {"https_proxy": provider.url, "NO_PROXY": "mine.test"}
    command = ["sh", "-c", script, "sh", "--help", "--", "--upstream"]
    ended = wrap("--upstream", provider.url, *options, *command, input="typed\n", env=variables)
    assert sorted(re.sub(r":\d+/[0-9a-f]{32}$", "", line) for line in ended.stdout.splitlines()) == sorted(
        [
            f"{name}_BASE_URL=http://127.0.0.1",
            "NO_PROXY=mine.test,127.0.0.1",
            "no_proxy=mine.test,127.0.0.1",
            "typed",
            "--help -- --upstream",
        ]
    )
    assert ended.stderr == "pith: No request from sh to a model came through Pith, so nothing was shortened.\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_dies_of_the_signal_that_ended_the_agent(provider, number):
    assert wrap("--upstream", provider.url, "sh", "-c", f"kill -{number:d} $$").returncode == -number


def test_without_a_terminal_each_signal_reaches_the_agent_once(provider):
    command = [*WRAP, "--upstream", provider.url, sys.executable, "-c", LISTENER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stdout.readline().startswith("ready")
        for send in (os.kill, os.killpg):
            send(process.pid, signal.SIGINT)
            assert process.stdout.readline() == "interrupted\n"
        process.terminate()
        assert (process.stdout.read(), process.wait()) == ("", 7)


def test_on_a_terminal_ctrl_c_is_the_agents_and_sigterm_is_passed_on(provider):
    keyboard, terminal = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", login, *WRAP, "--upstream", provider.url, sys.executable, "-c", LISTENER]
    with subprocess.Popen(command, stdin=terminal) as process, open(keyboard, errors="replace") as screen:
        os.close(terminal)
        assert screen.readline() == "ready True\n"
        os.write(keyboard, b"\x03")
        assert screen.readline().endswith("interrupted\n")
        process.terminate()
        rest = []
        with suppress(OSError):  # how Linux ends a terminal's output
            rest.extend(screen)
        assert process.wait() == 7
    assert [line[:16] for line in rest] == ["pith: No request"]


def test_a_proxy_that_cannot_start_stops_the_agent(provider):
    ended = wrap("--upstream", provider.url, "sleep", "600", env=os.environ | {"PITH_URL": "nowhere"})
    assert ended.returncode == 1
    assert "PITH_URL" in ended.stderr


def test_the_agent_starts_before_anything_slow_is_imported(provider):
    script = f"""
import sys
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print(*sys.modules, file=sys.__stdout__))
from pith.cli.main import main
main(["wrap", "--upstream", "{provider.url}", "true"])
"""
    loaded = (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split("\n")[0].split()
    )
    assert "pith.agents.wrap" in loaded
    assert not {"uvicorn", "mcp", "genai_prices", "pith.service", "pith.proxy.app"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-agent"], "no-such-agent: no such command"),
        (["--", "touch", "ran"], "OPENAI_BASE_URL is not set; give the provider's base URL with --upstream"),
        (["--upstream", "127.0.0.1:1", "touch", "ran"], "--upstream: must be a base URL"),
        (["--upstream", "http://me:secret@127.0.0.1:1", "touch", "ran"], "--upstream: must be a base URL"),
        (["--upstream", "http://127.0.0.1:1", "--results", "fodl", "touch", "ran"], "--results"),
        (["--upstream", "http://127.0.0.1:1", "--strategy", "distil", "touch", "ran"], "--strategy"),
    ],
)
def test_a_wrong_command_line_starts_nothing(pith, arguments, message):
    ended = pith("wrap", *arguments)
    assert (ended.code, ended.out) == (1, "")
    assert message in ended.err
    assert "secret" not in ended.err
    assert not Path("ran").exists()
