"""Reads the labelled corpus: a folder with blocks.jsonl, sessions.jsonl, long/sessions.jsonl and score.py."""

import hashlib
import json
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

Block = dict[str, Any]
Scorer = Callable[[list[Block], dict[str, str]], dict[str, float]]

SESSIONS = ("sessions.jsonl", "long/sessions.jsonl")
LABELS = Path(__file__).with_name("labels.jsonl")


def blocks(folder: Path) -> list[Block]:
    """The corpus's own labelled blocks, on which every figure is measured."""
    return _rows(folder / "blocks.jsonl")


def further_blocks(folder: Path) -> list[Block]:
    """Other blocks of the corpus's sessions, for training only. labels.jsonl gives their key facts as offsets."""
    sessions = {session["id"]: session for name in SESSIONS for session in _rows(folder / name)}
    found = []
    for row in _rows(LABELS):
        name, _, index = row["id"].partition("#")
        try:
            text = sessions[name]["messages"][int(index)]["reasoning_content"]
        except LookupError:
            raise SystemExit(f"No session in {folder} has the block {row['id']}") from None
        if not hashlib.sha256(text.encode()).hexdigest().startswith(row["sha256"]):
            raise SystemExit(f"Block {row['id']} is not the text that was labelled")
        facts = [{"kind": fact["kind"], "quotes": [text[a:b] for a, b in fact["spans"]]} for fact in row["facts"]]
        source = sessions[name]["source"].partition(":")[0]
        found.append({"id": row["id"], "source": source, "text": text, "facts": facts})
    return found


def scorer(folder: Path) -> Scorer:
    """The corpus's own scoring function."""
    score: Scorer = runpy.run_path(str(_existing(folder / "score.py")))["score"]
    return score


def _rows(path: Path) -> list[Block]:
    with _existing(path).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise SystemExit(f"{path} is missing. Give the folder that holds blocks.jsonl, sessions.jsonl and score.py.")
    return path
