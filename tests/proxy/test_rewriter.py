import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pith.base.errors import PithError
from pith.base.ids import block_id
from pith.session import record as sent_blocks
from pith.session.database import FILE
from tests.proxy.provider import (
    CHAT,
    DONE,
    MESSAGE_ID,
    MESSAGES,
    SIGNATURE,
    Answer,
    Provider,
    assistant,
    chat_body,
    delta,
    messages_stream,
    refusal,
    streamed,
    thinking,
    user,
)
from tests.proxy.rig import eventually, long_draft

pytestmark = pytest.mark.slow

S1, S2 = {"x-pith-session": "s1"}, {"x-pith-session": "s2"}


def down(_):
    raise PithError("unreachable", "the service cannot be reached", 503)


def test_a_block_is_shortened_in_the_next_request_and_its_original_is_archived(rig, text):
    short = rig.service.short(text)
    assert rig.receive(assistant(text), headers=S1).content == chat_body(assistant(text))
    assert rig.resend(assistant(text), headers=S1) == [assistant(short)]
    assert rig.service.original("s1", block_id(text)).original == text
    assert saved(rig) == len(text) - len(short)


@pytest.mark.parametrize("form", ["field", "tags", "block"])
def test_the_rewrite_starts_while_the_response_is_still_running(rig, text, form):
    opening = {
        "field": [delta(reasoning_content=text), delta(content="The")],
        "tags": [delta(content=f"<think>{text}</thi"), delta(content="nk>")],
        "block": messages_stream([thinking(text)])[:-2],
    }[form]

    def held():
        yield from opening
        eventually(lambda: rig.service.asked)
        yield DONE

    rig.receive(streamed(held()), MESSAGES if form == "block" else CHAT)
    assert [call["text"] for call in rig.service.asked] == [text]


def test_known_blocks_cost_no_call_and_outlast_a_restart_and_new_settings(rig, text):
    first = rig.round_trip(assistant(text))
    rig.service.update_settings({"strategy": "off"})
    rig.service.before = down
    rig.start(rig.provider.url + "/v1/")
    assert rig.round_trip(assistant(text), headers={**S2, "x-pith-strategy": "off"}) == first != assistant(text)
    assert len(rig.service.asked) == 1


def test_each_upstream_has_its_own_record(rig, text):
    assert rig.round_trip(assistant(text)) != assistant(text)
    with Provider() as rig.provider:
        rig.start()
        assert rig.resend(assistant(text)) == [assistant(text)]


def test_a_late_rewrite_is_never_used_and_counts_as_no_saving(rig, text):
    rig.start(wait=0.05)
    release = rig.service.hold()
    assert rig.round_trip(assistant(text)) == assistant(text)
    assert "not ready in time" in rig.notices[0]
    eventually(lambda: rig.service.asked)
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    assert rig.resend(assistant(text)) == [assistant(text)]
    rig.stop()
    assert rig.service.request("GET", "/v1/stats")["money"]["tokensSaved"] == 0
    rig.start(shape_history=True)
    assert rig.round_trip(assistant(text)) == assistant(text)


def test_an_original_sent_while_the_service_was_down_stays(rig, text):
    rig.service.before = down
    assert rig.round_trip(assistant(text)) == assistant(text)
    assert rig.notices == ["pith: a block stays as it is (unreachable): the service cannot be reached"]
    rig.service.before = lambda _: None
    assert rig.round_trip(assistant(text)) == assistant(text)
    assert rig.round_trip(assistant(long_draft(1))) != assistant(long_draft(1))


@pytest.mark.parametrize("finished", [False, True])
def test_a_restart_between_response_and_request_loses_no_rewrite(rig, text, finished):
    release = threading.Event() if finished else rig.service.hold()
    rig.receive(assistant(text), headers=S1)
    eventually(lambda: rig.service.events("block-replaced") if finished else rig.service.asked)
    rig.start()
    release.set()
    assert rig.resend(assistant(text), headers=S2) == [assistant(rig.service.short(text))]
    assert {call["sessionId"] for call in rig.service.asked} == {"s1"}


def test_what_is_sent_is_on_record_before_the_provider_has_it(rig, provider, home, text):
    found = []

    def look(_):
        with closing(sqlite3.connect(home / FILE)) as database:
            found.extend(database.execute("SELECT state, CAST(rewrite AS TEXT) FROM blocks"))
        return Answer()

    rig.receive(assistant(text))
    provider.script(look)
    [sent] = rig.resend(assistant(text))
    assert found == [("sent", sent["reasoning_content"])]


def test_two_proxies_send_the_same_whichever_wins(rig, provider):
    with rig.another(wait=0) as hasty, ThreadPoolExecutor(4) as pool:
        for number in range(8):
            message = assistant(long_draft(number))
            rig.receive(message)
            provider.requests.clear()
            urls = [rig.url, hasty] * 2
            list(pool.map(lambda url, message=message: rig.post([user(), message], url=url), urls))
            assert len(provider.requests) == 4
            assert len({request.content for request in provider.requests}) == 1


