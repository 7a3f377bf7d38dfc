"""Finds what distill keeps at any `keep`: prohibitions, lists of constraints, and errors with their places."""

import re
from collections import Counter
from collections.abc import Sequence

from pith.base.deadline import Deadline
from pith.text.narration import fold
from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause, sentences_of
from pith.thinking.distill.timing import until

_ACTION = (
    r"(?:touch|modif|chang|edit|alter|delet|remov|drop|renam|overwrit|push|commit|merg|deploy|restart|expos|break"
    r"|us(?:e|ing)\b|add|install|upgrad|run\b|call\b|writ|log(?:ged)?\b|shar)"
)
# The next three patterns read lower-case text.
_PROHIBITION = re.compile(
    r"\b(?:must(?: not|n't| never)|shall not|(?:i|we|you) (?:should(?: not|n't| never)|may not)(?! have)"
    r"|(?:should(?: not|n't| never)|(?:can't|cannot|may not)(?= be)"
    r"|(?:i|we|you) (?:can't|cannot|can not|won't|will not)"
    rf"|let(?:'s| me) not)(?: be)? {_ACTION}"
    r"|(?:is|are|am|was|were|'m|'re|'s)(?: not|n't| never) (?:allowed|permitted|to be \w{2,12}ed)|not allowed(?: to|:)"
    r"|(?:i'm|am|we're|we are|you're) not supposed to"
    r"|(?:is|are|was|were|'s|strictly) (?:forbidden|prohibited|banned|disallowed)"
    r"|forbids|forbade|prohibits|off[- ]limits"
    r"|under no circumstances|no (?:[\w-]{1,20} ){1,3}(?:allowed|permitted)"
    r"|(?:said|says|say|wants|insists|insisted|rule is|remember)[:,]? \"?no "
    r"|(?:said|says|asked|asks|told|tells|instructed|warned|careful|remember|important|sure)"
    r"(?: me| us)? (?:not to|to not|never to|to never)"
    r"|(?:doesn't|does not|don't|do not) want (?:me|us|any)"
    r"|(?:must|should|has to|have to) (?:stay|remain) (?:un|the same|as)"
    rf"|(?:(?<!to )avoid|(?:need|have|me|us) to avoid|refrain from) {_ACTION}|leave [^ ]{{1,60}} (?:alone|untouched))"
    r"|(?:^|[:;,\"“(*—-] ?|\b(?:said|says|please|and|but|so|to|should) )(?:do not|don't|never) "
    r"(?!mind|know|see|have|think|need|seem|\w{1,20}(?:ed|[^s]s)\b)"
    r"|\b(?:i|we|you) (?:do not|don't|never) (?:touch|modify|edit|delete)\b|\bhands off\b"
    r"|^(?:avoid |no (?:changes|edits) to )"
)
_CHINESE_PROHIBITION = re.compile(
    r"(?<!要)不要(?![紧緊求])|不得(?![不已])|禁止|[严嚴]禁|不允?[许許]|不准(?![确確])(?=\w)|[切请請]勿|[绝絕决決][对對]?不[能可]"
    r"|(?:(?<![特分区區识識级級类類性差个個告])[别別]|不能|不[让讓]|避免(?=修改|更改|使用)|不可以?|不[应應]?[该該应應])(?:再|去|直接|随意)?"
    r"(?:修改|更改|改|[动動]|[删刪]|碰|使用|用|提交|推送|重[启啟]|覆[盖蓋]|引入|把|[运運执執]行)"
)
# A line with one of these words makes constraints of the list under it.
_CONSTRAINTS = re.compile(
    r"\b(?:constraints?|restrictions?|requirements|rules|invariants|limits|conditions|must|(?:keep|bear) in mind)\b"
    r"|[约約]束|限制|要求|[规規][则則定]|必[须須]|注意事[项項]"
)
# A list with ticks reports on work that is done.
_TICK = re.compile("[✓✔✅]")
_ORDINAL = re.compile(r"(?:first|second|third|fourth|fifth|finally|lastly)\b|第[一二三四五]|首先|其次|最[后後]")
_ERROR_NAME = re.compile(
    r"E(?:(?<=\wE)(?:rror|xception)\b|rrno \d|RR_[A-Z]|(?<!\wE)(?:\d{4}|CONN[A-Z]{3,9}|NO(?:ENT|SPC|MEM|TFOUND|TDIR)"
    r"|ACCES|PERM|PIPE|EXIST|TIMEDOUT|ADDRINUSE|INVAL|MFILE)\b)|[TC]S\d{4}\b|SIG(?:SEGV|ABRT|BUS|KILL)",
    re.ASCII,
)
_FILE = re.compile(
    r"\.(?<=\w\.)(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|cc?|cpp|h|swift|sh|sql|ya?ml|json|toml|vue)\b", re.A
)
_FILE_LINE = re.compile(r"\.(?<=\w\.)(?!com|org|net|io)[a-z]{1,5}(?::\d|#L\d|\(\d{1,7},\d)|file:(?<=[er]file:)\d")
_LINE = re.compile(r"[Ll]ines? \d|第 ?\d{1,7} ?行")
# What tells one error from another: names with a capital inside, file names and numbers.
_LITERAL = re.compile(r"\b(?:[\w/-]{1,200}+\.[a-z]{1,5}\b|[A-Z][a-z]{0,30}+[A-Z]\w{0,80}|\d{1,9})", re.ASCII)
# How many sentences apart an error's name and its place may stand.
_ERROR_REACH = 2


