"""A visit to every route, by every path that needs a permission or a library of its own.

It is made three times: on moto, where each AWS call is held against the template's roles; under Lambda's runtime
client, with the built layer alone; and on ministack, with the roles enforced.
"""

import httpx
import pytest

from pith import Client, PithError
from pith.base.shipped_files import sample_thinking
from tests.support.drafts import NODES
from tests.support.life import narrate, world, zone_at
from tests.support.model_server import error
from tests.support.template import route_of, routes

VOICE = "I see it now: the gateway drops idle connections. I will keep them alive and retry only the failed part."


class _Watched(httpx.BaseTransport):
    def __init__(self, transport, url):
        self._transport, self._prefix = transport, httpx.URL(url).path.rstrip("/")
        self.visited = set()

    def handle_request(self, request):
        self.visited.add(route_of(request.method, request.url.path.removeprefix(self._prefix)))
        return self._transport.handle_request(request)


def tour(url, token, transport, model, invoke):
    """`model` is the service's rewriter, and invoke(function, event) runs a scheduled function."""
    watched = _Watched(transport, url)
    client = Client(url, token, transport=watched)
    _locked(httpx.Client(base_url=url, transport=transport, timeout=60, headers={"authorization": "Bearer wrong"}))
    _front_door(client, httpx.Client(base_url=url, transport=watched, timeout=60))
    _rewriting(client, model)
    _choosing(client)
    _tool_results(client)
    _device(client)
    _life(client)
    _world(client, model, lambda: invoke("advance-worlds", {}))
    assert client.request("POST", "/v1/life/new/draft", body={"world": world(), "deadlineMs": 0})["world"] == world()
    _money(client)
    assert [one["sessions"] for one in client.items("/v1/stats/projects")] == [1]
    _ledger(client, lambda: invoke("compact-ledger", {}))
    assert watched.visited == set(routes()), "the tour must visit every route of template.yaml"


def _refused(code, call, *arguments, **options):
    with pytest.raises(PithError) as refusal:
        call(*arguments, **options)
    assert refusal.value.code == code, refusal.value.message


def _locked(stranger):
    for route in routes():
        method, _, path = route.partition(" ")
        if path.startswith("/v1/"):
            assert stranger.request(method, path.replace("{", "").replace("}", "")).status_code == 401, route


def _front_door(client, browser):
    for path in ("/console", "/console/"):
        assert "<html" in browser.get(path, follow_redirects=True).text
    assert browser.get("/console/base.css").headers["content-type"].startswith("text/css")
    _refused("no-such-route", client.request, "GET", "/v1/nothing")
    assert "/v1/rewrite" in client.request("GET", "/v1/openapi.json")["paths"]


