"""Errors of the provider, of the connection and of the record."""

import gzip
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zstandard

from pith.proxy import codings
from pith.session.database import FILE
from pith.session.record import SessionRecord
from tests.proxy.provider import CHAT, MESSAGES, Answer, assistant, encode, refusal, thinking, user
from tests.proxy.rig import long_draft

pytestmark = pytest.mark.slow

OVERFLOWS = [
    "This model's maximum context length is 131072 tokens. However, you requested 140000 tokens (reasoning included).",
    "prompt is too long: 210000 tokens > 200000 maximum",
    "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
    "the request exceeds the available context size, try increasing it",
    "Invalid request: Your request exceeded model token limit: 262144",
    "Prompt 超长",
]
STRAY = refusal(400, "Provider returned error")


def attempts(rig, text, *answers):
    """Send a history with one shortened block. Returns the response, and which attempts were shortened."""
    rig.receive(assistant(text))
    rig.provider.requests.clear()
    rig.provider.script(*answers, Answer())
    response = rig.post([user(), assistant(text), user()])
    return response, [seen.body["messages"][1] != assistant(text) for seen in rig.provider.requests]


@pytest.mark.parametrize("error", [*(refusal(400, message) for message in OVERFLOWS), refusal(413, "Too much.")])
def test_an_overflow_goes_to_the_agent_and_is_not_sent_again(rig, text, error):
    response, shortened = attempts(rig, text, error)
    assert (response.status_code, response.content, shortened) == (error.status, error.body, [True])


def test_a_stray_400_is_tried_again_as_it_was(rig, text):
    response, shortened = attempts(rig, text, STRAY)
    assert (response.status_code, shortened) == (200, [True, True])
    assert rig.resend(assistant(text)) != [assistant(text)]
    assert rig.notices == []


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([STRAY, STRAY], [True, True, False]),
        ([refusal(422, "Unprocessable")] * 2, [True, True, False]),
        ([refusal(403, "Corrupted thought signature")], [True, False]),
        ([refusal(500, "reasoning_content does not match")], [True, False]),
        ([Answer(gzip.compress(refusal().body), 409, [("content-encoding", "gzip")])], [True, False]),
    ],
)
def test_a_refusal_under_any_status_brings_back_the_originals(rig, text, errors, expected):
    response, shortened = attempts(rig, text, *errors)
    assert (response.status_code, shortened) == (200, expected)
    assert rig.resend(assistant(text)) == [assistant(text)]


def test_an_error_that_the_originals_share_is_the_one_for_the_shortened_request(rig, text):
    response, shortened = attempts(rig, text, STRAY, refusal(400, "Bad tool."), refusal(400, "Bad tool, at length."))
    assert (response.json()["error"]["message"], shortened) == ("Bad tool.", [True, True, False])
    assert rig.resend(assistant(text)) != [assistant(text)]


@pytest.mark.parametrize("status", [401, 429, 503])
def test_an_error_about_the_account_or_the_load_is_no_refusal(rig, text, status):
    assert attempts(rig, text, refusal(status, "Too many reasoning tokens."))[1] == [True]


def test_a_long_error_is_relayed_whole(rig, text):
    chunks = [b"<html>" + b"x" * 50_000] * 4
    response, _ = attempts(rig, text, Answer(chunks, 502))
    assert (response.status_code, response.content) == (502, b"".join(chunks))


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_pooled_connection_that_was_dropped_is_replaced(rig, provider, method):
    used = set()

    def once_for_each_connection(request):
        if request.connection in used:
            raise ConnectionResetError
        used.add(request.connection)
        return Answer()

    provider.script(once_for_each_connection)
    assert [rig.http.request(method, f"{rig.url}/v1/models").status_code for _ in range(4)] == [200] * 4


def test_a_new_connection_that_is_dropped_is_not_tried_again(rig, provider):
    def drop(_):
        raise ConnectionResetError

    provider.script(drop)
    assert (rig.post([user()]).status_code, len(provider.requests)) == (502, 1)


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_a_body_that_inflates_past_the_limit_is_passed_on_unread(rig, provider, text, coding, pack, monkeypatch):
    monkeypatch.setattr(codings, "MAX_INFLATED_BYTES", 100_000)
    rig.receive(assistant(text))
    packed = pack(encode({"messages": [user("a" * 200_000), assistant(text)]}))
    assert rig.http.post(rig.url + CHAT, content=packed, headers={"content-encoding": coding}).status_code == 200
    assert (provider.last.content, provider.last.headers["content-encoding"]) == (packed, coding)
    assert "passed on unread" in rig.notices[0]


def test_requests_do_not_queue_behind_a_locked_record(rig, provider, home, monkeypatch):
    monkeypatch.setattr("pith.store.proxy_file._BUSY_SECONDS", 120)  # longer than the client would bear
    rig.start(wait=1)
    messages = [assistant(long_draft(number)) for number in range(4)]
    with closing(sqlite3.connect(home / FILE, isolation_level=None)) as other, ThreadPoolExecutor(4) as pool:
        other.execute("BEGIN IMMEDIATE")
        for message in messages:
            rig.receive(message)
        provider.requests.clear()
        assert {response.status_code for response in pool.map(lambda one: rig.post([one]), messages)} == {200}
    assert all(seen.body["messages"][0] in messages for seen in provider.requests)
    rig.start()
    assert rig.resend(*messages) == messages


def test_a_slow_disk_is_not_taken_for_a_lock(rig, text, monkeypatch):
    rig.receive(assistant(text))
    put = SessionRecord._put

    def slowly(store, key, block):
        time.sleep(1.2 if block.state == "sent" else 0)
        put(store, key, block)

    monkeypatch.setattr(SessionRecord, "_put", slowly)
    assert rig.resend(assistant(text)) == [assistant(rig.service.short(text))]


def test_a_placeholder_signature_is_named_once_and_can_be_declared_unchecked(rig):
    first, second, third = (assistant(content=[thinking(long_draft(n), f"{n:032x}")]) for n in range(3))
    assert [rig.round_trip(one, MESSAGES) for one in (first, second)] == [first, second]
    assert ["--unchecked-signatures" in notice for notice in rig.notices] == [True]

    rig.start(unchecked_signatures=True)
    sent = rig.round_trip(third, MESSAGES, stream=True)
    assert sent["content"] == [thinking(rig.service.short(long_draft(2)), f"{2:032x}")]
    assert rig.resend(first, third, path=MESSAGES) == [first, sent]
    rig.start()
    assert rig.resend(first, third, path=MESSAGES) == [first, sent]


def test_a_named_origin_and_host_can_be_allowed(rig):
    rig.start(allowed_origins=("app://Obsidian.md/",), allowed_hosts=("host.docker.internal",))
    for name, allowed, other in [
        ("origin", "app://obsidian.md", "https://obsidian.md"),
        ("host", "Host.docker.internal:7485", "host.docker.internal.site.example"),
    ]:
        assert [rig.post([user()], headers={name: value}).status_code for value in (allowed, other)] == [200, 403]


def test_a_websocket_upgrade_gets_426(rig, provider):
    headers = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    assert rig.http.get(f"{rig.url}/v1/responses", headers=headers).status_code == 426
    assert provider.requests == []


def test_glm_is_warned_of_once(rig):
    for _ in range(2):
        rig.post([user()], model="z-ai/glm-5.3")
    assert ["GLM asks for its thinking back unchanged" in notice for notice in rig.notices] == [True]
