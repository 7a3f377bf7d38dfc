"""How each agent is started, and where its requests go. Nothing here runs an agent or makes a request."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from pith.agents import known_agent
from pith.agents.launch import Invocation, find_options, last_option
from pith.agents.wrap import prepare_launch
from pith.base.errors import PithError
from pith.schema.models import binds_history

PROXY = "http://127.0.0.1:1"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """Writes a file under a fresh HOME. The current folder is HOME/project."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")

    return write


def launch(command, *arguments, upstream=None, **variables):
    run = Invocation(arguments, variables, PROXY, Path(os.environ["HOME"]), upstream)
    return prepare_launch(known_agent(command), run)


def file_given(started, option):
    return json.loads(Path(last_option(started.arguments, option)).read_text())


def base_url(url):
    return {"env": {"ANTHROPIC_BASE_URL": url}}


def overrides(started):
    return {
        key: tomllib.loads(f"v = {value}")["v"]
        for key, _, value in (text.partition("=") for text, _ in find_options(started.arguments, "-c"))
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [("/opt/bin/claude", "claude"), ("codex.CMD", "codex"), ("pi.py", None), ("pip", None), ("claude/run", None)],
)
def test_an_agent_is_known_by_the_name_of_its_program(command, name):
    assert getattr(known_agent(command), "command", None) == name


def test_claude_follows_its_own_order_of_settings(user):
    variable = {"ANTHROPIC_BASE_URL": "http://variable.test"}
    assert launch("claude", **variable).upstream == "http://variable.test"
    for name in (".claude/settings.json", "project/.claude/settings.json", "project/.claude/settings.local.json"):
        user(name, base_url(f"http://file.test/{name}"))
        assert launch("claude", "-p", **variable).upstream == f"http://file.test/{name}"
    assert launch("claude", "--setting-sources", "user").upstream == "http://file.test/.claude/settings.json"
    assert launch("claude", "-p", "--settings", json.dumps(base_url("http://flag.test"))).upstream == "http://flag.test"
    assert launch("claude", upstream="http://named.test").upstream == "http://named.test"


def test_a_project_chooses_claudes_host_only_once_it_is_trusted(user, tmp_path):
    user("project/.claude/settings.json", base_url("http://project.test"))
    with pytest.raises(PithError, match=r"trust this folder; .*--upstream"):
        launch("claude")
    user(".claude.json", {"projects": {str(tmp_path / "project"): {"hasTrustDialogAccepted": True}}})
    assert launch("claude").upstream == "http://project.test"


def test_claude_gets_no_variable_but_its_base_url():
    started = launch("claude")
    assert (started.upstream, started.variables) == ("https://api.anthropic.com", {"ANTHROPIC_BASE_URL": PROXY})


def test_claude_keeps_the_settings_of_its_own_flag_and_they_stay_off_the_command_line(user):
    user("project/mine.json", {"env": {"ANTHROPIC_API_KEY": "secret"}, "permissions": {"allow": ["Bash"]}})
    started = launch("claude", "--settings=mine.json", "a prompt")
    settings = file_given(started, "--settings")
    assert settings["env"].items() >= {"ANTHROPIC_API_KEY": "secret", "ANTHROPIC_BASE_URL": PROXY}.items()
    assert settings["permissions"]["allow"] == ["Bash", "mcp__pith_wrap__pith_recall"]
    assert started.arguments[4:] == ["a prompt"]


@pytest.mark.parametrize("cloud", ["BEDROCK", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"])
def test_claude_on_a_cloud_api_is_refused(cloud):
    with pytest.raises(PithError, match=f"CLAUDE_CODE_USE_{cloud}"):
        launch("claude", **{f"CLAUDE_CODE_USE_{cloud}": "1"})


@pytest.mark.parametrize(
    ("command", "arguments", "variables", "is_bound"),
    [
        ("claude", [], {}, True),
        ("claude", ["--model", "sonnet"], {}, True),
        ("claude", ["--model=claude-sonnet-4-5"], {}, False),
        ("claude", [], {"ANTHROPIC_MODEL": "deepseek-v4-pro"}, None),
        ("claude", ["--model", "opus"], {"ANTHROPIC_DEFAULT_OPUS_MODEL": "glm-5"}, None),
        ("codex", [], {}, True),
        ("codex", ["-m", "gpt-5.5"], {}, False),
    ],
)
def test_whether_the_model_binds_is_known_before_the_agent_starts(command, arguments, variables, is_bound):
    run = Invocation(arguments, variables, PROXY, Path(os.environ["HOME"]))
    assert binds_history(known_agent(command).model(run)) is is_bound


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("claude", ".claude/settings.json", '{"env": '),
        ("claude", ".claude/settings.json", "[]"),
        ("codex", ".codex/config.toml", "model_provider = "),
    ],
)
def test_broken_settings_are_named_and_never_guessed_at(user, command, name, content):
    user(name, content)
    with pytest.raises(PithError, match=name):
        launch(command)