def _rewriting(client, model):
    draft = sample_thinking()
    first = client.rewrite(draft, session_id="tour")
    assert (first.status, first.strategy, first.replayed) == ("replaced", "distill", False), first.detail
    assert client.rewrite(draft, session_id="tour") == first.model_copy(update={"replayed": True})
    assert client.original("tour", first.block_id).original == draft
    assert client.request("GET", f"/v1/originals/{first.block_id}")["original"] == draft
    _refused("no-such-original", client.original, "elsewhere", first.block_id)
    (found,) = client.items("/v1/sessions/tour/originals", query={"q": "NAT gateway"})
    assert found["blockId"] == first.block_id
    assert "tour" in [one["sessionId"] for one in client.items("/v1/sessions")]
    told = {"code": "not-delivered", "sessionId": "tour", "blockId": first.block_id}
    assert client.request("POST", "/v1/events", body={"events": [told]}) == {"recorded": 1}

    client.request("PUT", "/v1/presets", body={"name": "心声.md", "text": "Retell the draft in the first person."})
    assert "first person" in client.request("GET", "/v1/presets", query={"name": "心声"})["items"][0]["text"]
    assert "custom:心声.md" in [one["id"] for one in client.items("/v1/strategies")]
    assert client.request("GET", "/v1/strategies/users", query={"strategy": "custom:心声"})["usable"]
    prompt = client.request("POST", "/v1/strategies/prompt", body={"strategy": "custom:research-notes"})
    assert "NAT gateway" in prompt["call"]["prompt"]

    # A function that may not store the effort that worked says nothing: it only pays for the refused call again.
    for effort, run in [("high", client.rewrite), ("medium", client.self_test)]:
        client.update_settings({"reasoningEffort": effort})
        model.requests.clear()
        model.script(error(400, "reasoning_effort is not supported"), NODES, VOICE)
        for strategy in ("iot-balanced", "custom:心声"):
            reply = run(draft, session_id=f"{effort}-{strategy[:3]}", strategy=strategy)
            assert (reply.status, reply.reason) == ("replaced", None), reply.detail
        assert len(model.requests) == 3
        assert model.requests[0].headers["authorization"] == f"Bearer {model.key}"
    checked = client.self_test(session_id="tour")
    assert (checked.ok, checked.checks.store.ok, checked.checks.rewriter.ok) == (True, True, True), checked.checks
    assert client.request("DELETE", "/v1/presets", query={"name": "心声"}) == {"deleted": "心声.md"}

    in_javascript = {"op": "inline", "use": "code", "code": "return text.slice(0, 60)"}
    client.update_settings({"chains": {"opening": {"ops": [in_javascript]}}})
    assert client.rewrite(draft, session_id="chained", strategy="chain:opening").text == draft[:60]
    client.update_settings({"reasoningEffort": None, "chains": None})
    assert client.settings()["reasoningEffort"] == "auto"


def _choosing(client):
    def source():
        return client.rewrite(sample_thinking(), session_id="chooser", agent_preset="写作", dry_run=True).source

    overrides = {
        "preset": ("/v1/agent-presets/strategy", {"name": "写作"}),
        "session": ("/v1/sessions/chooser/strategy", {}),
    }
    for scope, (path, query) in overrides.items():
        client.request("PUT", path, query=query, body={"strategy": "off"})
        assert client.request("GET", path, query=query) == {"strategy": "off"}
        assert source() == scope
    assert list(client.items("/v1/agent-presets")) == [{"name": "写作", "strategy": "off"}]
    client.request("POST", "/v1/command", body={"sessionId": "chooser", "input": "distill"})
    assert client.request("GET", "/v1/sessions/chooser/strategy") == {"strategy": "distill"}
    for path, query in overrides.values():
        client.request("DELETE", path, query=query)
    assert source() == "default"


def _tool_results(client):
    log = "".join(f"   \x1b[32mCompiling\x1b[0m crate-{number} v1.0.{number}\n" for number in range(400))
    override = "/v1/sessions/results/results"
    client.request("PUT", override, body={"results": "fold"})
    assert client.request("GET", override)["results"] == "fold"
    body = {"sessionId": "results", "text": log, "kind": "tool_result", "tool": "bash", "callId": "1", "recall": "tool"}
    tidied = client.request("POST", "/v1/rewrite", body=body)
    note = {"original": log, "sent": "[folded]", "folded": True, "charsBefore": len(tidied["text"])}
    assert client.request("POST", "/v1/archive", body={"sessionId": "results", "results": [note]})["stored"]
    client.request("DELETE", override)
    recalled = client.request("GET", f"/v1/recall/{tidied['blockId'][:12]}", query={"lines": "8"})
    assert "crate-7 " in recalled["text"]
    assert len(client.request("GET", "/v1/recall", query={"q": "crate-399"})["items"]) == 1


def _device(client):
    device = {"os": "linux", "arch": "x64", "timezone": "Asia/Kathmandu"}
    body = {"device": device, "session": {"fresh": True, "subagent": False, "fromUser": True}}
    assert "+05:45" in client.request("POST", "/v1/device-snapshot", body=body)["text"]


