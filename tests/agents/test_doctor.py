"""`pith doctor` finds each fault, and the fix that it gives works."""

import json
import shlex

import pytest

from tests.support.loopback import free_port


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def faults(pith):
    def run():
        ended = pith("doctor", "--json")
        found = {one["name"]: one for one in json.loads(ended.out) if one["ok"] is False}
        assert ended.code == bool(found)
        assert all(one["fix"] for one in found.values())
        return found

    return run


def follow(pith, fault):
    assert pith(*shlex.split(fault["fix"].removeprefix("Run: pith "))).code == 0


def install_agent(folder, name, script):
    (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / name).chmod(0o755)


def test_a_fresh_install_has_no_fault(pith):
    ended = pith("doctor")
    assert ended.code == 0
    assert dict(line.split()[:2] for line in ended.out.splitlines()) == {
        "service": "-",
        "store": "ok",
        "rewriter": "-",
        "strategy": "ok",
        "secrets": "ok",
        "size": "ok",
        "plugin": "-",
        "agents": "-",
    }


def test_a_store_that_cannot_be_written(faults, home):
    home.write_text("a file in the way")
    assert "PITH_HOME" in faults()["store"]["fix"]


def test_a_damaged_record_of_the_proxy(faults, home):
    home.mkdir()
    (home / "proxy.sqlite").write_text("not a database" * 100)
    assert "proxy.sqlite" in faults()["record"]["detail"]


def test_a_variable_that_is_wrong(faults, monkeypatch):
    monkeypatch.setenv("PITH_BUCKET", "alone")
    assert "PITH_TABLE" in faults()["variables"]["detail"]


def test_a_service_that_is_down_or_refuses_the_token(faults, served, monkeypatch):
    assert faults() == {}
    monkeypatch.setenv("PITH_TOKEN", "wrong")
    assert "token" in json.dumps(faults()["service"]).lower()
    monkeypatch.setenv("PITH_URL", f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached" in faults()["service"]["detail"]


def test_a_rewriter_that_does_not_answer(faults, model, monkeypatch):
    assert faults() == {}
    monkeypatch.setenv("PITH_REWRITER_URL", f"http://127.0.0.1:{free_port()}")
    assert list(faults()) == ["rewriter"]


@pytest.mark.parametrize("setting", [("enabled", "false"), ("strategy", "iot-full")])
def test_settings_under_which_nothing_is_shortened_as_asked(pith, faults, setting):
    assert pith("config", "set", *setting).code == 0
    follow(pith, faults()["strategy"])
    assert faults() == {}


@pytest.mark.slow
def test_a_plugin_with_no_service_or_from_another_release(pith, faults, tmp_path, request):
    pith("dsh", "install")
    assert faults()["plugin"]["fix"] == "Run pith serve."
    request.getfixturevalue("served")
    assert faults() == {}
    (tmp_path / ".dsh/profiles/web/node_modules/dsh-plugin-pith/index.js").write_text("// older")
    follow(pith, faults()["plugin"])
    assert faults() == {}


def test_agents_that_do_not_start_or_have_broken_settings(pith, faults, tmp_path, monkeypatch):
    install_agent(tmp_path, "claude", "echo 2.1.0")
    install_agent(tmp_path, "codex", "echo 0.1.0")
    install_agent(tmp_path, "qwen", "exit 9")
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text("model = ")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://gateway.test/secret")
    found = faults()
    assert list(found) == ["qwen", "codex"]
    assert "status 9" in found["qwen"]["detail"]
    assert "config.toml" in found["codex"]["detail"]
    assert "ok     2.1.0. A proxy of pith wrap would send its requests to gateway.test.\n" in pith("doctor").out
