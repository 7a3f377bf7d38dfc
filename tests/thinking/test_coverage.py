"""A model's rewrite must hold what distill would keep, and must not turn it round."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pith.base.shipped_files import sample_thinking
from pith.schema.wire import Attempt
from pith.text.sentences import split
from pith.thinking.distill.distill import distill
from pith.thinking.engine import first_call, step
from pith.thinking.model import nodes
from pith.thinking.model.negations import reversed_sentence
from pith.thinking.strategies import BUILT_IN
from tests.support.drafts import CHINESE, CHINESE_NODES, INVENTED, NODES, PICKED, WORDY
from tests.thinking.test_engine import CUSTOM, FULL, run

PICK = BUILT_IN["pick"]
IOT = [BUILT_IN[name] for name in ("iot-compact", "iot-balanced", "iot-full")]
THIN = "[support] The NAT gateway drops idle connections after 350 seconds."
WAFFLE = (
    "bananas ripen quickly beside apples, whereas lemons prefer a cool cellar, grapes travel badly in summer, melons "
    "bruise under their own weight, cherries attract starlings, plums split after rain, figs want a sunny wall, pears "
    "soften from within, quinces perfume a whole kitchen, and walnuts stain whoever gathers them without gloves"
)
PROHIBITION = "Do not rerun the migration; it is not idempotent."
KEY_FACTS = ("credentials are not the cause", "drops idle connections", "tcp_keepalive=True", "staging account")


def holds_key_facts(text):
    return all(fact in text for fact in KEY_FACTS)


def test_the_prompt_names_the_key_lines_inside_its_wrapper(draft):
    _, (call,) = run(draft, FULL, NODES)
    key_lines = call.prompt.partition("Key lines:\n")[2].partition("\n</log>")[0]
    assert holds_key_facts(key_lines)
    assert all(line in draft and "Let me" not in line for line in key_lines.split("\n"))


def test_fewer_notes_get_fewer_key_lines_and_a_prohibition_comes_first(draft):
    prompts = [first_call(f"{draft} {PROHIBITION}", replace(FULL, max_nodes=most)).prompt for most in (1, 8)]
    few, many = (prompt.partition("Key lines:\n")[2].partition("\n</log>")[0] for prompt in prompts)
    assert "Do not rerun the migration" in few
    assert len(few) < len(many) * 0.6


@pytest.mark.parametrize("strategy", IOT, ids=lambda strategy: strategy.id)
def test_a_wordy_answer_is_not_traded_for_distills_sentences(draft, strategy):
    outcome, calls = run(draft, strategy, WORDY)
    assert (outcome.status, outcome.added, len(calls)) == ("replaced", "", 1)
    assert holds_key_facts(outcome.text)


def test_an_answer_that_quotes_the_thinking_but_skips_a_finding_is_completed_with_no_retry(draft):
    outcome, calls = run(draft, FULL, NODES.partition("\n\n[open]")[0])
    assert len(calls) == 1
    assert holds_key_facts(outcome.text)
    assert "exporter/upload.py:142" in outcome.added


def test_a_structured_note_may_repeat_its_label_or_span_lines():
    answer = '```json\n{"notes": [{"label": "反对", "note": "[反对] 连接池\\n没有耗尽"}]}\n```'
    assert nodes.parse(answer) == [nodes.Node("rejected", "连接池 没有耗尽")]


@pytest.mark.parametrize("form", ['{"notes": [{"label": "support", "note": "%s"', '[{"text": "%s"}]'])
def test_json_of_another_shape_never_reaches_the_history(draft, form):
    outcome, calls = run(draft, FULL, form % NODES.replace("\n", " "), NODES)
    assert (outcome.text, len(calls)) == (NODES, 2)


def test_the_retry_quotes_what_is_missing(draft):
    outcome, (first, retry) = run(draft, FULL, THIN, NODES)
    asked = retry.prompt.removeprefix(first.prompt)
    assert "set tcp_keepalive=True on the client" in asked
    assert "The NAT gateway" not in asked
    assert (outcome.text, outcome.added, outcome.detail) == (NODES, "", None)


@pytest.mark.parametrize("strategy", IOT, ids=lambda strategy: strategy.id)
def test_a_second_incomplete_answer_is_completed_word_for_word(draft, strategy):
    outcome, calls = run(f"{draft} {PROHIBITION}", strategy, NODES)
    assert (outcome.status, outcome.reason, len(calls)) == ("replaced", None, 2)
    assert holds_key_facts(outcome.text)
    assert "Do not rerun the migration" in outcome.added
    assert all(line in f"{draft} {PROHIBITION}" for line in outcome.added.split("\n"))
    assert len(outcome.added) < len(outcome.text) / 2
    assert outcome.metrics.nodes <= strategy.max_nodes
    assert [(event.reason, event.action) for event in outcome.events] == [
        ("incomplete", "retry"),
        ("incomplete", "complete"),
    ]


@pytest.mark.parametrize("strategy", IOT, ids=lambda strategy: strategy.id)
@pytest.mark.parametrize("answer", ["banana banana", THIN, f"{THIN[:-1]}, {WAFFLE}.", f"{THIN}\n[fact] So {WAFFLE}."])
@pytest.mark.slow
def test_an_answer_of_which_distill_would_supply_most_is_refused(draft, strategy, answer):
    outcome, calls = run(draft, strategy, answer)
    assert (outcome.status, outcome.reason, outcome.text, len(calls)) == ("kept", "incomplete", None, 2)
    outcome, _ = run(draft, replace(strategy, fallback="distill"), answer)
    assert (outcome.reason, outcome.text) == ("incomplete", distill(draft))


@pytest.mark.parametrize("strategy", [FULL, PICK, CUSTOM], ids=lambda strategy: strategy.id)
@pytest.mark.parametrize("answer", ["I am sorry, I cannot help with that.", "抱歉，我无法协助处理这个请求。"])
def test_a_model_that_declines_is_refused(draft, strategy, answer):
    outcome, _ = run(draft, strategy, answer)
    assert (outcome.status, outcome.reason) == ("kept", "declined")


def test_a_rewrite_may_decline_where_the_thinking_does(draft):
    answer = "I can't help with the gateway's limit."
    assert run(f"{draft} I cannot help with that limit.", CUSTOM, answer)[0].text == answer


def test_a_node_that_holds_nothing_is_left_out_of_a_completed_answer(draft):
    outcome, _ = run(f"{draft} {PROHIBITION}", FULL, f"{NODES}\n[fact] banana banana")
    assert holds_key_facts(outcome.text)
    assert "banana" not in outcome.text


def test_a_chinese_rewrite_is_completed_under_chinese_labels():
    outcome, _ = run(f"{CHINESE}严禁删除生产环境的备份。", FULL, CHINESE_NODES)
    assert "严禁删除生产环境的备份" in outcome.added
    assert {node[1:3] for node in outcome.text.split("\n\n")} <= {"决定", "反对", "中性", "支持", "待定"}
    assert run(CHINESE, FULL, CHINESE_NODES)[0].text == CHINESE_NODES


@pytest.mark.parametrize("second", [{"text": INVENTED}, {"error_code": "timeout"}, {"error_code": "http-500"}])
def test_the_first_answer_is_completed_if_the_retry_is_worse(draft, second):
    attempts, draft = [], f"{draft} {PROHIBITION}"
    for ending in ({"text": NODES}, second):
        attempts.append(Attempt(call_id=step(draft, FULL, attempts, None).id, **ending))
    outcome = step(draft, FULL, attempts, None)
    assert (outcome.status, outcome.text, len(outcome.events)) == ("replaced", run(draft, FULL, NODES)[0].text, 2)


def test_fallback_decides_where_a_completed_rewrite_would_be_no_shorter():
    rules = "\n".join(f"Never delete the table audit_{name}." for name in "abcdefghijklmnop")
    outcome, _ = run(rules, FULL, "[open] Is the table needed?")
    assert (outcome.status, outcome.reason) == ("kept", "incomplete")


@pytest.mark.parametrize("node", ["", "[plan] Think about the migration, and whether it is idempotent to rerun."])
def test_a_lost_prohibition_is_enough_for_a_refusal(draft, node):
    outcome, calls = run(f"{draft} {PROHIBITION}", FULL, f"{NODES}\n{node}")
    assert "Do not rerun the migration" in calls[1].prompt.removeprefix(calls[0].prompt)
    assert "Do not rerun the migration" in outcome.text


@pytest.mark.parametrize(
    "node", ["[risk] The migration is not idempotent, so never rerun it.", f"[fact] {PROHIBITION}"]
)
def test_a_prohibition_in_other_words_passes(draft, node):
    assert len(run(f"{draft} {PROHIBITION}", FULL, f"{NODES}\n{node}")[1]) == 1


def test_a_preset_may_drop_what_it_likes(draft):
    outcome, calls = run(f"{draft} {PROHIBITION}", CUSTOM, "Rerun the migration.")
    assert (outcome.text, len(calls)) == ("Rerun the migration.", 1)


def test_an_answer_that_turns_a_prohibition_round_is_never_used(draft):
    outcome, calls = run(f"{draft} {PROHIBITION}", FULL, "[decision] Rerun the migration; it is idempotent.")
    assert (outcome.status, outcome.reason) == ("kept", "reversed")
    assert PROHIBITION in calls[1].prompt.removeprefix(calls[0].prompt)


@pytest.mark.parametrize(
    ("thinking", "faithful", "opposite"),
    [
        ("So expired tokens aren't the cause.", "Token expiry is not the cause.", "Expired tokens are the cause."),
        ("The cache is warm on Monday.", "On Monday the cache is warm.", "The cache is not warm on Monday."),
        ("We must never push to main.", "Avoid pushing to main.", "Push to main."),
        ("The row has no index.", "The row lacks an index.", "The row has an index."),
        ("Maybe the disk is full. The disk is not full.", "The disk may be full.", "The disk is full."),
        (
            "The bug is in the test, not in the app.",
            "The bug is in the test.",
            "The bug is in the app, not in the test.",
        ),
        ("这个路径不存在。", "路径缺失。", "这个路径存在。"),
        ("不要重启数据库。", "禁止重启数据库。", "重启数据库。"),
        ("缓存已经生效。", "不过缓存生效了。", "缓存没有生效。"),
    ],
)
def test_a_dropped_or_added_negation_is_found_and_another_wording_is_not(thinking, faithful, opposite):
    assert reversed_sentence(thinking, faithful) is None
    assert reversed_sentence(thinking, opposite) == split(thinking)[-1]


def test_a_good_pick_is_used_at_once_and_in_source_order(draft):
    outcome, (call,) = run(draft, PICK, ", ".join(reversed(PICKED.split(", "))))
    assert f"[4] {split(draft)[3]}" in call.prompt
    assert holds_key_facts(outcome.text)
    places = [draft.index(line) for line in outcome.text.split("\n")]
    assert places == sorted(places)


def test_picking_everything_keeps_no_narration_and_stays_within_the_budget(draft):
    outcome, calls = run(draft, PICK, f"1-{len(split(draft))}")
    assert (len(calls), "Let me" in outcome.text, "Hmm" in outcome.text) == (1, False, False)
    assert len(outcome.text) <= 1.1 * max(PICK.keep * len(draft), len(distill(draft)) + 1)


def test_a_poor_pick_is_told_the_numbers_that_it_missed(draft):
    outcome, (first, retry) = run(draft, PICK, "1, 2, 3")
    assert "24" in retry.prompt.removeprefix(first.prompt)
    assert (outcome.status, outcome.reason) == ("kept", "incomplete")


@pytest.mark.slow
@given(numbers=st.sets(st.integers(1, 26), min_size=1))
def test_whatever_is_picked_a_prohibition_stays_and_a_guess_keeps_its_retraction(numbers):
    thinking = f"{sample_thinking()} {PROHIBITION}"
    text = run(thinking, PICK, ", ".join(map(str, numbers)))[0].text or thinking
    assert "Do not rerun the migration" in text
    assert "My first thought" not in text or "that can't be it" in text


# Answers that SmolLM2 and SmolLM3 gave: a plan reported as done, echoes of the prompt, and notes on another text.
RECORDED = [
    (
        "The test expectation is outdated. Let me update it to match the new improved message format.",
        "[support] The test expectation has been updated to match the new improved message format.",
        "false-completion",
    ),
    ("", "[decision] Start afresh. Now shorten the key lines into exactly 4 notes, one to a line.", "degenerate"),
    ("", "[rejected] The key lines are too long; they need to be shortened.", "degenerate"),
    ("", "<log>\n[1] Okay, so the autodoc.py", "ungrounded"),
    (
        "",
        "[support] The lock is never released.\n[decision] Release it in a finally block.\n"
        "[rejected] The disk is not full.",
        "incomplete",
    ),
]


@pytest.mark.parametrize(("ending", "answer", "reason"), RECORDED)
def test_answers_recorded_from_a_small_model_are_refused(draft, ending, answer, reason):
    outcome, _ = run(f"{draft} {ending}", FULL, answer)
    assert outcome.events[0].reason == reason
    assert outcome.text is None or (holds_key_facts(outcome.text) and "finally block" not in outcome.text)
