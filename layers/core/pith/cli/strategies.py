"""pith show and pith self-test."""

from pathlib import Path
from typing import Annotated

import typer

from pith.cli.common import AsJson, connect, note, print_json, print_table, read_input
from pith.cli.rewrite import summary
from pith.client import Client, checking_client


def show(
    strategy: Annotated[str | None, typer.Argument(help="Without one, all are listed.")] = None,
    file: Annotated[Path | None, typer.Option(help="The thinking to show the prompt for. A sample by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the strategies, or show one's limits and its exact prompt.

    \b
    Examples:
      pith show
      pith show iot-full --file thinking.txt
    """
    with connect() as client:
        if not strategy:
            found = list(client.items("/v1/strategies"))
            rows = [(one["id"], "yes" if one["needsModel"] else "no", one["purpose"]) for one in found]
            return print_json(found) if as_json else print_table(["strategy", "model", "what it does"], rows)
        body = {"strategy": strategy, "text": read_input(file) if file else None}
        info = client.request("POST", "/v1/strategies/prompt", body=body)
    if as_json:
        return print_json(info)
    print(f"{info['id']}: {info['purpose']}")
    print("Limits:", ", ".join(f"{name} {value}" for name, value in info["limits"].items()) or "none")
    for op in info.get("ops", []):
        print_json(op, indent=None)
    call = info.get("call")
    print(f"\n--- system ---\n{call['system']}\n\n--- prompt ---\n{call['prompt']}" if call else "It sends no prompt.")
    if call and (schema := call.get("answerSchema")):
        print(f"\n--- added where the server has structured output ---\n{schema['description']}")
    return None


def self_test(
    file: Annotated[Path | None, typer.Argument(help="A thinking block. A sample by default.")] = None,
    strategy: Annotated[str | None, typer.Option(help="The one in force by default.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Test what this session would get.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check that a block would be rewritten, and that store and rewriter answer.

    Nothing is archived. The exit status is 1 where live traffic would skip, keep or fall back, or the rewriter did not
    do the work.

    \b
    Examples:
      pith self-test
      pith self-test --strategy iot-full
    """
    with checking_client() as client:
        result = client.self_test(read_input(file) if file else None, strategy=strategy, session_id=session)
    note(f"Tested the service at {client.url}." if client.url else "Tested this process, since no pith serve runs.")
    if as_json:
        print_json(result.model_dump(by_alias=True))
    else:
        if result.status == "replaced":
            print(result.text, end="\n\n")
        marks = {True: "ok", False: "FAILED", None: "-"}
        print(f"rewrite   {marks[result.ok]:7}{summary(result)}")
        for name, check in result.checks:
            print(f"{name:10}{marks[check.ok]:7}{check.detail}")
    raise typer.Exit(not result.ok)


def warn_if_in_use(client: Client, strategy: str) -> None:
    """After a preset or chain was removed, name whatever still chooses it."""
    users = client.request("GET", "/v1/strategies/users", query={"strategy": strategy})
    names = [
        *(["the default"] if users["default"] else []),
        *(f"agent preset {name}" for name in users["agentPresets"]),
        *(f"session {name}" for name in users["sessions"]),
    ]
    if names and not users["usable"]:
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        note(f"Warning: {strategy} is still chosen by {listed}. Their blocks are skipped until you choose another.")
