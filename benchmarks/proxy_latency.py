"""What pith proxy adds to the time to first byte, beside a direct call and the LiteLLM proxy, all on loopback.

    uv venv /tmp/litellm && uv pip install -p /tmp/litellm 'litellm[proxy]'
    python -m benchmarks.proxy_latency --litellm /tmp/litellm/bin/litellm

The routes take turns, so that a busy machine slows them alike. Each timed request is an agent's next step: the step
before it came through the same route just before. So Pith has one thinking block to commit, one new tool result to
plan for, and all earlier rewrites to repeat. Two kinds of step are timed apart: a file read, which goes on whole, and a
test log, which is cut, and so is archived before the request goes.

It exits with 1 if, at any size and for either kind, Pith adds over half of what LiteLLM adds; if what it adds grows
faster than the request; or if a stream is damaged.
"""

import argparse
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import count, pairwise, product
from pathlib import Path

from tests.proxy.provider import CHAT, Provider, assistant, chat_stream, encode, streamed, user
from tests.proxy.rig import eventually, long_draft, long_log, running_proxy, source_file
from tests.support.loopback import free_port

SIZES = (50, 200, 800)
KINDS = ("cut", "whole")
STREAMS = 100
# Stands for the tool that runs between two steps.
PAUSE = 0.2

# What LiteLLM would otherwise fetch as it starts.
_BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_KEY = f"sk-{secrets.token_hex(24)}"
_numbers = count(10_000)


def step(number: int) -> list[dict]:
    command, output = (
        (f"cat part{number}.py", source_file(number, 18)) if number % 2 else (f"pytest {number}", long_log(number, 60))
    )
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    call = {"id": f"c{number}", "type": "function", "function": function}
    result = {"role": "tool", "tool_call_id": call["id"], "content": output}
    return [assistant(long_draft(number), "Reading it.", tool_calls=[call]), result]


def request(messages: list[dict]) -> bytes:
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ("bash", "pith_recall")]
    return encode({"model": "m", "stream": True, "tools": tools, "messages": messages})


def call(connection: HTTPConnection, body: bytes) -> tuple[float, bytes]:
    """Milliseconds to the first byte of the response's body, and that body."""
    start = time.perf_counter()
    connection.request("POST", CHAT, body, {"content-type": "application/json", "authorization": f"Bearer {_KEY}"})
    response = connection.getresponse()
    first = response.read(1)
    elapsed = (time.perf_counter() - start) * 1000
    content = first + response.read()
    if response.status != 200:
        sys.exit(f"port {connection.port} answered {response.status}: {content[:300]!r}")
    return elapsed, content


def connect(url: str) -> HTTPConnection:
    return HTTPConnection(url.removeprefix("http://"), timeout=300)


def says(provider: Provider, message: dict) -> None:
    provider.script(streamed(chat_stream(message, 10_000)))


def timed_step(
    provider: Provider, connection: HTTPConnection, history: list[dict], last: list[dict]
) -> tuple[float, int]:
    """Milliseconds to the first byte for the step that adds `last`, and the size of its request."""
    says(provider, last[0])
    connection.close()  # Its server may have dropped it while it was idle.
    call(connection, request(history))
    body = request([*history, *last])
    says(provider, assistant())
    provider.requests.clear()
    time.sleep(PAUSE)
    return call(connection, body)[0], len(body)


def check_work(sent: list[dict], *, is_cut: bool) -> None:
    if max(len(message["reasoning_content"]) for message in sent[2::2]) >= len(long_draft()):
        sys.exit("a block was not shortened, so this would not time the real work")
    if ("[pith: " in sent[-1]["content"]) != is_cut:
        sys.exit(f"the last result was {'not ' * is_cut}cut, so this would not time the step that it names")


