"""The background process and its hooks, called as an extension calls them."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest

from pith.agents.extension import server, start
from pith.agents.extension.hooks import Hooks
from pith.client import Client
from pith.results.markers import MARKED_ID
from pith.session.options import ProxyOptions
from tests.proxy.rig import eventually, long_log, running_proxy, source_file

ASKER = {"agent": "claude", "session": "s1", "folder": "/shop", "model": "claude-opus-5-6", "recall": "tool"}


class Agent:
    """Holds a history, and stores for each result what the hooks say."""

    def __init__(self, stack):
        self.client, self._stack = stack.enter_context(Client()), stack
        self.messages = [{"role": "user", "content": "Fix the export"}]
        self.restart()

    def restart(self, **options):
        path = start.socket_path().with_name(os.urandom(8).hex())
        self._stack.callback(path.unlink)
        self._stack.enter_context(
            server.serving(start.listen(path), Hooks(self.client, ProxyOptions(**options), set()))
        )
        self._http = self._stack.enter_context(httpx.Client(transport=httpx.HTTPTransport(uds=str(path), verify=False)))

    def ask(self, route, **fields):
        return self._http.post(f"http://localhost/{route}", json=ASKER | {"messages": self.messages} | fields).json()

    def run(self, tool, arguments, text, **fields):
        call = {"type": "tool_use", "id": f"c{len(self.messages)}", "name": tool, "input": arguments}
        thinking = {"type": "thinking", "thinking": "Let me see.", "signature": "E" * 200}
        self.messages.append({"role": "assistant", "content": [thinking, call]})
        text = self.ask("tidy", callId=call["id"], text=text, **fields).get("text", text)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
        self.messages.append({"role": "user", "content": [result]})
        return text

    def work(self, steps=16):
        for number in range(steps):
            self.run("Bash", {"command": f"python report.py {number}"}, source_file(number + 50))


@pytest.fixture
def agent():
    with ExitStack() as stack:
        yield Agent(stack)


def run_tests(agent, number=0, **fields):
    return agent.run("Bash", {"command": f"pytest part{number}"}, long_log(number), **fields)


def test_a_result_is_archived_before_it_is_cut_and_can_be_found_without_its_id(agent):
    [marked] = set(MARKED_ID.findall(run_tests(agent)))
    assert agent.ask("recall", arguments={"id": marked, "lines": 8})["text"] == long_log().splitlines(True)[7]
    assert marked in agent.ask("search", arguments={"query": "test_case_77"})["text"]
    assert marked not in agent.ask("search", arguments={"query": "test_case_77"}, session="other")["text"]
    assert marked in agent.ask("index")["text"]
    assert "12 hex digits" in agent.ask("recall", arguments={"id": 7})["error"]


@pytest.mark.parametrize("query", ["test_case_77 passed", "PASSED  test_case_77", "test_case_77"])
def test_a_search_shows_the_line_that_tells_its_words_apart(agent, query):
    run_tests(agent)
    [line] = [number for number, text in enumerate(long_log().splitlines(), 1) if "test_case_77 " in text]
    found = agent.ask("search", arguments={"query": query})["text"]
    assert (f"around line {line}\n" in found, "test_case_77" in found) == (True, True)


def test_nothing_is_cut_without_the_tool_or_with_a_secret_or_once_switched_off(agent):
    assert run_tests(agent, recall=None) == long_log()
    assert agent.run("Bash", {"command": "cat .env; pytest"}, long_log(1)) == long_log(1)
    assert run_tests(agent, 2) != long_log(2)
    agent.client.update_settings({"results": "off"})
    assert run_tests(agent, 3) == long_log(3)
    agent.client.update_settings({"results": "tidy"})
    assert run_tests(agent, 4) != long_log(4)


def test_a_result_that_the_agent_stores_again_does_not_come_to_refer_to_itself(agent):
    text = agent.run("Read", {"file_path": "a.py"}, source_file())
    assert agent.ask("tidy", callId="c1", text=text) == {}


@pytest.mark.parametrize("restarts", [False, True])
def test_a_compaction_keeps_what_a_later_result_refers_to(agent, restarts):
    agent.run("Read", {"file_path": "old.py"}, source_file(1))
    agent.run("Read", {"file_path": "unused.py"}, source_file(2))
    agent.work()
    assert "same as" in agent.run("Read", {"file_path": "copy.py"}, source_file(1) + "\n# The end.")
    if restarts:
        agent.restart()
    results = agent.ask("compact", trigger="manual")["edit"]["results"]
    assert ("c1" in results, "lines folded" in results["c3"]) == (False, True)
    assert f"c{len(agent.messages) - 2}" not in results


def test_after_the_agents_summary_a_kept_result_no_longer_refers_to_one_that_is_gone(agent):
    for name in ("old", "copy", "pinned"):
        agent.run("Read", {"file_path": f"{name}.py"}, source_file(1) + f"\n# {name}")
    assert agent.ask("index")["edit"]["results"] == {}
    agent.restart()
    edit = agent.ask("index", messages=[agent.messages[0], *agent.messages[3:]], pinned=["c5"])["edit"]
    assert edit["results"] == {"c3": source_file(1) + "\n# copy"}


def test_an_old_call_goes_whole_unless_it_is_pinned_or_its_file_is_in_use(agent):
    written = "Written (file state is current in your context — no need to Read it back)"
    for name in ("gone", "pinned", "used"):
        agent.run("Write", {"file_path": f"/shop/{name}.py", "content": source_file(len(name))}, written)
    agent.work()
    agent.run("Edit", {"file_path": "/shop/used.py", "old_string": "a", "new_string": "b"}, "Edited.")
    edit = agent.ask("compact", trigger="full", pinned=["c3", "c7"])["edit"]
    [(call, note)] = edit["removed"].items()
    assert (call, edit["dropsThinking"], "c7" in edit["results"]) == ("c1", True, False)
    assert ("Write on /shop/gone.py" in note, note.endswith("Its result: Written")) == (True, True)
    assert source_file(4) in agent.ask("recall", arguments={"id": MARKED_ID.search(note)[1]})["text"]


def test_an_edit_stays_while_its_file_is_named_and_has_not_been_read_again(agent):
    for name in ("tested", "reread", "skimmed"):
        agent.run("Write", {"file_path": f"/shop/{name}.py", "content": source_file(len(name))}, "Written.")
    agent.run("Read", {"file_path": "/shop/only_run.py"}, source_file(1))
    agent.work()
    agent.run("Bash", {"command": "pytest tested.py only_run.py"}, "2 passed")
    agent.run("Read", {"file_path": "/shop/reread.py"}, source_file(6))
    agent.run("Read", {"file_path": "/shop/skimmed.py", "offset": 40}, source_file(7, 5))
    edit = agent.ask("compact", trigger="manual")["edit"]
    assert (list(edit["removed"]), "lines folded" in edit["results"]["c7"]) == (["c3"], True)


def test_an_old_note_keeps_its_outline_only_where_the_result_cannot_be_had_again(agent):
    report = "\n".join(f"## Finding {number}\n" + f"Part {number} of the export is slow. " * 20 for number in range(9))
    agent.run("Agent", {"prompt": "Find why the export is slow"}, report)
    agent.run("Read", {"file_path": "old.py"}, source_file(1))
    agent.work()
    results = agent.ask("compact", trigger="manual")["edit"]["results"]
    assert ("Finding 3" in results["c1"], "\n" in results["c3"]) == (True, False)


def test_a_forecast_stores_nothing_and_tidy_starts_no_compaction(agent):
    agent.work()
    assert agent.ask("compact", trigger="expired", forecast=True)["edit"]
    assert agent.ask("index") == {}
    agent.client.update_settings({"results": "tidy"})
    assert [bool(agent.ask("compact", trigger=one)) for one in ("turn", "expired", "manual")] == [False, False, True]


@pytest.mark.parametrize(
    ("idle", "for_an_hour", "compacts"),
    [(200, False, False), (400, False, True), (400, True, False), (4000, True, True)],
)
def test_a_pause_starts_a_compaction_only_once_the_cache_has_expired(agent, idle, for_an_hour, compacts):
    agent.work(8)
    assert bool(agent.ask("compact", trigger="turn", idleSeconds=idle, cachesForAnHour=for_an_hour)) == compacts


@pytest.mark.slow
def test_the_work_is_left_to_the_users_own_proxy_for_as_long_as_it_runs(agent):
    with running_proxy("http://127.0.0.1:1") as proxy:
        for url in (proxy.url, proxy.url.replace("127.0.0.1", "localhost") + "/v1"):
            assert run_tests(agent, baseUrl=url) == long_log()
            assert "pith proxy" in agent.ask("usage", usage={"input": 9000}, baseUrl=url)["status"]
        assert agent.client.request("GET", "/v1/stats")["money"] is None
        assert run_tests(agent, 1, baseUrl="http://127.0.0.1:1") != long_log(1)
        proxy.process.kill()
        proxy.process.wait()
        assert run_tests(agent, 2, baseUrl=proxy.url) != long_log(2)


def test_a_compaction_that_frees_too_little_is_left_to_the_agent(agent):
    agent.work(3)
    assert agent.ask("compact", trigger="full") == {}


def test_a_compaction_as_one_text_has_every_word_and_changes_nothing_after_it(agent):
    agent.work()
    reply = agent.ask("compact", trigger="manual", asText=21, model="deepseek-v4-pro")
    assert (len(reply["edit"]["results"]), reply["edit"]["dropsThinking"]) == (10, False)
    assert ("Fix the export" in reply["text"], reply["text"].count("lines folded")) == (True, 10)


@pytest.mark.parametrize(("trigger", "is_a_saving"), [("expired", True), ("manual", False)])
def test_only_a_compaction_that_pith_started_counts_as_a_saving(agent, pith, trigger, is_a_saving):
    agent.work()
    results = agent.ask("compact", trigger=trigger)["edit"]["results"]
    for message in agent.messages[2::2]:
        [result] = message["content"]
        result["content"] = results.get(result["tool_use_id"], result["content"])
    status = agent.ask("usage", usage={"input": 20_000, "written": 20_000}, quotas={"five_hour": 23.4})["status"]
    assert (status.startswith("context 20k"), "saved 0.0k" in status) == (True, not is_a_saving)
    assert status.endswith("5h quota 23% used")
    [project] = json.loads(pith("stats", "--json").out)["projects"]
    assert (project["agent"], project["folder"], project["money"]["folds"]) == ("claude", "/shop", is_a_saving)
    assert "/shop" in pith("stats").out


def test_a_compaction_of_a_warm_cache_is_charged_to_pith(agent):
    agent.work(30)
    agent.ask("usage", usage={"input": 60_000, "written": 60_000})
    results = agent.ask("compact", trigger="turn")["edit"]["results"]
    for message in agent.messages[2::2]:
        [result] = message["content"]
        result["content"] = results.get(result["tool_use_id"], result["content"])
    agent.ask("usage", usage={"input": 20_000, "cached": 8000, "written": 12_000})
    assert agent.client.request("GET", "/v1/stats")["money"]["cacheLost"] > 9000


def test_a_dry_run_changes_nothing_and_counts_what_it_would_have(agent):
    agent.restart(dry_run=True)
    assert run_tests(agent) == long_log()
    agent.ask("usage", usage={"input": 9000})
    assert agent.client.request("GET", "/v1/stats")["dryRun"]["resultsRemoved"] > 2000


def test_a_fork_keeps_its_originals_when_its_parent_is_forgotten(agent, pith):
    marked = MARKED_ID.search(run_tests(agent))[1]
    run_tests(agent, 1, session="fork")
    pith("forget", "s1", "--yes")
    assert agent.client.recall(marked).session_id == "fork"


@pytest.mark.slow
def test_the_background_process_starts_once_for_this_user_alone_and_ends_with_its_socket(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    command = [sys.executable, "-m", start.__name__]
    [path] = {subprocess.check_output(command, text=True).strip() for _ in range(2)}
    assert os.stat(os.path.dirname(path)).st_mode & 0o077 == 0
    with httpx.Client(transport=httpx.HTTPTransport(uds=path), timeout=60) as http:
        assert http.post("http://localhost/start", json=ASKER).json() == {}
        assert "run pith install" in http.post("http://localhost/tidy", json=ASKER).json()["error"]
    [process] = [one for one in psutil.process_iter() if is_serving(one, path)]
    os.unlink(path)
    eventually(lambda: not is_serving(process, path))


def is_serving(process, path):
    try:
        return server.__name__ in process.cmdline() and any(
            one.laddr == path for one in process.net_connections("unix")
        )
    except psutil.Error:
        return False


def test_an_idle_background_process_ends(tmp_path, monkeypatch):
    path = start.socket_path().with_name(os.urandom(8).hex())
    monkeypatch.setattr(sys, "argv", ["server", str(start.listen(path).detach())])
    monkeypatch.setattr(server, "IDLE_SECONDS", 0)
    monkeypatch.setenv("HOME", str(tmp_path))
    server.main()
    with socket.socket(socket.AF_UNIX) as probe, pytest.raises(FileNotFoundError):
        probe.connect(str(path))


def test_a_folder_that_others_can_enter_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", ".")
    monkeypatch.chdir(tmp_path)
    start.socket_path().parent.chmod(0o755)
    with pytest.raises(PermissionError, match="not this user's alone"):
        start.start()
