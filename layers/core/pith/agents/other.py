"""Any other command gets the base URL variable of one SDK. With both, one provider's key could reach the other."""

from functools import partial
from pathlib import PurePath

from pith.agents.launch import Agent, Invocation, Launch, needs_upstream

_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"}


def other_agent(command: str, protocol: str) -> Agent:
    name = PurePath(command).name
    return Agent(name, name, partial(_prepare, name, _VARIABLES[protocol]))


def _prepare(name: str, variable: str, run: Invocation) -> Launch:
    if not (upstream := run.upstream or run.variables.get(variable)):
        raise needs_upstream(f"Pith does not know which provider {name} calls, and {variable} is not set")
    return Launch(run.arguments, upstream, {variable: run.proxy_url})
