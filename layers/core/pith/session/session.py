"""One conversation: plans what is sent for its tool results, has the originals archived, and meters its requests."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pith.billing.facts import Prefix, TokenRow
from pith.conversation.model import Block, Message
from pith.conversation.prefix_cache import PrefixCache
from pith.conversation.request import Texts
from pith.results.history import History
from pith.results.plan import UNKNOWN_GAPS, Change, PlanOptions, SentText, plan_for
from pith.schema.archive import SessionSettings
from pith.session.rows import token_rows

# Stores the originals of all the changes, or else names the keys of those that it refuses. It may raise PithError.
Archive = Callable[[Sequence[Change]], Collection[str]]
# Gives a chain's text for each tool result, or None where it stays as it is.
RunChain = Callable[[Sequence[Block]], Iterable[str | None]]


class Shortening(NamedTuple):
    """What changes in one request: the new results that are tidied, and the old ones that are folded."""

    tidied: Sequence[Change] = ()
    folded: Sequence[Change] = ()


class Session:
    """What is known of one conversation. The proxy, the extensions inside agents and replay each drive one."""

    def __init__(self) -> None:
        # What the service last said of this session.
        self.settings: SessionSettings | None = None
        # The keys of the results that cannot be archived, such as those that hold a secret. They stay whole.
        self.held: set[str] = set()
        self._histories: PrefixCache[History] = PrefixCache()
        self._rows: WeakKeyDictionary[Message, tuple[Texts, bool, list[TokenRow]]] = WeakKeyDictionary()

    def read(self, messages: Sequence[Message]) -> History:
        """Read a history for the planner. Messages that were passed before must be the same objects, unchanged."""
        return self._histories.over(messages, History(), History.extended)

    def shorten(
        self,
        history: History,
        sent: Mapping[str, SentText],
        options: PlanOptions,
        archive: Archive = lambda _: (),
        run_chain: RunChain | None = None,
    ) -> Shortening:
        """Decide what changes, given what was `sent` for each result before. The originals are archived by then."""
        while True:
            planned = plan_for(history, sent, options._replace(held=self.held))
            if run_chain:
                texts = zip(planned.new, run_chain([one.block for one in planned.new]), strict=True)
                made = [Change(one.key, one.block, SentText(text, gaps=UNKNOWN_GAPS)) for one, text in texts if text]
                return Shortening(made)
            cut = [change for change in planned.tidy + planned.fold if change.sent.text]
            if not (cut and (refused := archive(cut))):
                return Shortening(planned.tidy, planned.fold)
            self.held.update(refused)

    def sized(self, messages: Iterable[tuple[Message, Texts, bool]], start: Prefix) -> Prefix:
        """Size a request. Each message comes with the texts that it was sent with, and whether its thinking is read."""
        rows: list[TokenRow] = []
        for message, texts, reads_thinking in messages:
            known = self._rows.get(message)
            if not known or known[:2] != (texts, reads_thinking):
                made = token_rows(message, texts, reads_thinking=reads_thinking)
                known = self._rows[message] = texts, reads_thinking, made
            rows += known[2]
        return start.extended(rows)
