"""Writes the short note that takes the place of an old tool result."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from pith.results.calls import CallInfo, read_call, strings
from pith.results.failures import WIDTH, telling_lines
from pith.results.lines import (
    has_diff,
    header_size,
    instruction_lines,
    is_too_large,
    result_kind,
    runs,
    size,
    without_colour,
)
from pith.results.markers import Gap, Recall, Shortened, marker, short_id
from pith.results.numbering import file_lines, tool_numbers, without_numbers
from pith.results.outline import Entry, diff_outline, outline

# A note may take this share of the result, by its kind, or else the least room that any note has.
_SHARES, _USUAL_SHARE, _MIN_ROOM = {"output": 0.118, "search": 0.2}, 0.07, 400

_WRAPPED = ("output", "stdout", "stderr", "text", "content", "result")
# What may stand before a file's name in a listing: nothing, or the columns of ls -l, tree or git status.
_BEFORE_A_NAME = re.compile(r"[-dl][-rwxsStT]{9}.*|\W*+|[ MADRU]{2} |File: ")
_WORD = re.compile(r"[\w./\\@+-]++", re.ASCII)
_EXTENSION = re.compile(r"\w\.[A-Za-z]\w{0,5}\Z")


def fold_note(
    text: str,
    tool: str = "",
    arguments: str = "",
    *,
    recall: Recall,
    keep: Sequence[tuple[int, int]] = (),
    is_brief: bool = False,
) -> Shortened:
    """Return a note of what a result held: a marker, then a file's outline, a search's files, or a run's failures.

    `keep` names ranges of lines that stay as they are, as instructions always do. Where a note would be no shorter,
    `text` is returned. A note that `is_brief` has no outline.
    """
    use = read_call(tool, arguments)
    use = use._replace(kind=result_kind(text, use.kind))
    if use.kind in ("recall", "instructions") or is_too_large(text):
        return Shortened(text)
    raw = text.split("\n")
    stays = [False] * len(raw)
    for first, last in [*keep, *instruction_lines(text)]:
        stays[max(first - 1, 0) : last] = [True] * len(stays[max(first - 1, 0) : last])
    total = len(raw) - (not raw[-1])
    what = f"{total} lines folded" if total > 1 else f"{len(text)} characters folded"
    summary = _Summary(text, use, stays)
    shown = [marker(what + (summary.about.partition(";")[0] if is_brief else summary.about), short_id(text), recall)]
    if not is_brief:
        shown += summary.lines(max(_SHARES.get(summary.kind, _USUAL_SHARE) * len(text), _MIN_ROOM) - len(shown[0]))
    for start, stop in runs(stays):
        shown += ["[pith: this part is kept whole]", *raw[start:stop]]
    gaps = tuple(Gap(start + 1, stop) for start, stop in runs([not stay for stay in stays]))
    note = "\n".join(shown)
    return Shortened(note, gaps) if len(note) < len(text) else Shortened(text)


class _Summary:
    """What a note says of a result. `about` tells the reader what the lines below the marker are."""

    def __init__(self, text: str, use: CallInfo, stays: Sequence[bool]) -> None:
        raw = text.split("\n")
        numbers = tool_numbers(raw, use)
        lines = ["" if stay else line for line, stay in zip(without_numbers(raw, numbers), stays, strict=True)]
        self._numbers: Mapping[int, int] = {index: index + 1 for index in range(len(lines))}
        if unwrapped := _unwrapped(text):
            lines, self._numbers = unwrapped, {}
        self._lines = lines
        self.kind = "other" if lines[0].strip() in ("{", "[") else use.kind
        self._entries: list[Entry] = []
        if self.kind == "search":
            self.about, self._numbers = "; its first lines and its files follow", {}
            start = 0 if unwrapped else text.count("\n", 0, header_size(text))
            self._entries = [
                (index, index, line) for index, line in enumerate(lines[start : start + 3]) if line.strip()
            ]
        elif self.kind == "output":
            self.about, self._entries = "; any failures and its end follow", list(telling_lines(lines))
        elif has_diff("\n".join(lines)):
            self.about, self._numbers = "; an outline of the diff follows", {}
            self._entries = list(diff_outline([without_colour(line) for line in lines]))
        else:
            self._numbers = {} if unwrapped else file_lines(text, raw, numbers, use)
            self.about = _place(use, self._numbers) + "; an outline follows"
            if self._numbers:
                lines = [line if index in self._numbers else "" for index, line in enumerate(lines)]
            self._entries = outline(lines, use.path.lower() or max(use.files, default=""))
        if not self._entries:
            self.about = self.about.partition(";")[0]

    def lines(self, room: float) -> list[str]:
        """Give the most telling lines that fit in `room` characters, and then the files that the result names."""
        chosen: dict[int, str] = {}
        for _, index, line in sorted(self._entries):
            number = f"{self._numbers[index]}|" if index in self._numbers else ""
            excerpt = number + line[:WIDTH].rstrip() + "…" * (len(line) > WIDTH)
            if index not in chosen and len(excerpt) < room:
                chosen[index] = excerpt
                room -= len(excerpt) + 1
        shown = [chosen[index] for index in sorted(chosen)]
        return shown + _paths(self._lines, "\n".join(shown), room, is_listing=self.kind == "search")


def _unwrapped(text: str) -> list[str]:
    """Give the lines of a result that is one line of JSON: those of the text that it wraps, or else its own."""
    if text[:1] in ("{", "[") and "\n" not in text.rstrip():
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            wrapped = [line for key, string in strings(text) if key in _WRAPPED for line in string.split("\n")]
            if 2 * size(wrapped) < len(text):
                return json.dumps(value, indent=1, ensure_ascii=False).split("\n")
            return wrapped + re.findall(r'"exit_?[cC]ode": ?-?\d++', text)
    return []


def _place(use: CallInfo, numbers: Mapping[int, int]) -> str:
    """Say which file and range a result stands for, and how a recall counts its lines where that differs."""
    name = " ".join((use.path or ", ".join(sorted(use.files)[:3])).split())[-150:] if use.kind == "file" else ""
    if not numbers:
        return name and f", from {name}"
    index, first = next(iter(numbers.items()))
    shift = f" (its line {first} is line {index + 1} in a recall)" if first != index + 1 else ""
    return f": {name or 'a file'}, lines {min(numbers.values())}-{max(numbers.values())}{shift}"


def _is_entry(word: str, line: str) -> bool:
    """Say whether a word stands where a line of a listing has a file's name."""
    return line.startswith(word) or bool(line.endswith(word) and _BEFORE_A_NAME.fullmatch(line.removesuffix(word)))


def _paths(lines: Iterable[str], shown: str, room: float, *, is_listing: bool) -> list[str]:
    """List the files that a result names, folder by folder. Only a listing's entries may lack a folder."""
    folders: defaultdict[str, dict[str, None]] = defaultdict(dict)
    known = set(_WORD.findall(shown))
    for line in lines:
        for word in _WORD.findall(without_colour(line)):
            path = word.rstrip(".").replace("\\", "/")
            folder, _, name = path.rpartition("/")
            is_named = folder or (is_listing and _is_entry(word, line))
            if is_named and word not in known and _EXTENSION.search(name[-8:]) and not path.startswith("//"):
                folders[folder][name] = None
    listed = []
    left = sum(map(len, folders.values()))
    room -= len("Files named:  and 99999 more")
    for folder, names in folders.items():
        fitting = []
        room -= len(folder) + 3
        for name in names:
            room -= len(name) + 2
            if room >= 0:
                fitting.append(name)
        left -= len(fitting)
        if fitting:
            group = fitting[0] if len(fitting) == 1 else "{" + ", ".join(fitting) + "}"
            listed.append(f"{folder}/{group}" if folder else group)
    return ["Files named: " + " ".join(listed) + (f" and {left} more" if left else "")] if listed else []
