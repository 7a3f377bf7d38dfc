"""The sample events, through the entry points that Lambda calls."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import TOKEN

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("PITH_TOKEN", TOKEN)


def function(name):
    handler = runpy.run_path(str(ROOT / "functions" / name / "app.py"))["handler"]

    def invoke(sample, **changes):
        reply = handler(json.loads((ROOT / "events" / f"{sample}.json").read_bytes()) | changes, None)
        return reply["statusCode"], json.loads(reply["body"])

    return invoke


def test_device_snapshot(either_store):
    invoke = function("device-snapshot")
    status, reply = invoke("device-snapshot")
    assert (status, len(reply["text"].splitlines())) == (200, 14)
    assert "\nos: macOS 15\n" in reply["text"]
    assert invoke("device-snapshot", headers={})[0] == 401


def test_life_react(either_store):
    invoke = function("life-react")
    steps = ["put-day", "react", "context", "get-day", "list-days", "delete-day"]
    assert {invoke(f"life-{step}", headers={})[0] for step in steps} == {401}
    statuses, (_, reacted, context, got, listed, deleted) = zip(
        *(invoke(f"life-{step}") for step in steps), strict=True
    )
    assert set(statuses) == {200}
    assert got["events"][0]["react"] == reacted["react"]
    assert "感受: Relieved" in context["text"]
    assert (listed["items"][0]["day"], deleted["deleted"]) == ("260314", True)


def test_the_functions_import_nothing_of_the_users_side():
    script = "import sys, pith.device.routes, pith.life.routes, pith.api.gateway; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "pith.life.notice" in modules
    assert not {"psutil", "tzlocal", "typer", "pith.cli", "pith.client"} & set(modules)
