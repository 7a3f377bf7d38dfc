"""Writing a day back while a world engine uses its file."""

import json
import os
import subprocess
import sys

import pytest

from pith.base.errors import PithError
from pith.life.folder import shared_file as life_file
from pith.life.folder.shared_file import replace_content
from tests.support.life import day, event, reactions, read_file, write_day

pytest.importorskip("fcntl")

# It adds an event under its lock, and waits for a line of input between its read and its write.
ENGINE = """
import fcntl, json, sys
with open(sys.argv[1], "r+") as file:
    if sys.argv[2] != "no lock":
        getattr(fcntl, sys.argv[2])(file, fcntl.LOCK_EX)
    day = json.load(file)
    print(flush=True)
    input()
    day["events"].append({"id": "e2", "time": "2026-03-14T09:00:00Z", "title": "Later"})
    file.seek(0)
    json.dump(day, file)
    file.truncate()
"""


@pytest.mark.parametrize("lock", ["flock", "lockf", "no lock"])
def test_an_engine_that_has_the_file_open_loses_no_event(pith, tmp_path, monkeypatch, lock):
    monkeypatch.setattr(life_file, "LOCK_WAIT_SECONDS", 0)
    file = write_day(tmp_path, "260314", day(event()))
    command = [sys.executable, "-c", ENGINE, file, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        engine.stdout.readline()
        result = pith("life", "react", "e1", tmp_path, "--feeling", "glad")
        assert (result.code, "holds its lock" in result.err) == (0, lock != "no lock")
        engine.communicate(b"\n")
    pith("life", "sync", tmp_path)
    assert ([one["id"] for one in read_file(file)["events"]], reactions(read_file(file))) == (
        ["e1", "e2"],
        {"e1": "glad"},
    )
    assert os.listdir(file.parent) == ["events.json"]


def test_it_waits_for_a_lock_and_then_sees_the_engines_change(tmp_path, monkeypatch):
    file = write_day(tmp_path, "260314", day(event()))
    with subprocess.Popen(
        [sys.executable, "-c", ENGINE, file, "flock"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as engine:
        engine.stdout.readline()
        before = file.read_bytes()
        with monkeypatch.context() as patch:
            patch.setattr(life_file, "LOCK_WAIT_SECONDS", 0)
            with pytest.raises(PithError, match="holds its lock"):
                replace_content(file, before, b"{}")
        engine.stdin.write(b"\n")
        engine.stdin.flush()
        monkeypatch.setattr(life_file, "LOCK_WAIT_SECONDS", 60)
        assert not replace_content(file, before, b"{}")
    assert len(read_file(file)["events"]) == 2


@pytest.mark.parametrize("content", [b"[]", json.dumps(list(range(5000))).encode()], ids=["shorter", "longer"])
def test_a_file_that_is_kept_open_is_changed_in_place(tmp_path, content):
    (file := tmp_path / "events.json").write_bytes(b"[1, 2, 3]")
    with file.open("r+b") as kept_open:
        assert replace_content(file, b"[1, 2, 3]", content)
        assert kept_open.read() == file.read_bytes() == content


def test_a_write_in_place_that_fails_puts_the_old_content_back(tmp_path, monkeypatch):
    def fail_on_new_content(_):
        if file.read_bytes() != b"[1]":
            raise OSError(28, "No space left on device")

    (file := tmp_path / "events.json").write_bytes(b"[1]")
    monkeypatch.setattr(os, "fsync", fail_on_new_content)
    with file.open("r+b"), pytest.raises(OSError, match="No space"):
        replace_content(file, b"[1]", b"[1, 2, 3]")
    assert file.read_bytes() == b"[1]"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
def test_a_reader_never_sees_a_part_of_the_change(tmp_path):
    (file := tmp_path / "events.json").write_bytes(b"[1]")
    with file.open("rb", buffering=0) as reader:
        start = reader.read(2)
        assert replace_content(file, b"[1]", b"[1, 2, 3]")
        assert (start + reader.read(), file.read_bytes()) == (b"[1]", b"[1, 2, 3]")