def first_bytes(provider: Provider, routes: dict[str, str], rounds: int, results: str) -> bool:
    """Whether Pith is as fast as it should be."""
    past = [message for number in range(max(SIZES) // 2) for message in step(number)]
    connections = {name: connect(url) for name, url in routes.items()}
    for message in past[::2]:
        says(provider, message)
        call(connections["pith"], request([user()]))

    times = {case: [] for case in product(KINDS, SIZES, routes)}
    sizes = {}
    names = list(routes)
    for turn, size, kind in product(range(-2, rounds), SIZES, KINDS):
        history = [{"role": "system", "content": "Be brief."}, user(f"Task {size}"), *past[: size - 4]]
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            last = step(2 * next(_numbers) + (kind == "whole"))
            elapsed, sizes[size] = timed_step(provider, connections[name], history, last)
            if name == "pith":
                check_work(provider.last.body["messages"], is_cut=kind == "cut" and results != "off")
            if turn >= 0:
                times[kind, size, name].append(elapsed)

    print(f"Time to first byte in ms: medians of {rounds}, with quartiles")
    verdicts = [report(kind, {case[1:]: times[case] for case in times if case[0] == kind}, sizes) for kind in KINDS]
    return all(verdicts)


def report(kind: str, times: dict[tuple[int, str], list[float]], sizes: dict[int, int]) -> bool:
    added, is_fast = {}, True
    for (size, name), some in times.items():
        low, median, high = statistics.quantiles(some)
        added[size, name] = median - statistics.median(times[size, "direct"])
        if name == "direct":
            print(f"{size} messages, {sizes[size] / 1000:,.0f} kB, last result {kind}")
        print(f"  {name:8}{median:7.1f} ({low:.1f} to {high:.1f})  adds {added[size, name]:.1f}")
        if name == "litellm":
            print(f"  pith adds {added[size, 'pith'] / added[size, name]:.2f} of what LiteLLM adds")
            is_fast = is_fast and added[size, "pith"] <= added[size, name] / 2
    for small, large in pairwise(SIZES):
        grown, slowed = sizes[large] / sizes[small], added[large, "pith"] / added[small, "pith"]
        print(f"From {small} to {large} messages the request grows {grown:.1f} times, and what pith adds {slowed:.1f}")
        is_fast = is_fast and slowed <= grown
    return is_fast


def concurrent_streams(provider: Provider, name: str, url: str) -> int:
    """All streams are open at once: none goes past its first chunk until every one has begun."""
    messages = [step(2 * next(_numbers))[0] for _ in range(STREAMS)]
    all_open = threading.Barrier(STREAMS, timeout=240)

    def paced(number: int) -> Iterator[bytes]:
        first, *rest = chat_stream(messages[number], 16)
        yield first
        all_open.wait()
        for chunk in rest:
            time.sleep(0.02)
            yield chunk

    provider.script(lambda seen: streamed(paced(int(seen.body["messages"][0]["content"]))))
    start = time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        bodies = list(pool.map(lambda number: call(connect(url), request([user(str(number))]))[1], range(STREAMS)))
    seconds = time.perf_counter() - start
    pairs = list(zip(bodies, messages, strict=True))
    same = sum(body == b"".join(chat_stream(message, 16)) for body, message in pairs)
    whole = sum(reasoning_in(body) == message["reasoning_content"] for body, message in pairs)
    print(f"  {name:8}{same:4} byte for byte, {whole} with their whole thinking, in {seconds:.1f} s")
    return same


def reasoning_in(stream: bytes) -> str:
    events = [json.loads(line[5:]) for line in stream.splitlines() if line.startswith(b"data: {")]
    return "".join(choice["delta"].get("reasoning_content") or "" for event in events for choice in event["choices"])


@contextmanager
def running_litellm(program: Path, upstream: str, folder: Path) -> Iterator[str]:
    """At its lightest: one model and its master key, with no database, callback or telemetry."""
    route = {"model": "openai/m", "api_base": f"{upstream}/v1", "api_key": "sk-dummy"}
    config = {"model_list": [{"model_name": "m", "litellm_params": route}], "litellm_settings": {"telemetry": False}}
    (folder / "litellm.yaml").write_text(json.dumps(config))
    port = free_port()
    command = [program.absolute(), "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LITELLM_LOG": "ERROR", "LITELLM_TELEMETRY": "False"}
    env |= {f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED}
    env |= {"LITELLM_MASTER_KEY": _KEY, "AWS_EC2_METADATA_DISABLED": "true"}
    log = folder / "litellm.log"
    with log.open("w") as out, subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out) as process:
        try:
            eventually(partial(_listens, process, port, log), 240)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _listens(process: subprocess.Popen, port: int, log: Path) -> bool:
    if process.poll() is not None:
        sys.exit(f"LiteLLM did not start:\n{log.read_text()[-2000:]}")
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--litellm", type=Path, help="the litellm program, in an environment of its own")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--results", choices=("off", "tidy", "fold"), default="fold")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider = stack.enter_context(Provider())
        env = {name: value for name, value in os.environ.items() if not name.startswith("PITH_")}
        proxy = stack.enter_context(
            running_proxy(provider.url, "--results", options.results, env=env | {"PITH_HOME": str(folder / "pith")})
        )
        routes = {"direct": provider.url, "pith": proxy.url}
        if options.litellm:
            routes["litellm"] = stack.enter_context(running_litellm(options.litellm, provider.url, folder))
        is_fast = first_bytes(provider, routes, options.rounds, options.results)
        print(f"{STREAMS} streams at once")
        intact = {name: concurrent_streams(provider, name, routes[name]) for name in ("direct", "pith")}
    sys.exit(not is_fast or intact["pith"] != STREAMS)


if __name__ == "__main__":
    main()
