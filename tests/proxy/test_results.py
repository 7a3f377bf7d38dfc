"""Tool results through a running proxy. The rules themselves are tested in tests/results."""

import pytest

from pith.base.errors import PithError
from pith.base.ids import block_id
from pith.session.database import FILE
from tests.proxy.provider import (
    CHAT,
    MESSAGES,
    RESPONSES,
    assistant,
    history_in,
    result_of,
    tools_in,
    user,
)
from tests.proxy.rig import eventually, long_log
from tests.proxy.steps import EVERY_FORMAT, LOG, READS, TEST_RUN, WINDOW, recalled, run, send


def test_by_default_no_result_is_changed_or_leaves_the_proxy(rig):
    assert send(rig, [TEST_RUN]) == [LOG]
    assert (rig.service.asked, rig.notices) == ([], [])


@EVERY_FORMAT
def test_a_result_is_archived_and_tidied_and_nothing_else_changes(rig, path):
    rig.start(results="tidy")
    [short] = send(rig, [TEST_RUN], path)
    assert len(short) < len(LOG) / 4
    assert "FAILED: ECONNRESET" in short
    assert rig.sent == history_in(path, [(*TEST_RUN[:2], short)])
    assert recalled(rig, short) == block_id(LOG)
    assert rig.service.original("s1", block_id(LOG)).original == LOG


@EVERY_FORMAT
def test_images_and_sibling_fields_stay(rig, path):
    rig.start(results="tidy")
    parts = [{"type": "image", "source": "AAAA"}, {"type": "text", "text": LOG, "cache_control": {"type": "ephemeral"}}]
    [[image, text]] = send(rig, [(*TEST_RUN[:2], parts)], path)
    assert [image, text | {"text": LOG}] == parts != [image, text]


def test_what_was_sent_outlasts_a_restart_new_options_and_the_service(rig):
    rig.start(results="tidy")
    [short] = send(rig, [TEST_RUN])
    rig.start(results="off")
    later = ("bash", {"command": "pytest -v other"}, long_log(1))
    assert send(rig, [TEST_RUN, later], tools=()) == [short, later[2]]
    rig.start(results="tidy")
    assert send(rig, [TEST_RUN, later]) == [short, later[2]]
    assert len(rig.service.asked) == 1


def test_a_later_copy_refers_to_the_earlier_one_which_stays(rig):
    rig.start(results="tidy")
    copy = ("bash", {"command": "cat part0.py"}, READS[0][2])
    first, second = run(rig, [READS[0], copy])[-1]
    assert (first, rig.notices) == (READS[0][2], [])
    assert len(second) < len(first) / 4
    assert recalled(rig, second) == block_id(first)


def test_a_result_from_before_the_proxy_is_not_tidied(rig):
    rig.start(results="tidy")
    assert send(rig, [TEST_RUN, READS[0]])[0] == LOG


def test_nothing_is_cut_without_a_way_back(rig):
    rig.start(results="fold")
    assert send(rig, [TEST_RUN], tools=("bash",)) == [LOG]
    assert "no way to fetch" in rig.notices[0]
    rig.start(results="fold", recall="shell")
    assert "pith recall " in send(rig, [TEST_RUN], tools=("bash",), session="s2")[0]


def test_the_header_beats_the_override_which_beats_the_flag_which_beats_the_setting(rig):
    rig.service.update_settings({"results": "tidy"})
    assert send(rig, [TEST_RUN], session="by-setting") != [LOG]
    rig.start(results="off")
    assert send(rig, [TEST_RUN], session="by-flag") == [LOG]
    for session in ("by-override", "by-header"):
        rig.service.request("PUT", f"/v1/sessions/{session}/results", body={"results": "tidy"})
    assert send(rig, [TEST_RUN], session="by-override") != [LOG]
    assert send(rig, [TEST_RUN], session="by-header", headers={"x-pith-results": "off"}) == [LOG]
    # The same call and text in another session does not bring that session's rewrite with it.
    assert send(rig, [TEST_RUN, READS[0]], session="by-flag")[0] == LOG


def test_a_chain_runs_on_results(rig):
    rig.service.update_settings({"chains": {"top": {"ops": [{"op": "head", "chars": 200}]}}})
    rig.start(results="chain:top")
    [short] = send(rig, [TEST_RUN])
    assert short.startswith(LOG[:100])
    assert recalled(rig, short) == block_id(LOG)


def test_a_forked_session_keeps_its_prefix(rig):
    rig.start(results="tidy")
    [short] = send(rig, [TEST_RUN])
    assert send(rig, [TEST_RUN, READS[0]], session="fork")[0] == short


def test_a_result_that_the_service_could_not_archive_stays_whole_for_good(rig):
    def down(path):
        if path == "/v1/archive":
            raise PithError("unreachable", "the service cannot be reached", 503)

    rig.start(results="tidy")
    rig.service.before = down
    assert send(rig, [TEST_RUN]) == [LOG]
    rig.service.before = lambda _: None
    assert send(rig, [TEST_RUN]) == [LOG]


