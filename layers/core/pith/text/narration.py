"""Recognises the words with which a model announces its next step ("Let me check", 让我看看)."""

import re

from pith.text.sentences import plain_spaces

# The patterns read lower-case text.
_ANNOUNCEMENT = re.compile(
    r"[\W_]{0,12}+"
    r"(?:(?:ok(?:ay)?|alright|good|great|now|so|first|next|then|finally|also|and|but|wait|actually|hmm+)\W{1,6}+"
    r"|(?:好的?|嗯|[现現]在|首先|接下[来來]|然[后後]|另外|最[后後]|那么)[，,]?){0,6}"
    r"(?P<lead>(?:let me|let's|i(?: also| now| just| still)?"
    r"(?:(?: will|'ll)?(?: also)? need(?: to)?| should| will|'ll|'m going to| am going to| want(?: to)?))\b"
    r"|[让讓]我[们們]?[来來]?|我(?:[现現]在)?(?:[来來]|(?=需要|先|[将將]|[应應][该該])))"
)
_NEXT_WORD = re.compile(r"(?: ++(?:also|now|just|actually)\b){0,8} ++([a-z]++)(?![\w'-]*+[,:])")
# Without "Let me" or "I should", these would read as a report of something done, or as no sentence at all.
_NO_COMMAND = frozenset(
    "be have not never probably maybe perhaps likely still already only definitely really "  # noqa: SIM905
    "set reset put read reread split cut let shut hit quit cast say".split()
)


def fold(text: str) -> str:
    """Lower case and plain apostrophes and spaces, each character where it was: `lower` turns U+0130 into two."""
    return plain_spaces(text).replace("\u0130", "i").replace("’", "'").lower()


def is_narration(sentence: str) -> bool:
    """True where a sentence opens by announcing what its writer will do."""
    return _ANNOUNCEMENT.match(fold(sentence[:200])) is not None


def announced(folded: str, start: int, end: int) -> int | None:
    """Where the step that a sentence announces begins, or None if it announces none.

    What follows reads as a command ("use a lock", 需要加锁), so it is still a plan. Where it would not, the place
    returned is that of the announcing words themselves.
    """
    found = _ANNOUNCEMENT.match(folded, start, end)
    if found is None:
        return None
    lead = found["lead"]
    if not lead.isascii():
        return found.end() if end - found.end() > 2 else found.start("lead")
    word = _NEXT_WORD.match(folded, found.end(), end)
    if word is None or word[1] in _NO_COMMAND or lead.endswith(("need", "want")):
        return found.start("lead")
    return word.start(1)
