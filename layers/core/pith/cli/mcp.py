"""pith mcp."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer


def mcp(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The project, which holds .life/.")] = Path(),
    workspace: Annotated[
        str | None, typer.Option(metavar="NAME", help="A life that several folders or machines share.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="TOOL", help="Offer only this tool. Repeatable.")] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Let pith_search see every session.")] = False,
) -> None:
    """Give an MCP client Pith's tools, over standard input and output.

    The tools are pith_recall, pith_search, device_snapshot, life_notice, life_react, life_plan and life_tell.

    \b
    Examples:
      claude mcp add pith -- pith mcp
      pith mcp --only pith_recall --only pith_search
    """
    from pith.mcp import build_server, serve

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(build_server(directory, workspace, only or (), all_projects=all_projects)))
