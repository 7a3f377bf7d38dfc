"""Counts what a model says while it thinks: filler words, narration and the words that open its sentences."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pith.text.narration import is_narration
from pith.text.sentences import split

# Code and quotations, whose words do not count as filler. An apostrophe does not open a quotation.
_MENTION = re.compile(
    r"```.*?```|``.{1,300}?``|`[^`\n]*`|^ {0,3}>[^\n]*"
    r'|(?<![0-9])"[^"\n]*"|“[^“”\n]*”|「[^「」\n]*」|『[^『』\n]*』|«[^«»\n]*»'
    r"|(?<![A-Za-z0-9])['‘](?:[^'’\n]|(?<=[A-Za-z])['’](?=[a-z])){1,200}?['’](?![A-Za-z0-9])",
    re.DOTALL | re.MULTILINE,
)
# Sounds such as "hmm" always count. The rest are ordinary words too ("wait for the lock", 等等 as "and so on"), so
# they count only where they open a clause, and most of them only where a pause follows.
_FILLER = re.compile(
    r"(?<![A-Za-z0-9_/-])(?:(?P<sound>(?-i:[Hh]m{2,}|Hm|[Uu]mm+|[Uu]hh+))(?![A-Za-z0-9_/]|\.[a-z])"
    r"|actually\b|(?:wait|oh)(?= (?:no|wait|actually|i|let)\b)"
    r"|(?:wait|hold on|okay|ok|alright|well|oh|aha?|u[mh]|等等|等一下|好[的吧]?|哦|啊)"
    r"(?=[ *]{0,3}(?:[,!…—–，。！]|[.:-](?![\w/])|$))"
    r"|其[实實]|实际上|實際上)|(?P<hum>[嗯呃]+)",
    re.IGNORECASE | re.MULTILINE,
)
_OPENS_CLAUSE = re.compile(
    r"(?:\n|[.!?,;]\s|[—…。！？，；]| - )[ \t*(-]{0,32}+(?:(?:but|so|and|or|no|hmm+|oh|wait) |但是?|不过){0,2}\Z",
    re.IGNORECASE,
)
_SPELLINGS = {"ok": "okay", "hm": "hmm", "umm": "um", "uhh": "uh"}
# The first two words, or the first two Chinese characters.
_OPENER = re.compile(
    r"[\u4e00-\u9fff]{1,2}|[^\W\d_\u4e00-\u9fff][^\W\u4e00-\u9fff]*(?:['’][a-z]+)?(?:,? [A-Za-z]+(?:['’][a-z]+)?)?"
)


@dataclass
class Tally:
    """The counts for one text, or for several combined."""

    chars: int = 0
    sentences: int = 0
    narration: int = 0
    fillers: Counter[str] = field(default_factory=Counter)
    openers: Counter[str] = field(default_factory=Counter)

    @property
    def filler_density(self) -> float | None:
        """The number of filler words in 1,000 characters."""
        return 1000 * self.fillers.total() / self.chars if self.chars else None

    @property
    def narration_share(self) -> float | None:
        return self.narration / self.sentences if self.sentences else None

    @property
    def opener_entropy(self) -> float | None:
        """Shannon entropy over its maximum for this many openers: 0 for a single one, 1 for an even spread."""
        if len(self.openers) < 2:
            return 0.0 if self.openers else None
        total = self.openers.total()
        entropy = -sum(count / total * math.log(count / total) for count in self.openers.values())
        return entropy / math.log(len(self.openers))


def tally(text: str) -> Tally:
    result = Tally(chars=len(text), fillers=Counter(_fillers(text)))
    for sentence in split(text):
        if not sentence.startswith(("```", "~~~")) and (opener := _OPENER.search(sentence)):
            result.sentences += 1
            result.narration += is_narration(sentence) and not _MENTION.match(sentence)
            result.openers[opener[0].lower().replace("’", "'").replace(",", "")] += 1
    return result


def combine(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for one in tallies:
        total.chars += one.chars
        total.sentences += one.sentences
        total.narration += one.narration
        total.fillers.update(one.fillers)
        total.openers.update(one.openers)
    return total


def _fillers(text: str) -> Iterable[str]:
    used = "\n" + _MENTION.sub("\ufffc", text)
    for found in _FILLER.finditer(used):
        if found.lastgroup or _OPENS_CLAUSE.search(used, max(0, found.start() - 32), found.start()):
            word = found[0][0] if found["hum"] else re.sub(r"(.)\1\1+", r"\1\1", found[0].lower())
            yield _SPELLINGS.get(word, word)
