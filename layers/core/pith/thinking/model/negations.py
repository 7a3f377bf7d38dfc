"""Finds a statement that an answer turns round, by dropping a negation of the thinking or by adding one."""

import re
from typing import NamedTuple

from pith.base.deadline import Deadline
from pith.text.narration import fold
from pith.text.sentences import mask, spans
from pith.thinking.distill.timing import until
from pith.thinking.terms import terms

# The patterns read lower-case text.
_CLAUSE_END = re.compile(
    r"[;；，：→]|[,:](?=\s)|\b(?:but|because|since|so|although|though|while|which|yet)\b|但|因为|因為|所以|而"
)
_NEGATION = re.compile(
    r"n't\b|\b(?:not(?! only| just)|no(?! doubt)|never|cannot|without|neither|none(?= of)|nothing)\b"
    r"|(?<![是能要会會])不(?![过過同仅僅但断斷错錯少管然])|[没沒]|[无無](?![论論])|未(?![来來])|[并並]非|勿|禁止"
)
_CONTRAST = re.compile(r" ?not\b|不是")
# Other ways to deny. A clause with one may stand for a negated clause, or for a plain one.
_DENIAL = re.compile(
    r"\b(?:lack|miss|absen|fail|avoid|exclud|omit|skip|ignor|stop|refus|reject|forbid|prohibit|prevent|rule[sd]? out"
    r"|instead|rather|wrong|false|mistake|broke|differ|un(?!der|til|it|i[oqv]|less)[a-z]{3}|non|impossible"
    r"|in(?:valid|correct|compat|complete|sufficient|accura|activ)|irrelevant|mismatch|disabl|too\b|leave|left|search|find\b|check|verif)"
    r"|缺|失败|失敗|避免|排除|跳过|跳過|忽略|[错錯][误誤]|有[误誤]|拒"
)
# A guess, a condition, a question or hearsay asserts neither a statement nor its opposite.
_DOUBT = re.compile(
    r"[?？]\W{0,3}$|\b(?:if|whether|unless|maybe|perhaps|might|may|could|would|thought|assum|suspect|guess|wonder)"
    r"|\b(?:says|claims)\b"
    r"|是否|能否|如果|假[如设設]|(?<!不)可能|也[许許]|[怀懷]疑|以[为為]"
)
# The share of the shorter clause's terms that two clauses have in common if they make the same statement.
_SAME = 0.66
# How many terms after a negation say what it denies.
_SCOPE = 2


class _Clause(NamedTuple):
    sentence: str
    terms: set[str]
    # The terms that follow each negation.
    negated: list[set[str]]
    denials: set[str]
    doubts: bool


def reversed_sentence(thinking: str, answer: str, deadline: Deadline | None = None) -> str | None:
    """Return the first sentence of the thinking whose opposite the answer states. Raises TimeoutError."""
    originals = _clauses(thinking)
    for said in until(deadline, _clauses(answer)):
        if said.doubts:
            continue
        alike = [(len(said.terms & one.terms), one) for one in originals if not one.doubts and _is_same(said, one)]
        opposed = [(shared, one) for shared, one in alike if _negates(said, one) or _negates(one, said)]
        if opposed:
            # Thinking that changes its mind says both, and the answer may repeat either.
            shared, closest = max(opposed, key=lambda pair: pair[0])
            agrees = any(count >= shared and bool(one.negated) == bool(said.negated) for count, one in alike)
            if not agrees and not any(scope in one.negated for scope in said.negated for one in originals):
                return closest.sentence
    return None


def denies(text: str, *, plainly: bool = False) -> bool:
    """Say whether a text has a negation. Unless `plainly`, a word such as "lacks" or "avoid" counts too."""
    folded = fold(text)
    return bool(_NEGATION.search(folded) or (not plainly and _DENIAL.search(folded)))


def _is_same(said: _Clause, original: _Clause) -> bool:
    shared = len(said.terms & original.terms)
    fewer, more = sorted((len(said.terms), len(original.terms)))
    return shared >= max(min(2, more), _SAME * fewer, _SAME * more / 3)


def _negates(negative: _Clause, plain: _Clause) -> bool:
    if plain.negated or plain.denials - negative.denials:
        return False
    return all(scope & plain.terms for scope in negative.negated)


def _clauses(text: str) -> list[_Clause]:
    found: list[_Clause] = []
    for start, end in spans(text):
        sentence = text[start:end]
        # A negation inside code or a quotation is not the writer's.
        prose = fold(mask(sentence))
        is_question = prose.endswith(("?", "？"))
        cuts = [0, *(place for cut in _CLAUSE_END.finditer(prose) for place in cut.span()), len(prose)]
        for first, last in zip(cuts[::2], cuts[1::2], strict=True):
            if not (all_terms := terms(sentence[first:last])):
                continue
            negations = list(_NEGATION.finditer(prose, first, last))[:2]
            negated = [_scope(sentence[first : one.start()], sentence[one.end() : last]) for one in negations]
            denials = set(_DENIAL.findall(prose, first, last))
            if not negations and denies(sentence[first:last], plainly=True):
                denials.add("quoted")
            doubts = is_question or bool(_DOUBT.search(prose, first, last))
            # "It is in the test, not in the app": the second clause borrows its subject from the first.
            if first and found and _CONTRAST.match(prose, first):
                all_terms += found[-1].terms
            found.append(_Clause(sentence, set(all_terms), negated, denials, doubts))
    return found


def _scope(before: str, after: str) -> set[str]:
    """Return what a negation denies: the next terms that are new, or the subject in "the cache is not"."""
    subject = set(terms(before))
    return set([term for term in terms(after) if term not in subject][:_SCOPE]) or subject
