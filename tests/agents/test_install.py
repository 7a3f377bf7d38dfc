"""pith install and pith uninstall."""

import json
import sys

import pytest

from pith.agents.extension import install
from pith.agents.extension.install import EXTENSIONS


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(folder := tmp_path / "a user's 家"))
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", EXTENSIONS)
def test_both_commands_can_be_repeated_and_leave_the_users_files_as_they_were(pith, user, agent):
    place = EXTENSIONS[agent].place()
    place.parent.mkdir(parents=True)
    place.with_name("mine.js").write_text("mine")
    before = files(user)
    said = pith("install", agent).out
    assert all(str(path) in said for path in files(user).keys() - before.keys())
    assert "Nothing was changed" in pith("install", agent).out
    assert f"pith uninstall {agent}" in pith("install").out
    assert str(place) in pith("uninstall", agent).out
    assert "Nothing was changed" in pith("uninstall", agent).out
    assert files(user) == before


def test_with_no_name_it_lists_the_agents_that_it_finds(pith, tmp_path):
    (tmp_path / "pi").touch(mode=0o755)
    claude, pi, _ = pith("install").out.splitlines()
    assert (claude, "pith install pi" in pi) == ("Claude Code is not on PATH.", True)
    assert "pith wrap --results tidy -- codex" in pith("install", "codex").err


@pytest.mark.parametrize(
    ("typed", "agent"), [("Claude Code", "claude"), ("claude-code", "claude"), ("OpenCode", "opencode")]
)
def test_an_agent_may_be_named_as_its_makers_write_it(pith, typed, agent):
    assert f"Start {agent} as always" in pith("install", typed).out


@pytest.mark.parametrize(
    ("version", "settings", "fix"),
    [("2.1.99", {}, "claude update"), ("2.1.358", {"disableAllHooks": True}, "Remove that"), ("2.10.0", {}, None)],
)
def test_the_user_is_told_what_keeps_claude_code_from_loading_it(pith, user, tmp_path, version, settings, fix):
    (tmp_path / "claude").write_text(f"#!/bin/sh\necho '{version} (Claude Code)'")
    (tmp_path / "claude").chmod(0o755)
    (user / ".claude").mkdir(parents=True)
    (user / ".claude/settings.json").write_text(json.dumps(settings))
    assert (fix or "as always") in pith("install", "claude").out
    assert (fix or "No request") in pith("wrap", "--", "claude").err
    [found] = [one for one in json.loads(pith("doctor", "--json").out) if one["name"] == "extension"]
    assert (found["ok"], fix is None or fix in found["fix"]) == (fix is None, True)


def test_a_file_of_the_same_name_is_neither_replaced_nor_removed(pith):
    (place := EXTENSIONS["pi"].place()).parent.mkdir(parents=True)
    place.write_text("mine")
    assert "is not Pith's" in pith("install", "pi").err
    pith("uninstall", "pi")
    assert place.read_text() == "mine"


def test_the_doctor_finds_an_outdated_or_broken_extension_and_an_upgrade_renews_it(pith):
    def diagnosis():
        [found] = [one for one in json.loads(pith("doctor", "--json").out) if one["name"] == "extension"]
        return found

    pith("install", "pi")
    place = EXTENSIONS["pi"].place()
    current = place.read_text()
    place.write_text(current + "// of an earlier release")
    install.refresh()
    assert (place.read_text(), diagnosis()["ok"]) == (current, True)
    place.write_text(current.replace(sys.executable, "/no/such/python"))
    assert (diagnosis()["ok"], diagnosis()["fix"]) == (False, "Run: pith install pi")
