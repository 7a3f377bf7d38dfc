"""Commands use the pith serve of their home while it runs, and nothing that only looks like it."""

import json
import os

import pytest

from pith import PithError
from pith.client import checking_client, command_client
from tests.support.drafts import NODES
from tests.support.loopback import Handler, Server
from tests.support.serve import running_serve

pytestmark = pytest.mark.slow


def test_a_client_follows_the_server_as_it_starts_and_dies(model, monkeypatch, draft):
    def reason(number):
        return client.rewrite(f"{draft} Run {number}.", strategy="iot-full").reason

    model.script(NODES)
    # Only the server is given a rewriter, so an answer shows who made it.
    monkeypatch.delenv("PITH_REWRITER_URL")
    with command_client() as client:
        assert reason(1) == "no-route"
        monkeypatch.setenv("PITH_REWRITER_URL", model.url)
        with running_serve() as server:
            assert reason(2) is None
            assert checking_client().url == server.url
            server.process.kill()
            server.process.wait()
            assert reason(3) == "no-route"
            assert client.rewrite(draft).status == "replaced"


def test_a_command_with_a_rewriter_of_its_own_keeps_it(request, pith, draft):
    with running_serve() as server:
        request.getfixturevalue("model").script(NODES)
        assert pith("rewrite", "--strategy", "iot-full", stdin=draft.encode()).out.strip() == NODES
        assert checking_client().url == server.url


def test_a_server_with_another_token_stops_no_command_and_passes_no_check(monkeypatch, pith):
    monkeypatch.setenv("PITH_TOKEN", "only-in-the-first-terminal")
    with running_serve():
        monkeypatch.delenv("PITH_TOKEN")
        assert pith("config", "get", "strategy").out.strip() == '"distill"'
        with pytest.raises(PithError, match="PITH_TOKEN"), checking_client() as client:
            client.self_test()


def test_a_stale_address_gets_no_request_and_breaks_nothing(home, pith):
    asked = []

    class Stranger(Handler):
        def do_GET(self):
            asked.append(self.path)
            self.reply(200, {})

    with Server(Stranger) as stranger:
        home.mkdir()
        (home / "token").write_text("local\n")
        (home / f".serve-{stranger.server_port}.lock").touch()
        stale = json.dumps({"v": 1, "url": stranger.url, "pid": os.getpid()})
        for content in (stale, stale[:20], "", "[]", "null", '{"url": 5}'):
            (home / "serve.json").write_text(content)
            assert pith("config", "get", "strategy").out.strip() == '"distill"'
            assert checking_client().url is None
    assert asked == []
