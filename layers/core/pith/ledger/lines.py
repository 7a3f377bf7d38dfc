"""Encodes and decodes events as JSON lines. A line that cannot be read is skipped, and the rest are kept."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from pith.base.model import dump_json, load_json
from pith.schema.events import canonical_time

# An event as it is stored. It is not parsed into an Event, which would drop the fields of a later release.
Row = dict[str, Any]

MAX_LINE_BYTES = 64 * 1024
_TIME = re.compile(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z", re.ASCII)
_TEXTS = ("sessionId", "blockId", "strategy", "reason", "code", "op", "provider", "model", "agent", "folder", "name")
_COUNTS = ("charsIn", "charsOut", "charsBefore", "ms")
_TOKEN_TABLES = ("providerUsage", "comparedUsage", "effect")


class Content(NamedTuple):
    rows: list[Row]
    damaged: bool


def decode(body: bytes, day: str) -> Content:
    stream = gzip.GzipFile(fileobj=io.BytesIO(body)) if body.startswith(b"\x1f\x8b") else io.BytesIO(body)
    rows: list[Row] = []
    damaged = False
    try:
        while line := stream.readline(MAX_LINE_BYTES):
            if row := _row(line, day):
                rows.append(row)
            elif line.strip():
                damaged = True
    except (OSError, EOFError, zlib.error):
        damaged = True
    return Content(rows, damaged)


def encode(rows: Iterable[Row]) -> bytes:
    return b"".join(dump_json(row) + b"\n" for row in rows)


def place(row: Row) -> str:
    """Return the key by which events are sorted."""
    return f"{row['t']}_{row['id']}"


def _row(line: bytes, day: str) -> Row | None:
    try:
        row = load_json(line)
        if not _is_event(row):
            return None
        if not _TIME.fullmatch(row["t"]):
            row["t"] = canonical_time(row["t"])
    except ValueError:
        return None
    # Copies are removed day by day, so an event in another day's folder could be counted twice.
    return row if row["t"].startswith(day) else None


def _is_event(row: Any) -> bool:
    """Check that every field that is sorted or summed has the right type."""
    if type(row) is not dict or row.get("v", 1) != 1:
        return False
    if not all(type(row.get(name)) is str for name in ("id", "t", "event")) or not 0 < len(row["id"]) <= 128:
        return False
    usage = row.get("usage") or {}
    if type(usage) is not dict:
        return False
    if not all(_is_token_table(row.get(name) or {}) for name in _TOKEN_TABLES):
        return False
    counts = [*map(row.get, _COUNTS), usage.get("inputTokens"), usage.get("outputTokens")]
    return all(text is None or type(text) is str for text in map(row.get, _TEXTS)) and all(
        count is None or (type(count) is int and 0 <= count < 2**53) for count in counts
    )


def _is_token_table(table: Any) -> bool:
    """Check a usage or an effect. Beside its counts, it may hold a word and the counts of a compaction."""
    if type(table) is not dict:
        return False
    counts = dict(table)
    words = [counts.pop(name, "") for name in ("rate", "reason")]
    if "compaction" in counts and not _is_token_table(counts.pop("compaction")):
        return False
    return all(type(word) is str and "\t" not in word for word in words) and all(
        type(count) is int and abs(count) < 2**53 for count in counts.values()
    )
