"""The token check, and bad input."""

import json
import re
from functools import cache

import pytest

from pith.api.gateway import Gateway, build_resolver, lambda_handler, module_for
from pith.api.http import to_event
from pith.base.environment import Environment
from pith.base.ids import MAX_TEXT_BYTES
from pith.service.container import Service


def routes(service):
    paths = build_resolver(service).get_openapi_schema().paths
    described = {path: item.model_dump(exclude_none=True) for path, item in paths.items()}
    return [(method.upper(), path) for path, methods in described.items() for method in methods]


def test_every_route_refuses_a_wrong_token_before_any_work(api, home):
    found = routes(api.service)
    assert len(found) > 20
    for method, path in found:
        reply = api.call(method, re.sub(r"\{\w+\}", "x", path), b"{not json", headers={"authorization": "Bearer no"})
        assert (reply.status, reply.json["error"]["code"]) == (401, "unauthorized"), path
    assert not home.exists()


@pytest.mark.parametrize("path", ["/console/../v1/settings", "/consoles/v1/settings", "//v1/settings"])
def test_the_console_is_no_way_round_the_token(api, path):
    assert api.call("GET", path, headers={"authorization": ""}).status in (401, 404)


def test_a_service_with_no_token_lets_no_one_in():
    gateway = Gateway(Service(Environment.load()))
    for header in ("Bearer ", "Bearer None"):
        assert gateway.handle(to_event("GET", "/v1/settings", "", {"authorization": header}, b""))["statusCode"] >= 401


