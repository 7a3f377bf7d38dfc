"""What judging a model's answer can come to, besides a text to use."""

from typing import NamedTuple


class Completion(NamedTuple):
    """An answer with the sentences that it left out. `added` holds those alone."""

    text: str
    added: str


class Fault(NamedTuple):
    """Why an answer is refused. `quote` may hold the thinking's words: it goes into the retry, never to the ledger."""

    reason: str
    quote: str = ""
    # What to use if no better answer comes. Only a true answer that lacks the lesser part has one.
    completion: Completion | None = None