def test_while_the_record_is_locked_old_blocks_repeat_and_new_ones_stay_original(rig, home, text, monkeypatch):
    monkeypatch.setattr("pith.store.proxy_file._BUSY_SECONDS", 0.05)
    rig.start()
    old, new = rig.round_trip(assistant(text)), assistant(long_draft(1))
    rig.receive(new)
    with closing(sqlite3.connect(home / FILE, isolation_level=None)) as other:
        eventually(lambda: other.execute("SELECT 1 FROM blocks WHERE state = 'ready'").fetchall())
        other.execute("BEGIN IMMEDIATE")
        assert rig.resend(assistant(text), new) == [old, new]
    assert "database is locked" in rig.notices[0]
    assert rig.resend(assistant(text), new) == [old, new]
    rig.start()
    assert rig.resend(assistant(text), new) == [old, new]


def test_earlier_history_stays_as_it_is_even_if_the_model_repeats_it(rig, text):
    assert rig.resend(assistant(text)) == [assistant(text)]
    assert rig.round_trip(assistant(text)) == assistant(text)
    assert rig.service.asked == []


def test_earlier_history_is_shortened_on_request_but_not_ahead_of_a_signature(rig, text):
    rig.start(shape_history=True)
    before, signed = assistant(long_draft(1)), assistant(content=[thinking(long_draft(2), SIGNATURE)])
    assert rig.resend(before, signed, assistant(text)) == [before, signed, assistant(rig.service.short(text))]
    assert len(rig.service.asked) == 1


def test_a_dry_run_records_and_changes_nothing_then_or_later(rig, provider, text):
    old = rig.round_trip(assistant(long_draft(1)))
    before = saved(rig)
    rig.start(dry_run=True)
    rig.receive(assistant(text))
    response = rig.post([user(), assistant(text)])
    assert provider.last.content == response.request.content
    [event] = eventually(lambda: rig.service.events("block-dry-run"))
    assert event["charsOut"] < event["charsIn"] == len(text)
    assert rig.resend(assistant(long_draft(1))) == [old]
    rig.start()
    assert rig.resend(assistant(text)) == [assistant(text)]
    assert saved(rig) == before


def test_the_header_beats_the_sessions_strategy_which_beats_the_flag(rig):
    def is_shortened(number, **headers):
        message = assistant(long_draft(number))
        return rig.round_trip(message, headers=S1 | headers) != message

    rig.start(strategy="off")
    assert not is_shortened(1)
    rig.service.request("PUT", "/v1/sessions/s1/strategy", body={"strategy": "distill"})
    assert is_shortened(2)
    assert not is_shortened(3, **{"x-pith-strategy": "off"})
    rig.service.request("DELETE", "/v1/sessions/s1/strategy")
    assert not is_shortened(4)


def test_the_strategy_header_chooses_for_new_blocks(rig, text):
    assert rig.round_trip(assistant(text), headers={"x-pith-strategy": "off"}) == assistant(text)
    assert rig.resend(assistant(text), headers={"x-pith-strategy": "distill"}) == [assistant(text)]
    other = assistant(long_draft(1))
    assert rig.round_trip(other, headers={"x-pith-strategy": "custom:笔记".encode()}) == other
    assert rig.service.asked[-1]["strategy"] == "custom:笔记"
    assert "笔记" in rig.notices[0]


def test_a_session_override_routes_through_the_proxy(rig, text):
    rig.service.request("PUT", "/v1/sessions/s1/strategy", body={"strategy": "off"})
    assert rig.round_trip(assistant(text), headers=S1) == assistant(text)
    assert rig.round_trip(assistant(long_draft(1)), headers=S2) != assistant(long_draft(1))


def test_a_client_may_trim_a_block_or_move_it_to_another_name(rig, text):
    rig.receive(assistant(f"\n{text}\n"))
    short = rig.service.short(f"\n{text}\n")
    assert rig.resend(assistant(reasoning=None, reasoning_details=[{"text": text}]))[0]["reasoning_details"] == [
        {"text": short}
    ]
    assert rig.resend(assistant(content=[thinking(text)]), path=MESSAGES)[0]["content"] == [thinking(short)]
    assert len(rig.service.asked) == 1


def test_every_choice_is_watched(rig, text):
    other = long_draft(1)
    chunks = [delta(choice=1, reasoning=other), delta(reasoning=text), delta("stop", choice=1), delta("stop")]
    rig.receive(streamed(chunks))
    assert rig.resend(assistant(other), assistant(text)) == [assistant(rig.service.short(t)) for t in (other, text)]


def test_reasoning_that_goes_on_after_the_reply_began_is_rewritten_whole(rig, text):
    more = " The cause is the gateway."

    def chunks():
        yield delta(reasoning_content=text) + delta(content="So")
        eventually(lambda: rig.service.events("block-replaced"))
        yield delta(reasoning_content=more) + delta("stop")

    rig.receive(streamed(chunks()))
    assert rig.resend(assistant(text + more)) == [assistant(rig.service.short(text + more))]


def test_a_signature_that_comes_late_holds_even_if_the_client_drops_it(rig, text):
    call = {"index": 0, "id": "c", "extra_content": {"google": {"thought_signature": SIGNATURE}}}
    rig.receive(streamed([delta(reasoning=text), delta(content="So"), delta(tool_calls=[call]), delta("stop")]))
    assert rig.resend(assistant(text)) == [assistant(text)]


