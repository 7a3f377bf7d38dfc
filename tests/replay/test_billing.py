from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pith.conversation.model import Block, Message, ToolCall
from pith.replay.billing import Arm, Bill, bill, token_facts
from pith.replay.options import ReplayOptions
from pith.replay.recorded import read_requests
from pith.replay.report import replay
from pith.replay.tool_results import ResultEdit, ResultEdits
from pith.schema.usage import ProviderUsage
from pith.transcripts import Session, Transcript


def text(count):
    """Make a text of that many tokens, a multiple of 3."""
    return "x" * (count // 3 * 20)


BLOCK = text(2100)
RAW = Arm("raw")
SHORTER = Arm("shorter", {BLOCK: text(420)}, {BLOCK: (2600, 420)})
DEFAULTS = ReplayOptions()


def user(count):
    return Message("user", [Block("text", text(count))])


def result(count, call="c"):
    return Message("tool", [Block("tool_result", text(count), tool=ToolCall(call))])


def answer(count, thinking="", signed=False, **usage):
    signatures = frozenset(["EqQB"] if signed else [])
    blocks = [Block("thinking", thinking, signatures), Block("text", text(count))]
    return Message("assistant", blocks, ProviderUsage(**usage) if usage else None)


def of(*messages, model=""):
    made = Session("s")
    for message in messages:
        made.add(message, model)
    return made


def session(later_requests, signed=False):
    later = (message for _ in range(later_requests) for message in (user(30), answer(60)))
    return of(user(900), answer(210, BLOCK, signed), *later)


def billed(made, arm=RAW, terms=DEFAULTS):
    requests = read_requests(made, terms)
    return bill(made, requests, token_facts(requests, arm), arm, terms)


def counts(found):
    return found.contexts, *found.tokens.values()


def saving(made, terms=DEFAULTS):
    return (billed(made, RAW, terms).total - billed(made, SHORTER, terms).total) * 1e6


def warnings(made):
    return " ".join(replay([Transcript("f", "messages", [made], [])], [SHORTER], DEFAULTS)["warnings"])


def test_a_small_session_in_full():
    assert counts(billed(session(2))) == ([900, 3240, 3330], 3210 + 3300, 900 + 30 + 30, 2430, 0, 0)
    assert counts(billed(session(2), SHORTER)) == ([900, 1560, 1650], 900 + 1620, 900 + 660 + 30, 2430, 2600, 420)


@pytest.mark.parametrize("later", [1, 19, 200])
def test_the_saving_agrees_with_the_closed_form(later):
    hit, miss, rewriter = 0.006, 0.30, 2600 * 0.30 + 420 * 1.20
    cached = later * hit * (2100 - 420) - (420 + 210) * (miss - hit) - rewriter
    uncached = (2100 - 420) * (miss + (later - 1) * hit) - rewriter
    assert saving(session(later)) == pytest.approx(cached)
    assert saving(session(later), ReplayOptions(output_cached=False)) == pytest.approx(uncached)
    assert saving(session(later), ReplayOptions(cold=1)) == pytest.approx(later * miss * (2100 - 420) - rewriter)


def test_a_signed_block_is_sent_as_it_is():
    assert billed(session(3, signed=True), SHORTER) == billed(session(3))


def test_a_block_that_recurs_is_paid_for_once():
    assert billed(of(user(900), answer(210, BLOCK), answer(0, BLOCK)), SHORTER).tokens["rewriter_input"] == 2600


def test_after_a_compaction_only_the_system_prompt_hits():
    made = session(0)
    made.splice(None, user(90), made.history()[1:])
    made.add(answer(0))
    assert counts(billed(made, RAW, ReplayOptions(system_tokens=1000)))[:3] == ([1900, 3400], 1000, 1900 + 2400)


def test_anthropic_caches_no_output_charges_for_writes_and_forgets_after_a_pause():
    made = of(user(900), answer(210), user(30), answer(60), user(30), answer(60), model="claude-sonnet-4-5")
    for step, minute in zip(made.steps, (0, 4, 10), strict=True):
        step.time = datetime(2026, 9, 1, tzinfo=UTC) + timedelta(minutes=minute)
    assert billed(made).total * 1e6 == pytest.approx(900 * 0.3 + (900 + 240 + 1230) * 3.75 + 330 * 15)


def test_a_fold_pays_again_for_all_that_follows_it_and_then_holds():
    made = of(user(900), answer(30), result(3000), answer(30), result(600, "d"), answer(30), user(30), answer(30))
    terms = ReplayOptions(output_cached=False)
    requests = read_requests(made, terms)
    steps = [one.step for one in requests.items]
    old = steps[1].parent
    edits = ResultEdits(dict.fromkeys(steps, ()) | {steps[2]: [ResultEdit(old, old.message.results[0], text(60))]})
    found = bill(made, requests, token_facts(requests, RAW, edits), RAW, terms)
    assert counts(found)[:2] == ([900, 3930, 1620, 1680], 900 + 930 + 1620)


@pytest.mark.parametrize(("later", "cached", "kept"), [(2, 900, 930), (12, 900, 0), (12, 0, 930)])
def test_a_fold_beyond_the_reach_of_the_breakpoints_loses_all_the_messages(later, cached, kept):
    rest = (message for _ in range(later) for message in (answer(30), user(30)))
    last = answer(30, input=3930 + 60 * later, cached=cached)
    made = of(user(900), answer(30), result(3000), *rest, last, model="claude-sonnet-4-5")
    requests = read_requests(made, DEFAULTS)
    steps = [one.step for one in requests.items]
    old = steps[1].parent
    edits = ResultEdits(dict.fromkeys(steps, ()) | {steps[-1]: [ResultEdit(old, old.message.results[0], text(60))]})
    assert token_facts(requests, RAW, edits)[-1].shared == kept


def test_recorded_usage_gives_the_size_and_the_bill():
    first, second = {"input": 20_900, "written": 20_900, "output": 5000}, {"input": 23_240, "cached": 20_900}
    made = of(user(900), answer(210, BLOCK, **first), user(30), answer(60, **second), user(30), answer(60))
    assert counts(billed(made, RAW, ReplayOptions(output_cached=False)))[:4] == (
        [20_900, 23_240, 23_330],
        20_900 + 23_240,
        20_900 + 2340 + 90,
        5060,
    )
    assert billed(made, SHORTER).contexts == [20_900, 23_240 - 1680, 23_330 - 1680]
    assert billed(made, RAW, ReplayOptions(uses_recorded_usage=False)).contexts == [900, 3240, 3330]
    assert "0.09 times the recorded usage" in warnings(made)


def test_a_count_that_agrees_with_the_usage_gives_no_warning():
    made = of(user(900), answer(210, BLOCK, input=1000), user(30), answer(60, input=3400, cached=1000), model="glm-5.3")
    assert warnings(made) == ""


def test_thinking_that_was_not_sent_back_saves_nothing():
    made = of(user(900), answer(210, BLOCK, input=900), result(30), answer(60, input=1140, cached=900))
    assert billed(made, replace(SHORTER, usage={})) == billed(made)
    assert "the recorded usage shows that earlier thinking does not reach the model" in warnings(made)


def test_thinking_that_is_dropped_at_the_next_turn_counts_until_then():
    def made(*usage):
        thinking = [answer(30, BLOCK, **one) for one in usage]
        return of(user(9000), thinking[0], result(30), thinking[1], user(30), thinking[2], model="glm-5.3")

    recorded = made({"input": 9000}, {"input": 11_160, "cached": 9000}, {"input": 9120, "cached": 9000})
    known = made({}, {}, {})
    for link in known.links:
        link.provider = "zhipuai"
    for one in (recorded, known):
        assert counts(billed(one, SHORTER))[:2] == ([9000, 11_160 - 1680, 9120], 18_000)
        assert "only until the user speaks again" in warnings(one)


def test_messages_that_the_agent_dropped_save_nothing_from_then_on():
    start = (user(900), answer(210, BLOCK, input=900), user(30), answer(60, input=3240, cached=900))
    made = of(*start, user(300), answer(60, input=400), user(30), answer(60, input=490, cached=400))
    assert billed(made, SHORTER).contexts == [900, 1560, 400, 490]
    assert "oldest messages count as dropped" in warnings(made)


def report_on(made):
    report = replay([Transcript("f", "messages", [made], [])], [replace(SHORTER, usage={})], DEFAULTS)
    arms = report["sessions"][0]["arms"]
    return arms["raw"]["contextPerStep"], arms["shorter"]["contextPerStep"], " ".join(report["warnings"])


def test_thinking_that_was_already_shortened_is_not_subtracted_again():
    made = of(
        user(900),
        answer(30, BLOCK, input=900),
        user(30),
        answer(30, BLOCK, input=2000),
        user(30),
        answer(0, input=3100),
    )
    half = Arm("shorter", {BLOCK: text(1050)})
    arms = replay([Transcript("f", "messages", [made], [])], [half], DEFAULTS)["sessions"][0]["arms"]
    assert arms["raw"]["contextPerStep"] == [900, 3060, 5220]
    assert arms["shorter"]["contextPerStep"] == [900, 2010, 3120]


def test_a_recall_shows_that_a_session_ran_through_pith():
    made = of(user(900), answer(30, BLOCK, input=900), result(30), answer(0, input=1380))
    made.steps[1].message.blocks.append(Block("tool_call", "pith_recall", tool=ToolCall("c", "pith_recall")))
    raw, shorter, said = report_on(made)
    assert (raw, shorter, "ran through Pith" in said) == ([900, 3060], [900, 1380], True)


def test_nothing_is_saved_where_the_usage_is_far_below_the_file_for_an_unknown_reason():
    made = of(user(9000), answer(30, BLOCK, input=9000), result(30_000), answer(0, input=12_000))
    raw, shorter, said = report_on(made)
    assert (raw, shorter, "no further saving is counted" in said) == ([9000, 12_000], raw, True)


def test_a_providers_compaction_is_billed_and_is_no_part_of_the_context():
    found = billed(of(user(900), answer(30, input=900, output=30, compaction={"input": 5000, "output": 70})))
    assert counts(found)[:4] == ([900], 0, 5900, 100)


def test_usage_that_shows_no_cache_is_not_priced_as_all_misses():
    made = of(user(900), answer(210, input=900), user(30), answer(60, input=1140))
    assert billed(made).tokens["hit"] == 1110
    assert "--cold 1" in warnings(made)


@pytest.mark.parametrize(
    ("contexts", "steps"),
    [([100, 1000, 1001, 50], 2), ([2000], 0), ([100, 200, 300], 10), ([100, 200, 50, 150], 12), ([100], None)],
)
def test_steps_in_a_window_are_counted_or_else_projected(contexts, steps):
    assert Bill(contexts).steps_in(1000) == steps
