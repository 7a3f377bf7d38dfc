"""pith serve and pith console."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from pith.base.environment import Environment
from pith.base.home import TOKEN_FILE, announced, ensure_token, running_server
from pith.cli.common import note

DEFAULT_PORT = 7484


def console() -> None:
    """Give the address of the console, the web page with charts, originals and settings.

    If no service is running, this starts one, as pith serve does.

    \b
    Example:
      pith console
    """
    environment = Environment.load()
    if not (url := environment.url or running_server(environment.home)):
        return serve()
    print(f"{url.rstrip('/')}/console")
    return note(f"Open that address in a browser. The token is {_token_place(environment)}.")


def _token_place(environment: Environment) -> str:
    return "PITH_TOKEN" if environment.token else f"in {environment.home / TOKEN_FILE}"


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
) -> None:
    """Run the whole API on this machine, on loopback.

    The token is PITH_TOKEN, or else one that is made once and kept in PITH_HOME, where local clients find it. Commands
    with the same PITH_HOME use this server while it runs.

    \b
    Examples:
      pith serve
      pith serve --port 0
    """
    from pith.api.server import build_app
    from pith.base.listening import listen, run
    from pith.service.container import Service

    environment = Environment.load()
    home = environment.home
    service = Service(environment.model_copy(update={"token": environment.token or ensure_token(home)}))
    app = build_app(service)
    listener, url = listen(port)
    # uvicorn raises the signal again once it has stopped, which by default would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with announced(home, url), suppress(KeyboardInterrupt):
        note(f"Pith is listening on {url}")
        note(f"Open that address in a browser for the console. The token is {_token_place(environment)}.")
        run(app, listener)
