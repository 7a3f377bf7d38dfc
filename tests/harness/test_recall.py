import re

import pytest

from pith.base.ids import block_id
from tests.support.harness_model import Reply
from tests.support.rig import step, thought

pytestmark = pytest.mark.harness


def recall(**arguments):
    return Reply("", calls=[("recall_thinking", arguments)])


def test_the_agent_finds_and_reads_an_original(rig, llm):
    def read_the_match(request):
        [found] = re.findall(r"(?m)^id (\w+)", request.tool_results[-1][0])
        return recall(blockId=found)

    llm.script(step(0), step(1), recall(query="UPLOAD.py:143 gateway"), read_the_match, recall(query="zebra"))
    with rig.harness({"recall": True}) as harness:
        harness.run("Hello")
    *_, read, nothing = llm.steps[-1].tool_results
    assert read == (thought(1), False)
    assert nothing == ("No stored original matches.", False)


def test_a_long_original_is_read_in_parts(rig, llm):
    def read_on(request):
        return recall(**dict(re.findall(r"(\w+)=([\w-]+)", request.tool_results[-1][0].rpartition("Next:")[2])))

    long = "\n\n".join(thought(number) for number in range(12))
    llm.script(step(thinking=long), recall(blockId=block_id(long)), read_on)
    with rig.harness({"recall": True}) as harness:
        harness.run("Hello")
    (first, _), (second, _) = llm.steps[-1].tool_results[1:]
    assert first.rpartition("\n\n[pith: ")[0] + second == long


def test_it_reaches_no_other_session_and_checks_its_arguments(rig, llm, relay):
    secret = rig.client.rewrite(thought(5), session_id="other").block_id
    wrong = [{"blockId": secret}, {"blockId": f"../../other/originals/{secret}"}, {"query": 7}]
    llm.script(recall(), *(recall(**arguments) for arguments in wrong))
    with rig.harness({"recall": True}) as harness:
        assert harness.run("Hello").finish_reason == "completed"
    results = llm.steps[-1].tool_results
    assert [failed for _, failed in results] == [False, True, True, True]
    assert not any("gateway" in text for text, _ in results)
    assert all("session=s1" in request.path for request in relay.requests if "recall" in request.path)
