"""Records the tokens of each answered request, with what Pith changed in it, and words its line for the terminal."""

import time
import uuid
import zlib
from collections.abc import Iterator

from pith.billing.facts import CacheState, Prefix, measure
from pith.billing.model import compare, estimate_usage
from pith.conversation.model import Message
from pith.conversation.request import Texts
from pith.proxy.conversation import Conversation
from pith.proxy.rewriter import Rewritten
from pith.proxy.writer import Writer
from pith.schema.client_events import RequestEvent, SessionEvent
from pith.session.archiving import label, naming
from pith.session.options import ProxyOptions
from pith.session.record import SessionRecord
from pith.session.rows import only_recalls

_CACHED_PREFIXES = 20_000


class Meter:
    """Turns each answered request into an event for the ledger."""

    def __init__(self, writer: Writer, options: ProxyOptions) -> None:
        self._writer = writer
        self._options = options
        self._named: set[str] = set()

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
        cache = CacheState.model_validate_json(stored) if stored else CacheState()
        fixed = conversation.fixed_tokens
        start = Prefix(zlib.crc32(ascii((conversation.model, fixed)).encode()))
        facts = measure(
            conversation.state.sized(_messages(conversation, rewritten, cleared), start),
            cache,
            fixed=fixed,
            expired=rules.has_expired(record.last_request(session), time.time()),
            look_back=rules.look_back,
            usage=answer.usage,
        ).model_copy(update={"recall_answer": only_recalls(answer), "reason": self._reason(conversation, rewritten)})
        cache.sent = dict(list(cache.sent.items())[-_CACHED_PREFIXES:])
        output = sum(block.tokens for block in answer.blocks)
        usage = answer.usage or estimate_usage(facts, output, rules, dry_run=dry_run)
        events: list[RequestEvent | SessionEvent] = [
            RequestEvent(
                id=uuid.uuid4().hex,
                session_id=session,
                provider=conversation.provider.id if conversation.provider.hosts else None,
                model=label(conversation.model),
                provider_usage=usage,
                estimated=not answer.usage,
                dry_run=dry_run,
                folded=rewritten.folded,
                auto_results=rewritten.policy and label(rewritten.policy.automatic),
                tokens=facts,
            )
        ]
        name = conversation.name if conversation.name != session else None
        if session not in self._named and (name or self._options.agent):
            self._named.add(session)
            events.append(naming(session, name, self._options.agent, self._options.folder))
        record.note_request(session, conversation.opening, cache.model_dump_json(), *(one.wire() for one in events))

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


def _messages(conversation: Conversation, rewritten: Rewritten, cleared: int) -> Iterator[tuple[Message, Texts, bool]]:
    """Give the messages that reached the model, each with its new texts and whether its thinking did too."""
    read_from = conversation.thinking_read_from
    # The provider passes over whatever comes before its own latest compaction.
    compactions = (place for place, one in enumerate(conversation.body.entries) if one.is_compaction)
    start = max(compactions, default=0)
    for place, message in enumerate(conversation.messages[start:], start):
        if cleared > 0 and message.results:
            cleared -= len(message.results)
        else:
            yield message, rewritten.texts.get(place, ()), place >= read_from
