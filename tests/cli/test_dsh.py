import json
import shutil
import sys

import pytest

from pith.dsh.profile import PACKAGE, plugin_source

URL = "https://pith.example"
MANIFEST = {
    "name": "dsh-profile-web",
    "dependencies": {"其他": "link:../other"},
    "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "其他"], "note": 1}},
}


@pytest.fixture(autouse=True)
def dsh_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    return tmp_path / "dsh"


@pytest.fixture
def profile(dsh_home):
    folder = dsh_home / "profiles/web"
    folder.mkdir(parents=True)
    (folder / "package.json").write_bytes((json.dumps(MANIFEST, indent=2, ensure_ascii=False) + "\n").encode())
    (folder / "cordis.patch.yml").write_text("# Mine.\n[]\n")
    return folder


@pytest.fixture
def saved(dsh_home):
    return lambda: json.loads((dsh_home / "plugin-data/pith/config.json").read_text())


def tree(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and (path.read_bytes(), path.stat().st_mode & 0o077)
        for path in folder.rglob("*")
    }


def test_install_twice_lists_the_plugin_once_and_uninstall_restores_the_profile(pith, profile, dsh_home):
    before = tree(profile)
    pith("dsh", "install")
    (profile / "node_modules" / PACKAGE / "stale.js").write_text("")
    assert pith("dsh", "install").code == 0
    manifest = json.loads((profile / "package.json").read_bytes())
    assert manifest["dsh"]["profile"] == {"bundles": ["@deepseek-ai/dsh-base", "其他", PACKAGE], "note": 1}
    source = profile / manifest["dependencies"][PACKAGE].removeprefix("file:")
    assert tree(source).keys() == tree(profile / "node_modules" / PACKAGE).keys() == tree(plugin_source()).keys()

    assert "Removed" in pith("dsh", "uninstall").err
    assert tree(profile) == before
    assert not (dsh_home / "plugin-data/pith/config.json").exists()
    assert "does not have" in pith("dsh", "uninstall").err


def test_a_profile_that_the_harness_ships_is_made_and_any_other_is_refused(pith, dsh_home):
    for name in ("wbe", "../web", ""):
        result = pith("dsh", "install", "--profile", name)
        assert (result.code, "--profile" in result.err) == (1, True)
    assert not dsh_home.exists()
    pith("dsh", "install", "--profile", "headless")
    manifest = json.loads((dsh_home / "profiles/headless/package.json").read_text())
    assert manifest["dsh"]["profile"]["bundles"] == ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless", PACKAGE]


def test_the_address_and_token_are_saved_privately_and_outlast_an_update(pith, monkeypatch, dsh_home, saved, home):
    monkeypatch.setenv("PITH_URL", URL)
    monkeypatch.setenv("PITH_TOKEN", "the-token")
    result = pith("dsh", "install", "--recall")
    assert (URL in result.err, "the-token" in result.err) == (True, False)
    assert (dsh_home / "plugin-data/pith/config.json").stat().st_mode & 0o077 == 0
    for name in ("PITH_URL", "PITH_TOKEN", "PITH_HOME"):
        monkeypatch.delenv(name)
    pith("dsh", "install", "--profile", "sdk")
    assert "still in these profiles: sdk" in pith("dsh", "uninstall").err
    always = {"v": 1, "python": sys.executable, "home": str(home)}
    assert saved() == always | {"url": URL, "token": "the-token", "recall": True}

    monkeypatch.setenv("PITH_URL", "http://127.0.0.1:7484")
    pith("dsh", "install", "--no-recall")
    assert saved() == always | {"url": "http://127.0.0.1:7484", "recall": False}


@pytest.mark.parametrize(
    ("url", "token", "words"),
    [("http://pith.example", "t", "https://"), (URL, "", "PITH_TOKEN"), (URL, "令牌", "ASCII")],
)
def test_a_service_that_cannot_be_used_changes_nothing(pith, monkeypatch, dsh_home, url, token, words):
    monkeypatch.setenv("PITH_URL", url)
    monkeypatch.setenv("PITH_TOKEN", token)
    result = pith("dsh", "install")
    assert (result.code, words in result.err, dsh_home.exists()) == (1, True, False)


@pytest.mark.parametrize("content", ["", "{", "[]", '{"dsh": {"profile": {"bundles": "base"}}}'])
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_broken_manifest_is_named_and_left_as_it_is(pith, profile, dsh_home, content, command):
    (profile / "package.json").write_text(content)
    before = tree(dsh_home)
    result = pith("dsh", command)
    assert (result.code, str(profile / "package.json") in result.err) == (1, True)
    assert tree(dsh_home) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_manifest_saved_on_windows_is_read(pith, profile, encoding):
    text = json.dumps(MANIFEST, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (profile / "package.json").write_bytes(text.encode(encoding))
    pith("dsh", "install")
    assert list(json.loads((profile / "package.json").read_bytes())["dependencies"]) == ["其他", PACKAGE]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_linked_checkout_is_not_deleted(pith, profile, tmp_path, command):
    checkout = shutil.copytree(plugin_source(), tmp_path / "checkout")
    (profile / "node_modules").mkdir()
    (profile / "node_modules" / PACKAGE).symlink_to(checkout)
    before = tree(checkout)
    assert pith("dsh", command).code == 0
    assert tree(checkout) == before
    assert not (profile / "node_modules" / PACKAGE).is_symlink()


def test_a_plugin_that_does_the_same_work_is_pointed_out(pith, profile):
    (profile / "package.json").write_text('{"dsh": {"profile": {"bundles": ["dsh-simulated-life"]}}}')
    assert "dsh plugin --profile web remove dsh-simulated-life" in pith("dsh", "install").err


def test_the_rewriters_route_is_saved_changed_and_cleared(pith, saved):
    def route(*arguments):
        assert pith("dsh", "install", *arguments).code == 0
        return saved().get("provider"), saved().get("model")

    assert route("--provider", "other", "--model", "small") == route() == ("other", "small")
    assert route("--model", "large") == ("other", "large")
    assert route("--provider", "") == (None, "large")
    assert route("--provider", "other") == ("other", "large")
    assert route("--model", "") == (None, None)


def test_a_provider_with_no_model_changes_nothing(pith, dsh_home):
    result = pith("dsh", "install", "--provider", "other")
    assert (result.code, "--model" in result.err, dsh_home.exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("old", "advice"),
    [({"model": "my model"}, "install --model 'my model'"), ({"provider": "p"}, "install --provider p --model MODEL")],
)
def test_import_gives_the_command_for_a_route(pith, tmp_path, old, advice):
    (tmp_path / "config.json").write_text(json.dumps(old))
    assert f"Run: pith dsh {advice}" in pith("import", tmp_path / "config.json").err


@pytest.mark.parametrize("content", ['{"v": 1, "token": "the-token",}', '{"v": 2, "token": "the-token"}'])
def test_saved_options_that_cannot_be_read_are_named_and_kept(pith, dsh_home, content):
    file = dsh_home / "plugin-data/pith/config.json"
    file.parent.mkdir(parents=True)
    file.write_text(content)
    before = tree(dsh_home)
    result = pith("dsh", "install")
    assert (result.code, str(file) in result.err, "the-token" in result.err) == (1, True, False)
    assert tree(dsh_home) == before
