"""Ranks the lines of a program's output by what a reader needs: how it ended, what failed, and why."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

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
    r"^\W*+(?:FAIL(?:ED|URE)?|ERROR(?=:? \S+?(?: \(\w++\.|::))|Failed(?= \S++ \[)|not ok|rspec)\b(?!$)"
    r"|\b(?:FAILED|FAIL)\b(?: *+\[.{,12}\]| \(.{,12}\))?$|<<< (?:FAILURE|ERROR)|^(?:[✗✘✕✖×❌●]|\d++\)) ++\S|\(fail\)"
    r"|\*\*\* ?(?:FAILED|Failed)|\[FAIL(?:ED)?\]|\(Failed\)|^\[ERROR\] {2,}+\w|^[\w:]++#[^=\[]++(?:\[\S++)?(?<=:)$"
    r"|^___ \S|^--- \S++ stdout ---"
)
_MESSAGE = re.compile(
    r"\w(?:Error|Exception|Failure|Fault)\b(?: \[\w++\])?:|(?i:\b(?:error|fatal|panic)(?:\[\w++\]| [A-Z]++\d++)?:)"
    r"|^E {2,}+\w|panicked at|^\W*+(?i:expected|received|actual|got|want|left|right|but was)\b|##\[error\]"
    r"|(?i:assertion\b.{,60}failed|failed asserting|undefined reference)|^\d++:\d++ ++error |^\[error\] \S++:\d"
    r"|^\S{1,200}\.\w{1,5}:(?:\d++:\d++: (?!warning|note)|\[\d++,\d++\] )|Failed to execute goal"
)
# Lines that name a failure without telling of one: stack frames, quoted source, and a build tool's advice.
_ASIDE = re.compile(
    r"^(?:at \S|File \"|from \S++:\d|# ?[\d./]|\d*+ *+\| |\d++: \S|=== (?:RUN|PAUSE|CONT)|# Subtest|raise |except\b"
    r"|def |\S++$)|\[Help \d|(?i:re-run |stack ?trace|backtrace|^\W*+(?:info|debug)\b(?!.*?(?:fail|error)))| -W\w"
)
_WARNING = re.compile(r"(?i)\bwarn|deprecat")
_TEST_ID = re.compile(r"(?<!\S)[^\s:]++::\S++")
# A line that is longer than this is cut, so only its start is read.
WIDTH = 240
# The scores of totals that count failures, of a failing test's name, and of an error message.
_A_TOTAL, _A_TEST, _A_MESSAGE = 9, 8, 7.5


def plain(line: str) -> str:
    """Remove from a line what a reader does not need: colour, a time stamp, indentation and rules of dashes."""
    line = without_redraws(without_colour(line))
    return _PADDING.sub(r"\1\1\1", line[match.end() :] if (match := _STAMP.match(line)) else line).strip()


def telling_lines(raw: Sequence[str]) -> Iterator[Entry]:
    """Rank the lines that tell of a failure or of the end. A repeated line counts once, where it stands last."""
    lines = [plain(line[: WIDTH * 8])[: WIDTH + 1] for line in raw]
    scores = _scores({index: line for index, line in enumerate(lines) if any(map(str.isalnum, line))}, raw)
    seen: set[str] = set()
    shapes: Counter[str] = Counter()
    for index, score in reversed(scores.items()):
        line = lines[index]
        about = match[0] if score == _A_TEST and (match := _TEST_ID.search(line)) else line
        if score and about not in seen:
            seen.add(about)
            shapes[shape := _NOT_LETTERS.sub("", line)] += 1
            # A long line takes the room of others, and so do many lines that differ only in their numbers.
            cost = 0.3 * min(shapes[shape] - 1, 10) + len(line) / WIDTH
            if cost < score:
                yield cost - score - 2 * index / len(lines), index, line


def _scores(lines: Mapping[int, str], raw: Sequence[str]) -> dict[int, float]:
    """Score each line by itself, and then by its place."""
    own = {index: _score(line) or 3 * is_red(raw[index]) for index, line in lines.items()}
    scores, order = dict(own), list(lines)
    for place, index in enumerate(order):
        if own[index] in (_A_TEST, _A_MESSAGE):
            # A failure's message often follows it, in words of its own. Go prints it just before.
            near = order[place + 1 : place + 4]
            if lines[index].startswith("--- FAIL") and place and "_test.go:" in lines[order[place - 1]]:
                near = [order[place - 1]]
            for distance, other in enumerate(near):
                if is_pass(lines[other]):
                    break
                if not _ASIDE.search(lines[other]):
                    scores[other] = max(scores[other], own[index] - 2 - distance)
    # Totals before the last few are those of one class or package, and tell less than the names of tests.
    scores |= dict.fromkeys([index for index in order if own[index] == _A_TOTAL][:-4], 6.5)
    for distance, index in enumerate(reversed(order[-5:])):
        scores[index] = max(scores[index], 12 if distance < 2 else 4)
    return scores | {index: max(scores[index], 4) for index in order[:1]}


def _score(line: str) -> float:
    if is_pass(line):
        return 0
    if _TOTALS.search(line):
        return _A_TOTAL if is_failure(line) and "Failures: 0, Errors: 0" not in line and " 0 failed" not in line else 4
    if _FAILING_TEST.search(line):
        return 6 if line.startswith(("___", "--- ")) and "FAIL" not in line else _A_TEST
    if _MESSAGE.search(line) and not line.startswith(("at ", "raise ", "except", "def ")):
        return 2 if _WARNING.search(line[:30]) else _A_MESSAGE
    if _ASIDE.search(line) or not is_failure(line):
        return 0
    return 1 if _WARNING.search(line) else 4
