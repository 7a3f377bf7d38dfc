"""Scores the tool-result rules on recorded sessions, in one process, with the scorer of `wire.py`.

    python -m benchmarks.results.score SHARED [--sessions long/sessions.jsonl] [--by agent] [--no-thinking]

SHARED is the folder that holds `benchmark/wire.py`. No proxy runs, so this is several times as fast as `wire.py`.
Thinking is shortened as the proxy does by default.
"""

import argparse
import functools
import importlib.util
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pith.conversation.messages import read_messages
from pith.results.plan import PlanOptions, SentText, plan
from pith.thinking.engine import step
from pith.thinking.strategies import BUILT_IN

Json = dict[str, Any]
RUNS = (("tidy", "tenth"), ("fold", "tenth"), ("fold", "deepseek"))
FIGURES = ("context", "bill", "bill_without_recalls", "calls_supported", "edits_supported", "dearer_sessions")


def load_wire(shared: Path) -> Any:
    """Import `wire.py`, and make it render each message once."""
    spec = importlib.util.spec_from_file_location("wire", shared / "benchmark" / "wire.py")
    wire = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(wire)
    render = wire.rendered

    def rendered(message: Json) -> str:
        if "rendered" not in message:
            message["rendered"] = render(message)
        return message["rendered"]

    # Only a real proxy can make other changes, so that figure is not computed here.
    wire.rendered, wire.fixed = rendered, lambda messages: None
    return wire


@functools.cache
def shortened(thinking: str) -> str:
    outcome = step(thinking, BUILT_IN["distill"], [], None)
    return outcome.text if outcome.status == "replaced" else thinking


def changed(message: Json, **fields: str) -> Json:
    return {key: value for key, value in message.items() if key != "rendered"} | fields


def requests(session: Json, terms: PlanOptions, thinking: str) -> Iterator[tuple[list[Json], list[Json], Json]]:
    """Give each step's history, that history as it is sent, and the answer. `thinking` says when that is shortened."""
    raw = session["messages"]
    messages = session.setdefault("read", None) or read_messages(raw)
    session["read"] = messages
    sent = list(raw)

    def shorten_thinking(start: int, stop: int) -> None:
        for place in range(start, stop):
            if text := raw[place].get("reasoning_content"):
                sent[place] = changed(raw[place], reasoning_content=shortened(text))

    if thinking == "now":
        shorten_thinking(0, len(raw))
    recorded: dict[str, SentText] = {}
    for index, answer in enumerate(raw):
        if index and answer["role"] == "assistant":
            made = plan(messages[:index], recorded, terms)
            places = {placed.key: placed.index for placed in made.results}
            for change in made.tidy + made.fold:
                recorded[change.key] = change.sent
                sent[places[change.key]] = changed(
                    raw[places[change.key]], content=change.sent.text or change.block.text
                )
            if made.fold and thinking == "at a fold":
                shorten_thinking(places[made.fold[0].key], index)
            yield raw[:index], sent[:index], answer


def score(wire: Any, session: Json, mode: str, card: str, *, thinking: bool = True) -> Any:
    prices = wire.CARDS[card]
    scored = wire.Session(prices)
    when = "never" if not thinking else "at a fold" if (mode, card) == ("fold", "deepseek") else "now"
    for history, sent, answer in requests(session, PlanOptions(mode, "tool", prices.hit, prices.miss), when):
        scored.step(history, sent, [], answer)
    return scored


def row(wire: Any, label: str, scores: list[Any]) -> str:
    figures = wire.figures(scores)
    return f"{label:<34}" + "".join(f"{figures[name]:>9.3f}" for name in (*FIGURES, "prefix_moves"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--sessions", default="long/sessions.jsonl", help="A path under SHARED/benchmark.")
    parser.add_argument("--by", choices=("agent", "source"), help="Also give the figures for each of these.")
    parser.add_argument("--no-thinking", action="store_true", help="Leave thinking as it is.")
    options = parser.parse_args()
    wire = load_wire(options.shared)
    with (options.shared / "benchmark" / options.sessions).open(encoding="utf-8") as file:
        sessions = [json.loads(line) for line in file]
    names = ("context", "bill", "no recall", "calls", "edits", "dearer", "moves")
    print(" " * 34 + "".join(f"{name:>9}" for name in names))
    for mode, card in RUNS:
        scores = [score(wire, session, mode, card, thinking=not options.no_thinking) for session in sessions]
        print(row(wire, f"{mode}, {card}", scores))
        groups = defaultdict(list)
        for session, scored in zip(sessions, scores, strict=True) if options.by else ():
            groups[session[options.by].partition(":")[0]].append(scored)
        for name, group in sorted(groups.items()):
            print(row(wire, f"  {name[:26]} ({len(group)})", group))


if __name__ == "__main__":
    main()
