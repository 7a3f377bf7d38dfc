import json
import random

import pytest

from pith.base.ids import MAX_TEXT_BYTES
from pith.results.markers import Gap, short_id
from pith.results.note import fold_note
from tests.results.support import FEWER_NUMBERS, GAP, READERS, RUNNERS, numbered, source, tidied
from tests.support.patterns import grows_too_fast

PASSES = "".join(f"ok {n} - case {n}\n" for n in range(200))
SEARCH = ("bash", {"command": "rg -n send src"})
# The ways in which tools number a file's lines.
NUMBERINGS = [
    (READERS[1], "{:6}\t"),
    (READERS[1], "{:6}|"),
    (READERS[1], "{:05}| "),
    (READERS[0], "{}\t"),
    (READERS[0], "{:6}→"),
    (("view", {"path": "a"}), "{}. "),
    (("bash", {"command": "nl -ba a.py | sed -n '1,900p'"}), "{:6}\t"),
]


@pytest.mark.parametrize(
    "row",
    [
        "10.0.0.1 GET /items/{0} 200 served",
        "web-{0}   1/1   Running   0   5d",
        "{0},north,settled,EUR,invoice",
        "{0},north\r",
        '{{"id": {0}, "state": "up"}}',
        "第 {0} 项 测试 已经 通过",
        "src/f{0}.py:3:5: F821 Undefined name `a`",
        "step {0} at 50% foo bar\nstep 9 at 50% foo=bar baz",
        "✓ service{0} is reachable",
        "ok {0} hosts answered",
        "ok {0} - case # SKIP no database",
        "PASS check{0}",
        "Downloading report {0}",
        "FAILED tests/test_a.py::test_{0} - assert 1 == 2",
        "waiting for the lock",
    ],
)
def test_output_of_an_unknown_kind_loses_nothing(row):
    for separator in ("\n", "\r"):
        text = separator.join(row.format(n) for n in range(200))
        assert all(tidied(text, call) == text for call in RUNNERS)


def test_a_search_prints_each_path_once_and_loses_no_match():
    rows = [f"src/pay/file-{n // 9}-a.py{':-'[n % 3 > 0]}{n}{':-'[n % 3 > 0]}\tsend(a: {n})" for n in range(90)]
    head, *lines = tidied("\n".join([*rows, "--", "Binary file a.bin matches"]), SEARCH).split("\n")
    path, rebuilt = "", []
    for line in lines[:-2]:
        if line[0].isdigit():
            rebuilt.append(path + line.lstrip("0123456789")[0] + line)
        else:
            path = line
    assert (rebuilt, lines[-2:]) == (rows, ["--", "Binary file a.bin matches"])
    assert head.startswith("[pith: each path is printed once")


def test_a_search_stays_as_it_is_where_a_line_would_seem_to_belong_to_the_path_above():
    text = "".join(f"src/pay/refunds.py:{n}:send()\n" for n in range(90)) + "7:send() in a second search\n"
    assert tidied(text, SEARCH) == text


def test_a_listing_prints_each_folder_once():
    text = "".join(f"src/payments/{folder}/file{n}.py\n" for folder in "ab" for n in range(30)) + "setup.py"
    lines = tidied(text, ("bash", {"command": "find . -type f"})).split("\n")[1:]
    names = [f" file{n}.py" for n in range(30)]
    assert lines == ["src/payments/a/", *names, "src/payments/b/", *names, "setup.py"]
    assert tidied(text) == text


def test_indented_json_from_a_command_is_compact_unless_it_may_be_a_file():
    value = {"rows": [{"id": n, "note": 'a  "b" , {c}\n', "price": 1.5} for n in range(40)]}
    text = f"Fetching\n{json.dumps(value, indent=4).replace('1.5', '1.50')}\nexit code 0"
    lines = tidied(text, ("bash", {"command": "curl -s localhost/rows | jq ."})).split("\n")[1:]
    assert lines == ["Fetching", json.dumps(value, separators=(",", ":")).replace("1.5", "1.50"), "exit code 0"]
    for call in [("bash", {"command": "python -m json.tool package.json"}), RUNNERS[-1], *READERS]:
        assert tidied(text, call) == text
    assert tidied(text.replace('"id": 7', "id: 7")) == text.replace('"id": 7', "id: 7")


def test_colour_goes_only_with_a_marker_and_stays_where_it_alone_tells_of_a_failure():
    rows = [f"node{n} \x1b[3{1 if n == 7 else 2}m●\x1b[0m" for n in range(90)]
    head, *lines = tidied("\n".join(rows)).split("\n")
    assert head == f"[pith: colour codes removed. pith_recall id={short_id(chr(10).join(rows))}]"
    assert lines[6:9] == ["node6 ●", rows[7], "node8 ●"]
    assert tidied("\n".join(rows[:9])) == "\n".join(rows[:9])
    assert tidied("\n".join(rows), recall=None) == tidied("\n".join(rows), READERS[0]) == "\n".join(rows)


def test_output_that_an_agent_wrapped_in_json_is_tidied_inside_it():
    text = json.dumps({"exit_code": 1, "output": PASSES + "not ok 200 - last\n"})
    marker = f"[pith: 200 passing tests left out. pith_recall id={short_id(text)}]"
    assert json.loads(tidied(text)) == {"exit_code": 1, "output": f"{marker}\nnot ok 200 - last\n"}


def test_nothing_is_cut_from_what_the_agent_added_for_the_model_to_obey():
    text = f"Done.\n<system-reminder>\nThe user sent this:\n{PASSES}</system-reminder>"
    assert tidied(text) == text


