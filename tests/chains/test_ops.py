import pytest
from hypothesis import given
from hypothesis import strategies as st

from pith.chains.chain import ChainResult, run_chain
from pith.chains.external import Declared
from pith.thinking.distill.distill import distill

TEXT = "0123456789" * 60


def run(op, text):
    return run_chain([op], text, Declared(), 10)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ({"op": "keep"}, TEXT),
        ({"op": "stdout"}, TEXT),
        ({"op": "drop"}, None),
        ({"op": "stub"}, "[reasoning omitted: 600 chars]"),
        ({"op": "stub", "template": "({chars})"}, "(600)"),
        ({"op": "head"}, TEXT[:512]),
        ({"op": "head", "chars": 3}, "012"),
        ({"op": "tail"}, TEXT[-512:]),
        ({"op": "truncate", "maxChars": 5}, "012\n…（省略 595 字符）…\n89"),
        ({"op": "truncate", "maxChars": 1}, "0\n…（省略 599 字符）…\n"),
        ({"op": "truncate", "maxChars": 599}, TEXT),
        ({"op": "extract"}, TEXT[-240:]),
    ],
)
def test_results(op, expected):
    assert run(op, TEXT) == ChainResult(expected, [])


def test_distill_takes_its_share(draft):
    results = [run({"op": "distill", "keep": keep}, draft).text for keep in (0.1, 0.8)]
    assert results == [distill(draft, 0.1), distill(draft, 0.8)]
    assert results[0] != results[1]


@given(
    st.lists(st.sampled_from(["然后a。", "Let me b. ", "😀", "\n", "1e9", "x" * 9]), min_size=1).map("".join),
    st.integers(1, 40),
)
def test_an_op_that_cuts_never_makes_the_text_longer(text, size):
    ops = [{"op": name} for name in ("stub", "distill", "stripNarration")]
    ops += [{"op": name, "chars": size} for name in ("head", "tail")]
    ops += [{"op": name, "maxChars": size} for name in ("truncate", "extract")]
    for op in [*ops, {"op": "inline", "use": "jsonField"}]:
        assert len(run(op, text).text or "") <= len(text)
