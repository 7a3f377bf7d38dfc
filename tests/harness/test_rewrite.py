import json
import shutil
import ssl
import threading
import time

import pytest
import trustme

from tests.support.harness import VERSIONS, Harness
from tests.support.harness_model import Reply
from tests.support.relay import Relay
from tests.support.rig import LOOK, eventually, step, thought

pytestmark = pytest.mark.harness


def is_thinking_end(chunk):
    return chunk["type"] == "block-end" and chunk["block"]["type"] == "reasoning"


@pytest.mark.parametrize("version", VERSIONS)
def test_requests_carry_the_rewrite_and_are_otherwise_those_of_a_run_without_the_plugin(rig, llm, version):
    chinese = "嗯，让我想想。我再想一下这个问题。" * 30 + "端口是8443，不是443。🙂"

    def converse(harness):
        llm.requests.clear()
        llm.script(step(0), step(1, thinking=chinese), step(2, calls=[]), step(3, thinking="Short."))
        with harness:
            results = [harness.run("Why does the export fail?"), harness.run("Go on.")]
            chunks = harness.chunks()
        shutil.rmtree(rig.folder / "dsh-home")
        return list(llm.steps), chunks, [(result.final_response, result.finish_reason) for result in results]

    plain, plain_chunks, plain_results = converse(Harness(rig.folder, llm.url, version=version))
    shaped, chunks, results = converse(rig.harness(version=version))

    rewrites = {text: rig.distilled(text) for text in (thought(0), chinese, thought(2))}
    assert shaped[-1].thinking == [*rewrites.values(), "Short."]
    expected = json.dumps([request.body for request in plain])
    for original, rewrite in rewrites.items():
        expected = expected.replace(json.dumps(original), json.dumps(rewrite))
    assert json.dumps([request.body for request in shaped]) == expected
    assert results == plain_results
    # The person saw the original stream, and only the blocks' ends differ.
    assert [one for one in chunks if not is_thinking_end(one)] == [
        one for one in plain_chunks if not is_thinking_end(one)
    ]
    assert [one["block"]["text"] for one in chunks if is_thinking_end(one)] == shaped[-1].thinking
    assert rig.totals()["charsSaved"] == sum(len(original) - len(text) for original, text in rewrites.items())


@pytest.mark.parametrize("version", VERSIONS)
def test_the_rewrite_runs_while_the_reply_streams_and_holds_back_only_the_finish(rig, llm, relay, version):
    answer = threading.Event()
    relay.before = lambda request: answer.wait(30) and None if request.path == "/v1/rewrite" else None
    # The model does not go on to its tool call until the service has the block.
    llm.script(step(after_thinking=lambda: eventually(lambda: relay.to("/rewrite"))))
    with rig.harness(version=version) as harness:
        turn = threading.Thread(target=harness.run, args=("Hello",))
        turn.start()
        eventually(lambda: any(one.get("block", {}).get("type") == "tool-call" for one in harness.chunks()))
        waiting = harness.chunks()
        answer.set()
        turn.join()
        following = harness.chunks()[len(waiting) :]
    assert "".join(one["text"] for one in waiting if one["type"] == "reasoning-delta") == thought()
    assert [one["type"] for one in following[:3]] == ["block-end", "usage", "finish"]
    assert llm.steps[1].thinking == [following[0]["block"]["text"]] == [rig.distilled(thought())]
    assert len(relay.to("/rewrite")) == 1


def test_the_rewrite_is_what_a_restart_sends_even_with_no_plugin(rig, llm):
    llm.script(step(calls=[]))
    with rig.harness() as harness:
        harness.run("Hello")
    with Harness(rig.folder, llm.url) as harness:
        harness.resume()
        harness.run("Again")
    assert llm.steps[1].thinking == [rig.distilled(thought())]


def test_several_blocks_and_odd_ones(rig, llm, relay):
    huge = "This sentence is here to take up room. " * 27_000
    llm.script(Reply(thinking=[thought(0), "", thought(1), huge], calls=LOOK, size=50_000))
    with rig.harness() as harness:
        harness.run("Hello", session="a session, with spaces")
        assert "over 1 MiB" in harness.stderr
    assert llm.steps[1].thinking == [rig.distilled(thought(0)), "", rig.distilled(thought(1)), huge]
    assert sorted(request.body["index"] for request in relay.to("/rewrite")) == [0, 2]
    assert rig.client.original("a session, with spaces", rig.events("block-replaced")[0]["blockId"]).original


def test_thinking_that_goes_on_after_the_reply_began_is_rewritten_whole(rig, llm):
    more = " The staging account has no gateway, so it never fails there."
    llm.script(step(thinking=[thought(), more]))
    with rig.harness(version=VERSIONS[1]) as harness:
        harness.run("Hello")
        eventually(lambda: rig.events("block-replaced"))
    [sent] = llm.steps[1].thinking
    assert sent == rig.distilled(thought() + more)


def test_titles_and_summaries_are_left_alone(rig, llm, relay):
    llm.script(step(0))
    llm.aside = Reply("A few words", thinking=thought(9))
    with rig.harness(patch=[{"id": "session-title-llm", "disabled": False}]) as harness:
        harness.run("Hello")
        eventually(lambda: llm.asides)
        assert harness.command("/compact")["kind"] == "success"
    assert [bool(request.headers["x-deepseek-harness-compact"]) for request in llm.asides] == [False, True]
    assert [request.body["text"] for request in relay.to("/rewrite")] == [thought(0)]


def test_sessions_at_the_same_time_each_get_their_own_strategy(rig, llm):
    rig.client.request("PUT", "/v1/sessions/raw/strategy", body={"strategy": "off"})
    both = threading.Barrier(2, timeout=30)
    llm.script(step(0, after_thinking=both.wait), step(0, after_thinking=both.wait))
    with rig.harness() as harness:
        turns = [threading.Thread(target=harness.run, args=("Hello", name)) for name in ("raw", "short")]
        for turn in turns:
            turn.start()
        for turn in turns:
            turn.join()
    sent = {request.session: request.thinking for request in llm.steps[2:]}
    assert sent == {"raw": [thought()], "short": [rig.distilled(thought())]}


def test_over_tls_only_a_trusted_certificate_is_sent_anything(rig, llm, served, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Relay(served.url, tls=context) as secure:
        variables = {"PITH_URL": secure.url, "PITH_TOKEN": served.token}
        llm.script(step())
        with rig.harness({"url": None}, env=variables) as harness:
            harness.run("Hello", "untrusted")
            assert "UNABLE_TO_VERIFY_LEAF_SIGNATURE" in harness.stderr
        assert (llm.steps[1].thinking, secure.requests) == ([thought()], [])

        llm.script(step())
        with rig.harness({"url": None}, env=variables | {"NODE_EXTRA_CA_CERTS": str(tmp_path / "ca.pem")}) as harness:
            harness.run("Hello", "trusted")
        assert llm.steps[3].thinking == [rig.distilled(thought())]
        assert len(secure.to("/rewrite")) == 1


def test_an_answer_that_is_late_but_holds_nothing_up_is_used(rig, llm, relay):
    answered = threading.Event()
    relay.before = lambda request: time.sleep(2.5 if request.path == "/v1/rewrite" else 0)
    relay.after = lambda request: request.path == "/v1/rewrite" and answered.set()
    llm.script(step(after_thinking=lambda: answered.wait(30) and time.sleep(0.5)))
    with rig.harness({"waitMs": None}) as harness:
        harness.run("Hello")
        assert "pith:" not in harness.stderr
    assert llm.steps[1].thinking == [rig.distilled(thought())]
