"""`pith audit` on the store that the real Gemini CLI writes. Run by .ci/agents."""

import json
import sys

import pytest

from pith.billing.prices import find_prices
from tests.agents.real import KEY, Desk
from tests.support.loopback import Handler, Server

pytestmark = pytest.mark.agents

MODEL = "gemini-2.5-pro"
SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
}


class Gemini(Handler):
    """Reads a file in its first answer. Each request is 1,000 tokens larger than the one before."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        if ":streamGenerateContent" not in self.path:
            return self.reply(404, {})
        sizes = self.server.sizes
        call = {"functionCall": {"name": "read_file", "args": {"file_path": "notes.txt"}}}
        content = {"role": "model", "parts": [{"text": "Done."} if sizes else call]}
        usage = {"cachedContentTokenCount": max(sizes, default=0), "candidatesTokenCount": 20, "thoughtsTokenCount": 5}
        sizes.append(9000 + 1000 * len(sizes))
        usage |= {"promptTokenCount": sizes[-1], "totalTokenCount": sizes[-1] + 25}
        answer = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        event = f"data: {json.dumps(answer | {'modelVersion': MODEL})}\n\n"
        return self.reply(200, event.encode(), {"content-type": "text/event-stream"})


def test_an_audit_counts_each_request_of_a_resumed_session_once(tmp_path):
    with Server(Gemini) as provider:
        provider.sizes = []
        desk = Desk(tmp_path / "home", provider, {".gemini/settings.json": SETTINGS})
        desk.variables |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": provider.url, "NO_PROXY": "127.0.0.1"}
        (desk.project / "notes.txt").write_text("A note.\n")
        desk.run("gemini", "--model", MODEL, "--prompt", "Read the notes")
        desk.run("gemini", "--model", MODEL, "--resume", "latest", "--prompt", "Thank you")

    report = json.loads(desk.run(sys.executable, "-m", "pith", "audit", "--json").stdout)
    [found], [project] = report["agents"], report["projects"]
    assert (found["name"], found["requests"], found["input"], found["output"]) == ("gemini", 3, 30_000, 75)
    assert (project["name"], report["skipped"]) == (str(desk.project), [])
    prices = find_prices(MODEL)
    assert report["cost"] * 1e6 == pytest.approx(11_000 * prices.miss + 19_000 * prices.hit + 75 * prices.output)
