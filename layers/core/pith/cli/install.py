"""pith install and pith uninstall."""

import re
import shutil
from typing import Annotated

import typer

from pith.agents.extension import install as files
from pith.agents.extension.install import EXTENSIONS, Extension
from pith.agents.extension.obstacles import obstacle
from pith.base.errors import PithError

AgentName = Annotated[str | None, typer.Argument(metavar="[AGENT]", help="claude, pi or opencode.", show_default=False)]


def install(agent: AgentName = None) -> None:
    """Put Pith inside an agent, which you then start as always.

    It adds Pith's own files to the agent's folder of extensions, and changes no setting. With no name, it lists the
    agents that it finds.

    \b
    Examples:
      pith install
      pith install claude
    """
    if agent is None:
        return _list()
    extension = _named(agent)
    agent = extension.agent
    if written := files.install(extension):
        print(f"Installed Pith in {extension.name}. Wrote:", *(f"  {path}" for path in written), sep="\n")
    else:
        print(f"Pith is installed in {extension.name} already, at {extension.place()}. Nothing was changed.")
    if found := obstacle(agent):
        return print(*found)
    if not shutil.which(agent):
        print(f"{agent} is not on PATH. The extension loads once {extension.name} is installed.")
    return print(f"Start {agent} as always. pith stats shows what Pith saves, and pith uninstall {agent} removes it.")


def uninstall(agent: AgentName = None) -> None:
    """Take Pith out of an agent. Its sessions go on, and the originals stay until pith forget.

    \b
    Example:
      pith uninstall claude
    """
    if agent is None:
        return _list()
    extension = _named(agent)
    if removed := files.uninstall(extension):
        return print(f"Removed Pith from {extension.name}. Deleted:", *(f"  {path}" for path in removed), sep="\n")
    return print(f"Pith is not installed in {extension.name}. Nothing was changed.")


def _named(agent: str) -> Extension:
    for extension in EXTENSIONS.values():
        if _plain(agent) in (extension.agent, _plain(extension.name)):
            return extension
    other = "pith dsh install" if agent == "dsh" else f"pith wrap --results tidy -- {agent}"
    raise PithError("no-extension", f"Pith can be installed in {', '.join(EXTENSIONS)}; for {agent}, use {other}")


def _plain(name: str) -> str:
    return re.sub(r"[ _-]", "", name.lower())


def _list() -> None:
    for agent, extension in EXTENSIONS.items():
        if extension.saved_settings():
            state = f"has Pith. To remove it: pith uninstall {agent}"
        else:
            state = f"was found. To add Pith: pith install {agent}" if shutil.which(agent) else "is not on PATH."
        print(f"{extension.name} {state}")
