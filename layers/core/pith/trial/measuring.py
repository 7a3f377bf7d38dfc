"""Measures a run: what its requests cost, what the model wrote, and what Pith sent back to it."""

import threading
from collections.abc import Iterable, Mapping

from pith.billing.prices import PriceOverrides, dollars, find_prices
from pith.billing.tokens import tokens
from pith.conversation.model import Message
from pith.conversation.request import Texts
from pith.proxy.conversation import Conversation
from pith.proxy.notices import Notices
from pith.results.calls import is_recall_call
from pith.schema.usage import ProviderUsage
from pith.text.filler import Tally, combine, tally
from pith.thinking.loops import is_looping
from pith.trial.design import Design
from pith.trial.records import RunMeasures, RunRecord

# `is_looping` also holds for a lone "Okay.", which is no loop.
_SHORTEST_LOOP = 200


class Budget:
    """What the whole trial has spent, against its caps. Attempts that were set aside count too."""

    def __init__(self, design: Design, records: Iterable[RunRecord]) -> None:
        self._design = design
        self._lock = threading.Lock()
        self._unpriced: str | None = None
        self.tokens, self.cost = 0, 0.0
        for record in records:
            self.add(record.measures.tokens, record.spent)

    def add(self, count: int, cost: float | None, model: str = "") -> None:
        with self._lock:
            self.tokens += count
            self.cost += cost or 0
            self._unpriced = model if cost is None else self._unpriced

    @property
    def used_up(self) -> str | None:
        """Say why nothing more may be spent, or None."""
        max_tokens, max_cost = self._design.max_tokens, self._design.max_cost
        if max_tokens and self.tokens >= max_tokens:
            return f"The cap of {max_tokens:,} tokens is reached. To go on, raise max_tokens."
        if max_cost and self.cost >= max_cost:
            return f"The cap of {dollars(max_cost)} is reached. To go on, raise max_cost."
        if max_cost and self._unpriced is not None:
            return (
                f"The cap on money cannot be held, since {self._unpriced} has no price. Give [prices], or max_tokens."
            )
        return None


class RunMeter:
    """Hears from a run's proxy of each answered request."""

    def __init__(self, budget: Budget, prices: PriceOverrides) -> None:
        self.lines: dict[str, None] = {}
        self.notices = Notices(lambda line: self.lines.setdefault(line.removeprefix("pith: ")), on_answer=self.answered)
        self._budget = budget
        self._prices = prices
        self._tokens = self._peak = 0
        self.spent, self._has_unpriced = 0.0, False
        # Each thinking block that came back in a history: its size, and what the model was given for it.
        self._sent: dict[str, tuple[int, str]] = {}
        self.models: dict[str, None] = {}
        self.estimated = self.thinking_changed = self.results_changed = False

    def answered(self, conversation: Conversation, sent: Mapping[int, Texts], answer: Message) -> None:
        given = []
        for place, message in enumerate(conversation.messages):
            for block, text in zip(message.blocks, sent.get(place) or [None] * len(message.blocks), strict=True):
                given.append(text or block.text)
                if block.kind == "thinking":
                    self._sent[block.key] = len(block.text), given[-1]
                self.thinking_changed |= bool(text) and block.kind == "thinking"
                self.results_changed |= bool(text) and block.kind == "tool_result"
        usage = answer.usage or ProviderUsage(
            input=conversation.fixed_tokens + sum(map(tokens, given)),
            output=sum(tokens(block.text) for block in answer.blocks),
        )
        model = conversation.model[:80]
        for one in filter(None, (usage, usage.compaction)):
            host = conversation.provider.id
            prices = find_prices(model, host, context=one.input, rate=usage.rate, overrides=self._prices)
            self.spend(one.input + one.output, prices.cost(one) if prices else None, f"the model {model!r}")
        self.models[model] = None
        self.estimated |= not answer.usage
        self._peak = max(self._peak, usage.input)

    def spend(self, count: int, cost: float | None, payee: str) -> None:
        self._tokens += count
        self.spent += cost or 0
        self._has_unpriced |= cost is None
        self._budget.add(count, cost, payee)

    def measures(self, answers: list[Message]) -> RunMeasures:
        blocks = [block for answer in answers for block in answer.blocks]
        thinking = [block.text for block in blocks if block.kind == "thinking" and block.text.strip()]
        calls = [block.tool for block in blocks if block.kind == "tool_call" and block.tool]
        written, sent = _tally(thinking), _tally(text for _, text in self._sent.values())
        original_chars = sum(size for size, _ in self._sent.values())
        return RunMeasures(
            steps=len(answers),
            peak_context=self._peak,
            tokens=self._tokens,
            cost=self.spent if self.models and not self._has_unpriced else None,
            recalls=sum(is_recall_call(call.name, call.arguments) for call in calls),
            blank_answers=sum(map(_is_blank, answers)),
            loops=sum(len(text) >= _SHORTEST_LOOP and is_looping(text) for text in thinking),
            filler_density=written.filler_density,
            narration=written.narration_share,
            entropy=written.opener_entropy,
            narration_sent=sent.narration_share,
            entropy_sent=sent.opener_entropy,
            thinking_sent=sent.chars / original_chars if original_chars else None,
        )


def _tally(texts: Iterable[str]) -> Tally:
    return combine(map(tally, texts))


def _is_blank(answer: Message) -> bool:
    """Say whether an answer has neither a reply nor a tool call, as when the model leaves it in its thinking."""
    return not any(block.text.strip() for block in answer.blocks if block.kind != "thinking")
