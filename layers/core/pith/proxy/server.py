"""Runs a proxy on a thread, for a program that has other things to do meanwhile."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from pith.base.environment import Environment
from pith.base.listening import server_settings
from pith.client import Client
from pith.proxy.app import ChooseUpstream, Proxy
from pith.proxy.notices import Notices, Summary
from pith.session.options import ProxyOptions


@contextmanager
def on_a_thread(proxy: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """Serve while the context is open. At its end, what the ledger is owed has been reported."""
    settings = server_settings()
    settings.update(log_config=None, log_level="critical", timeout_graceful_shutdown=2)
    server = uvicorn.Server(uvicorn.Config(proxy, **settings))
    thread = threading.Thread(target=server.run, args=([listener],), name="pith-proxy", daemon=True)
    thread.start()
    try:
        yield
    finally:
        # Told to stop before it has started, uvicorn would skip the shutdown.
        while thread.is_alive():
            server.should_exit = server.started
            thread.join(0.01)


@contextmanager
def running_proxy(
    listener: socket.socket,
    upstream: str | ChooseUpstream,
    client: Client,
    options: ProxyOptions,
    notify: Callable[[str], None],
) -> Iterator[Summary]:
    """Run a proxy with the environment's record. The summary is complete once the context has ended."""
    notices = Notices(notify)
    with on_a_thread(Proxy(upstream, Environment.load().home, client, options, notices), listener):
        yield notices.summary
