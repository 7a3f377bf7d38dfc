"""How the time of a recall, of one session's page and of the list's first page grows with the number of sessions.

python -m benchmarks.service.sessions

The ledger is compacted, as it is five minutes after any traffic. The first request builds the sessions' rows, which
happens once for a store, and is given apart.
"""

import json
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from pith import PithError
from pith.base.ids import block_id
from pith.base.shipped_files import sample_thinking
from pith.client import isolated_client
from pith.ledger.compaction import compact
from pith.store.local import FileStore

SMALL, LARGE, DAYS, ROUNDS, BAR = 300, 3000, 20, 60, 1.5
PATHS = {
    "recall": f"/v1/recall/{block_id('7')[:12]}",
    "recall of a mistyped id": f"/v1/recall/{'0' * 12}",
    "one session": "/v1/sessions/s7",
    "first page": "/v1/sessions",
}


def fill(client, home, count):
    """Copies one real original and its event, since rewriting thousands would take far longer than the measurement."""
    block = client.rewrite(sample_thinking(), session_id="s0").block_id
    verdict = json.loads((home / f"originals/s0/{block}.json").read_bytes())
    for number in range(1, count):
        t = (datetime.now(UTC) - timedelta(days=number % DAYS)).isoformat(timespec="milliseconds")[:23] + "Z"
        own = {"sessionId": f"s{number}", "blockId": block_id(str(number)), "t": t}
        (home / f"originals/s{number}").mkdir()
        (home / f"originals/s{number}/{own['blockId']}.json").write_text(json.dumps(verdict | own))
        (day := home / f"ledger/dt={t[:10]}").mkdir(exist_ok=True)
        with (day / "copies.jsonl").open("a") as lines:
            print(json.dumps(verdict["events"][-1] | own | {"id": uuid.uuid4().hex}), file=lines)
    compact(FileStore(home))


def seconds(client, path):
    start = time.perf_counter()
    with suppress(*[PithError] * path.endswith("0" * 12)):
        client.request("GET", path)
    return time.perf_counter() - start


def main():
    with ExitStack() as stack:
        clients = []
        for count in (SMALL, LARGE):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            clients.append(stack.enter_context(isolated_client(home)))
            fill(clients[-1], home, count)
            print(f"{count} sessions: the first request takes {seconds(clients[-1], '/v1/sessions'):.2f} s")
        ratios = []
        for job, path in PATHS.items():
            small, large = map(
                median, zip(*([seconds(one, path) for one in clients] for _ in range(ROUNDS)), strict=True)
            )
            ratios.append(large / small)
            print(f"{job}: {small * 1000:.1f} ms and {large * 1000:.1f} ms, {ratios[-1]:.2f}x (bar {BAR}x)")
    sys.exit(max(ratios) > BAR)


if __name__ == "__main__":
    main()
