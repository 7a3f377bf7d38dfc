"""Cuts text into sentences, in English and Chinese. Cuts inside a sentence belong to `clauses`."""

import re
from collections.abc import Iterator

Bounds = tuple[int, int]

# Code, formulas, addresses, quotations and brackets, which no cut may enter. An opener with no closer costs a
# bounded look ahead, which keeps the time linear.
_ENCLOSED = re.compile(
    r"``[^`\n](?:[^`\n]|`(?!`)){0,2000}+``|`[^`\n]++`"
    r"|\$\$[^$\n]++\$\$|\$[A-Za-z\\][^$\n`]{0,200}+(?<! )\$|\\\((?:[^\\\n]|\\[^()\n]){1,300}+\\\)"
    r"|://[!-~]*[\w/=#%&-]"
    r"|\"(?<!\w\")(?![\s.,;:)])[^\"\n]{1,300}+\"|“[^“”\n]{1,300}+”|「[^「」\n]{1,300}+」"
    r"|\((?:[^()\n`]|`[^`\n]{1,200}+`|\([^()\n]{0,120}+\)){1,300}+\)|（[^（）\n]{1,200}+）"
    r"|\[[^\[\]\n`]{1,200}+\]|\{[^{}\n`]{1,200}+\}",
    re.ASCII,
)
LIST_MARKER = re.compile(
    r"(?:[-*+•◦▪·–] +(?:\[[ xX]\] +)?|\d{1,3}(?:(?:\.\d{1,2})?[.)] +|[、）]|\.(?=[^\x00-\x7f]))"
    r"|[a-z]\) +|(?:i{1,3}|iv|v)[.)] +)"
)
_FENCE = re.compile(r"```+|~~~+")
_LINE = re.compile(r"\S(?:[^\n\r]*\S)?")
_STOP = re.compile(
    r"[。！？][。！？”」）*]*+|[.!?](?<![.!?].)[.!?]*+[\"')*”]*+(?=\s)|[!?](?<![ -~].)(?![ -~])"
    # Streams that lose a line break leave "done.Let me" and "two ways:1. Use".
    r"|[.!?:](?<=[a-z`)\"].)(?=(?:Let|The|This|That|But|So|Now|I|Actually|Looking|Hmm|Oh)[ ,']|Wait(?:,| -))"
    r"|:(?<=[a-z`)].)(?=(?:-|1\.) )"
    # The mask hides a stop that stands inside a closing quotation mark.
    r"|[\"”)](?<=_.)(?= [A-Z])"
)
_ABBREVIATION = re.compile(r"(?<![\w./-])(?:e\.g|i\.e|vs|cf|approx|resp|incl|fig|eq|mrs?|dr|prof|u\.s|al)\.$")
# A stop that may as well sit inside a sentence; the case of the next letter decides.
_DOUBTFUL = ("..", "etc.", "inc.", "ltd.", "corp.", "a.m.", "p.m.", '"', "'", ")", "”")
_SPACE = re.compile(r"\s*")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def plain_spaces(text: str) -> str:
    """The text at the same length, with no-break and other special spaces as plain ones."""
    return _ODD_SPACE.sub(" ", text)


def split(text: str) -> list[str]:
    """The sentences of a text, verbatim and in order. A fenced code block counts as one."""
    return [text[start:end] for start, end in spans(text)]


def mask(text: str) -> str:
    """The text at the same length, with the inside of code, quotations and brackets blanked out by underscores."""
    return _ENCLOSED.sub(lambda found: found[0][0] + "_" * (len(found[0]) - 2) + found[0][-1], text)


def spans(text: str) -> Iterator[Bounds]:
    """Where each sentence starts and ends. Only white space lies between two."""
    text = plain_spaces(text)
    masked = mask(text)
    done = 0
    for start, end in [*_fences(text), (len(text), len(text))]:
        for line in _LINE.finditer(text, done, start):
            yield from _line_spans(text, masked, *line.span())
        if start < end:
            yield start, end
        done = end


def _fences(text: str) -> Iterator[Bounds]:
    """Fenced blocks. One that is never closed may be prose, and is read as such."""
    opener = None
    for fence in _FENCE.finditer(text):
        if opener is None:
            before = text[max(0, fence.start() - 16) : fence.start()].rstrip(" \t")
            if not before or before[-1] in "\r\n:：":
                opener = fence
        elif fence[0].startswith(opener[0]):
            yield opener.start(), fence.end()
            opener = None


def _line_spans(text: str, masked: str, start: int, end: int) -> Iterator[Bounds]:
    marker = LIST_MARKER.match(text, start, end)
    for found in _STOP.finditer(masked, marker.end() if marker else start, end):
        mark, stop = found.span()
        if stop == end:
            break
        gap = _SPACE.match(text, stop, end)
        following = gap.end() if gap else stop
        if _ends_sentence(text, start, mark, stop, text[following]):
            yield start, stop
            start = following
    yield start, end


def _ends_sentence(text: str, start: int, mark: int, stop: int, following: str) -> bool:
    if text[mark] in "。！？":
        return True
    if text[mark] in '"”)' and text[mark - 1] not in ".!?。！？":
        return False
    if mark > start and text[mark - 1].isspace():  # `a ? b : c`, `find . -name`
        return False
    ending = text[max(start, stop - 8) : stop].lower()
    if ending.endswith(_DOUBTFUL):
        return following.isupper() or following >= "\u4e00"
    if stop - start <= 3 and ending[:-1].isdigit():  # A list number in the middle of a line.
        return False
    return following not in "=+×" and not _ABBREVIATION.search(ending)  # `5! = 120`
