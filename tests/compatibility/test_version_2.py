"""A store of format version 2 opens whole, and a session that began there goes on with the same prefix."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.compatibility.freeze_version_2 import TARGET, answer, requests
from tests.compatibility.provider import Provider, proxied, upstream_key

FROZEN = json.loads((TARGET / "answers.json").read_bytes())
*_, LAST = requests()


@pytest.fixture(autouse=True)
def released(home):
    shutil.copytree(TARGET / "home", home)


def test_the_ledger_gives_the_same_totals(pith):
    stats = json.loads(pith("stats", "--json").out)
    assert (stats["totals"], stats["money"]["usage"]) == (FROZEN["totals"], FROZEN["usage"])


def test_every_marker_recalls_its_original(pith):
    assert all(kind in FROZEN["sent"] for kind in ("lines folded", "same as"))
    for original, sent in zip(*(json.loads(body)["messages"] for body in (LAST["body"], FROZEN["sent"])), strict=True):
        for marker in re.findall(r"pith_recall id=(\w{12})", sent.get("content", "")):
            assert pith("recall", marker).out == original["content"]


def test_the_proxy_sends_the_bytes_that_the_release_sent(home):
    with Provider() as provider:
        provider.answer = answer
        key = upstream_key(provider.url)
        with closing(sqlite3.connect(home / "proxy.sqlite")) as record, record:
            for table in ("results", "sessions"):
                assert record.execute(f"UPDATE {table} SET upstream = ?", (key,)).rowcount
        with proxied(provider, "--results", "tidy") as send:
            assert send(**LAST) == FROZEN["sent"]
