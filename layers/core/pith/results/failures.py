"""Ranks the lines of a program's output by what a reader needs: how it ended, what failed, and why."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pith.results.lines import is_failure, is_pass, is_red, without_colour
from pith.results.outline import Entry
from pith.results.rules import without_redraws

# What a CI service puts before each line: a job's name, the time, or both.
_STAMP = re.compile(r"(?:[^\t]{1,80}+\t[^\t]{1,80}+\t)?\ufeff?\d{4}-\d\d-\d\dT[\d:.]{8,18}+Z |\[\d\d:\d\d:\d\d\] ")
_PADDING = re.compile(r"([-=_*⎯─━#.·])\1{3,}+")
_NOT_LETTERS = re.compile(r"[\W\d_]++")

_TOTALS = re.compile(
    r"(?i)\b\d++ (?:\w++ )?(?:failed|failing|failures?|passed|passing|errors?|problems?|examples|offenses)\b"
    r"|\b(?:tests?(?: run)?|failures|failed|errors|test suites|test files|total tests|passed)\s?[:=]\s*+\d"
    r"|^\W*+(?:tests|pass|fail) \d++$|^Ran \d++ |\bbuild (?:failed|failure)|exit(?:ed)?(?: with)?[ _](?:code|status)"
)
_FAILING_TEST = re.compile(
    r"^\W*+(?:FAIL(?:ED|URE)?|ERROR(?=:? \S++(?: \(|::))|Failed(?= \S++ \[)|not ok|rspec|Failure:$)\b(?!$)|--- FAIL"
    r"|\b(?:FAILED|FAIL)\b(?: *+\[.{,12}\]| \(.{,12}\))?$|<<< (?:FAILURE|ERROR)|^\s*+(?:[✗✘✕✖×❌●❯]|\d++\)) ++\S|\(fail\)"
    r"|\*\*\* ?(?:FAILED|Failed)|\[FAIL(?:ED)?\]|\(Failed\)|^\[ERROR\] {2,}+\w|^\w[\w:]*+#\w++"
)
_MESSAGE = re.compile(
    r"\w(?:Error|Exception|Failure|Fault)\b(?: \[\w++\])?(?::|$)|(?i:\b(?:error|fatal|panic)(?:\[\w++\]| [A-Z]++\d++)?:)"
    r"|^E {2,}+\S|panicked at|^\W*+(?i:expected|received|actual|got|want|left|right|but was)\b|_test\.go:\d++: "
    r"|(?i:assertion\b.{,60}failed|failed asserting|undefined reference)|##\[error\]|^\s*+\d++:\d++ ++error "
    r"|^\S{1,200}\.\w{1,5}:\d++:\d++: (?!warning|note)"
)
# Lines that name a failure without telling of one: stack frames, quoted source, and a build tool's advice.
_ASIDE = re.compile(
    r"^\s*+(?:at \S|File \"|from \S++:\d|#\d++ |\d*+ *+\| |\d++: \S|=== (?:RUN|PAUSE|CONT)|# Subtest|raise |except\b|def )"
    r"|(?i:\bwarn(?:ing)?\b|deprecat|\[Help \d|re-run |stack ?trace|^\W*+(?:info|debug)\b(?!.*?(?:fail|error)))| -W\w"
)
# A line that is longer than this is cut, so only its start is read.
WIDTH = 240


def plain(line: str) -> str:
    """Remove from a line what a reader does not need: colour, a time stamp, indentation and rules of dashes."""
    line = without_redraws(without_colour(line))
    return _PADDING.sub(r"\1\1\1", line[match.end() :] if (match := _STAMP.match(line)) else line).strip()


def telling_lines(raw: Sequence[str]) -> Iterator[Entry]:
    """Rank the lines that tell of a failure or of the end. A line that is repeated counts once, where it stands last."""
    lines = [plain(line[: WIDTH * 8])[: WIDTH + 1] for line in raw]
    filled = [index for index, line in enumerate(lines) if _NOT_LETTERS.sub("", line) or any(map(str.isdigit, line))]
    scores = {index: _score(lines[index]) or 3 * is_red(raw[index]) for index in filled}
    for place, index in enumerate(filled):
        # A failure's message often follows it, in words of its own.
        if scores[index] >= 6 and not _TOTALS.search(lines[index]):
            for distance, later in enumerate(filled[place + 1 : place + 4]):
                if not (is_pass(lines[later]) or _ASIDE.search(lines[later])):
                    scores[later] = max(scores[later], 5 - distance)
    for distance, index in enumerate(reversed(filled[-5:])):
        scores[index] = max(scores[index], 12 if distance < 2 else 4)
    scores |= {index: max(scores[index], 4) for index in filled[:1]}
    seen: set[str] = set()
    shapes: Counter[str] = Counter()
    for index in reversed(filled):
        if scores[index] and (line := lines[index]) not in seen:
            seen.add(line)
            shapes[shape := _NOT_LETTERS.sub("", line)] += 1
            cost = 0.3 * min(shapes[shape] - 1, 10) + len(line) / WIDTH
            yield cost - scores[index] - 2 * index / len(lines), index, line


def _score(line: str) -> float:
    if is_pass(line):
        return 0
    if _TOTALS.search(line):
        return 9 if is_failure(line) and "Failures: 0, Errors: 0" not in line and " 0 failed" not in line else 4
    if _FAILING_TEST.search(line):
        return 8
    if _MESSAGE.search(line) and not line.startswith(("at ", "raise ", "except", "def ")):
        return 7.5
    return (0.5 if _ASIDE.search(line) else 4) if is_failure(line) else 0
