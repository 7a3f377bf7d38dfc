"""What the proxy carries over from one request to the next must equal what it would work out afresh."""

import gc
import random
import weakref
from contextlib import closing
from functools import partial

import pytest

from pith.conversation.prefix_cache import PrefixCache
from pith.conversation.request import RequestReader
from pith.proxy.row_cache import RowCache
from pith.results.history import History
from pith.results.plan import SentText
from pith.session.record import ResultChange, ResultRow, SessionRecord
from pith.store.proxy_copies import forget
from tests.proxy.provider import assistant, user
from tests.proxy.test_conversation import read
from tests.results.support import idle, messages


def step(dice):
    call = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": f'"{dice.randrange(3)}"'}}
    result = {"role": "tool", "tool_call_id": "c", "content": f"out {dice.randrange(2)}"}
    thought = f"thought {dice.randrange(9)}"
    return [assistant(thought, tool_calls=[call]), result] if dice.random() < 0.8 else [assistant(thought), user()]


def facts(conversation, history):
    results = [one[:4] for one in history.results]
    calls = [(number, call.key) for number, call in history.calls]
    return conversation.thinking, history.placed, results, calls, history.turns, history.steps, history.tokens


@pytest.mark.parametrize("seed", range(5))
def test_histories_that_grow_fork_and_go_back_are_read_as_if_they_were_new(seed):
    dice, reader, running = random.Random(seed), RequestReader(), PrefixCache()
    sent = [[user()]]
    for _ in range(60):
        earlier = sent[-1] if dice.random() < 0.8 else dice.choice(sent)
        sent.append(earlier[: len(earlier) - dice.choice([0, 0, 0, 1, 9])] + step(dice) + step(dice))
        known, fresh = read(sent[-1], reader=reader), read(sent[-1])
        carried = running.over(known.messages, History(), History.extended)
        assert facts(known, carried) == facts(fresh, History().extended(fresh.messages))


def test_a_step_reads_as_many_messages_however_long_the_history_is():
    history, running, counts = messages(idle(200)), PrefixCache(), []

    def extend(total, some, _):
        counts[-1] += len(some)
        return total + len(some)

    for end in range(21, len(history), 2):
        counts.append(0)
        assert running.over(history[:end], 0, extend) == end
    assert set(counts[1:]) == {8}


def test_nothing_is_kept_of_a_history_that_is_gone():
    history, running = messages(idle(20)), PrefixCache()
    first = weakref.ref(running.over(history, History(), History.extended).results[0].facts)
    assert first()
    del history
    gc.collect()
    assert not first()


@pytest.fixture
def records(home):
    with closing(SessionRecord(home, "u")) as own, closing(SessionRecord(home, "u")) as other:
        yield own, other


def test_a_settled_block_is_read_once_until_another_proxy_changes_it(records, home):
    own, other = records
    cache, asked = RowCache(own.database, lambda row: row.state == "sent"), []

    def rows():
        return cache.rows("s", ["k"], lambda keys: asked.extend(keys) or own.lookup(keys))

    other.ask("k", "b", "s", None)
    assert rows()["k"].state == "asked"
    other.answer("k", "b", "short")
    other.settle({"k": True}, "s")
    assert rows()["k"].rewrite == "short"
    asked.clear()
    other.settle({"new": False}, "s")
    assert (rows()["k"].rewrite, asked) == ("short", [])
    other.refuse("s", ["k"], is_named=True)
    assert rows()["k"].refused
    forget(home, ["s"])
    assert rows() == {}


def test_a_result_that_another_proxy_folds_or_forgets_is_read_again(records, home):
    own, other = records
    rows = partial(RowCache(own.database, lambda _: True).rows, "s", ["k"], partial(own.results, "s"))
    before = None
    for after in (
        ResultRow("s", SentText("tidied")),
        ResultRow("s", SentText("tidied"), SentText("folded", folded=True)),
    ):
        other.settle_results("s", {"k": ResultChange(before, after, after)})
        assert rows() == {"k": after}
        before = after
    forget(home, ["s"])
    assert rows() == {}
