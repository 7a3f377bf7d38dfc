"""What pick and iot-* keep with a live model: python -m benchmarks.rewriter.live CORPUS RUN --url URL --model NAME

Any OpenAI-style server will do. Its key, if it needs one, is PITH_REWRITER_KEY. Each answer is saved in the folder RUN
as it arrives, so a run can be stopped and resumed, and without --url it is reported from the saved answers alone.
A block with no saved answer is then left out, and a retry with none counts as a missed deadline.

The corpus's scorer matches words, so it misses paraphrase. RUN/unjudged.jsonl lists the key facts that it did not
find. Set `kept` in each row to true or false and add the rows to RUN/judged.jsonl, to get the share kept by meaning.
"""

import argparse
import hashlib
import json
import os
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.distill import corpus
from benchmarks.distill.corpus import Block
from benchmarks.rewriter import weights
from pith import Client

STRATEGIES = ("distill", "pick", "iot-compact", "iot-balanced", "iot-full")
BLOCKS = Path(__file__).with_name("blocks.txt")
COLUMNS = (
    "strategy",
    "blocks",
    "first answer used",
    "retry used",
    "completed",
    "distill stood in",
    "size",
    "facts by words",
    "facts by meaning",
    "median seconds",
    "tokens in, out",
    "first answers refused",
    "retries unanswered",
    "originals kept",
)
Row = dict[str, Any]


class Result(NamedTuple):
    block: Block
    reply: Row
    answers: list[Row]
    # Why each answer that led to a retry was refused.
    refusals: list[str]


