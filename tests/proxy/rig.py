"""A proxy between a test and a scripted provider: on a thread, where its service can be steered, or as a process."""

import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx

from pith.base.listening import listen
from pith.base.shipped_files import sample_thinking
from pith.client import Client
from pith.proxy.app import Proxy
from pith.proxy.notices import Notices
from pith.proxy.server import on_a_thread
from pith.session.options import ProxyOptions
from tests.proxy.provider import CHAT, RESPONSES, Answer, answer_with, encode, user

SHORTENING = ("/v1/rewrite", "/v1/archive")
_NO_TLS = httpx.create_ssl_context(verify=False)


def long_draft(number=0):
    return f"Run {number} of the export failed in stage {number + 7}.\n\n{sample_thinking().strip()}"


def long_log(number=0, lines=300):
    """A test run with one failure, which tidy shortens."""
    rows = [f"tests/test_part{number}.py::test_case_{row} PASSED" for row in range(lines)]
    rows[lines // 2] = f"tests/test_part{number}.py::test_gateway FAILED: ECONNRESET"
    return "\n".join([*rows, f"1 failed, {lines - 1} passed"])


def source_file(number=0, lines=60):
    """A file that tidy leaves as it is, and fold can replace by a note."""
    rows = (
        f"    total_{number}_{row} = scale(width * {row}, offset={row * number})  # row {row}" for row in range(lines)
    )
    return "\n".join([f"def part_{number}(width):", *rows])


def eventually(condition, seconds=20):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.005)
    return result


def plain_client():
    """It sends no header of its own but Host and Content-Length."""
    client = httpx.Client(timeout=60, trust_env=False, verify=_NO_TLS, limits=httpx.Limits(max_connections=None))
    client.headers.clear()
    return client


class SteeredService(Client):
    """The real service, in process. `before(path)` may hold a call up, or raise PithError."""

    def __init__(self):
        super().__init__()
        self.asked = []
        self.before = lambda path: None

    def request(self, method, path, **options):
        if path in SHORTENING:
            self.asked.append(options["body"])
        self.before(path)
        return super().request(method, path, **options)

    def hold(self):
        """Rewrites wait until the event is set."""
        release = threading.Event()
        self.before = lambda path: path not in SHORTENING or release.wait(30)
        return release

    def events(self, name):
        return [event for event in self.items("/v1/ledger") if event["event"] == name]

    def short(self, text):
        """What the default strategy makes of it, without a trace in the ledger's savings."""
        reply = Client.request(self, "POST", "/v1/rewrite", body={"sessionId": "ref", "text": text, "dryRun": True})
        assert len(reply["text"]) < len(text)
        return reply["text"]


class Rig:
    def __init__(self, provider, home):
        self.provider, self.home = provider, home
        self.service = SteeredService()
        self.http = plain_client()
        self.notices, self.lines = [], []
        self._running = ExitStack()

    def start(self, upstream=None, wait=20, **options):
        """Also a restart."""
        self.stop()
        self.url = self._running.enter_context(self.another(upstream, wait, **options))

    def stop(self):
        self._running.close()

    @contextmanager
    def another(self, upstream=None, wait=20, **options):
        notices = Notices(self.notices.append, self.lines.append)
        proxy = Proxy(upstream or self.provider.url, self.home, self.service, ProxyOptions(wait, **options), notices)
        self.summary = notices.summary
        listener, url = listen(0)
        with listener, on_a_thread(proxy, listener):
            yield url

    def post(self, messages, path=CHAT, *, headers=None, url=None, **fields):
        body = encode({"model": "m", "input" if RESPONSES in path else "messages": messages, **fields})
        return self.http.post((url or self.url) + path, content=body, headers=headers)

    def receive(self, message, path=CHAT, *, stream=False, history=(), **options):
        """The provider says this assistant message, or this Answer, through the proxy."""
        answer = message if isinstance(message, Answer) else answer_with(message, path, stream=stream)
        self.provider.script(answer, Answer())
        response = self.post([user(), *history], path, **options)
        assert response.status_code == 200
        return response

    def resend(self, *history, path=CHAT, **options):
        """These assistant messages as the provider gets them."""
        assert self.post([user(), *history, user()], path, **options).status_code == 200
        return self.sent[1:-1]

    @property
    def sent(self):
        """The history of the last request, as the provider got it."""
        body = self.provider.last.body
        return body.get("messages") or body["input"]

    def round_trip(self, message, path=CHAT, *, stream=False, **options):
        self.receive(message, path, stream=stream, **options)
        return self.resend(message, path=path, **options)[0]


@contextmanager
def running_proxy(upstream, *options, env=None):
    """A real `pith proxy`. Gives .url, .process and .log, the lines that it printed."""
    command = [sys.executable, "-m", "pith", "proxy", "--upstream", upstream, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env) as process:
        log = [process.stdout.readline()]
        reader = threading.Thread(target=lambda: log.extend(process.stdout), daemon=True)
        reader.start()
        try:
            assert "is listening on " in log[0], reader.join(5) or "".join(log)
            yield SimpleNamespace(url=log[0].split()[-1], process=process, log=log)
        finally:
            process.terminate()
            reader.join(40)
