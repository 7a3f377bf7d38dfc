"""Ties a retraction to what it retracts, so that both are kept or both are dropped.

A guess without its "No, that's wrong" reads as true. The "No" without its guess refutes whatever is left before it.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from pith.base.deadline import Deadline
from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.timing import until

# The patterns read lower-case text. This one finds a retraction that points back instead of naming its target.
_TAKES_BACK = re.compile(
    r"(?:^|[,:;—–-] ?| (?:but|and|so) )"
    r"(?:(?:but|and|yet|however|wait|hmm+|actually|oh|ah|so|well|ok(?:ay)?|hold on)\W{1,4}){0,4}"
    r"(?:(?:no(?:pe)?|wrong|not (?:quite|really|so|true|right|it))(?:[,.!:;…]| ?[—–]| -| wait|$)|nope\b"
    r"|(?:that|this)(?: (?:guess|idea|theory|hypothesis|assumption|approach|conclusion|explanation|plan))?"
    r"(?:(?:'s| is| was| seems| looks| turn(?:s|ed) out)(?: to be| \w{1,12}ly| also| just)?"
    r"(?: not|n't| wrong| incorrect| false| mistaken| impossible| nonsense| ruled out"
    r"| a (?:mistake|red herring|dead end))"
    r"| (?:won't|wouldn't|can't|cannot|couldn't|makes no sense|(?:does|did|will|would|can)(?: not|n't)))"
    r"|it(?:'s not| is not| isn't| wasn't| was not| doesn't| can't be| cannot be)(?: that| the case)?(?:[.!,:]|$))"
    r"|\b(?:(?:scratch|strike|forget|ignore|disregard) (?:that|it)\b|never ?mind|on second thought"
    r"|take (?:that|it) back"
    r"|i(?: was|'m| am) (?:wrong|mistaken)|i (?:mis(?:read|understood|counted|spoke)|made a mistake|stand corrected)"
    r"|my (?:mistake|bad)|correction:|rules? (?:that|this|it) out|got (?:that|this|it) wrong)"
    r"|(?:disprove|contradict|refute)s? (?:that|this|it)\b|^th(?:at|is) (?:guess|idea|theory|hypothesis) fails"
    r"|^(?:wait\W{1,4})?but (?:that|this)\b|^(?:wait\W{1,4})?actually,? it(?:'s| is| was)\b"
    r"|(?:^|[，：；—…])(?:等等|哦|嗯|啊|但是?|好像|其[实實]|看[来來]){0,3}"
    r"(?:不[对對]|不行|[错錯]了|算了|并非如此|不是[这這那]?[样樣个個]?的?(?:原因|[问問][题題])?|不)(?:[，。！：；—…,.!啊吧]|$)"
    r"|[这這那](?:[个個种種样樣条條]?(?:想法|猜[测測]|假[设設]|判[断斷]|方案|思路|[说說]法|[结結][论論]|路|做)?)[也并並]?"
    r"(?:不[对對行是]|不成立|不可[能行]|行不通|[说說]不通|是[错錯][的误誤]|[错錯]了)"
    r"|[搞弄想看说說猜记記算解断斷][错錯]了|我[错錯]了|收回|更正|排除[这這][个個种種]|^但[这這]"
)
# This one finds a sentence that rules something out by name.
_RULES_OUT = re.compile(
    r"(?:not|n't)(?: be)? (?:the (?:\w{1,12} )?(?:cause|problem|issue|culprit|reason)|at fault|to blame|it\b|work|help)"
    r"|rul(?:e[sd]?|ing) (?:\w{1,20} )?out|(?:was|am|'m) wrong|red herring|nothing to do with|after all"
    r"|too (?:slow|costly|risky|complex|expensive)"
    r"|不是[^，。]{1,20}(?:[问問][题題]|原因)|排除|[无無][关關]|行不通|不可行|[搞弄想猜][错錯]"
)
# How many clauses back a retraction looks for a guess that other statements have followed.
_GUESS_REACH = 8
# How many steps such as "Let me check the cache" it takes along, any of which may be what it retracts.
_STEP_REACH = 3
_EMPTY = lexicon.FILLER | lexicon.KINDS["look"] | {"once", "else", "double", "quickly", "再", "一", "下", "先", "去"}
_CHECKED = frozenset(("checked", "looked", "tested", "verified", "measured", "reread"))
_DOUBTS = frozenset(("wait", "actually", "等", "实", "實"))
_DENIAL = lexicon.FILLER | lexicon.NEGATION | lexicon.WRONG | lexicon.HEDGE | lexicon.DENIED
_NO_TOPIC = _EMPTY | lexicon.BLAME | lexicon.HEDGE | lexicon.RETRACTING | lexicon.VERBS


def tie_retractions(masked: str, found: Sequence[Clause], deadline: Deadline | None) -> None:
    """Marks the clauses that rule something out, and ties them to what they rule out. `masked` is in lower case."""
    suspects: dict[str, int] = {}  # For each topic, the last clause that blames it.
    indexed = 0
    for index, clause in until(deadline, enumerate(found)):
        if index and not _DOUBTS.isdisjoint(clause.lead) and not clause.plan and _is_guess(found[index - 1]):
            found[index - 1].needs.append(index)  # "Maybe it is DNS. Wait, the lookups are fast."
        if clause.kind in ("code", "row") or not _may_retract(clause):
            continue
        wording = masked[clause.opens : clause.end]
        back = _TAKES_BACK.search(wording)
        if back or _is_bare_denial(clause):
            clause.rejects = True
            # Far into a long clause, a retraction is about the start of that clause.
            if not back or back.start() < 40 or len(clause.words) < 12:
                _tie_back(found, index)
        if _RULES_OUT.search(wording):
            clause.rejects = True
            for earlier in range(indexed, index):
                if _is_guess(found[earlier]) or not lexicon.BLAME.isdisjoint(found[earlier].words):
                    suspects.update(dict.fromkeys(_topics(found[earlier]), earlier))
            indexed = index + 1
            for earlier in sorted({suspects.pop(topic) for topic in _topics(clause) if topic in suspects}):
                found[earlier].needs.append(index)


def _may_retract(clause: Clause) -> bool:
    """A quick test that spares most clauses the patterns."""
    return not lexicon.RETRACTING.isdisjoint(clause.words) or (
        clause.words[:1] in (["that"], ["this"], ["that's"], ["it"], ["it's"], ["这"], ["這"]) and bool(clause.lead)
    )


def _is_bare_denial(clause: Clause) -> bool:
    """True for "Not that either", "False alarm" and 应该不是, which deny something and do not say what."""
    words = clause.words
    return (
        not clause.plan
        and _DENIAL.issuperset(words)
        and not (lexicon.NEGATION.isdisjoint(words) and lexicon.WRONG.isdisjoint(words))
        and words[-1] not in ("?", "？", ":", "：", "`")
        and words[-3:-1] not in (["没", "问"], ["沒", "問"])
    )


def _tie_back(found: Sequence[Clause], index: int) -> None:
    """Ties a retraction to the last statement before it, and to a guess shortly before that."""
    steps = 0
    for claim in range(index - 1, -1, -1):
        clause = found[claim]
        if clause.rejects or not (_EMPTY.issuperset(clause.words) or _is_step(clause)):
            break
        if steps < _STEP_REACH and not _EMPTY.issuperset(clause.words):
            found[index].needs.append(claim)
            steps += 1
    else:
        return
    first = _tie_sentence(found, claim, index)
    if any(each.rejects or _is_guess(each) for each in found[first : claim + 1]):
        return
    for guess in range(first - 1, max(first - _GUESS_REACH, 0) - 1, -1):
        if found[guess].rejects:
            return
        if _is_guess(found[guess]):
            _tie_sentence(found, guess, index)
            return


def _tie_sentence(found: Sequence[Clause], last: int, retraction: int) -> int:
    """Ties a sentence, up to its clause `last`, to a retraction both ways. Returns the first clause that it tied."""
    first = last
    while first and found[first - 1].sentence == found[last].sentence and not found[first].rejects:
        first -= 1
    for index in range(first, last + 1):
        found[index].needs.append(retraction)
        found[retraction].needs.append(index)
    return first


def _is_step(clause: Clause) -> bool:
    """True for "Let me check the log". "Let me check whether it is DNS" is a guess, and "Let me add a lock" a route."""
    words = clause.words
    if words[:1] in (["i"], ["i've"]) and not _CHECKED.isdisjoint(words[1:3]):
        return True
    return clause.plan and not lexicon.KINDS["look"].isdisjoint(words[:3]) and lexicon.CONDITION.isdisjoint(words)


def _is_guess(clause: Clause) -> bool:
    words = clause.words
    return (not lexicon.GUESS.isdisjoint(words) or "可能" in "".join(words)) and not _EMPTY.issuperset(words)


def _topics(clause: Clause) -> Iterable[str]:
    """The words that say what a clause is about. In Chinese they are pairs of characters."""
    words = [word if word not in _NO_TOPIC and word[0].isalnum() else "" for word in clause.words]
    yield from (word for word in words if len(word) > 2)
    yield from (one + two for one, two in pairwise(words) if one >= "\u4e00" and two >= "\u4e00")
