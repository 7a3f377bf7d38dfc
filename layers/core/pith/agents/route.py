"""Chooses how Pith reaches one run of an agent: inside it, through a proxy, or both. Wrap and trial share this."""

import secrets
import socket
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from pith.agents.extension import install, start
from pith.agents.launch import Agent, Invocation
from pith.base.errors import PithError
from pith.schema.models import binds_history, model_version
from pith.session.options import ProxyOptions

_SETTINGS_SECONDS = 3


class Route(NamedTuple):
    """`hooks` is the socket on which the extension's requests arrive, where there is one."""

    run: Invocation
    options: ProxyOptions
    hooks: socket.socket | None = None

    @property
    def variables(self) -> dict[str, str]:
        """Tell an extension, also an installed one, where to ask, or that the proxy does all the work."""
        return {"PITH_SOCKET": self.hooks.getsockname() if self.hooks else "off"}


@contextmanager
def chosen_route(agent: Agent, run: Invocation, options: ProxyOptions) -> Iterator[Route]:
    """Give the route, with the extension written and its socket open. Other agents get the proxy alone."""
    if serves := _served_in_agent(agent, run, options):
        with suppress(OSError, PithError):  # On a full disk, the proxy is all that there can be.
            extension, place = install.EXTENSIONS[agent.command], None
            if not extension.saved_settings():
                place = run.scratch / "extension" / extension.place().name
                install.write(extension.files(place, install.own_settings()))
            install.refresh()
            path = start.socket_path().with_name(secrets.token_hex(8))
            hooks = start.listen(path)
            run = replace(run, extension=place)
            options = replace(options, in_agent=serves)
    if not options.in_agent:
        yield Route(replace(run, gives_recall=_needs_recall(agent, run, options)), options)
        return
    # Claude Code keeps to one maker's models. pi and OpenCode may change to one for which the proxy does more.
    is_claude = agent.command == "claude"
    gives_recall = not is_claude and _needs_recall(agent, run, options)
    try:
        yield Route(
            replace(run, gives_recall=gives_recall, uses_proxy=bool(run.upstream) or not is_claude), options, hooks
        )
    finally:
        hooks.close()
        path.unlink(missing_ok=True)


def _served_in_agent(agent: Agent, run: Invocation, options: ProxyOptions) -> Callable[[str], bool] | None:
    """Give a test of whether the extension serves a model, or None where this run has no use for the extension."""
    if agent.command not in install.EXTENSIONS or sys.platform == "win32" or options.unchecked_signatures:
        return None
    if agent.command != "claude":
        return lambda model: bool(binds_history(model))
    family, _ = model_version(agent.model(run)) or ("gpt", None)
    # A session that the proxy has cut must go on through it, or its history would change.
    return None if family == "gpt" or _resumes_cuts(agent, run, options) else lambda _: True


def _needs_recall(agent: Agent, run: Invocation, options: ProxyOptions) -> bool:
    """Say whether the proxy may cut tool results in this run, or goes on with a session that has cuts."""
    is_bound = binds_history(agent.model(run)) and not options.unchecked_signatures
    # For a bound model, a tool too many is a change of the history.
    return (options.results or (_saved_results() if is_bound else "fold")) != "off" or _resumes_cuts(
        agent, run, options
    )


def _resumes_cuts(agent: Agent, run: Invocation, options: ProxyOptions) -> bool:
    if not any(word.partition("=")[0] in agent.resumes for word in run.arguments):
        return False
    from pith.base.environment import Environment
    from pith.session.database import ProxyDatabase

    with suppress(PithError, sqlite3.Error), closing(ProxyDatabase(Environment.load().home)) as record:
        session = record.resumed_session([word.rpartition("=")[2] for word in run.arguments], options.place)
        return bool(session and record.has_cuts(session))
    return False


def _saved_results() -> str:
    from pith.client import command_client
    from pith.schema.archive import SessionSettings

    with suppress(PithError), command_client() as client:
        stored = client.call("/v1/sessions/new/results", SessionSettings, None, _SETTINGS_SECONDS)
        return stored.setting if stored.is_saved else "off"
    return "off"