@pytest.mark.slow
def test_a_late_result_stays_whole_and_counts_no_saving(rig):
    rig.start(wait=1)
    release = rig.service.hold()
    assert send(rig, [TEST_RUN], headers={"x-pith-results": "tidy"}) == [LOG]
    eventually(lambda: rig.service.asked)
    rig.stop()
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    rig.start()
    assert send(rig, [TEST_RUN], headers={"x-pith-results": "tidy"}) == [LOG]
    rig.stop()
    assert rig.service.request("GET", "/v1/stats")["money"]["tokensSaved"] == 0


def test_a_result_over_the_size_limit_goes_on_unchanged(rig):
    rig.start(results="tidy")
    huge = long_log(lines=30_000)
    assert send(rig, [(*TEST_RUN[:2], huge)]) == [huge]


def test_an_agent_without_the_tool_gets_the_originals_of_what_it_inherits(rig):
    rig.start(results="tidy", recall="tool")
    [short] = send(rig, [TEST_RUN])
    for session in ("s1", "sub-agent"):
        assert send(rig, [TEST_RUN, READS[0]], session=session, tools=("read",))[0] == LOG
    assert send(rig, [TEST_RUN, READS[0]])[0] == short != LOG


def test_a_reference_is_undone_when_its_source_goes_even_with_results_off(rig):
    copy = ("bash", {"command": "cat part0.py"}, READS[0][2])
    rig.start(results="tidy")
    assert run(rig, [READS[0], copy])[-1][1] != copy[2]
    rig.start(results="off")
    assert send(rig, [(*READS[0][:2], "[cleared]"), copy, READS[1]])[1] == copy[2]


@pytest.mark.parametrize(
    ("path", "entry"),
    [
        (RESPONSES, {"type": "additional_tools", "tools": [{"type": "namespace", "tools": [{"name": "pith_recall"}]}]}),
        (MESSAGES, {"role": "system", "content": [{"type": "tool_addition", "tool": {"name": "pith_recall"}}]}),
    ],
)
def test_the_recall_tool_is_found_where_a_message_adds_it(rig, path, entry):
    rig.start(results="tidy")
    rig.post([entry, *history_in(path, [TEST_RUN])], path, tools=tools_in(path, "read"))
    assert "passing tests left out" in result_of(rig.sent[-1])


def test_line_numbers_stay_for_an_agent_that_edits_by_them_or_where_the_setting_says_so(rig):
    def is_thinned(session, *tools):
        text = "".join(f"{n:6}\t    row = {n}\n" for n in range(1, 200))
        history, offered = history_in(CHAT, [("read", {"path": "a.py"}, text)]), tools_in(CHAT, "pith_recall")
        rig.post(history, headers={"x-pith-session": session}, tools=[*offered, *tools])
        return result_of(rig.sent[-1]) != text

    rig.start(results="tidy")
    by_line = {"function": {"name": "edit", "parameters": {"properties": {"start_line": {}}}}}
    assert (is_thinned("s1"), is_thinned("s2", by_line)) == (True, False)
    rig.service.update_settings({"lineNumbers": "keep"})
    assert not is_thinned("s3")


def test_a_dry_run_sends_the_originals_archives_nothing_and_shows_the_saving(rig):
    rig.start(results="fold", window=WINDOW, dry_run=True)
    steps = [TEST_RUN, *READS]
    assert run(rig, steps)[-1] == [step[2] for step in steps]
    rig.stop()
    stats = rig.service.request("GET", "/v1/stats")
    assert (stats["money"], stats["totals"]["charsSaved"]) == (None, 0)
    assert stats["dryRun"]["resultsRemoved"] > 0 < stats["dryRun"]["folds"]
    assert list(rig.service.items("/v1/sessions/s1/originals")) == []


def test_forget_clears_the_results_of_a_session_once_its_fork_is_forgotten_too(rig, pith):
    rig.start(results="tidy")
    send(rig, [TEST_RUN])
    send(rig, [TEST_RUN, READS[0]], session="fork")
    rig.stop()
    for session, is_left in (("s1", True), ("fork", False)):
        assert pith("forget", session, "--yes").code == 0
        assert (b"ECONNRESET" in b"".join(path.read_bytes() for path in rig.home.glob(f"{FILE}*"))) == is_left


def test_runs_with_no_session_header_are_told_apart_and_a_resumed_one_is_recognised(rig):
    for name in ("run-1", "run-2"):
        rig.start(results="tidy", session=name)
        rig.post([user("Fix the build.")])
        [short] = send(rig, [TEST_RUN], session=None)
        rig.post([user("A summary."), assistant(), user()])
        rig.stop()
        assert rig.summary.sessions == {name}
    rig.start(results="tidy", session="run-3")
    assert send(rig, [TEST_RUN, READS[0]], session=None)[0] == short
    rig.stop()
    assert rig.summary.sessions == {"run-2"}


def test_a_result_with_half_a_surrogate_pair_is_tidied(rig):
    rig.start(results="tidy")
    [sent] = send(rig, [(*TEST_RUN[:2], f"cut \ud83d\n{LOG}")])
    assert sent.startswith("cut \ud83d\n")
    assert "[pith: " in sent
