"""Writes a store of format version 2 (commit 06f4367): a session whose tool results were tidied and folded.

The result is checked in, and is never made again by later code. From the top of the repository:

    git worktree add ../pith-version-2 06f4367
    PYTHONPATH=../pith-version-2/layers/core python -m tests.compatibility.freeze_version_2
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.compatibility.provider import Provider, proxied

TARGET = Path(__file__).with_name("version-2")
OPTIONS = ("--results", "fold", "--window", "3000")


def requests():
    """Gives each request of a session that runs tests, and reads files, the last of them twice."""
    messages = [{"role": "user", "content": "Why does the export fail?"}]
    for step, number in enumerate([*range(8), 7]):
        command, result = f"cat part{number}.py", "".join(f"size_{number}_{n} = scale({n})\n" for n in range(50))
        if not step:
            command, result = "npm test", "".join(f"ok {n} - case {n}\n" for n in range(1, 80))
        function = {"name": "bash", "arguments": json.dumps({"command": command + " " * (step == 8)})}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{step}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{step}", "content": result},
        ]
        tools = [{"type": "function", "function": {"name": "pith_recall"}}]
        body = json.dumps({"model": "claude-sonnet-4-5", "messages": messages, "tools": tools})
        yield {"path": "/v1/chat/completions", "headers": {"x-pith-session": "export"}, "body": body}


def answer(body):
    usage = {"prompt_tokens": len(json.dumps(body)) // 3, "completion_tokens": 20}
    return 200, {"choices": [{"message": {"role": "assistant", "content": "Next."}}], "usage": usage}


def main(home):
    os.environ["PITH_HOME"] = str(home)
    with Provider() as provider, proxied(provider, *OPTIONS) as send:
        provider.answer = answer
        sent = [send(**request) for request in requests()]
        time.sleep(2)  # for the reports of usage
    stats = json.loads(subprocess.check_output([sys.executable, "-m", "pith", "stats", "--json"]))
    for database in home.glob("*.sqlite"):
        with closing(sqlite3.connect(database)) as record:
            record.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(home, TARGET / "home", ignore=shutil.ignore_patterns(".*", "*-wal", "*-shm"))
    frozen = {"sent": sent[-1], "totals": stats["totals"], "usage": stats["money"]["usage"]}
    (TARGET / "answers.json").write_text(json.dumps(frozen, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
