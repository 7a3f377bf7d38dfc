"""Cuts thinking into clauses, and records which other clauses each one needs in order to keep its meaning."""

import re
from collections.abc import Iterator

from pith.base.deadline import Deadline
from pith.text.narration import announced, fold
from pith.text.sentences import LIST_MARKER, Bounds, mask, spans
from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause
from pith.thinking.distill.enumerations import tie_enumerations
from pith.thinking.distill.retractions import tie_retractions
from pith.thinking.distill.timing import until

# The patterns read lower-case text.
_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|alright|good|great|perfect|excellent|interesting|hmm+|well|oh|aha?|i see(?: now)?|now|wait"
    r"|actually|however|also|additionally|therefore|thus|hence|yes)(?:[,:]| [-—]) +"
    r"|(?:but|and|so(?! (?:far|that|long|much|many)\b)|actually|oh|ok(?:ay)?|thus|hence|now(?= i ))\b,? +"
    r"|i (?:can |also |now )*(?:see|noticed?|realized?|found|know|confirmed) that +|note that +"
    r"|the (?:key |real |main |root |core |interesting )?(?:issue|problem|insight|point|thing) (?:here )?is that +"
    r"|the (?:\w+ )?(?:output|results?) (?:shows?|confirms?) that +|i can see (?=the |there|it)"
    r"|(?:this|that) (?:means|confirms|shows) that +|(?:this|that) means (?=the |we |i |there|`)"
    r"|(?:this|that) (?=suggests |indicates |implies )"
    r"|(?:好的?|很好|嗯|等等|另外|此外|所以|因此|[实實][际際]上|不[过過]|但是|[总總][体體][来來][说說])，|所以|因此|我注意到)++"
)
_JOINT = re.compile(
    r", (?=(?:but|so|which|because|since|meaning|and (?:then|the|it|this|that|i|we|there|they)|then|let me|i'll"
    r"|causing|ensuring|indicating|suggesting|making|leading|allowing|such as|including|especially)\b)"
    r"| (?=because |so that |to (?:see|make sure|ensure|understand|confirm|verify) )"
    r"| (?:-|–|—|--) (?=[a-z]{1,20}[ '])|—(?<=[a-z]—)(?=[a-z])|; (?=[a-z]{1,20} )"
    r"|[，；](?<![0-9a-z]，(?=[0-9a-z]))|——|\.\.\.(?=[^\x00-\x7f])"
)
_FRAME = re.compile(r"(?:looking (?:back |more \w+ )?at|based on|from) [^,]{3,80}+, (?!and |or )")
_LABELLED = re.compile(r"(?:[:：=—→]| -)[* ]{0,3}[^* ]")
_MIN_WORDS = 3
_MIN_LOOP = 200
# Only in a sentence as long as this is it worth watching the deadline.
_LONG_SENTENCE = 2000


def clauses(text: str, deadline: Deadline | None = None) -> list[Clause]:
    """The clauses of the text, in order."""
    return _Reader(text, deadline).read()


