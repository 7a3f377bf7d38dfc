"""Replaces strings in a JSON text and leaves every other character as it is.

Parsing and writing it again would respell numbers and escapes, and drop repeated keys.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pith.conversation.model import Path

_Edit = tuple[int, int, str]

# Reads the JSON value at a position, and gives it with its end. raw_decode would do the same, with one more call.
read_value: Callable[[str, int], tuple[Any, int]] = json.JSONDecoder().scan_once  # type: ignore[attr-defined]
_write = json.JSONEncoder(ensure_ascii=False).encode
# Separators are not checked: they are passed on as they are, for the provider to judge.
_GAP = frozenset(" \t\r\n,:")


def splice(source: str, values: Mapping[Path, str]) -> bytes:
    """Write a JSON text as UTF-8, with new strings at these paths."""
    if not values:
        return source.encode()
    tree: dict[str | int, Any] = {}
    for (*parents, last), value in values.items():
        node = tree
        for step in parents:
            node = node.setdefault(step, {})
        node[last] = value
    pieces, position = [], 0
    for start, end, value in sorted(_visit(source, skip_gap(source, 0), tree)[0]):
        pieces += [source[position:start], _write(value)]
        position = end
    # A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape.
    return "".join([*pieces, source[position:]]).encode("utf-8", "backslashreplace")


def without_item(source: str, field: str, index: int) -> str:
    """Remove one item, and one comma beside it, from the array that is a field of a JSON object."""
    [(start, end, _)] = _visit(source, skip_gap(source, 0), {field: {index: ""}})[0]
    before = source[:start].rstrip()
    if before.endswith(","):
        return before[:-1] + source[end:]
    return source[:start] + source[skip_gap(source, end) :]


def skip_gap(source: str, position: int) -> int:
    while source[position] in _GAP:
        position += 1
    return position


def _visit(source: str, start: int, wanted: dict[str | int, Any] | str) -> tuple[list[_Edit], int]:
    """Find the edits within the value at `start`, and where that value ends."""
    if isinstance(wanted, str) or source[start] not in "[{":
        end = read_value(source, start)[1]
        return [(start, end, wanted)] if isinstance(wanted, str) else [], end
    is_object = source[start] == "{"
    # By name, so that the last of a repeated key counts, as it does for the parser.
    edits: dict[str | int, list[_Edit]] = {}
    position, count = skip_gap(source, start + 1), 0
    while source[position] not in "]}":
        name: str | int = count
        if is_object:
            name, position = read_value(source, position)
            position = skip_gap(source, position)
        if name in wanted:
            edits[name], position = _visit(source, position, wanted[name])
        else:
            position = read_value(source, position)[1]
        position, count = skip_gap(source, position), count + 1
    return [edit for found in edits.values() for edit in found], position + 1
