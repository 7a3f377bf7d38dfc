import contextlib
import json
import random

import pytest

from pith.base.errors import PithError
from pith.conversation.model import ToolCall
from pith.replay.analyze import analyze
from pith.transcripts import mark_copies, read_transcript
from pith.transcripts.formats import READERS
from tests.support import formats
from tests.support.formats import FIRST, FORMATS, MODEL, PROMPT, REPLY, RESULT, SECOND, USAGE
from tests.support.transcripts import jsonl, thinking, usage

every_format = pytest.mark.parametrize("sample", FORMATS, ids=lambda sample: sample.__name__)
CALL = ToolCall("c1", "read", '{"path": "a.toml"}')
OTHER_USAGE = {
    formats.gemini_checkpoint: [None, None],
    formats.swe_agent: [None, None],
    formats.kimi_cli_context: [(1000, 0, 30), (1100, 0, 20)],
}
WITHOUT_MODEL = (formats.gemini_checkpoint, formats.kimi_cli_context, formats.kimi_cli_wire)


def test_each_reader_of_conversations_has_a_sample():
    # Cursor's transcripts hold neither thinking, results nor usage. tests/audit reads one.
    assert set(FORMATS.values()) == set(READERS) - {"blocks", "cursor"}


@every_format
def test_the_same_conversation_is_read_from_each(read, requests, sample):
    transcript = read(*sample())
    (session,) = transcript.sessions
    assert (transcript.format, transcript.warnings) == (FORMATS[sample], [])
    assert thinking(session) == [(FIRST, False), (SECOND, False)]
    assert requests(session) == [[PROMPT], [PROMPT, CALL.name + CALL.arguments, RESULT]]
    assert [(block.tool, block.text) for one in session.messages for block in one.results] == [(CALL, RESULT)]
    assert session.steps[-1].message.blocks[-1].text == REPLY
    assert usage(session) == OTHER_USAGE.get(sample, USAGE)
    assert session.model == ("" if sample in WITHOUT_MODEL else MODEL)


@every_format
def test_a_second_copy_of_a_file_adds_nothing(sample):
    transcripts = [read_transcript(jsonl(*sample()), f"{folder}/log.jsonl") for folder in "ab"]
    alone = analyze(transcripts[:1])["total"]
    mark_copies(transcripts)
    assert analyze(transcripts)["total"] == alone
    assert transcripts[1].warnings == ["b/log.jsonl: 2 steps are copies from another session, and counted only there"]


@pytest.mark.parametrize(
    "sample",
    [formats.claude_code, formats.codex, formats.dsh, formats.gemini_log, formats.kimi, formats.pi, formats.qwen],
)
def test_each_row_written_twice_counts_once(read, sample):
    doubled = read(*(row for row in sample() for _ in range(2)))
    assert analyze([doubled]) == analyze([read(*sample())])


@pytest.mark.parametrize("sample", [formats.claude_code, formats.dsh, formats.gemini_log, formats.pi, formats.qwen])
def test_rows_written_again_later_count_once(read, sample):
    assert analyze([read(*sample(), *sample()[-2:])]) == analyze([read(*sample())])


@pytest.mark.parametrize(
    "wrapping",
    ["```json\n{}\n```\n", "Exporting session: ses_1{}", "me@host:~$ opencode export\nExporting session: s\n{}"],
)
def test_json_as_it_is_pasted(wrapping):
    text = wrapping.format(json.dumps(formats.opencode()[0], indent=2))
    transcript = read_transcript(text.encode(), "pasted.txt")
    assert (transcript.format, len(transcript.sessions[0].thinking), transcript.warnings) == ("opencode-json", 2, [])


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@every_format
@pytest.mark.slow
def test_any_field_of_the_wrong_type_gives_figures_or_a_named_error(sample):
    dice = random.Random(1)
    records = json.loads(json.dumps(sample()))
    read = 0
    for holder, key in list(places(records)):
        right = holder[key]
        for holder[key] in dice.sample([None, -1, 1e300, True, "x", [], ["x", None], [{}], {"a": [1]}], 3):
            with contextlib.suppress(PithError):
                sessions = read_transcript(jsonl(*records), "a.jsonl").sessions
                read += 1
                for session in sessions:
                    assert {link.parent for link in session.links} <= {None, *session.links}
                    assert all(isinstance(block.text, str) for one in session.messages for block in one.blocks)
        holder[key] = right
    assert read
