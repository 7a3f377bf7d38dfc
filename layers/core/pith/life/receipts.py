"""A receipt records what a notice showed, as fingerprints. The caller keeps it, so the service needs no state.

A receipt is "1" and then, each after a dot, a slot and a fingerprint of 16 hex digits each. An event has one slot for
its text and one for its reaction, since a notice may show the reaction alone. The world summary has a slot too.
"""

import re
from collections.abc import Iterable, Mapping

from pith.base.ids import digest
from pith.base.model import dump_json
from pith.life.document import LifeEvent

Marks = dict[str, str]

RECEIPT = re.compile(r"1(\.[0-9a-f]{32})*")


def text_mark(event: LifeEvent) -> Marks:
    shown = (event.type, event.title, event.description, event.actors, event.location, event.impact)
    return {_hash("text", event.day, event.key): _hash(event.time.isoformat(), *shown, *event.choices)}


def reaction_mark(event: LifeEvent) -> Marks:
    return {_hash("reaction", event.day, event.key): _hash(event.reaction, event.reaction and event.reacted_at)}


def summary_mark(summary: str) -> Marks:
    return {_hash("summary"): _hash(summary)} if summary else {}


def write_receipt(marks: Mapping[str, str]) -> str:
    return ".".join(["1", *(slot + fingerprint for slot, fingerprint in marks.items())])


def read_receipts(receipts: Iterable[str]) -> Marks:
    """Return each slot's latest fingerprint. An unreadable receipt is ignored, which at worst repeats a notice."""
    readable = filter(RECEIPT.fullmatch, receipts)
    return {mark[:16]: mark[16:] for receipt in readable for mark in receipt.split(".")[1:]}


def _hash(*values: object) -> str:
    return digest(dump_json(values).decode())[:16]
