"""When a running proxy folds old results, and what it sends from then on."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pith.base.ids import block_id
from pith.base.shipped_files import sample_thinking
from pith.session.database import FILE
from tests.proxy.provider import (
    CHAT,
    MESSAGES,
    SIGNATURE,
    Answer,
    encode,
    history_in,
    refusal,
    thinking,
    tools_in,
)
from tests.proxy.rig import eventually, long_log, source_file
from tests.proxy.steps import EVERY_FORMAT, LOG, READS, TEST_RUN, WINDOW, moves, recalled, run, send, sign

pytestmark = pytest.mark.slow


def test_a_result_that_could_not_be_folded_keeps_the_result_that_it_refers_to(rig):
    copy = ("read", {"path": "copy.py"}, READS[0][2] + "\n" + source_file(99))
    rig.start(results="fold", window=WINDOW)
    send(rig, READS[:1])
    first = send(rig, [READS[0], copy])
    rig.service.update_settings({"secretPatterns": ["def part_99"]})
    later = send(rig, [READS[0], copy, *READS[1:]])
    assert "same as those" in first[1]
    assert later[:2] == first
    assert any("lines folded" in text for text in later)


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


def test_a_fold_is_one_call_and_is_sent_only_once_that_has_succeeded(rig):
    rig.start(results="fold", window=WINDOW, wait=0.5)
    release = rig.service.hold()
    whole = send(rig, READS)
    assert whole == [text for *_, text in READS]
    [call] = eventually(lambda: rig.service.asked)
    assert len(call["results"]) > 8
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    eventually(lambda: send(rig, READS) != whole)
    assert len(rig.service.events("block-replaced")) == len(call["results"])


def test_a_setting_that_changes_in_mid_turn_holds_for_the_next_result(rig):
    runs = [("bash", {"command": f"pytest part{number}"}, long_log(number)) for number in range(2)]
    rig.start(results="tidy")
    first = send(rig, runs[:1])
    rig.service.update_settings({"enabled": False})
    assert send(rig, runs) == [*first, runs[1][2]]
    assert first != [runs[0][2]]
    assert len(rig.service.events("block-replaced")) == 1
