"""Sizes a message for the model of the provider's cache."""

from collections.abc import Sequence

from pith.base.ids import digest
from pith.billing.facts import TokenRow
from pith.billing.tokens import tokens
from pith.conversation.model import Block, Message
from pith.results.calls import is_recall_call


def token_rows(message: Message, texts: Sequence[str | None] = (), *, reads_thinking: bool = True) -> list[TokenRow]:
    """Give one row for a message, and another for its recalls. `texts` has what is sent in place of each block."""
    groups: dict[bool, list[tuple[Block, str | None]]] = {}
    all_recall = only_recalls(message)
    for block, text in zip(message.blocks, texts or [None] * len(message.blocks), strict=True):
        if reads_thinking or block.kind != "thinking":
            groups.setdefault(all_recall or _is_recall(block), []).append((block, text))
    return [
        TokenRow(
            digest(message.role, *(block.key for block, _ in group))[:16],
            sum(block.tokens if text is None else tokens(text) for block, text in group),
            sum(block.tokens for block, _ in group),
            message.role == "assistant",
            is_recall,
            len(group),
            not reads_thinking and any(block.text for block in message.thinking),
        )
        for is_recall, group in groups.items()
    ]


def only_recalls(message: Message) -> bool:
    """Say whether an answer calls tools, and each of its calls fetches an original."""
    calls = [block for block in message.blocks if block.kind == "tool_call"]
    return bool(calls) and all(map(_is_recall, calls))


def _is_recall(block: Block) -> bool:
    return block.tool is not None and is_recall_call(block.tool.name, block.tool.arguments)
