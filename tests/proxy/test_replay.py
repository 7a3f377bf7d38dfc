import pytest

from tests.proxy.provider import CHAT, assistant, history_in, user
from tests.proxy.replay import FAULTS, NEVER, Replay
from tests.proxy.rig import long_draft, long_log, source_file

pytestmark = pytest.mark.slow


def session(number):
    messages = [user(f"Task {number}")]
    for step in range(8):
        call = {"id": f"c{step}", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
        # Some blocks recur within a session and across sessions, and some are short or empty.
        draft = {2: "", 3: "Run it again.", 4: long_draft(0)}.get(step, long_draft(number * 10 + step))
        messages += [assistant(draft, tool_calls=[call]), {"role": "tool", "tool_call_id": f"c{step}", "content": "ok"}]
    return f"session-{number}", messages


def test_every_history_extends_the_one_before_whatever_fails():
    counts = Replay(seed=1, failure_rate=0.4, restarts=1).run([session(number) for number in range(4)])
    assert (counts["moved"], counts["altered"], counts["damaged"]) == (0, 0, 0)
    assert counts["kills"] == 1
    assert counts["service faults"] >= len(FAULTS)
    assert counts["saved on the wire"] > 0


def test_with_fold_a_history_moves_only_at_a_recorded_fold_and_every_marker_can_be_recalled():
    steps = [("bash", {"command": f"make part{n}"}, source_file(n) if n % 4 else long_log(n)) for n in range(36)]
    counts = Replay(seed=2, failure_rate=0.1, restarts=2, results="fold").run([("long", history_in(CHAT, steps))])
    assert [counts[name] for name in NEVER] == [0] * len(NEVER)
    assert counts["markers"] > 0
