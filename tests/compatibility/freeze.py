"""Writes the stores of release 0.1.0 (commit de4a68a), with that release's own answers.

The result is checked in, and is never made again by later code. From the top of the repository:

    git worktree add ../pith-0.1.0 de4a68a
    PYTHONPATH=../pith-0.1.0/layers/core python -m tests.compatibility.freeze tests/compatibility/0.1.0
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from pith.shipped_files import sample_draft

# These are the release's modules. Today's package has them in other places.
from pith import Client
from pith.ledger import events
from pith.ledger.compaction import compact
from pith.store.local import FileStore
from tests.compatibility.provider import Provider, proxied
from tests.support.drafts import CHINESE, INVENTED, NODES

THINKING = sample_draft().strip()
SESSIONS = ("plain", "Team:A", "refused")
NOW = "2026-03-14T12:00:00+08:00"


class Past(datetime):
    """Dates the ledger on one day in the past, so that no test can pass only because that day is today."""

    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz).replace(year=2026, month=3, day=14)


def fill(client):
    """Returns the rewrite requests whose verdicts were stored."""
    stored = []

    def call(method, path, body=None, **query):
        return client.request(method, path, body=body, query=query)

    def rewrite(expected, session, text, answer=None, **fields):
        request = {"sessionId": session, "text": text, **fields}
        attempts = []
        reply = call("POST", "/v1/rewrite", request | ({"rewriter": "caller"} if answer else {}))
        while reply["status"] == "needs-model":
            attempts.append({"callId": reply["call"]["id"], "model": "scripted", "ms": 1200, **answer})
            reply = call("POST", "/v1/rewrite", request | {"rewriter": "caller", "attempts": attempts})
        assert reply["status"] == expected, reply
        if expected in ("replaced", "kept") and not fields.get("dryRun"):
            stored.append({"sessionId": session, "text": text})
        return reply

    def answer(text):
        return {"text": text, "finish": "stop", "usage": {"inputTokens": 700, "outputTokens": 60}}

    call("PUT", "/v1/presets", {"name": "心声 Notes.md", "text": "Retell it in the first person.\n用第一人称。\n"})
    chains = {"opening": {"ops": [{"op": "extract", "maxChars": 200}]}}
    limits = {"iot-full": {"minChars": 300, "temperature": 0.3}}
    client.update_settings(
        {"chains": chains, "strategies": limits, "life": {"windowHours": 12}, "customText": "Be brief."}
    )
    call("PUT", "/v1/sessions/Team:A/strategy", {"strategy": "chain:opening"})
    call("PUT", "/v1/agent-presets/strategy", {"strategy": "custom:心声 Notes"}, name="写作")

    lost = rewrite("replaced", "plain", THINKING, index=0)
    rewrite("replaced", "plain", CHINESE + " \ud800\x00", index=1)
    rewrite("replaced", "plain", f"Again. {THINKING}", answer(NODES), strategy="iot-full")
    rewrite("kept", "plain", f"Once more. {THINKING}", answer(INVENTED), strategy="iot-full")
    rewrite("failed", "plain", f"And again. {THINKING}", {"errorCode": "RATE_LIMIT"}, strategy="iot-full")
    rewrite("skipped", "plain", "Too short.")
    rewrite("replaced", "plain", f"A trial. {THINKING}", dryRun=True)
    rewrite("replaced", "Team:A", THINKING)
    rewrite("replaced", "refused", THINKING)
    told = [
        {"code": "not-delivered", "sessionId": "plain", "blockId": lost["blockId"]},
        {"code": "signed-block", "sessionId": "plain", "chars": 900},
        {"code": "provider-refused", "sessionId": "refused"},
    ]
    call("POST", "/v1/events", {"events": told})

    happenings = [
        {"id": "tide", "time": "2026-03-14T09:00:00+08:00", "type": "encounter", "title": "A spring tide", "own": 1},
        {"id": "late", "time": "2026-03-13T23:50:00+08:00", "title": "夜雨", "description": "Rain on the roof."},
    ]
    day = {"timezone": "Asia/Shanghai", "world_summary": "A harbour town.", "events": happenings}
    call("PUT", "/v1/life/Town/days/260314", day)
    call("POST", "/v1/life/Town/react", {"eventId": "tide", "feeling": "glad", "action": "Walked the sea wall."})
    return stored


def ask(client, stored):
    """Pairs each request with its reply. The replayed rewrites come last, since they write their events again."""
    paths = ["/v1/settings", "/v1/agent-presets", "/v1/presets?name=心声 Notes", "/v1/sessions", "/v1/ledger"]
    paths += ["/v1/ledger?event=block-kept", "/v1/stats", "/v1/life/Town/days", "/v1/life/Town/days/260314"]
    paths += ["/v1/sessions/plain/originals?q=keepalive 网关"]
    for session in SESSIONS:
        route = f"/v1/sessions/{session}"
        paths += [f"{route}/strategy", f"{route}/originals", f"/v1/stats?sessionId={session}"]
        paths += [f"{route}/originals/{one['blockId']}" for one in client.items(f"{route}/originals")]
    requests = [("GET", path, None) for path in paths]
    receipt = client.request("POST", "/v1/life/Town/context", body={"now": NOW})["receipt"]
    requests += [("POST", "/v1/life/Town/context", {"now": NOW, "receipts": seen}) for seen in ([], [receipt])]
    requests += [("POST", "/v1/rewrite", request | {"strategy": "off"}) for request in stored]
    for method, target, body in requests:
        path, _, query = target.partition("?")
        query = dict([query.split("=")]) if query else {}
        reply = client.request(method, path, query=query, body=body)
        yield {"request": {"method": method, "path": path, "query": query, "body": body}, "reply": reply}


def run_commands():
    for line in ("original --json", "original Team:A --json", "stats --json", "config get chains", "export refused"):
        output = subprocess.run([sys.executable, "-m", "pith", *line.split()], capture_output=True, check=True).stdout
        yield {"arguments": line.split(), "output": json.loads(output)}


def converse(provider, send):
    """Holds five conversations. Gives the last request of each, with the body that the provider got for it."""
    user = {"role": "user", "content": "Why does the export fail?"}

    def hold(name, path, headers, shape, *, earlier=(), refuses=False):
        thinking = f"This is the {name} case.\n\n{THINKING}"
        message = {"role": "assistant", **shape(thinking)}
        chat = {"id": "m", "choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        reply = chat if "chat" in path else {"type": "message", "stop_reason": "end_turn", **message}
        refusal = {"error": {"type": "invalid_request_error", "message": "Invalid signature in thinking block"}}
        messages = [user, *earlier]
        for later in ([], [message, {"role": "user", "content": "Go on."}]):
            messages = messages + later
            request = {"model": "deepseek-chat", "messages": messages}
            provider.answer = lambda got, sent=request: (400, refusal) if refuses and got != sent else (200, reply)
            body = json.dumps(request, indent=1)
            sent = send(path, headers, body)
        assert (sent == body) == refuses, name
        return {"name": name, "request": {"path": path, "headers": headers, "body": body}, "sent": sent}

    def in_field(text):
        return {"content": "Done.", "reasoning_content": text}

    def in_block(text):
        signature = "0b5f1c1e-7a55-4c0e-9d5e-3f1a2b4c6d8e"
        return {"content": [{"type": "thinking", "thinking": text, "signature": signature}]}

    path, older = "/v1/chat/completions", [{"role": "assistant", **in_field(f"Before the proxy. {THINKING}")}, user]
    yield hold("named", path, {"x-pith-session": "team/fix login"}, in_field, earlier=older)
    yield hold("unnamed", path, {}, in_field)
    yield hold("tagged", path, {"x-session-id": "t"}, lambda text: {"content": f"<think>\n{text}\n</think>\nDone."})
    yield hold("anthropic", "/v1/messages", {"x-claude-code-session-id": "c"}, in_block)
    yield hold("refused", path, {"x-pith-session": "r"}, in_field, refuses=True)


def snapshot(home, target, prefix=""):
    """Copies the objects under a prefix. Returns the file and the time of each, by its key in a bucket."""
    store, objects = FileStore(home), {}
    for entry in store.entries(prefix):
        if "/" in entry.key:
            file = store._path(entry.key).relative_to(home)
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(home / file, target / file)
            objects[entry.key] = {"file": f"{target.name}/{file.as_posix()}", "modified": entry.modified}
    return objects


def main(target, scratch):
    def save(name, value):
        text = json.dumps(value, ensure_ascii=False, indent=1) + "\n"
        (target / name).write_bytes(text.encode("utf-8", "backslashreplace"))

    target.mkdir()
    events.datetime = Past

    os.environ["PITH_HOME"] = str(home := scratch / "home")
    with Client() as client:
        stored = fill(client)
        objects = snapshot(home, target / "home")
        shutil.copyfile(home / "table.sqlite", target / "home/table.sqlite")
        commands, answers = list(run_commands()), list(ask(client, stored))
        assert compact(FileStore(home)).events
        save("objects.json", {"home": objects, "compacted": snapshot(home, target / "compacted", "ledger/")})
        save("answers.json", {"routes": answers, "commands": commands})

    # In a home of its own, so that only the proxy's record, and no verdict, can account for what is sent later.
    os.environ["PITH_HOME"] = str(home := scratch / "proxy")
    with Provider() as provider, proxied(provider) as send:
        save("proxy.json", {"upstream": provider.url, "exchanges": list(converse(provider, send))})
    with closing(sqlite3.connect(home / "proxy.sqlite")) as record:
        record.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copyfile(home / "proxy.sqlite", target / "proxy.sqlite")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
