import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pith.conversation.formats import format_at
from pith.conversation.watch import Watcher
from tests.proxy.provider import (
    CHAT,
    DONE,
    MESSAGES,
    SIGNATURE,
    assistant,
    chat_body,
    chat_stream,
    delta,
    encode,
    event,
    messages_body,
    messages_stream,
    pieces,
    streamed,
    thinking,
)

TEXT = "端口是8443\u2028不是443 🙂\r\ndata: [DONE]"


def details(texts, **fields):
    return [delta(reasoning_details=[{"type": "reasoning.text", "text": text, **fields}]) for text in texts]


FORMS = {
    "field": lambda text, size: chat_stream(assistant(text), size),
    "tags": lambda text, size: [delta(content=piece) for piece in pieces(f"<think>{text}</think>x <", size)],
    "details": lambda text, size: [*details(pieces(f"[{text}]", size)), delta("stop")],
    "cumulative": lambda text, size: [*details([text[:size], text, text]), delta(content="42")],
    "nested": lambda text, size: [
        *(delta(content=[thinking([{"type": "text", "text": piece}])]) for piece in pieces(text, size)),
        delta(content="42"),
    ],
    "blocks": lambda text, size: messages_stream([thinking(text), {"type": "text", "text": "42"}], size=size)[2:],
    "chat json": lambda text, _: [b"\n\n", chat_body(assistant(text))],
    "messages json": lambda text, _: [encode(messages_body([thinking(text)]))],
}


def texts(finished):
    return [block.text for block in finished.blocks]


def watch(*chunks):
    sightings = []
    body = b"".join(chunks)
    watcher = Watcher(format_at(CHAT if b'"choices"' in body else MESSAGES), sightings.append)
    for chunk in chunks:
        watcher.feed(chunk)
    watcher.end()
    return sightings


def assert_found_at_every_cut(form, text, size, line_end):
    body = b"".join(FORMS[form](text, size)).replace(b"\n", line_end)
    whole = watch(body)
    assert texts(whole[-1]) == [{"tags": text.strip(), "details": f"[{text}]"}.get(form, text)]
    for cut in range(len(body) + 1):
        assert watch(body[:cut], body[cut:]) == whole
    assert watch(*pieces(body, 1)) == whole


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_every_form_is_read_when_cut_at_every_byte(form, line_end):
    assert_found_at_every_cut(form, TEXT, 16, line_end)


@settings(max_examples=12)
@given(
    st.sampled_from(list(FORMS)),
    st.text(st.characters() | st.sampled_from('\u2028\x85\r\n<>/"\\{'), min_size=1, max_size=14).filter(str.strip),
    st.integers(8, 20),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
)
def test_any_text_is_read_when_cut_at_every_byte(form, text, size, line_end):
    assert_found_at_every_cut(form, text, size, line_end)


def test_a_stream_cut_at_every_byte_reaches_the_client_as_it_was(rig):
    body = b"".join(FORMS["field"](TEXT, 16))
    assert rig.receive(streamed(pieces(body, 1))).content == body
    rig.resend(assistant(TEXT))
    assert [call["text"] for call in rig.service.asked] == [TEXT]


def test_the_block_is_told_with_the_delta_that_completes_its_tag():
    content = "<think>a > b</think>42"
    for cut in range(len(content)):
        told = []
        watcher = Watcher(format_at(CHAT), told.append)
        for piece in (content[:cut], content[cut:]):
            watcher.feed(delta(content=piece))
        assert [texts(sighting) for sighting in told] == [["a > b"]]


def test_what_providers_put_between_deltas_is_passed_over():
    noise = [b": keep-alive\n\n", b'data: {"choices": []}\n\n', b"data: nonsense\n\n", b'data: {"choices": null}\n\n']
    noise += [b'data: {"choices": [null, {"delta": null, "index": "a"}]}\n\n', b"data: 7\n\nid: 1\n\n", event("ping")]
    folded = b'data:{"choices": [{"delta":\ndata: {"reasoning": "b", "content": ""}}]}\n\n'
    told = watch(b"\xef\xbb\xbf", delta(reasoning="a"), *noise, folded, delta("stop").strip())
    assert {tuple(texts(sighting)) for sighting in told} == {("ab",)}


@pytest.mark.parametrize(
    "chunks",
    [
        [delta(reasoning="half"), b'data: {"error": {"code": 502}}\n\n', DONE],
        [delta(reasoning="half"), delta("error")],
        [delta(content="<think>half"), delta("length")],
        [*messages_stream([thinking("half")])[:-3], event("error", error={"type": "overloaded_error"})],
        [encode({"base_resp": {"status_code": 1008}, "choices": None})],
        [],
    ],
)
def test_reasoning_that_never_ended_is_not_told(chunks):
    assert watch(*chunks) == []


@pytest.mark.parametrize(
    "chunks",
    [
        [*details(["a"], format="anthropic-claude-v1"), delta(content="42")],
        [*details(["a"]), *details([""], signature=SIGNATURE), delta(content="42")],
        [delta(reasoning="a"), delta(reasoning_details=[{"type": "reasoning.encrypted", "data": "A"}]), delta("stop")],
        [delta(reasoning_content="a"), delta(thinking_blocks=[thinking("", SIGNATURE)]), delta(content="42")],
        messages_stream([thinking("a", SIGNATURE)]),
    ],
)
def test_a_signature_is_known_by_the_time_the_block_ends(chunks):
    first = watch(*chunks)[0]
    assert texts(first) == ["a"]
    assert first.blocks[0].signatures
