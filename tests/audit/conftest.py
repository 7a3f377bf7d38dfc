import json

import pytest

VARIABLES = "CLAUDE_CONFIG_DIR CODEX_HOME PI_CODING_AGENT_DIR XDG_DATA_HOME XDG_CONFIG_HOME QWEN_HOME DSH_HOME"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(folder := tmp_path / "user"))
    for name in VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def audit(pith):
    def run(*options):
        ended = pith("audit", "--json", *options)
        report = json.loads(ended.out)
        assert (ended.code, sum(report["parts"].values())) == (0, pytest.approx(report["cost"]))
        return report

    return run
