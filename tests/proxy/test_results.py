"""Tool results through a running proxy. The rules themselves are tested in tests/results."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import pytest

from pith.base.errors import PithError
from pith.base.ids import block_id
from pith.base.shipped_files import sample_thinking
from pith.proxy.database import FILE
from tests.proxy.provider import (
    CHAT,
    MESSAGES,
    RESPONSES,
    SIGNATURE,
    Answer,
    assistant,
    encode,
    history_in,
    refusal,
    result_of,
    thinking,
    tools_in,
    user,
)
from tests.proxy.rig import eventually, long_log, source_file

LOG = long_log()
TEST_RUN = ("bash", {"command": "pytest -v"}, LOG)
READS = [("read", {"path": f"part{number}.py"}, source_file(number)) for number in range(40)]
# The reads together are about twice this size.
WINDOW = 25_000
EVERY_FORMAT = pytest.mark.parametrize("path", [CHAT, MESSAGES, RESPONSES])


def send(rig, steps, path=CHAT, *, session="s1", tools=("bash", "mcp__pith__pith_recall"), change=None, **fields):
    """Send a history. Returns its tool results as the provider got them."""
    history = history_in(path, steps)
    if change:
        change(history)
    headers = ({"x-pith-session": session} if session else {}) | fields.pop("headers", {})
    assert rig.post(history, path, headers=headers, tools=tools_in(path, *tools), **fields).status_code == 200
    return [result_of(item) for item in rig.sent[2::2]]


def run(rig, steps, path=CHAT, **options):
    """Send the history as it was at its first step, and at every fourth after that."""
    return [send(rig, steps[:count], path, **options) for count in [*range(1, len(steps), 4), len(steps)]]


def moves(requests):
    return sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))


def recalled(rig, text):
    return rig.service.request("GET", f"/v1/recall/{re.search(r'[0-9a-f]{12}', text)[0]}")["blockId"]


def sign(history):
    history[1]["content"].insert(0, thinking("", SIGNATURE))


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
        if path == "/v1/rewrite":
            raise PithError("unreachable", "the service cannot be reached", 503)

    rig.start(results="tidy")
    rig.service.before = down
    assert send(rig, [TEST_RUN]) == [LOG]
    rig.service.before = lambda _: None
    assert send(rig, [TEST_RUN]) == [LOG]


def test_a_result_that_could_not_be_folded_keeps_the_result_that_it_refers_to(rig):
    copy = ("read", {"path": "copy.py"}, READS[0][2] + "\n" + source_file(99))
    answer = rig.service.request

    def refuse_the_copy(method, path, **options):
        if path == "/v1/rewrite" and options["body"]["text"] == copy[2]:
            raise PithError("bad-request", "refused", 400)
        return answer(method, path, **options)

    rig.start(results="fold", window=WINDOW)
    send(rig, READS[:1])
    first = send(rig, [READS[0], copy])
    rig.service.request = refuse_the_copy
    later = send(rig, [READS[0], copy, *READS[1:]])
    assert "same as those" in first[1]
    assert later[:2] == first
    assert any("lines folded" in text for text in later)


def test_a_late_result_stays_whole_and_counts_no_saving(rig):
    rig.start(wait=1)
    release = rig.service.hold()
    assert send(rig, [TEST_RUN], headers={"x-pith-results": "tidy"}) == [LOG]
    eventually(lambda: rig.service.asked)
    rig.stop()
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    with closing(sqlite3.connect(rig.home / FILE, isolation_level=None)) as database:
        database.execute("UPDATE reports SET due = 0")
    rig.start()
    eventually(lambda: rig.service.events("block-undelivered"))
    assert rig.service.request("GET", "/v1/stats")["totals"]["charsSaved"] == 0


def test_a_late_fold_is_not_asked_for_again_while_its_calls_are_under_way(rig):
    rig.start(results="fold", window=WINDOW, wait=0.5)
    release, options = rig.service.hold(), {"headers": {"x-pith-results": "fold"}}
    whole = send(rig, READS, **options)
    eventually(lambda: rig.service.asked)
    assert send(rig, READS, **options) == whole == [text for *_, text in READS]
    release.set()
    eventually(lambda: send(rig, READS, **options) != whole)
    asked = [body["text"] for body in rig.service.asked]
    assert len(asked) == len(set(asked))


def test_a_fold_that_the_service_throttles_goes_on_from_the_notes_that_it_got(rig):
    def throttle(path):
        if path == "/v1/rewrite" and next(allowed, None) is None:
            raise PithError("http-429", "Too Many Requests", 429)

    rig.start(results="fold", window=WINDOW)
    rig.service.before = throttle
    sizes = []
    for _ in range(5):
        allowed = iter(range(8))
        sizes.append(sum(map(len, send(rig, READS))))
    assert sizes[0] == sum(len(text) for *_, text in READS) > 1.5 * sizes[-1]


def test_a_result_over_the_size_limit_goes_on_unchanged(rig):
    rig.start(results="tidy")
    huge = long_log(lines=30_000)
    assert send(rig, [(*TEST_RUN[:2], huge)]) == [huge]


@EVERY_FORMAT
def test_fold_moves_the_prefix_rarely_and_every_note_can_be_recalled(rig, path):
    rig.start(results="fold", window=WINDOW)
    requests = run(rig, READS, path, model="claude-sonnet-4-5")
    notes = [(text, read[2]) for text, read in zip(requests[-1], READS, strict=True) if text != read[2]]
    assert notes
    assert all(recalled(rig, note) == block_id(original) for note, original in notes)
    assert requests[-1][-1] == READS[-1][2]
    rig.start(results="off")
    assert send(rig, READS, path) == requests[-1]
    assert 1 <= moves(requests) == rig.service.request("GET", "/v1/stats")["money"]["folds"] < len(requests) / 2


@pytest.mark.parametrize(
    ("hit_price", "window", "folds"), [(1, None, True), (0.0001, None, False), (0.0001, WINDOW, True)]
)
def test_prices_and_the_window_decide_when_to_fold(rig, hit_price, window, folds):
    rig.start(results="fold", hit_price=hit_price, miss_price=1, window=window)
    assert (send(rig, [*READS, *[("bash", {"command": "true"}, "")] * 15])[0] != READS[0][2]) == folds


@pytest.mark.parametrize(
    ("idle", "mark", "folds"),
    [(0, {}, False), (600, {}, True), (600, {"ttl": "1h"}, False), (4000, {"ttl": "1h"}, True)],
)
def test_an_expired_cache_is_a_reason_to_fold(rig, idle, mark, folds):
    send(rig, READS)
    rig.stop()
    with closing(sqlite3.connect(rig.home / FILE, isolation_level=None)) as database:
        database.execute("UPDATE sessions SET t = t - ?", (idle,))
    rig.start(results="fold", hit_price=0.0001, miss_price=1, window=10**7)
    assert (send(rig, READS, model="claude-sonnet-4-5", cache_control=mark)[0] != READS[0][2]) == folds


def test_a_user_who_goes_back_gets_the_history_as_it_was_then(rig):
    rig.start(results="fold", window=WINDOW)
    requests = run(rig, READS)
    assert moves(requests)
    assert send(rig, READS[:5]) == requests[1]


def test_two_proxies_send_the_same_fold(rig, provider):
    rig.start(results="fold", window=WINDOW)
    body = {"tools": tools_in(CHAT, "pith_recall"), "headers": {"x-pith-session": "s1"}}
    with rig.another(results="fold", window=WINDOW) as other, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda url: rig.post(history_in(CHAT, READS), url=url, **body), [rig.url, other]))
    [sent] = {request.content for request in provider.requests}
    assert b"[pith: " in sent


def test_under_signatures_that_cover_history_fold_only_tidies_and_never_falls_back(rig, provider):
    rig.start(results="fold", window=WINDOW)
    steps = [TEST_RUN, *READS]
    requests = run(rig, steps, MESSAGES, change=sign, model="an-alias")
    assert (moves(requests), requests[-1][1:]) == (0, [read[2] for read in READS])
    assert requests[-1][0] != LOG
    assert ["binds its history" in notice for notice in rig.notices] == [True]

    history = history_in(MESSAGES, steps)
    sign(history)
    provider.script(refusal(400, "Invalid signature in thinking block"), Answer())
    assert rig.post(history, MESSAGES, headers={"x-pith-session": "s1"}).status_code == 400
    assert send(rig, steps, MESSAGES, change=sign) == requests[-1]


@pytest.mark.parametrize(
    "signed",
    [
        {"content": [thinking("", "0b9d6f52-7a41-4c3e-8f10-5d2c9e7b6a34")]},
        {"extra_content": {"google": {"thought_signature": SIGNATURE}}},
    ],
)
def test_other_signatures_do_not_stop_a_fold(rig, signed):
    rig.start(results="fold", window=WINDOW)
    assert send(rig, READS, change=lambda history: history[1].update(signed), model="gemini-3-pro")[0] != READS[0][2]


def test_thinking_that_the_provider_has_cached_waits_for_a_fold_unless_a_strategy_was_chosen(rig, provider):
    def thinking_sent(count, session, **headers):
        def think(history):
            for number, answer in enumerate(history[1::2]):
                answer["reasoning_content"] = f"Step {number} of {session}. {sample_thinking()}"

        answer = {"role": "assistant", "reasoning_content": f"Step {count} of {session}. {sample_thinking()}"}
        provider.script(Answer(encode({"choices": [{"message": answer, "finish_reason": "stop"}]})))
        send(rig, READS[:count], change=think, model="deepseek-v4-pro", session=session, headers=headers)
        return [len(answer["reasoning_content"]) < len(sample_thinking()) for answer in rig.sent[1::2]]

    rig.start(results="fold", window=WINDOW)
    assert [thinking_sent(count, "s1") for count in (1, 2)][-1] == [False, False]
    assert thinking_sent(40, "s1") == [False] + [True] * 39 == thinking_sent(40, "s1")
    chosen = {"x-pith-strategy": "distill"}
    assert [thinking_sent(count, "s2", **chosen) for count in (1, 2)][-1] == [False, True]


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


def test_a_fold_goes_ahead_without_the_results_that_hold_secrets(rig):
    keys = [("read", {"path": f"app{n}/.env"}, f"API_TOKEN={'k9Xq' * 8}\n{source_file(100 + n)}") for n in range(15)]
    rig.start(results="fold", window=WINDOW)
    texts = [send(rig, [*keys, *READS]) for _ in range(2)][-1]
    assert (texts[:15], "lines folded" in texts[15]) == ([text for *_, text in keys], True)


def test_a_request_for_a_compaction_folds_nothing(rig):
    rig.start(results="fold", window=WINDOW)
    assert send(rig, READS, headers={"x-claude-code-compaction": "auto"})[0] == READS[0][2] != send(rig, READS)[0]


def test_counting_tokens_sees_what_will_be_sent_and_folds_nothing(rig):
    rig.start(results="fold", window=WINDOW)
    history, fields = history_in(MESSAGES, [*READS, TEST_RUN]), {"tools": tools_in(MESSAGES, "pith_recall")}
    rig.post(history, f"{MESSAGES}/count_tokens", **fields)
    counted = rig.sent
    assert counted[:-1] == history[:-1]
    rig.post(history, MESSAGES, **fields)
    assert rig.sent[-1] == counted[-1] != history[-1]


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