class _Reader:
    def __init__(self, text: str, deadline: Deadline | None) -> None:
        self.text = text
        self.deadline = deadline
        self.folded = fold(text)
        self.masked = mask(self.folded)
        self.found: list[Clause] = []
        # The lists that are open: the indent of each one's header, and the header's index.
        self.lists: list[tuple[int, int]] = []
        self.previous = 0  # The index of the first clause of the sentence before.

    def read(self) -> list[Clause]:
        last_end = 0
        for number, (start, end) in enumerate(until(self.deadline, self._sentences())):
            first = len(self.found)
            gap = self.text[last_end:start]
            marker = LIST_MARKER.match(self.text, start, end)
            self._cut(marker.end() if marker else start, end, number)
            if len(self.found) > first:
                self._place(first, start if marker else None, gap)
                self._bind_within(first)
                self._bind_to_previous(first)
                self.previous = first
            last_end = end
        tie_retractions(self.masked, self.found, self.deadline)
        tie_enumerations(self.folded, self.masked, self.found, self.deadline)
        return self.found

    def _sentences(self) -> Iterator[Bounds]:
        for start, end in spans(self.text):
            if end - start > _MIN_LOOP and (loop := _loop(self.masked, start, end)):
                yield start, loop[0]
                start = loop[1]
            if start < end:
                yield start, end

    def _cut(self, start: int, end: int, sentence: int) -> None:
        folded, masked = self.folded, self.masked
        kind = _kind(self.text, start, end)
        if kind != "prose":
            self.found.append(Clause(folded, start, start, end, sentence))
            self.found[-1].kind = kind
            return
        filler = _FILLER.match(folded, start, end)
        if frame := _FRAME.match(masked, filler.end() if filler else start, end):
            self.found.append(self._clause(start, frame.end() - 2, sentence))
            self.found[-1].kind = "frame"
            start = frame.end()
            filler = _FILLER.match(folded, start, end)
        body = filler.end() if filler else start
        joints = _JOINT.finditer(masked, body, end)
        for joint in until(self.deadline, joints) if end - body > _LONG_SENTENCE else joints:
            cut, resume = joint.span()
            if cut - body >= 4 and end - resume >= 4 and self._balanced(start, cut):
                head = self._clause(start, cut, sentence)
                if _may_end(head, folded[resume : resume + 8]):
                    if len(head.words) <= _MIN_WORDS and not _stands_alone(head) and not _is_tentative(head.words):
                        head.kind = "frame"  # "First", "For simplicity"
                    self.found.append(head)
                    start = body = resume
        if start < end:
            self.found.append(self._clause(start, end, sentence))

    def _balanced(self, start: int, cut: int) -> bool:
        """False inside bold type, and inside code or brackets too long for the mask."""
        if cut - start > 600:
            return False
        part = self.masked[start:cut]
        return not (part.count("**") % 2 or part.count("`") % 2 or part.count('"') % 2) and (
            part.count("(") <= part.count(")")
        )

    def _clause(self, opens: int, end: int, sentence: int) -> Clause:
        start = opens
        if (filler := _FILLER.match(self.folded, opens, end)) and end - filler.end() > 3:
            start = filler.end()
        step = announced(self.folded, start, end) if self.folded[start].isalpha() else None
        clause = Clause(self.folded, opens, start if step is None else step, end, sentence)
        clause.plan = step is not None
        return clause

    def _place(self, first: int, marker: int | None, gap: str) -> None:
        """Finds the list, table or heading that a sentence stands under."""
        found, lists = self.found, self.lists
        clause = found[first]
        before = found[first - 1] if first else None
        introduced = before is not None and (before.kind == "heading" or self._introduces(before))
        clause.breaks = new_line = gap.count("\n") or gap.count("\r")
        clause.indent = indent = len(gap) - len(gap.rstrip(" \t")) if new_line else 0
        if marker is not None or clause.kind == "row":
            clause.marker = marker
            clause.kind = "item" if clause.kind == "prose" else clause.kind
            while lists and lists[-1][0] > indent:
                lists.pop()
            if before is not None and not (lists and lists[-1][0] == indent):
                if introduced or lists:
                    lists.append((indent, first - 1 if introduced else self.previous))
                elif clause.kind == "row":
                    lists.append((indent, first))
                else:
                    lists.append((indent, -1))
            elif before is None:
                lists.append((indent, first if clause.kind == "row" else -1))
        elif new_line and not indent and clause.kind != "code":
            lists.clear()
        header = lists[-1][1] if lists else -1
        if marker is None and introduced:
            header = first - 1
        if 0 <= header < first:
            if header == first - 1 and self._dangles(found[header]):
                found[header].needs.append(first)
            needed = self._governs(found[header], clause)
            for each in found[first:]:
                each.header = header
                if needed:
                    each.needs.append(header)

    def _introduces(self, clause: Clause) -> bool:
        return self.text[max(clause.start, clause.end - 3) : clause.end].rstrip("*").endswith((":", "："))

    def _dangles(self, header: Clause) -> bool:
        """True for a header that says nothing without what it introduces: "The fix is:"."""
        words = header.words
        return len(words) < 7 or words[-2] in lexicon.UNFINISHED or "following" in words or header.kind == "heading"

    def _governs(self, header: Clause, item: Clause) -> bool:
        """False where an item is a statement of its own, which its header neither completes nor qualifies."""
        words = header.words
        telling = words[1:] if header.plan else words  # In "Let me think:", "think" is no hedge.
        if (
            not lexicon.SCOPE.isdisjoint(telling)
            or not lexicon.NEGATION.isdisjoint(words)
            or item.kind in ("code", "row")
        ):
            return True
        if len(words) > 1 and words[-2] in ("to", "should", "will", "by") and not header.plan:
            return True
        if item.plan:
            return False
        if item.words[:1] and item.words[0] in lexicon.COMMANDS:
            return not header.plan and lexicon.PLANNING.isdisjoint(words)
        if header.plan and not lexicon.CHECKS.isdisjoint(words):
            return True
        # A label such as "Total: 12" stands by itself, unless a short header says whose total it is.
        if (header.plan or len(words) > 7) and _LABELLED.search(self.masked, item.start, item.end):
            return False
        is_long = len(item.words) > 8 and len(words) > 4 and words[-2] not in lexicon.UNFINISHED
        return not (is_long or _is_statement(item.words))

    def _bind_within(self, first: int) -> None:
        """Keeps hedges, conditions, objections and pronouns with their clauses, inside one sentence."""
        found = self.found
        if first == len(found) - 1:
            return
        scope: int | None = None
        for index in range(first, len(found)):
            clause = found[index]
            words = clause.words
            opener = self.folded[clause.opens : clause.opens + 12]
            if index > first:
                before = found[index - 1]
                if scope is not None and (not clause.plan or _is_condition(self.folded, found[scope])):
                    clause.needs.append(scope)
                concludes = opener.startswith("so ") and not clause.plan  # It is worth little without its ground.
                if (
                    concludes
                    or opener.startswith(lexicon.DEPENDENT)
                    or _points_back(words)
                    or not _stands_alone(clause)
                ):
                    clause.needs.append(index - 1)
                if (
                    before.kind == "frame"
                    or (scope == index - 1 and _is_premise(self.folded, before))
                    or (opener.startswith(lexicon.OBJECTION) and not clause.plan)
                    or not lexicon.CONDITION.isdisjoint(words[:2])
                ):
                    before.needs.append(index)
            if clause.kind != "frame" and (_is_tentative(words) or _is_premise(self.folded, clause)):
                scope = index

    def _bind_to_previous(self, first: int) -> None:
        """Keeps a sentence with the one that it points at or draws on."""
        if not first:
            return
        found = self.found
        clause = found[first]
        opening = self.folded[clause.opens : clause.opens + 40]
        points_back = _points_back(clause.words) or found[-1].words[-2:] == ["as", "above"]
        continues = clause.kind != "code" and (points_back or opening.startswith(lexicon.CONTINUATION))
        if not continues and (clause.plan or not opening.startswith(lexicon.CONSEQUENCE)):
            return
        # "Let me check" and "Great!" are no antecedents, so a pronoun after them reaches further back.
        target = next((i for i in range(first - 1, max(first - 5, -1), -1) if _is_antecedent(found[i])), None)
        if target is None:
            return
        if continues:
            clause.needs.append(target)
        else:
            for index in range(self.previous, first):
                if not lexicon.SUPPOSITION.isdisjoint(found[index].words[:2]):
                    clause.needs.append(index)


