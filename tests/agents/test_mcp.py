"""`pith mcp`, through the SDK's client."""

import asyncio
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import mcp
import pytest

from pith.client import Client
from pith.mcp import TOOLS, build_server
from pith.results.markers import short_id
from tests.support.life import day, event, reactions, read_file, write_day

LOG = "".join(f"compiled module {number} of 300\n" for number in range(1, 301))


def call(server, *calls):
    """Gives the names of the tools, and each call's text and whether it is an error."""

    async def talk():
        async with mcp.Client(server) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            results = [await client.call_tool(*one) for one in calls]
        return names, [(result.content[0].text, result.is_error) for result in results]

    return asyncio.run(talk())


def shortened_log(log=LOG, session="s"):
    with Client() as client:
        reply = client.request(
            "POST",
            "/v1/archive",
            body={"sessionId": session, "results": [{"original": log, "sent": "cut"}]},
        )
    assert reply["stored"]
    return short_id(log)


@pytest.mark.slow
def test_the_command_serves_an_original_over_standard_streams():
    id, broken = shortened_log(), shortened_log("half an emoji: \ud83d")
    arguments = ["-m", "pith", "mcp", "--only", "pith_recall"]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    names, answers = call(server, ("pith_recall", {"id": broken}), ("pith_recall", {"id": id}))
    assert (names, answers) == (["pith_recall"], [("half an emoji: \ufffd", False), (LOG, False)])


def test_only_tools_are_declared(tmp_path):
    declared = build_server(tmp_path).create_initialization_options().capabilities
    assert (bool(declared.tools), declared.resources, declared.prompts) == (True, None, None)


def test_a_recall_says_nothing_of_a_ledger_that_it_cannot_write(pith, caplog):
    id = shortened_log()
    ledger = Path(os.environ["PITH_HOME"], "ledger")
    shutil.rmtree(ledger)
    ledger.touch()
    ended = pith("recall", id)
    assert (ended.out, ended.err, caplog.text) == (LOG, "", "")


def test_a_search_finds_the_id_and_a_recall_takes_a_part(tmp_path):
    id = shortened_log()
    names, [found, missed, lines, matches] = call(
        build_server(tmp_path, all_projects=True),
        ("pith_search", {"query": "module 150"}),
        ("pith_search", {"query": "module 150", "session": "another"}),
        ("pith_recall", {"id": id, "lines": "2-3"}),
        ("pith_recall", {"id": id, "grep": "module 150 ", "lines": None}),
    )
    assert names == list(TOOLS)
    assert id in found[0]
    assert id not in missed[0]
    assert lines[0].startswith("compiled module 2 of 300\ncompiled module 3 of 300\n")
    assert matches[0].startswith("150:compiled module 150 of 300")


def test_a_search_sees_only_its_own_project(tmp_path):
    ids = {name: shortened_log(f"the plan of {name}", name) for name in ("mine", "theirs", "unplaced")}
    events = [{"code": "session", "sessionId": name, "folder": str(tmp_path / name)} for name in ("mine", "theirs")]
    with Client() as client:
        client.request("POST", "/v1/events", body={"events": events})
    searches = [("pith_search", {"query": "plan"}), ("pith_search", {"session": "theirs"})]
    _, [(found, _), (named, _)] = call(build_server(tmp_path / "mine"), *searches)
    assert [id in found + named for id in ids.values()] == [True, False, False]
    assert "--all-projects" in named


def test_a_failure_reaches_the_model_with_its_cause(tmp_path, monkeypatch):
    _, [unknown, wrong] = call(build_server(tmp_path), ("pith_recall", {"id": "0" * 12}), ("pith_recall", {"id": "x"}))
    assert (unknown[1], "0" * 12 in unknown[0]) == (True, True)
    assert (wrong[1], "12" in wrong[0]) == (True, True)
    monkeypatch.setenv("PITH_URL", "nowhere")
    _, [(text, is_error)] = call(build_server(tmp_path), ("pith_search", {}))
    assert (is_error, "PITH_URL" in text) == (True, True)


def test_the_snapshot_is_that_of_pith_device(tmp_path, pith):
    pith("config", "set", "device.fields", '["os", "arch"]')
    _, [(text, _)] = call(build_server(tmp_path), ("device_snapshot", {}))
    assert text.strip() == pith("device").out.strip() != ""
    pith("config", "set", "device.enabled", "false")
    assert call(build_server(tmp_path), ("device_snapshot", {}))[1] == [
        ("No snapshot: device.enabled is false.", False)
    ]


def test_a_reaction_to_the_notice_reaches_the_days_file(tmp_path):
    then = datetime.now(UTC) - timedelta(minutes=5)
    file = write_day(tmp_path, f"{then:%y%m%d}", day(event(time=then.isoformat()), timezone="UTC"))
    _, [first, news, again, reacted, unknown] = call(
        build_server(tmp_path),
        ("life_notice", {}),
        ("life_notice", {"only_news": True}),
        ("life_notice", {}),
        ("life_react", {"eventId": "e1", "feeling": "Glad"}),
        ("life_react", {"eventId": "e2", "feeling": "Glad"}),
    )
    assert ["Title e1" in text for text, _ in (first, news, again)] == [True, False, True]
    assert [reacted[1], unknown[1]] == [False, True]
    assert reactions(read_file(file)) == {"e1": "Glad"}


def test_an_unknown_tool_is_refused(pith):
    ended = pith("mcp", "--only", "recall")
    assert (ended.code, "no tool recall; choose from pith_recall" in ended.err) == (1, True)