def prohibitions(text: str, found: Sequence[Clause], deadline: Deadline | None = None) -> list[int]:
    """The clauses of each sentence that forbids something, and of each list of constraints, without repeats."""
    kept: set[int] = set()
    said: set[str] = set()
    binding: Counter[int | None] = Counter()
    listed_to = 0
    candidates = {clause.sentence for clause in found if not lexicon.BINDING.isdisjoint(clause.words)}
    for sentence in until(deadline, sentences_of(found)):
        head = found[sentence.start]
        if head.kind == "code" or head.sentence not in candidates:
            continue
        wording = fold(text[head.opens : found[sentence[-1]].end])
        forbids = _forbids(wording, head.start - head.opens)
        constrains = forbids or _CONSTRAINTS.search(wording)
        if constrains and head.marker is not None:
            binding[head.header] += 1
        if constrains and sentence.stop >= listed_to and (items := _list_under(text, found, sentence)):
            listed_to = items.stop + 1
            if forbids or not _TICK.search(text, found[items.start].opens, found[items[-1]].end):
                kept.update(range(sentence.start, items.stop))
        elif constrains and sentence.stop >= listed_to and _lists_inline(wording):
            rest = range(sentence.stop, len(found))
            listed_to = next((index for index in rest if found[index].breaks or found[index].plan), len(found))
            kept.update(range(sentence.start, listed_to))
            listed_to += 1
        elif forbids and wording not in said:
            said.add(wording)
            kept.update(sentence)
    if binding:  # A list is one of constraints, whatever its header, where half of its items are.
        sizes = Counter(clause.header for clause in found if clause.marker is not None)
        whole = {header for header, count in binding.items() if count > 1 and 2 * count >= sizes[header]}
        kept.update(
            index
            for index, clause in enumerate(found)
            if clause.header in whole and (clause.header is not None or clause.marker is not None)
        )
        kept.update(header for header in whole if header is not None)
    return sorted(kept)


def _forbids(wording: str, lead: int) -> bool:
    """True for a sentence in lower case that forbids something. Its first `lead` characters are a lead such as "So"."""
    return bool(
        _PROHIBITION.search(wording)
        or (lead and _PROHIBITION.match(wording[lead:]))
        or (not wording.isascii() and _CHINESE_PROHIBITION.search(wording))
    )


def _lists_inline(wording: str) -> bool:
    """True for "The constraints are: a, b and c"."""
    header, colon, rest = wording.replace("：", ": ").partition(": ")
    return bool(colon and rest and len(header) < 80 and _CONSTRAINTS.search(header[-24:]))


def _list_under(text: str, found: Sequence[Clause], header: range) -> range:
    """The clauses of the list that a sentence introduces, with what is nested in it. Empty where there is none."""
    if header.stop == len(found):
        return range(0)
    head, first = found[header.start], found[header.stop]
    has_colon = text[head.start : found[header[-1]].end].rstrip("*").endswith((":", "："))
    marked = first.marker is not None
    if head.marker is not None and first.marker is not None and first.indent <= head.indent:
        same_marker = text[head.marker].isdigit() == text[first.marker].isdigit()
        if same_marker:
            return range(0)  # It is the next item of the same list.
    is_plan = any(clause.plan for clause in found[header.stop : header.stop + 2])
    numbered = _ORDINAL.match(fold(text[first.opens : first.opens + 8])) and not is_plan
    if not (has_colon or numbered or (marked and head.marker is None)):
        return range(0)
    stop = header.stop + 1
    while stop < len(found):
        clause = found[stop]
        if not marked:
            ends = clause.breaks > 1 or (clause.plan and not clause.breaks and not numbered)
        else:
            outside = clause.indent < first.indent if clause.marker is not None else clause.indent < first.indent + 2
            ends = clause.breaks > 0 and outside
        if ends:
            break
        stop += 1
    return range(header.stop, stop)


def errors(text: str, found: Sequence[Clause], deadline: Deadline | None = None) -> list[int]:
    """The clauses of the sentences that give an error with its file or line, at the first mention of each."""
    if not (_FILE_LINE.search(text) or sum(bool(each.search(text)) for each in (_FILE, _LINE, _ERROR_NAME)) > 1):
        return []
    sentences = list(sentences_of(found))
    wordings = [text[found[sentence.start].start : found[sentence[-1]].end] for sentence in sentences]
    named = [bool(_ERROR_NAME.search(wording)) for wording in until(deadline, wordings)]
    failing = [any(not lexicon.FAILURE.isdisjoint(found[i].words) for i in sentence) for sentence in sentences]
    in_prose = [found[sentence.start].kind != "code" for sentence in sentences]
    kept: set[int] = set()
    said: set[frozenset[str]] = set()
    for number, wording in until(deadline, enumerate(wordings)):
        file, line = _FILE.search(wording), _LINE.search(wording)
        exact = _FILE_LINE.search(wording) or (file and line)
        if named[number] and (exact or (in_prose[number] and (file or line))):
            group = [number]
        elif exact:
            near = range(max(number - _ERROR_REACH, 0), min(number + _ERROR_REACH + 1, len(sentences)))
            others = [other for other in near if named[other] and in_prose[other]]
            if not (others or failing[number]):
                others = [other for other in near if failing[other] and in_prose[other] and abs(other - number) == 1]
            group = [number, *others] if others or failing[number] else []
        else:
            continue
        members = [index for other in group for index in sentences[other]]
        literals = frozenset(match[0] for other in group for match in _LITERAL.finditer(wordings[other]))
        if literals not in said:
            said.add(literals)
            kept.update(members)
    return sorted(kept)