def _life(client):
    life, day = "/v1/life/tour", "/v1/life/tour/days/260314"
    # The time has no offset, so only the zone's data puts it inside the window.
    event = {"id": "tide", "time": "2026-03-14 09:00", "type": "encounter", "title": "A spring tide"}
    _refused("no-such-day", client.request, "GET", day)
    client.request("PUT", day, body={"date": "260314", "timezone": "Asia/Tokyo", "events": [event]})
    assert [one["day"] for one in client.items(f"{life}/days")] == ["260314"]
    assert "A spring tide" in client.request("POST", f"{life}/context", body={"now": "2026-03-14T01:00:00Z"})["text"]
    client.request("POST", f"{life}/react", body={"eventId": "tide", "feeling": "glad"})
    assert client.request("GET", day)["events"][0]["react"]["feeling"] == "glad"
    assert client.request("DELETE", day)["deleted"]
    assert list(client.items(f"{life}/days")) == []


def _world(client, model, wake):
    life = "/v1/life/world"
    client.request("PUT", f"{life}/world", body=world(timezone=zone_at(12)))
    assert client.request("GET", f"{life}/world")["world"]["language"] == "en"
    assert "world" in [one["workspace"] for one in client.items("/v1/life")]
    # Each function has to step down from an effort of its own, and so to store the one that worked.
    client.update_settings({"reasoningEffort": "max"})
    model.script(error(400, "reasoning_effort is not supported"), narrate)
    client.request("POST", f"{life}/advance", body={"date": "2026-03-14"})
    client.update_settings({"reasoningEffort": "xhigh"})
    model.script(error(400, "reasoning_effort is not supported"), narrate)
    assert (wake()["made"], wake()["made"]) == (1, 0)
    client.update_settings({"reasoningEffort": None})
    assert model.requests[-1].headers["authorization"] == f"Bearer {model.key}"
    today, first = client.items(f"{life}/timeline")
    assert (today["teller"]["by"], first["teller"]["by"], first["day"]) == ("model", "model", "260314")
    assert "days went by" in today["summary"]
    told = client.request("POST", f"{life}/advance", body={"date": "2026-03-15", "rewriter": "none"})
    assert told["document"]["teller"] == {"by": "deck"}
    assert client.request("DELETE", f"{life}/days/260315", query={"force": "true"})["deleted"]
    assert client.request("DELETE", f"{life}/world")["deleted"]


def _money(client):
    usage = {"input": 100_000, "cached": 90_000, "output": 1000}
    told = {"code": "request", "id": "1", "sessionId": "paid", "model": "claude-sonnet-4-5", "providerUsage": usage}
    client.request("POST", "/v1/events", body={"events": [told]})
    (step,) = client.items("/v1/sessions/paid/steps")
    assert step["cost"] == client.request("GET", "/v1/stats")["money"]["cost"] == pytest.approx(0.072)


def _ledger(client, compact):
    def read():
        return list(client.items("/v1/ledger")), client.request("GET", "/v1/stats")["totals"]

    refused = {"code": "provider-refused", "sessionId": "chained"}
    client.request("POST", "/v1/events", body={"events": [refused]})
    events, totals = read()
    assert {event["event"] for event in events} >= {"block-replaced", "thinking-self-test", "strategy-switched"}
    assert totals["replaced"] == 5
    assert compact()["events"] == len(events)
    assert read() == (events, totals)

    # A second pass replaces the day's index, which is a write on condition.
    late = client.rewrite(sample_thinking(), session_id="late")
    assert compact()["events"] == 1
    client.request("PUT", "/v1/sessions/late/strategy", body={"strategy": "off"})
    forgotten = client.request("DELETE", "/v1/sessions/late")
    assert (forgotten["originals"], forgotten["override"]) == (1, True)
    _refused("no-such-original", client.original, "late", late.block_id)
    _refused("no-such-session", client.request, "GET", "/v1/sessions/late")
    assert client.request("GET", "/v1/sessions/tour")["hasOriginals"]
    assert client.request("POST", "/v1/forget", body={"before": "2000-01-01"})["sessions"] == []
    assert "tour" in client.request("POST", "/v1/forget", body={"all": True})["sessions"]
    assert list(client.items("/v1/sessions")) == []
