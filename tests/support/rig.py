"""The harness with the plugin, a scripted model, and a real `pith serve` behind a relay."""

import sys
import time

from pith import Client
from pith.base.shipped_files import sample_thinking
from tests.support.harness import NPM, ROOT, Harness, WebHost
from tests.support.harness_model import Reply

# The machine may be busy. A test of a wait sets its own.
PATIENT = {"waitMs": 20_000, "contextWaitMs": 25_000}
LOOK = [("glob", {"pattern": "*.none"})]


def plugin_row(**config):
    return {
        "insert": [
            {"id": "pith", "name": str(ROOT / "plugins/dsh/index.js"), "config": {"python": sys.executable, **config}}
        ]
    }


def passing_tests(number=0):
    """Long command output, of which tidy cuts most."""
    lines = [f"tests/test_export_{number}.py::test_part_{part} PASSED" for part in range(300)]
    return "\n".join([*lines, "300 passed in 4.20s"])


def report(number):
    """Long command output that tidy leaves whole, and that a note can replace."""
    return "\n".join(f"order {number}-{row} weighs {row * 7919 % 1009} g" for row in range(250))


def shell_row():
    """Adds the tool `shell`. It knows "pytest 0" to "pytest 2", "report 0" to "report 9", and "make", which fails."""
    outputs = {f"pytest {number}": passing_tests(number) for number in range(3)} | {"make": passing_tests(9)}
    outputs |= {f"report {number}": report(number) for number in range(10)}
    plugin = str(ROOT / "tests/support/harness_shell.mjs")
    return {"insert": [{"id": "test-shell", "name": plugin, "config": {"outputs": outputs}}]}


def runs(command, description="Run it", **fields):
    """A reply that calls `shell`."""
    return Reply("", calls=[("shell", {"command": command, "description": description})], **fields)


def other_provider(url, api, model="other-model", **fields):
    """A route through pi-ai, named "other", that takes its key from DEEPSEEK_API_KEY."""
    provider = {"api": api, "baseURL": url, "apiKeyEnv": "DEEPSEEK_API_KEY", "models": [{"id": model, **fields}]}
    return {"id": "llm-pi-ai", "config": {"providers": {"other": provider}}}


def thought(number=0):
    """Each is a block of its own, which distill shortens."""
    return sample_thinking().strip().replace("upload.py:142", f"upload.py:{142 + number}")


def step(number=0, **fields):
    """A reply that thinks and calls a tool, so that another request follows."""
    return Reply(**{"text": "I will look.", "thinking": thought(number), "calls": LOOK, **fields})


def eventually(look, seconds=20):
    """What `look` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


class Rig:
    def __init__(self, folder, llm, served, relay):
        self.folder, self.llm, self.relay = folder, llm, relay
        self.client = Client(served.url, served.token)
        self.workspace = folder / "workspace"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()

    def harness(self, config=None, *, patch=(), **options):
        config = {"url": self.relay.url, "device": False, **PATIENT, **(config or {})}
        host = WebHost if options.get("version") == NPM else Harness
        return host(self.folder, self.llm.url, patch=[plugin_row(**config), *patch], **options)

    def distilled(self, text):
        reply = self.client.rewrite(text, strategy="distill", dry_run=True)
        assert reply.status == "replaced", reply
        return reply.text

    def events(self, name):
        """Oldest first."""
        return [event for event in self.client.items("/v1/ledger") if event["event"] == name][::-1]

    def stats(self, session="s1"):
        return self.client.request("GET", "/v1/stats", query={"sessionId": session})

    def tokens_saved(self):
        return (self.client.request("GET", "/v1/stats")["money"] or {}).get("tokensSaved")

    def totals(self, session="s1"):
        return self.stats(session)["totals"]
