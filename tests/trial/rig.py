"""A scripted model, and trial files that run the tiny agent against it."""

import json
import re
import uuid
from pathlib import Path

from tests.support.loopback import Handler, Server

AGENT = ["{python}", "-IS", str(Path(__file__).with_name("agent.py")), "{prompt}"]
FINDING = "The root cause is that the lock file records port 48213, so the answer must be 48213."
THINKING = " ".join(
    [
        "Okay, let me think about what the user wants here. Let me look at the task again.",
        "Hmm, I should be careful. Let me think about this some more before I do anything.",
        FINDING,
        "Let me make sure that I understand. Wait, let me think again about the whole thing.",
        "Okay, I need to take a look around first. Let me do that now. I will run a command next.",
    ]
)


def answer(command=None, thinking="", text=""):
    message = {"role": "assistant", "content": text, "reasoning_content": thinking}
    if command:
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        message["tool_calls"] = [{"id": uuid.uuid4().hex, "type": "function", "function": function}]
    return 200, {"choices": [{"message": message}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


def error(status, message="It went wrong."):
    return status, {"error": {"message": message}}


def step(messages):
    return sum(message["role"] == "assistant" for message in messages)


def remembering(messages):
    """It finds a number while it thinks, and a step later needs it from there."""
    if step(messages) == 0:
        return answer("ls", THINKING)
    if step(messages) == 1:
        found = re.search(r"\d{5}", messages[1]["reasoning_content"])
        return answer(f"echo {found[0] if found else 'forgotten'} > answer")
    return answer(text="Done.")


def running(command):
    return lambda messages: answer(text="Done.") if step(messages) else answer(command)


solving = running("echo 48213 > answer")


class TrialModel(Server):
    """`script` gives the status and body for a history."""

    def __init__(self):
        super().__init__(_Exchange)
        self.script = solving
        self.asked = []


class _Exchange(Handler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        self.server.asked.append(messages)
        self.reply(*self.server.script(messages))


def write_trial(folder, upstream, tasks=1, task=None, tail="", **keys):
    """Write a trial whose tasks pass once the file `answer` holds 48213. A key that is None is left out."""

    def lines(values):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items() if value is not None)

    (folder / "task").mkdir(exist_ok=True)
    text = lines({"agent": AGENT, "upstream": upstream, "arms": ["raw"], "repeats": 1} | keys)
    for number in range(tasks):
        fields = {"name": f"task-{number}", "folder": "task", "prompt": f"Do task {number}."}
        text += "[[tasks]]\n" + lines(fields | {"check": ["grep", "-qx", "48213", "answer"]} | (task or {}))
    (folder / "trial.toml").write_text(text + tail, encoding="utf-8")
    return folder / "trial.toml"
