"""Reduces text to the terms by which a paraphrase is recognised: stems, names, numbers and Chinese characters."""

import re
import unicodedata

from pith.text.narration import fold

_TOKEN = re.compile(r"[\u3400-\u9fff]|\d++(?:[.,]\d++)*+|[^\W\u3400-\u9fff]++(?:'[a-z]++)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ie[sd]|e[sd]|ly|(?<!s)s|[ey])$")
_STEM_LETTERS = 6
# Words that a paraphrase drops or swaps freely.
_FUNCTION_WORDS = frozenset(
    """a an the of to in on at for with by from into about as and or but so if then than because since when while
    is are was were be been being am do does did have has had will would should can could may might must need needs
    i me my we our you your it its this that these those there here they them their which what how whether why where
    let also now just still already actually really very any some such each all both only too more again first
    ok okay hmm wait well oh ah right yes maybe perhaps probably seems seem think see look like
    not no never nor cannot don doesn didn isn aren wasn weren won wouldn couldn shouldn hasn haven hadn mustn
    的 了 是 我 们 們 在 这 這 那 个 個 和 与 與 也 都 就 而 但 所 以 因 为 為 让 讓 把 被 它 有 已 经 經 还 還 要 需
    很 吧 呢 吗 嗎 嗯 一 下 些 来 來 到 从 從 可 能 应 應 该 該 不 没 沒 未 无 無""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Return the terms of a text in order. "Retries", "retried" and "retry" are one term."""
    found = []
    for token in _TOKEN.findall(fold(unicodedata.normalize("NFKC", text))):
        word = token.partition("'")[0]
        if word not in _FUNCTION_WORDS:
            is_plain = word.isalpha() and len(word) < 15
            found.append(_ENDING.sub("", word)[:_STEM_LETTERS] if is_plain else word.replace(",", ""))
    return found
