"""Replaying a model that binds its history, and the requests that replay writes."""

import json

import pytest

from tests.proxy.rig import long_log, source_file


def log(path, pause, model="claude-opus-5-6"):
    """Two turns of six steps, with `pause` minutes between them."""
    rows = []

    def add(role, content, minute, **more):
        ids = {"uuid": f"u{len(rows)}", "parentUuid": f"u{len(rows) - 1}" if rows else None, "sessionId": "s"}
        message = {"role": role, "content": content, **more}
        rows.append({"type": role, **ids, "timestamp": f"2026-12-01T10:{minute:02}:00Z", "message": message})

    thinking = {"type": "thinking", "thinking": "Let me see.", "signature": "E" * 200}
    for turn, minute in enumerate((0, pause)):
        add("user", f"Task {turn}", minute)
        for step in range(6 * turn, 6 * turn + 6):
            call = {"type": "tool_use", "id": f"c{step}", "name": "Bash", "input": {"command": f"python job.py {step}"}}
            add("assistant", [thinking, call], minute, id=f"m{step}", model=model)
            text = source_file(step) if step else long_log()
            add("user", [{"type": "tool_result", "tool_use_id": f"c{step}", "content": text}], minute)
        add("assistant", [{"type": "text", "text": f"Reply {turn}"}], minute, id=f"end{turn}", model=model)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def replayed(pith, tmp_path, source, results="fold"):
    out = tmp_path / "requests.jsonl"
    report = json.loads(pith("replay", "--results", results, "--requests", out, "--json", source).out)
    requests, moves = [[]], []
    for step, line in enumerate(map(json.loads, out.read_text().splitlines())):
        moves += [step] * (line["same"] < len(requests[-1]))
        requests.append(requests[-1][: line["same"]] + line["messages"])
    return requests[1:], moves, report["total"]["arms"]["distill"]


@pytest.mark.parametrize(("pause", "results", "expected"), [(1, "fold", []), (9, "fold", [7]), (9, "tidy", [])])
def test_the_history_changes_only_between_turns_and_only_where_that_pays(pith, tmp_path, pause, results, expected):
    requests, moves, figures = replayed(pith, tmp_path, log(tmp_path / "s.jsonl", pause), results)
    assert (len(requests), moves, figures["folds"], figures["saving"] > 0) == (14, expected, len(expected), True)
    assert "passing tests left out" in requests[1][-1]["content"]
    assert any("reasoning_content" in one for one in requests[7]) == (not expected)
    assert [one["content"] for one in requests[7] if one["role"] != "tool" and one["content"]] == [
        "Task 0",
        "Reply 0",
        "Task 1",
    ]


def test_the_requests_of_a_proxy_are_written_too_and_no_log_is_overwritten(pith, tmp_path):
    source = log(tmp_path / "s.jsonl", 9, "claude-sonnet-4-5")
    requests, moves, _ = replayed(pith, tmp_path, source)
    assert (7 in moves, "lines folded" in json.dumps(requests[-1]), "Let me see." in json.dumps(requests[7])) == (
        True,
    ) * 3
    assert "is one of the logs" in pith("replay", "--requests", source, source).err
