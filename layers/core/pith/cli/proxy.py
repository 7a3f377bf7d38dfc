"""pith proxy."""

import gc
import queue
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Annotated, Literal

import typer

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.home import announced_proxy
from pith.base.listening import listen, run
from pith.cli import proxy_options as shared
from pith.cli.common import connect, note
from pith.session.options import DEFAULT_WAIT, ProxyOptions

DEFAULT_PORT = 7485
# At the default of 700, every request with a long history sets off a collection or two.
_OBJECTS_PER_COLLECTION = 20_000


def proxy(
    upstream: Annotated[str, typer.Option(metavar="URL", help="The base URL that the agent has now.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
    results: Annotated[
        str | None,
        typer.Option(metavar="MODE", help="For tool results: off, tidy, fold or chain:NAME.  [default: the setting]"),
    ] = None,
    recall: Annotated[
        Literal["tool", "shell"] | None,
        typer.Option(help="Declare how the agent fetches an original, if its requests offer no pith_recall tool."),
    ] = None,
    strategy: shared.Strategy = None,
    window: shared.Window = None,
    hit_price: shared.HitPrice = None,
    miss_price: shared.MissPrice = None,
    wait: shared.Wait = DEFAULT_WAIT,
    shape_history: Annotated[
        bool, typer.Option("--shape-history", help="Also shorten thinking from before the proxy was switched on.")
    ] = False,
    unchecked_signatures: shared.UncheckedSignatures = False,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="ORIGIN", help="Also answer this Origin; repeat it for more.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also answer under this Host; repeat it for more.")
    ] = None,
    dry_run: shared.DryRun = False,
) -> None:
    """Shorten the thinking and tool results that any agent sends back to its model.

    Give the agent the proxy's address as its base URL. Responses are relayed as they are. What was once sent for a
    block is sent ever after, until a tool result is folded.

    \b
    Examples:
      pith proxy --upstream https://api.deepseek.com
      pith proxy --upstream https://api.deepseek.com --results fold --recall shell
      pith proxy --upstream http://localhost:8000/v1 --dry-run
    """
    from pith.proxy.app import Proxy
    from pith.proxy.notices import Notices
    from pith.proxy.upstream import Upstream

    options = ProxyOptions(
        wait=wait,
        dry_run=dry_run,
        shape_history=shape_history,
        strategy=strategy,
        results=results,
        recall=recall,
        window=window,
        hit_price=hit_price,
        miss_price=miss_price,
        unchecked_signatures=unchecked_signatures,
        allowed_hosts=tuple(allow_host or ()),
        allowed_origins=tuple(allow_origin or ()),
    )
    options.check()
    provider = Upstream(upstream)
    if provider.is_local and provider.port == port:
        raise PithError("bad-upstream", f"--upstream: port {port} is the proxy's own; give the provider's base URL")
    listener, url = listen(port)
    home = Environment.load().home
    with listener, connect() as client, ExitStack() as stack:
        with suppress(PithError):  # On a full disk, the proxy still relays.
            stack.enter_context(announced_proxy(home, listener.getsockname()[1]))
        app = Proxy(upstream, home, client, options, Notices(note, _line_printer()))
        note(f"Pith's proxy is listening on {url}")
        note(f"Use that as the agent's base URL. Requests go to {provider.origin}.")
        if results not in (None, "off") and not dry_run:
            kept_in = client.url or home
            note(f"Tool results that Pith changes are archived in {kept_in}. Those that hold a secret are not.")
        if dry_run:
            note("This is a dry run: nothing new is shortened.")
        gc.freeze()  # else a long history sets off collections that walk every imported module
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        with suppress(KeyboardInterrupt):
            run(app, listener)


def _line_printer() -> Callable[[str], None]:
    """Return a function that prints a line without waiting. A paused terminal loses lines, and holds up no request."""
    lines: queue.Queue[str] = queue.Queue(1000)

    def print_all() -> None:
        with suppress(OSError, ValueError):
            while True:
                print(lines.get(), flush=True)

    def add(line: str) -> None:
        with suppress(queue.Full):
            lines.put_nowait(line)

    threading.Thread(target=print_all, daemon=True).start()
    return add
