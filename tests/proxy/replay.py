"""Replays sessions through real proxy processes that are killed at random, with a service that fails at random.

The tests give it generated sessions, and benchmarks/proxy_replay.py real ones. It uses the environment's PITH_HOME.
"""

import os
import random
import re
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress

import httpx

from pith import Client, PithError
from pith.base.environment import Environment
from pith.session.database import FILE
from tests.proxy.provider import CHAT, Answer, Provider, answer_with, assistant, encode, refusal
from tests.proxy.rig import eventually, plain_client, running_proxy

WAIT = 0.3
FAULTS = ("late", "error", "reply lost", "garbage")
# When in a step the proxy is killed.
MOMENTS = ("forwarded", "answered", "any")

# A history moves only at a fold that is on record, and every marker leads to its original.
NEVER = ("moved", "altered", "damaged", "lost")


class Replay:
    """`counts` is the result. What NEVER names must stay 0."""

    def __init__(self, *, seed, failure_rate, restarts, results="off"):
        self.counts = Counter(dict.fromkeys(NEVER, 0))
        self._results = results
        self._random, self._faults = random.Random(seed), random.Random(seed + 1)
        self._failure_rate, self._restarts = failure_rate, restarts
        self._saved = {}
        self._process = ExitStack()

    def run(self, sessions):
        """A session is (id, OpenAI-style messages)."""
        steps = sum(message["role"] == "assistant" for _, messages in sessions for message in messages)
        self._kills = set(self._random.sample(range(steps), self._restarts))
        with (
            Client() as self._service,
            Provider(self._serve, remember=False) as self._front,
            Provider() as self._provider,
            plain_client() as self._http,
            self._process,
        ):
            self._restart()
            for number, (name, messages) in enumerate(sessions):
                self._session(messages, {"x-pith-session": name} if number % 2 else {})
            self._flush_reports()
            thinking = self._service.request("GET", "/v1/stats")["totals"]["thinking"]
            self.counts["saved on the wire"] = sum(self._saved.values())
            self.counts["saved in the ledger"] = thinking["charsSaved"]
        return self.counts

    def _session(self, messages, headers):
        places = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        previous = None
        for place in [*places, len(messages)]:
            reply = messages[place] if place < len(messages) else assistant()
            for request in self._step(messages[:place], reply, headers):
                self.counts["requests"] += 1
                if previous and not request.content.startswith(previous.content.removesuffix(b"]}")):
                    self.counts["folds" if self._is_recorded_fold(previous, request) else "moved"] += 1
                previous = request
        for original, sent in zip(messages, request.body["messages"], strict=True):
            field = "content" if original["role"] == "tool" and self._results != "off" else "reasoning_content"
            before, after = original.get(field), sent.get(field)
            self.counts["altered"] += {**sent, field: 0} != {**original, field: 0} or bool(before) != bool(after)
            if field == "content":
                self._check_markers(before, after)
                continue
            if before:
                self.counts.update(blocks=1, shortened=int(after != before))
                self._saved.setdefault(before.strip(), len(before) - len(after))

    def _is_recorded_fold(self, earlier, later):
        with closing(sqlite3.connect(Environment.load().home / FILE)) as database:
            notes = {note.decode() for (note,) in database.execute("SELECT note FROM results WHERE note NOT NULL")}
        changed = [
            new for old, new in zip(earlier.body["messages"], later.body["messages"], strict=False) if old != new
        ]
        return bool(changed) and all(one["role"] == "tool" and one["content"] in notes for one in changed)

    def _check_markers(self, original, sent):
        for short_id in set(re.findall(r"pith recall ([0-9a-f]{12})", sent)) if sent != original else ():
            self.counts["markers"] += 1
            try:
                found = self._service.request("GET", f"/v1/recall/{short_id}")
                self.counts["lost"] += self._service.original(found["sessionId"], found["blockId"]).original != original
            except PithError:
                self.counts["lost"] += 1

    def _step(self, history, reply, headers):
        """What the provider got for one step of the agent, which tries again if the proxy dies under it."""
        answer = answer_with(reply, stream=self._random.random() < 0.7)
        body = encode({"model": "claude-sonnet-4-5", "messages": history})
        moment = MOMENTS[self.counts["kills"] % len(MOMENTS)] if self.counts["steps"] in self._kills else None
        self.counts.update(steps=1, kills=int(bool(moment)))
        process = self._proxy.process

        def killing(_):
            process.kill()
            process.wait()
            return answer

        self._provider.requests.clear()
        self._provider.script(killing if moment == "forwarded" else answer, answer)
        timer = threading.Timer(self._random.uniform(0, 0.02), process.kill)
        if moment == "any":
            timer.start()
        start, response = time.monotonic(), None
        with suppress(*[httpx.TransportError] if moment else []):
            response = self._http.post(self._proxy.url + CHAT, content=body, headers=headers)
        if time.monotonic() - start > WAIT:
            time.sleep(WAIT)  # so that a late rewrite is there before the next request
        if moment:
            timer.cancel()
            process.kill()
            self._restart()
        response = response or self._http.post(self._proxy.url + CHAT, content=body, headers=headers)
        expected = answer.body if isinstance(answer.body, bytes) else b"".join(answer.body)
        self.counts["damaged"] += response.content != expected
        return list(self._provider.requests)

    def _restart(self):
        self._process.close()
        self._service.update_settings({"strategies": {"distill": {"keep": self._random.choice([0.2, 0.3, 0.5])}}})
        env = os.environ | {"PITH_URL": self._front.url, "PITH_TOKEN": "unchecked"}
        options = ("--wait", str(WAIT), "--results", self._results, "--recall", "shell")
        self._proxy = self._process.enter_context(running_proxy(self._provider.url, *options, env=env))

    def _serve(self, request):
        fault = None
        if self._faults.random() < self._failure_rate:
            fault = FAULTS[self.counts["service faults"] % len(FAULTS)]
        self.counts.update({"service calls": 1, "service faults": int(bool(fault))})
        if fault in ("error", "garbage"):
            return refusal(503) if fault == "error" else Answer(b"<html>")
        if fault == "late":
            time.sleep(WAIT * 1.5)
        reply = self._service.request(request.method, request.path, body=request.body if request.content else None)
        return Answer([None] if fault == "reply lost" else encode(reply))

    def _flush_reports(self):
        """Brings forward what the proxy would tell the ledger within the next minute."""
        self._failure_rate = 0
        self._process.close()
        time.sleep(WAIT * 3)
        with closing(sqlite3.connect(Environment.load().home / FILE, isolation_level=None)) as database:
            database.execute("UPDATE reports SET due = 0")
            self._restart()
            eventually(lambda: not database.execute("SELECT 1 FROM reports").fetchall(), 120)
