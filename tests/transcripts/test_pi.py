from tests.support.transcripts import Thinking, thinking

HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": "2026-01-01T00:00:00Z", "cwd": "/p"}


def entry(entry_id, parent, role, content, **message):
    return {
        "type": "message",
        "id": entry_id,
        "parentId": parent,
        "message": {"role": role, "content": content, **message},
    }


def test_thinking_and_its_signature(read):
    def answer(signature):
        block = {"type": "thinking", "thinking": "plan", "thinkingSignature": signature}
        return {"type": "message", "message": {"role": "assistant", "content": [block], "model": "mine"}}

    transcript = read(HEADER, answer("EqQB"), answer("reasoning_content"))
    assert (transcript.format, thinking(transcript.sessions[0])) == ("pi", [Thinking("plan", True), Thinking("plan")])


def test_a_compaction_of_version_1_keeps_the_messages_from_its_index(read, requests):
    def said(role, text):
        return {"type": "message", "message": {"role": role, "content": text}}

    before = [HEADER, said("user", "old"), said("assistant", "A"), {"type": "model_change"}, said("user", "kept")]
    compaction = {"type": "compaction", "summary": "summary", "firstKeptEntryIndex": 3}
    (session,) = read(*before, compaction, said("assistant", "B")).sessions
    assert requests(session) == [["old"], ["summary", "kept"]]


def test_a_request_that_failed_is_no_step(read, requests):
    usage = {"input": 5, "cacheWrite": 9, "cacheWrite1h": 4, "output": 1}
    (session,) = read(
        HEADER,
        entry("1", None, "user", "U"),
        entry("2", "1", "assistant", [], stopReason="error", usage={"input": 0}),
        entry("3", "2", "assistant", "Half an ans", stopReason="error", usage={"input": 0}),
        entry("4", "3", "assistant", [], stopReason="aborted"),
        entry("5", "4", "assistant", "A", usage=usage),
    ).sessions
    assert ["".join(one) for one in requests(session)] == ["U"]
    assert session.steps[0].message.usage.written_hour == 4


def test_requests_follow_branches_and_compaction(read, requests):
    (session,) = read(
        HEADER,
        entry("1", None, "user", [{"type": "text", "text": "U1"}, {"type": "image", "data": "AAAA"}]),
        entry("2", "1", "assistant", "abandoned"),
        {"type": "branch_summary", "id": "3", "parentId": "1", "summary": "tried"},
        {"type": "model_change", "id": "4", "parentId": "3"},
        entry("5", "4", "bashExecution", None, command="ls", output=" a"),
        entry("6", "5", "assistant", "A"),
        {"type": "compaction", "id": "7", "parentId": "6", "summary": "summary", "firstKeptEntryId": "4"},
        entry("8", "7", "assistant", "B"),
    ).sessions
    assert requests(session) == [["U1"], ["U1", "tried", "ls a"], ["summary", "ls a", "A"]]
