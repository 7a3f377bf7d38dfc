"""The promises, over generated drafts, answers and orders of events."""

import json
import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pith.base.shipped_files import sample_thinking
from pith.text.sentences import split
from tests.support.drafts import CHINESE, INVENTED, LOOPING, NODES
from tests.support.excerpts import is_excerpt

SENTENCES = re.split(r"(?<=[.?。？])\s+", f"{sample_thinking()} {CHINESE}")
noise = st.text(st.characters() | st.sampled_from("\x00\ud800\udfff\u2028\r\n`<>"), max_size=40)
drafts = st.lists(st.sampled_from(SENTENCES) | noise, max_size=40).map(" ".join)
# As JSON hands them on: two lone surrogates side by side are one character.
drafts = drafts.map(lambda text: json.loads(json.dumps(text)))
answers = st.lists(st.sampled_from([*NODES.split("\n\n"), INVENTED, LOOPING, "1, 3", "</think>"]) | noise, max_size=4)
strategies = st.sampled_from(["distill", "pick", "iot-compact", "iot-full", "custom:research-notes", "chain:stripped"])


def converse(api, text, session, strategy, answer):
    attempts = []
    while True:
        reply = api.rewrite(text, session, strategy=strategy, rewriter="caller", attempts=attempts)
        if reply["status"] != "needs-model":
            return reply
        attempts.append({"callId": reply["call"]["id"], "text": answer, "finish": "stop"})
        assert len(attempts) <= 2


@given(text=drafts, turns=st.lists(st.tuples(strategies | st.just("off"), answers), min_size=1, max_size=3))
def test_nothing_is_lost_and_one_block_has_one_answer(api, text, turns):
    session, verdict = uuid.uuid4().hex, None
    for strategy, answer in turns:
        reply = converse(api, text, session, strategy, "\n".join(answer))
        assert reply["status"] != "failed"
        assert reply["text"].strip() if reply["status"] == "replaced" else reply["text"] == text
        if verdict:
            assert (reply["status"], reply["text"]) == (verdict["status"], verdict["text"])
        elif reply["status"] != "skipped":
            verdict = reply
            assert api.ok("GET", f"/v1/sessions/{session}/originals/{reply['blockId']}")["original"] == text


@given(text=drafts, strategy=st.sampled_from(["distill", "pick"]), skipped=st.sets(st.integers(1, 26), max_size=4))
def test_selecting_strategies_invent_nothing(api, text, strategy, skipped):
    text = f"{sample_thinking()} {text}"
    numbers = [str(number) for number in range(1, len(split(text)) + 1) if number not in skipped]
    reply = converse(api, text, uuid.uuid4().hex, strategy, ", ".join(numbers))
    assert reply["status"] == "replaced" or (strategy, reply["reason"]) == ("pick", "incomplete")
    assert is_excerpt(reply["text"], text)


@pytest.mark.slow
@settings(max_examples=15)
@given(number=st.integers(1000, 10**9), name=st.from_regex(r"zq[a-z]{2,6}(_id|\.py|/main|Error)", fullmatch=True))
def test_nodes_add_no_number_path_or_identifier(api, number, name):
    for literal in (number, name):
        answer = f"{NODES}\n[support] The upload also depends on {literal} for each part."
        assert converse(api, sample_thinking(), uuid.uuid4().hex, "iot-full", answer)["reason"] == "ungrounded"


@given(given_token=st.text(max_size=30), scheme=st.sampled_from(["", "Bearer ", "Basic ", "bearer"]))
def test_no_other_token_gets_in(api, given_token, scheme):
    assert api.call("GET", "/v1/settings", headers={"authorization": scheme + given_token}).status == 401
