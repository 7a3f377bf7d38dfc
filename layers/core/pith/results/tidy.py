"""Shortens one tool result before it is first sent. Text of an unknown kind loses no line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pith.results import layout
from pith.results.calls import CallInfo, read_call
from pith.results.lines import (
    has_diff,
    instruction_lines,
    is_failure,
    is_red,
    is_too_large,
    result_kind,
    size,
    without_colour,
)
from pith.results.markers import Gap, Recall, Shortened, marker, short_id, valid_gaps
from pith.results.numbering import NUMBER_EVERY, tool_numbers, with_fewer_numbers
from pith.results.rules import known_lines, without_redraws

# The least that a cut must save, in characters, to be worth its marker and the risk of a recall.
MIN_GAIN = 100
_JSON_FILES = (".json", ".jsonc", ".lock", ".ipynb", ".map")


def tidy(
    text: str,
    tool: str = "",
    arguments: str = "",
    *,
    recall: Recall | None = None,
    repeats: Sequence[Gap] = (),
    thin_numbers: bool = True,
) -> Shortened:
    """Return the result as it should be sent, which is `text` itself where there is nothing to gain.

    `repeats` names the lines that the context already shows. With no way to `recall`, nothing changes.
    """
    use = read_call(tool, arguments)
    if not recall or result_kind(text, use.kind) in ("recall", "instructions") or is_too_large(text):
        return Shortened(text)
    if wrapper := _wrapper(text):
        # The original is one line, so a marker in it can name no range of lines.
        inner = _shortest(_Writer(wrapper["output"], short_id(text), recall, has_ranges=False), use, (), thin_numbers)
        sent = json.dumps(wrapper | {"output": inner.text}, ensure_ascii=False, separators=(",", ":"))
        return Shortened(text) if inner.text == wrapper["output"] else Shortened(sent, (Gap(1, 2),))
    return _shortest(_Writer(text, short_id(text), recall), use, repeats, thin_numbers)


def _wrapper(text: str) -> dict[str, Any] | None:
    """Read a result in which the agent has wrapped a command's output and exit code in one line of JSON."""
    if text.startswith("{") and '"exit_code"' in text and "\n" not in text.rstrip():
        with suppress(ValueError, RecursionError):
            wrapper: dict[str, Any] = json.loads(text)
            return wrapper if isinstance(wrapper.get("output"), str) else None
    return None


def _shortest(writer: "_Writer", use: CallInfo, repeats: Sequence[Gap], thin_numbers: bool) -> Shortened:
    text = writer.text
    use = use._replace(kind=result_kind(text, use.kind))
    lines = raw = text.split("\n")
    gaps, remark = writer.worth_a_marker(repeats), ""
    if use.kind in ("output", "page"):
        plain = [without_redraws(without_colour(line)) for line in raw]
        gaps = _together(writer.worth_a_marker(list(known_lines(plain))), gaps)
        # Where only its colour says that a line is a failure, the colour stays.
        lines = [old if is_red(old) and not is_failure(new) else new for old, new in zip(raw, plain, strict=True)]
        remark = _what_went(raw, lines)
    elif thin_numbers and not has_diff(text):
        lines, remark = _thinned(raw, use, gaps), f"only one line in {NUMBER_EVERY} shows its number"
    forms = [writer.write(raw, gaps), writer.write(lines, gaps, remark), *writer.laid_out(use)]
    return min(forms, key=lambda form: len(form.text) + MIN_GAIN * (form is not forms[0]))


class _Writer:
    """Writes the forms in which one result could be sent."""

    def __init__(self, text: str, original_id: str, recall: Recall, *, has_ranges: bool = True) -> None:
        self.text, self._raw = text, text.split("\n")
        self._id, self._recall, self._has_ranges = original_id, recall, has_ranges
        self._fixed = {line for first, last in instruction_lines(text) for line in range(first, last + 1)}

    def worth_a_marker(self, gaps: Sequence[Gap]) -> list[Gap]:
        return [
            gap
            for gap in valid_gaps(gaps, len(self._raw))
            if size(self._raw[gap.start - 1 : gap.end]) >= len(self._marker(gap)) + MIN_GAIN
            and self._fixed.isdisjoint(range(gap.start, gap.end + 1))
        ]

    def write(self, lines: Sequence[str], gaps: Sequence[Gap], remark: str = "") -> Shortened:
        """Put a marker in each gap. A `remark` on the other lines goes first."""
        shown = [marker(remark, self._id, self._recall)] if remark else []
        position = 0
        for gap in gaps:
            shown += [*lines[position : gap.start - 1], self._marker(gap)]
            position = gap.end
        return Shortened("\n".join([*shown, *lines[position:]]), tuple(gaps))

    def laid_out(self, use: CallInfo) -> Iterator[Shortened]:
        """Give the lossless layouts that fit. All of such a result counts as one gap, so nothing refers to it."""
        layouts = {}
        if use.kind == "search":
            layouts["each path is printed once, above its matches"] = layout.by_file
            layouts["each folder is printed once, above its indented entries"] = layout.by_folder
        elif use.kind in ("output", "page") and use.command and not any(n.endswith(_JSON_FILES) for n in use.files):
            layouts["JSON is printed without its indentation"] = layout.compact_json
        for remark, lay_out in layouts.items():
            if not self._fixed and (lines := lay_out(self._raw)):
                yield Shortened(self.write(lines, (), remark).text, (Gap(1, len(self._raw), remark),))

    def _marker(self, gap: Gap) -> str:
        return marker(gap.what, self._id, self._recall, (gap.start, gap.end) if self._has_ranges else None)


def _together(known: list[Gap], repeats: list[Gap]) -> list[Gap]:
    """Join the gaps of the rules with the repeats that overlap none of them."""
    taken = {line for gap in known for line in range(gap.start, gap.end + 1)}
    return sorted(known + [gap for gap in repeats if taken.isdisjoint(range(gap.start, gap.end + 1))])


def _what_went(raw: Sequence[str], lines: Sequence[str]) -> str:
    changed = [old for old, new in zip(raw, lines, strict=True) if old != new]
    signs = {"colour codes": "\x1b", "overwritten states of a progress display": "\r"}
    went = [what for what, sign in signs.items() if any(sign in line[:-1] for line in changed)]
    return " and ".join(went) + " removed" if went else ""


def _thinned(raw: list[str], use: CallInfo, gaps: Sequence[Gap]) -> list[str]:
    numbers = tool_numbers(raw, use)
    for gap in gaps:
        # The lines on each side of a gap keep their numbers.
        numbers[gap.start - 1 : gap.end] = [None] * (gap.end - gap.start + 1)
    return with_fewer_numbers(raw, numbers)
