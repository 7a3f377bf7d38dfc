"""The unit that distill keeps or drops."""

import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"[a-z][a-z0-9_]*+(?:'[a-z]+|(?:[./-][a-z0-9_]+)*+)|[0-9]++(?:[.,][0-9]+)*+|[^\s,.*，。、]")


class Clause:
    """A stretch of thinking that is kept or dropped whole. Its places are offsets into the text."""

    __slots__ = (
        "breaks",
        "end",
        "header",
        "indent",
        "kind",
        "lead",
        "listed",
        "marker",
        "needs",
        "opens",
        "pending",
        "plan",
        "rejects",
        "sentence",
        "start",
        "words",
    )

    def __init__(self, folded: str, opens: int, start: int, end: int, sentence: int) -> None:
        # From `opens` to `start` stands the lead, which can go: "Okay, so", "Let me".
        self.opens, self.start, self.end = opens, start, end
        self.lead: list[str] = _WORD.findall(folded, opens, start) if start > opens else []
        self.words: list[str] = _WORD.findall(folded, start, end)
        self.sentence = sentence
        # One of prose, item, heading, code, row, and frame, which only sets the scene: "Looking at the log".
        self.kind = "prose"
        # Whether it announces a step, and whether it rules out a guess or a route.
        self.plan = self.rejects = False
        # The line breaks before it, and its indent if there are any.
        self.breaks = self.indent = 0
        # Where its list marker starts, and the index of the clause that introduces the list.
        self.marker: int | None = None
        self.header: int | None = None
        # The index of the first clause of its plan or enumeration, and whether it is a step that is still to do.
        self.listed: int | None = None
        self.pending = False
        # The indexes of the clauses that must be kept if this one is.
        self.needs: list[int] = []


def sentences_of(found: Sequence[Clause]) -> Iterator[range]:
    """The indexes of each sentence's clauses."""
    starts = [index for index, clause in enumerate(found) if not index or clause.sentence != found[index - 1].sentence]
    return map(range, starts, [*starts[1:], len(found)])
