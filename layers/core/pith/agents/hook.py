"""Sending an agent's requests to the proxy by a hook in its own process. The hooks are in hooks/.

An agent with many providers decides much from their base URLs, may save them, and changes provider in mid-run. So its
settings are left alone. The hook diverts each finished model request, and names the base URL that it was meant for.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pith.agents.launch import Invocation, Launch

HOOKS = Path(__file__).with_name("hooks")


def launch_with_hook(run: Invocation, arguments: Sequence[str], variables: Mapping[str, str]) -> Launch:
    """Start an agent with the hook."""

    def choose(headers: Mapping[str, str]) -> str:
        if run.upstream and "x-pith-first-provider" in headers:
            return run.upstream
        return headers.get("x-pith-upstream", "")

    return Launch(arguments, choose, {**variables, "PITH_WRAP": run.proxy_url})
