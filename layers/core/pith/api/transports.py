"""Carries a client's requests to the service of this home, in this process or in `pith serve`."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import httpx

from pith.api.http import from_reply, to_event
from pith.base.environment import Environment
from pith.base.home import running_server, stored_token

UNLIMITED = httpx.Limits(max_connections=None)


class InProcess(httpx.BaseTransport):
    """Answers requests with a service that runs in this process. With `folder`, its store is there."""

    def __init__(self, environment: Environment, folder: Path | None = None) -> None:
        from pith.api.gateway import Gateway, module_for
        from pith.service.container import Service
        from pith.service.upkeep import on_a_timer
        from pith.store.local import FileStore, SqliteTable

        service = Service(environment, (FileStore(folder), SqliteTable(folder)) if folder else None, folder)
        # Registering routes is slow, and most commands need only one module's.
        gateway_of = cache(lambda module: Gateway(service, [module], trusted=True))
        self._gateway_for: Callable[[str], Gateway] = lambda path: gateway_of(module_for(path))
        self._upkeep = ExitStack()
        if not environment.bucket:  # a bucket is compacted by its stack's schedule
            self._upkeep.enter_context(on_a_timer(service, at_once=False))

    def close(self) -> None:
        self._upkeep.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        event = to_event(request.method, request.url.path, request.url.query.decode(), request.headers, request.read())
        status, headers, content = from_reply(self._gateway_for(request.url.path).handle(event))
        return httpx.Response(status, headers=headers, content=content)


class ServerOrInProcess(httpx.BaseTransport):
    """Sends each request to the `pith serve` of this home, or runs it in process while there is none to use."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._lock = threading.Lock()
        self._network: httpx.HTTPTransport | None = None
        self._own: InProcess | None = None
        if not running_server(environment.home):
            self._in_process()  # now, so that the first request's deadline does not pay for the imports

    def close(self) -> None:
        for transport in (self._network, self._own):
            if transport:
                transport.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if url := running_server(self._environment.home):
            with suppress(httpx.NetworkError, httpx.RemoteProtocolError):  # the server has just stopped
                if (response := self._send(url, request)).status_code != httpx.codes.UNAUTHORIZED:
                    return response
        return self._in_process().handle_request(request)

    def _send(self, url: str, request: httpx.Request) -> httpx.Response:
        token = self._environment.token or stored_token(self._environment.home) or ""
        forwarded = httpx.Request(
            request.method,
            httpx.URL(url, raw_path=request.url.raw_path),
            headers={"authorization": f"Bearer {token if is_token(token) else ''}".strip()},
            content=request.read(),
            extensions=request.extensions,
        )
        with self._lock:
            # It is plain HTTP, so there are no certificates to load.
            self._network = self._network or httpx.HTTPTransport(verify=False, limits=UNLIMITED)
        response = self._network.handle_request(forwarded)
        response.read()
        return response

    def _in_process(self) -> InProcess:
        with self._lock:
            self._own = self._own or InProcess(self._environment)
            return self._own


def is_token(text: str) -> bool:
    return text.isascii() and text.isprintable()
