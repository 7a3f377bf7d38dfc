"""pith doctor."""

import typer

from pith.cli.common import AsJson, print_json

_MARKS = {True: "ok", False: "FAILED", None: "-"}


def doctor(as_json: AsJson = False) -> None:
    """Check the service, the store, the rewriter, the plugin and the agents on PATH.

    Each fault comes with its fix. The exit status is 1 if there is one.

    \b
    Examples:
      pith doctor
    """
    from pith.doctor import diagnose

    results = []
    for one in diagnose():
        results.append(one)
        if not as_json:
            print(f"{one.name:10}{_MARKS[one.ok]:7}{one.detail}")
            if one.fix:
                print(f"{'':10}{'fix':7}{one.fix}")
    if as_json:
        print_json([one._asdict() for one in results])
    raise typer.Exit(any(one.ok is False for one in results))