def _kind(text: str, start: int, end: int) -> str:
    if text.startswith(("```", "~~~"), start):
        return "code"
    if text.startswith("|", start):
        return "row"
    if text.startswith(("# ", "## ", "### ", "#### "), start):
        return "heading"
    return "prose"


def _is_statement(words: list[str]) -> bool:
    if words and max(words) > "\u4e00":
        return len(words) >= 12
    return len(words) >= 4 and (words[0] in lexicon.COMMANDS or not lexicon.VERBS.isdisjoint(words))


def _stands_alone(clause: Clause) -> bool:
    words = clause.words
    if words and max(words) > "\u4e00":
        return len(words) >= 5
    return clause.plan or _is_statement(words) or (len(words) > _MIN_WORDS and words[0] in lexicon.SUBJECTS)


def _is_antecedent(clause: Clause) -> bool:
    words = clause.words
    return len(words) > _MIN_WORDS and not (lexicon.FILLER.issuperset(words) or (clause.plan and words[0] == "think"))


def _is_condition(folded: str, clause: Clause) -> bool:
    """True for "If it fails", which limits even a plan that follows it; "it may be the cache" does not."""
    return folded.startswith(lexicon.PREMISE, clause.start)


def _is_tentative(words: list[str]) -> bool:
    return not lexicon.HEDGE.isdisjoint(words) or not lexicon.CONDITION.isdisjoint(words)


def _is_premise(folded: str, clause: Clause) -> bool:
    """True for a clause that waits for its main clause: "If it is empty", 虽然没有返回."""
    return folded.startswith(lexicon.PREMISE, clause.start) and "," not in folded[clause.start : clause.end]


def _may_end(head: Clause, following: str) -> bool:
    """False where the words before a joint are no whole statement: "The next step is", "It is not (because ...)"."""
    words = head.words
    if not words or words[-1] in lexicon.UNFINISHED:
        return False
    if following.startswith(("because", "to ")) and not head.plan and not lexicon.NEGATION.isdisjoint(words):
        return False  # "It is not slow because of the lock" does not say that it is not slow.
    return _stands_alone(head) or following.startswith(("let me", "i'll")) or (len(words) > 7 and words[0].isalpha())


def _points_back(words: list[str]) -> bool:
    """True for a clause whose subject stands in an earlier one: "This fails", "it never returns"."""
    if words[1:2] == ["of"] and words[2:3] in (["these"], ["those"], ["them"]):
        return True
    if len(words) < 2 or words[0] not in lexicon.PRONOUNS:
        return False
    return words[0] not in ("it", "it's") or lexicon.IMPERSONAL.isdisjoint(words[1:4])


def _loop(masked: str, start: int, end: int) -> Bounds | None:
    """The repeats of a phrase that runs on with no stop, all but the first."""
    middle = (start + end) // 2
    again = masked.find(masked[middle : middle + 32], middle + 1, min(end, middle + 400))
    period = again - middle
    if again < 0 or not masked[middle:again].strip("_0123456789"):
        return None
    left, right = middle, again
    while left > start and masked[left - 1] == masked[left - 1 + period]:
        left -= 1
    while right < end and masked[right] == masked[right - period]:
        right += 1
    if right - left < max(_MIN_LOOP, 5 * period):
        return None
    cut = left + period
    if (space := masked.find(" ", cut - 1, cut + period)) > start:
        cut = space
        right = right if right == end else masked.rfind(" ", cut, right) + 1
    return cut, right
