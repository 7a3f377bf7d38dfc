"""`pith wrap`: one run of an agent, with Pith inside it or a proxy before it, for as long as it runs.

The agent starts first, and the rest of Pith is imported meanwhile. An early request waits in the socket's queue.
"""

import io
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pith.agents import known_agent
from pith.agents.child import running_child
from pith.agents.extension.obstacles import obstacle
from pith.agents.launch import PITH_COMMAND, Agent, Invocation, Launch
from pith.agents.other import other_agent
from pith.agents.route import chosen_route
from pith.base.errors import PithError
from pith.base.listening import listen
from pith.session.options import ProxyOptions

_STATS_SECONDS = 10


class WrappedRun(NamedTuple):
    # The agent's exit status, or minus the signal that ended it.
    status: int
    # What to tell the user, now that the terminal is free.
    lines: list[str]


def run_wrapped(
    command: Sequence[str], upstream: str | None, protocol: str | None, options: ProxyOptions
) -> WrappedRun:
    """Run an agent with Pith, and report what it sent and what that cost."""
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
        route = stack.enter_context(chosen_route(agent, run, options))
        run, options, hooks = route
        recall = agent.recall if run.gives_recall or agent.recall == "detect" else None
        options = replace(options, recall=recall, agent_window=agent.window(run))
        launch = prepare_launch(agent, run)
        try:
            common = common_variables(run, options)
        except OSError:  # the agent cannot be given the pith command
            options = replace(options, recall=None)
            common = common_variables(run, options)
        variables = {**os.environ, **common, **launch.variables, **route.variables}
        with running_child([program, *launch.arguments], variables) as child:
            lines = _serve_until_exit(child, listener, hooks, launch, options, started)
            return WrappedRun(child.wait(), lines)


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
    child: subprocess.Popen[bytes],
    listener: socket.socket,
    hooks: socket.socket | None,
    launch: Launch,
    options: ProxyOptions,
    started: datetime,
) -> list[str]:
    # The screen is the agent's until it ends, so whatever this process would print is held back.
    with redirect_stdout(io.StringIO()) as held, redirect_stderr(held):
        from pith.agents.extension.hooks import Hooks
        from pith.agents.extension.server import serving
        from pith.client import command_client

        sessions: set[str] = set()
        reasons: list[str] = []
        with ExitStack() as stack:
            client = stack.enter_context(command_client())
            if hooks:
                stack.enter_context(serving(hooks, Hooks(client, options, sessions)))
            if launch.upstream:
                from pith.proxy.server import running_proxy

                summary = stack.enter_context(running_proxy(listener, launch.upstream, client, options, print))
                reasons = summary.reasons
            child.wait()
        if sessions := sessions | (summary.sessions if launch.upstream else set()):
            figures = _figures(sessions, started)
        elif reasons:
            figures = []
        else:
            figures = [f"No request from {options.agent} to a model came through Pith, so nothing was shortened."]
            if hooks and (found := obstacle(options.agent or "")):
                figures += found
    said = dict.fromkeys(line.removeprefix("pith: ") for line in held.getvalue().splitlines())
    return [*said, *(line for line in figures if not line.endswith(tuple(reasons)))]


def _figures(sessions: Collection[str], started: datetime) -> list[str]:
    from pith.client import command_client

    query = {"sessionId": ",".join(sorted(sessions)), "since": started.isoformat()}
    try:
        with command_client() as client:
            stats = client.request("GET", "/v1/stats", query=query, timeout=_STATS_SECONDS)
    except PithError as error:
        return [f"The figures of this run cannot be read: {error.message}"]
    return stats.get("summary") or ["The provider answered no request of this run, so there are no figures."]
