"""Recognises text that goes round in circles."""

import re
import zlib
from collections import Counter

_FILLER = re.compile(
    r"(?:好的?|现在|写|结束|执行|停止|继续|开始|可以|行|对|是|不|完|走|干|做|看|说|想|然后|接着|下一步|嗯|哦"
    r"|ok|okay|hm+|uh+|um+|wait|now|so|well|right|yes|go|done|stop|next|good|alright|continue)",
    re.IGNORECASE,
)
_BOUNDARY = re.compile(r"\n+|(?<=[。！？；])|(?<=[.!?;])\s+")
_NOT_A_WORD = re.compile(r"[\W_]+")


def is_filler(line: str) -> bool:
    return _FILLER.fullmatch(_NOT_A_WORD.sub("", line)) is not None


def pieces(text: str) -> list[str]:
    """Split text into lines and sentences, without their punctuation, spaces and case."""
    return [piece for part in _BOUNDARY.split(text) if (piece := _NOT_A_WORD.sub("", part).lower())]


def is_looping(thinking: str) -> bool:
    """Say whether much of the thinking is one stretch that says nothing new, again and again.

    Scattered repeats are no loop: healthy thinking quotes the same code several times and says "Let me check" often.
    """
    units = pieces(thinking)
    total = sum(map(len, units))
    if not units or all(map(is_filler, units)):
        return True
    commonest, count = Counter(units).most_common(1)[0]
    if count >= 8 and count * len(commonest) >= 0.6 * total:
        return True
    if sum(len(unit) for unit in units if stutters(unit)) >= 0.4 * total:
        return True
    seen: set[str] = set()
    stretch: list[str] = []
    for unit in [*units, ""]:
        if unit in seen or is_filler(unit):
            stretch.append(unit)
            continue
        size = sum(map(len, stretch))
        large = size >= 0.35 * total or len(stretch) >= 0.6 * len(units)
        if len(stretch) >= 5 and large and size >= 3 * sum(map(len, set(stretch))):
            return True
        seen.add(unit)
        stretch = []
    return False


def stutters(text: str) -> bool:
    """Say whether a phrase repeats with no break. Such text compresses far better than any real sentence."""
    data = text.encode("utf-8", "surrogatepass")
    return len(data) >= 120 and len(zlib.compress(data, 6)) < 20 + len(data) / 12
