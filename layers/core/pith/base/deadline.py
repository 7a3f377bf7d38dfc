"""One time limit over all the steps of a request."""

import time
from collections.abc import Callable
from typing import TypeVar

from pith.base import threads

T = TypeVar("T")

# A rewrite's deadline unless another is given. It is also the longest on AWS, whose gateway gives up after 30 s.
DEFAULT_DEADLINE_MS = 25_000
LONGEST_DEADLINE_MS = 600_000


class Deadline:
    """A time limit that starts when it is made."""

    def __init__(self, seconds: float) -> None:
        self._start = time.monotonic()
        self._end = self._start + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._start) * 1000)

    def wait(self, work: Callable[[], T], *, at_least: float = 0.0) -> T:
        """Return the result of `work`, or raise TimeoutError when the time is up.

        Socket timeouts bound each read and not their sum, so the work runs on a thread that can be abandoned.
        """
        return threads.start(work).result(max(self.left, at_least))
