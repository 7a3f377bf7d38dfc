"""Writes a search, a listing or JSON in fewer characters, with nothing lost.

Each function returns None where the text is not of its kind, or where the shorter form could be misread.
"""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from pith.results.shell import has_extension

_MATCH = re.compile(r"((?:[A-Za-z]:)?[^\s:]{1,300}+):")
_CONTEXT = re.compile(r"-\d++-")
_NUMBERED = re.compile(r"([:-])\d++\1")
_UNDER_A_PATH = re.compile(r"\d*+:|\d++-")
_LISTED = re.compile(r"([^\s:]{1,400}[/\\])[^\s:/\\]++/?")
_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|\s++')


def by_file(lines: Sequence[str]) -> list[str] | None:
    """Print the path of a search's matches once for each file, on a line of its own."""
    matched = [match[1] if (match := _MATCH.match(line)) else "" for line in lines]
    paths = {path for path in matched if has_extension(path) or "/" in path}
    shown = []
    for path, group in groupby(zip(lines, matched, strict=True), key=lambda pair: _path_of(pair[0], pair[1], paths)):
        run = [line for line, _ in group]
        if path and len(run) > 1:
            rests = (line[len(path) :] for line in run)
            shown += [path, *(rest[1:] if _NUMBERED.match(rest) else rest for rest in rests)]
        elif any(map(_UNDER_A_PATH.match, run)):
            return None
        else:
            shown += run
    return shown


def _path_of(line: str, matched: str, paths: set[str]) -> str:
    """Give the file of a match, `path:12:text`, or of a line near one, `path-11-text`."""
    near = (line[: match.start()] for match in _CONTEXT.finditer(line, 0, 320))
    return next((path for path in near if path in paths), matched if matched in paths else "")


def by_folder(lines: Sequence[str]) -> list[str] | None:
    """Print the folder of a listing's entries once, with their names indented under it."""
    if any(line.startswith(" ") for line in lines):
        return None
    shown: list[str] = []
    for folder, group in groupby(lines, key=lambda line: match[1] if (match := _LISTED.fullmatch(line)) else ""):
        run = list(group)
        shown += [folder, *(" " + line[len(folder) :] for line in run)] if folder and len(run) > 2 else run
    return shown


def compact_json(lines: Sequence[str]) -> list[str] | None:
    """Put each indented JSON document on one line. Only white space between its values goes."""
    shown: list[str] = []
    opened = None
    for line in lines:
        shown.append(line)
        if line.rstrip() in ("{", "["):
            opened = len(shown) - 1
        elif line.rstrip() in ("}", "]") and opened is not None:
            document = "\n".join(shown[opened:])
            try:
                json.loads(document)
            except (ValueError, RecursionError):
                return None
            shown[opened:], opened = [_STRING_OR_SPACE.sub(lambda match: match[1] or "", document)], None
    return shown
