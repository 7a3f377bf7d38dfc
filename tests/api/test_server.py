"""A real pith serve."""

import http.client
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from pith import Client
from tests.support.drafts import NODES
from tests.support.serve import running_serve

pytestmark = pytest.mark.slow


def test_32_sessions_do_not_cross_and_a_slow_model_call_blocks_none(model, served, draft):
    entered, release = threading.Event(), threading.Event()
    model.script(lambda _: entered.set() or (release.wait(60) and NODES))

    def converse(number):
        session, strategy = f"s{number}", ("distill", "off")[number % 2]
        client.request("PUT", f"/v1/sessions/{session}/strategy", body={"strategy": strategy})
        for turn in range(3):
            text = f"{draft} Shard {number}x{turn} is the one that fails."
            reply = client.rewrite(text, session_id=session, index=turn)
            assert (reply.strategy, reply.source, reply.chars_in) == (strategy, "session", len(text))
            if strategy == "distill":
                found = client.original(session, reply.block_id)
                assert (found.original, found.text, found.index) == (text, reply.text, turn)
        return session

    with Client(served.url) as client, ThreadPoolExecutor(33) as pool:
        slow = pool.submit(client.rewrite, draft, strategy="iot-full")
        assert entered.wait(30)
        assert len(set(pool.map(converse, range(32)))) == 32
        assert not slow.done()
        release.set()
        assert slow.result().text == NODES


def test_kill_9_loses_no_acknowledged_original(draft):
    acknowledged, enough = [], threading.Event()

    def send(worker):
        for number in range(10_000):
            text = f"{draft} Part {worker}x{number} was lost."
            if (reply := client.rewrite(text, session_id="s")).status != "replaced":
                return
            acknowledged.append((text, reply))
            if len(acknowledged) >= 30:
                enough.set()

    with running_serve() as server, Client(server.url) as client, ThreadPoolExecutor(6) as pool:
        workers = pool.map(send, range(6))
        assert enough.wait(60)
        server.process.kill()
        list(workers)
    with running_serve() as server, Client(server.url) as client:
        for text, reply in acknowledged:
            assert client.original("s", reply.block_id).original == text
            assert client.rewrite(text, session_id="s", strategy="off").text == reply.text


def test_it_keeps_its_token_private_and_cleans_up(home, pith):
    with running_serve() as server:
        assert os.name != "posix" or (home / "token").stat().st_mode & 0o077 == 0
        assert json.loads((home / "serve.json").read_text())["url"] == server.url
        assert httpx.get(f"{server.url}/v1/settings").status_code == 401
        huge = httpx.post(
            f"{server.url}/v1/rewrite", content=b" " * 10**7, headers={"authorization": f"Bearer {server.token}"}
        )
        assert huge.status_code == 413
        taken = pith("serve", "--port", server.url.rpartition(":")[2])
        assert (taken.code, "--port" in taken.err) == (1, True)
    assert server.token not in "".join(server.log)
    assert not (home / "serve.json").exists()
    with Client() as client:
        assert [event["event"] for event in client.items("/v1/ledger")] == ["disposed", "constructed"]


@pytest.mark.parametrize("session", ["a:b", "会话 1/2"])
def test_any_session_id_makes_the_round_trip(served, draft, session):
    with Client(served.url) as client:
        assert client.original(session, client.rewrite(draft, session_id=session).block_id).original == draft


def test_every_error_is_json_whatever_the_path_or_method(served):
    paths = ["/v1/settings", "/v1/a%0Ab", "/v1/settings%0A/", "*", "//", "/v1/%ff%00", "/v1/ledger/", "/console/%0A"]
    requests = [(method, path, {}) for method in ("TRACE", "PROPFIND", "OPTIONS", "POST") for path in paths]
    upgrade = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    requests.append(("GET", "/v1/socket", upgrade | {"sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ=="}))
    for token in (served.token, "wrong"):
        for method, path, headers in requests:
            with closing(http.client.HTTPConnection(served.url.removeprefix("http://"))) as connection:
                connection.request(method, path, headers=headers | {"authorization": f"Bearer {token}"})
                reply = connection.getresponse()
                assert (reply.status in (401, 404), reply.headers["content-type"]) == (True, "application/json"), path
                assert json.load(reply)["error"]["code"] in ("unauthorized", "no-such-route")
