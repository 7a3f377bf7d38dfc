"""Faults that users of similar tools reported, each through a running proxy."""

import json

import pytest

from pith.base.ids import block_id
from tests.proxy.provider import (
    DONE,
    MESSAGE_ID,
    MESSAGES,
    SIGNATURE,
    assistant,
    delta,
    messages_stream,
    streamed,
    thinking,
)
from tests.proxy.rig import eventually
from tests.support.model_server import error

pytestmark = pytest.mark.slow

FILLER = "Hmm, let me think about this. Okay, let me look at it again. Let me see. Right, okay. " * 4
CALL = {"id": "call_1", "type": "function", "function": {"name": "run", "arguments": '{"n":  1.50, "s": "\\u00e9"}'}}
TOOL_USE = {"type": "tool_use", "id": "t1", "name": "run", "input": {"signature": "def f(): ..."}}
CUSTOM = {"x-pith-strategy": "custom:research-notes"}


def test_empty_reasoning_keeps_its_key_and_filler_never_becomes_empty(rig):
    for blank in ("", " \n", None):
        message = assistant(content=None, reasoning_content=blank, tool_calls=[CALL])
        assert rig.round_trip(message) == message
    assert rig.service.asked == []
    assert rig.round_trip(assistant(FILLER * 2))["reasoning_content"].strip()


def test_a_blank_rewrite_is_refused(model, rig, text):
    model.script(" ")
    assert rig.round_trip(assistant(text), headers=CUSTOM) == assistant(text)
    assert model.requests


@pytest.mark.parametrize("signature", [SIGNATURE, MESSAGE_ID])
def test_a_signature_without_text_keeps_its_place(rig, signature):
    message = assistant(content=[thinking("", signature), TOOL_USE])
    response = rig.receive(message, MESSAGES, stream=True, model="deepseek-v4-flash")
    assert response.content == b"".join(messages_stream(message["content"]))
    assert rig.resend(message, path=MESSAGES, model="deepseek-v4-flash") == [message]


def test_signed_and_redacted_thinking_pass_in_both_directions(rig, provider, text):
    rig.start(shape_history=True)
    message = assistant(content=[thinking(text, SIGNATURE), {"type": "redacted_thinking", "data": "AAEC"}, TOOL_USE])
    assert rig.receive(message, MESSAGES, stream=True).content == b"".join(messages_stream(message["content"]))
    assert rig.post([message], MESSAGES).request.content == provider.last.content
    [event] = eventually(lambda: rig.service.events("block-skipped"))
    assert (event["reason"], event["chars"]) == ("signed", len(text))
    assert rig.service.asked == []


@pytest.mark.parametrize("names", [["reasoning"], ["reasoning_content"], ["reasoning", "reasoning_content"]])
def test_each_field_keeps_its_name_and_copies_count_once(rig, text, names):
    def message(value):
        return {"role": "assistant", "content": "Done.", **dict.fromkeys(names, value)}

    assert rig.round_trip(message(text)) == message(rig.service.short(text))
    assert len(rig.service.asked) == len(rig.service.events("block-replaced")) == 1


@pytest.mark.parametrize("reply", ["42", "x <"])
def test_a_tag_cut_between_deltas_loses_nothing(rig, reply):
    content = f"<think>plan</think>{reply}"
    for cut in range(len(content) + 1):
        chunks = [delta(content=content[:cut]), delta(content=content[cut:]), DONE]
        assert rig.receive(streamed(chunks)).content == b"".join(chunks)
    assert rig.resend(assistant(content=content)) == [assistant(content=content)]
    assert [call["text"] for call in rig.service.asked] == ["plan"]


def test_a_whole_tool_call_in_one_delta_is_unchanged(rig, text):
    chunks = [delta(reasoning_content=text), delta("tool_calls", tool_calls=[{"index": 3, **CALL}])]
    assert rig.receive(streamed(chunks)).content == b"".join(chunks)
    assert rig.resend(assistant(text, tool_calls=[CALL])) == [assistant(rig.service.short(text), tool_calls=[CALL])]


def test_a_rewrite_that_misses_request_two_is_not_in_request_three(rig, provider, text):
    rig.start(wait=0.05)
    release = rig.service.hold()
    rig.round_trip(assistant(text), headers={"x-pith-session": "s"})
    second = provider.last.content
    eventually(lambda: rig.service.asked)
    release.set()
    eventually(lambda: rig.service.events("block-replaced"))
    assert rig.service.original("s", block_id(text)).status == "replaced"
    for _ in ("running", "restarted"):
        rig.resend(assistant(text), headers={"x-pith-session": "s"})
        assert provider.last.content == second
        rig.start()


@pytest.mark.parametrize(
    ("finding", "filler"),
    [
        ("Do not rerun the migration; it is not idempotent.", FILLER),
        ("src/net/pool.py:88 raises ECONNRESET with --workers=16.", FILLER),
        ("端口是8443，不是443。", "嗯，让我想想。好的，让我再看一下。" * 14),
    ],
    ids=["negations", "literals", "chinese"],
)
def test_a_finding_amid_filler_survives_exactly(rig, finding, filler):
    draft = f"{filler}{finding}\n{filler}"
    sent = rig.round_trip(assistant(draft), stream=True)["reasoning_content"]
    assert finding in sent
    assert len(sent) < len(draft)


def test_a_line_separator_inside_json_does_not_end_an_event(rig, text):
    draft = text.replace("\n\n", "\u2028\x85", 2)
    assert "\u2028".encode() in rig.receive(assistant(draft), stream=True).content
    assert rig.resend(assistant(draft)) == [assistant(rig.service.short(draft))]


def test_a_rewriter_that_must_think_is_asked_again_with_less(model, rig, text):
    note = "The NAT gateway drops idle connections after 350 seconds."
    model.script(error(400, "Reasoning is mandatory for this endpoint and cannot be disabled"), note)
    assert rig.round_trip(assistant(text), headers=CUSTOM) == assistant(note)
    assert model.requests[0].body != model.requests[1].body


def test_the_models_copy_has_no_marker(rig, text):
    sent = rig.round_trip(assistant(text))["reasoning_content"]
    words = iter(text.split())
    assert sent != text
    assert all(any(word in source for source in words) for word in sent.split())


def test_token_counting_sees_what_will_be_sent(rig, provider, text):
    message = assistant(content=[thinking(text, ""), TOOL_USE])
    rig.receive(message, MESSAGES)
    counted = rig.resend(message, path=f"{MESSAGES}/count_tokens?beta=true")
    assert counted == rig.resend(message, path=MESSAGES) != [message]
    assert json.loads(provider.last.content)["messages"][1]["content"][1] == TOOL_USE
