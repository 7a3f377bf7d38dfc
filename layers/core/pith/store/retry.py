"""Paces a read, change and conditional write that may lose to another writer."""

import random
import time
from collections.abc import Iterator

from pith.base.deadline import Deadline

_SECONDS = 20


def attempts() -> Iterator[None]:
    """Yield once for each attempt, with a random pause between that grows, until the time is up."""
    deadline, pause = Deadline(_SECONDS), 0.0
    while deadline.left >= pause:
        yield
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2 or 0.02, 1.0)
