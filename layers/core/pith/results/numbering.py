"""Reads the line numbers that a tool put before a file's lines. A file's own first column is never taken for them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pith.results.calls import CallInfo
from pith.results.lines import header_size
from pith.results.shell import numbers_lines

Numbers = list[re.Match[str] | None]
NUMBER_EVERY = 10

# As `cat -n` and `nl` write them.
_PADDED = re.compile(r"(?=[ \d]{6}\t) *+(\d++)\t")
# Forms that only read tools write.
_OF_ANY_READ_TOOL = re.compile(r"\A(?= *+\d{1,7}→|[ \d]{6}[\t|]|0\d{4}\|) *+(\d++)(?:→|\t|(?<=^0\d{4})\| ?|\|)")
# Forms that a file may have too, each with the tool that is known to write it.
_OF_ONE_TOOL = {
    "Read": re.compile(r"\A *+(\d{1,7})[\t→]"),
    "view": re.compile(r"(\d{1,7})\.(?: |\Z)"),
}
_IN_CONTENT_TAG = re.compile(r"(\d{1,7}):(?: |\Z)")
_SHOWING = re.compile(r"Showing lines (\d{1,7})-(\d{1,7}) of \d")
_TRUNCATED = re.compile(r"(?i)\d (?:\w++ )?(?:truncated|omitted)|\[\W{,5}+(?:\w++ )?truncated|truncated \d")


def tool_numbers(lines: Sequence[str], use: CallInfo) -> Numbers:
    """Find the tool's own number on each line. Only numbers that count the lines are taken for such."""
    numbers: Numbers = [None] * len(lines)
    if use.kind not in ("file", "edit") or (use.command and not numbers_lines(use.command)):
        return numbers
    form = _PADDED if use.command else _OF_ONE_TOOL.get(use.tool, _OF_ANY_READ_TOOL)
    if not use.command and lines[0].startswith("<path>") and any(line == "<content>" for line in lines[:4]):
        form = _IN_CONTENT_TAG
    for index, (one, following) in enumerate(pairwise(map(form.match, lines))):
        if one and following and int(one[1]) + 1 == int(following[1]):
            numbers[index : index + 2] = one, following
    # A tool that numbers lines leaves none out, so text that is mostly unnumbered has numbers of its own.
    is_numbered = use.command or 2 * sum(map(bool, numbers)) >= len(lines)
    return numbers if is_numbered else [None] * len(lines)


def without_numbers(lines: Sequence[str], numbers: Numbers) -> list[str]:
    return [line[match.end() :] if match else line for line, match in zip(lines, numbers, strict=True)]


def with_fewer_numbers(lines: Sequence[str], numbers: Numbers) -> list[str]:
    """Leave the number on every tenth line, and on the first and last of each run. The file's own text stays."""
    shown = list(lines)
    for index in range(1, len(lines) - 1):
        before, match, after = numbers[index - 1 : index + 2]
        if before and match and after and int(before[1]) + 1 == int(match[1]) == int(after[1]) - 1:
            text = lines[index][match.end() :]
            # A line that starts with a digit keeps its number, or the digit might be taken for it.
            if int(match[1]) % NUMBER_EVERY and not text.lstrip()[:1].isdigit():
                shown[index] = text
    return shown


def file_lines(text: str, lines: Sequence[str], numbers: Numbers, use: CallInfo) -> dict[int, int]:
    """Map the index of each line to its number in the file. The map is empty where that is not certain."""
    if any(numbers):
        return {index: int(match[1]) for index, match in enumerate(numbers) if match}
    total = len(lines) - (not lines[-1])
    skipped, first = text.count("\n", 0, header_size(text)), use.first_line
    count = total - skipped
    if not use.command and (showing := _SHOWING.search(text[:400]) or _SHOWING.search(text[-200:])):
        first, count = int(showing[1]), int(showing[2]) - int(showing[1]) + 1
        skipped = len(lines) - count if _SHOWING.search(text[:400]) else 0
    elif _TRUNCATED.search(text) or (not use.command and any(name in lines[0].lower() for name in use.files)):
        # The tool left lines out, or put a heading of unknown length first.
        return {}
    if first is None or skipped < 0 or count > len(lines):
        return {}
    return {skipped + index: first + index for index in range(count)}
