"""pith export."""

from pathlib import Path
from typing import Annotated

import typer

from pith.cli.common import note, print_json
from pith.cli.ledger_options import connect_to_ledger, whole_session_id
from pith.session.export import bundle_session, save_bundle


def export(
    session: Annotated[str, typer.Argument(help="pith sessions lists the sessions.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
) -> None:
    """Bundle a session's events and originals as one JSON document, for a bug report.

    It holds the session's thinking and tool results in full, so read it before you share it. Text that holds a
    secret is left out.

    \b
    Examples:
      pith export my-session --output report.json
    """
    with connect_to_ledger() as client:
        session = whole_session_id(client, session) or session
        bundle = bundle_session(client, session)
    if output and str(output) != "-":
        save_bundle(bundle, output)
    else:
        print_json(bundle)
    counts = ", ".join(f"{name}: {len(bundle[name]):,}" for name in ("events", "originals", "missing") if bundle[name])
    note(f"Exported session {session} ({counts}). It holds the originals in full: read them before you share it.")
    if results := sum(one.get("kind") == "tool_result" for one in bundle["originals"]):
        note(f"Tool results are among them ({results:,}), and may hold the contents of files.")
