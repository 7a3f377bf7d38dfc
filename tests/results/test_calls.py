import json

import pytest

from pith.results.calls import is_recall_call, read_call
from pith.results.recall import edits_by_line, recall_style
from tests.results.support import READERS, RUNNERS

PATCH = "*** Begin Patch\n*** Update File: src/a.py\n-x\n+y\n*** End Patch"


@pytest.mark.parametrize(
    ("kind", "calls"),
    [
        ("file", [*READERS, ("sh", {"cmd": "find . -name '*.py' | xargs cat"}), ("sh", {"cmd": "git log -p"})]),
        ("output", [*RUNNERS, ("sh", {"cmd": "cat > a.py <<EOF"}), ("sh", {"cmd": "npm test | grep 'a|cat b'"})]),
        ("search", [("Glob", {"pattern": "*"}), ("finde", {"query": "a", "path": "."}), ("sh", {"cmd": "git grep a"})]),
        ("edit", [("apply_patch", {"input": PATCH}), ("editor", {"command": "str_replace", "path": "a.py"})]),
        ("edit", [("shell", {"command": ["apply_patch", PATCH]}), ("ändern", {"path": "a", "new_string": "b"})]),
        ("recall", [("pith_pith_recall", {}), ("bash", {"command": "cd a && pith recall 0123456789ab"})]),
        ("instructions", [("Skill", {"skill": "release"}), ("AskUserQuestion", {"questions": ["Which?"]})]),
        ("recall", [("exec", 'await tools.mcp__pith_wrap__pith_recall({id: "0123456789ab"}); tools.view({})')]),
        ("instructions", [("request_user_input", {"questions": []}), ("ExitPlanMode", {"plan": "Go."})]),
        ("instructions", [("sh", {"cmd": "sed -n 1,9p .codex/skills/a/SKILL.md"}), ("Read", {"path": "b/AGENTS.md"})]),
        ("page", [("sh", {"cmd": "curl -s localhost/a | jq ."}), ("WebFetch", {"url": "https://example.com/a"})]),
        ("other", [("delegate", {"prompt": "Look."}), ("TodoWrite", {"todos": []}), ("", {})]),
    ],
)
def test_a_call_is_known_by_what_it_does(kind, calls):
    assert all(is_recall_call(tool, json.dumps(given)) == (kind == "recall") for tool, given in calls)
    assert all(read_call(tool, json.dumps(given)).kind == kind for tool, given in calls)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("read", '{"filePath": "C:\\\\src\\\\a.py"}'), ("apply_patch", PATCH), ("shell", "nl -ba src/a.py")],
)
def test_a_call_names_its_files_in_json_or_in_free_text(tool, arguments):
    assert read_call(tool, arguments).files == {"a.py"}


def test_calls_are_the_same_whatever_their_remarks_and_order():
    first = read_call("bash", '{"command": "make", "cwd": "a", "description": "Build"}').identity
    assert first == read_call("bash", '{"cwd": "a", "command": "make", "timeout": 9}').identity
    assert first != read_call("bash", '{"command": "make", "cwd": "b"}').identity


def test_arguments_that_are_broken_or_nested_too_deep_are_read_as_text():
    assert read_call("read", '{"path": "a').kind == read_call("read", "[" * 100_000).kind == "file"


def offered(*names):
    return [{"name": name, "parameters": {}} for name in names]


SCRIPTS = {"name": "exec", "type": "custom"}


@pytest.mark.parametrize(
    ("tools", "declared", "style"),
    [
        (offered("bash", "mcp__pith__pith_recall"), None, "tool"),
        (offered("bash", "pith_recall_more"), None, None),
        ([], "shell", "shell"),
        ([], "tool", "tool"),
        ([], "detect", None),
        (offered("exec_command"), "detect", "shell"),
        (offered("read", "exec_sql", "run_command_on_router"), "detect", None),
        (offered("Read", "Grep"), "tool", None),
        (offered("Read", "Grep"), "shell", None),
        (offered("Read", "ToolSearch"), "tool", None),
        ([{"name": "ausführen", "parameters": {"properties": {"cmd": {}}}}], "shell", "shell"),
        ([SCRIPTS], None, None),
        ([SCRIPTS], "tool", "mcp__pith_wrap__pith_recall"),
        ([SCRIPTS | {"description": "### `mcp__mine__pith_recall`"}], None, "mcp__mine__pith_recall"),
    ],
)
def test_the_way_back_is_read_from_the_tools_on_offer(tools, declared, style):
    assert recall_style(tools, declared) == style


def test_a_tool_that_the_model_can_search_for_counts_where_the_request_names_it():
    assert recall_style(offered("ToolSearch"), "tool", ["Deferred: mcp__pith_wrap__pith_recall"]) == "tool"


@pytest.mark.parametrize(
    ("name", "parameter", "expected"),
    [("edit_lines", "start_line", True), ("insert", "line", True), ("Edit", "old", False), ("read", "line", False)],
)
def test_an_edit_tool_that_takes_line_numbers_is_recognised(name, parameter, expected):
    assert edits_by_line([{"name": name, "parameters": {"properties": {parameter: {}}}}]) == expected