@pytest.mark.parametrize(
    ("name", "message_id", "is_rewritten"),
    [("deepseek-v4-flash", "msg_1", True), ("an-alias", MESSAGE_ID, True), ("an-alias", "msg_1", False)],
)
def test_a_message_id_is_no_signature(rig, text, name, message_id, is_rewritten):
    rig.receive(streamed(messages_stream([thinking(text, MESSAGE_ID)], message_id)), MESSAGES, model=name)
    [sent] = rig.resend(assistant(content=[thinking(text, MESSAGE_ID)]), path=MESSAGES, model=name)
    assert sent["content"] == [thinking(rig.service.short(text) if is_rewritten else text, MESSAGE_ID)]


def test_a_known_text_is_left_alone_where_it_is_signed(rig, text):
    assert rig.round_trip(assistant(text)) != assistant(text)
    signed = assistant(content=[thinking(text, SIGNATURE)])
    assert rig.round_trip(signed, MESSAGES, model="deepseek-v4-flash") == signed


def test_a_report_that_the_service_missed_is_made_by_the_next_proxy(rig, home, text):
    tried = []
    rig.service.before = lambda path: down(tried.append(path))
    rig.receive(assistant(content=[thinking(text, SIGNATURE)]), MESSAGES)
    eventually(lambda: tried)
    rig.stop()
    rig.service.before = lambda _: None
    with closing(sqlite3.connect(home / FILE, isolation_level=None)) as database:
        database.execute("UPDATE reports SET due = due - ?", (sent_blocks.SERVICE_SECONDS,))
    rig.start()
    assert eventually(lambda: rig.service.events("block-skipped"))[0]["reason"] == "signed"


def test_after_a_refusal_the_session_stays_with_its_originals(rig, provider, text):
    history, later = [user(), assistant(text), user()], assistant(long_draft(1))
    rig.receive(assistant(text), headers=S1)
    provider.script(refusal(), Answer(chat_body(later)), Answer())
    response = rig.post(history, headers=S1)
    assert (response.status_code, response.content) == (200, chat_body(later))
    assert provider.requests[-2].body["messages"] != history
    assert provider.last.content == response.request.content
    assert "session s1 stays with its originals" in rig.notices[0]

    rig.start()
    assert rig.resend(assistant(text), later, headers=S1) == [assistant(text), later]
    assert len(rig.service.asked) == 1
    assert [event["sessionId"] for event in eventually(lambda: rig.service.events("rewrites-refused"))] == ["s1"]
    assert rig.service.request("GET", "/v1/stats")["money"]["tokensSaved"] == 0
    assert rig.resend(assistant(text), headers=S2) == [assistant(rig.service.short(text))]


def test_a_refusal_outlasts_the_compaction_of_a_session_without_a_name(rig, provider, text):
    rig.receive(assistant(text))
    provider.script(refusal(), Answer())
    assert rig.resend(assistant(text)) == [assistant(text)]
    provider.requests.clear()
    compacted = [user("A summary of the above."), assistant(text), user()]
    rig.post(compacted)
    assert [request.body["messages"] for request in provider.requests] == [compacted]


@pytest.mark.parametrize("second", [refusal(400, "Too long."), refusal(429, "Slow down.")])
def test_a_400_that_the_originals_do_not_mend_changes_nothing(rig, provider, text, second):
    first = rig.round_trip(assistant(text))
    provider.requests.clear()
    provider.script(refusal(), second, Answer())
    response = rig.post([user(), assistant(text), user()])
    assert (response.status_code, response.content, len(provider.requests)) == (second.status, second.body, 2)
    assert rig.resend(assistant(text)) == [first]
    assert rig.notices == []


def test_a_lone_surrogate_survives_the_record_and_the_wire(rig, text):
    draft = text.replace(".", "\ud83d.")
    first = rig.round_trip(assistant(draft), stream=True)
    assert "\ud83d" in first["reasoning_content"] == rig.service.short(draft)
    rig.start()
    assert rig.resend(assistant(draft)) == [first]


def test_a_block_over_the_size_limit_goes_on_as_it_is(rig, text):
    huge = assistant(text * 700)
    assert rig.round_trip(huge) == huge
    assert "too-large" in rig.notices[0]


def test_no_request_waits_for_a_service_that_timed_out_until_it_answers_again(rig, text):
    def time_out(_):
        raise PithError("timeout", "the service did not answer", 504)

    rig.start(wait=120)  # longer than the client would bear
    rig.service.before = time_out
    rig.round_trip(assistant(text))
    release = rig.service.hold()
    assert rig.round_trip(assistant(long_draft(1))) == assistant(long_draft(1))
    eventually(lambda: len(rig.service.asked) == 2)
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    time.sleep(0.2)  # for the reply to reach the proxy
    assert rig.round_trip(assistant(long_draft(2))) != assistant(long_draft(2))


def saved(rig):
    return rig.service.request("GET", "/v1/stats")["totals"]["charsSaved"]
