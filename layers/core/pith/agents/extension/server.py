"""Takes an extension's requests on a Unix socket, which only its own user can reach."""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import BaseServer, TCPServer, ThreadingMixIn

from pydantic import ValidationError

from pith.agents.extension import install
from pith.agents.extension.hooks import ROUTES, Hooks
from pith.base.errors import PithError
from pith.base.model import explain
from pith.client import command_client
from pith.session.options import ProxyOptions

IDLE_SECONDS = 900


class HookServer(ThreadingMixIn, TCPServer):
    """Serves on a socket that is listening already. `hooks` is called for each request, and may raise PithError."""

    def __init__(self, listener: socket.socket, hooks: Callable[[], Hooks]) -> None:
        BaseServer.__init__(self, listener.getsockname(), _Handler)
        self.socket, self.hooks = listener, hooks
        self.last_used = time.monotonic()

    def handle_error(self, request: object, client_address: object) -> None:
        """An agent that has stopped waiting closes its end, which is no fault."""


class _Handler(BaseHTTPRequestHandler):
    server: HookServer
    timeout = 60

    def do_POST(self) -> None:
        self.server.last_used = time.monotonic()
        try:
            shape, answer = ROUTES[self.path]
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = answer(self.server.hooks(), shape.model_validate(body))
        except PithError as error:
            reply = {"error": error.message, "code": error.code}
        except ValidationError as error:
            reply = {"error": f"{explain(error.errors())}; run pith install again"}
        except Exception as error:  # Its message may quote the conversation.
            reply = {"error": f"Pith failed unexpectedly ({type(error).__name__}); run pith doctor"}
        content = json.dumps(reply).encode()
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: %d\r\n\r\n%s" % (len(content), content)
        )


@contextmanager
def serving(listener: socket.socket, hooks: Hooks) -> Iterator[None]:
    """Serve on a thread while the context is open. At its end, every request that was begun has been answered."""
    with HookServer(listener, lambda: hooks) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="pith-hooks", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def main() -> None:
    """Run as the background process, on the socket that `start` has opened, until it is idle or its file is gone."""
    listener = socket.socket(fileno=int(sys.argv[1]))
    path, made, lock = Path(listener.getsockname()), list[Hooks](), threading.Lock()
    inode = path.stat().st_ino

    def hooks() -> Hooks:
        with lock:
            made[:] = made or [Hooks(command_client(), ProxyOptions(), set())]
        return made[0]

    with suppress(PithError):
        install.refresh()
    with HookServer(listener, hooks) as server, suppress(FileNotFoundError):
        server.timeout = 1
        while path.stat().st_ino == inode:
            if time.monotonic() - server.last_used > IDLE_SECONDS:
                path.unlink()
            server.handle_request()


if __name__ == "__main__":
    os.umask(0o077)
    main()
