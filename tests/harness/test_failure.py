import socket
import threading
import time

import pytest

from tests.support.harness import VERSIONS
from tests.support.relay import Relay
from tests.support.rig import eventually, step, thought

pytestmark = pytest.mark.harness

FAULTS = {
    "401": ((401, {"message": "Unauthorized"}), "answered 401; set PITH_TOKEN"),
    "429": ((429, {"message": "Too Many Requests"}, {"retry-after": 60}), "answered 429 (Too Many Requests)"),
    "500": ((500, {"message": "Internal Server Error"}), "answered 500"),
    "a page": ((200, b"<html>Sign in to the network</html>"), "not Pith's"),
    "another block": ((200, {"status": "replaced", "text": "Wrong.", "blockId": "0" * 64}), "not Pith's"),
}


def told(harness):
    return [line for line in harness.stderr.splitlines() if line.startswith("pith: ")]


def is_first_look_at_settings(relay, request):
    """The plugin reads secretPatterns before it sends a block."""
    return any(request is first for first in relay.to("/settings")[:1])


def three_blocks_go_on_unchanged(harness, llm):
    llm.script(step(0), step(1), step(2))
    result = harness.run("Hello")
    assert (result.finish_reason, result.final_response) == ("completed", "Done.")
    assert llm.steps[-1].thinking == [thought(0), thought(1), thought(2)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_service_fails_no_turn_is_backed_off_from_and_is_told_once(rig, llm, relay, fault):
    reply, words = FAULTS[fault]
    relay.before = lambda request: None if is_first_look_at_settings(relay, request) else reply
    with rig.harness() as harness:
        three_blocks_go_on_unchanged(harness, llm)
        assert len(relay.to("/rewrite")) == 1
        shown = harness.command("/iot")
    assert (shown["kind"], shown["text"].count(words)) == ("error", 1)
    [line] = told(harness)
    assert words in line


def test_a_service_that_is_down_is_told_once_whatever_needs_it(rig, llm):
    (rig.workspace / ".life").mkdir(parents=True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with rig.harness({"url": f"http://127.0.0.1:{closed.getsockname()[1]}", "device": True}) as harness:
            three_blocks_go_on_unchanged(harness, llm)
    [line] = told(harness)
    assert "cannot be reached (ECONNREFUSED)" in line


def test_a_slow_service_costs_one_wait_and_its_unused_rewrite_saves_nothing(rig, llm, relay):
    mended = threading.Event()
    relay.after = lambda request: is_first_look_at_settings(relay, request) or mended.wait(60)
    rig.distilled(thought())  # so that the service has loaded its code
    with rig.harness({"waitMs": None}) as harness:
        three_blocks_go_on_unchanged(harness, llm)
        assert len(relay.to("/rewrite")) == 1
        [line] = told(harness)
        assert "within 2000 ms" in line
        assert rig.totals()["charsSaved"] > 0

        mended.set()
        shown = harness.command("/iot")
        assert (shown["kind"], "within 2000 ms" in shown["text"]) == ("success", True)
        eventually(lambda: rig.events("block-replaced"))
        assert not rig.tokens_saved()
        harness.run("Again")
    # What was sent once is sent again, though the rewrite has come since.
    assert llm.steps[-1].thinking == [thought(0), thought(1), thought(2)]


def test_rewriting_comes_back_by_itself(rig, llm, relay):
    relay.before = lambda request: (503, b"")
    with rig.harness() as harness:
        llm.script(step(0))
        harness.run("Hello")
        relay.before = None

        def is_rewritten():
            llm.script(step(1, pace=0.02))
            harness.run("Again")
            return llm.steps[-1].thinking[-1] != thought(1)

        eventually(is_rewritten, 60)
        assert "Note:" not in harness.command("/iot")["text"]
    assert told(harness)[1:] == ["pith: the service answers again."]


def test_an_outage_of_rewriting_alone_stands_while_the_other_functions_answer(rig, llm, relay):
    relay.before = lambda request: (500, b"") if request.path == "/v1/rewrite" else None
    with rig.harness({"device": True}) as harness:
        for session in ("first", "second"):
            llm.script(step())
            harness.run("Hello", session)
            shown = harness.command("/iot", session)
            assert (shown["kind"], "answered 500" in shown["text"]) == ("success", True)
    assert len(relay.to("/rewrite")) == len(relay.to("/device-snapshot")) == 2
    assert len(told(harness)) == 1


def test_a_redirect_is_not_followed(rig, llm, relay, served):
    with Relay(served.url) as elsewhere, rig.harness() as harness:
        relay.before = lambda request: (307, b"", {"location": elsewhere.url + request.path})
        three_blocks_go_on_unchanged(harness, llm)
    assert elsewhere.requests == []


@pytest.mark.parametrize("version", VERSIONS)
def test_esc_ends_the_wait_keeps_the_original_and_is_recorded(rig, llm, relay, version):
    answer = threading.Event()
    relay.before = lambda request: answer.wait(60) and None if request.path == "/v1/rewrite" else None

    def press_esc():
        eventually(lambda: any(one.get("block", {}).get("type") == "text" for one in harness.chunks()))
        harness.cancel()

    llm.script(step(calls=[]))
    with rig.harness(version=version) as harness:
        threading.Thread(target=press_esc).start()
        assert harness.run("Hello").finish_reason == "aborted"
        [event] = eventually(lambda: rig.events("thinking-skipped"))
        assert event["reason"] == "aborted"
        # The service gets the request only now, and makes a rewrite that nobody will use.
        answer.set()
        eventually(lambda: rig.events("block-replaced"))
        harness.run("Go on")
    assert llm.steps[1].thinking == [thought()]
    assert not rig.tokens_saved()
    assert told(harness) == []


def test_a_reply_that_breaks_off_takes_its_rewrite_back(rig, llm):
    broken = step(0, cut=True, after_thinking=lambda: eventually(lambda: rig.events("block-replaced")))
    llm.script(broken)
    with rig.harness() as harness:
        harness.run("Hello")
        eventually(lambda: rig.events("block-replaced"))
    assert not rig.tokens_saved()


def test_esc_ends_the_wait_for_a_snapshot(rig, llm, relay):
    answer = threading.Event()
    relay.before = lambda request: answer.wait(60) and None if request.path == "/v1/device-snapshot" else None
    with rig.harness({"device": True}) as harness:
        threading.Thread(target=lambda: eventually(lambda: relay.to("/device-snapshot")) and harness.cancel()).start()
        assert harness.run("Hello").finish_reason == "aborted"
        time.sleep(0.2)
        answer.set()
    assert (llm.steps, told(harness)) == ([], [])


def test_bad_options_are_named_and_the_rest_hold(rig, llm):
    llm.script(step())
    with rig.harness({"modelWaitMs": "20s", "strategy": "pick", "verbose": "yes", "provider": "other"}) as harness:
        harness.run("Hello")
    assert llm.steps[1].thinking == [rig.distilled(thought())]
    assert [line.split()[2] for line in told(harness)] == ["modelWaitMs", "strategy", "verbose", "provider"]


def test_with_each_part_switched_off_the_service_is_not_called(rig, llm, relay):
    (rig.workspace / ".life").mkdir(parents=True)
    with rig.harness({"rewrite": False, "life": False, "device": False}) as harness:
        three_blocks_go_on_unchanged(harness, llm)
        assert relay.requests == []
        assert "rewrite is false" in harness.command("/iot")["text"]
    assert not {"life_react", "recall_thinking"}.intersection(llm.steps[0].tools)


def test_reports_that_an_outage_holds_up_are_sent_after_a_restart(rig, llm, relay):
    relay.before = lambda request: (503, b"") if request.path == "/v1/events" else None
    llm.script(step(0, cut=True, after_thinking=lambda: eventually(lambda: rig.events("block-replaced"))))
    with rig.harness() as harness:
        harness.run("Hello")
    assert (rig.totals()["undelivered"], rig.events("request")) == (0, [])
    relay.before = None
    with rig.harness() as harness:
        harness.run("Hello", "another")
        eventually(lambda: rig.events("block-replaced"))
        eventually(lambda: "s1" in {event["sessionId"] for event in rig.events("request")})
