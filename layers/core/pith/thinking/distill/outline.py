"""What distill knows about each sentence of thinking, for the strategies that ask a model."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from pith.base.deadline import Deadline
from pith.text.sentences import plain_spaces, spans
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.distill import render, usable_chances
from pith.thinking.distill.essentials import errors, prohibitions
from pith.thinking.distill.worth import shipped

# A plan that is less likely than this to hold a key fact only announces the next step.
_ROUTINE = 0.1


@dataclass(frozen=True)
class Sentence:
    text: str
    # From 0 to 1: the chance that its best clause holds a key fact.
    worth: float
    # It is filler, or it only announces a routine step.
    narration: bool
    # It rules out a route or a guess.
    rejection: bool
    # It forbids something, or belongs to a list of constraints.
    prohibition: bool
    # It names an error whose file or line is given, or gives them.
    error: bool
    # It is a step that is still to do.
    pending: bool


class Outline:
    """The sentences of thinking, numbered from 0 as `pith.text.sentences.split` gives them.

    Raises TimeoutError at the deadline.
    """

    def __init__(self, text: str, deadline: Deadline | None = None) -> None:
        self._text = text
        plain = plain_spaces(text)
        self._clauses = found = clauses(plain, deadline)
        values = usable_chances(found, shipped().chances(plain, found, deadline))
        bounds = list(spans(text))
        starts = [start for start, _ in bounds]
        self._numbers = [bisect_right(starts, clause.opens) - 1 for clause in found]
        self._members: list[list[int]] = [[] for _ in bounds]
        for index, number in enumerate(self._numbers):
            self._members[number].append(index)
        rejections = {index for index, clause in enumerate(found) if clause.rejects}
        steps = {index for index, clause in enumerate(found) if clause.pending}
        marks = rejections, set(prohibitions(plain, found, deadline)), set(errors(plain, found, deadline)), steps
        self.sentences: list[Sentence] = []
        for (start, end), members in zip(bounds, self._members, strict=True):
            flags = [not marked.isdisjoint(members) for marked in marks]
            idle = all(not values[i] or (found[i].plan and values[i] < _ROUTINE) for i in members)
            worth = max((values[i] for i in members), default=0.0)
            self.sentences.append(Sentence(text[start:end], worth, idle and not any(flags), *flags))

    def together(self, numbers: Iterable[int]) -> list[int]:
        """These sentences and all that they cannot be read without, in order."""
        queue = list(kept := set(numbers))
        for number in queue:
            needed = {self._numbers[other] for i in self._members[number] for other in self._clauses[i].needs}
            queue += needed - kept
            kept |= needed
        return sorted(kept)

    def quote(self, numbers: Iterable[int]) -> str:
        """The sentences of `together`, word for word, a line each, and without leads such as "Okay, so"."""
        return render(self._text, self._clauses, [i for n in self.together(numbers) for i in self._members[n]])
