import gzip
import json
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme
import zstandard

from pith.conversation.watch import Watcher
from tests.proxy.provider import (
    CHAT,
    DONE,
    MESSAGES,
    Answer,
    Provider,
    assistant,
    chat_body,
    chat_stream,
    delta,
    encode,
    refusal,
    streamed,
    user,
)
from tests.proxy.rig import eventually, long_draft

pytestmark = pytest.mark.slow

ASK = {"model": "m", "messages": [user()]}


def test_other_paths_pass_through_as_they_are(rig, provider, text):
    rig.receive(assistant(text))
    history = encode({"messages": [assistant(text)]})
    for method, path, content in [
        ("GET", "/v1/models?limit=2&after=a%2Fb", b""),
        ("POST", "/v1/completions", history),
        ("PUT", "/v1/chat/completions", history),
        ("POST", "/v1/files/a%2Fb%20c", bytes(range(256)) * 999),
        ("POST", "/v1/threads/t/messages", b'{"role": "user"}'),
        ("DELETE", "/v1/files/f", b""),
        ("OPTIONS", "/", b""),
    ]:
        provider.script(Answer(b"\x00\xff", 201))
        response = rig.http.request(method, rig.url + path, content=content, headers={"accept-encoding": "br"})
        assert (provider.last.method, provider.last.path, provider.last.content) == (method, path, content)
        assert provider.last.headers["accept-encoding"] == "br"
        assert (response.status_code, response.content) == (201, b"\x00\xff")
    assert rig.http.head(rig.url + "/v1/models").headers["content-length"] == "2"


def test_a_body_that_is_no_conversation_is_left_to_the_provider(rig, provider):
    provider.script(refusal())
    odd = [None, 7, [], {"role": "assistant", "content": [None, {"type": "thinking"}], "reasoning_details": [3, {}]}]
    for content in [b"", b"{", b"\xff\xfe", b"[]", b'{"messages": 3}', b"[" * 100_000, encode({"messages": odd})]:
        before = len(provider.requests)
        assert rig.http.post(rig.url + CHAT, content=content).content == refusal().body
        assert [request.content for request in provider.requests[before:]] == [content]
    assert rig.notices == []


def test_only_the_headers_of_the_connection_and_of_pith_stay_behind(rig, provider):
    passed = {"authorization": "Bearer k", "x-api-key": "k", "anthropic-beta": "a,b", "user-agent": "agent/1"}
    provider.script(Answer(headers=[("set-cookie", "a=1"), ("set-cookie", "b=2"), ("keep-alive", "timeout=1")]))
    for _ in range(2):
        rig.http.cookies.clear()  # the proxy must keep none of its own
        response = rig.post([user()], headers={**passed, "x-pith-session": "s", "connection": "x-hop", "x-hop": "1"})
    own = {"host": provider.url.removeprefix("http://"), "content-length": str(len(provider.last.content))}
    assert {name.lower(): value for name, value in provider.last.headers.items()} == passed | own
    assert response.headers.multi_items() == [("set-cookie", "a=1"), ("set-cookie", "b=2"), ("content-length", "2")]


def test_errors_and_redirects_are_relayed_and_not_acted_on(rig, provider, text):
    rig.receive(assistant(text))
    headers = [("retry-after", "17"), ("retry-after-ms", "17000"), ("x-should-retry", "true"), ("location", "/v2")]
    for status in (307, 401, 429, 500, 529):
        provider.script(Answer(b"<html>\r\nbusy", status, headers))
        before = len(provider.requests)
        response = rig.post([user(), assistant(text), user()])
        assert (response.status_code, response.content) == (status, b"<html>\r\nbusy")
        assert response.headers.multi_items()[:4] == headers
        assert len(provider.requests) == before + 1


def test_each_chunk_arrives_before_the_next_is_sent_even_while_a_rewrite_hangs(rig, provider, text):
    release, arrived = rig.service.hold(), threading.Semaphore(0)
    whole = b": keep-alive\n\n" + b"".join(chat_stream(assistant(text)))
    chunks = [whole[start : start + 97] for start in range(0, len(whole), 97)]

    def in_step():
        for chunk in chunks:
            assert arrived.acquire(timeout=20)
            yield chunk

    provider.script(streamed(in_step()))
    with rig.http.stream("POST", rig.url + CHAT, json=ASK) as response:
        arrived.release()
        for got, sent in zip(response.iter_raw(), chunks, strict=True):
            assert got == sent
            arrived.release()
    eventually(lambda: rig.service.asked)
    release.set()


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_bodies_are_relayed_compressed_and_still_read(rig, provider, text, coding, pack):
    packed = pack(chat_body(assistant(text)))
    provider.script(Answer(packed, headers=[("content-encoding", coding)]), Answer())
    with rig.http.stream("POST", rig.url + CHAT, json=ASK, headers={"accept-encoding": f"br, {coding}"}) as response:
        assert b"".join(response.iter_raw()) == packed
    assert provider.last.headers["accept-encoding"] == coding

    history = pack(encode({"messages": [user(), assistant(text)]}))
    rig.http.post(rig.url + CHAT, content=history, headers={"content-encoding": coding})
    assert provider.last.body["messages"][1] == assistant(rig.service.short(text))
    assert "content-encoding" not in provider.last.headers


