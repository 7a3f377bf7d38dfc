"""Measures how much of what matters in thinking a rewrite holds. What matters is distill's estimate."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from pith.base.deadline import Deadline
from pith.text.sentences import spans
from pith.thinking.distill.distill import distill
from pith.thinking.distill.outline import Outline
from pith.thinking.model.negations import denies
from pith.thinking.terms import terms

# A rewrite gets no credit for a sentence until it has this share of the sentence's terms, and full credit from that.
_TOUCHED, _HELD = 0.15, 0.65
# A rewrite is refused below this share of the thinking's worth. benchmarks/rewriter/calibration.py measures both sides.
_ENOUGH = 0.36
# It is also refused for leaving out one sentence of this worth, or one rejected route of that.
_KEY_FINDING, _KEY_REJECTION = 0.7, 0.3
# A rewrite quotes the thinking if this share of its terms come from it.
_QUOTING = 0.9
# It has then skipped a sentence if it has under this share of its terms, and may skip that share of distill's worth.
_SKIPPED, _SPARE = 0.35, 0.15
# How far pick may exceed the size of distill's result.
_SLACK = 1.1
# A block is dense if distill keeps this many times `keep` of it. Then `keep` is lowered by the second factor.
_DENSE, _TIGHTER = 1.25, 0.8


class Coverage:
    """Raises TimeoutError at the deadline. Sentences are numbered from 0."""

    def __init__(self, thinking: str, keep: float, deadline: Deadline | None = None) -> None:
        self.thinking = thinking
        self.outline = Outline(thinking, deadline)
        self._keep = keep
        self.deadline = deadline
        self._starts = [start for start, _ in spans(thinking)]
        self._terms = [set(terms(sentence.text)) for sentence in self.outline.sentences]

    @cached_property
    def distilled(self) -> dict[int, str]:
        """What distill keeps of each sentence. Where that is most of a dense block, it leaves room for the model."""
        text = distill(self.thinking, self._keep, deadline=self.deadline)
        if len(text) > _DENSE * self._keep * len(self.thinking):
            text = distill(self.thinking, _TIGHTER * self._keep, deadline=self.deadline)
        return self.by_sentence(text)

    @property
    def budget(self) -> float:
        """The characters that pick may take."""
        return _SLACK * max(self._keep * len(self.thinking), size(self.distilled.values()))

    def key_lines(self, room: int) -> str:
        """Quote the most valuable of what distill keeps, in its order and in about `room` bytes."""
        chosen = []
        for number in self._by_value(self.distilled):
            if room > 0:
                chosen.append(number)
                room -= len(self.distilled[number].encode("utf-8", "surrogatepass"))
        return "\n".join(self.distilled[n] for n in self.outline.together(chosen) if n in self.distilled)

    def by_sentence(self, excerpt: str) -> dict[int, str]:
        """Group the lines of a verbatim excerpt by the sentence that they come from."""
        lines: dict[int, list[str]] = {}
        end = 0
        for line in excerpt.split("\n"):
            start = max(self.thinking.find(line, end), end)
            end = start + len(line)
            lines.setdefault(max(bisect_right(self._starts, start) - 1, 0), []).append(line)
        return {number: "\n".join(some) for number, some in lines.items()}

    def share(self, parts: Sequence[str]) -> float:
        """Return the share of the thinking's worth that the parts of a rewrite hold."""
        # The root evens out distill's estimates, which rank sentences better than they weigh them.
        worths = [math.sqrt(sentence.worth) for sentence in self.outline.sentences]
        held = sum(worth * credit for worth, credit in zip(worths, self._credits(parts), strict=True))
        return held / sum(worths) if any(worths) else 1.0

    def missing(self, parts: Sequence[str]) -> list[int]:
        """List the sentences for whose lack a rewrite is refused, most valuable first."""
        sentences, credits = self.outline.sentences, self._credits(parts)
        missing = set()
        for number, (sentence, credit) in enumerate(zip(sentences, credits, strict=True)):
            is_key = sentence.worth >= (_KEY_REJECTION if sentence.rejection else _KEY_FINDING)
            if (sentence.prohibition and credit < 0.3) or (is_key and credit < 0.1):
                missing.add(number)
        if missing or self.share(parts) < _ENOUGH:
            missing.update(self.lacking(parts))
        return self._by_value(missing)

    def skips_too_much(self, parts: Sequence[str]) -> bool:
        """Say whether a rewrite plainly leaves out part of what distill keeps. A paraphrase cannot be judged so."""
        found = {term for part in parts for term in terms(part)}
        if len(found & set().union(*self._terms)) < _QUOTING * len(found):
            return False
        worths = {number: self.outline.sentences[number].worth for number in self._wanted}
        skipped = [n for n, (wanted, _) in self._wanted.items() if len(wanted & found) < _SKIPPED * len(wanted)]
        return sum(worths[number] for number in skipped) > _SPARE * sum(worths.values())

    def lacking(self, parts: Sequence[str]) -> dict[int, str]:
        """Return what distill keeps and the parts skip, with whatever is needed to read it."""
        said = [(set(terms(part)), denies(part)) for part in parts]
        absent = []
        for number, (wanted, is_denial) in self._wanted.items():
            found = set().union(*(part for part, denial in said if denial or not is_denial))
            enough = _HELD if self.outline.sentences[number].prohibition else _SKIPPED
            if len(wanted & found) < enough * len(wanted):
                absent.append(number)
        return {number: self.distilled[number] for number in self.outline.together(absent) if number in self.distilled}

    @cached_property
    def _wanted(self) -> dict[int, tuple[set[str], bool]]:
        return {number: (set(terms(text)), denies(text, plainly=True)) for number, text in self.distilled.items()}

    def _by_value(self, numbers: Iterable[int]) -> list[int]:
        """Sort sentences with prohibitions first, and then by worth."""
        sentences = self.outline.sentences
        return sorted(numbers, key=lambda number: (not sentences[number].prohibition, -sentences[number].worth, number))

    def _credits(self, parts: Sequence[str]) -> list[float]:
        found = {term for part in parts for term in terms(part)}
        # A prohibition is not kept by a part that only names what it forbids.
        denied = {term for part in parts if denies(part) for term in terms(part)}
        credits = []
        for sentence, wanted in zip(self.outline.sentences, self._terms, strict=True):
            pool = denied if sentence.prohibition and denies(sentence.text, plainly=True) else found
            share = len(wanted & pool) / len(wanted) if wanted else 1
            credits.append(min(1, max(0, (share - _TOUCHED) / (_HELD - _TOUCHED))))
        return credits


def size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)