def test_settings_with_a_byte_order_mark_are_read(user):
    user(".claude/settings.json", "\ufeff" + json.dumps(base_url("http://file.test")))
    assert launch("claude").upstream == "http://file.test"


def test_codex_keeps_its_provider_whether_a_file_a_profile_or_a_flag_names_it(user):
    tables = "".join(f'[model_providers.{name}]\nbase_url = "http://{name}.test/v1"\n' for name in "abc")
    user(".codex/config.toml", f'model_provider = "a"\n{tables}')
    user(".codex/work.config.toml", 'model_provider = "b"')
    user("project/.codex/config.toml", 'model_provider = "c"')
    for name, arguments in {"a": [], "b": ["-pwork"], "c": ["--profile", "work", "--config=model_provider=c"]}.items():
        started = launch("codex", *arguments)
        assert started.upstream == f"http://{name}.test/v1"
        changed = {key: value for key, value in overrides(started).items() if not key.startswith("mcp_servers")}
        assert changed == {f"model_providers.{name}.base_url": PROXY}


def test_codex_gets_its_overrides_after_the_users_own():
    table = 'model_providers.x={name="x",base_url="http://x.test"}'
    started = launch("codex", "exec", "-c", 'model_provider="x"', "-c", table, "--", "-c", PITH_TOKEN="t", KEY="k")
    assert started.upstream == "http://x.test"
    assert started.arguments[4:7] == [table, "-c", f'model_providers.x.base_url="{PROXY}"']
    assert started.arguments[-2:] == ["--", "-c"]
    assert overrides(started)["mcp_servers.pith_wrap.env_vars"] == ["PITH_TOKEN"]


def test_codex_without_a_base_url_goes_where_its_sign_in_belongs():
    started = launch("codex")
    assert overrides(started)["openai_base_url"] == PROXY
    assert started.upstream({"chatgpt-account-id": "1"}) == "https://chatgpt.com/backend-api/codex"
    assert started.upstream({}) == "https://api.openai.com/v1"


@pytest.mark.parametrize(("arguments", "message"), [(["--oss"], "--upstream"), (["-c", "model_provider=x"], "'x'")])
def test_codex_with_a_provider_of_unknown_address_is_refused(arguments, message):
    with pytest.raises(PithError, match=message):
        launch("codex", *arguments)


def test_opencode_keeps_what_its_variable_held():
    own = '{"plugin": ["mine"], "permission": "ask", /* mine */ "mcp": {"pith": {"enabled": true}},}'
    config = json.loads(launch("opencode", OPENCODE_CONFIG_CONTENT=own).variables["OPENCODE_CONFIG_CONTENT"])
    assert [config["plugin"][0], len(config["plugin"])] == ["mine", 2]
    assert list(config["permission"].items()) == [("*", "ask"), ("pith_wrap_pith_recall", "allow")]
    assert list(config["mcp"]) == ["pith", "pith_wrap"]


def test_opencode_without_plugins_is_refused():
    with pytest.raises(PithError, match="--pure"):
        launch("opencode", "run", "--pure")


def test_qwen_keeps_its_own_mcp_servers_and_node_options():
    started = launch("qwen", "--mcp-config", '{"mcpServers": {"mine": {}}}', "-p", "x", NODE_OPTIONS="--no-warnings")
    assert list(file_given(started, "--mcp-config")["mcpServers"]) == ["mine", "pith_wrap"]
    assert started.arguments[2:] == ["-p", "x"]
    assert started.variables["NODE_OPTIONS"].startswith("--no-warnings --require ")


def test_pis_subcommands_stay_first():
    assert launch("pi", "install", "x").arguments == ["install", "x"]


def test_the_hook_names_the_upstream_and_the_flag_replaces_only_the_first():
    started = launch("pi", upstream="http://named.test")
    headers = {"x-pith-upstream": "http://own.test"}
    assert started.upstream(headers) == "http://own.test"
    assert started.upstream(headers | {"x-pith-first-provider": "1"}) == "http://named.test"
