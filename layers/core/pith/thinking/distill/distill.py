"""Shortens thinking without a model, by keeping the clauses that are worth most for their length."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from pith.base.deadline import Deadline
from pith.text.sentences import plain_spaces
from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.essentials import errors, prohibitions
from pith.thinking.distill.timing import until
from pith.thinking.distill.worth import Scorer, shipped
from pith.thinking.strategies import DEFAULT_KEEP

# The share of its worth that a clause loses when all its word pairs have been kept already.
_RESTATED = 0.7
# How fast a bundle's worth falls with the share of the block that is kept already. At 0, a dense block would stay
# nearly whole. The higher it is, the closer every block comes to the same share.
_CROWDING = 1.5
# The power of a block's expected number of key facts by which each clause's worth is divided.
_SHARING = 0.6
# Added to a block's expected number of key facts, so that a block of pure filler is not overrated.
_FEW_FACTS = 0.3
# What a bundle costs beyond its characters, so that no fragment is kept merely for being short.
_OVERHEAD = 4
# A clause that needs more clauses than this, besides its own enumeration, is not kept for its own sake.
# The bound keeps the time linear.
_MAX_BUNDLE = 48
# A sentence that repeats more often than this, changed in its numbers at most, is a loop.
_MAX_REPEATS = 3
_NO_DIGITS = str.maketrans("", "", "0123456789")
_NO_CONTENT = (
    lexicon.FILLER | lexicon.KINDS["look"] | {"ahead", "once", "else", "rest", "comes", "before", "everything", "one"}
)
# Leads that stay where the clause before is kept too, since they say how the two relate.
_TURNS = ("but", "however", "actually", "so", "therefore", "但", "不", "所", "因", "实", "實")


def distill(
    text: str, keep: float = DEFAULT_KEEP, *, model: Scorer | None = None, deadline: Deadline | None = None
) -> str:
    """The findings, decisions and rejected routes of thinking, in its own words and order, a sentence to a line.

    Over many blocks the result is about `keep` of their size: a dense block keeps more, and one full of filler less.
    Prohibitions, lists of constraints, errors and steps still to do stay at any `keep`, and an enumeration stays whole
    or not at all. Raises TimeoutError at the deadline.
    """
    model = model or shipped()
    plain = plain_spaces(text)
    found = clauses(plain, deadline)
    offers = ranked(plain, found, model.chances(plain, found, deadline), deadline)
    price = model.price(keep)
    kept = [index for _, bundle in takewhile(lambda offer: offer[0] >= price, offers) for index in bundle]
    return render(text, found, kept) or text


def ranked(
    text: str, found: Sequence[Clause], chances: Sequence[float], deadline: Deadline | None = None
) -> Iterator[tuple[float, list[int]]]:
    """Bundles of clauses, best first, each with its worth per character.

    A bundle is a clause and all that it needs, less what earlier bundles hold. The essentials and the best bundle have
    infinite worth, so that every `keep` keeps them.
    """
    values = usable_chances(found, chances)
    # A block has a few key facts however many of its clauses look like one, so each is worth less among many.
    scale = (sum(values) + _FEW_FACTS) ** -_SHARING
    costs = [clause.end - clause.start + 1 for clause in found]
    # The first clause of an enumeration stands for all of it.
    leaders = {index if clause.listed is None else clause.listed for index, clause in enumerate(found) if values[index]}
    sizes = Counter(clause.listed for clause in found)
    bundles = {
        index: bundle
        for index in until(deadline, sorted(leaders))
        if (bundle := _bundle(found, index, _MAX_BUNDLE + sizes[index]))
    }
    dependants: dict[int, list[int]] = {}
    for index, bundle in bundles.items():
        for member in bundle[1:]:
            dependants.setdefault(member, []).append(index)
    kept: set[int] = set()
    steps = [index for index, clause in enumerate(found) if clause.pending]
    _add(found, [*steps, *prohibitions(text, found, deadline), *errors(text, found, deadline)], kept)
    said = {pair for member in kept for pair in pairwise(["", *found[member].words])}
    if kept:
        yield math.inf, sorted(kept)

    def offer(index: int) -> tuple[float, int]:
        gain, cost = 0.0, _OVERHEAD
        for member in bundles[index]:
            if member not in kept:
                cost += costs[member]
                gain += values[member] * _novelty(found[member].words, said) if said else values[member]
        return -gain / cost, index

    queue = [offer(index) for index in until(deadline, bundles)]
    heapq.heapify(queue)
    size = 0
    for stale in until(deadline, iter(lambda: heapq.heappop(queue) if queue else None, None)):
        if stale[1] in kept:
            continue
        rate, index = fresh = offer(stale[1])
        if queue and fresh > stale and fresh > queue[0]:
            heapq.heappush(queue, fresh)
            continue
        if not rate:
            break
        bundle = [member for member in bundles[index] if member not in kept]
        yield -rate * scale * math.exp(-_CROWDING * size / len(text)) if size else math.inf, bundle
        size += sum(map(costs.__getitem__, bundle))
        kept.update(bundle)
        for member in bundle:
            said.update(pairwise(["", *found[member].words]))
        for dependant in {each for member in bundle for each in dependants.get(member, ())} - kept:
            heapq.heappush(queue, offer(dependant))
    if not kept and found:
        yield math.inf, _add(found, [0], kept)


def usable_chances(found: Sequence[Clause], chances: Sequence[float]) -> list[float]:
    """The chances, set to 0 for filler and for the middle repeats of a loop."""
    values = [0.0 if _is_filler(clause) else chance for clause, chance in zip(found, chances, strict=True)]
    lengths = Counter([len(clause.words) for clause in found])
    repeats: dict[str, list[int]] = {}
    for index, clause in enumerate(found):
        if lengths[len(clause.words)] > _MAX_REPEATS + 1:
            repeats.setdefault(" ".join(clause.words).translate(_NO_DIGITS), []).append(index)
    for indexes in repeats.values():
        for index in indexes[_MAX_REPEATS:-1]:
            values[index] = 0.0
    return values


def _is_filler(clause: Clause) -> bool:
    """True for "Looking at the log", "Now I see the issue" and "How should I fix this?"."""
    words = clause.words
    if clause.kind == "frame" or _NO_CONTENT.issuperset(words):
        return True
    return words[-1] in ("?", "？") and len(set(words) - lexicon.FILLER) <= 2


def _bundle(found: Sequence[Clause], index: int, most: int) -> list[int]:
    """A clause and all that it needs, or nothing where that is too many."""
    bundle, seen = [index], {index}
    for member in bundle:
        bundle += (needed := sorted(set(found[member].needs) - seen))
        seen.update(needed)
        if len(bundle) > most:
            return []
    return bundle


def _add(found: Sequence[Clause], indexes: Iterable[int], kept: set[int]) -> list[int]:
    """Adds clauses to `kept`, with all that they need. Returns those that were new."""
    added = sorted(set(indexes) - kept)
    kept.update(added)
    for index in added:
        needed = sorted(set(found[index].needs) - kept)
        added += needed
        kept.update(needed)
    return added


def _novelty(words: list[str], said: set[tuple[str, str]]) -> float:
    """From 0 to 1: how much of a clause's worth is left, given the word pairs that are kept already."""
    repeated = sum(map(said.__contains__, pairwise(["", *words])))
    return 0.0 if repeated == len(words) else 1 - _RESTATED * repeated / len(words)


