import os
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pith.base.shipped_files import sample_thinking
from pith.text.narration import is_narration
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.distill import distill, ranked, render
from tests.support.drafts import CHINESE
from tests.support.excerpts import is_excerpt

PIECES = st.sampled_from(
    [
        *("Let me ", "I'll ", "But ", "This ", "If ", "not ", "the cache is stale", "`a. b`", "İ", "’", "\ud800"),
        *("让我", "不是", "连接池已经用完", "，", "。", ", but ", ", so ", " because ", " - ", ". ", "?", ":", " "),
        *("\n", "\n\n", "\r\n", "\n- ", "\n  1. ", "\n# ", "\n| a |", "\n```\n", "(", ")", '"', "**"),
    ]
)
THINKING = st.lists(PIECES, max_size=60).map("".join) | st.text()


def kept_for(text, wanted):
    """The output where the clause that holds `wanted` is the only one worth anything."""
    found = clauses(text)
    chances = [float(wanted in text[clause.start : clause.end]) for clause in found]
    assert sum(chances) == 1
    return render(text, found, [index for _, bundle in ranked(text, found, chances) for index in bundle])


def test_keeps_cause_fix_and_rejected_routes_and_drops_narration():
    text = sample_thinking()
    result = distill(text)
    for fact in ("credentials are not the cause", "drops idle connections", "that won't work", "tcp_keepalive=True"):
        assert fact in result
    assert not any(map(is_narration, result.splitlines()))
    assert len(result) < 0.7 * len(text)


def test_chinese():
    result = distill(CHINESE)
    assert "不是连接池的问题" in result
    assert "让我" not in result
    assert "嗯" not in result


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("We retry on a timeout. This fails on Windows.", "Windows", None),
        (
            "We call the parser twice. Let me think. It never returns.",
            "never",
            "We call the parser twice.\nIt never returns.",
        ),
        ("The edits are in a.go and b.go. None of these touch it.", "touch", None),
        ("Maybe the cache is stale, so the page shows old data.", "old data", None),
        ("The token is still valid, so the login is not at fault.", "login", None),
        ("If the build fails again, I'll pin the compiler.", "pin", None),
        ("We could use a global lock, but that is too slow.", "global", None),
        ("It is not slow because of the lock.", "slow", None),
        ("The cache is the cause. No, that is wrong.", "cache", None),
        (
            "The cache is the cause. Let me check. No, it is empty.",
            "cache",
            "The cache is the cause.\nNo, it is empty.",
        ),
        ("虽然接口返回了数据，页面仍然是空白的。", "空白", None),
        ("仓库里有四个远程地址，实际上都已经失效。", "失效", None),
        ("Possible causes:\n- The disk is full\n- The lock is held", "lock", None),
        ("Steps to reproduce:\n- Delete the config file", "Delete", None),
        ("It matches if:\n- the paths are equal\n- the commits are equal", "paths", None),
        ("The fix is:\n```\nx = 1\n```", "fix", None),
        ("| Port | Open |\n| 80 | no |\n| 443 | yes |", "443", None),
    ],
)
def test_a_clause_comes_with_what_it_cannot_be_read_without(text, wanted, expected):
    assert kept_for(text, wanted).split() == (expected or text).split()


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("Okay, so the port is 8443.", "port", "the port is 8443."),
        ("Looking at the log, the port is 8443.", "port", "the port is 8443."),
        ("The port is 8443, and the host is set elsewhere.", "port", "The port is 8443"),
        ("Now let me add a lock.", "lock", "add a lock."),
        ("First, I’ll add a lock.", "lock", "add a lock."),
        ("好的，让我给订单表加索引。", "索引", "给订单表加索引。"),
        # Without its lead, each of these would read as done, or as an order.
        ("I'll set the flag to true.", "flag", "I'll set the flag to true."),
        ("I should have added a lock.", "lock", "I should have added a lock."),
        ("I will not add a lock.", "lock", "I will not add a lock."),
        ("我需要给订单表加索引。", "索引", "需要给订单表加索引。"),
    ],
)
def test_leads_go_where_the_meaning_stays(text, wanted, expected):
    first = "Do not stop the server."
    assert kept_for(f"{first}\n{text}", wanted) == f"{first}\n{expected}"


@pytest.mark.parametrize(
    "literal", ["`a, but b. The c`", "https://example.com/a,b;c.The", "1,250.75", "src/a.b/c - d.py", '"no, but yes"']
)
def test_no_cut_inside_a_literal(literal):
    assert literal in kept_for(f"The value that the server sends is {literal} on every call.", "server")


def test_a_restatement_is_kept_once():
    fact = "The real cause is that the pool drops idle connections."
    assert distill(f"{fact}\n\n{sample_thinking()}\n\n{fact}", 0.5).count("pool drops idle") == 1


@pytest.mark.parametrize(
    "turn", ["Wait, the count is {n}, so it is wrong. ", "and again and once more ", "Then I check it again. "]
)
def test_a_loop_collapses(turn):
    text = "The bug is in parse.py, not in the lexer. " + "".join(turn.format(n=n) for n in range(400))
    result = distill(text)
    assert "parse.py" in result
    assert len(result) < 300


def test_curly_apostrophes_change_nothing():
    text = sample_thinking()
    assert distill(text.replace("'", "’")) == distill(text).replace("'", "’")


def test_a_higher_keep_only_adds():
    results = [distill(sample_thinking(), keep) for keep in (0.05, 0.2, 0.32, 0.5, 0.9)]
    for less, more in pairwise(results):
        assert len(less) < len(more)
        assert all(line in more for line in less.splitlines())


def test_every_process_gives_the_same_result():
    code = "from pith.thinking.distill.distill import distill; import sys"
    code += "; print(ascii(distill(sys.stdin.buffer.read().decode())))"
    text = sample_thinking() + CHINESE
    for seed in ("1", "2"):
        env = os.environ | {"PYTHONHASHSEED": seed}
        done = subprocess.run([sys.executable, "-c", code], input=text.encode(), env=env, capture_output=True)
        assert done.stdout.decode().strip() == ascii(distill(text))


@given(THINKING, st.sampled_from([0.05, 0.32, 0.9]))
def test_only_selects_in_order_and_never_leaves_nothing(text, keep):
    result = distill(text, keep)
    assert bool(result.strip()) == bool(text.strip())
    assert is_excerpt(result, text)


@pytest.mark.parametrize(
    "result",
    [
        "The lock is the cause.",
        "The lock is\nthe cause.",
        "The port is 443.",
        "the port is 8443.",
        "It is unsafe.\nThe port is 8443.",
        "It is\nsafe.",
        "It is unsafe.\nIt is unsafe.",
        "It is unsafe. [cut]",
    ],
)
def test_the_check_for_invention_can_fail(result):
    text = "The lock is not the cause. The port is 8443. It is unsafe."
    assert is_excerpt("The lock is not the cause.\nIt is unsafe.", text)
    assert not is_excerpt(result, text)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009"])
def test_special_spaces_change_nothing_and_stay_as_they_are(space):
    text = f"{sample_thinking()} Do not stop the server.\n\nMy plan:\n1. Add a lock\n2. Run the tests"
    for keep in (0.2, 0.4, 0.6):
        assert distill(text.replace(" ", space), keep) == distill(text, keep).replace(" ", space)
