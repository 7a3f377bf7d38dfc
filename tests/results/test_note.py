import json

import pytest

from pith.results.markers import short_id
from pith.results.note import fold_note
from tests.results.support import given, numbered, source

BODY = "".join(f"        total = total + weight * {n}\n" for n in range(60))
CODE = f"class Till:\n{BODY}def settle(invoice):\n{BODY}def refund(invoice):\n{BODY}".rstrip()
RUN = ("bash", {"command": "make"})


def note(text, tool="read", arguments=None, **options):
    return fold_note(text, tool, json.dumps(arguments or {"path": "src/a"}), recall="tool", **options).text


def outline(*given, **options):
    return note(*given, **options).split("\n")[1:]


@pytest.mark.parametrize(
    "heading",
    [
        "async def settle(invoice):",
        "export function settle(invoice)",
        "func (s *Store) Settle(id int) error",
        "pub(crate) fn settle(id: u32)",
        "public class Settlement",
        "## Settling",
    ],
)
def test_a_files_note_gives_its_path_its_range_its_id_and_its_definitions_by_line(heading):
    text = numbered(f"{BODY}{heading}\n{BODY}".rstrip())
    head, *lines = note(text).split("\n")
    assert head == f"[pith: 121 lines folded: src/a, lines 1-121; an outline follows. pith_recall id={short_id(text)}]"
    assert f"61|{heading}" in lines


@pytest.mark.parametrize(
    ("text", "tool", "arguments", "in_recall"),
    [
        (numbered(CODE, start=200), "read", {"path": "a.py", "offset": 199}, 1),
        (
            f"<path>a.py</path>\n<type>file</type>\n<content>\n{numbered(CODE, '{}: ', 200)}\n</content>",
            "read",
            None,
            4,
        ),
        (CODE, "read", {"path": "a.py", "offset": 200}, 1),
        (
            f"Showing lines 200-382 of 900 total lines.\n\n---\n\n{CODE}",
            "read_file",
            {"path": "a.py", "offset": 199},
            5,
        ),
        (f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{CODE}", "sh", {"cmd": "cd b && sed -n '200,400p' a.py"}, 4),
    ],
    ids=range(5),
)
def test_an_outline_has_the_files_own_numbers_and_says_how_a_recall_counts(text, tool, arguments, in_recall):
    head, *lines = note(text, tool, arguments).split("\n")
    assert f", lines 200-382 (its line 200 is line {in_recall} in a recall)" in head
    assert lines == ["200|class Till:", "261|def settle(invoice):", "322|def refund(invoice):"]


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        (CODE, "sh", {"cmd": "tail -n 183 a.py"}),
        (CODE, "sh", {"cmd": "cat a.py b.py"}),
        (f"File a.py:\n{CODE}", "read", {"path": "a.py"}),
        (CODE.replace("weight * 9\n", "[… 80 lines truncated …]\n"), "sh", {"cmd": "cat a.py"}),
        (json.dumps({"content": CODE, "lines": 183}), "read", {"path": "a.py"}),
    ],
    ids=range(5),
)
def test_an_outline_has_no_numbers_where_the_files_are_not_known(text, tool, arguments):
    assert outline(text, tool, arguments) == ["class Till:", "def settle(invoice):", "def refund(invoice):"]


def test_yaml_and_json_are_outlined_by_their_outer_keys():
    inner = {f"option_{n}": {"enabled": True} for n in range(90)}
    yaml = "".join(f"{key}:\n" + "".join(f"  {name}:\n    enabled: true\n" for name in inner) for key in ("web", "db"))
    assert {"1|web:", "182|db:"} <= set(outline(yaml, "read", {"path": "a.yml"}))
    value = {"web": inner, "db": inner}
    assert {'2|  "web":', '274|  "db":'} <= set(outline(json.dumps(value, indent=2), "read", {"path": "a.json"}))
    assert {' "web":', ' "db":'} <= set(outline(json.dumps(value), "sh", {"cmd": "curl localhost"}))


