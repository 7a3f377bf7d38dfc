"""The gate alone, in front of an application that answers as a provider may."""

import asyncio
import gzip
import json

import pytest

from pith.trial import gate
from pith.trial.gate import Gate

START = b'data: {"choices": [{"delta": {"content": "Done."}}]}\n\n'
TEXT = START + b"data: [DONE]\n\n"


def ask(app, size=10, path="/v1/chat/completions"):
    """Send a request, and return the statuses that the agent got."""
    unread, sent = [{"type": "http.request", "body": b"x" * size}], []

    async def receive():
        return unread.pop() if unread else await asyncio.Future()

    async def send(message):
        sent.append(message)

    asyncio.run(app({"type": "http", "method": "POST", "path": path, "headers": []}, receive, send))
    return [message["status"] for message in sent if "status" in message]


def gate_before(*replies, max_steps=9):
    replies = list(replies)

    async def app(scope, receive, send):
        status, body, is_whole, *headers = replies.pop(0)
        await receive()
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": not is_whole})

    return Gate(app, max_steps, lambda: True)


@pytest.mark.parametrize(
    ("body", "is_whole"),
    [
        (START, False),
        (START, True),
        (b"", True),
        (START + b'data: {"error": {"code": 502}}\n\ndata: [DONE]\n\n', True),
        (b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n', True),
        (b'data: {"type": "response.failed", "response": {}}\n\n', True),
        (json.dumps({"base_resp": {"status_code": 1002}}).encode(), True),
    ],
)
def test_a_failure_under_status_200_is_an_outage_until_the_request_is_answered(body, is_whole):
    app = gate_before((200, body, is_whole), (200, TEXT, True), (200, TEXT, True))
    ask(app, 500)
    assert (app.trouble.kind, app.answers) == ("outage", [])
    ask(app, 20)  # such as a request for a title
    assert app.trouble
    ask(app, 500)
    assert (app.trouble, len(app.answers)) == (None, 2)


def test_the_agent_does_not_see_a_rate_limit_and_the_wait_is_not_its_time(monkeypatch):
    monkeypatch.setattr(gate, "PAUSES", (0.01,))
    app = gate_before((429, b"{}", True, (b"retry-after", b"1")), (200, TEXT, True))
    assert ask(app) == [200]
    assert app.trouble is None
    assert app.seconds_lost >= 1


def test_a_compressed_answer_is_read():
    app = gate_before((200, gzip.compress(TEXT), True, (b"content-encoding", b"gzip")))
    ask(app)
    assert (app.trouble, app.answers[0].blocks[0].text) == (None, "Done.")


def test_only_requests_for_an_answer_are_steps():
    app = gate_before(*[(200, TEXT, True)] * 2, max_steps=1)
    assert [ask(app, path="/v1/messages/count_tokens"), ask(app), ask(app)] == [[200], [200], [400]]
    assert app.closed_by == "steps"
