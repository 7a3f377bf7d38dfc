import itertools
import json

import pytest

from pith.replay.inputs import read_files
from tests.support import formats
from tests.support.formats import FIRST, PROMPT, SECOND
from tests.support.transcripts import jsonl


@pytest.fixture
def together(tmp_path):
    """Reads files in every order, checks that the order changes nothing, and gives the sessions by id."""

    def read(*files):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(files))]
        for path, records in zip(paths, files, strict=True):
            path.write_bytes(jsonl(*records))
        results = [
            {session.id: session for transcript in read_files(order).transcripts for session in transcript.sessions}
            for order in itertools.permutations(paths)
        ]
        assert all(texts(result) == texts(results[0]) for result in results)
        return results[0]

    return read


def texts(sessions):
    return {name: [block.text for block in session.thinking] for name, session in sessions.items()}


def changed(records, *pairs):
    text = json.dumps(records)
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return json.loads(text)


OTHER_ID, OTHER_END = ('"s"', '"t"'), (SECOND, "Or free it.")


@pytest.mark.parametrize(
    ("sample", "changes"),
    [
        (formats.claude_code, [('"sessionId": "s"', '"sessionId": "t", "forkedFrom": {"sessionId": "s"}')]),
        (formats.qwen, [OTHER_ID]),
        (formats.pi, [('"id": "s"', '"id": "t", "parentSession": "s.jsonl"')]),
        (formats.dsh, [('"id": "s"', '"id": "t", "parentSession": "s"')]),
        (formats.codex, [('"id": "s"', '"id": "t", "forked_from_id": "s"'), ("2026-01-01", "2026-02-02")]),
        (formats.opencode, [OTHER_ID, ('"m0"', '"n0"'), ('"m1"', '"n1"')]),
        (formats.gemini_document, [OTHER_ID]),
        (formats.langgraph, [OTHER_ID]),
    ],
)
def test_a_fork_counts_only_its_own_steps_and_keeps_its_context(together, requests, sample, changes):
    sessions = together(sample(), changed(sample(), OTHER_END, *changes))
    assert texts(sessions) == {"s": [FIRST, SECOND], "t": ["Or free it."]}
    assert requests(sessions["t"]) == requests(sessions["s"])[1:]


def test_of_several_snapshots_the_longest_counts(together):
    rows = formats.claude_code()
    assert texts(together(rows[:2], rows, rows[:3])) == {"s": [FIRST, SECOND]}


def test_a_resumed_session_leaves_its_parent_the_steps_that_it_copied(together):
    rows = formats.claude_code()
    sessions = together(rows[:3], changed(rows, ('"s"', '"a"')))
    assert texts(sessions) == {"s": [FIRST], "a": [SECOND]}
    assert len(sessions["a"].messages) == 1


def test_a_fork_with_new_uuids_is_known_by_its_message_ids(together):
    rows = changed(formats.claude_code(), ('"m0"', '"msg_01WzvzKkMyMFt9SE"'))
    fork = changed(rows, OTHER_ID, OTHER_END, *((f'"r{n}"', f'"f{n}"') for n in range(4)))
    assert texts(together(rows, fork)) == {"s": [FIRST, SECOND], "t": ["Or free it."]}


def test_a_side_session_in_the_same_file(together, requests):
    rows = formats.claude_code()
    side = [row | {"isSidechain": True, "agentId": "x"} for row in changed(rows, OTHER_END)]
    sessions = together(rows + side)
    assert texts(sessions) == {"s": [FIRST, SECOND], "s/x": ["Or free it."]}
    assert requests(sessions["s/x"])[0][0] == PROMPT


@pytest.mark.parametrize(
    ("sample", "changes"),
    [
        (formats.claude_code, [OTHER_ID, *((f'"r{n}"', f'"f{n}"') for n in range(4))]),
        (formats.claude_code, [OTHER_ID, OTHER_END, ("Hmm", "Oh")]),
        (formats.codex, [OTHER_ID]),
        (formats.atif, [OTHER_ID]),
        (formats.mini_swe_agent, [('"chat', '"other')]),
        (formats.swe_agent, [('"query"', '"execution_time": 0.25, "query"')]),
    ],
    ids=["same-words", "same-ids", "codex", "atif", "mini-swe-agent", "swe-agent"],
)
def test_sessions_that_are_only_alike_count_in_full(together, sample, changes):
    one, other = together(sample(), changed(sample(), *changes)).values()
    assert (len(one.steps), len(other.steps), len(one.messages)) == (2, 2, len(other.messages))


def test_the_states_of_a_thread_are_one_session(together):
    messages = formats.langgraph()[0]["values"]["messages"]
    states = [{"checkpoint": {"thread_id": "s"}, "values": {"messages": messages[:end]}} for end in (4, 3, 2, 1)]
    (session,) = read = together([states]).values()
    assert [len(one.steps) for one in read] == [2]
    assert [block.text for block in session.thinking] == [FIRST, SECOND]
