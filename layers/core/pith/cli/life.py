"""pith life."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from pith.base.errors import PithError
from pith.cli.common import AsJson, connect, note, print_json, print_text
from pith.cli.life_timeline import day_lines, state_lines
from pith.life.folder.commands import advance_day, read_timeline, remove_made, start_world, sync_if_any
from pith.life.folder.files import WORLD, LifeFolder
from pith.life.folder.session import (
    NOTICE_SECONDS,
    WHY_NO_NOTICE,
    fetch_notice,
    load_receipts,
    save_receipt,
    send_reaction,
)
from pith.life.folder.sync import Sync, SyncReport
from pith.life.times import day_name, read_date
from pith.life.wire import MAX_SEED, AdvanceRequest
from pith.life.world import FACTS

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True)

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds .life/.")]
Workspace = Annotated[str | None, typer.Option(metavar="NAME", help="A life that several folders or machines share.")]
Part = Annotated[str | None, typer.Option(metavar="TEXT", help="Left out, it stays as it is; empty, it is cleared.")]
Wait = Annotated[
    int,
    typer.Option(
        metavar="SECONDS", min=0, max=600, help="The rewriter's time to tell a new day. After that, the deck tells it."
    ),
]

_QUESTIONS = {
    "work": 'Works as (such as "a night-shift nurse"; Enter skips)',
    "workplace": 'Works at (such as "the infirmary")',
    "town": 'Lives in (such as "Leeds")',
    "livesWith": 'Lives with (such as "a cat", or "nobody")',
}


@app.callback()
def life() -> None:
    """Give an agent a simulated life: make its days, show them to it, and record its reactions.

    \b
    Examples:
      pith life init --who "A night-shift nurse in Leeds" --work "a night-shift nurse" --town Leeds
      pith life advance
      pith life context --receipts session.receipts
      pith life react evt-260314-w1 --action "Return the umbrella"
      pith life show
    """


@app.command("init")
def init(
    who: Annotated[str, typer.Option(metavar="TEXT", help="Who the agent is, in a sentence or two.")],
    directory: Directory = Path(),
    work: Annotated[str | None, typer.Option(metavar="TEXT", help='The job, such as "a night-shift nurse".')] = None,
    workplace: Annotated[str | None, typer.Option(metavar="TEXT", help='Such as "the infirmary".')] = None,
    town: Annotated[str | None, typer.Option(metavar="TEXT", help='Such as "Leeds".')] = None,
    lives_with: Annotated[str | None, typer.Option(metavar="TEXT", help='Such as "a cat", or "nobody".')] = None,
    language: Annotated[Literal["zh", "en"] | None, typer.Option(help="By default, that of --who.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="By default, this machine's.")] = None,
    wait: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, max=600, help="The rewriter's time to draw up the world.")
    ] = 120,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Start a world: write .life/world.json for you to edit. In a terminal, it asks for the facts left out."""
    folder = LifeFolder(directory, may_be_new=True)
    may_ask = sys.stdin.isatty() and not (as_json or folder.has_world)
    facts = {
        name: typer.prompt(_QUESTIONS[name], default="", show_default=False) if text is None and may_ask else text or ""
        for name, text in zip(FACTS, (work, workplace, town, lives_with), strict=True)
    }
    with connect() as client:
        sync = Sync(client, folder, workspace)
        draft = start_world(sync, who, language, timezone, facts, wait)
    _tell(folder, sync.report)
    world, teller = draft.world, draft.teller
    if teller.fault:
        note(f"The deck drew this world, because {teller.fault}.")
    if teller.by == "deck" and (unknown := [name for name in FACTS if not world[name].strip()]):
        note(
            f"The deck cannot read --who, so its days will not know these until you fill them in: {', '.join(unknown)}."
        )
    if as_json:
        print_json({"file": str(folder.file(WORLD)), "workspace": sync.report.workspace, "world": world})
    else:
        drawn = f", drawn up by {teller.model or 'the rewriter'}" if teller.by == "model" else ""
        print_text(f"Wrote {folder.file(WORLD)} ({world['language']}, {world['timezone']}){drawn}.")
        print_text("Edit it as you like. Then pith life advance, or the agent's next notice, makes the first day.")


