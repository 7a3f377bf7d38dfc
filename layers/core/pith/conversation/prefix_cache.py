"""Works something out over a history by going on from the request before, so that a step costs only what is new."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from pith.conversation.model import Message

T = TypeVar("T")

# A cache mark may move off the last few messages, which the next request then carries as new ones.
_UNSETTLED = 6


class PrefixCache(Generic[T]):
    """Applies `extend(value, messages, index of the first)` along a history. That must leave `value` as it was.

    A message stands for all that came before it, as it does in the histories that RequestReader gives. A value is kept
    only as long as its last message, so it must hold no message itself.
    """

    def __init__(self) -> None:
        self._after: WeakKeyDictionary[Message, T] = WeakKeyDictionary()

    def over(self, messages: Sequence[Message], empty: T, extend: Callable[[T, Sequence[Message], int], T]) -> T:
        start = next((end for end in range(len(messages), 0, -1) if messages[end - 1] in self._after), 0)
        value = self._after.pop(messages[start - 1]) if start else empty
        if settled := max(start, len(messages) - _UNSETTLED):
            value = self._after[messages[settled - 1]] = extend(value, messages[start:settled], start)
        return extend(value, messages[settled:], settled)
