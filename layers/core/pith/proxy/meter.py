"""Records the tokens of each answered request, with what Pith changed in it, and words its line for the terminal."""

import re
import time
import uuid
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from pith.base.ids import digest
from pith.billing.facts import CacheState, TokenRow, measure
from pith.billing.model import compare, estimate_usage
from pith.billing.tokens import tokens
from pith.conversation.model import Block, Message
from pith.conversation.request import Texts
from pith.proxy.conversation import Conversation
from pith.proxy.rewriter import Rewritten
from pith.proxy.writer import Writer
from pith.results.calls import is_recall_call
from pith.schema.client_events import RequestEvent, SessionEvent
from pith.session.options import ProxyOptions
from pith.session.record import SessionRecord

_COMPACTION = re.compile(r'"type"\s*:\s*"compaction"')


class Meter:
    def __init__(self, writer: Writer, options: ProxyOptions) -> None:
        self._writer = writer
        self._options = options
        self._named: set[str] = set()
        # Used on the writer's thread alone.
        self._rows: WeakKeyDictionary[Message, tuple[Texts, bool, list[TokenRow]]] = WeakKeyDictionary()

    async def record(self, conversation: Conversation, rewritten: Rewritten, answer: Message, cleared: int = 0) -> str:
        """Queue the request's event for the ledger, and return its figures as text.

        The provider took the oldest `cleared` tool results out of the history.
        """
        return await self._writer.write(lambda record: self._record(record, conversation, rewritten, answer, cleared))

    def _record(
        self, record: SessionRecord, conversation: Conversation, rewritten: Rewritten, answer: Message, cleared: int
    ) -> str:
        session, rules, dry_run = conversation.session, conversation.cache_rules, self._options.dry_run
        stored = record.cache_state(session)
        facts, state = measure(
            list(self._all_rows(conversation, rewritten, cleared)),
            CacheState.model_validate_json(stored) if stored else None,
            rules=rules,
            now=time.time(),
            usage=answer.usage,
            recall_answer=_only_recalls(answer),
        )
        output = sum(tokens(block.text) for block in answer.blocks)
        usage = answer.usage or estimate_usage(facts, output, rules, dry_run=dry_run)
        events: list[RequestEvent | SessionEvent] = [
            RequestEvent(
                id=uuid.uuid4().hex,
                session_id=session,
                provider=conversation.provider.id if conversation.provider.hosts else None,
                model=_label(conversation.model),
                provider_usage=usage,
                estimated=not answer.usage,
                dry_run=dry_run,
                folded=rewritten.folded,
                auto_results=rewritten.policy and _label(rewritten.policy.automatic),
                tokens=facts.model_copy(update={"reason": self._reason(conversation, rewritten)}),
            )
        ]
        name = conversation.name if conversation.name != session else None
        if session not in self._named and (name or self._options.agent):
            self._named.add(session)
            agent, folder = _label(self._options.agent), self._options.folder
            events.append(
                SessionEvent(session_id=session, agent=agent, folder=folder and folder[-1024:], name=_label(name))
            )
        record.note_request(session, conversation.opening, state.model_dump_json(), *(one.wire() for one in events))

        if self._options.wraps and not dry_run:
            record.note_place(self._options.place, session)

        effect = compare(usage, facts, rules, dry_run=dry_run).effect
        line = f"{usage.input:,} tokens in ({usage.cached:,} cached), {usage.output:,} out"
        line += "" if answer.usage else ", estimated"
        if usage.compaction:
            line += f", after a compaction of {usage.compaction.input:,} in and {usage.compaction.output:,} out"
        if removed := effect.thinking_removed + effect.results_removed:
            line += f"; Pith {'would have removed' if dry_run else 'removed'} about {removed:,}"
        return line + (", with a fold" if rewritten.folded else "")

    def _reason(self, conversation: Conversation, rewritten: Rewritten) -> str | None:
        """Say why the request, or one kind of block in it, could not be shortened."""
        if rewritten.hides_recall:
            return "bound-history"
        if any(message.results for message in conversation.messages):
            if rewritten.policy and rewritten.policy.is_chosen_off:
                return None if rewritten.texts else "results-off"
            if not conversation.recall:
                return "no-recall"
            if rewritten.policy and rewritten.policy.mode == "fold" and not (rewritten.texts or conversation.is_bound):
                return "no-fold-yet"
        return (
            "thinking-discarded"
            if conversation.is_discarded and conversation.thinking and not rewritten.texts
            else None
        )

    def _all_rows(self, conversation: Conversation, rewritten: Rewritten, cleared: int) -> Iterator[TokenRow]:
        fixed, read_from = conversation.fixed_tokens, conversation.thinking_read_from
        yield TokenRow(f"{conversation.model}\0{fixed}", fixed, fixed, False)
        # The provider passes over whatever comes before its own latest compaction.
        compactions = (place for place, one in enumerate(conversation.body.entries) if _COMPACTION.search(one.source))
        start = max(compactions, default=0)
        for place, message in enumerate(conversation.messages[start:], start):
            if cleared > 0 and message.results:
                cleared -= len(message.results)
                continue
            texts, reads_thinking = rewritten.texts.get(place, ()), place >= read_from
            known = self._rows.get(message)
            if not known or known[:2] != (texts, reads_thinking):
                known = self._rows[message] = texts, reads_thinking, _rows(message, texts, reads_thinking)
            yield from known[2]


def _rows(message: Message, texts: Texts, reads_thinking: bool) -> list[TokenRow]:
    """Give one row for a message, and another for its recall calls or their results."""
    groups: dict[bool, list[tuple[Block, str | None]]] = {}
    all_recall = _only_recalls(message)
    for block, text in zip(message.blocks, texts or [None] * len(message.blocks), strict=True):
        if reads_thinking or block.kind != "thinking":
            groups.setdefault(all_recall or _is_recall(block), []).append((block, text))
    return [
        TokenRow(
            digest(message.role, *(block.text for block, _ in group))[:16],
            sum(tokens(text or block.text) for block, text in group),
            sum(tokens(block.text) for block, _ in group),
            message.role == "assistant",
            is_recall,
        )
        for is_recall, group in groups.items()
    ]


def _is_recall(block: Block) -> bool:
    return block.tool is not None and is_recall_call(block.tool.name, block.tool.arguments)


def _only_recalls(message: Message) -> bool:
    calls = [block for block in message.blocks if block.kind == "tool_call"]
    return bool(calls) and all(map(_is_recall, calls))


def _label(text: str | None) -> str | None:
    """Cut a name from outside down to what the ledger takes."""
    return "".join(filter(str.isprintable, (text or "")[:128])).strip() or None
