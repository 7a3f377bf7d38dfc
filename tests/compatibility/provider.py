"""A stand-in provider, and a real `pith proxy` in front of it. Both freeze.py and the tests use them."""

import hashlib
import json
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.loopback import Handler, Server


class Provider(Server):
    """It keeps the bodies that it is sent, and replies with `answer(body)`, which is a status and a JSON value."""

    def __init__(self):
        super().__init__(_Handler)
        self.bodies = []
        self.answer = lambda _: (200, {})


class _Handler(Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.bodies.append(body)
        self.reply(*self.server.answer(json.loads(body)), {"content-type": "application/json"})


def upstream_key(url):
    """The record is keyed by a hash of the upstream's address, and the stand-in has another port in every run."""
    return hashlib.sha256(f"{url}\0".encode()).hexdigest()[:32]


@contextmanager
def proxied(provider, *options):
    """Gives a function that posts a request through the proxy, and returns the last body that the provider got."""

    def send(path, headers, body):
        httpx.post(url + path, headers=headers, content=body.encode(), timeout=60).raise_for_status()
        return provider.bodies[-1]

    command = [sys.executable, "-m", "pith", "proxy", "--upstream", provider.url, "--port", "0", "--wait", "30"]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "listening on" in line).split()[-1]
            yield send
        finally:
            process.terminate()
            process.communicate()
