"""Stops distill's loops when its time is up, so that an abandoned run does not go on using the processor."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from pith.base.deadline import Deadline

T = TypeVar("T")


def until(deadline: Deadline | None, items: Iterable[T]) -> Iterator[T]:
    """Pass the items on. Raises TimeoutError once the deadline has passed."""
    for count, item in enumerate(items, 1):
        if count % 256 == 0 and deadline and not deadline.left:
            raise TimeoutError
        yield item