def render(text: str, found: Sequence[Clause], indexes: Iterable[int]) -> str:
    """The clauses in order. Neighbours in one sentence, or on one line of an enumeration, stay joined."""
    kept = _with_opening(text, found, set(indexes))
    lines: list[list[int]] = []
    for index in sorted(kept):
        clause = found[index]
        follows = index - 1 in kept
        in_line = clause.listed is not None and clause.listed < index and not clause.breaks
        if follows and (in_line or found[index - 1].sentence == clause.sentence):
            lines[-1][1] = clause.end
        elif clause.listed is not None or (not lines and text[clause.start].islower()):
            lines.append([clause.opens if clause.marker is None else clause.marker, clause.end])
        elif (
            0 < len(clause.lead) < 4 and not clause.plan and (clause.rejects or (follows and clause.lead[0] in _TURNS))
        ):
            lines.append([clause.opens, clause.end])
        else:
            lines.append([clause.start, clause.end])
    return "\n".join(line for start, end in lines if (line := text[start:end].strip()))


def _with_opening(text: str, found: Sequence[Clause], kept: set[int]) -> set[int]:
    """Adds the start of the first sentence, so that the result does not open with a fragment."""
    first = min(kept, default=0)
    while first:
        clause = found[first]
        if found[first - 1].sentence == clause.sentence:
            added = first - 1
        elif clause.header is not None and text[clause.start].islower():
            added = clause.header
        else:
            break
        first = min(_add(found, [added], kept))
    return kept
