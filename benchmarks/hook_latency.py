"""How long a new result waits for the background process, beside an empty request to that process.

python -m benchmarks.hook_latency

Each timed call is what an extension does: it writes the history as JSON, opens the socket, and reads the reply. The
time that an agent takes to hand its history to the extension is not in it.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from statistics import median

from tests.proxy.rig import long_log, source_file

SIZES, ROUNDS, BAR_MS = (50, 200, 800), 40, 30
ASKER = {"agent": "claude", "session": "s", "model": "claude-opus-5-6", "recall": "tool"}


def ask(path, route, request):
    start = time.perf_counter()
    body = json.dumps(ASKER | request).encode()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(b"POST /%s HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (route.encode(), len(body), body))
        reply = json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])
    if "error" in reply:
        sys.exit(reply["error"])
    return (time.perf_counter() - start) * 1000, reply


def step(path, messages, number):
    """Adds a step to the history, and gives the milliseconds that its result waited. Every other result is cut."""
    command, text = (
        (f"cat part{number}.py", source_file(number, 18)) if number % 2 else ("pytest", long_log(number, 60))
    )
    call = {"type": "tool_use", "id": f"c{number}", "name": "Bash", "input": {"command": f"{command} # {number}"}}
    messages.append({"role": "assistant", "content": [call]})
    ms, reply = ask(path, "tidy", {"messages": messages, "callId": call["id"], "text": text})
    if ("text" in reply) == bool(number % 2):
        sys.exit("a result was not treated as this benchmark says")
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": reply.get("text", text)}
    messages.append({"role": "user", "content": [result]})
    return ms


def main():
    with tempfile.TemporaryDirectory() as home:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PITH_")}
        command = [sys.executable, "-m", "pith.agents.extension.start"]
        path = subprocess.check_output(command, env=variables | {"PITH_HOME": home}, text=True).strip()
        messages, times = [{"role": "user", "content": "Fix it"}], []
        print(f"The first request, with the process still starting, takes {ask(path, 'start', {})[0]:.0f} ms.")
        slowest = 0
        for size in SIZES:
            while len(messages) < size + ROUNDS:
                times.append(step(path, messages, len(times)))
            recent = list(enumerate(times))[-ROUNDS:]
            cut, whole = (median(ms for number, ms in recent if number % 2 == odd) for odd in (0, 1))
            empty = median(ask(path, "start", {})[0] for _ in range(ROUNDS))
            print(f"{size} messages: cut {cut:.1f} ms ({cut / empty:.1f}x an empty request), whole {whole:.1f} ms")
            slowest = max(slowest, cut, whole)
        os.unlink(path)
    sys.exit(slowest > BAR_MS)


if __name__ == "__main__":
    main()
