"""`pith wrap`: one run of an agent, with a proxy that lives as long as it does.

The agent starts first, and the proxy is imported meanwhile. An early request waits in the socket's queue.
"""

import io
import os
import secrets
import shlex
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pith.agents import known_agent
from pith.agents.child import running_child
from pith.agents.launch import PITH_COMMAND, Agent, Invocation, Launch
from pith.agents.other import other_agent
from pith.base.errors import PithError
from pith.base.listening import listen
from pith.schema.models import binds_history
from pith.session.options import ProxyOptions

_STATS_SECONDS, _SETTINGS_SECONDS = 10, 3


class WrappedRun(NamedTuple):
    # The agent's exit status, or minus the signal that ended it.
    status: int
    # What to tell the user, now that the terminal is free.
    lines: list[str]


def run_wrapped(
    command: Sequence[str], upstream: str | None, protocol: str | None, options: ProxyOptions
) -> WrappedRun:
    """Run an agent through a proxy on a free port, and report what it sent and what that cost."""
    if not (program := shutil.which(command[0])):
        raise PithError("no-such-command", f"{command[0]}: no such command; install it, or give its path")
    agent, started = choose_agent(command[0], protocol), datetime.now(UTC)
    options = replace(
        options,
        session=f"{agent.command}-{started:%Y%m%d}-{secrets.token_hex(4)}",
        agent=agent.command,
        folder=os.getcwd(),
        secret=secrets.token_hex(16),
    )
    options.check()
    listener, url = listen(0)
    with listener, ExitStack() as stack:
        scratch = os.devnull  # on a full disk, where no file can be written anyway
        with suppress(OSError):
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="pith-wrap-"))
        run = Invocation(command[1:], os.environ, f"{url}/{options.secret}", Path(scratch), upstream)
        run = replace(run, gives_recall=_needs_recall(agent, run, options))
        recall = agent.recall if run.gives_recall or agent.recall == "detect" else None
        options = replace(options, recall=recall, agent_window=agent.window(run))
        launch = prepare_launch(agent, run)
        try:
            common = common_variables(run, options)
        except OSError:  # the agent cannot be given the pith command
            options = replace(options, recall=None)
            common = common_variables(run, options)
        variables = {**os.environ, **common, **launch.variables}
        with running_child([program, *launch.arguments], variables) as child:
            lines = _serve_until_exit(child, listener, launch, options, started)
            return WrappedRun(child.wait(), lines)


def _needs_recall(agent: Agent, run: Invocation, options: ProxyOptions) -> bool:
    """Say whether this run may cut tool results, or goes on with a session that has cuts."""
    is_bound = binds_history(agent.model(run)) and not options.unchecked_signatures
    if (options.results or (_saved_results() if is_bound else "fold")) != "off":
        return True
    # For a bound model, a tool too many is a change of the history.
    if is_bound and not any(word.partition("=")[0] in agent.resumes for word in run.arguments):
        return False
    from pith.base.environment import Environment
    from pith.session.database import ProxyDatabase

    with suppress(PithError, sqlite3.Error), closing(ProxyDatabase(Environment.load().home)) as record:
        session = record.resumed_session([word.rpartition("=")[2] for word in run.arguments], options.place)
        return bool(session and record.has_cuts(session))
    return False


def _saved_results() -> str:
    from pith.client import command_client

    with suppress(PithError), command_client() as client:
        stored = client.request("GET", "/v1/sessions/new/results", timeout=_SETTINGS_SECONDS)
        return str(stored["setting"]) if stored.get("isSaved") else "off"
    return "off"


def prepare_launch(agent: Agent, run: Invocation) -> Launch:
    """Work out how to start an agent, and refuse an upstream that is no URL before it starts."""
    if run.upstream is not None:
        _check_url(run.upstream, "--upstream")
    launch = agent.prepare(run)
    if isinstance(launch.upstream, str):
        _check_url(launch.upstream, f"the base URL in the settings of {agent.name}")
    return launch


def choose_agent(command: str, protocol: str | None) -> Agent:
    """Find the agent that a command starts. One that Pith does not know gets the base URL of `protocol`."""
    agent = known_agent(command)
    if agent and protocol:
        raise PithError("bad-option", f"--protocol: Pith knows how {agent.name} calls its model; leave it out")
    return agent or other_agent(command, protocol or "openai")


def _check_url(url: str, source: str) -> None:
    """Refuse what is not a base URL. The message does not repeat it, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or parts.username or parts.query or parts.fragment:
        message = "must be a base URL such as https://api.deepseek.com, with no password or query"
        raise PithError("bad-upstream", f"{source}: {message}")


def common_variables(run: Invocation, options: ProxyOptions) -> Mapping[str, str]:
    """Give the variables that every agent needs, to reach the proxy and to recall."""
    variables: dict[str, str] = {}
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in run.variables):
        # The user's own proxy cannot reach this machine's loopback. Pith uses it for the upstream instead.
        direct = run.variables.get("no_proxy") or run.variables.get("NO_PROXY") or ""
        if direct != "*":
            variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), f"{direct},127.0.0.1".lstrip(","))
    if home := run.variables.get("PITH_HOME", "").strip():
        # The agent may recall from another folder.
        variables["PITH_HOME"] = str(Path(home).expanduser().absolute())
    if options.recall == "detect":
        variables["PATH"] = os.pathsep.join([str(_write_pith_command(run.scratch)), *os.get_exec_path(run.variables)])
    return variables


def _write_pith_command(scratch: Path) -> Path:
    """Make a folder that holds only `pith`. Adding Pith's own bin folder to PATH would hide the project's Python."""
    folder = scratch / "bin"
    folder.mkdir()
    if sys.platform == "win32":
        (folder / "pith.cmd").write_text(f"@{subprocess.list2cmdline(PITH_COMMAND)} %*\n", encoding="utf-8")
    (folder / "pith").write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(PITH_COMMAND)} "$@"\n'))
    (folder / "pith").chmod(0o700)
    return folder


def _serve_until_exit(
    child: subprocess.Popen[bytes], listener: socket.socket, launch: Launch, options: ProxyOptions, started: datetime
) -> list[str]:
    # The screen is the agent's until it ends, so whatever this process would print is held back.
    with redirect_stdout(io.StringIO()) as held, redirect_stderr(held):
        from pith.proxy.server import running_proxy

        with running_proxy(listener, launch.upstream, options, print) as summary:
            child.wait()
        if summary.requests:
            figures = _figures(summary.sessions, started)
        elif summary.reasons:
            figures = []
        else:
            figures = [f"No request from {options.agent} to a model came through Pith, so nothing was shortened."]
    said = dict.fromkeys(line.removeprefix("pith: ") for line in held.getvalue().splitlines())
    return [*said, *(line for line in figures if not line.endswith(tuple(summary.reasons)))]


def _figures(sessions: Collection[str], started: datetime) -> list[str]:
    from pith.client import command_client

    query = {"sessionId": ",".join(sorted(sessions)), "since": started.isoformat()}
    try:
        with command_client() as client:
            stats = client.request("GET", "/v1/stats", query=query, timeout=_STATS_SECONDS)
    except PithError as error:
        return [f"The figures of this run cannot be read: {error.message}"]
    return stats.get("summary") or ["The provider answered no request of this run, so there are no figures."]
