"""Pith installed outside the checkout, with only what it declares."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.template import ROOT

pytestmark = pytest.mark.deploy

UV = ROOT / ".tools/uv/bin/uv"
# Read before the tests are cut off from the user's proxies, which an install may need.
SHELL = dict(os.environ)


def uv(*arguments):
    subprocess.run([UV, "--quiet", *arguments], env=SHELL, check=True)


def wheel(folder):
    uv("build", "--python", sys.executable, "--out-dir", folder / "dist", ROOT)  # by way of the source archive
    (built,) = (folder / "dist").glob("*.whl")
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_rewrites_and_has_the_shipped_files(source, tmp_path, draft):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", source(tmp_path))

    def pith(*arguments, text=""):
        return subprocess.check_output([venv / "bin/pith", *arguments], input=text, text=True, cwd=tmp_path)

    reply = json.loads(pith("rewrite", "--json", text=draft))
    assert reply["status"] == "replaced"
    assert 0 < len(reply["text"]) < len(draft)
    assert json.loads(pith("rewrite", "--json", "--strategy", "chain:stripped", text=draft))["status"] == "replaced"
    listed = pith("preset", "list")
    assert "character-inner-voice.md" in listed
    assert "research-notes.md" in listed
    assert len(json.loads(pith("trial", "init", "starter", "--json"))["tasks"]) >= 12
    subprocess.run([venv / "bin/python", "-c", "import pith.trial.page"], check=True)
    (package,) = venv.glob("lib/*/site-packages/pith")
    assert (package / "shipped/plugins/dsh/package.json").is_file()
    assert (package / "console/index.html").is_file()
