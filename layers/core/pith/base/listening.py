"""Listens on loopback, and runs an ASGI application there."""

import socket
from typing import Any

from pith.base.errors import PithError


def listen(port: int) -> tuple[socket.socket, str]:
    """Open a socket that already queues connections, and return it with its URL. Port 0 takes a free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        message = f"port {port} cannot be used: {cause}; choose another with --port"
        raise PithError("port-unavailable", message) from None
    # Accepted sockets inherit it. Without it a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


def server_settings() -> dict[str, Any]:
    """Return the settings for uvicorn. There is no access log, since a query may hold a key or words of thinking."""
    return {
        "log_level": "error",
        "access_log": False,
        # The other parser, httptools, loses the body of a request that offers HTTP/2, as Java's client does.
        "http": "h11",
        "ws": "none",
        "server_header": False,
        "date_header": False,
        "timeout_keep_alive": 75,
        "timeout_graceful_shutdown": 30,
    }


def run(app: Any, listener: socket.socket) -> None:
    """Serve until a signal ends it."""
    import uvicorn

    uvicorn.Server(uvicorn.Config(app, **server_settings())).run([listener])
