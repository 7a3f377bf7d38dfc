"""Writes what each request of a replay would have carried, for `pith replay --requests`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pith.conversation.model import Block, Message
from pith.replay.billing import Arm
from pith.replay.recorded import Requests
from pith.replay.tool_results import ResultEdits
from pith.transcripts import Link, Session

ChatMessage = dict[str, Any]


def request_lines(
    session: Session, requests: Requests, arm: Arm, edits: ResultEdits | None
) -> Iterator[dict[str, Any]]:
    """Give a line for each step. Its request is the first `same` messages of the one before, and then `messages`."""
    before: list[ChatMessage] = []
    for messages in _requests(session, requests, arm, edits or ResultEdits()):
        same = next((at for at, pair in enumerate(zip(before, messages, strict=False)) if pair[0] != pair[1]), None)
        same = min(len(before), len(messages)) if same is None else same
        yield {"session": session.id, "same": same, "messages": messages[same:]}
        before = messages


def _requests(session: Session, requests: Requests, arm: Arm, edits: ResultEdits) -> Iterator[list[ChatMessage]]:
    results: dict[Block, str] = {}
    after_a_fold: set[Link] = set()
    for request in requests.items:
        if sent := edits.in_agent.get(request.step):
            yield [one for message in sent.history.messages[: sent.history.length] for one in _chat(message, {})]
            continue
        links, changes = session.history(request.step)[:-1], edits.by_step.get(request.step, [])
        results.update((change.block, change.text) for change in changes)
        last_step = max((at for at, link in enumerate(links) if link.message.role == "assistant"), default=0)
        if folded := [at for change in changes if (at := links.index(change.link)) < last_step]:
            after_a_fold.update(links[min(folded) :])
        thinking = {
            block: arm.texts[block.text]
            for link in links
            if link in after_a_fold or not arm.waits_for_fold
            for block in link.message.thinking
            if block.text in arm.texts and link.may_shorten(block)
        }
        texts = results | thinking
        yield [one for link in links for one in _chat(link.message, texts)]


def _chat(message: Message, texts: Mapping[Block, str]) -> Iterator[ChatMessage]:
    """Give a message in OpenAI's chat form, in which each tool result is a message of its own."""
    for block in message.results:
        yield {"role": "tool", "tool_call_id": block.tool and block.tool.id, "content": texts.get(block, block.text)}
    if len(message.results) < len(message.blocks) or not message.blocks:
        chat: ChatMessage = {"role": message.role}
        chat["content"] = "\n".join(block.text for block in message.blocks if block.kind == "text")
        if message.thinking:
            chat["reasoning_content"] = "\n".join(texts.get(block, block.text) for block in message.thinking)
        if calls := [block.tool for block in message.blocks if block.kind == "tool_call" and block.tool]:
            functions = ({"name": call.name, "arguments": call.arguments or "{}"} for call in calls)
            pairs = zip(calls, functions, strict=True)
            chat["tool_calls"] = [{"id": call.id, "type": "function", "function": one} for call, one in pairs]
        yield chat
