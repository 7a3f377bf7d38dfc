"""Finds the paths, identifiers and numbers that an answer has and the thinking lacks."""

import re
import unicodedata
from collections.abc import Iterator

from pith.thinking.language import HAN

_URL = re.compile(r"[a-z][a-z0-9+]{1,15}://[!-~]+")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_TOKEN = re.compile(r"[A-Za-z0-9_./\\~$@-]+(?:\(\))?")
_NUMBER = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)*")
_QUANTITY = re.compile(r"[-~$]?[\d.]+[A-Za-z]{0,7}(?:[-/][\d.]*[A-Za-z]{0,7})*")
_PATH_OR_FLAG = re.compile(r"[/\\]|\w\.\w|^\.\w|^--?[A-Za-z]")
_IDENTIFIER = re.compile(r"[_\d$@]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\(\)$")
_PROSE = {"e.g", "i.e", "and/or", "either/or", "i/o", "n/a", "read/write", "input/output", "on/off", "yes/no"}

# One and two are left out: a summary says "both" and "one of" without inventing anything.
_NUMBER_WORDS = {
    **dict(zip(("three", "four", "five", "six", "seven", "eight", "nine"), "3456789", strict=True)),
    **dict(zip("三四五六七八九", "3456789", strict=True)),
    "ten": "10",
    "eleven": "11",
    "twelve": "12",
    "fifteen": "15",
    "sixteen": "16",
    "twenty": "20",
    "thirty": "30",
    "forty": "40",
    "fifty": "50",
    "sixty": "60",
    "hundred": "100",
    "thousand": "1000",
    "十": "10",
}
_SPELLED = re.compile(
    rf"\b(?:{'|'.join(word for word in _NUMBER_WORDS if word.isascii())})\b"
    r"|(?:[一二两]?[三四五六七八九十百千万][一二]?){1,12}+(?=[次个秒行条倍天台处]|分钟|小时|毫秒)",
    re.IGNORECASE,
)


def invented_literals(thinking: str, answer: str) -> list[str]:
    """List them in the answer's order, each once. "8443" does not back "443", and "data.py" does not back "a.py"."""
    thinking, answer = unicodedata.normalize("NFKC", thinking), unicodedata.normalize("NFKC", answer)
    lowered = thinking.lower()
    missing = [url for found in _URL.findall(answer) if (url := found.rstrip(".,;:)`'\"")) not in thinking]
    for name, exact in _names(_URL.sub(" ", answer)):
        # A sentence may capitalise the name that opens it.
        spellings = {name, name[0].lower() + name[1:]} if exact else {name.lower()}
        if not any(_stands_in(thinking if exact else lowered, spelling) for spelling in spellings):
            missing.append(name)
    numbers = {number.replace(",", "") for number in _NUMBER.findall(thinking)}
    numbers.update(part for number in _NUMBER.findall(thinking) for part in number.split(","))
    missing += [number for number in _NUMBER.findall(answer) if number.replace(",", "") not in numbers]
    for word in _SPELLED.findall(answer):
        if not _stands_in(lowered, word.lower()) and _NUMBER_WORDS.get(word.lower()) not in numbers:
            missing.append(word)
    return list(dict.fromkeys(missing))


def _names(answer: str) -> Iterator[tuple[str, bool]]:
    """Yield each name in an answer, and whether its case matters."""
    for span in _CODE_SPAN.findall(answer):
        yield from ((word, True) for word in re.findall(r"\w[\w-]*", span) if not word.isdigit())
    # Amid Chinese, every Latin word names something.
    among_han = len(HAN.findall(answer)) * 4 > len(answer)
    for token in _TOKEN.findall(answer):
        token = re.sub(r"^\.{3,}|^-{3,}", "", token).rstrip("./\\-")
        if not re.search(r"[A-Za-z]", token) or token.lower() in _PROSE or _QUANTITY.fullmatch(token):
            continue
        if _PATH_OR_FLAG.search(token):
            yield token.removeprefix("./").removesuffix("()"), True
            continue
        for word in filter(None, token.split("-")):
            if _QUANTITY.fullmatch(word):
                continue
            if _IDENTIFIER.search(word) and (name := word.removesuffix("()")):
                yield name, True
            elif word.isalpha() and (among_han or (word.isupper() and len(word) >= 4)):
                yield word, False


def _stands_in(text: str, name: str) -> bool:
    before = r"(?<![A-Za-z0-9_])" if name[0].isascii() and name[0] not in "./\\" else ""
    after = r"(?![A-Za-z0-9_])" if name[-1].isascii() else ""
    return name in text and re.search(before + re.escape(name) + after, text) is not None
