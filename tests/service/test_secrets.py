"""Text that holds a secret goes to the model as it is, and nowhere else."""

from collections import Counter

import pytest

from pith import Client, PithError
from tests.support.relay import Relay
from tests.support.secrets import TOKEN

RESULT = {"kind": "tool_result", "tool": "bash", "recall": "tool", "strategy": "tidy"}
LOG = "".join(f"line {number}\n" for number in range(200))


def stored(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (f"{LOG}{TOKEN}", {"strategy": "distill"}),
        (f"{LOG}{TOKEN}", {"strategy": "iot-full"}),
        (f"{LOG}{TOKEN}", {"strategy": "iot-full", "rewriter": "caller"}),
        (f"{LOG}{TOKEN}", RESULT),
        (LOG, RESULT | {"arguments": {"command": f"deploy {TOKEN}"}}),
        (LOG, RESULT | {"arguments": {"command": "cat .env"}}),
        (f"{LOG}ACME-1234", RESULT),
    ],
    ids=range(7),
)
def test_the_service_counts_a_secret_and_does_nothing_else_with_it(model, api, home, text, fields):
    api.configure(secretPatterns=[r"ACME-\d+"])
    reply = api.rewrite(text, **fields)
    assert (reply["status"], reply["reason"], reply["text"]) == ("skipped", "secret", text)
    assert [event["reason"] for event in api.events("block-skipped")] == ["secret"]
    assert (model.requests, b"line 7" in stored(home), TOKEN.encode() in stored(home)) == ([], False, False)


def test_the_self_test_sends_no_secret_to_the_rewriter(model, api, draft):
    reply = api.call("POST", "/v1/self-test", {"text": f"{draft} {TOKEN}", "strategy": "iot-full"})
    assert (reply.status, reply.json["error"]["code"], model.requests) == (400, "secret", [])


@pytest.mark.parametrize(("pattern", "why"), [("(", "not a regular"), ("a*", "empty text"), ("(a+)+b", "repeats")])
def test_a_bad_pattern_is_refused(api, pattern, why):
    assert why in api.call("PATCH", "/v1/settings", {"secretPatterns": [pattern]}).json["error"]["message"]


def test_a_client_keeps_secrets_from_a_remote_service_which_still_counts_them(served, draft):
    with Client(served.url) as direct, Relay(served.url) as relay, Client(relay.url) as client:
        direct.update_settings({"secretPatterns": [r"ACME-\d+"]})
        assert direct.request("GET", "/v1/sessions/s/results")["secretPatterns"] == [r"ACME-\d+"]
        texts = [f"{draft} {TOKEN}", f"{draft} ACME-1234"]
        replies = [client.rewrite(text, session_id="s") for text in texts]
        replies.append(client.rewrite(LOG, session_id="s", arguments={"path": ".env"}, **RESULT))
        replies.append(client.rewrite(TOKEN, session_id="s", dry_run=True))
        with pytest.raises(PithError, match="holds a secret"):
            client.self_test(TOKEN)
        assert [(one.status, one.reason, one.text) for one in replies] == [
            ("skipped", "secret", text) for text in [*texts, LOG, TOKEN]
        ]
        assert {request.path for request in relay.requests} == {"/v1/settings", "/v1/events"}
        assert TOKEN.encode() not in b"".join(request.content for request in relay.requests)
        events = direct.items("/v1/ledger", query={"event": "block-skipped"})
        assert Counter((one["reason"], one.get("kind"), one.get("dryRun")) for one in events) == {
            ("secret", None, None): 2,
            ("secret", "tool_result", None): 1,
            ("secret", None, True): 1,
        }


def test_a_client_that_cannot_read_the_users_patterns_sends_nothing(served, draft):
    with Relay(served.url) as relay, Client(relay.url) as client:
        relay.before = lambda _: (503, b"")
        assert (client.rewrite(draft).status, relay.to("/rewrite")) == ("failed", [])
