"""The named rules: the only ones by which lines go that the context does not show elsewhere.

Each rule knows one format of one kind of program, and takes only lines that report a pass or progress.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pith.results.lines import runs
from pith.results.markers import Gap, counted


class Rule(NamedTuple):
    """`unit` matches the lines of one of `what`, and `start` a line that announced a unit of the same `name`.

    Where other programs print such lines too, the rule holds only above the runner's `totals`.
    """

    what: str
    unit: re.Pattern[str]
    start: re.Pattern[str] | None = None
    totals: re.Pattern[str] | None = None
    is_progress: bool = False


def _lines(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{pattern})$", re.MULTILINE)


def _tests(unit: str, what: str = "passing test(s)", start: str = "", totals: str = "") -> Rule:
    return Rule(what, _lines(unit), _lines(start) if start else None, _lines(totals) if totals else None)


def _progress(program: str, line: str) -> Rule:
    return Rule(f"line(s) of {program} progress", _lines(line), is_progress=True)


_PERCENT = r"\[ *+\d++%\]"
_NODE_ID = r"[^\s:]++::.{1,400}?"
_JS_TOTALS = r" *+(?:Tests:? ++\d++ (?:passed|failed|skipped|todo).*+|\d++ passing \(.*+|\u2139 tests \d++)"
_JS_FILE = r"(?:\S++ )?\S{1,300}\.[cm]?[jt]sx?"
_NO_DIRECTIVE = r"(?!.*?# *+(?i:skip|todo))"
_TAP_TIMING = r"(?:\n *+---(?:\n *+(?:duration_ms: [\d.]++|type: 'test'))++\n *+\.\.\.|(?!\n *+---$))"
_SIZE = r"\([\d.]++ ?(?:[kKMG]i?B|bytes)\)"

RULES = (
    # pytest: with -v, with xdist, with -rA, and its rows of dots
    _tests(rf"{_NODE_ID} PASSED(?: ++{_PERCENT})?"),
    _tests(rf"\[gw\d++\] {_PERCENT} PASSED (?P<name>{_NODE_ID}) ?", start=rf"(?P<name>{_NODE_ID}) ?"),
    _tests(rf"PASSED {_NODE_ID}"),
    _tests(rf"(?:\S{{1,300}}\.py )?(?P<dots>\.++) ++{_PERCENT}"),
    # unittest, and cargo
    _tests(r"\w++ \([\w.]++\) \.\.\. ok|test \S.{,400}? \.\.\. ok"),
    # jest, vitest, mocha and node. Node also gives a suite a tick, after it has announced it with ▶.
    _tests(rf" *+[✓✔√] {_NO_DIRECTIVE}(?!{_JS_FILE} \(\d++ tests?\b)(?P<tick>.++)", totals=_JS_TOTALS),
    _tests(
        rf" ?PASS ++{_JS_FILE}(?: \([\d.]++ m?s\))?| *+✓ {_JS_FILE} \(\d++ tests?\)(?: \d++ms)?",
        "passing test file(s)",
        totals=_JS_TOTALS,
    ),
    # TAP, where a test's number may have no dash after it
    _tests(rf"(?: *+# Subtest: .++\n)? *+ok \d++ - {_NO_DIRECTIVE}.++{_TAP_TIMING}"),
    _tests(rf"ok \d++ (?!- ){_NO_DIRECTIVE}.++{_TAP_TIMING}", totals=r"1\.\.\d++|(?<=\A)1\.\.\d++\n(?s:.*+)"),
    # go
    _tests(r" *+--- PASS: (?P<name>\S++) \([\d.]++s\)", start=r"=== (?:RUN|PAUSE|CONT) ++(?P<name>\S++)"),
    _tests(r"ok  \t\S++\t(?:[\d.]++s|\(cached\))", "passing test package(s)"),
    # JUnit under Maven, and under Gradle
    _tests(
        r"(?:\[INFO\] )?Running \S++\n(?:\[INFO\] )?Tests run: [1-9]\d*+, Failures: 0, Errors: 0, Skipped: 0, "
        r"Time elapsed: [\d.,]++ s(?:ec)?(?: --? in \S++)?",
        "passing test class(es)",
    ),
    _tests(r"\S.{,200}? > .{1,300}? PASSED(?:\n(?=\n))?"),
    _progress(
        "pip's",
        rf"Collecting [\w.\[\],-]++(?:[<>=!~]\S*+)?(?: \(from .++)?| *+(?:Downloading|Using cached) \S++ {_SIZE}"
        r"| *+[━╸╺ ]{20,60}+[\d.]++/[\d.]++ [kMG]?B.*+|Requirement already satisfied: \S++ in \S++ \(from .++",
    ),
    _progress("cargo's", r" {2,4}+(?:Compiling|Checking|Downloaded) [\w-]++ v\d\S*+(?: \([^)\n]++\))?"),
    _progress(
        "apt's",
        r"(?:Get|Hit):\d++ \w++:.++|Selecting previously unselected package \S++|Preparing to unpack \S++ \.\.\."
        r"|(?:Unpacking|Setting up|Processing triggers for) \S++ \(\S++(?: over \(\S++)? \.\.\."
        r"|\(Reading database \.\.\. .*+",
    ),
    _progress("npm's", r"npm http (?:fetch GET 200|cache) \S++ \d++ms(?: \(.++)?|Progress: resolved \d++, reused .++"),
    _progress("Maven's", r"(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]++: \S++(?: \(.++)?|Progress \(\d++\): .++"),
    _progress("go's", r"go: downloading \S++ v\S++"),
    _progress(
        "git's",
        r"(?:remote: )?(?:(?:Counting|Compressing|Receiving|Writing|Unpacking) objects|Resolving deltas|Updating files)"
        r": ++\d++% \(\d++/\d++\)(?!.*?done).*+",
    ),
    _progress(
        "download",
        r" *+\d++K(?: [. ]{10}){5} *+\d++% .++| *+\d++(?: ++[\d.]++[kMG]?){7}(?: ++[\d:-]{7,8}){3} ++[\d.]++[kMG]? *+",
    ),
)
# A bar that a program draws over its last state, as tqdm and wget do.
_BAR = re.compile(r".{,80}?\d% ?(?:\|[ #\d█▏▎▍▌▋▊▉]*+\||\[[ =>#.-]*+\]).*+|#*+ *+[\d.]++%")
_SUITE = re.compile(r"^ *+▶ (.++)", re.MULTILINE)


def without_redraws(line: str) -> str:
    """Remove the states of a known progress display that a later state was drawn over."""
    if "\r" not in line[:-1]:
        return line
    *earlier, last = [state for state in line.split("\r") if state.strip()] or [line]
    kept = [state for state in earlier if not _is_progress(state)]
    return "\r".join([*kept, last]) if len(kept) < len(earlier) else line


def _is_progress(state: str) -> bool:
    return bool(_BAR.fullmatch(state)) or any(rule.is_progress and rule.unit.fullmatch(state) for rule in RULES)


def known_lines(lines: Sequence[str]) -> Iterator[Gap]:
    """Give each run of lines that a rule takes. The lines must be free of colour."""
    lines = [line.removesuffix("\r") for line in lines]
    text = "\n".join(lines)
    index_at = {offset: index for index, offset in enumerate(accumulate((len(line) + 1 for line in lines), initial=0))}
    for rule in RULES:
        if units := list(_units(rule, text)):
            yield from _gaps(rule, text, units, index_at)


def _units(rule: Rule, text: str) -> Iterator[re.Match[str]]:
    end = max((match.end() for match in rule.totals.finditer(text)), default=0) if rule.totals else len(text)
    suites = set(_SUITE.findall(text, 0, end)) if "tick" in rule.unit.groupindex else ()
    for match in rule.unit.finditer(text, 0, end):
        if not suites or match["tick"].rpartition(" (")[0] not in suites:
            yield match


def _gaps(rule: Rule, text: str, units: list[re.Match[str]], index_at: dict[int, int]) -> Iterator[Gap]:
    # For each line that goes: how many of the rule's things it counts for.
    counts: dict[int, int] = {}
    starts = set()
    if rule.start:
        passed = {unit["name"] for unit in units}
        starts = {index_at[match.start()] for match in rule.start.finditer(text) if match["name"] in passed}
    for unit in units:
        first = index_at[unit.start()]
        counts |= dict.fromkeys(range(first, index_at[unit.end() + 1]), 0)
        counts[first] = len(unit["dots"]) if "dots" in rule.unit.groupindex else 1
    for start, stop in runs([index in counts or index in starts for index in range(len(index_at))]):
        # The last progress shows how far the program got, and the last start line heads what its test printed.
        end = stop - (rule.is_progress or stop - 1 in starts)
        count = sum(counts.get(index, 0) for index in range(start, end))
        what = counted(count, rule.what) if count else counted(end - start, "start line(s) of passing tests")
        yield Gap(start + 1, end, what + " left out")
