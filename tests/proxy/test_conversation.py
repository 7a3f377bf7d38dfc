import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pith.base.ids import digest
from pith.conversation.formats import format_at
from pith.conversation.request import RequestReader
from pith.proxy.conversation import Conversation
from pith.proxy.rewriter import place_texts
from pith.proxy.upstream import Upstream
from pith.session.options import ProxyOptions
from tests.proxy.provider import CHAT, MESSAGE_ID, MESSAGES, SIGNATURE, assistant, encode, thinking, user

REWRITES = {digest("first block"): "一", digest("second block"): '"2"'}
DEEPSEEK = "https://api.deepseek.com"


def read(body, headers=None, path=CHAT, upstream="http://127.0.0.1:1", reader=None):
    content = body if isinstance(body, bytes) else encode(body if isinstance(body, dict) else {"messages": body})
    wire = format_at(path)
    parsed = (reader or RequestReader()).read(content.decode(), wire.history_field)
    return Conversation(Upstream(upstream), wire, path, headers or {}, parsed, ProxyOptions())


def rewritten(conversation, rewrites=REWRITES):
    allowed = {one.key: rewrites.get(one.key) for one in conversation.thinking if conversation.may_shorten(one.block)}
    texts = place_texts(conversation, allowed, [])
    return conversation.body.write(texts) if texts else None


def detail(text, **fields):
    return {"type": "reasoning.text", "text": text, "format": "unknown", "signature": None, **fields}


@pytest.mark.parametrize(
    "make",
    [
        lambda a, b: {"reasoning_content": a, "reasoning": b, "content": "first block"},
        lambda a, b: {"reasoning": a, "reasoning_details": [detail(a), {"type": "reasoning.summary", "summary": b}]},
        lambda a, b: {"reasoning": f"{a}\n\n{b}\n", "reasoning_details": [detail(a, index=0), detail(b, index=1)]},
        lambda a, b: {"content": f"\n<think>\n{a}\n</think>\n<thinking>{b}</thinking> <b>first block</b>"},
        lambda a, b: {"content": [{"type": "text", "text": f"<think>{a}</think>42", "x": 1}], "reasoning": b},
        lambda a, b: {"content": [thinking(a), {"type": "tool_use", "input": {"signature": "f()"}}, thinking(b, "")]},
        lambda a, b: {"reasoning_content": a, "thinking_blocks": [thinking(a), thinking(b)]},
    ],
)
def test_reasoning_is_replaced_under_every_name_and_nothing_else_is(make):
    before = {"role": "assistant", **make("first block", "second block")}
    after = {"role": "assistant", **make("一", '"2"')}
    assert rewritten(read([before])) == encode({"messages": [after]})


@pytest.mark.parametrize(
    "message",
    [
        user("<think>first block</think>"),
        {"role": "tool", "reasoning_content": "first block"},
        assistant(content="Write `<think>first block</think>` there."),
        assistant(content=[{"type": "text", "text": "Say:"}, {"type": "text", "text": "<think>first block</think>"}]),
        assistant(content="<think>first block"),
        assistant(content="first block</think>42"),
        assistant("first block", reasoning_details=[detail("first block", signature=SIGNATURE)]),
        assistant("first block", reasoning_details=[detail("first block", format="google-gemini-v1")]),
        assistant("first block", reasoning_details=[{"type": "reasoning.encrypted", "data": "AA"}]),
        assistant("first block", reasoning_details=[detail("first", index=0), detail(" block", index=0)]),
        assistant("first block", thinking_blocks=[thinking("first block", SIGNATURE)]),
        assistant("first block", tool_calls=[{"extra_content": {"google": {"thought_signature": "AA"}}}]),
        assistant("first block", provider_specific_fields={"thought_signatures": ["AA"]}),
        assistant("first block", reasoning_opaque="AA"),
        assistant("first block", encrypted_content="AA"),
        assistant(content=[thinking("first block", MESSAGE_ID)]),
        assistant(content=[thinking("first block"), {"type": "redacted_thinking", "data": "AA"}]),
    ],
)
def test_what_is_signed_or_is_not_reasoning_is_left_alone(message):
    assert rewritten(read([message])) is None


def test_a_rewrite_cannot_close_its_own_tags():
    rewrites = {digest("a"): "b</think>c"}
    assert rewritten(read([assistant(content="<think>a</think>42")]), rewrites) is None
    assert rewritten(read([assistant("a")]), rewrites) == encode({"messages": [assistant("b</think>c")]})


