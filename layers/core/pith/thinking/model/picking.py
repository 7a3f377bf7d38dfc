"""Turns the sentence numbers that a model chose for pick into the rewrite."""

import re

from pith.thinking.model.answers import Completion, Fault
from pith.thinking.model.coverage import Coverage, size

_NUMBERS_ONLY = re.compile(r"(?:[\s\[\](),，、;；.。#`\d]|[-–](?=\s*\d)|and)+")
_RANGE = re.compile(r"(\d+)(?:[ \t]*[-–][ \t]*(\d+))?")
_MOST_QUOTED = 12
# What the model's choice adds to a sentence's worth. More serves a strong model better, and a weak one worse.
_CHOSEN = 0.1
# What a sentence costs beyond its characters, so that none is kept merely for being short.
_OVERHEAD = 40


def judge_pick(coverage: Coverage, answer: str) -> str | Fault:
    sentences, distilled = coverage.outline.sentences, coverage.distilled
    numbers = _read_numbers(answer, len(sentences))
    if isinstance(numbers, Fault):
        return numbers
    numbers = {number for number in numbers if not sentences[number].narration}
    chosen = coverage.by_sentence(coverage.outline.quote(numbers)) if numbers else {}
    # distill keeps these whatever their worth, so the model is not asked again for them.
    essential = coverage.outline.together(
        n for n, one in enumerate(sentences) if one.prohibition or one.error or one.pending
    )
    given = {number: distilled[number] for number in essential if number in distilled}
    missing = coverage.missing(list((given | chosen).values()))
    kept = _select(coverage, distilled if missing else given, chosen)
    added = {number: text for number, text in kept.items() if number not in chosen and number not in given}
    did_most = chosen and size(added.values()) <= size(kept[number] for number in kept if number in chosen)
    text = "\n".join(kept.values())
    if did_most and not missing:
        return text
    quote = ", ".join(str(number + 1) for number in sorted((missing or list(added or distilled))[:_MOST_QUOTED]))
    return Fault("incomplete", quote, Completion(text, "\n".join(added.values())) if did_most else None)


def _read_numbers(answer: str, count: int) -> set[int] | Fault:
    if not _NUMBERS_ONLY.fullmatch(answer) or not (ranges := _RANGE.findall(answer)):
        return Fault("not-numbers")
    chosen: set[int] = set()
    for first, last in ranges:
        if max(len(first), len(last)) > 7 or not 1 <= int(first) <= int(last or first) <= count:
            return Fault("out-of-range", str(count))
        chosen.update(range(int(first) - 1, int(last or first)))
    return chosen


def _select(coverage: Coverage, given: dict[int, str], chosen: dict[int, str]) -> dict[int, str]:
    """Add the best sentences to `given` while they fit the budget, each with those that it cannot be read without.

    Sentences that only distill would keep are added until the result is worth as much as distill's own.
    """
    sentences, offered = coverage.outline.sentences, coverage.distilled | chosen
    kept, seen = dict(given), set(given.values())
    room = coverage.budget - size(given.values())
    owed = sum(sentences[number].worth for number in coverage.distilled if number not in given)

    def value(number: int) -> float:
        return (sentences[number].worth + _CHOSEN * (number in chosen)) / (len(offered[number]) + _OVERHEAD)

    for number in sorted(offered, key=value, reverse=True):
        if offered[number] in seen or (number not in chosen and owed <= 0):
            continue
        bundle = {one: offered[one] for one in coverage.outline.together([number]) if one in offered}
        cost = size(bundle.values()) - size(kept[one] for one in bundle if one in kept)
        if cost <= room or not kept:
            owed -= sum(sentences[one].worth for one in bundle if one not in kept)
            room -= cost
            kept |= bundle
            seen.update(bundle.values())
    return dict(sorted(kept.items()))
