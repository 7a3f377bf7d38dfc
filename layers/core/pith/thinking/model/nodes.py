"""Reads the labelled nodes of iot-* from an answer, fits them to a strategy, and writes them out."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from pith.thinking.strategies import Strategy

MERGED_FACT_CHARS = 240


class Label(NamedTuple):
    chinese: str
    aliases: str
    meaning: str


# In the order in which the node cap keeps them.
LABELS = {
    "rejected": Label(
        "反对",
        "否掉 否定 反對 reject against oppose opposed con",
        "a route or belief that was ruled out, with the reason",
    ),
    "decision": Label("决定", "结论 拍板 定了 決定 decided decide conclusion", "something that is settled"),
    "tradeoff": Label(
        "权衡", "取舍 比较 优先级 權衡 trade-off comparison", "what is gained and given up between options"
    ),
    "risk": Label("风险", "隐患 兜底 風險 caveat", "how it could go wrong, and the safeguard"),
    "open": Label("待定", "未定 开放问题 疑问 pending undecided question", "a question that is still unanswered"),
    "plan": Label("计划", "下一步 行动 执行 計劃 next todo action", "the next step, and how to tell that it worked"),
    "support": Label("支持", "正节点 supports for pro evidence reason finding", "a finding or reason that holds"),
    "fact": Label("中性", "事实 观察 背景 neutral observation context log", "a hard fact or constraint"),
}
_BY_WORD = {word: name for name, label in LABELS.items() for word in (name, label.chinese, *label.aliases.split())}
_RANK = {name: rank for rank, name in enumerate(LABELS)}

_FENCE = re.compile(r"\A```[^\n]*\n(.*?)\n?```\Z", re.DOTALL)
_JSON = re.compile(r'\[?\s*\{\s*"')
_HEADING = re.compile(r"\A(?:条目|输出|结果|items|nodes|output|result)\s*[:：]\s*", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+]\s+|[•·]\s*|\d{1,2}(?:[.)]\s+|[、）]\s*|\.(?=[\[【])))")
_BRACKETED = re.compile(r"(?:\*\*)?[\[【［]\s*([^\W\d_][^\W\d]{1,15}(?:-[a-z]+)?)\s*[\]】］](?:\*\*)?\s*[:：]?\s*")
# With neither brackets nor a colon, only a Chinese word is a label: "Plan B fails" is a sentence.
_BARE = re.compile(r"(?:\*\*)?([^\W\d_][\w-]{0,15})(?:\*\*)?\s*[:：](?:\*\*)?\s*|([\u4e00-\u9fff]{2,4})\s+")


@dataclass(frozen=True)
class Node:
    label: str
    text: str


class _Note(BaseModel):
    label: str
    note: str


class _Notes(BaseModel):
    """An answer in structured output."""

    notes: list[_Note]


def parse(answer: str) -> list[Node]:
    """Read the nodes. A line with no label continues the node before it, or becomes a fact if it is the first."""
    body = answer.strip()
    if fenced := _FENCE.match(body):
        body = fenced[1].strip()
    if _JSON.match(body):
        try:
            notes = _Notes.model_validate_json(body).notes
        except ValidationError:
            return []
        body = "\n".join(f"[{one.label}] {split_label(one.note.strip())[1]}" for one in notes)
    nodes: list[tuple[str, list[str]]] = []
    for line in _HEADING.sub("", body).splitlines():
        line = line.strip()
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        label, text = split_label(line)
        if label or (text and not nodes):
            nodes.append((label or "fact", []))
        if text:
            nodes[-1][1].append(text)
    return [Node(label, " ".join(lines)) for label, lines in nodes if lines]


def split_label(line: str) -> tuple[str | None, str]:
    """Split a line into its label and the rest. A known label is returned under its English name."""
    if found := _BRACKETED.match(line):
        return _BY_WORD.get(found[1].lower(), found[1]), line[found.end() :]
    if (found := _BARE.match(line)) and (known := _BY_WORD.get((found[1] or found[2]).lower())):
        return known, line[found.end() :]
    return None, line


def fit(nodes: list[Node], strategy: Strategy, *, chinese: bool) -> list[Node]:
    """Fold the labels into the strategy's set, and hold the nodes to its limits."""
    if "fact" not in strategy.folds:
        nodes = _merge_facts(nodes, strategy.max_neutral, "；" if chinese else "; ")

    def fold(label: str) -> str:
        return "support" if strategy.folds and label not in LABELS else strategy.folds.get(label, label)

    def priority(position: int) -> tuple[bool, int, int]:
        # By the label before folding, so that a decision which iot-compact writes as support outlasts plain support.
        label = nodes[position].label
        return fold(label) != "rejected", _RANK.get(label, len(_RANK)), position

    kept = sorted(sorted(range(len(nodes)), key=priority)[: strategy.max_nodes])
    return [replace(nodes[position], label=fold(nodes[position].label)) for position in kept]


def render(nodes: list[Node], *, chinese: bool) -> str:
    return "\n\n".join(f"[{label_text(node.label, chinese=chinese)}] {node.text}" for node in nodes)


def label_text(label: str, *, chinese: bool) -> str:
    return LABELS[label].chinese if chinese and label in LABELS else label


def _merge_facts(nodes: list[Node], limit: int, separator: str) -> list[Node]:
    """Join surplus facts to the last permitted one, each whole or not at all, since a cut could lose a negation."""
    merged: list[Node] = []
    facts: list[int] = []
    for node in nodes:
        if node.label != "fact" or len(facts) < limit:
            if node.label == "fact":
                facts.append(len(merged))
            merged.append(node)
        elif facts:
            joined = merged[facts[-1]].text.rstrip("。.") + separator + node.text
            if len(joined) <= MERGED_FACT_CHARS:
                merged[facts[-1]] = Node("fact", joined)
    return merged
