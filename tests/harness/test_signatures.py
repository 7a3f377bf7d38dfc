import json

import pytest

from tests.support.harness import CURRENT, NPM, VERSIONS
from tests.support.harness_model import Refusal, Reply
from tests.support.rig import eventually, other_provider, step, thought

pytestmark = pytest.mark.harness

SEALED = "EqQBCkYIBhgC" * 30


def on_other(rig, api, model="other-model", version=CURRENT):
    route = other_provider(rig.llm.url, api, model, reasoningEfforts={"off": None, "high": "high"})
    return rig.harness(patch=[route], provider="other", model=model, reasoning_effort="high", version=version)


def strict(reply):
    """A provider that knows what it wrote."""
    originals = {thought(number) for number in range(5)}
    return lambda request: reply if set(request.thinking) <= originals else Refusal(400, "Invalid signature")


@pytest.mark.parametrize("version", VERSIONS)
def test_signed_thinking_is_untouched_unsent_and_recorded(rig, llm, relay, version):
    llm.script(step(0, signature=SEALED), step(1, signature=SEALED))
    with on_other(rig, "anthropic-messages", version=version) as harness:
        assert harness.run("Hello").finish_reason == "completed"
        eventually(lambda: len(rig.events("block-skipped")) == 2)
    assert llm.steps[2].thinking == [thought(0), thought(1)]
    assert json.dumps(llm.steps[2].body).count(SEALED) == 2
    assert {request.path for request in relay.requests if request.method != "GET"} == {"/v1/events"}
    assert not any(b"gateway" in request.content for request in relay.requests)
    assert {(event["reason"], event["charsIn"]) for event in rig.events("block-skipped")} == {
        ("signed", len(thought()))
    }


@pytest.mark.parametrize(("api", "model"), [("openai-completions", "qwen"), ("anthropic-messages", "deepseek-v4-pro")])
def test_another_route_is_rewritten_once_it_shows_no_signature(rig, llm, relay, api, model):
    overlapped = step(1, after_thinking=lambda: eventually(lambda: len(relay.to("/rewrite")) == 2))
    llm.script(step(0), overlapped)
    with on_other(rig, api, model) as harness:
        harness.run("Hello")
    assert llm.steps[2].thinking == [rig.distilled(thought(0)), rig.distilled(thought(1))]


def test_a_real_signature_behind_deepseeks_adapter_is_respected(rig, llm, relay):
    llm.script(step(0, signature=SEALED), step(1, signature=SEALED))
    with rig.harness() as harness:
        harness.run("Hello")
        eventually(lambda: rig.events("block-replaced"))
    assert llm.steps[2].thinking == [thought(0), thought(1)]
    # Only the first reply could show it.
    assert len(relay.to("/rewrite")) == 1
    assert not rig.tokens_saved()


@pytest.mark.parametrize("route", [*VERSIONS, NPM, "pi-ai"])
def test_a_provider_that_refuses_rewrites_gets_the_originals_from_then_on(rig, llm, relay, route):
    llm.script(step(0), strict(None), strict(step(1)), strict(Reply("Done.")))
    with on_other(rig, "openai-completions") if route == "pi-ai" else rig.harness(version=route) as harness:
        harness.run("Hello")
        assert harness.chunks()[-1]["reason"] == {"kind": "stop"}
        assert "stays on them" in harness.command("/iot")["text"]
        eventually(lambda: rig.events("rewrites-refused"))
    refused, retried, later = llm.steps[1:]
    rewrite = rig.distilled(thought(0))
    assert refused.thinking == [rewrite]
    assert json.dumps(retried.body) == json.dumps(refused.body).replace(json.dumps(rewrite), json.dumps(thought(0)))
    assert later.thinking == [thought(0), thought(1)]
    assert harness.stderr.count("stays on them") == 1
    assert len(relay.to("/rewrite")) == 1
    assert not rig.tokens_saved()


def test_the_way_back_needs_no_service_and_outlasts_a_restart(rig, llm, relay):
    llm.script(step(0), step(1, calls=[]))
    with rig.harness() as harness:
        harness.run("Hello")
    relay.before = lambda request: (500, b"")
    llm.script(strict(None), strict(Reply("Done.")))
    with rig.harness() as harness:
        harness.resume()
        assert harness.run("Again").finish_reason == "completed"

    relay.before = None
    llm.requests.clear()
    llm.script(Reply("Done."), step(2))
    with rig.harness() as harness:
        harness.resume()
        harness.run("Once more")
        assert harness.command("/compact")["kind"] == "success"
        harness.run("Hello", "another")
    assert llm.steps[0].thinking == llm.asides[0].thinking == [thought(0), thought(1)]
    assert llm.steps[2].thinking == [rig.distilled(thought(2))]


def test_a_400_for_another_cause_is_passed_on_and_changes_nothing(rig, llm):
    with rig.harness() as harness:
        llm.script(Refusal(400, "No history yet"))
        assert harness.run("Hello").finish_reason == "error"
        assert len(llm.steps) == 1

        llm.script(step(0), Refusal(400, "The first"), Refusal(400, "The first"), Refusal(400, "The second"))
        ending = harness.run("Hello").events[-1]["data"]["reason"]
        assert (ending["error"]["message"], len(llm.steps)) == ("The first", 5)

        harness.run("Again")
        assert llm.steps[5].thinking == [rig.distilled(thought(0))]

        llm.script(Refusal(400, "This model's maximum context length is 1000 tokens"))
        harness.run("And again")
    assert all(thought(0) not in request.thinking for request in llm.steps[5:])
    assert rig.events("rewrites-refused") == []