class Model:
    """Makes a call, or finds the answer that it got before."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._path = options.run / "answers.jsonl"
        self._saved = {row["key"]: row for row in read_rows(self._path)}
        self._lock = threading.Lock()

    def answer(self, call: Row) -> Row | None:
        options = self._options
        body = {
            "model": options.model,
            "messages": [{"role": "system", "content": call["system"]}, {"role": "user", "content": call["prompt"]}],
            "temperature": call["temperature"],
            "max_tokens": min(call["maxTokens"], options.max_tokens),
        }
        if (schema := call.get("answerSchema")) and not options.plain:
            body["messages"][-1]["content"] += f" {schema['description']}"
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "notes", "schema": schema}}
        key = _digest(json.dumps(body))
        if key in self._saved or not options.url:
            return self._saved.get(key)
        secret = os.environ.get("PITH_REWRITER_KEY")
        headers = {"authorization": f"Bearer {secret}"} if secret else {}
        started = time.monotonic()
        response = httpx.post(f"{options.url}/chat/completions", json=body, headers=headers, timeout=None)
        reply = response.raise_for_status().json()
        choice, usage = reply["choices"][0], reply.get("usage", {})
        row = {
            "key": key,
            "text": choice["message"]["content"] or "",
            "finish": choice["finish_reason"],
            "seconds": round(time.monotonic() - started, 1),
            "tokens": [usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)],
        }
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
        return row


def rewrite(client: Client, model: Model, held_out: Path | None, strategy: str, block: Block) -> Result | None:
    """Take a block through the service, as a caller that runs the model does. Return None if it was never answered."""
    attempts: list[Row] = []
    answers, refusals = [], []
    body = {"sessionId": "benchmark", "text": block["text"], "strategy": strategy, "dryRun": True, "rewriter": "caller"}
    while True:
        with weights.without(block["source"], held_out):
            reply = client.request("POST", "/v1/rewrite", body=body | {"attempts": attempts})
        if not (call := reply.get("call")):
            return Result(block, reply, answers, refusals)
        if attempts:
            refusals.append(call["prompt"].rpartition("was refused (")[2].partition(")")[0])
        if answer := model.answer(call):
            answers.append(answer)
            attempts.append({"callId": call["id"], "text": answer["text"], "finish": answer["finish"]})
        elif attempts:
            attempts.append({"callId": call["id"], "errorCode": "timeout"})
        else:
            return None


def facts_not_found(results: list[Result], score: corpus.Scorer) -> list[Row]:
    rows = []
    for block, reply, *_ in results:
        for fact in block["facts"]:
            if not score([block | {"facts": [fact]}], {block["id"]: reply["text"]})["recall"]:
                key = _digest(reply["text"] + fact["quotes"][0])
                rows.append(
                    {"key": key, "id": block["id"], "fact": fact["quotes"], "text": reply["text"], "kept": None}
                )
    return rows


def report(strategy: str, results: list[Result], not_found: list[Row], judged: dict[str, bool]) -> str:
    facts = sum(len(result.block["facts"]) for result in results)
    verdicts = [judged.get(row["key"]) for row in not_found]
    endings = Counter(_ending(result) for result in results if result.reply["status"] == "replaced")
    tokens = [answer["tokens"] for result in results for answer in result.answers]
    cells = (
        strategy,
        len(results),
        *(endings[name] for name in ("first", "retry", "completed", "stood in")),
        f"{sum(one.reply['charsOut'] for one in results) / sum(one.reply['charsIn'] for one in results):.2f}",
        f"{1 - len(not_found) / facts:.2f}",
        "not judged" if None in verdicts else f"{1 - verdicts.count(False) / facts:.2f}",
        f"{statistics.median(sum(answer['seconds'] for answer in result.answers) for result in results):.0f}",
        ", ".join(f"{sum(counts) / len(results):.0f}" for counts in zip(*tokens, strict=True)),
        _tally(reason for result in results for reason in result.refusals),
        sum(len(result.refusals) == len(result.answers) > 0 for result in results),
        _tally(result.reply["reason"] for result in results if result.reply["status"] != "replaced"),
    )
    return _table_row(cells)


def _ending(result: Result) -> str:
    if result.reply["reason"]:
        return "stood in"
    return "completed" if result.reply.get("detail") else ("no model", "first", "retry")[len(result.answers)]


def read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _tally(reasons: Iterable[str]) -> str:
    return ", ".join(f"{count} `{reason}`" for reason, count in Counter(reasons).most_common()) or "none"


def _table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder with blocks.jsonl and score.py")
    parser.add_argument("run", type=Path, help="the folder for this run's answers and rewrites")
    parser.add_argument("--url", help="the server's base URL, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--strategy", action="append", choices=STRATEGIES, help="all by default")
    parser.add_argument("--blocks", type=Path, default=BLOCKS, help="a file with the id of one block to a line")
    parser.add_argument("--weights", type=Path, help="distill's held-out weights, from benchmarks.rewriter.weights")
    parser.add_argument("--fallback", choices=("original", "distill"), default="original")
    parser.add_argument("--plain", action="store_true", help="do not ask for structured output")
    parser.add_argument("--parallel", type=int, default=4, help="calls at a time")
    parser.add_argument("--max-tokens", type=int, default=500, help="cuts short an answer that runs away")
    options = parser.parse_args()
    options.run.mkdir(parents=True, exist_ok=True)
    by_id, score = {block["id"]: block for block in corpus.blocks(options.corpus)}, corpus.scorer(options.corpus)
    blocks = [by_id[name] for name in options.blocks.read_text(encoding="utf-8").split()]
    judged = {row["key"]: row["kept"] for row in read_rows(options.run / "judged.jsonl")}
    model, unjudged = Model(options), list[Row]()
    print(_table_row(COLUMNS), "|---" * len(COLUMNS) + "|", sep="\n")
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(options.parallel) as pool:
        os.environ.update(PITH_HOME=home, PITH_URL="", PITH_BUCKET="", PITH_TABLE="")
        client = Client()
        client.update_settings({"fallback": options.fallback})
        for strategy in options.strategy or STRATEGIES:
            work = partial(rewrite, client, model, options.weights, strategy)
            if results := [result for result in pool.map(work, blocks) if result]:
                rows = ({"id": one.block["id"], **one.reply, "answers": one.answers} for one in results)
                _write_rows(options.run / f"{strategy}.jsonl", rows)
                not_found = facts_not_found(results, score)
                unjudged += [row for row in not_found if judged.get(row["key"]) is None]
                print(report(strategy, results, not_found, judged), flush=True)
    _write_rows(options.run / "unjudged.jsonl", unjudged)


if __name__ == "__main__":
    main()
