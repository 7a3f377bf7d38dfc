import json
import re
import subprocess
import sys

import pytest

from pith import Client
from pith.cli.main import COMMANDS
from tests.support.drafts import CHINESE


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(pith, command):
    result = pith(command, "--help")
    assert result.code == 0
    assert f"pith {command}" in result.out.partition("Example")[2]


def test_rewrite_prints_the_text_and_how_to_get_the_original_back(pith, draft):
    result = pith("rewrite", stdin=draft.encode())
    assert (result.code, len(result.out) < len(draft)) == (0, True)
    assert result.err.startswith("replaced by distill")
    assert pith(*result.err.partition("pith ")[2].split()).out == draft


def test_each_run_is_a_new_session_unless_one_is_named(pith, draft):
    def replayed(*options):
        return json.loads(pith("rewrite", "--json", *options, stdin=draft.encode()).out)["replayed"]

    assert [replayed(), replayed(), replayed("--session", "我的"), replayed("--session", "我的")] == [False] * 3 + [
        True
    ]
    assert "NAT gateway" in pith("original", "我的", "--search", "nat").out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "gb18030"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(pith, tmp_path, encoding):
    file = tmp_path / "思考 1.TXT"
    file.write_bytes(CHINESE.replace("\n", "\r\n").encode(encoding))
    assert pith("rewrite", file).out == pith("rewrite", stdin=CHINESE.encode()).out


@pytest.mark.parametrize(
    ("arguments", "stdin", "named"),
    [
        (["rewrite", "absent.txt"], b"", "absent.txt"),
        (["rewrite"], "déjà vu, très éloigné".encode("cp1252"), "UTF-8"),
        (["rewrite", "--strategy", "best"], b"x", "iot-compact"),
        (["rewrite", "--jsonl", "-"], b'[\n{"text": "x"}\n]', "array"),
        (["show", "custom:absent"], b"", "absent"),
        (["config", "set", "enabled", "maybe"], b"", "enabled"),
        (["config", "set", "chains.c", "{broken"], b"", "JSON"),
        (["config", "set", "fallback", "distill", "--session", "s"], b"", "only strategy"),
        (["config", "unset", "stratgy"], b"", "stratgy"),
        (["original", "s", "abc"], b"", "no block"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(pith, arguments, stdin, named):
    result = pith(*arguments, stdin=stdin)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert named in result.err


def test_a_rewrite_that_cannot_run_prints_the_original_and_fails(pith, draft):
    result = pith("rewrite", "--strategy", "iot-full", stdin=draft.encode())
    assert (result.code, result.out) == (1, draft)
    assert "PITH_REWRITER_URL" in result.err


def test_a_batch_keeps_its_order_and_goes_on_past_a_bad_line(pith, draft):
    rows = [{"id": "a", "text": f"{draft}\u2028"}, {"id": 7}, {"text": "short"}]
    lines = [*(json.dumps(row, ensure_ascii=False) for row in rows), "", '{"id": "torn']
    result = pith("rewrite", "--jsonl", "-", stdin="\r\n".join(lines).encode())
    out = [json.loads(line) for line in result.out.split("\n")[:-1]]
    assert [(row["id"], row.get("status")) for row in out] == [
        ("a", "replaced"),
        (7, None),
        (3, "skipped"),
        (None, None),
    ]
    assert (result.code, "line 2" in result.err, "line 5" in result.err) == (1, True, True)


def test_config_sets_gets_and_unsets(pith):
    for key, value, printed in [
        ("strategies.distill.keep", "0.5", "0.5"),
        ("strategies.custom:research-notes.md.maxTokens", "300", "300"),
        ("customText", "123", '"123"'),
    ]:
        assert pith("config", "set", key, value).code == 0
        assert pith("config", "get", key).out == f"{printed}\n"
    assert "maxTokens 300" in pith("show", "custom:research-notes").out
    pith("config", "unset", "strategies")
    assert json.loads(pith("config", "patch", "-", stdin=b'{"enabled": false}').out)["strategies"] == {}


@pytest.mark.parametrize("scope", [["--session", "s 1"], ["--agent-preset", "研究"]])
def test_config_sets_overrides(pith, scope):
    pith("config", "set", "strategy", "off", *scope)
    assert [pith("config", "get", "strategy", *options).out for options in (scope, [])] == ['"off"\n', '"distill"\n']
    pith("config", "unset", "strategy", *scope)
    assert pith("config", "get", "strategy", *scope).out == "null\n"


def test_a_preset_is_saved_shown_in_its_prompt_and_deleted(pith, tmp_path):
    file = tmp_path / "笔记.MD"
    file.write_bytes("写成笔记：\r\n{{draft}}".encode("gb18030"))
    assert "custom:笔记.md" in pith("preset", "save", file).err
    assert pith("preset", "show", "笔记").out == "写成笔记：\n{{draft}}\n"
    assert "写成笔记：\nOkay, the user" in pith("show", "custom:笔记").out
    assert "笔记.md" in pith("preset").out
    pith("preset", "delete", "笔记")
    assert "笔记.md" not in pith("show").out


def test_self_test_fails_where_nothing_would_be_rewritten(pith):
    assert pith("self-test").code == 0
    pith("config", "set", "enabled", "false")
    result = pith("self-test")
    assert (result.code, "switched off" in result.out) == (1, True)


def test_the_version_needs_no_command_and_no_client():
    script = "import atexit, sys, pith.cli.main as cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    printed = subprocess.check_output([sys.executable, "-c", script, "--version"], text=True).split()
    assert printed[0] == "pith"
    assert not {"pydantic", "httpx", "pith.cli.wrap"}.intersection(printed)


def test_the_help_starts_with_the_everyday_commands(pith):
    assert re.search(
        r"Everyday commands:\n  audit .*\n  install .*\n  wrap .*\n  stats ", pith("--help").out, re.DOTALL
    )


def test_sessions_are_listed_and_found_by_the_start_of_their_id(pith, draft):
    with Client() as client:
        for session in ("fix", "fix-login", "fix-logout", "release"):
            client.rewrite(draft, session_id=session)
    assert [one["sessionId"] for one in json.loads(pith("sessions", "log", "--json").out)] == [
        "fix-logout",
        "fix-login",
    ]
    found = [json.loads(pith("export", start).out)["sessionId"] for start in ("rel", "fix", "fix-logi")]
    assert found == ["release", "fix", "fix-login"]
    assert json.loads(pith("stats", "--session", "rel", "--json").out)["totals"]["blocks"] == 1
    assert "several sessions start with fix-log" in pith("original", "fix-log").err
    pith("forget", "rel", "--yes")
    assert "release" in pith("sessions").out
    pith("forget", "fix", "--yes")
    assert "Session fix has no originals" in pith("original", "fix").err


def test_console_gives_the_address_of_the_service(pith, monkeypatch):
    monkeypatch.setenv("PITH_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("PITH_TOKEN", "dummy")
    assert pith("console").out == "http://127.0.0.1:1/console\n"
