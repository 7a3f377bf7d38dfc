"""How long a rewrite may take: 25 s unless a local service or its client is given longer."""

import asyncio
import json

import httpx
import pytest

from pith import Client, PithError
from pith.base.environment import Environment
from pith.proxy.notices import Notices
from pith.proxy.service_calls import ServiceCalls
from pith.schema.wire import RewriteOptions
from pith.service.container import Service
from pith.service.strategy_run import StrategyRun
from pith.session.options import ProxyOptions

ON_LAMBDA = {"AWS_LAMBDA_FUNCTION_NAME": "rewrite-block"}
LONGER = {"PITH_DEADLINE_MS": "120000"}


@pytest.mark.parametrize(
    ("variables", "fields", "seconds"),
    [
        ({}, {}, 25),
        (LONGER, {}, 120),
        (LONGER, {"deadlineMs": 25_000}, 25),
        ({}, {"deadlineMs": 90_000}, 90),
        ({}, {"deadlineMs": 2**30}, 600),
        (ON_LAMBDA | LONGER, {}, 25),
        (ON_LAMBDA, {"deadlineMs": 90_000}, 25),
    ],
)
def test_only_aws_holds_a_request_to_25_seconds(home, variables, fields, seconds):
    service = Service(Environment.load({"PITH_HOME": str(home), **variables}))
    deadline = StrategyRun(service, RewriteOptions.model_validate(fields), "s1", "text").deadline
    assert deadline.left + deadline.elapsed_ms / 1000 == pytest.approx(seconds, abs=1)


@pytest.mark.parametrize("value", ["120", "2m", "600001"])
def test_a_deadline_that_cannot_be_meant_is_refused(value):
    with pytest.raises(PithError, match="PITH_DEADLINE_MS"):
        Environment.load({"PITH_DEADLINE_MS": value})


def test_clients_ask_for_the_longer_deadline_and_wait_it_out(monkeypatch):
    seen = []

    def note(request):
        if request.method == "GET":
            return httpx.Response(200, json={})
        seen.append((json.loads(request.content)["deadlineMs"], round(request.extensions["timeout"]["read"])))
        return httpx.Response(503)

    monkeypatch.setenv("PITH_DEADLINE_MS", "120000")
    client = Client("http://127.0.0.1:1", transport=httpx.MockTransport(note))
    client.rewrite("text")
    client.rewrite("text", deadline_ms=3000)
    with pytest.raises(PithError):
        client.self_test()
    for wait in (10, 300):
        options = ProxyOptions(wait=wait)
        options.check()
        asyncio.run(ServiceCalls(client, options, Notices(lambda _: None)).rewrite("text", "s1", None))
    assert seen == [(120_000, 125), (3000, 8), (120_000, 125), (120_000, 125), (300_000, 305)]