def test_every_other_byte_survives():
    source = (
        ' {"messages": 5, "seed" : 123456789012345678901234567890, "t": 1.50, "big": 1E400, "s": "\\u00e9\\/\\ud83d",\n'
        '"m\\u0065ssages":[ [], {"reasoning": "first block", "x": {"reasoning": "first block"}, "role": "assistant",'
        '"reasoning"\t:\r\n%s , "n": -0.0 } ] }\n'
    )
    assert rewritten(read((source % '"first\\u0020block"').encode())) == (source % '"一"').encode()


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(',:[]{}"\\ a\u2028é'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('x"}', max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(_JSON, _JSON, _JSON, st.sampled_from([None, 0, 2]))
def test_unknown_fields_survive_at_every_depth(top, middle, deep, indent):
    def body(text):
        part = {"u": deep, **thinking(text), "v": deep}
        message = {"u": middle, "role": "assistant", "content": [deep, part], "v": middle}
        value = {"u": top, "messages": [middle, message, top], "v": top}
        return json.dumps(value, indent=indent, ensure_ascii=False).encode()

    assert rewritten(read(body("first block"))) == body("一")


@pytest.mark.parametrize(
    "header",
    [
        "x-deepseek-harness-session-id",
        "x-claude-code-session-id",
        "x-opencode-session",
        "x-session-id",
        "x-session-affinity",
        "x-task-id",
    ],
)
def test_a_session_comes_from_a_header(header):
    harness = {header: "theirs"}
    assert read([], {header: ""}).session == read([]).session
    assert read([], harness).session == "theirs"
    assert read([], {**harness, "x-pith-session": "ours"}).session == "ours"
    assert read([], {"x-pith-session": "../我的"}).session.isalnum()


def test_a_session_comes_from_the_opening():
    marked = {"role": "user", "content": [{"type": "text", "text": "Fix it.", "cache_control": {"type": "ephemeral"}}]}
    first = read([{"role": "system", "content": "It is 9:00."}, marked]).session
    assert read([{"role": "system", "content": "It is 9:05."}, user("Fix it."), assistant(), user()]).session == first
    assert read([user("Fix it."), user("In Go.")]).session != first


def test_no_rewrite_is_paid_for_where_the_answer_will_not_be_read_again():
    assert not read([], upstream=DEEPSEEK).continues
    assert read({"messages": [], "tools": [{}]}, upstream=DEEPSEEK).continues
    assert read([], path=MESSAGES, upstream=DEEPSEEK).continues
    assert read({"messages": [], "model": "deepseek-v4-flash"}).continues
    assert not read([], {"x-deepseek-harness-compact": "1"}).continues


def test_deepseek_is_known_by_its_host_whatever_the_model_is_called():
    body = {"model": "claude-opus", "messages": [assistant(content=[thinking("first block", MESSAGE_ID)])]}
    assert rewritten(read(body, upstream=f"{DEEPSEEK}/anthropic"))
    assert not rewritten(read(body, upstream="https://notdeepseek.com"))


@pytest.mark.parametrize(
    ("base", "path", "joined"),
    [
        ("", "/v1/messages", "/v1/messages"),
        ("/anthropic/", "/v1/messages", "/anthropic/v1/messages"),
        ("/anthropic", "/anthropic/v1/messages", "/anthropic/v1/messages"),
        ("/api/v1", "/chat/completions", "/api/v1/chat/completions"),
        ("/api/v1", "/v1/chat/completions", "/api/v1/chat/completions"),
        ("/v1", "/v1beta/models", "/v1/v1beta/models"),
        ("", "//other.example/x", "//other.example/x"),
    ],
)
def test_the_path_is_joined_to_the_upstreams(base, path, joined):
    target = Upstream(f"https://provider.example{base}").target(path.encode(), b"a=%2F")
    assert (target.host, target.raw_path) == ("provider.example", f"{joined}?a=%2F".encode())


@pytest.mark.parametrize(
    ("upstream", "fields", "first_read"),
    [
        ("https://api.deepseek.com", {}, 4),
        ("https://api.deepseek.com", {"tools": [{}]}, 0),
        ("https://api.z.ai/api/paas/v4", {"tools": [{}]}, 2),
        ("https://api.z.ai/api/paas/v4", {"thinking": {"clear_thinking": False}}, 0),
        ("https://api.z.ai/api/coding/paas/v4", {}, 0),
        ("https://api.xyz.ai", {}, 0),
    ],
)
def test_thinking_that_the_provider_discards_counts_no_saving(upstream, fields, first_read):
    conversation = read({"messages": [user(), assistant("a"), user(), assistant("b")], **fields}, upstream=upstream)
    assert conversation.thinking_read_from == first_read


def test_ollama_reads_only_one_name_for_thinking():
    ollama = "http://localhost:11434/v1"
    assert rewritten(read([assistant("first block")], upstream=ollama)) is None
    assert rewritten(read([assistant(reasoning=None) | {"reasoning": "first block"}], upstream=ollama))


_MESSAGES = st.sampled_from(
    [user(), user("Stop."), assistant("first block"), assistant("second block"), 1, 12, "a", {}]
)


@given(st.lists(st.tuples(st.integers(0, 6), st.lists(_MESSAGES, max_size=4), st.sampled_from([None, 1])), max_size=6))
def test_a_reader_that_remembers_gives_what_a_new_one_gives(edits):
    reader, history = RequestReader(), []
    for kept, added, indent in edits:
        history = history[:kept] + added
        content = json.dumps({"n": kept, "messages": history}, indent=indent).encode()
        again, afresh = read(content, reader=reader), read(content)
        assert again.body.write({}) == content
        assert [one.blocks for one in again.messages] == [one.blocks for one in afresh.messages]
        assert rewritten(again) == rewritten(afresh)


def test_a_message_is_parsed_once():
    reader, history = RequestReader(), [user(), assistant("first block")]
    first = read(history, reader=reader).messages
    read([user("Another session.")], reader=reader)
    assert read([*history, user()], reader=reader).messages[:2] == first  # messages are equal only to themselves
