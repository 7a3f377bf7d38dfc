"""Control characters in a user's text are shown on a terminal, and kept in a pipe."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from pith import Client

pytestmark = pytest.mark.slow

pty = pytest.importorskip("pty")

CODES = "\x1b]52;c;aGVsbG8=\x07\x1b[2J\x9b1m\x08\rgone"
PITH = [sys.executable, "-m", "pith"]


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*PITH, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"COLUMNS": "300"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux reports that the other side has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_a_terminal_gets_no_control_character_and_a_pipe_gets_them_all(draft):
    text = f"The log says {CODES} and fails.\n\t{draft}"
    with Client() as client:
        block = client.rewrite(text, session_id="s").block_id
    listing, whole, as_json, error = (
        on_terminal("original", *arguments) for arguments in (["s"], ["s", block], ["s", block, "--json"], ["s", CODES])
    )
    for shown in (listing, whole, as_json, error):
        assert "\\u001b]52;c;" in shown
        assert not set(shown) & set("\x1b\x07\x9b\x08\r")
    assert "and fails.\n\t" in whole
    assert json.loads(as_json)["original"] == text
    assert subprocess.run([*PITH, "original", "s", block], capture_output=True).stdout == text.encode()
