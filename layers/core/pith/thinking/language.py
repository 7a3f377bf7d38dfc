"""Tells which language a text is in, closely enough to choose labels and to check an answer."""

import re

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_LATIN_WORD = re.compile(r"[A-Za-zÀ-ɏ]+")
_OTHER_SCRIPTS = {
    "Korean": re.compile(r"[\uac00-\ud7af]+"),
    "Cyrillic": re.compile(r"[\u0400-\u04ff]+"),
    "Greek": re.compile(r"[\u0370-\u03ff]+"),
    "Arabic": re.compile(r"[\u0600-\u06ff]+"),
    "Hebrew": re.compile(r"[\u0590-\u05ff]+"),
    "Devanagari": re.compile(r"[\u0900-\u097f]+"),
    "Thai": re.compile(r"[\u0e00-\u0e7f]{1,4}"),
}
# Common words that one language has and its neighbours lack.
_TELLS = {
    "English": re.compile(r"the|and|is|of|to|that|with|not|it|this|because|are|be|for|from|when"),
    "French": re.compile(r"les|est|et|une|pas|dans|pour|je|du|sur|avec|mais|donc|au|ce|ne"),
    "German": re.compile(r"der|das|und|ist|nicht|ich|ein|eine|mit|zu|den|auf|wird|weil|für"),
    "Spanish": re.compile(r"el|los|las|y|pero|hay|muy|cuando|entonces|puede|tiene|sin|ahora"),
    "Portuguese": re.compile(r"não|uma|é|em|ao|na|então|mas|isso|são|também|foi|pelo|pela"),
    "Italian": re.compile(r"che|è|di|gli|della|perché|sono|questo|nel|quindi|anche|più|alla"),
}


def language_of(text: str) -> str:
    """Name the language, or the script if that is all that can be told. Identifiers and code count for little."""
    prose = _CODE.sub(" ", text)
    words = _LATIN_WORD.findall(prose)
    han, kana = len(HAN.findall(prose)), len(_KANA.findall(prose))
    weights = {"Japanese" if kana * 8 > han else "Chinese": float(han + kana)}
    weights.update((script, 1.5 * len(pattern.findall(prose))) for script, pattern in _OTHER_SCRIPTS.items())
    tells = {name: sum(1 for word in words if pattern.fullmatch(word.lower())) for name, pattern in _TELLS.items()}
    first, second = sorted(tells, key=tells.__getitem__, reverse=True)[:2]
    script = max(weights, key=weights.__getitem__)
    # Latin words with no grammar between them are names inside a sentence of the other script.
    if weights[script] > min(len(words), len(words) / 3 + 4 * tells[first]):
        return script
    return first if tells[first] >= max(3, 2 * tells[second]) else "Latin"


def same_language(thinking: str, answer: str) -> bool:
    """Say whether the languages match. A terse answer in Latin letters matches any language that uses them."""
    wanted, found = language_of(thinking), language_of(answer)
    if "Latin" in (wanted, found):
        return {wanted, found} <= {"Latin", *_TELLS}
    return wanted == found
