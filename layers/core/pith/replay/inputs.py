"""Reads the files that `pith analyze` and `pith replay` are given."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pith.base.errors import PithError
from pith.transcripts import Transcript, mark_copies, read_transcript
from pith.transcripts.discovery import AGENT_NAMES, Log, discover, logs_at, logs_under

_RECENT_SECONDS = 30 * 24 * 3600


@dataclass
class Inputs:
    transcripts: list[Transcript] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_files(files: Sequence[Path]) -> Inputs:
    """Read files and folders, or with none, the agents' own logs of the last 30 days.

    A log that cannot be read is named and left out. Raises PithError where that leaves nothing.
    """
    result = Inputs()
    found = [] if files else discover(list(AGENT_NAMES), time.time() - _RECENT_SECONDS, result.warnings)
    named = []
    for file in dict.fromkeys(files):
        if file.is_dir():
            found += logs_under(file, result.warnings)
        else:
            named += logs_at(file, result.errors) if file.suffix == ".db" else [Log(file)]
    for logs, problems in ((named, result.errors), (found, result.warnings)):
        for log in logs:
            try:
                data, name = (sys.stdin.buffer.read(), "standard input") if log.name == "-" else (log.read(), log.name)
                result.transcripts.append(read_transcript(data, name))
            except PithError as error:
                problems.append(error.message)
    if len(result.transcripts) > 1:
        mark_copies(result.transcripts)
    said = (warning for transcript in result.transcripts for warning in transcript.warnings)
    result.warnings += [warning for warning in said if not (found and warning.endswith("holds no thinking text"))]
    if not any(transcript.sessions for transcript in result.transcripts):
        where = "in that folder" if files else "of any agent from the last 30 days; name a file or a folder"
        raise PithError("no-sessions", "\n".join(result.errors + result.warnings) or f"there is no log {where}")
    return result