def test_the_token_comes_from_secrets_manager(aws, monkeypatch):
    import boto3

    secret = boto3.client("secretsmanager").create_secret(Name="token", SecretString="from-the-vault")
    monkeypatch.setenv("PITH_TOKEN_SECRET", secret["ARN"])
    handler = lambda_handler("admin")
    for token, status in (("from-the-vault", 200), ("other", 401)):
        event = to_event("GET", "/v1/settings", "", {"Authorization": f"Bearer {token}"}, b"")
        assert handler(event, None)["statusCode"] == status


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"sessionId": "s", "text": ', "body"),
        (b"[]", "body"),
        (b"", "sessionId"),
        (b"\xff\xfe\xfd", "body"),
        (b'{"sessionId": "s", "text": "x", "index": NaN}', "NaN"),
        (b'{"sessionId": "s", "text": "x", "index": ' + b"9" * 5000 + b"}", "body"),
        (b'{"sessionId": "s", "text": ' + b"[" * 100 + b"]" * 100 + b"}", "text"),
        (b"[" * 100_000, "nested"),
        ({"text": 5}, "text"),
        ({"text": None}, "text"),
        ({"sessionId": "../other"}, "sessionId"),
        ({"sessionId": "s\n"}, "sessionId"),
        ({"sessionId": "\ud800"}, "sessionId"),
        ({"sessionId": "s" * 129}, "sessionId"),
        ({"agentPreset": "a\x00"}, "agentPreset"),
        ({"strategy": "iot"}, "strategy"),
        ({"strategy": "custom:../../etc/passwd"}, "strategy"),
        ({"dryRun": "yes"}, "dryRun"),
        ({"deadlineMs": -1}, "deadlineMs"),
        ({"index": True}, "index"),
        ({"rewriter": "\ud800"}, "rewriter"),
        ({"rewriterUrl": "http://example.test"}, "rewriterUrl"),
        ({"rewriter": "caller", "attempts": [{"callId": "c"}]}, "attempts.0"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_body_is_a_400_that_names_the_field(api, body, named):
    reply = api.call(
        "POST", "/v1/rewrite", body if isinstance(body, bytes) else {"sessionId": "s", "text": "x", **body}
    )
    assert reply.status == 400
    assert named in reply.json["error"]["message"]


def test_the_limit_on_a_text_is_in_bytes(api, home):
    too_long = api.call("POST", "/v1/rewrite", {"sessionId": "s", "text": "研" * (MAX_TEXT_BYTES // 3 + 1)})
    assert (too_long.status, home.exists()) == (413, False)
    assert api.rewrite("\x00" * MAX_TEXT_BYTES, strategy="off")["charsIn"] == MAX_TEXT_BYTES


def test_lone_surrogates_and_nul_come_back_whole(either_store, api, draft):
    text = f"\x00{draft} The byte \ud800 fails in codec.py:7, not in \udfff\x00."
    reply = api.rewrite(text)
    assert api.ok("GET", f"/v1/sessions/s1/originals/{reply['blockId']}")["original"] == text


@pytest.mark.parametrize("odd", ["\ud800", "\x00", "a\udfffb"], ids=ascii)
@pytest.mark.slow
def test_odd_characters_cause_no_500_anywhere(either_store, api, draft, odd):
    attempt = {"callId": odd, "text": odd, "finish": odd, "model": odd}
    bodies = [
        ("POST", "/v1/rewrite", {"sessionId": "s", "text": "x", odd: odd}),
        ("POST", "/v1/rewrite", {"sessionId": "s", "text": "x", "rewriter": "caller", "attempts": [attempt]}),
        ("POST", "/v1/self-test", {"text": draft + odd, "strategy": "pick", "rewriter": "caller"}),
        ("POST", "/v1/events", {"events": [{"code": odd, "sessionId": "s", "model": odd}]}),
        ("POST", "/v1/command", {"sessionId": "s", "input": odd}),
        ("POST", "/v1/command", {"sessionId": "s", "input": f"custom:{odd}"}),
        ("POST", "/v1/strategies/prompt", {"strategy": "iot-full", "text": odd}),
        ("PUT", "/v1/presets", {"name": odd, "text": "x"}),
        ("PUT", "/v1/presets", {"name": "x", "text": f"x{odd}"}),
        ("PATCH", "/v1/settings", {odd: odd}),
        ("PATCH", "/v1/settings", {"customText": f"x{odd}"}),
        ("PATCH", "/v1/settings", {"strategies": {odd: {}}, "chains": {odd: {"ops": [{"op": odd}]}}}),
        ("PATCH", "/v1/settings", {"chains": {"c": {"ops": [{"op": "stub", "template": odd, odd: 1}]}}}),
        ("PATCH", "/v1/settings", {"chains": {"c": {"ops": [{"op": "inline", "use": "regex", "pattern": odd}]}}}),
        ("GET", "/v1/settings", None),
        ("GET", "/v1/strategies", None),
        ("GET", f"/v1/sessions/{odd}/strategy", None),
    ]
    assert [(path, body) for method, path, body in bodies if api.call(method, path, body).status >= 500] == []


def test_a_body_with_a_bom_or_in_utf_16_is_read(api):
    for encoding in ("utf-8-sig", "utf-16"):
        body = json.dumps({"sessionId": "s", "text": "研究"}, ensure_ascii=False).encode(encoding)
        assert api.call("POST", "/v1/rewrite", body, headers={"content-type": "text/plain"}).json["text"] == "研究"


def test_an_unknown_route_and_a_foreign_event_are_named(api):
    assert api.call("GET", "/v1/rewrites").json["error"]["code"] == "no-such-route"
    for event in ({"sessionId": "s"}, [], None, {"requestContext": None}):
        assert "invalid-event" in api.gateway.handle(event)["body"]


def test_a_function_answers_only_its_own_routes(service):
    event = to_event("GET", "/v1/settings", "", {}, b"")
    assert Gateway(service, ["rewrite-block"], trusted=True).handle(event)["statusCode"] == 404


def test_each_route_is_in_the_module_that_a_command_loads_for_it(service):
    loaded = cache(lambda module: build_resolver(service, [module]).get_openapi_schema().paths)
    assert [path for _, path in routes(service) if path not in loaded(module_for(path))] == []
