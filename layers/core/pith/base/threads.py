"""Runs work on daemon threads, which are used again because starting one for each call slows every request.

ThreadPoolExecutor will not do: it keeps the process alive until abandoned work ends.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
_MOST_IDLE = 8
_idle: deque[_Inbox] = deque()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def start(work: Callable[[], T]) -> Future[T]:
    """Start `work` at once, on an idle thread or else on a new one."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put((work, result))
    return result


def _serve(inbox: _Inbox) -> None:
    while True:
        _run(*inbox.get())
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)


def _run(work: Callable[[], T], result: Future[T]) -> None:
    try:
        result.set_result(work())
    except BaseException as error:
        result.set_exception(error)
