"""What an agent session does with a life: read its notice, react to an event, and remember what it has seen."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pith.base.errors import PithError
from pith.base.textfile import read_text
from pith.life.folder.commands import TRAVEL_SECONDS
from pith.life.folder.sync import Sync
from pith.life.receipts import RECEIPT, read_receipts, write_receipt
from pith.life.wire import Context

NOTICE_SECONDS = 15
WHY_NO_NOTICE = {
    "disabled": "life.enabled is false",
    "no-events": "no event lies within life.windowHours",
    "unchanged": "nothing has changed",
}


def fetch_notice(sync: Sync, receipts: list[str], now: str | None = None, seconds: float = NOTICE_SECONDS) -> Context:
    """Sync the folder if there is one, then ask for the notice. Its `problems` include those of the sync.

    If the world's day is missing, the service makes it first, and its rewriter has `seconds` to tell it.
    """
    if sync.folder.exists:
        sync.run()
    if sync.folder.exists or sync.shared:
        # As one receipt, since a long session would have more than a request may carry.
        seen = [write_receipt(read_receipts(receipts))]
        body = {"receipts": seen, "now": now or datetime.now(UTC).astimezone().isoformat()}
        path, wait = f"{sync.route}/context", round(seconds * 1000)
        context = sync.client.call(path, Context, body, seconds + TRAVEL_SECONDS, waitMs=wait)
        if context.made and sync.folder.exists:
            sync.pull(context.made, made=True)
    else:
        context = Context(inject=False, reason="no-events")
        sync.report.notes.append(f"there is no {sync.folder.path}")
    sync.add_problems(context.problems)
    return context.model_copy(update={"problems": sync.report.problems})


def send_reaction(sync: Sync, event_id: str, **parts: str | None) -> dict[str, Any]:
    """Sync, record a reaction, and write it to its day's file. Returns the route's reply."""
    if has_folder := sync.folder.exists or not sync.shared:
        sync.run()
    body = {"eventId": event_id} | {name: text for name, text in parts.items() if text is not None}
    reply = sync.client.request("POST", f"{sync.route}/react", body=body)
    if has_folder:
        try:
            sync.pull(reply["day"])
        except PithError as error:
            message = f"{error.message}. The reaction is recorded, and the next sync writes it to the file"
            raise PithError(error.code, message, error.status) from None
    return reply


def load_receipts(file: Path) -> list[str]:
    receipts = read_text(file).split() if file.exists() else []
    if not all(map(RECEIPT.fullmatch, receipts)):
        raise PithError("not-receipts", f"--receipts: {file} holds something other than receipts; name a new file")
    return receipts


def save_receipt(file: Path, receipt: str) -> None:
    try:
        with file.open("a", encoding="utf-8") as lines:
            lines.write(f"{receipt}\n")
    except OSError as error:
        raise PithError("unwritable-file", f"--receipts: {file} cannot be written: {error.strerror}") from None
