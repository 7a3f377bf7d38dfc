import json
import sys

import pytest

from pith.base.errors import PithError
from pith.chains.chain import check_chain, run_chain
from pith.chains.external import Declared, load_declared
from pith.dsh.config_file import parse_config
from pith.dsh.shaper import convert, is_shaper_config
from pith.settings.model import Settings


def config(*ops, **settings):
    return {"policy": {"reasoning": {"ops": list(ops)}}, **settings}


def ops_of(result):
    return Settings.model_validate(result.patches["shaper"]).chains["shaper"].ops


def test_a_config_with_comments_becomes_the_default_chain():
    data = parse_config(
        r"""{ /* mine */ "policy": {"reasoning": {"ops": [
            {"op": "extract", "maxChars": 240},  // first
            {"op": "inline", "use": "code", "code": "return text.replace(/^Let me\\b/, '// \ud83d\ude00')"},
        ]}}}"""
    )
    result = convert(data)
    assert (result.patches["shaper"]["strategy"], result.declared, result.warnings) == ("chain:shaper", {}, [])
    assert run_chain(ops_of(result), "It broke. Let me look.", Declared(), 20).text == "// 😀 look."


def test_broken_text_names_its_line():
    with pytest.raises(ValueError, match=r"^line 2 "):
        parse_config('{"policy":\n ]')


def test_it_is_told_from_other_configs():
    assert is_shaper_config({"enabled": True, "shapeReasoning": True})
    assert not is_shaper_config({"enabled": True, "strategy": "iot-full"})
    assert not is_shaper_config(["policy"])


def test_commands_and_endpoints_move_to_the_operators_file(tmp_path, model):
    (tmp_path / "upper.py").write_text("import json; print(json.loads(input())['text'].upper())")
    model.script("short")
    summarize = {"op": "summarize", "prompt": "Shorten.", "baseURL": model.url, "apiKey": "sk-secret"}
    result = convert(config(summarize, {"op": "python", "command": sys.executable, "script": "upper.py"}))
    assert [sorted(op) for op in ops_of(result)] == [["name", "op"]] * 2
    assert "sk-secret" not in json.dumps([result.patches["shaper"], result.warnings])
    assert [warning.split()[0].rpartition(".")[2] for warning in result.warnings] == ["apiKey", "script"]
    (tmp_path / "ops.json").write_text(json.dumps(result.declared))
    declared = load_declared([tmp_path / "ops.json"])
    check_chain(ops_of(result), declared)
    assert run_chain(ops_of(result), "long", declared, 20).text == "SHORT"
    assert model.requests[0].body["messages"][0]["content"] == "Shorten."


def test_shared_settings_move_into_the_ops():
    shared = {"stubTemplate": "({chars})", "opTimeoutMs": 500, "cache": {"enabled": False}, "ops": {"cut": "head"}}
    code = {"op": "inline", "use": "code", "code": "return text"}
    assert ops_of(convert(config({"op": "cut"}, code, {"op": "drop"}, **shared))) == [
        {"op": "head"},
        {**code, "timeoutMs": 500, "cache": False},
        {"op": "stub", "template": "({chars})"},
    ]


def test_numbers_are_read_as_loosely_as_javascript_reads_them():
    result = convert(config({"op": "head", "chars": "9"}, {"op": "tail", "chars": 5.0}))
    assert (ops_of(result), result.warnings) == ([{"op": "head", "chars": 9}, {"op": "tail", "chars": 5}], [])


def test_code_keeps_parameters_of_its_own():
    ops = ops_of(convert(config({"op": "inline", "use": "code", "code": "return text.slice(0, op.size)", "size": 2})))
    assert run_chain(ops, "abcd", Declared(), 20).text == "ab"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"shapeReasoning": True}, {"op": "extract", "maxChars": 240}),
        ({"reasoningMode": "extract", "extractMaxChars": 90}, {"op": "extract", "maxChars": 90}),
        ({"reasoningMode": "stub"}, {"op": "stub"}),
    ],
)
def test_a_config_with_no_policy_gets_the_shapers_default(data, expected):
    assert ops_of(convert(data)) == [expected]


@pytest.mark.parametrize("switch", ["enabled", "shapeReasoning", "dropReasoning"])
def test_a_shaper_that_was_off_does_not_change_the_default(switch):
    result = convert(config({"op": "head"}, **{switch: False}))
    assert "strategy" not in result.patches["shaper"]
    assert result.warnings[0].startswith(f"{switch} is false")


def test_all_that_is_not_carried_over_is_named():
    node = {"op": "inline", "use": "code", "code": "return Buffer.from(text).toString()"}
    data = config({"op": "shout"}, {"op": "head", "size": 1}, {"op": "exec"}, "tail", node, proxy={}, _note="x", tpyo=1)
    data["policy"] |= {"toolArgs": {"ops": [{"op": "head"}]}, "assistantText": {"ops": [{"op": "keep"}]}}
    result = convert(data)
    assert ops_of(result) == [{"op": "head"}, node]
    places = [warning.split()[0].removeprefix("policy.reasoning.ops.") for warning in result.warnings]
    assert places == ["0", "1.size", "2", "3", "4.code", "policy.toolArgs", "proxy", "tpyo"]


@pytest.mark.parametrize("data", [{"policy": []}, {"policy": {"reasoning": {"ops": "head"}}}])
def test_a_policy_of_the_wrong_shape_is_refused(data):
    with pytest.raises(PithError, match=r"^policy.*must be"):
        convert(data)
