"""Finds work that an answer reports as finished while the thinking only plans, doubts or denies it."""

import re
from collections.abc import Iterator

from pith.thinking.language import HAN

# Each kind of finished work: its English participles, and its Chinese verbs.
_KINDS = {
    "fixed": ("fixed|resolved|solved|repaired|patched|corrected", "修复|修好|解决|修正"),
    "finished": ("done|finished|completed?|implemented", "完成|实现|搞定|做完"),
    "shipped": ("deployed|merged|pushed|released|committed|published", "部署|合并|推送|发布|提交|上线"),
    "verified": ("verified|tested|validated", "验证|测试"),
    "changed": (
        "added|updated|changed|created|removed|deleted|replaced|renamed|wrote|written|rewrote|applied|installed"
        "|migrated|refactored|switched|reverted|edited|raised|increased|ran",
        "添加|更新|修改|创建|删除|替换|写入|安装|迁移|重构|回滚|执行|运行|改",
    ),
}
_PASSING = (
    r"\b(?:tests?|suite|checks?|build|ci|pytest|specs?)\b[^,;]{0,24}?\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed))\b"
    r"|\b(?:works now|now works)\b|(?:测试|用例|构建|编译|检查|验证)[^，；]{0,6}?(?:通过|成功|全绿)|已经?通过"
)
_ADVERBS = r"(?:(?:\w+ly|now|been|already|all|just)\s++){0,8}"


def _pattern(kind: str, english: str, chinese: str) -> re.Pattern[str]:
    doers = r"i|we|i've|we've|already|successfully|(?:has|have) (?:now )?been"
    forms = [rf"已经?(?:[将把被][^，；]{{0,20}}?|成功|全部)?(?:{chinese})", rf"(?:{chinese})(?:好|完|成功)?了"]
    if kind != "changed":  # "the row is deleted on logout" describes; it does not report
        doers += "|is|are|was|were|has|have|it's|that's"
        forms += [rf"\b(?:{english})\W*$", rf"(?:{chinese})(?:完毕|完成|成功)"]
    forms.append(rf"(?:^\W*|\b(?:{doers})\s+){_ADVERBS}(?!complete\s)(?:{english})\b(?!-)")
    return re.compile("|".join(forms), re.IGNORECASE)


_CLAIMS = {kind: _pattern(kind, *words) for kind, words in _KINDS.items()} | {"passing": re.compile(_PASSING, re.I)}
# The thinking backs a claim by any use of the word as a verb, and not only by the forms above.
_MENTIONS = {
    kind: re.compile(rf"(?<!\ba )(?<!\bthe )\b(?:{english})\b|{_CLAIMS[kind].pattern}", re.IGNORECASE)
    for kind, (english, _) in _KINDS.items()
} | {"passing": _CLAIMS["passing"]}
_HEDGE = re.compile(
    r"n't\b|'ll\b|\b(?:not|no|never|nothing|will|would|should|could|may|might|must|can|needs?|if|once|when|until|unless"
    r"|whether|after|before|let me|let's|going to|to be|to get|so that|make sure|ensure|verify|confirm|see|expect"
    r"|check (?:that|the|it)|maybe|probably|hopefully)\b"
    r"|[未没不]|是否|能否|如果|需要|应该|可能|确保|(?<!已)确认|希望|打算|准备|等到|直到|待|要|让我",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\n+|(?<=[。！？；])|(?<=[.!?;])\s+")
_CLAUSE = re.compile(r"[,，:：—]|\s(?:but|and now|because|-)\s|因为")
_COMMON = re.compile(
    "|".join(english for english, _ in _KINDS.values())
    + r"|that|this|have|been|already|with|were|also|then|just|everything|successfully|pass\w*|issue|problem"
)


def unclaimed_work(thinking: str, answer: str) -> str | None:
    """Return the first clause of the answer that reports such work."""
    for clause, _, kind in _asserted(answer, _CLAIMS):
        topic = _topic(clause)
        backing = [_topic(sentence) for _, sentence, _ in _asserted(thinking, {kind: _MENTIONS[kind]})]
        # "I fixed it" backs any fix; "I fixed the typo" does not back "the race is fixed".
        if not any(not topic or not words or topic & words for words in backing):
            return clause.strip()
    return None


def _asserted(text: str, patterns: dict[str, re.Pattern[str]]) -> Iterator[tuple[str, str, str]]:
    """Yield (clause, sentence, kind) for each match that is no question, plan, condition or negation."""
    for sentence in _SENTENCE.split(text):
        if sentence.rstrip().endswith(("?", "？")):
            continue
        for clause in _CLAUSE.split(sentence):
            for kind, pattern in patterns.items():
                found = pattern.search(clause)
                if found and not _HEDGE.search(clause[: found.end()]) and not clause[found.end() :].startswith(_AFTER):
                    yield clause, sentence, kind


_AFTER = ("后", "之后", "以后", "再", "才", "前", "之前", "时", "的")


def _topic(text: str) -> set[str]:
    """Return what a sentence is about: the stems of its longer words, and its pairs of Chinese characters."""
    words = {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower()) if not _COMMON.fullmatch(word)}
    han = "".join(HAN.findall(re.sub("|".join(["已经?|了|问题", *(verbs for _, verbs in _KINDS.values())]), "", text)))
    return words | {han[start : start + 2] for start in range(len(han) - 1)}