def test_markdown_is_outlined_by_its_headings_outside_code():
    text = f"# Guide\n{BODY}```sh\n# a comment\n```\n## Set-up\n{BODY}### Keys\n"
    assert outline(text, "read", {"path": "a.md"}) == ["1|# Guide", "65|## Set-up", "126|### Keys"]


def test_a_diff_is_outlined_by_its_files_hunks_and_changed_lines():
    head, change = "diff --git a/a.py b/a.py\nindex 1..2\n--- a/a.py\n+++ b/a.py\n", "-limit = 1\n+limit = 2\n"
    lines = outline(f"{head}@@ -1,121 +1,121 @@\n{BODY}{change}{BODY}", "sh", {"cmd": "git diff"})
    assert lines == ["diff --git a/a.py b/a.py", "@@ -1,121 +1,121 @@", "-limit = 1", "+limit = 2"]


def test_an_outputs_note_keeps_the_failures_and_the_end():
    text = (
        f"Building\n{BODY}2026-01-02T03:04:05.6789Z \x1b[31mfatal: disk is full\x1b[0m\n{BODY}3 passed\nexit code 1\n"
    )
    assert {"1|Building", "62|fatal: disk is full", "123|3 passed", "124|exit code 1"} <= set(outline(text, *RUN))


@pytest.mark.parametrize("name", ["pytest", "unittest", "jest", "vitest", "mocha", "tap", "go", "cargo", "gradle"])
def test_a_real_failure_is_kept_though_much_noise_follows_it(name):
    noise = "".join(f"WARN upload {n} is slow\n  at retry (errors.js:{n})\nCleaning up part {n}\n" for n in range(300))
    text = given(f"programs/{name}.log") + noise
    shown = note(text, *RUN)
    assert ("rounds_the_error_in_case_16" in shown, "the refund is off by one" in shown) == (True, True)
    assert len(shown) <= 0.12 * len(text)


def test_a_searchs_note_lists_the_files_and_counts_those_that_do_not_fit():
    few = "".join(f"src/pay/{name}.py:{n}: a match of the pattern\n" for name in "abc" for n in range(30))
    assert note(few, "grep").endswith("\nFiles named: src/pay/{b.py, c.py}")
    many = note("".join(f"src/file{n}.py\n" for n in range(500)), "glob")
    assert many.endswith(f"}} and {500 - many.count('.py')} more")


def test_lines_to_keep_and_instructions_are_shown_byte_for_byte():
    rule = "<system-reminder>\nNever use floats here.\n</system-reminder>"
    text = numbered(source("a") + BODY) + f"\n\n{rule}"
    kept = "\n[pith: this part is kept whole]\n"
    assert note(text, keep=[(6, 9), (900, 901)]).endswith(kept + "\n".join(text.split("\n")[5:9]) + kept + rule)


@pytest.mark.parametrize("text", ["", "Done.", "[]", "\n"])
def test_a_short_result_is_its_own_note(text):
    assert note(text) == text


def test_a_note_is_a_small_share_of_a_result_that_is_all_definitions():
    text = "".join(f"def function_{n}(first, second): return call_{n}(first)\n" for n in range(2000))
    assert len(note(text)) < len(text) / 8


def test_the_note_of_a_search_starts_with_its_matches_and_names_only_files():
    matches = "".join(f"cart.py:{number}:    return detail.turns\n" for number in range(200))
    note = fold_note(f"Exit code: 0\nOutput:\n{matches}", "sh", '{"cmd": "rg turns"}', recall="tool").text.split("\n")
    assert note[1:] == matches.split("\n")[:3]


def test_a_list_of_records_is_outlined_by_its_keys():
    records = json.dumps({"issues": [{"title": f"Issue {n}", "description": "Why.\nHow.\n" * 20} for n in range(40)]})
    assert '"title": "Issue 0"' in fold_note(records, "mcp__tracker__list_issues", "{}", recall="tool").text
