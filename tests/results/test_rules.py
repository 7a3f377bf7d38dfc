"""Each named rule on what the real program printed. benchmarks/results/projects.py has the test suites."""

import re

import pytest

from pith.results.lines import without_colour
from pith.results.rules import known_lines, without_redraws
from tests.results.support import GAP, given, restored, tidied

# For each runner: what its rule counts, and how many of those passed. Each run also has one failure and one skip.
PASSED = {
    **dict.fromkeys(["pytest", "pytest-xdist", "pytest-summary", "jest", "jest-colour", "vitest"], ("test", 22)),
    **dict.fromkeys(["mocha", "node", "tap", "go", "cargo", "gradle"], ("test", 22)),
    # One more test passed, but printed a warning amid its line.
    "unittest": ("test", 21),
    # Files and classes with a failure or a skip stay, and so does a class that printed.
    "pytest-dots": ("test", 44),
    "maven": ("test class", 10),
    "jest-files": ("test file", 14),
    "vitest-files": ("test file", 14),
    "go-packages": ("test package", 14),
}
MUST_STAY = re.compile(r"(?i)fail|skip|ignored|pending|warn|off by one|\d+ pass(?:ed,|ing)|Tests run: 48")


def plain(name):
    return [without_redraws(without_colour(line)) for line in given(f"programs/{name}.log").split("\n")]


@pytest.mark.parametrize("name", PASSED)
def test_a_runners_passes_are_counted_exactly_and_all_else_stays(name):
    lines, (what, count) = plain(name), PASSED[name]
    gaps = list(known_lines(lines))
    counts = [re.fullmatch(rf"(\d+) passing {what}(?:s|es)? left out", one.what) for one in gaps]
    assert sum(int(match[1]) for match in counts if match) == count
    taken = "\n".join(line for gap in gaps for line in lines[gap.start - 1 : gap.end])
    assert not MUST_STAY.search(taken.replace("Failures: 0, Errors: 0, Skipped: 0", ""))
    assert GAP.search(tidied(given(f"programs/{name}.log")))


@pytest.mark.parametrize(
    ("name", "program", "stays"),
    [
        ("pip", "pip's", "Successfully installed"),
        ("npm", "npm's", "added 333 packages"),
        ("cargo-build", "cargo's", "warning: function `unused` is never used"),
        ("apt", "apt's", "Fetched 52.7 MB"),
        ("go-download", "go's", "undefined: newClient"),
        ("maven-download", "Maven's", "BUILD"),
        ("wget", "download", "saved [3000000/3000000]"),
    ],
)
def test_progress_goes_and_the_outcome_stays(name, program, stays):
    text = given(f"programs/{name}.log")
    shown = tidied(text)
    gaps = list(GAP.finditer(shown))
    assert {gap[1] == f"{int(gap[4]) - int(gap[3]) + 1} lines of {program} progress left out" for gap in gaps} == {True}
    assert stays in shown
    assert "\r" in text or restored(shown, text) == text


def test_pnpms_last_count_stays():
    assert [gap[:2] for gap in known_lines(plain("pnpm")) if gap.start <= gap.end] == [(1, 2)]


def test_a_progress_display_keeps_its_last_state():
    assert plain("curl")[2].split()[:2] == ["100", "2929k"]
    shown = tidied(given("programs/git.log"))
    assert shown.startswith("[pith: overwritten states of a progress display removed.")
    assert ("\r" in shown, "Resolving deltas: 100%" in shown) == (False, True)


@pytest.mark.parametrize("name", ["pytest", "tap", "go", "cargo"])
def test_lines_that_end_as_on_windows_are_known_too(name):
    text = given(f"programs/{name}.log")
    assert [gap[0] for gap in GAP.findall(tidied(text.replace("\n", "\r\n")))] == [
        gap[0] for gap in GAP.findall(tidied(text))
    ]


def test_ticks_after_the_runners_totals_are_another_programs():
    ticks = "".join(f"✓ service{n} is reachable\n" for n in range(40))
    assert tidied(given("programs/jest.log") + ticks).endswith(ticks)
