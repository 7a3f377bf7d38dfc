"""The entry point. It loads only the command that is run."""

import os
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from pith import __version__
from pith.base.errors import PithError
from pith.cli.common import prepare_output

# The commands by job. Each is a function, or a typer.Typer of subcommands.
GROUPS = {
    "Everyday commands": {
        "audit": "audit:audit",
        "install": "install:install",
        "uninstall": "install:uninstall",
        "wrap": "wrap:wrap",
        "stats": "stats:stats",
        "sessions": "original:sessions",
        "console": "serve:console",
        "doctor": "doctor:doctor",
    },
    "Look at a session": {
        "recall": "recall:recall",
        "original": "original:original",
        "ledger": "ledger:ledger",
        "export": "export:export",
        "forget": "forget:forget",
    },
    "Measure on your own work": {"replay": "replay:replay", "analyze": "analyze:analyze", "trial": "trial:trial"},
    "Connect in other ways": {"proxy": "proxy:proxy", "serve": "serve:serve", "mcp": "mcp:mcp", "dsh": "dsh:app"},
    "Settings and strategies": {
        "config": "config:app",
        "show": "strategies:show",
        "preset": "preset:app",
        "rewrite": "rewrite:rewrite",
        "self-test": "strategies:self_test",
        "import": "importing:import_config",
    },
    "Tell an agent more": {"device": "device:device", "life": "life:app"},
}
COMMANDS = {name: place for group in GROUPS.values() for name, place in group.items()}


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under their jobs, each with the first sentence of its help."""
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), self.commands[name].get_short_help_str(200)) for name in names])


def build(only: str | None = None) -> typer.Typer:
    """Make the application with all its commands, or with `only` one, whose module alone is then imported."""
    app = typer.Typer(
        cls=_GroupedCommands,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_pith)
    for name, place in COMMANDS.items():
        if only in (None, name):
            module, attribute = place.split(":")
            home = import_module(f"pith.cli.{module}")
            command = getattr(home, attribute)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name, context_settings=getattr(home, "CONTEXT", None))(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"pith {__version__}")
        raise typer.Exit


def _pith(
    _: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    """Give an agent more room at a lower bill, by shortening its thinking and tool results.

    Commands call the service at PITH_URL with PITH_TOKEN. Without a URL they use a running pith serve, or else run the
    service in process, and keep its data in PITH_HOME.

    \b
    Examples:
      pith audit
      pith install claude
      pith stats
    """


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    prepare_output()
    only = arguments[0] if arguments and arguments[0] in (*COMMANDS, "--version") else None
    try:
        build(only)(arguments, prog_name="pith")
    except PithError as error:
        print(f"pith: {error.message}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
