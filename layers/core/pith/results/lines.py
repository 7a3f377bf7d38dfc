"""Reads the lines of a tool result: colour, signs of failure, diffs, and instructions that travel in it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from pith.base.ids import MAX_TEXT_BYTES
from pith.results.shell import Kind

# Codes that set a colour, clear the rest of a line, or hide the cursor. Codes that move the cursor are left alone.
_COLOUR = re.compile(r"\x1b(?:\[(?:[\d;]*+m|[012]?K|\?25[hl])|\(B)")
_RED = re.compile(r"\x1b\[(?:\d{1,2};){,3}(?:[39]1|41)[;m]")
_DIFF = re.compile(r"^(?:\x1b\[[\d;]*+m)*+(?:@@+ -\d|diff --git |\*{15}$|\d++(?:,\d++)?[acd]\d++(?:,\d++)?$)", re.M)
_FAILURE = re.compile(
    r"fail|error|fatal|panic|exception|traceback|warn|abort|denied|refused|timed out|not ok|not found|no such|cannot"
    r"|unable to|assert|expected|critical|crash|killed|segfault|conflict|\berr\b|^e  |[✗✘✕✖×❌⚠]"
    r"|fehl|échec|échou|erreur|\berro\b|fallo|falló|fallid|fallit|falh|mislukt|błąd|hata\b|başarısız|gagal|lỗi"
    r"|ошибк|сбой|провал|помилк|失败|失敗|错误|錯誤|异常|警告|エラー|실패|오류|خطأ|فشل|त्रुटि|विफल"
)
# A line that reports a passed test, whatever the test is called.
_PASS = re.compile(r"\s*+(?:[✓✔√] |ok\s|\(pass\) |PASS(?:ED)?\b|--- PASS:|\[ +OK \]|\[gw\d++\] \[ *+\d++%\] PASSED)")
_PASS_AT_END = re.compile(r"(?: \.\.\. ok| PASSED(?: ++\[ *+\d++%\])?| Passed ++[\d.]++ sec)\s*+\Z")
# Codex puts a few lines of its own before a command's output.
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Total output|Script|Command)\b.*+\n)++Output:\n"
)

# A whole result that is the user's answer or a skill, whichever tool gave it.
_INSTRUCTIONS = re.compile(
    r"\s*+(?:(?:The user|User) (?:has |sent|said|says|answered|replied|responded|selected|chose|denied|rejected|did"
    r"|does|provided|wants|asked|approved)|\{\s*+\"answers\"|Base directory for this skill"
    r"|(?:\d++\W\s?)?---\r?\n\s*+(?:\d++\W\s?)?name: .*+\n\s*+(?:\d++\W\s?)?description:)"
)
# Where an agent adds instructions, or the user's words, to a result.
_ADDED = re.compile(
    r"<(system[-_]reminder)>|^[ \t]*+<((?:user|skill|instruction|feedback|answer|rules|steering|system)[\w-]*+)[ >]"
    r"|^\W{,5}(?:Instructions from:|Newly Discovered Project Context|(?:The user|User) (?:sent|said|says|interrupted)"
    r"|(?:New )?[Mm]essage from (?:the )?user|User (?:message|feedback|guidance)|OUT-OF-BAND USER MESSAGE)",
    re.MULTILINE | re.IGNORECASE,
)


def is_too_large(text: str) -> bool:
    return len(text) > MAX_TEXT_BYTES // 4 and len(text.encode("utf-8", "surrogatepass")) > MAX_TEXT_BYTES


def has_diff(text: str) -> bool:
    return bool(_DIFF.search(text))


def result_kind(text: str, called: Kind) -> Kind:
    """Say how to treat a result. Output that holds a diff is treated as a file, whatever printed it."""
    if called != "recall" and _INSTRUCTIONS.match(text, header_size(text)):
        return "instructions"
    return "file" if called in ("output", "search", "page") and has_diff(text) else called


def header_size(text: str) -> int:
    """Count the characters that the agent put before a command's output."""
    return match.end() if (match := _HEADER.match(text)) else 0


def instruction_lines(text: str) -> Iterator[tuple[int, int]]:
    """Give the first and last line, counted from 1, of each part that the agent added for the model to obey."""
    position, line = 0, 1
    while match := _ADDED.search(text, position):
        tag = match[1] or match[2]
        close = text.find(f"</{tag}>", match.end()) if tag else -1
        stop = close if close >= 0 else len(text)
        first = line + text.count("\n", position, match.start())
        line = first + text.count("\n", match.start(), stop)
        yield first, line
        position = stop


def is_pass(line: str) -> bool:
    return bool(_PASS.match(line) or _PASS_AT_END.search(line[-200:]))


def is_failure(line: str) -> bool:
    """Say whether a line reads as a failure or a warning. A passed test with "error" in its name does not."""
    return bool(_FAILURE.search(line.lower())) and not is_pass(line)


def is_red(line: str) -> bool:
    return "\x1b" in line and bool(_RED.search(line))


def without_colour(line: str) -> str:
    return _COLOUR.sub("", line) if "\x1b" in line else line


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def size(lines: Sequence[str]) -> int:
    return sum(map(len, lines)) + len(lines)


def runs(flags: Sequence[object], offset: int = 0) -> Iterator[tuple[int, int]]:
    """Give the start and stop of each run of true flags."""
    for flag, run in groupby(map(bool, flags)):
        length = len(list(run))
        if flag:
            yield offset, offset + length
        offset += length
