"""Steps with tool results, and ways to send them through a running proxy."""

import re
from itertools import pairwise

import pytest

from tests.proxy.provider import (
    CHAT,
    MESSAGES,
    RESPONSES,
    SIGNATURE,
    history_in,
    result_of,
    thinking,
    tools_in,
)
from tests.proxy.rig import long_log, source_file

LOG = long_log()
TEST_RUN = ("bash", {"command": "pytest -v"}, LOG)
READS = [("read", {"path": f"part{number}.py"}, source_file(number)) for number in range(40)]
# The reads together are about twice this size.
WINDOW = 25_000
EVERY_FORMAT = pytest.mark.parametrize("path", [CHAT, MESSAGES, RESPONSES])


def send(rig, steps, path=CHAT, *, session="s1", tools=("bash", "mcp__pith__pith_recall"), change=None, **fields):
    """Send a history. Returns its tool results as the provider got them."""
    history = history_in(path, steps)
    if change:
        change(history)
    headers = ({"x-pith-session": session} if session else {}) | fields.pop("headers", {})
    assert rig.post(history, path, headers=headers, tools=tools_in(path, *tools), **fields).status_code == 200
    return [result_of(item) for item in rig.sent[2::2]]


def run(rig, steps, path=CHAT, **options):
    """Send the history as it was at its first step, and at every fourth after that."""
    return [send(rig, steps[:count], path, **options) for count in [*range(1, len(steps), 4), len(steps)]]


def moves(requests):
    return sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))


def recalled(rig, text):
    return rig.service.request("GET", f"/v1/recall/{re.search(r'[0-9a-f]{12}', text)[0]}")["blockId"]


def sign(history):
    history[1]["content"].insert(0, thinking("", SIGNATURE))
