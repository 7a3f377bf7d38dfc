"""pith forget."""

import sys
from typing import Annotated, Any

import typer

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.ids import safe_id
from pith.cli.common import AsJson, connect, print_json
from pith.cli.ledger_options import connect_to_ledger
from pith.cli.times import moment
from pith.schema.events import timestamp
from pith.schema.forgetting import ForgetRequest
from pith.session.forget import counted, forget_many, forget_session


def forget(
    session: Annotated[str | None, typer.Argument(help="pith original lists the sessions.")] = None,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="Every session that has been idle for 12h, 30d or 2w, or since a date."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every session.")] = False,
    secrets: Annotated[bool, typer.Option("--secrets", help="Only the stored text that holds a secret.")] = False,
    keep_ledger: Annotated[bool, typer.Option("--keep-ledger", help="Keep the old days of a local ledger.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete the originals and overrides of a session, of idle sessions, or of all. This cannot be undone.

    It also clears them from the record of this machine's pith proxy, and says which copies it cannot reach. With
    --older-than or --all, a local ledger loses its old days too. Settings, presets and lives stay, and a fork
    keeps what its own history needs.

    Stop the agent first: if a forgotten session goes on, its history changes and is billed again.

    \b
    Examples:
      pith forget my-session
      pith forget --older-than 30d
      pith forget --secrets
      pith forget --all --yes
    """
    if (session is not None) + (older_than is not None) + everything + secrets != 1:
        raise PithError("invalid-request", "name a session, or give one of --older-than, --all and --secrets")
    if not (yes or _can_ask()):
        raise PithError("not-confirmed", "nothing was deleted; to forget without being asked, add --yes")
    if session is not None:
        reply, headline = _forget_one(session, yes)
    elif secrets:
        reply, headline = _forget_secrets(yes)
    else:
        reply, headline = _forget_many(None if older_than is None else _cutoff(older_than), keep_ledger, yes)
    if as_json:
        print_json(reply)
    else:
        print(headline, "Not deleted:", *(f"  - {copy['detail']}" for copy in reply["notDeleted"]), sep="\n")


def _forget_one(session: str, yes: bool) -> tuple[dict[str, Any], str]:
    if not yes:
        typer.confirm(f"Delete the originals of session {session} for good?", abort=True, err=True)
    with connect() as client:
        reply = forget_session(client, Environment.load().home, safe_id(session))
    if deleted := _contents(reply | {"overrides": int(reply["override"])}):
        return reply, f"Forgot session {session}: deleted {deleted}."
    return reply, f"Session {session} has no originals and no override, so nothing was deleted."


def _forget_many(before: str | None, keep_ledger: bool, yes: bool) -> tuple[dict[str, Any], str]:
    home = Environment.load().home
    which = f" last active before {before[:16].replace('T', ' ')} UTC" if before else ""
    request = ForgetRequest(before=before, all=not before, keep_ledger=keep_ledger)
    with connect_to_ledger() as client:
        if not yes:
            plan = forget_many(client, home, request.model_copy(update={"dry_run": True}))
            sessions = ("" if plan["finished"] else "more than ") + counted(len(plan["sessions"]), "session")
            contents = _contents(plan) or "no originals"
            typer.confirm(f"Delete {sessions}{which} ({contents}) for good?", abort=True, err=True)
        reply = forget_many(client, home, request)
    headline = f"Forgot {counted(len(reply['sessions']), 'session')}{which}: deleted {_contents(reply) or 'nothing'}."
    return reply, headline + (f" Kept {counted(reply['kept'], 'newer session')}." if reply["kept"] else "")


def _forget_secrets(yes: bool) -> tuple[dict[str, Any], str]:
    if not yes:
        typer.confirm("Delete every stored original and rewrite that holds a secret for good?", abort=True, err=True)
    with connect() as client:
        reply = forget_many(client, Environment.load().home, ForgetRequest(secrets=True))
    return reply, f"Forgot the stored secrets: deleted {_contents(reply) or 'nothing'}."


def _cutoff(older_than: str) -> str:
    if (before := moment(older_than, "--older-than")) > timestamp():
        raise PithError("invalid-request", f"--older-than: {older_than} is in the future; --all forgets every session")
    return before


def _contents(reply: dict[str, Any]) -> str:
    things = (
        ("originals", "original", ""),
        ("overrides", "override", ""),
        ("proxyRewrites", "rewrite", " in the record of this machine's proxy"),
        ("ledgerDays", "day", " of the ledger"),
    )
    return ", ".join(counted(reply[field], noun) + where for field, noun, where in things if reply.get(field))


def _can_ask() -> bool:
    return sys.stdin.isatty()
