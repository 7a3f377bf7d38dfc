"""The rules that the harness's plugin must also have. Its own tests read the same cases."""

import json
from pathlib import Path

import pytest

from pith.conversation.signatures import real_signatures
from pith.proxy.failures import judge
from pith.results.calls import read_call
from pith.results.plan import REPEAT_STEPS

CASES = json.loads((Path(__file__).parents[1] / "harness/cases.json").read_bytes())


@pytest.mark.parametrize(("signature", "is_real"), CASES["deepSeekSignatures"])
def test_signatures(signature, is_real):
    assert bool(real_signatures([signature], model="deepseek-flash")) == is_real


@pytest.mark.parametrize(("message", "model", "verdict"), CASES["errorsOfStatus400"])
def test_refusals(message, model, verdict):
    assert judge(400, message, model) == verdict


@pytest.mark.parametrize(("one", "other", "is_same"), CASES["argumentsOfTheSameCall"])
def test_repeated_calls(one, other, is_same):
    assert (read_call("bash", json.dumps(one)).identity == read_call("bash", json.dumps(other)).identity) == is_same
    assert CASES["repeatSteps"] == REPEAT_STEPS
