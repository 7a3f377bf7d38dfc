"""No text may take more than linear time: a regular expression holds the interpreter's lock while it runs."""

import re
from collections import deque
from functools import partial

import pytest

from tests.support.patterns import Found, grows_too_fast, package_patterns, runs

pytestmark = pytest.mark.slow

PATTERNS = package_patterns()


def slow_run(found):
    pattern = found.pattern

    def work(text):
        data = text.encode("utf-8", "surrogatepass") if isinstance(pattern.pattern, bytes) else text
        if found.method == "finditer":
            deque(pattern.finditer(data), 0)
        else:
            getattr(pattern, found.method)(data)

    tried = dict.fromkeys(runs(pattern, min(40 + 2 * len(pattern.pattern), 400)))
    return next(filter(partial(grows_too_fast, work, size=4000, noise=0.002), tried), None)


@pytest.mark.parametrize("found", PATTERNS, ids=lambda found: found.place)
def test_every_pattern_of_the_package_is_linear(found):
    assert slow_run(found) is None, found.pattern.pattern


def test_the_search_finds_patterns_and_knows_a_slow_one():
    assert {"pith.text.sentences._STOP", "pith.thinking.language._TELLS"} <= {found.place for found in PATTERNS}
    assert slow_run(Found("", re.compile(r"<[^>]*+>"), "finditer"))
