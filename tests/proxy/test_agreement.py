"""One corpus of wire messages, which the proxy and the transcript readers must treat alike."""

import pytest

from pith.transcripts import read_transcript
from tests.proxy.provider import CHAT, MESSAGE_ID, MESSAGES, RESPONSES, SIGNATURE, assistant, encode, thinking, user
from tests.proxy.rig import long_draft

pytestmark = pytest.mark.slow


def parts(kind, text):
    return [{"type": kind, "text": text}]


# Name: (path, model, how the message holds a text, whether that is shortened).
CORPUS = {
    "reasoning_content": (CHAT, "m", assistant, True),
    "reasoning": (CHAT, "m", lambda t: assistant(reasoning=None) | {"reasoning": t}, True),
    "reasoning_text": (CHAT, "m", lambda t: assistant(reasoning_text=t), True),
    "thinking field": (CHAT, "m", lambda t: assistant(thinking=t), True),
    "details": (CHAT, "m", lambda t: assistant(reasoning_details=parts("reasoning.text", t)), True),
    "thinking_blocks": (CHAT, "m", lambda t: assistant(t, thinking_blocks=[thinking(t)]), True),
    "nested parts": (CHAT, "m", lambda t: assistant(content=[thinking(parts("text", t)), *parts("text", "42")]), True),
    "reasoning part": (CHAT, "m", lambda t: assistant(content=parts("reasoning", t)), True),
    "tags": (CHAT, "m", lambda t: assistant(content=f"<think>\n{t}\n</think>\n42"), True),
    "tags in capitals": (CHAT, "m", lambda t: assistant(content=f"<THINKING>{t}</THINKING>42"), True),
    "lone closing tag": (CHAT, "m", lambda t: assistant(content=f"{t}\n</think>\n\n42"), True),
    "lone closing tag, CRLF": (CHAT, "m", lambda t: assistant(content=parts("text", f"{t}\r\n</think>\r\n42")), True),
    "closing tag in a sentence": (
        CHAT,
        "m",
        lambda t: assistant(content=f"{t} It ends at </think>\nand so on."),
        False,
    ),
    "closing tag beside other thinking": (CHAT, "m", lambda t: assistant("Hm.", f"{t}\n</think>\n42"), False),
    "closing tag in a code block": (CHAT, "m", lambda t: assistant(content=f"{t}\n```\n</think>\n```"), False),
    "tags in mid-reply": (CHAT, "m", lambda t: assistant(content=f"It looks so:\n<think>\n{t}\n</think>\n"), False),
    "tag that is talked about": (CHAT, "m", lambda t: assistant(content=f"<think> opens it. {t}"), False),
    "cut off": (CHAT, "m", lambda t: assistant(content=f"<think>{t}"), False),
    "fragments": (
        CHAT,
        "m",
        lambda t: assistant(reasoning_details=[{"index": 0, "text": one} for one in (t, ".")]),
        False,
    ),
    "Claude, unsigned": (MESSAGES, "claude-sonnet-4-5", lambda t: assistant(content=[thinking(t)]), True),
    "Claude, signed": (MESSAGES, "claude-sonnet-4-5", lambda t: assistant(content=[thinking(t, SIGNATURE)]), False),
    "DeepSeek, id": (MESSAGES, "deepseek-v4-pro", lambda t: assistant(content=[thinking(t, MESSAGE_ID)]), True),
    "DeepSeek, signed": (MESSAGES, "deepseek-v4-pro", lambda t: assistant(content=[thinking(t, SIGNATURE)]), False),
    "another model, id": (MESSAGES, "qwen3", lambda t: assistant(content=[thinking(t, MESSAGE_ID)]), False),
    "Gemini": (CHAT, "m", lambda t: assistant(t, extra_content={"google": {"thought_signature": SIGNATURE}}), False),
    "item": (
        RESPONSES,
        "m",
        lambda t: {"type": "reasoning", "summary": [], "content": parts("reasoning_text", t)},
        True,
    ),
    "encrypted item": (
        RESPONSES,
        "m",
        lambda t: {"type": "reasoning", "summary": parts("summary_text", t), "encrypted_content": SIGNATURE},
        False,
    ),
}


@pytest.mark.parametrize("name", CORPUS)
def test_the_proxy_shortens_what_replay_says_it_will(rig, name):
    path, model, make, is_shortened = CORPUS[name]
    text = long_draft()
    rig.start(shape_history=True)
    assert rig.resend(make(text), path=path, model=model) == [make(rig.service.short(text) if is_shortened else text)]

    request = encode({"model": model, "input" if path == RESPONSES else "messages": [user(), make(text), user()]})
    [session] = read_transcript(request, "request.json").sessions
    assert (text in [block.text for block in session.shortenable]) == is_shortened