@app.command("advance")
def advance(
    directory: Directory = Path(),
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="By default, today in the world.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=-MAX_SEED, max=MAX_SEED, help="Roll the same dice every time for this date."),
    ] = None,
    wait: Wait = 120,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Make a day, unless it exists: settle the days before, roll the dice, and tell the events."""
    folder = LifeFolder(directory)
    with _reported_sync(folder, workspace) as sync:
        advanced = advance_day(sync, AdvanceRequest(date=date, seed=seed, deadline_ms=wait * 1000))
        days = [] if as_json else read_timeline(sync, 1, advanced.day)
    if as_json:
        return print_json(advanced.wire())
    done = f"Made {folder.file(advanced.day)}." if advanced.status == "made" else f"Day {advanced.day} exists already."
    return print_text("\n\n".join([done, *("\n".join(day_lines(day)) for day in days)]))


@app.command("show")
def show(
    directory: Directory = Path(),
    days: Annotated[int, typer.Option(metavar="N", min=1, help="How many days to print.")] = 7,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day to print.")] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Sync, then print the latest days, with their events, dice and reactions, and what caused what."""
    folder, last = LifeFolder(directory), None if date is None else day_name(read_date(date))
    with connect() as client:
        sync = Sync(client, folder, workspace)
        sync_if_any(sync)
        found = read_timeline(sync, days, last)
    _tell(folder, sync.report)
    if as_json:
        return print_json({"days": [day.model_dump(by_alias=True) for day in found]})
    if not found:
        return note(f"No days. pith life {'advance makes one' if folder.has_world else 'init starts a world'}.")
    blocks = ["\n".join(day_lines(day)) for day in found]
    if (state := found[-1].state) and (lines := list(state_lines(state))):
        blocks.append("\n".join(["As that day began", *lines]))
    return print_text("\n\n".join(blocks))


@app.command("remove")
def remove(
    directory: Directory = Path(),
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="This day, with its dice.")] = None,
    world: Annotated[bool, typer.Option("--world", help="The world, so that no more days are made.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="The world and every day that it made.")] = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Remove what a sync would bring back, from DIR and from the service. Copies are kept in PITH_HOME."""
    if date is None and not (world or everything):
        raise PithError("bad-option", "say what to remove: --date YYYY-MM-DD, --world or --all")
    folder = LifeFolder(directory)
    with connect() as client:
        sync = Sync(client, folder, workspace)
        names = remove_made(sync, date=date, world=world or everything, made_days=everything)
    _tell(folder, sync.report)
    if as_json:
        print_json({"removed": names})
    else:
        print_text(f"Removed: {', '.join(names) or 'nothing'}.")


@app.command("sync")
def sync_days(
    directory: Directory = Path(),
    workspace: Workspace = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove every uploaded day that DIR lacks.")] = False,
    as_json: AsJson = False,
) -> None:
    """Upload what has changed, fetch the world and made days, remove deleted days, and write reactions back."""
    folder = LifeFolder(directory)
    with connect() as client:
        sync = Sync(client, folder, workspace)
        sync.run(prune=prune)
    report = sync.report
    if as_json:
        return print_json(report.model_dump(by_alias=True))
    _tell(folder, report)
    done = {"uploaded": report.uploaded, "written back": report.written_back, "removed": report.removed}
    done |= {"downloaded": report.downloaded} if report.downloaded else {}
    counts = ", ".join(f"{len(days)} {what}" for what, days in done.items())
    world = f" The world was {report.world}." if report.world else ""
    return print_text(f"Workspace {report.workspace}: {counts}.{world}")


@app.command("context")
def show_context(
    directory: Directory = Path(),
    workspace: Workspace = None,
    receipts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Remember here what a session has seen, and print only news.")
    ] = None,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Another moment than now, in ISO 8601.")] = None,
    wait: Wait = NOTICE_SECONDS,
    as_json: AsJson = False,
) -> None:
    """Sync, make the world's day if it is missing, and print the notice of recent events, if there is one."""
    folder = LifeFolder(directory)
    seen = load_receipts(receipts) if receipts else []
    with connect() as client:
        sync = Sync(client, folder, workspace)
        context = fetch_notice(sync, seen, now, wait)
    _tell(folder, sync.report)
    if receipts and context.receipt:
        save_receipt(receipts, context.receipt)
    if as_json:
        print_json(context.model_dump(by_alias=True))
    elif context.inject:
        print_text(context.text)
    else:
        note(f"No notice: {WHY_NO_NOTICE[context.reason]}.")


@app.command("react")
def react(
    event_id: Annotated[str, typer.Argument(metavar="EVENT_ID")],
    directory: Directory = Path(),
    feeling: Part = None,
    thought: Part = None,
    choice: Annotated[
        str | None, typer.Option(metavar="N", help="One of the event's choices, by number or words.")
    ] = None,
    action: Part = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Sync, then record a reaction to an event of any day, and write it to that day's file."""
    with _reported_sync(LifeFolder(directory), workspace) as sync:
        reply = send_reaction(sync, event_id, feeling=feeling, thought=thought, choice=choice, action=action)
    if as_json:
        print_json(reply)
    else:
        print_text(reply["message"])


@contextmanager
def _reported_sync(folder: LifeFolder, workspace: str | None) -> Iterator[Sync]:
    """Open a sync, and print its problems even if the command fails, since a broken file may be the cause."""
    with connect() as client:
        sync = Sync(client, folder, workspace)
        try:
            yield sync
        finally:
            _tell(folder, sync.report)


def _tell(folder: LifeFolder, report: SyncReport) -> None:
    lines = [f"{'Skipped' if one.skipped else 'In'} {folder.file(one.day)}: {one.message}" for one in report.problems]
    for line in dict.fromkeys([*lines, *(f"Note: {text}" for text in report.notes)]):
        note(line)
