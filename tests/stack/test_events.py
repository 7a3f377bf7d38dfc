"""Every file of events/, through the real entry points."""

import json
import tempfile

import pytest
from botocore.client import BaseClient

from tests.support import template
from tests.support.api import TOKEN
from tests.support.samples import check_samples


@pytest.fixture
def invoke(monkeypatch):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "sample")
    handlers = template.load_handlers()
    return lambda function, event: handlers[function](event, None)


@pytest.mark.slow
def test_the_whole_flow_on_s3_and_dynamodb(aws, api, invoke):
    replies = check_samples(invoke)
    rewrite = replies["rewrite.json"]
    draft = json.loads(template.sample_events()["rewrite.json"]["body"])["text"]
    archived = api.service.objects.get(f"originals/sample/{rewrite['blockId']}.json")
    assert json.loads(archived.body)["original"] == draft
    assert [one["blockId"] for one in replies["admin-originals.json"]["items"]] == [rewrite["blockId"]]
    events = sorted(one["event"] for one in replies["admin-ledger.json"]["items"])
    assert events == ["block-replaced", "block-replaced", "thinking-skipped"]
    assert "custom:checklist.md" in [one["id"] for one in replies["admin-strategies.json"]["items"]]
    assert api.ok("GET", "/v1/sessions/sample-command/strategy") == {"strategy": "iot-compact"}
    assert api.ok("GET", "/v1/settings")["fallback"] == "distill"


def test_under_sam_local_no_sample_calls_aws(invoke, monkeypatch, tmp_path):
    # What SAM makes of the template's references, and then the env file.
    variables = {"AWS_SAM_LOCAL": "true", "PITH_BUCKET": "Bucket", "PITH_TABLE": "Table", "PITH_TOKEN_SECRET": "Token"}
    for name, value in (variables | json.loads((template.ROOT / "events/env.json").read_bytes())["Parameters"]).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PITH_HOME")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    calls = []
    monkeypatch.setattr(BaseClient, "_make_api_call", lambda _, operation, __: calls.append(operation))
    check_samples(invoke)
    assert calls == []
    assert list((tmp_path / "pith" / "originals").iterdir())


@pytest.mark.parametrize("name", [name for name, event in template.sample_events().items() if "headers" in event])
def test_a_sample_is_what_the_gateway_sends_and_needs_its_token(name, invoke, monkeypatch):
    monkeypatch.setenv("PITH_TOKEN", f"not-{TOKEN}")
    event = template.sample_events()[name]
    assert event["version"] == "2.0"
    assert invoke(template.function_of(event), event)["statusCode"] == 401


def test_each_function_has_a_sample_that_make_invoke_finds_it_by():
    events = template.sample_events()
    assert {template.function_of(event) for event in events.values()} == set(template.functions())
    for name, event in events.items():
        assert name.removesuffix(".json").split("-")[0] == template.function_of(event).split("-")[0]
