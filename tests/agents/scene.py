"""A real agent with Pith installed, and a model that binds its history and bills by a prefix cache."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import sys
import termios
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from pith.agents.extension.server import __name__ as SERVER
from tests.agents.provider import Answer, as_cached
from tests.agents.real import KEY, REAL_AGENTS, Desk
from tests.agents.test_bound_models import BOUND, broken_signatures, signature_at

ALL = pytest.mark.parametrize("scene", ["claude", "pi", "opencode"], indirect=True)
COMPACTING = pytest.mark.parametrize("scene", ["claude", "pi"], indirect=True)
CLAUDE = pytest.mark.parametrize("scene", ["claude"], indirect=True)

# Each part prints a table that tidy leaves whole, so that only a compaction shortens it.
PROGRAM = """import sys
part = int(sys.argv[1])
for n in range(1, 141 if part == 0 else 1): print(f"ok {n} - module {n} builds as unit_{n * 7919 % 10007}")
for n in range(220 if part else 0):
    print(f"row {n} of part {part}: total_{part}_{n * 31} is {n * 7919 % 997} in zone {n % 13}")
sys.exit(part == 0)
"""


def marked(text):
    return re.search(r"(?:id=|recall )(\w{12})", text)[1]


def goes_on(before, after):
    return as_cached(after.history[: len(before.history)]) == as_cached(before.history)


def unpaired_calls(asked):
    """Anthropic refuses a request unless the message after some calls starts with just their results."""
    calls = set()
    for message in asked.history:
        parts = message["content"] if isinstance(message.get("content"), list) else []
        answered = {part.get("tool_use_id") for part in parts if part["type"] == "tool_result"}
        yield from calls ^ answered | calls - {part.get("tool_use_id") for part in parts[: len(calls)]}
        calls = {part["id"] for part in parts if part["type"] == "tool_use"}


class Model:
    """Makes the calls in `plan`, up to a None. A list is made at once, and a function gets the request."""

    def __init__(self):
        self.plan, self.refused, self.summaries, self._cached = [], [], [], []

    def __call__(self, asked):
        self._bill(asked)
        dropped = broken_signatures(asked)
        self.refused += [*dropped, *unpaired_calls(asked)]
        if re.search(
            r"(?i)create a (detailed )?summary|summary of the conversation so far", json.dumps(asked.history[-2:])
        ):
            return self.summarise(asked)
        call = self.plan.pop(0) if self.plan else None
        call = call(asked) if callable(call) else call
        call, *further = call if isinstance(call, list) else [call]
        signature, text = signature_at(asked, len(asked.history)), "" if call else "All done."
        return Answer(text, "Let me see.", call, signature, is_encrypted=True, dropped=dropped, further_calls=further)

    def summarise(self, asked):
        if len(json.dumps(asked.history)) < 4000:
            return Answer("Title")
        self.summaries.append(asked)
        return Answer("<summary>The model's own summary.</summary>")

    def _bill(self, asked):
        """The cache serves the request before, if this one starts with all of it."""
        history = as_cached(asked.history)
        size = len(json.dumps([asked.body.get("system"), asked.tools, history])) // 3
        cached = max((tokens for before, tokens in self._cached if history[: len(before)] == before), default=0)
        self._cached.append((history, size))
        written = size - min(cached, size) if "system" in asked.body else 0
        asked.usage |= {"input": size, "cached": min(cached, size), "written": written}


class Scene:
    def __init__(self, name, provider, home):
        self.name, self.agent, self.provider, self.home = name, REAL_AGENTS[name], provider, home
        self.model = provider.script = Model()
        provider.aside = self.model.summarise
        files = BOUND[name][0](provider.url)
        if name == "claude":
            project = {str(home / "project"): {"hasTrustDialogAccepted": True}}
            files[".claude.json"] = {"hasCompletedOnboarding": True, "projects": project}
            files[".claude.json"]["customApiKeyResponses"] = {"approved": [KEY]}
            files[".claude/settings.json"]["permissions"] |= {"defaultMode": "acceptEdits"}
            files[".claude/settings.json"]["permissions"]["allow"] += ["Write", "Agent"]
        self.desk = Desk(home, provider, files)
        (self.desk.project / "part.py").write_text(PROGRAM)

    def pith(self, *arguments):
        return self.desk.run(sys.executable, "-m", "pith", *arguments).stdout

    def part(self, number):
        """The call that prints one part. Part 0 is a failing test run."""
        return self.agent.shell(f"{sys.executable} part.py {number}")

    def fetch(self, **arguments):
        """The call of the recall tool or of the search."""
        tool = "pith_search" if "query" in arguments else "pith_recall"
        if self.name == "opencode":
            given = f"--search '{arguments['query']}'" if "query" in arguments else arguments["id"]
            return self.agent.shell(f"pith recall {given}")
        return ("mcp__pith__" if self.name == "claude" else "") + tool, arguments

    def say(self, prompt, *plan, resume=False):
        """One headless turn."""
        self.model.plan = list(plan)
        return self.desk.run(self.name, *(self.agent.resume if resume else self.agent.run), prompt)

    @property
    def last(self):
        return self.provider.steps[-1]

    @property
    def logs(self):
        return [*self.home.glob(".claude/projects/*/*.jsonl"), *self.home.glob(".pi/agent/sessions/*/*.jsonl")]

    def money(self):
        return json.loads(self.pith("stats", "--json"))["money"]

    def background(self):
        """Pith's background processes for this home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * (SERVER in process.cmdline() and process.environ()["HOME"] == str(self.home))
        return found

    @contextmanager
    def terminal(self, *arguments, within=()):
        process, screen = pty.fork()
        if not process:
            os.chdir(self.desk.project)
            command = [*within, self.name, *arguments]
            os.execvpe(command[0], command, self.desk.variables | {"TERM": "xterm-256color"})
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        try:
            terminal = Terminal(screen)
            # An agent loses what is typed before it has drawn its footer.
            terminal.until("accept edits on" if self.name == "claude" else BOUND[self.name][1])
            yield terminal
        finally:
            os.killpg(process, signal.SIGKILL)
            os.waitpid(process, 0)
            os.close(screen)


class Terminal:
    def __init__(self, screen):
        self._screen, self._output = screen, b""

    @property
    def text(self):
        """All that was drawn, with no blanks, since an agent may move the cursor in their place."""
        return re.sub(r"\x1b\[[0-9;?>]*[a-zA-Z]|\s", "", self._output.decode("utf-8", "replace"))

    def until(self, condition, seconds=60):
        give_up = time.monotonic() + seconds
        while not (condition.replace(" ", "") in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < give_up, self.text[-1500:]
            self.settle(0.05)

    def settle(self, seconds):
        end = time.monotonic() + seconds
        while select.select([self._screen], [], [], max(0, end - time.monotonic()))[0] and time.monotonic() < end:
            self._output += os.read(self._screen, 65536)

    def type(self, line):
        os.write(self._screen, line.encode())
        self.settle(0.5)
        os.write(self._screen, b"\r")
