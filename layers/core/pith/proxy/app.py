"""The proxy as an ASGI application."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from pith.base.errors import PithError
from pith.client import Client
from pith.proxy.exchange import Exchange
from pith.proxy.headers import admit, from_the_agent
from pith.proxy.notices import Notices
from pith.proxy.route import Route
from pith.proxy.upstream import Upstream
from pith.session.options import ProxyOptions

# Gives the upstream's base URL for a request's headers, or raises PithError.
ChooseUpstream = Callable[[Mapping[str, str]], str]


class Proxy:
    """Relays each request to its upstream, with a shorter history where the request is a step of a conversation."""

    def __init__(
        self, upstream: str | ChooseUpstream, home: Path, client: Client, options: ProxyOptions, notices: Notices
    ) -> None:
        """Raises PithError where a fixed upstream cannot be used."""
        self._upstream = upstream
        self._options = options
        self._notices = notices
        self._new_route: Callable[[str], Route] = lambda url: Route(Upstream(url), home, client, options, notices)
        self._routes = {upstream: self._new_route(upstream)} if isinstance(upstream, str) else {}
        self._running = AsyncExitStack()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            async with self._running:
                for route in list(self._routes.values()):
                    await self._running.enter_async_context(route.running())
                await send({"type": "lifespan.startup.complete"})
                await receive()
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] == "http":
            try:
                with suppress(ClientDisconnect):
                    await self._serve(scope, receive, send)
            except PithError as error:
                body = {"error": {"code": error.code, "message": f"pith proxy: {error.message}"}}
                await JSONResponse(body, error.status)(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("utf-8", "replace") for name, value in scope["headers"]}
        if self._options.secret:
            scope = from_the_agent(scope, self._options.secret)
        admit(headers, self._options)
        route = await self._route(self._upstream if isinstance(self._upstream, str) else self._upstream(headers))
        content = await Request(scope, receive).body()
        exchange = asyncio.create_task(Exchange(route, scope, send, self._notices).run(headers, content))
        # After the body, the only message left is that the client has gone.
        leaving = asyncio.ensure_future(receive())
        leaving.add_done_callback(lambda _: exchange.cancel())
        try:
            await asyncio.wait([exchange])
        finally:
            leaving.cancel()
        if not exchange.cancelled():
            exchange.result()

    async def _route(self, url: str) -> Route:
        if url not in self._routes:
            self._routes[url] = self._new_route(url)
            await self._running.enter_async_context(self._routes[url].running())
        return self._routes[url]
