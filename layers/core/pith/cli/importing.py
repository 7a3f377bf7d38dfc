"""pith import."""

from pathlib import Path
from typing import Annotated

import typer

from pith.cli.common import connect, note
from pith.dsh.importer import ImportJob


def import_config(
    source: Annotated[Path, typer.Argument(help="A config file, the folder that holds it, or a folder of presets.")],
    presets: Annotated[Path | None, typer.Option(metavar="DIR", help="In place of the config's presetDir.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace presets and ops of the same name.")] = False,
) -> None:
    """Take over the settings and presets of IoT-items-of-thoughts or dsh-entry-shaper.

    Whatever cannot be carried over is named in a warning. The files are not changed.

    \b
    Examples:
      pith import ~/.dsh/plugin-data/iot-thinking/config.json
      pith import ~/my-presets
      pith import ~/.dsh-entry-shaper.config.json
    """
    with connect() as client:
        job = ImportJob(client, overwrite=overwrite, tell=print, warn=lambda warning: note(f"warning: {warning}"))
        job.run(source, presets)
