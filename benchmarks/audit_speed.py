"""The time and memory of `pith audit --no-advice`, beside ccusage on the same logs of Claude Code.

    npm install --prefix /tmp/ccusage ccusage@20.0.24
    python -m benchmarks.audit_speed --ccusage /tmp/ccusage/node_modules/.bin/ccusage

The logs are generated in the shape of real ones: a row for each block, and each result stored twice. The run is
repeated on a tenth of them, to show how time and memory grow.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from tests.proxy.rig import long_log, source_file

ROUNDS = 5
RESULTS = ["ok", "The file has been updated.", long_log(1, 20), source_file(1, 30), source_file(2, 150), long_log(2)]


def rows(dice):
    session, at, size, parent = str(uuid.uuid4()), datetime.now(UTC) - timedelta(days=dice.uniform(2, 25)), 0, None
    for _ in range(dice.randrange(10, 150)):
        at += timedelta(seconds=(pause := dice.choice([10] * 30 + [900])))
        name, result = uuid.uuid4().hex, dice.choice(RESULTS)
        cached, size = size * (pause < 300), min(size + dice.randrange(2000) if size else 20_000, 190_000)
        usage = {"input_tokens": 3, "cache_creation_input_tokens": size - cached, "cache_read_input_tokens": cached}
        answer = {"id": f"msg_{name}", "role": "assistant", "model": "claude-sonnet-4-5-20250929"}
        answer["usage"] = usage | {"output_tokens": 200, "service_tier": "standard"}
        call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": "python report.py --all " * 8}}
        blocks = [{"type": "thinking", "thinking": "Let me look at it. " * 20, "signature": "E" * 900}, call]
        step = [{"type": "assistant", "message": answer | {"content": [one]}, "requestId": name} for one in blocks]
        content = [{"type": "tool_result", "tool_use_id": name, "content": result}]
        step.append(
            {"type": "user", "message": {"role": "user", "content": content}, "toolUseResult": {"stdout": result}}
        )
        for row in step:
            common = {"parentUuid": parent, "isSidechain": False, "cwd": "/shop", "sessionId": session}
            parent, stamp = str(uuid.uuid4()), at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            yield json.dumps(
                common | row | {"version": "2.1.358", "uuid": parent, "timestamp": stamp}, separators=(",", ":")
            )


def fill(home, megabytes):
    dice, written = random.Random(1), 0
    while written < megabytes * 1e6:
        (folder := home / f".claude/projects/-shop{dice.randrange(20)}").mkdir(parents=True, exist_ok=True)
        written += (folder / f"{uuid.uuid4()}.jsonl").write_text("\n".join(rows(dice)) + "\n")


def run(command, home):
    """Gives the seconds, the megabytes of the largest process, and the JSON."""
    variables, start = {"HOME": str(home), "PATH": os.environ["PATH"]}, time.perf_counter()
    process = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1000, json.loads(printed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ccusage", required=True)
    parser.add_argument("--megabytes", type=int, default=500)
    options = parser.parse_args()
    pith = [sys.executable, "-m", "pith", "audit", "--json", "--no-advice"]
    ccusage = [options.ccusage, "claude", "daily", "--offline", "--json", "--mode", "calculate"]
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large"), Path(folder, "small")
        fill(large, options.megabytes)
        fill(small, options.megabytes / 10)
        cases = {"pith": (pith, large), "ccusage": (ccusage, large), "pith, a tenth": (pith, small)}
        rounds = [{name: run(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
        with_advice = run(pith[:-1], large)[0]
    seconds = {name: median(one[name][0] for one in rounds) for name in cases}
    for name in cases:
        print(f"{name}: {seconds[name]:.2f} s, {rounds[0][name][1]:.0f} MB")
    print(f"pith takes {seconds['pith'] / seconds['ccusage']:.2f} times as long, and {with_advice:.1f} s with advice")
    print(f"At ten times the logs it takes {seconds['pith'] / seconds['pith, a tenth']:.1f} times as long")
    print(f"Totals: ${rounds[0]['pith'][2]['cost']:.2f} and ${rounds[0]['ccusage'][2]['totals']['totalCost']:.2f}")
    sys.exit(seconds["pith"] > seconds["ccusage"])


if __name__ == "__main__":
    main()
