"""Ties the items of each plan or enumeration together, and marks the steps that are still to do."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from pith.base.deadline import Deadline
from pith.thinking.distill import lexicon
from pith.thinking.distill.clause import Clause, sentences_of
from pith.thinking.distill.timing import until

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SERIES = (_ORDINALS, _CARDINALS, "abcdefghij", "一二三四五六七八九十", "①②③④⑤⑥⑦⑧⑨⑩", ("首先",), "先")
_PLACES = {name: place for series in _SERIES for place, name in enumerate(series, 1)}
_NUMBER = rf"\d{{1,3}}|[一二三四五六七八九十]|(?:{'|'.join(_CARDINALS)}|[a-j])\b"
_OPENS = r"(?:^|(?<=[.!?:;,*#] )|(?<=[\n*。！？：；，]))"
# This spares the alternatives that follow most places in the text.
_WORD_START = r"(?<![a-z](?=[a-z ]))"
# The patterns read lower-case text. In this one, each group is one style of counting.
_LABEL = re.compile(
    _WORD_START
    + r"(?:(?<![^\s*:：。；，])(?:(?P<digit>\d{1,3})(?:[.)](?=[ *]|[^\x00-\x7f])|[、）])|(?P<letter>[a-j])[.)] )"
    r"|(?<![a-z0-9_\])])[(（](?P<bracket>\d{1,2}|[a-j一二三四五六七八九十])[)）]|(?P<circle>[①-⑩])"
    rf"|(?:\b(?:step|phase|stage|part|task) #?|步[骤驟] ?|[阶階]段 ?)(?P<step>{_NUMBER})"
    rf"|(?:\b(?:option|approach|case|reason|hypothesis|issue|problem) #?|方[案法] ?|原因 ?)(?P<option>{_NUMBER})"
    rf"|{_OPENS}(?:(?:and|so|but|the|my|a) |我[们們]?)?(?:(?P<ordinal>{'|'.join(_ORDINALS)})(?:ly)?\b(?!-)"
    rf"|(?P<cardinal>{'|'.join(_CARDINALS)})[,:] |(?P<numeral>[一二三四五六七八九十])[、是]"
    r"|[第其] ?(?P<chinese>[1-9一二三四五六七八九十]) ?(?![次行列])|(?P<opener>首?先|one(?= option| way| is| approach))"
    r"|(?P<next>(?:then|next|after that|afterwards|finally|lastly|last|another)\b|其次|[然之最][后後]|接[着著]|再))"
    r"|\b(?:i'll|i will|let me|need to|should) (?P<inner>first|then)\b)"
)
_BEFORE_LABEL = re.compile(r"(?:^|[\n.:;*#：。；])[ \t]*\Z")
# These styles make one count between them: "First ... Then ... Third ...".
_WORDED = frozenset(("ordinal", "chinese", "opener", "next", "inner"))
# How many sentences may stand between two items: where the second has a clear label, and where it has only "then".
_FAR, _NEAR = 40, 3
# A run that has each of its sentences more often than this is a loop, and may be cut short.
_LOOP = 4
_LAST = ("finally", "lastly", "其次", "最后", "最後")
_COLONS = (":", "：")
# How many characters of a header are read.
_HEADER = 120
_INLINE_HEADER = re.compile(rf"[^:：]{{1,{_HEADER}}}+[:：]")
# What the sentence before a plan says, and what the one before options or a report does.
_TO_DO = re.compile(
    r"\b(?:plan|steps|to[- ]?dos?|to do|remain(?:s|ing)|left)\b"
    r"|\b(?:next|i'll|i will|should|must|(?:need|have) to|let me):"
    r"|[计計][划劃]|步[骤驟]|待[办辦]|接下[来來]|下一步|剩[下余餘]|[还還]需?要|需要：|打算"
)
_NOT_TO_DO = re.compile(
    r"\b(?:options|alternatives|either|could|reproduce|whether|took|finished|completed)\b|[选選][项項择擇]|或者|[复復][现現]"
)
_STILL_TO_DO = re.compile(
    _WORD_START + r"(?:\b(?:(?:i|we)(?:'ll| will)? (?:still (?:need|have|want) to|still (?:must|should)|have yet to)"
    r"|still needs? to be"
    r"|(?:still|left|yet|remains?) to (?:do|be done)|(?:remaining|next) (?:steps?|work|tasks?)(?::| is| are)"
    r"|(?:to-?do|remaining):|(?:^|the |my |our )plan(?: is|:)|what(?: remains|'s left| is left)|(?:remember|forget) to"
    r"|(?:after (?:that|this)|afterwards|later),? (?:i|we)(?:'ll| will| need| must| should))"
    r"|[还還仍]需要|[还還][要得]|待[办辦]|下一步|接下[来來]我?[要需]|[计計][划劃](?:是|(?:如下)?：)|剩下的[工任步事])"
)
# Items in one sentence, with no labels: "Two things fail: the login; the export", "a, b, and c".
_SERIAL = re.compile(r"[:：][^:：;；]++[;；]|：[^：，]++，[^：，]++，|, [^,]++, (?:and|or) ")


def tie_enumerations(folded: str, masked: str, found: Sequence[Clause], deadline: Deadline | None = None) -> None:
    """Makes the clauses of each enumeration need each other, and sets `listed` and `pending`."""
    _Enumerations(folded, masked, found, deadline).tie()


class _Enumerations:
    """Sentences go by their numbers here, and an enumeration is the numbers of those that open its items."""

    def __init__(self, folded: str, masked: str, found: Sequence[Clause], deadline: Deadline | None) -> None:
        self.folded, self.masked, self.found, self.deadline = folded, masked, found, deadline
        self.sentences = list(sentences_of(found))
        self.heads = [found[sentence.start] for sentence in self.sentences]
        self.starts = [head.opens if head.marker is None else head.marker for head in self.heads]
        ends = (found[sentence[-1]].end for sentence in self.sentences)
        self.wordings = [masked[start:end] for start, end in zip(self.starts, ends, strict=True)]

    def tie(self) -> None:
        groups: list[tuple[list[int], bool]] = []
        for items in until(self.deadline, dict.fromkeys(map(tuple, (*self._marked(), *self._counted())))):
            numbers, first = self._extent(items), items[0]
            header = self.wordings[first - 1][-_HEADER:] if first else ""
            # The header may also open the first item's sentence: "I need to: (1) ...".
            inline = _INLINE_HEADER.match(self.wordings[first]) if self.heads[first].marker is None else None
            is_plan = self._is_plan(header, items) or bool(inline and self._is_plan(inline[0], items))
            groups.append(([first - 1, *numbers] if is_plan and _TO_DO.search(header) else numbers, is_plan))
        for number, wording in until(self.deadline, enumerate(self.wordings)):
            pending = bool(_STILL_TO_DO.search(wording))
            if self.heads[number].kind != "code" and (pending or _SERIAL.search(wording)):
                groups.append(([number], pending))
        said: set[str] = set()
        # The longest comes last, so that `listed` names the outermost enumeration.
        for numbers, pending in until(self.deadline, sorted(groups, key=lambda group: len(group[0]))):
            members = [index for number in numbers for index in self.sentences[number]]
            wording = "".join(self.folded[self.starts[n] : self.starts[n] + len(self.wordings[n])] for n in numbers)
            # A ring makes each clause need all the others, in linear space.
            for index, following in zip(members, [*members[1:], members[0]], strict=True):
                clause = self.found[index]
                clause.needs.append(following)
                clause.listed = members[0]
                clause.pending |= pending and wording not in said
            if pending:
                said.add(wording)

    def _marked(self) -> Iterator[list[int]]:
        """The lists, nested ones too. An item has a marker, is a table's row, or is a line under "My plan:"."""
        lists: list[tuple[int, list[int]]] = []
        is_bare = False
        for number, head in enumerate(self.heads):
            if head.breaks:
                before = self.wordings[number - 1][-_HEADER:]
                begins = not lists and before.endswith(_COLONS) and self._is_plan(before, [number])
                is_bare = head.breaks == 1 and head.marker is None and (is_bare or begins)
            if head.marker is not None or head.kind == "row" or (is_bare and head.breaks):
                while len(lists) > 1 and lists[-1][0] > head.indent:
                    yield lists.pop()[1]
                if not lists or lists[-1][0] < head.indent:
                    lists.append((head.indent, []))
                lists[-1][1].append(number)
            elif head.breaks and head.kind != "code" and head.indent < 2:
                while lists:
                    yield lists.pop()[1]
        yield from (items for _, items in lists)

    def _counted(self) -> Iterator[list[int]]:
        """The runs of labels that count up, such as "Step 1" and "Step 2", wherever they stand."""
        runs: list[list[int]] = []
        # Each run under its style and its last place. Under place 0 is the latest that "then" can go on with.
        counts: dict[tuple[str, int], list[int]] = {}
        for label in until(self.deadline, _LABEL.finditer(self.folded)):
            group, start = label.lastgroup or "", label.start()
            number = bisect_right(self.starts, label.end() - 1) - 1
            if number < 0 or self.heads[number].kind == "code" or self.masked[start] != self.folded[start]:
                continue
            style = "worded" if group in _WORDED else group
            place = int(name) if (name := label[group]).isdecimal() else _PLACES.get(name, 0)
            opens = start == self.starts[number]
            # "It is 2. " may as well end a sentence.
            is_doubtful = "." in label[0] and not _BEFORE_LABEL.search(self.folded[max(start - 9, 0) : start])
            is_clear = not is_doubtful if place else name in _LAST or (opens and self.heads[number].breaks > 1)
            run = None if place == 1 else (counts.pop((style, place - 1), None) or counts.get((style, 0)))
            if run is None or number - run[-1] > (_FAR if is_clear else _NEAR):
                if is_doubtful:
                    continue
                goes_on = not place and opens and number and self._is_order(number - 1)
                runs.append(run := [number - 1] if goes_on else [])
            run.append(number)
            counts[style, place] = run
            if style == "worded":
                counts[style, 0] = run
        for run in runs:
            items = list(dict.fromkeys(run))
            is_loop = len(items) > _LOOP * len({self.wordings[number] for number in items})
            if len(run) > 1 and not is_loop:
                yield items

    def _extent(self, items: Sequence[int]) -> list[int]:
        """The sentences of the items: each runs to the end of its line, with what is indented under it."""
        heads, numbers = self.heads, []
        is_inline = items[-1] and not heads[items[-1]].breaks
        for item, following in zip(items, [*items[1:], len(heads)], strict=True):
            numbers.append(item)
            for number in range(item + 1, following):
                # "Step 2:" says nothing without what follows.
                is_titled = number == item + 1 and _is_title(self.wordings[item])
                is_under = heads[number].indent > heads[item].indent + 1 or heads[number].kind == "code"
                if not is_titled and ((heads[number].breaks and not is_under) or (is_inline and item == items[-1])):
                    break
                numbers.append(number)
        return numbers

    def _is_plan(self, header: str, items: Sequence[int]) -> bool:
        """True for steps that are still to do, and False for findings, options and work that is done."""
        if any(self.folded.startswith("[ ]", self.starts[number] + 2) for number in items):
            return True
        if _NOT_TO_DO.search(header):
            return False
        orders = sum(map(self._is_order, items))
        introduces = 2 * orders == len(items) or header.rstrip("*").endswith(_COLONS) or _STILL_TO_DO.search(header)
        return 2 * orders > len(items) or bool(introduces and _TO_DO.search(header))

    def _is_order(self, number: int) -> bool:
        """True for "Second, add a lock" and "Then I'll add a lock". After a bare label, the next sentence counts."""
        start = self.sentences[number].start
        for clause in self.found[start : start + 3]:
            words = (word for word in clause.words[:12] if word[0].isalpha() and word not in lexicon.COUNTING)
            if clause.plan or (word := next(words, "")):
                return clause.plan or word in lexicon.ACTIONS
        return False


def _is_title(wording: str) -> bool:
    """True for a heading, and for a sentence that ends on a label or a colon."""
    is_label = wording.endswith(".") and wording[-4:-1].rpartition(" ")[2].isdigit()
    return is_label or wording.startswith("#") or wording.endswith(("**", *_COLONS))
