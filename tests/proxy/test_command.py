import os
import signal
import sqlite3
import stat
from contextlib import closing

import httpx
import psutil
import pytest

from pith.session.database import FILE, VERSION
from tests.proxy.provider import CHAT, Answer, answer_with, assistant, encode, refusal, user
from tests.proxy.rig import plain_client, running_proxy

KEY = "sk-do-not-keep-me"


def test_the_command_listens_on_loopback_and_keeps_no_key_and_logs_no_text(provider, home, text):
    provider.script(answer_with(assistant(text), stream=True), refusal(), Answer(), Answer([b"{", None]))
    headers = {"authorization": f"Bearer {KEY}", "x-api-key": KEY}
    with running_proxy(f"{provider.url}/{KEY}") as proxy, plain_client() as http:
        sockets = psutil.Process(proxy.process.pid).net_connections()
        assert [found.laddr.ip for found in sockets if found.status == "LISTEN"] == ["127.0.0.1"]
        url = f"{proxy.url}{CHAT}?key={KEY}"
        for history in ([user()], [user(), assistant(text)]):
            http.post(url, json={"messages": history}, headers=headers).raise_for_status()
        with pytest.raises(httpx.RemoteProtocolError):
            http.post(url, json={"messages": []}, headers=headers)
        proxy.process.send_signal(signal.SIGINT)
        assert proxy.process.wait(30) == 0

    assert provider.last.path == f"/{KEY}{CHAT}?key={KEY}"
    log = "".join(proxy.log)
    assert "stays with its originals" in log
    assert not any(secret in log for secret in (KEY, "NAT gateway", "Traceback"))
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert os.name != "posix" or stat.S_IMODE((home / FILE).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["api.deepseek.com"], "must be a base URL"),
        (["ftp://127.0.0.1"], "must be a base URL"),
        (["http://127.0.0.1:port"], "must be a base URL"),
        ([f"http://me:{KEY}@127.0.0.1:1"], "no user name"),
        ([f"http://127.0.0.1:1?key={KEY}"], "query"),
        (["http://127.0.0.1:1/v1/chat/completions"], "without /chat/completions"),
        (["http://localhost:7485"], "the proxy's own"),
        (["http://127.0.0.1:1", "--wait", "nan"], "--wait"),
    ],
)
def test_bad_options_are_named(pith, arguments, cause):
    result = pith("proxy", "--upstream", *arguments)
    assert result.code == 1
    assert cause in result.err
    assert KEY not in result.err


def test_a_port_in_use_is_named(pith, provider):
    result = pith("proxy", "--upstream", "http://127.0.0.1:1", "--port", provider.server_port)
    assert (result.code, "choose another with --port" in result.err) == (1, True)


@pytest.mark.parametrize("cause", ["later release", "move a damaged file away"])
@pytest.mark.slow
def test_a_record_that_cannot_be_read_is_left_alone_and_requests_are_passed_on(provider, home, text, cause):
    home.mkdir()
    path = home / FILE
    if cause == "later release":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {VERSION + 1}")
    else:
        path.write_bytes(b"not a database" * 99)
    before, body = path.read_bytes(), encode({"messages": [user(), assistant(text), user()]})
    with running_proxy(provider.url) as proxy, plain_client() as http:
        assert http.post(f"{proxy.url}{CHAT}", content=body).status_code == 200
    assert (provider.last.content, path.read_bytes()) == (body, before)
    assert cause in "".join(proxy.log)


@pytest.mark.parametrize(("name", "value"), [("ALL_PROXY", f"ftp://me:{KEY}@127.0.0.1:1"), ("SSL_CERT_FILE", "none")])
def test_a_network_variable_that_cannot_be_used_is_named(pith, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    result = pith("proxy", "--upstream", "https://provider.invalid", "--port", 0)
    assert (result.code, name in result.err, KEY in result.err) == (1, True, False)
