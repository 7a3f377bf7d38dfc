"""pith device."""

from typing import Annotated

import typer

from pith.cli.common import AsJson, connect, note, print_json, print_text
from pith.device.sampler import WHY_NO_SNAPSHOT, device_snapshot


def device(
    subagent: Annotated[bool, typer.Option("--subagent", help="The session is a subagent's.")] = False,
    as_json: AsJson = False,
) -> None:
    """Describe this machine, for an agent's start hook.

    \b
    Examples:
      pith device
      pith config set device.fields '["os", "arch", "memory"]'
    """
    with connect() as client:
        reply = device_snapshot(client, subagent=subagent)
    if as_json:
        print_json(reply)
    elif reply["inject"]:
        print_text(reply["text"])
    else:
        note(f"No snapshot: {WHY_NO_SNAPSHOT.get(reply['reason'], reply['reason'])}.")
