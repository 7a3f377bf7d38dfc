import threading

import pytest

from pith.base import threads


def test_work_never_waits_for_other_work():
    together = threading.Barrier(40, timeout=30)
    results = [threads.start(together.wait) for _ in range(40)]
    assert sorted(result.result(30) for result in results) == list(range(40))


def test_threads_are_used_again_and_keep_no_process_alive():
    used = {threads.start(threading.current_thread).result(30) for _ in range(200)}
    assert len(used) < 100
    assert all(thread.daemon for thread in used)


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.start(lambda: 1 / 0).result(30)
