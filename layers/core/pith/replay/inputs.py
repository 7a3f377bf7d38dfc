"""Reads the files that `pith analyze` and `pith replay` are given."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pith.base.errors import PithError
from pith.transcripts import Transcript, mark_copies, read_transcript


@dataclass
class Inputs:
    transcripts: list[Transcript] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_files(files: Sequence[Path]) -> Inputs:
    """Read the files, leaving out and reporting any that cannot be read. Raises PithError where that leaves nothing."""
    result = Inputs()
    for file in dict.fromkeys(files):
        try:
            if str(file) == "-":
                transcript = read_transcript(sys.stdin.buffer.read(), "standard input")
            else:
                transcript = read_transcript(file.read_bytes(), str(file))
        except OSError as error:
            result.errors.append(f"{file}: {error.strerror}")
        except PithError as error:
            result.errors.append(error.message)
        else:
            result.transcripts.append(transcript)
    if len(result.transcripts) > 1:
        mark_copies(result.transcripts)
    result.warnings += [warning for transcript in result.transcripts for warning in transcript.warnings]
    if not any(transcript.sessions for transcript in result.transcripts):
        raise PithError("no-sessions", "\n".join(result.errors + result.warnings))
    return result