def test_a_diff_stays_whole_whatever_printed_it():
    text = "\x1b[1m@@ -1,90 +1,90 @@\x1b[m\n" + "".join(f" row {n} of the table\n" for n in range(90)) + "--- old\n"
    assert tidied(text) == text


@pytest.mark.parametrize("seed", range(20))
def test_any_file_text_is_sent_byte_for_byte(seed):
    dice = random.Random(seed)
    pieces = ["  ", "\t", "\r", "\x1b[0m", "/*", "x = 1", "ok 1", "50%", "é", "\u2028", "=====", "[pith: ", "\n"]
    rows = ["".join(dice.choices(pieces, k=6)) + "\n" for _ in range(30)]
    text = "".join(row * dice.choice([1, 1, 30]) for row in rows)
    assert tidied(text, dice.choice(READERS)) == text


@pytest.mark.parametrize(("call", "form"), NUMBERINGS)
@pytest.mark.parametrize("start", [1, 95])
def test_a_long_read_keeps_every_tenth_number_and_all_of_the_files_text(call, form, start):
    text = source("a") + "\tx  =  1 \r\n7: seven\n  8\teight"
    shown, count = FEWER_NUMBERS.subn("", tidied(numbered(text, form, start), call))
    keeps = [n % 10 == 0 or n == start or line.strip()[:1].isdigit() for n, line in enumerate(text.split("\n"), start)]
    expected = [form.format(start + at) * keeps[at] + line for at, line in enumerate(text.split("\n"))]
    assert (count, shown.split("\n")) == (1, expected)
    assert tidied(numbered(text, form, start), call, thin_numbers=False) == numbered(text, form, start)


@pytest.mark.parametrize("form", ["{}\t", "{}: ", "{}. ", "{}:", "{} ", "{:6}\t"])
def test_numbers_that_may_be_the_files_own_stay(form):
    text = numbered(source("a"), form)
    assert tidied(text, ("bash", {"command": "cat vocab.map"})) == tidied(text) == text
    assert form == "{:6}\t" or tidied(text, ("read", {"path": "vocab.map"})) == text


def test_the_lines_beside_a_gap_keep_their_numbers():
    text = numbered(source("a"))
    lines = tidied(text, READERS[0], repeats=[Gap(4, 42, "same as above")]).split("\n")
    assert GAP.fullmatch(lines[4]).group(1, 3, 4) == ("same as above", "4", "42")
    assert [lines[3], lines[5]] == [text.split("\n")[2], text.split("\n")[42]]


def test_repeats_that_overlap_or_lie_outside_the_text_are_ignored():
    repeats = [Gap(*lines, "same") for lines in [(0, 20), (30, 60), (50, 90), (100, 999)]]
    assert [gap.group(3, 4) for gap in GAP.finditer(tidied(source("a"), READERS[0], repeats=repeats))] == [("30", "60")]


@pytest.mark.parametrize(
    ("recall", "how"),
    [
        ("shell", "Run: pith recall {0} --lines 1-200"),
        ("get", 'pith_recall id={0} lines=1-200, in a script: text(await tools.get({{id:"{0}",lines:"1-200"}}))'),
    ],
)
def test_a_marker_says_how_this_agent_fetches_the_lines(recall, how):
    assert tidied(PASSES, recall=recall) == f"[pith: 200 passing tests left out. {how.format(short_id(PASSES))}]\n"


@pytest.mark.parametrize("seed", range(20))
def test_no_text_makes_tidy_or_a_note_raise(seed):
    dice = random.Random(seed)
    pieces = [
        "ok 1 - a",
        "\r",
        "\x1b[31m",
        "{",
        "}",
        "[",
        '"',
        "a/b.c:1:",
        "  ",
        "     1\t",
        "     2\t",
        "50%|",
        "\ud800",
    ]
    pieces += ["Showing lines 9-2 of 1", "<system-reminder>", "--- PASS: a (0s)", "✓ a", "1 passing (", *"\n" * 8]
    for call in [*RUNNERS, *READERS, SEARCH]:
        text = "".join("".join(dice.choices(pieces, k=4)) * dice.choice([1, 1, 30]) for _ in range(dice.randrange(20)))
        for shown in (tidied(text, call), fold_note(text, call[0], json.dumps(call[1]), recall="tool").text):
            assert shown == text or (f"id={short_id(text)}" in shown and len(shown) < len(text))


@pytest.mark.parametrize(
    "call",
    [
        ("mcp__pith__pith_recall", {"id": "0123456789ab"}),
        ("bash", {"command": "pith recall 0123456789ab --lines 1-900"}),
        ("Task", {"prompt": "Look into it."}),
        ("skill", {"name": "release"}),
    ],
)
def test_what_is_recalled_or_in_doubt_comes_whole(call):
    assert tidied(PASSES, call) == PASSES


def test_a_result_over_the_size_limit_is_left_alone():
    text = "ok 1 - case\n" * (MAX_TEXT_BYTES // 12 + 1)
    assert tidied(text) is fold_note(text, recall="tool").text is text


@pytest.mark.parametrize("run", ["ok 1 - a\n", "a\r", '  "k": 1,\n', "1\t a\n2\t\n", "a/b.c:1: x\n", "error\n ", "(a."])
def test_work_grows_no_faster_than_the_text(run):
    def work(text):
        for tool, arguments in (RUNNERS[0], READERS[0], ("grep", {"pattern": "a"})):
            tidied(text, (tool, arguments))
            fold_note(text, tool, json.dumps(arguments), recall="tool")

    assert not grows_too_fast(work, ("", run, ""), size=2000, noise=0.01)
