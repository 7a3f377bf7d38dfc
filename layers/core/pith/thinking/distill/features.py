"""What the trees in `worth` see of a clause. After a change here or in how clauses are cut, train them again."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, chain, compress

from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.forest import Row

# A clause is described by a set of names from each of these groups.
GROUPS = (
    "word",
    "kind",  # The kinds of its words, from the lexicon.
    "trait",
    "opening",
    "lead",
    "before",  # How its neighbours and its header open, and the kinds of their words.
    "after",
    "header",
    "sentence",  # How its sentence opens, and the kinds of words in the rest of it.
)
# For these kinds of word, the share of the block's clauses that hold one is a measure.
_BLOCK_KINDS = ("negation", "hedge", "cause", "choice", "edit", "request", "success", "contrast", "fault")
# It is also described by these numbers. "Content" means words that are not common.
MEASURES = (
    "length",
    "content",
    "common",
    "symbols",
    "quoted",
    "wordLength",
    "new",  # The share of its content that no earlier clause has, and then the count.
    "newCount",
    "again",  # The share of its content that a later clause has.
    "shared",  # The share of its content that occurs elsewhere in the block, and then weighted by how often.
    "central",
    "inOpening",  # The share of its content in the block's first sentence, its last two, and the two neighbours.
    "inEnding",
    "inBefore",
    "inAfter",
    "place",
    "clausesAfter",
    "claimsBefore",
    "claimsAfter",
    "paragraphsAfter",
    "paragraphSize",
    "sentenceSize",
    "siblings",
    "children",
    "listSize",
)
# These numbers describe the whole block.
BLOCK_MEASURES = ("blockSize", "clauses", "claims", "plans", "items", *(kind + "Share" for kind in _BLOCK_KINDS))

# Words past this many in one clause are not read.
_MAX_WORDS = 400
_SHOUT = re.compile(r" (?:NOT?|IS|ARE|ALL|ONLY|DOES|BEFORE|AFTER|AND|SAME|NEVER)\b")
_CAMEL = re.compile(r"[A-Z](?<=[a-z].)")
_DIGIT = re.compile(r"[0-9](?<!\w.)")
_ENDINGS = {
    mark: name
    for name, marks in {"colon": ":：", "question": "?？", "exclamation": "!！", "stop": ".。"}.items()
    for mark in marks
}
# The names of the tests in `_traits`, in their order.
_TRAITS = (
    *("plan", "rejects", "lead", "chinese", "first", "early", "last", "late", "opens paragraph", "ends paragraph"),
    *("continues", "continuation", "before plan", "after plan", "number", "name", "bold", "shout", "pending"),
)
_NOTHING: frozenset[str] = frozenset()
# Kinds are in upper case, so that none is taken for a word.
_KINDS: dict[str, list[str]] = {}
for _kind, _members in lexicon.KINDS.items():
    for _word in _members:
        _KINDS.setdefault(_word, []).append(_kind.upper())
_KNOWN = frozenset(_KINDS)


def features(text: str, clauses: Sequence[Clause]) -> tuple[Iterator[Row], Sequence[float]]:
    """What the trees see of each clause, in the order of GROUPS and MEASURES, and then the BLOCK_MEASURES."""
    count = len(clauses)
    if not count:
        return iter(()), ()
    words = [frozenset(clause.words[:_MAX_WORDS]) for clause in clauses]
    contents = [some - lexicon.COMMON for some in words]
    kinds = [{kind for word in some & _KNOWN for kind in _KINDS[word]} for some in words]
    claims = [0, *accumulate(len(some) > 2 and not clause.plan for clause, some in zip(clauses, contents, strict=True))]
    kind_counts = Counter(chain(*kinds))
    block = (
        len(text),
        count,
        claims[-1],
        sum([clause.plan for clause in clauses]) / count,
        sum([clause.kind == "item" for clause in clauses]) / count,
        *(kind_counts[kind.upper()] / count for kind in _BLOCK_KINDS),
    )
    return _rows(text, clauses, words, contents, kinds, claims), block


def _rows(
    text: str,
    clauses: Sequence[Clause],
    words: list[frozenset[str]],
    contents: list[frozenset[str]],
    kinds: list[set[str]],
    claims: list[int],
) -> Iterator[Row]:
    count = len(clauses)
    centrality = {word: math.log(min(times, 20)) for word, times in Counter(chain(*contents)).items() if times > 1}
    repeated = frozenset(centrality)
    last = clauses[-1].sentence
    opening = set(chain(*(some for clause, some in zip(clauses, contents, strict=True) if not clause.sentence)))
    ending = set(chain(*(some for clause, some in zip(clauses, contents, strict=True) if clause.sentence >= last - 1)))
    paragraphs = [0, *accumulate(clause.breaks > 1 for clause in clauses[1:])]
    paragraph_sizes = Counter(paragraphs)
    sentence_sizes = Counter([clause.sentence for clause in clauses])
    children = Counter([clause.header for clause in clauses if clause.header is not None])
    list_sizes = Counter([clause.listed for clause in clauses])
    to_come: set[str] = set()
    again = []
    for content in reversed(contents):
        again.append(len(content & to_come))
        to_come |= content
    seen: set[str] = set()
    first = 0
    for index, clause in enumerate(clauses):
        content, header, own = contents[index], clause.header, clause.words
        before = clauses[index - 1] if index else None
        after = clauses[index + 1] if index + 1 < count else None
        first = first if clause.sentence == clauses[first].sentence else index
        traits = _traits(text, clause, before, after, last)
        if clause.plan:
            traits += ["plan " + kind for kind in kinds[index]]
        if clause.needs and clause.listed is None:
            traits += ["needs earlier"] * (min(clause.needs) < index) + ["needs later"] * (max(clause.needs) > index)
        sentence: Collection[str] = _NOTHING
        if (parts := sentence_sizes[clause.sentence]) > 1:
            others = (kinds[other] for other in range(first, first + min(parts, 6)) if other != index)
            sentence = set((clauses[first].lead or clauses[first].words)[:1]).union(*others)
        names = (
            words[index],
            kinds[index],
            traits,
            [own[0], " ".join(own[:2]) + " ", *_KINDS.get(own[0], ())] if own else (),
            clause.lead,
            [*before.words[:3], *kinds[index - 1]] if before else _NOTHING,
            [*(after.lead + after.words[:2])[:2], *kinds[index + 1]] if after else _NOTHING,
            _NOTHING if header is None else [*clauses[header].words[:20], *kinds[header]],
            sentence,
        )
        new = len(content - seen)
        seen |= content
        shared = content & repeated
        size, distinct = len(content) + 1, len(words[index]) + 1
        measures = (
            (clause.end - clause.start) * (2 if "chinese" in traits else 1),
            size,
            1 - size / distinct,
            1 - sum(map(str.isalnum, words[index])) / distinct,
            text.count("`", clause.start, clause.end),
            (clause.end - clause.start) / (len(own) + 1),
            new / size,
            new,
            again[-1 - index] / size,
            len(shared) / size,
            math.fsum(map(centrality.__getitem__, shared)) / size,
            len(content & opening) / size if clause.sentence else 0,
            len(content & ending) / size if clause.sentence < last - 1 else 0,
            len(content & contents[index - 1]) / size if before else 0,
            len(content & contents[index + 1]) / size if after else 0,
            index / count,
            count - index,
            claims[index],
            claims[-1] - claims[index + 1],
            paragraphs[-1] - paragraphs[index],
            paragraph_sizes[paragraphs[index]],
            parts,
            0 if header is None else children[header],
            children.get(index, 0),
            0 if clause.listed is None else list_sizes[clause.listed],
        )
        yield names, measures


def _traits(text: str, clause: Clause, before: Clause | None, after: Clause | None, last: int) -> list[str]:
    body = text[clause.start : clause.end]
    holds = (
        clause.plan,
        clause.rejects,
        clause.lead and not clause.plan,
        not body.isascii() and max(clause.words, default="") >= "\u4e00",
        clause.sentence == 0,
        clause.start < 120,
        clause.sentence == last,
        len(text) - clause.end < 250,
        clause.breaks > 1,
        after and after.breaks > 1,
        after and after.sentence == clause.sentence,
        before and before.sentence == clause.sentence,
        after and after.plan,
        before and before.plan,
        _DIGIT.search(body),
        "_" in body or "/" in body or _CAMEL.search(body),
        "**" in body,
        _SHOUT.search(body),
        clause.pending,
    )
    return [clause.kind, _ENDINGS.get(body.rstrip("*")[-1:], "no stop"), *compress(_TRAITS, holds)]
