"""Reads a time as people give it on the command line."""

import re
from datetime import UTC, datetime, timedelta

from pith.base.errors import PithError
from pith.schema.events import canonical_time

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str, option: str) -> str:
    try:
        if ago := re.fullmatch(r"(\d+)\s*([smhdw])", text.strip()):
            text = (datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})).isoformat()
        return canonical_time(text.strip())
    except (ValueError, OverflowError):
        message = f"{option}: {text!r} is not a time; give one such as 30m, 7d, 2026-01-31 or 2026-01-31T09:30+08:00"
        raise PithError("invalid-request", message) from None
