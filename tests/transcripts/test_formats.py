import contextlib
import gzip
import json

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from pith.base.errors import PithError
from pith.replay.analyze import analyze
from pith.replay.options import ReplayOptions
from pith.replay.report import replay
from pith.transcripts import read_transcript, records

TEXTS = ["端口是8443。", "one\u2028line", "最后一个"]
ROWS = [{"role": "assistant", "reasoning_content": text} for text in TEXTS]
LINES = [f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in ROWS]
DATA = b"".join(LINES)
FRAMES = b"".join(map(zstandard.compress, LINES))


def read(data, name="log"):
    transcript = read_transcript(data, name)
    return [block.text for block in transcript.sessions[0].thinking], transcript.warnings


@pytest.mark.parametrize(
    "data",
    [
        FRAMES,
        b"".join(map(gzip.compress, LINES)),
        DATA.decode().replace("\n", "\r\n\r\n").encode("utf-16"),
        b"".join(b"\xef\xbb\xbf" + line for line in LINES),
        json.dumps(ROWS, indent=2).encode(),
        "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    ],
    ids=["zstd", "gzip", "utf-16", "joined-boms", "array", "indented"],
)
def test_the_same_records_saved_in_other_ways(data):
    assert read(data) == (TEXTS, [])


def test_a_last_line_torn_at_any_byte_is_reported_and_skipped():
    for cut in range(2, len(LINES[-1])):
        assert read(DATA[:-cut]) == (TEXTS[:2], ["log: line 3 is torn: the last record is incomplete; skipped"])


def test_a_torn_frame_is_reported_and_the_frames_before_it_are_read():
    for cut in range(2, len(zstandard.compress(LINES[-1]))):
        texts, warnings = read(FRAMES[:-cut])
        assert texts == TEXTS[:2]
        assert "frame is torn" in warnings[0]


def test_a_broken_line_elsewhere_costs_only_itself():
    assert read(LINES[0][:-5] + b"\n" + LINES[1] + LINES[2]) == (TEXTS[1:], ["log: line 1 is not JSON; skipped"])
    assert read(DATA[5:]) == (TEXTS[1:], ["log: line 1 is not JSON; skipped"])


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b'{"name": "x", "version": 1}', "a", "unknown format .JSON with the keys 'name', 'version'"),
        (b"[1, 2]", "a.json", "unknown format .JSON with no messages"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "a", "unknown format"),
        (b"<!DOCTYPE html><p>Hmm</p>", "a", "unknown format"),
        (b"role,content\nuser,hi\n", "a.csv", "unknown format"),
        (b'{\n "messages": [\n  {"role": "user", "content": "a"},\n', "a", "not valid JSON.*line 4"),
        (b"[" * 100_000, "a.json", "not valid JSON"),
        (DATA + b"{broken\n" * 60, "a", "not valid JSON.*line 4"),
        (FRAMES[:9], "a", "the compressed data is damaged"),
        (b" \n", "a", "the file is empty"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(data, name, message):
    with pytest.raises(PithError, match=f"^{name}: {message}"):
        read_transcript(data, name)


def test_unpacking_has_a_limit(monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 100)
    with pytest.raises(PithError, match="once unpacked"):
        read_transcript(FRAMES, "a")


KEYS = ["type", "role", "message", "messages", "data", "content", "text", "id", "stream", "chunk", "surfaceOp", "op"]
WORDS = ["session", "message", "user", "assistant", "assistant/message", "reasoning", "compaction", "<think>a"]
VALUES = st.recursive(
    st.sampled_from([None, 1, True, *WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=6),
    max_leaves=15,
)
FIRST = [
    {"type": "session", "createdAt": 1},
    {"type": "session", "timestamp": 1, "cwd": ""},
    {"type": "file-history-snapshot"},
    ROWS[0],
]


@settings(max_examples=150)
@given(
    st.sampled_from(FIRST),
    st.lists(
        st.fixed_dictionaries({"type": st.sampled_from(WORDS)}, optional=dict.fromkeys(KEYS[1:6], VALUES)), max_size=3
    ),
)
def test_fields_of_the_wrong_type_give_figures_or_a_named_error(first, rest):
    with contextlib.suppress(PithError):
        transcript = read_transcript(json.dumps([first, *rest]).encode(), "a")
        if transcript.sessions:
            assert (
                analyze([transcript])["total"]["steps"] == replay([transcript], [], ReplayOptions())["total"]["steps"]
            )
