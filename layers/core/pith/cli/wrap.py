"""pith wrap."""

import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from pith.cli.proxy_options import DryRun, HitPrice, MissPrice, Strategy, UncheckedSignatures, Wait, Window
from pith.session.options import DEFAULT_WAIT, ProxyOptions

# Everything from the agent's name on is the agent's, with or without "--".
CONTEXT = {"allow_interspersed_args": False}


def wrap(
    command: Annotated[list[str], typer.Argument(metavar="-- AGENT [ARGS]...", show_default=False)],
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="The provider's base URL.  [default: the agent's own]")
    ] = None,
    protocol: Annotated[
        Literal["openai", "anthropic"] | None,
        typer.Option(help="For a command that Pith does not know: whose base URL to set.  [default: openai]"),
    ] = None,
    results: Annotated[
        str | None,
        typer.Option(
            metavar="MODE",
            help="For tool results: off, tidy, fold or chain:NAME.  [default: the setting if saved, else fold]",
        ),
    ] = None,
    strategy: Strategy = None,
    dry_run: DryRun = False,
    wait: Wait = DEFAULT_WAIT,
    window: Window = None,
    hit_price: HitPrice = None,
    miss_price: MissPrice = None,
    unchecked_signatures: UncheckedSignatures = False,
) -> None:
    """Run an agent through Pith, and show at the end what that saved.

    Pith knows opencode, pi, qwen, claude and codex, and changes none of their files. It loads its extension for this
    run, and adds a proxy where that does more. Any other command gets OPENAI_BASE_URL or ANTHROPIC_BASE_URL.

    \b
    Examples:
      pith wrap -- opencode
      pith wrap --dry-run -- claude -p "Fix the failing test"
      pith wrap --upstream https://api.deepseek.com -- python my_agent.py
    """
    from pith.agents.child import exit_like
    from pith.agents.wrap import run_wrapped

    options = ProxyOptions(
        wait=wait,
        dry_run=dry_run,
        strategy=strategy,
        results=results,
        wraps=True,
        window=window,
        hit_price=hit_price,
        miss_price=miss_price,
        unchecked_signatures=unchecked_signatures,
    )
    status, lines = run_wrapped(command, upstream, protocol, options)
    with suppress(OSError):  # the terminal may have been closed
        for line in lines:
            print(f"pith: {line}", file=sys.stderr, flush=True)
    exit_like(status)
