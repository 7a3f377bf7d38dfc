import pytest

from pith.transcripts import other_text, read_transcript
from tests.support.transcripts import Thinking, thinking

OPENCODE = """# Mend the port

**Session ID:** ses_1

---

## User

Mend it.

---

## Assistant (Build · DeepSeek V4 Flash · 1.0s)

_Thinking:_

The port is wrong.

## User

is a heading in the README.

**Tool: read**

**Output:**
port = 80

---

## Assistant (Build · Claude Opus 4.5 · 1.0s)

_Thinking:_

It must be 8443.

---
"""


@pytest.mark.parametrize(
    ("text", "blocks", "rest"),
    [
        ("Q <think>a</think>A\n<THINKING>\nb\n</THINKING>B", ["a", "b"], "QAB"),
        ("a, with no opening tag</think>A", ["a, with no opening tag"], "A"),
        ("<think>a</think>A\n<think>cut off", ["a", "cut off"], "A"),
        ("<think>a ``` b</think>Use `<think>x</think>`.", ["a ``` b"], "Use `<think>x</think>`."),
        ("<think>a</think>\n```\n<think>x</think>\n```", ["a"], "```\n<think>x</think>\n```"),
        ("<think>a</think>The <think> tag opens it.", ["a"], "The <think> tag opens it."),
        ("\x1b[2m<think>a\xa0b\x1b[0m</think>A", ["a b"], "A"),
        ("<think>\n\n</think>A", [], "A"),
        ("```text\n<think>a</think>A\n```\n", ["a"], "A"),
        ("<think>  \na   \nb   \n</think>A", ["a\nb"], "A"),
    ],
)
def test_think_tags(text, blocks, rest):
    transcript = read_transcript(text.encode(), "a.txt")
    (session,) = transcript.sessions
    assert (transcript.format, [block.text for block in session.thinking]) == ("think-tags", blocks)
    assert "".join(other_text(message) for message in session.messages) == rest


@pytest.mark.parametrize("text", ["Hmm, it fails.", "[决定] 改端口。", "{a, b} is a set.", "Strip `</think>` first."])
def test_plain_text_is_one_block(text):
    transcript = read_transcript(f"{text}\n".encode(), "a.txt")
    assert (transcript.format, thinking(transcript.sessions[0])) == ("text", [Thinking(text)])


def test_an_opencode_export(requests):
    transcript = read_transcript(OPENCODE.encode(), "a.md")
    (session,) = transcript.sessions
    assert (transcript.format, session.id) == ("opencode", "ses_1")
    first = "The port is wrong.\n\n## User\n\nis a heading in the README."
    assert thinking(session) == [Thinking(first), Thinking("It must be 8443.", signed=True)]
    assert requests(session)[1] == ["Mend it.", "**Tool: read**", "port = 80"]
    assert "does not mark where thinking ends" in transcript.warnings[0]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "run",
    [
        "<think>",
        "</think>",
        "`",
        "```\n",
        "---\n",
        "\n",
        " ",
        "$ a\n",
        "Exporting session: a$ ",
        "**Tool: ",
        "\x1b[",
    ],
)
@pytest.mark.slow
def test_a_long_run_of_markup_is_read_in_linear_time(run):
    for start in ("<think>a</think>", OPENCODE, ""):
        transcript = read_transcript(f"{start}{run * 100_000} end".encode(), "a.txt")
        assert transcript.sessions[0].steps
