"""A replay predicts the proxy, also from the file of a session that ran through it."""

import json

import pytest

from pith.billing.tokens import tokens
from tests.proxy.provider import CHAT, Answer, encode, history_in, tools_in
from tests.proxy.rig import long_draft, long_log, source_file

pytestmark = pytest.mark.slow

MODEL, WINDOW = "deepseek-v4-pro", 20_000


def history(steps, logs):
    calls = [
        ("bash", {"command": "pytest -v"}, long_log(number))
        if logs and number % 2
        else ("bash", {"command": f"cat part{number}.py"}, source_file(number))
        for number in range(steps)
    ]
    messages = history_in(CHAT, calls)
    for number, message in enumerate(one for one in messages if one["role"] == "assistant"):
        message["reasoning_content"] = long_draft(number)
    return [{"role": "system", "content": "Work with care. " * 1000}, *messages]


def size(messages):
    calls = [call["function"] for one in messages for call in one.get("tool_calls") or ()]
    texts = [one.get(name) or "" for one in messages for name in ("content", "reasoning_content")]
    return sum(map(tokens, [*texts, *(call["name"] + call["arguments"] for call in calls)]))


def run(rig, provider, messages):
    """Send each request through the proxy, and return the sizes that the provider got and those that the agent sent."""
    got, written = [], []
    for place in (place for place, one in enumerate(messages) if one["role"] == "assistant"):
        provider.script(Answer(encode({"choices": [{"message": messages[place]}]})))
        tools = tools_in(CHAT, "pith_recall")
        rig.post(messages[:place], model=MODEL, tools=tools, headers={"x-pith-session": "s"})
        got.append(size(json.loads(provider.last.content)["messages"]))
        written.append(size(messages[:place]))
    rig.stop()
    return got, written


def replay(pith, tmp_path, messages, sizes, *options, name="elsewhere"):
    sizes = iter(sizes)
    saved = [one | {"usage": {"prompt_tokens": next(sizes)}} if one["role"] == "assistant" else one for one in messages]
    (tmp_path / "s.json").write_text(json.dumps({"id": name, "model": MODEL, "messages": saved}))
    report = json.loads(pith("replay", tmp_path / "s.json", "--json", *options).out)
    arms = report["sessions"][0]["arms"]
    return arms["raw"]["contextPerStep"], arms["distill"]["contextPerStep"], " ".join(report["warnings"])


@pytest.mark.parametrize("strategy", [None, "distill"])
@pytest.mark.parametrize("logs", [False, True])
def test_the_saving_is_predicted_and_subtracted_once(rig, provider, pith, tmp_path, strategy, logs):
    rig.start(results="fold", window=WINDOW, strategy=strategy)
    messages = history(16, logs)
    got, written = run(rig, provider, messages)
    # Without a chosen strategy, thinking waits for a fold.
    assert (got[1] == written[1], got[-1] < 0.8 * written[-1]) == (not strategy, True)
    options = ["--results", "fold", "--window", str(WINDOW), *(["--strategy", strategy] if strategy else [])]
    for recorded in (written, got):
        raw, shortened, warnings = replay(pith, tmp_path, messages, recorded, *options)
        assert (raw, shortened) == (pytest.approx(written, rel=0.02), pytest.approx(got, rel=0.02))
        assert ("ran through Pith" in warnings) == (recorded is got)
