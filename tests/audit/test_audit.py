"""pith audit, on logs whose bill can be worked out by hand."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from pith.audit import scan
from pith.billing.prices import find_prices
from tests.audit.logs import HIT, HOUR, OUTPUT, START, WRITE, claude, save, step
from tests.proxy.rig import long_log
from tests.support import formats


def test_each_part_of_the_bill_has_its_cause(user, audit):
    compaction = [{"type": "system", "subtype": "compact_boundary"}]
    first = step("a", 0, 0, 10_000, tool="Read", result="x" * 90_000), step("b", 1, 10_000, 20_000)
    later = step("d", 22, 10_000, 5000), step("e", 23, 0, 16_000, model="claude-sonnet-4-0")
    claude(
        user,
        "s",
        *first,
        step("c", 21, 0, 31_000),
        compaction,
        *later,
        step("f", 24, 16_000, 0, model="claude-sonnet-4-0"),
    )
    report = audit("--no-advice")
    expected = {"fixedPrompt": 30_000 * HIT, "history": 6000 * HIT, "newInput": 32_000 * WRITE, "output": 600 * OUTPUT}
    assert report["parts"] == pytest.approx(expected | {"expired": 30_000 * WRITE, "otherMisses": 20_000 * WRITE})
    assert report["misses"] == pytest.approx({"change of model": 15_000 * WRITE, "compaction": 5000 * WRITE})
    assert (report["requests"], list(report["tools"])) == (6, ["Bash"])


@pytest.mark.parametrize(
    ("said", "version", "cause"),
    [
        ([{"type": "text", "text": "[Request interrupted by user]"}], "2.1", "interruption"),
        ("<command-name>/exit</command-name>", "2.1", "restart"),
        ("<command-name>/mcp</command-name>", "2.1", "change of tools"),
        ("Go on", "2.2", "update of the agent"),
        ([{"type": "text", "text": "What does [Request interrupted mean?"}, {"type": "image"}], "2.1", "unknown"),
    ],
)
def test_a_miss_is_named_by_what_came_just_before_it(user, audit, said, version, cause):
    prompt = [{"type": "user", "version": version, "message": {"role": "user", "content": said}}]
    first = step("a", 0, 0, 10_000, version="2.1")
    claude(user, "s", first, prompt, step("b", 1, 4000, 7000, version=version), step("c", 2, 10_000, 1000))
    expected = {cause: 6000 * WRITE} | {"unknown": (1000 + 6000 * (cause == "unknown")) * WRITE}
    assert audit("--no-advice")["misses"] == pytest.approx(expected)


def test_a_change_of_effort_is_a_cause(user, audit):
    claude(user, "s", step("a", 0, 0, 10_000, effort="low"), step("b", 1, 4000, 7000, effort="high"))
    assert audit("--no-advice")["misses"] == pytest.approx({"change of effort": 6000 * WRITE})


@pytest.mark.parametrize("parallel", [False, True])
def test_a_copied_request_counts_once_and_a_sub_agents_counts_too(user, audit, monkeypatch, parallel):
    monkeypatch.setattr(scan.workers.__wrapped__, "__defaults__", (0 if parallel else 10**9,))
    claude(user, "parent", step("a", 0, 0, 1000))
    claude(user, "fork", step("a", 0, 0, 1000), step("b", 1, 1000, 500), end='{"type": "assistant", "mess')
    claude(user, "parent/subagents/agent-1", step("c", 9, 0, 700, isSidechain=True, agentId="1"))
    report = audit("--no-advice")
    assert (report["requests"], report["skipped"], report["parts"]["expired"]) == (3, [], 0)
    assert report["cost"] == pytest.approx(2200 * WRITE + 1000 * HIT + 300 * OUTPUT)


@pytest.mark.parametrize(
    ("hour", "pause", "setting", "saves"),
    [
        (False, 20, "1h", 4 * 50_000 * WRITE - 50_000 * HOUR - 3 * 50_000 * HIT),
        (True, 1, "5m", 50_000 * (HOUR - WRITE)),
        (False, 1, None, 0),
        (True, 20, None, 0),
    ],
)
def test_the_cheaper_lifetime_may_be_the_shorter_one(user, audit, pith, hour, pause, setting, saves):
    hits = [0, *[50_000 * (hour or pause < 5)] * 3]
    claude(user, "s", *(step(f"n{n}", n * pause, hit, 50_000 - hit, hour=hour) for n, hit in enumerate(hits)))
    advice = [(f'"promptCacheTtl": "{setting}"' in one["how"], one["saves"]) for one in audit()["advice"]]
    assert advice == [(True, pytest.approx(saves))] * bool(setting)
    assert ("Nothing is worth changing" in pith("audit").out) == (not setting)


def test_savings_are_ranked_and_do_not_simply_add_up_and_unused_servers_are_named(user, audit, pith, tmp_path):
    steps = [step(f"n{n}", 20 * n, 0, 9000 + 3600 * n, result=long_log(n)) for n in range(6)]
    claude(user, "s", *steps, step("x", 101, 27_000, 3600, tool="mcp__my_db__query<b>", result="private text"))
    (user / ".claude.json").write_text(json.dumps({"mcpServers": {"my-db": {}, "idle one": {}}}))
    report = audit("--html", tmp_path / "audit.html")
    first, second, servers = report["advice"]
    assert "pith install claude" in (first["how"], second["how"])
    assert first["saves"] > second["saves"] > 0
    assert first["saves"] < report["savesTogether"] < first["saves"] + second["saves"]
    assert servers["how"] == "claude mcp remove 'idle one'"
    html, text = (tmp_path / "audit.html").read_text(), pith("audit").out
    assert ("<svg" in html, "private" in html, "<script" in html, "query<b>" in html) == (True, False, False, False)
    assert ("list prices" in text, len(text.splitlines()) < 40) == (True, True)
    pith("audit", "--no-advice", "--html", tmp_path / "audit.html")
    assert "worth changing" not in (tmp_path / "audit.html").read_text()
    pith("install", "claude")
    assert "pith install" not in pith("audit").out


def test_a_tool_that_was_never_called_costs_its_size_in_each_request(user, audit):
    sizes = {"Workflow": 8000, "Agent": 4000, "Write": 4000, "Monitor": 400, "mcp__idle__ask": 2000}
    sizes |= {"mcp__pith__pith_recall": 4000}
    tools = [
        {"name": name, "description": "Not sent twice.", "schema": "x" * (size - 2)} for name, size in sizes.items()
    ]
    snapshots = [{"type": "prompt_snapshot"}, {"type": "prompt_snapshot", "tools": tools}, {"tools": ["Bash"]}]
    rows = [{"type": "attachment", "attachment": one} for one in snapshots]
    claude(user, "s", step("a", 0, 0, 10_000), rows, step("b", 1, 10_000, 0), step("c", 2, 10_000, 0))
    claude(user, "older", step("d", 3, 0, 10_000, tool="Agent"))
    (user / ".claude.json").write_text(json.dumps({"mcpServers": {"idle": {}}}))
    report = audit()
    tools, servers = report["advice"]
    assert tools["how"].startswith('Add "Workflow", "Monitor" to "deny"')
    assert [tools["saves"], servers["saves"]] == pytest.approx([size * (WRITE + 2 * HIT) for size in (2100, 500)])
    assert (report["savesTogether"], report["skipped"]) == (pytest.approx(tools["saves"] + servers["saves"]), [])
    assert audit("--project", "shop")["advice"] == []


def test_a_longer_lifetime_is_no_gain_where_a_compaction_after_the_pause_saves_more(user, audit, pith):
    def turn(name, minute):
        said = {"timestamp": (START + timedelta(minutes=minute)).isoformat(), "sessionId": "s"}
        yield {"type": "assistant", "uuid": f"{name}a", "message": {"role": "assistant", "content": "Done."}, **said}
        yield {"type": "user", "uuid": f"{name}u", "message": {"role": "user", "content": "Go on."}, **said}

    outputs = ["\n".join(f"row {n}-{row} holds {row * 7919 % 1009}" for row in range(700)) for n in range(8)]
    work = [step(f"n{n}", n, 7000 * n, 7000, result=text) for n, text in enumerate(outputs)]
    work += [step(f"m{n}", 8 + n, 63_000 if n else 56_000, 0 if n else 7000) for n in range(3)]
    after = [step("p", 30, 0, 63_000), *(step(f"q{n}", 31 + n, 63_000, 0) for n in range(2))]
    claude(user, "s", *work, turn("t", 11), *after)
    report = audit()
    install, lifetime = report["advice"]
    assert (install["how"], "only without Pith" in lifetime["what"]) == ("pith install claude", True)
    assert report["savesTogether"] == install["saves"] > lifetime["saves"] > 0


def test_a_log_whose_lines_end_in_carriage_returns_is_named(user, audit):
    claude(user, "s", step("a", 0, 0, 1000))
    log = next(user.rglob("s.jsonl"))
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r"))
    [problem] = audit()["skipped"]
    assert "s.jsonl: not a log" in problem


def test_a_model_with_no_price_is_given_in_tokens_only(user, audit, pith):
    claude(user, "s", step("a", 0, 0, 1000), step("b", 1, 0, 7000, model="our-own-model"))
    report = audit()
    assert (report["requests"], report["cost"]) == (2, pytest.approx(1000 * WRITE + 100 * OUTPUT))
    assert "our-own-model: 7,000 tokens in" in pith("audit").out


def test_options_narrow_it_and_a_bad_log_is_named(user, audit, pith):
    claude(user, "s", step("old", -60 * 24 * 40, 0, 1000), step("a", 0, 0, 1000, result="half a pair \ud83d"))
    claude(user, "other", step("b", 0, 0, 1000, cwd="/shopping"))
    claude(user, "bad", end="not a log\n")
    counts = [
        audit(*options)["requests"]
        for options in ([], ["--since", "90d"], ["--project", "/shop"], ["--project", "SHOP"])
    ]
    assert counts == [2, 3, 1, 2]
    assert "bad.jsonl: not a log of Claude Code" in pith("audit").err
    assert "Pith looked in" in pith("audit", "--agent", "codex").err
    assert "is not one of claude" in pith("audit", "--agent", "cursor").err


def opencode_store(path):
    path.parent.mkdir(parents=True)
    export = formats.opencode()
    export = export[0] if isinstance(export, list) else export
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("PRAGMA journal_mode = WAL")
        store.execute("CREATE TABLE session (id, parent_id, title, version, directory)")
        store.execute("CREATE TABLE message (id, session_id, time_created, time_updated, data)")
        store.execute("CREATE TABLE part (id, message_id, session_id, data)")
        store.execute("INSERT INTO session VALUES ('ses', NULL, 'A title', '1.19.5', '/shop')")
        for at, message in enumerate(export["messages"]):
            row = (f"m{at}", at, START.timestamp() * 1000, json.dumps(message["info"]))
            store.execute("INSERT INTO message VALUES (?, 'ses', ?, ?, ?)", row)
            parts = [(number, f"m{at}", json.dumps(part)) for number, part in enumerate(message["parts"])]
            store.executemany("INSERT INTO part VALUES (?, ?, 'ses', ?)", parts)


def test_every_agents_logs_are_found_and_left_as_they_are(user, audit, pith, monkeypatch, tmp_path):
    monkeypatch.setenv("CODEX_HOME", str(user / "elsewhere"))
    save(user / "elsewhere/sessions/2026/01/01/rollout.jsonl", formats.codex())
    save(user / ".pi/agent/sessions/--shop--/a.jsonl", formats.pi())
    save(user / ".qwen/projects/shop/chats/a.jsonl", formats.qwen())
    save(user / ".gemini/tmp/shop/chats/session-a.jsonl", formats.gemini_log())
    save(user / ".dsh/sessions/shop/a/session.v4.jsonl", formats.dsh())
    opencode_store(user / ".local/share/opencode/opencode.db")
    before = {path: path.stat().st_mtime_ns for path in user.rglob("*")}
    report = audit("--since", "1970-01-01")
    found = {one["name"]: (one["requests"], one["input"]) for one in report["agents"]}
    assert found == dict.fromkeys(["codex", "pi", "qwen", "gemini", "dsh", "opencode"], (2, 2100))
    prices = find_prices(formats.MODEL)
    assert report["cost"] == pytest.approx(6 * (1200 * prices.miss + 900 * prices.hit + 50 * prices.output) / 1e6)
    assert json.loads(pith("replay", "--json").out)["terms"]["results"] == "fold"
    assert json.loads(pith("analyze", "--json", user / ".local").out)["total"]["steps"] == 2
    assert {path: path.stat().st_mtime_ns for path in user.rglob("*")} == before


def test_replay_reads_a_folder_with_a_cursor_transcript_and_names_what_it_skips(pith, tmp_path):
    rows = [
        {"role": role, "message": {"content": [{"type": "text", "text": "Hello"}]}} for role in ("user", "assistant")
    ]
    save(tmp_path / "logs/deep/cursor.jsonl", rows * 2)
    (tmp_path / "logs/broken.jsonl").write_text("{{{")
    ended = pith("replay", "--json", tmp_path / "logs")
    [session] = json.loads(ended.out)["sessions"]
    assert (ended.code, session["format"], session["steps"], "broken.jsonl" in ended.err) == (0, "cursor", 2, True)
    assert "no log of any agent" in pith("analyze").err
