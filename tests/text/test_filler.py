import pytest

from pith.text.filler import combine, tally


@pytest.mark.parametrize(
    ("text", "fillers"),
    [
        ("Hmm, it fails. Hmmmm. It is odd, hmm", {"hmm": 3}),
        (
            "OK, so it fails. But wait, it can't. Oh wait no. Actually it's the port.",
            {"okay": 1, "wait": 2, "oh": 1, "actually": 1},
        ),
        ("- Wait... it is 80.\n**Okay**, fine.", {"wait": 1, "okay": 1}),
        ("It's odd. Hmm, the users' files aren't there.", {"hmm": 1}),
        ("嗯嗯，端口不对。等等，其实是8443。", {"嗯": 1, "等等": 1, "其实": 1}),
    ],
)
def test_uses_count(text, fillers):
    assert tally(text).fillers == fillers


@pytest.mark.parametrize(
    "text",
    [
        'The model says "Hmm, wait." a lot.',
        "It writes 'Hmm' or ‘Hmm, it’s odd’ or “Hmm” or `Hmm`.",
        "模型会写「嗯」和“Hmm”，也写'Hmm'。",
        "```\nHmm, wait.\n```",
        "> Hmm, as the user wrote.",
        "Wait for the lock. It works well. The status is OK. It actually runs.",
        "Fit the HMM in hmm.py with hmm_fit. Well-known ports are low. Wait.until is the call.",
        "有端口、路径等等。好像不对。这很好。",
    ],
)
def test_mentions_and_ordinary_words_do_not(text):
    assert not tally(text).fillers


def test_rates():
    counted = tally("Let me look. Let me see. Let me try. Hmm, the port is 80.\n```\nLet me = 1\n```".ljust(500))
    assert (counted.filler_density, counted.narration_share) == (2, 0.75)
    assert counted.openers == {"let me": 3, "hmm the": 1}
    assert counted.opener_entropy == pytest.approx(0.8113, abs=1e-4)


def test_entropy_runs_from_one_opener_to_an_even_spread():
    assert tally("Let me a. Let me b.").opener_entropy == 0
    assert combine([tally("让我看看。"), tally("1. It fails."), tally("端口不对。")]).opener_entropy == pytest.approx(1)
    assert tally("").opener_entropy is None


@pytest.mark.timeout(60)
@pytest.mark.parametrize("run", ["`", "``a", "'a", " 'a", "“", "「", '1"', "m", "*", "> "])
def test_a_long_run_is_counted_in_linear_time(run):
    assert tally(f"Hmm, h{run * 100_000}x").fillers == {"hmm": 1}
