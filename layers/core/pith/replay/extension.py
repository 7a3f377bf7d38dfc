"""Replays a session as the extension inside its agent would have run it."""

from collections.abc import Iterator
from typing import NamedTuple

from pith.billing.facts import CacheState, Prefix, measure
from pith.conversation.model import Block, Message
from pith.replay.recorded import Request, Requests
from pith.results.compaction import Trigger
from pith.results.plan import PlanOptions
from pith.schema.usage import TokenFacts
from pith.session.in_agent import AgentSession
from pith.session.rows import token_rows
from pith.session.session import RunChain
from pith.transcripts import Link


class HeldHistory(NamedTuple):
    """The history that an agent holds: the first `length` of `messages`, a list that later steps may add to."""

    messages: list[Message]
    length: int = 0
    sized: Prefix = Prefix()


class SentRequest(NamedTuple):
    """A request as it would have been sent, with its sizes, and whether a compaction came just before it."""

    history: HeldHistory
    facts: TokenFacts
    is_compacted: bool


class ExtensionReplay:
    """Takes a session's requests in order. `removes_calls` is false for an agent that cannot store a call's note."""

    def __init__(self, requests: Requests, run_chain: RunChain | None, *, removes_calls: bool) -> None:
        self._reads_thinking = requests.reads != "none"
        self._run_chain, self._removes_calls = run_chain, removes_calls
        self._session, self._cache = AgentSession(), CacheState()
        self._pinned: set[str] = set()
        self._held: dict[Link | None, HeldHistory] = {None: HeldHistory([])}

    def send(self, request: Request, options: PlanOptions, *, is_bound: bool) -> SentRequest:
        end, links = request.step.parent, []
        while end and end not in self._held:
            links.append(end)
            end = end.parent
        held, is_compacted = self._held[end], False
        if held.length < len(held.messages):  # The user has gone back.
            held = held._replace(messages=held.messages[: held.length])
        # Only the last turn to end before this request is followed by it. Earlier ones were copied from elsewhere.
        turn_start = _turn_start(links) if options.mode == "fold" else None
        for link in reversed(links):
            if link is turn_start:
                trigger: Trigger = "expired" if request.expired else "turn"
                if edit := self._session.compact(
                    held.messages,
                    options,
                    trigger,
                    pinned=self._pinned,
                    drops_thinking=is_bound,
                    removes_calls=self._removes_calls,
                ):
                    held, is_compacted = self._extended(HeldHistory([]), edit.apply(held.messages)), True
            self._pinned.update(block.tool.id for block in link.message.results if block.tool and link.has_attachment)
            held = self._held[link] = self._extended(held, self._as_stored(held.messages, link.message, options))
        resumes = bool(request.usage and request.usage.cached)
        facts = measure(held.sized, self._cache, fixed=request.fixed, expired=request.expired, resumes=resumes)
        if is_compacted:  # The provider looks for its cache only near the end of a request.
            facts = facts.model_copy(update={"shared": min(facts.shared, request.fixed), "moved": True})
        return SentRequest(held, facts, is_compacted)

    def _as_stored(self, before: list[Message], message: Message, options: PlanOptions) -> Iterator[Message]:
        """Give a message as the agent would store it: each result tidied, in a message of its own."""
        for result in message.results:
            text = self._session.tidy(before, result, options, run_chain=self._run_chain)
            yield Message("tool", [result if text == result.text else Block("tool_result", text, tool=result.tool)])
        if (rest := [block for block in message.blocks if block.kind != "tool_result"]) or not message.blocks:
            yield Message(message.role, rest)

    def _extended(self, held: HeldHistory, messages: Iterator[Message]) -> HeldHistory:
        sized = held.sized
        for message in messages:
            held.messages.append(message)
            sized = sized.extended(token_rows(message, reads_thinking=self._reads_thinking))
        return HeldHistory(held.messages, len(held.messages), sized)


def _turn_start(newest_first: list[Link]) -> Link | None:
    """Find the first of the user's messages that end a request, provided that the turn before them had ended."""
    start = None
    for link in newest_first:
        if not link.message.starts_turn:
            is_finished = link.message.role == "assistant" and not any(block.tool for block in link.message.blocks)
            said = (block.text for one in newest_first if one.message.starts_turn for block in one.message.blocks)
            return start if is_finished or any(text.startswith("[Request interrupted") for text in said) else None
        start = link
    return None