def test_a_fault_in_reading_a_response_does_not_stop_it_or_get_quoted(rig, text, monkeypatch):
    monkeypatch.setattr(Watcher, "feed", lambda _, chunk: int(chunk))
    assert rig.receive(assistant(text), stream=True).content == b"".join(chat_stream(assistant(text)))
    assert rig.notices == ["pith: reading a response failed (ValueError)"]


def test_a_stream_that_breaks_off_breaks_off_for_the_client(rig, provider, text):
    provider.script(streamed([delta(reasoning_content=text), None]))
    with rig.http.stream("POST", rig.url + CHAT, json=ASK) as response:
        chunks = response.iter_raw()
        assert next(chunks) == delta(reasoning_content=text)
        with pytest.raises(httpx.RemoteProtocolError):
            next(chunks)
    assert "broke off" in rig.notices[0]
    assert rig.service.asked == []


@pytest.mark.parametrize("answering", [False, True])
def test_the_upstream_call_is_closed_when_the_client_leaves(rig, provider, answering):
    closed = threading.Event()

    def await_close(request):
        if request.connection.recv(1) == b"":
            closed.set()
        return Answer()

    def slow_stream(request):
        yield delta(content="Hello")
        await_close(request)

    provider.script((lambda request: streamed(slow_stream(request))) if answering else await_close)
    body = encode(ASK)
    with socket.create_connection(("127.0.0.1", httpx.URL(rig.url).port), 20) as client:
        client.sendall(
            b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % len(body) + body
        )
        eventually(lambda: provider.requests)
        if answering:
            assert client.recv(12) == b"HTTP/1.1 200"
        assert not closed.is_set()
    assert closed.wait(20)


def test_an_upstream_that_is_down_gives_a_502_that_names_it(rig):
    with Provider() as gone:
        rig.start(gone.url)
    response = rig.post([user()], MESSAGES)
    assert (response.status_code, response.json()["error"]["code"]) == (502, "upstream-unreachable")
    assert gone.url in response.json()["error"]["message"]


def test_foreign_hosts_and_origins_are_refused(rig, provider):
    for name, values in {
        "host": ["site.example", "127.0.0.1.site.example:7485", "localhost.site.example", "a@localhost", "[", ""],
        "origin": ["https://site.example", "null", "http://localhost.site.example", ""],
    }.items():
        for value in values:
            response = rig.post([user()], headers={name: value})
            assert (response.status_code, response.json()["error"]["code"]) == (403, f"foreign-{name}")
    assert provider.requests == []
    for headers in [{"host": "LOCALHOST:7485"}, {"host": "[::1]:7485"}, {"origin": "http://localhost:3000"}]:
        assert rig.post([user()], headers=headers).status_code == 200


def test_a_hundred_streams_at_once_arrive_intact(rig, provider):
    all_open = threading.Barrier(100, timeout=60)

    def chunks(number):
        return [delta(reasoning_content=long_draft(number)), delta(content=f"答案 {number}"), delta("stop"), DONE]

    def together(number):
        first, *rest = chunks(number)
        yield first
        all_open.wait()
        yield from rest

    provider.script(lambda request: streamed(together(json.loads(request.content)["seed"])))
    with ThreadPoolExecutor(100) as pool:
        bodies = list(pool.map(lambda number: rig.post([user()], seed=number).content, range(100)))
    assert bodies == [b"".join(chunks(number)) for number in range(100)]

    provider.script(Answer())
    sent = rig.resend(*(assistant(long_draft(number)) for number in range(100)))
    assert all(len(message["reasoning_content"]) < len(long_draft()) for message in sent)
    assert len(rig.service.asked) == 100


def test_the_upstreams_certificate_is_checked(rig, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    secure = Provider()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        rig.start(secure.url.replace("http:", "https:"))
        assert "CERTIFICATE_VERIFY_FAILED" in rig.post([user()]).json()["error"]["message"]
        assert secure.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        rig.start(secure.url.replace("http:", "https:"))
        assert rig.post([user()]).status_code == 200


def test_a_request_that_offers_http_2_keeps_its_body(rig, provider):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}
    assert rig.http.post(rig.url + CHAT, content=encode(ASK), headers=offer).status_code == 200
    assert provider.last.content == encode(ASK)
