"""The harm that other tools have done by shortening results. The inputs are in the folder beside this file."""

import json

import pytest

from pith.conversation.messages import read_messages
from pith.results.plan import plan
from tests.results.support import GAP, READERS, RUNNERS, TIDY, given, restored, sent, tidied

FILES = ["01-spaces.ts", "02-globs.json", "03-similar-lines.py.txt", "07-list.json", "08-env.txt", "09-change.diff"]
EVERY_RUNNER = pytest.mark.parametrize("call", RUNNERS, ids=lambda call: call[0])


@pytest.mark.parametrize("call", READERS, ids=lambda call: call[0])
def test_a_file_that_is_read_is_sent_byte_for_byte(call):
    for name in [*FILES, "04-build.log", "05-tests.log", "06-grep.txt", "12-rows.json"]:
        assert tidied(given(name), call) == given(name), name


@EVERY_RUNNER
def test_source_data_settings_and_diffs_stay_whole_whatever_printed_them(call):
    for name in [*FILES, "04-build.log", "12-rows.json"]:
        assert tidied(given(name), call) == given(name), name


def test_a_read_that_is_repeated_after_a_reference_comes_whole():
    step = ("read", {"path": "rates.py"}, given("03-similar-lines.py.txt"))
    first, second, third = sent([step] * 3)
    assert (first, bool(GAP.search(second)), third) == (step[2], True, step[2])


@EVERY_RUNNER
def test_a_failure_stays_with_its_detail_and_the_passes_go(call):
    log = given("05-tests.log")
    shown = tidied(log, call)
    assert shown.startswith("not ok 1 - refund rounds down\n  expected 1099, got 1100\n")
    assert "ok 30 - case 30" not in shown
    assert restored(shown, log) == log


def test_the_arguments_of_a_write_are_no_result():
    history = read_messages(json.loads(given("10-write.json"))["messages"])
    made = plan(history, {}, TIDY)
    assert (made.tidy, made.fold, {one.block.kind for one in made.results}) == ([], [], {"tool_result"})


def test_the_later_of_two_like_logs_is_shortened_and_the_earlier_is_not_touched_again():
    history = read_messages(json.loads(given("11-history.json"))["messages"])
    recorded = {change.key: change.sent for change in plan(history[:3], {}, TIDY).tidy}
    later = plan(history, recorded, TIDY)
    assert [change.key for change in later.tidy] == [later.results[1].key]


@pytest.mark.parametrize("name", ["04-build.log", "05-tests.log", "06-grep.txt", "12-rows.json"])
def test_with_no_way_to_recall_nothing_is_cut(name):
    assert tidied(given(name) * 5, recall=None) == given(name) * 5
