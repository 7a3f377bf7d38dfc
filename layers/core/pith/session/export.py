"""Gathers a session's events and originals into one document, for `pith export`."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pith import __version__
from pith.base.errors import PithError
from pith.base.ids import safe_id
from pith.base.model import dump_json
from pith.client import Client
from pith.schema.events import timestamp
from pith.schema.wire import Original
from pith.service.stored_secrets import is_secret_original

_THREADS = 4
# These errors concern one original. Any other ends the export.
_ONE_ORIGINAL = ("no-such-original", "unreadable-record", "too-large")


def bundle_session(client: Client, session: str) -> dict[str, Any]:
    """Build the document. Raises PithError for a session that has neither events nor originals."""
    session_id = safe_id(session)
    path = f"/v1/sessions/{session_id}"
    events = list(client.items("/v1/ledger", query={"sessionId": session_id, "limit": 1000}))[::-1]
    listed = [one["blockId"] for one in client.items(f"{path}/originals", query={"limit": 1000})][::-1]
    # The events also name originals that are damaged, forgotten or expired, which the list leaves out.
    named = [one["blockId"] for one in events if _was_archived(one)]
    patterns = client.settings().get("secretPatterns", [])

    def read(block_id: str) -> dict[str, Any]:
        try:
            found = client.request("GET", f"{path}/originals/{safe_id(block_id)}")
        except PithError as error:
            if error.code not in _ONE_ORIGINAL:
                raise
            return {"blockId": block_id, "code": error.code}
        is_secret = is_secret_original(Original.model_validate(found), patterns)
        return {"blockId": block_id, "code": "secret"} if is_secret else found

    with ThreadPoolExecutor(_THREADS) as pool:
        blocks = list(pool.map(read, dict.fromkeys(listed + named)))
    if not (events or blocks):
        raise PithError("no-such-session", f"session {session} has no events and no originals; see pith original", 404)
    return {
        "v": 1,
        "pith": __version__,
        "exportedAt": timestamp(),
        "sessionId": session_id,
        "override": client.request("GET", f"{path}/strategy")["strategy"],
        "events": events,
        "originals": sorted((one for one in blocks if "original" in one), key=lambda one: one["t"]),
        "missing": [one for one in blocks if "original" not in one],
    }


def save_bundle(bundle: dict[str, Any], path: Path) -> None:
    """Write a new file that only its owner can read."""
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(dump_json(bundle, indent=2) + b"\n")
    except OSError as error:
        raise PithError("unwritable-file", f"{path}: {error.strerror}; give --output another name") from None


def _was_archived(event: dict[str, Any]) -> bool:
    """Tell whether an event's block was archived. A tool result is archived only when it is changed."""
    names = ("block-replaced",) if event.get("kind") == "tool_result" else ("block-replaced", "block-kept")
    return event["event"] in names and "blockId" in event
