"""pith forget, beside a running proxy."""

import sqlite3
import time
from contextlib import ExitStack, closing

import pytest

from pith.base.ids import block_id
from pith.schema.events import timestamp
from pith.session.database import FILE
from tests.proxy.provider import CHAT, SIGNATURE, Answer, Provider, assistant, history_in, refusal, thinking
from tests.proxy.rig import SteeredService, eventually, long_draft, long_log
from tests.support.secrets import TOKEN
from tests.support.serve import running_serve

pytestmark = pytest.mark.slow

SESSION = "my-private-session"
MINE, OTHER = {"x-pith-session": SESSION}, {"x-pith-session": "other"}


def stored(home):
    return b"".join(path.read_bytes() for path in home.glob(f"{FILE}*"))


@pytest.fixture
def rewrite(rig, home, text):
    sent = rig.round_trip(assistant(text), headers=MINE)["reasoning_content"].encode()
    assert sent in stored(home)
    return sent


def test_the_file_keeps_no_byte_of_the_session_and_all_of_another(rig, provider, pith, home, text, rewrite):
    other = assistant(long_draft(1).replace("NAT gateway", "firewall"))
    kept = rig.round_trip(other, headers=OTHER)
    # A refusal and a report, under a second upstream.
    with Provider() as rig.provider:
        rig.start()
        rig.receive(assistant(content=[thinking(text, SIGNATURE)]), "/v1/messages", headers=MINE)
        rig.receive(assistant(long_draft(2)), headers=MINE)
        rig.provider.script(refusal(), Answer())
        rig.resend(assistant(long_draft(2)), headers=MINE)
        eventually(lambda: rig.service.events("rewrites-refused"))
        result = pith("forget", SESSION, "--yes")
        assert "deleted 2 originals, 2 rewrites in the record of this machine's proxy." in result.out
        assert rewrite not in stored(home)
        assert SESSION.encode() not in stored(home)
    rig.provider = provider
    rig.start()
    assert rig.resend(other, headers=OTHER) == [kept] != [other]
    assert rig.resend(assistant(text), headers=MINE) == [assistant(text)]


@pytest.mark.parametrize("headers", [{}, {"x-pith-session": "会话 1".encode()}], ids=["unnamed", "hashed"])
def test_a_session_is_forgotten_under_the_name_that_its_user_knows(rig, pith, home, text, headers):
    sent = rig.round_trip(assistant(text), headers=headers)["reasoning_content"]
    [listed] = rig.service.items("/v1/sessions")
    assert "1 rewrite in" in pith("forget", "会话 1" if headers else listed["sessionId"], "--yes").out
    assert sent.encode() not in stored(home)


def test_a_rewrite_that_is_under_way_does_not_come_back_into_the_record(rig, pith, home, text):
    release = rig.service.hold()
    rig.receive(assistant(text), headers=MINE)
    eventually(lambda: rig.service.asked)
    assert pith("forget", SESSION, "--yes").code == 0
    release.set()
    assert rig.resend(assistant(text), headers=OTHER) == [assistant(text)]
    assert SESSION.encode() not in stored(home)


def test_the_record_is_cleared_even_if_the_service_fails(pith, home, rewrite, monkeypatch):
    with Provider(refusal(503)) as service:
        monkeypatch.setenv("PITH_URL", service.url)
        result = pith("forget", SESSION, "--yes")
    assert result.code == 1
    assert "Deleted 1 rewrite" in result.err
    assert "originals may remain" in result.err
    assert rewrite not in stored(home)


def test_copies_that_a_reader_holds_in_the_log_are_not_called_deleted(pith, home, rewrite, monkeypatch):
    monkeypatch.setattr("pith.store.proxy_file._BUSY_SECONDS", 0.5)
    with closing(sqlite3.connect(home / FILE, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM blocks").fetchall()
        result = pith("forget", SESSION, "--yes")
    assert result.code == 1
    assert "The originals are deleted; run this again" in result.err
    assert pith("forget", SESSION, "--yes").code == 0
    assert rewrite not in stored(home)


def test_no_record_is_made_where_no_proxy_ran(pith, home):
    assert pith("forget", SESSION, "--yes").code == 0
    assert not (home / FILE).exists()


@pytest.mark.parametrize("route", [("DELETE", f"/v1/sessions/{SESSION}", None), ("POST", "/v1/forget", {"all": True})])
def test_the_routes_clear_the_record_of_their_home_too(rig, home, rewrite, route):
    method, path, body = route
    assert rig.service.request(method, path, body=body)["proxyRewrites"] == 1
    assert not any(b"NAT gateway" in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("by_age", [False, True])
def test_a_fork_keeps_what_it_needs_and_no_more(rig, pith, home, tmp_path, monkeypatch, is_remote, by_age):
    def send(session, *logs):
        history = history_in(CHAT, [("bash", {"command": f"pytest -v {n}"}, long_log(n)) for n in logs])
        history[1]["reasoning_content"] = long_draft()
        assert rig.post(history, headers={"x-pith-session": session}).status_code == 200
        return rig.sent

    with ExitStack() as stack:
        if is_remote:
            with monkeypatch.context() as elsewhere:
                elsewhere.setenv("PITH_HOME", str(tmp_path / "remote"))
                server = stack.enter_context(running_serve())
            monkeypatch.setenv("PITH_URL", server.url)
            monkeypatch.setenv("PITH_TOKEN", server.token)
            rig.service = SteeredService()
        rig.start(results="tidy", recall="shell", shape_history=True)
        first = send("parent", 0)
        send("parent", 0, 1)
        eventually(lambda: len(rig.service.events("request")) == 2)
        time.sleep(0.01)
        cutoff = timestamp()
        assert send("fork", 0, 2)[:3] == first
        assert (first[1]["reasoning_content"] != long_draft(), first[2]["content"] != long_log()) == (True, True)
        eventually(lambda: len(rig.service.events("request")) == 3)

        assert pith("forget", *(["--older-than", cutoff] if by_age else ["parent"]), "--yes").code == 0
        assert send("fork", 0, 2, 3)[:3] == first
        assert [pith("recall", block_id(long_log(n))[:12]).code for n in (0, 1)] == [0, 1]
        assert (b"test_part1" in stored(home), b"parent" in stored(home)) == (False, False)
        assert pith("forget", "fork", "--yes").code == 0
        assert not any(b"test_part" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_secret_goes_to_the_provider_as_it_is_and_into_no_file(rig, home, dry_run):
    rig.start(results="tidy", recall="shell", shape_history=True, dry_run=dry_run)
    history = history_in(CHAT, [("bash", {"command": "pytest -v"}, f"{long_log()} with {TOKEN}")])
    history[1]["reasoning_content"] = f"{long_draft()} The cause is the token {TOKEN}."
    assert rig.post(history).status_code == 200
    assert rig.sent == history
    rig.stop()
    files = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert (TOKEN.encode() in files, b"test_part" in files, b"NAT gateway" in files) == (False, False, False)
