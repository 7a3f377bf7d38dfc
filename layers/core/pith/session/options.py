"""The options of a proxy. This module is light, so that a command can import it before it needs the proxy."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pith.base.deadline import LONGEST_DEADLINE_MS
from pith.base.errors import PithError

DEFAULT_WAIT = 10.0
_MAX_WAIT = LONGEST_DEADLINE_MS // 1000


@dataclass(frozen=True)
class ProxyOptions:
    """Most fields are the flags of `pith proxy`, which docs/proxy.md explains."""

    wait: float = DEFAULT_WAIT
    dry_run: bool = False
    shape_history: bool = False
    strategy: str | None = None
    results: str | None = None
    # "detect" takes the shell only where the request offers one, and no pith_recall.
    recall: Literal["tool", "shell", "detect"] | None = None
    window: int | None = None
    hit_price: float | None = None
    miss_price: float | None = None
    unchecked_signatures: bool = False
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    # Under `pith wrap`, tool results are folded by default, and a bound model's requests are by default not changed.
    wraps: bool = False
    # Where the agent has Pith's extension: says whether that serves a model. The proxy then only relays its requests.
    in_agent: Callable[[str], bool] | None = None
    # With a secret, the proxy answers only requests whose path starts with it.
    secret: str | None = None
    # The window at which the agent itself compacts, where that is known to be less than the model's.
    agent_window: int | None = None
    # The session of a request that names none, and what the list of sessions shows for those of this proxy.
    session: str | None = None
    agent: str | None = None
    folder: str | None = None

    @property
    def place(self) -> str:
        """Identify the agent and its folder."""
        return hashlib.sha256(ascii((self.agent, self.folder)).encode()).hexdigest()[:16]

    def check(self) -> None:
        """Raise PithError for a value that cannot work, naming its flag."""
        if not 0 <= self.wait <= _MAX_WAIT:
            raise PithError("bad-option", f"--wait: must be 0 to {_MAX_WAIT} seconds")
        family, _, chain = (self.results or "").partition(":")
        if self.results not in (None, "off", "tidy", "fold") and not (family == "chain" and chain):
            raise PithError("bad-option", "--results: must be off, tidy, fold or chain:NAME")
        for flag, price in (("--hit-price", self.hit_price), ("--miss-price", self.miss_price)):
            if price is not None and not 0 <= price < 1e6:
                raise PithError("bad-option", f"{flag}: must be a price for a million tokens, such as 0.3")
        for origin in self.allowed_origins:
            if "://" not in origin:
                raise PithError("bad-option", "--allow-origin: must have a scheme, such as app://obsidian.md")
        for host in self.allowed_hosts:
            if not host or "/" in host:
                raise PithError("bad-option", "--allow-host: must be a host name, such as host.docker.internal")
        if self.strategy:
            from pith.thinking.strategies import parse_id

            try:
                parse_id(self.strategy)
            except ValueError as error:
                raise PithError("bad-option", f"--strategy: {error}") from None
