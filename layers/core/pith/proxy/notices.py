"""Tells the person at the terminal what the proxy could not do, and why."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pith.conversation.model import Message
from pith.conversation.request import Texts
from pith.proxy.conversation import Conversation

# Takes a request, the texts that were sent in place of its own, and the answer.
OnAnswer = Callable[[Conversation, Mapping[int, Texts], Message], None]
_REPEAT_SECONDS = 60


@dataclass
class Summary:
    """What one run of a proxy did. `reasons` are sentences that say why something was left as it is."""

    sessions: set[str] = field(default_factory=set)
    requests: int = 0
    # The requests in which something was shortened.
    shortened: int = 0
    reasons: list[str] = field(default_factory=list)


class Notices:
    """`write` takes the notices, and `log` the line for each request. `on_answer` hears of each answered request."""

    def __init__(
        self,
        write: Callable[[str], None],
        log: Callable[[str], None] = lambda _: None,
        on_answer: OnAnswer = lambda *_: None,
    ) -> None:
        self.log, self.on_answer = log, on_answer
        self.summary = Summary()
        self._write = write
        self._said: dict[str, float] = {}
        self._said_once: set[str] = set()

    def say(self, message: str) -> None:
        """Print a message, unless the same one was printed within the last minute."""
        now = time.monotonic()
        self._said = {said: when for said, when in self._said.items() if now - when < _REPEAT_SECONDS}
        if message not in self._said:
            self._said[message] = now
            with suppress(OSError):  # a closed terminal is no reason to fail a request
                self._write(f"pith: {message}")

    def once(self, message: str) -> None:
        if message not in self._said_once:
            self._said_once.add(message)
            self.say(message)

    def explain(self, reason: str) -> None:
        """Say once why a whole kind of block is not shortened, and keep that for the summary."""
        if reason not in self.summary.reasons:
            self.summary.reasons.append(reason)
            self.say(reason)

    def crashed(self, doing: str, error: BaseException) -> None:
        """Report an error by its type. Only SQLite's messages are repeated, as others may quote a block or a key."""
        cause = f"the proxy's record: {error}" if isinstance(error, sqlite3.Error) else type(error).__name__
        self.say(f"{doing} failed ({cause})")
