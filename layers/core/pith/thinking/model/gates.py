"""Checks a model's answer. Each check returns the text to use, or a fault that the retry can name."""

import re
from collections import Counter

from pith.base.deadline import Deadline
from pith.schema.endings import is_whole
from pith.thinking.language import language_of, same_language
from pith.thinking.loops import is_filler, is_looping, pieces, stutters
from pith.thinking.model import nodes
from pith.thinking.model.answers import Completion, Fault
from pith.thinking.model.claims import unclaimed_work
from pith.thinking.model.completing import complete
from pith.thinking.model.coverage import Coverage
from pith.thinking.model.literals import invented_literals
from pith.thinking.model.negations import reversed_sentence
from pith.thinking.model.picking import judge_pick
from pith.thinking.model.prompts import WRAPPER
from pith.thinking.strategies import Strategy

_THINK_TAG = re.compile(r"<\s*+/?\s*+think(?:ing)?\s*>", re.IGNORECASE)
# Words about the thinking or the prompt, where notes on the work should be.
_REMARK = re.compile(
    r"\b(?:this|the) (?:reasoning|thinking|draft)\b.{0,30}\b(?:loop|repetiti|repeats itself|in circles)"
    r"|(?:思考|推理|草稿).{0,10}(?:陷入|循环|打转|重复)"
    r"|\bthe key lines\b|\blast answer was refused\b|把要点缩写",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\bi(?: am|['’]m)? (?:cannot|can['’]t|can not|won['’]t|will not|unable to|not able to) "
    r"(?:help|assist|comply|fulfil|provide|do th)|我(?:无法|無法|不能)(?:帮|幫|协助|協助|回答|提供|满足|滿足|完成)",
    re.IGNORECASE,
)
# Letters only: a rule of dashes and the zeros of a million are fine.
_LETTER_RUN = re.compile(r"([^\W\d_])\1{5}")
_MOST_QUOTED = 5


def judge(
    thinking: str, strategy: Strategy, answer: str, finish: str | None, deadline: Deadline | None
) -> str | Completion | Fault:
    if not is_whole(finish):
        return Fault("truncated")
    if _THINK_TAG.search(answer):
        return Fault("think-tags")
    if strategy.family != "custom":
        answer = answer.strip().removeprefix(f"<{WRAPPER}>").removesuffix(f"</{WRAPPER}>")
    if not (answer := answer.strip()):
        return Fault("empty")
    # An answer this long cannot be within the token limit, so the slower checks are spared it.
    if len(answer) > max(16 * strategy.max_tokens, 4000):
        return Fault("degenerate")
    if declines(answer) and not _REFUSAL.search(thinking):
        return Fault("declined")
    if strategy.family == "custom":
        return _judge_prose(thinking, answer)
    coverage = Coverage(thinking, strategy.yardstick, deadline)
    return judge_pick(coverage, answer) if strategy.family == "pick" else _judge_nodes(coverage, strategy, answer)


def declines(answer: str) -> bool:
    """Say whether an answer is no more than the model's refusal of the task."""
    return len(answer) < 300 and bool(_REFUSAL.search(answer[:80]))


def _judge_nodes(coverage: Coverage, strategy: Strategy, answer: str) -> str | Completion | Fault:
    thinking = coverage.thinking
    chinese = language_of(thinking) == "Chinese"
    written = nodes.parse(answer)
    kept = nodes.fit(written, strategy, chinese=chinese)
    if not kept:
        return Fault("empty")
    if _degenerate([node.text for node in written], thinking):
        return Fault("degenerate")
    said = "\n".join(node.text if node.label in nodes.LABELS else f"{node.label}: {node.text}" for node in kept)
    if not same_language(thinking, said):
        return Fault("wrong-language")
    if invented := invented_literals(thinking, said):
        return Fault("ungrounded", ", ".join(invented[:8]))
    if claim := unclaimed_work(thinking, said):
        return Fault("false-completion", claim)
    if sentence := reversed_sentence(thinking, said, coverage.deadline):
        return Fault("reversed", sentence)
    parts = [node.text for node in kept]
    missing = coverage.missing(parts)
    if not (missing or coverage.skips_too_much(parts)):
        return nodes.render(kept, chinese=chinese)
    completion = complete(coverage, kept, strategy, chinese=chinese)
    if completion and not missing:
        return completion
    return Fault(
        "incomplete", coverage.outline.quote((missing or list(coverage.lacking(parts)))[:_MOST_QUOTED]), completion
    )


def _degenerate(texts: list[str], thinking: str) -> bool:
    said = "\n".join(texts)
    parts = pieces(said)
    return (
        is_looping(said)
        or sum(map(is_filler, parts)) >= 2
        or len(parts) - len(set(parts)) >= 2
        or any(map(stutters, texts))
        or (len(texts) >= 3 and sum(len(text) < 6 for text in texts) * 2 >= len(texts))
        or bool(_REMARK.search(said) and not _REMARK.search(thinking))
    )


def _judge_prose(thinking: str, answer: str) -> str | Fault:
    if answer == thinking.strip():
        return Fault("unchanged")
    if len(answer) < 4:
        return Fault("too-thin")
    lines = Counter(line for raw in answer.splitlines() if len(line := re.sub(r"^\W+", "", raw.strip())) >= 2)
    stammers = any(run[0] not in thinking for run in _LETTER_RUN.finditer(answer))
    if stammers or lines.total() - len(lines) >= 2 or is_looping(answer):
        return Fault("degenerate")
    return answer
