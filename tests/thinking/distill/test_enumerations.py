"""A plan or an enumeration is kept whole or not at all, and steps still to do stay, under distill and pick alike."""

import random
from dataclasses import replace

import pytest

from pith.text.sentences import split
from pith.thinking.distill.clauses import clauses
from pith.thinking.distill.distill import distill
from pith.thinking.strategies import BUILT_IN
from tests.thinking.distill.test_meaning import CHINESE, ENGLISH, results
from tests.thinking.test_engine import run

PICK = replace(BUILT_IN["pick"], min_chars=1)
STEPS = {
    "en": ("restore the constant", "add a comment in calls.py, since the real cause is hidden", "update the docs"),
    "zh": ("恢复原来的常量", "在 calls.py 里加注释，因为根本原因不明显", "更新文档"),
}
FINDINGS = {
    "en": ("the logo is blue", "the real cause is that the lock is not released", "the footer has a date"),
    "zh": ("标志是蓝色的", "根本原因是锁没有释放，不是超时的问题", "页脚带有日期"),
}
HEADERS = {
    "en": (["There are three things left to do.", "My plan:", "Okay."], ["I noticed three things.", "Notes:"]),
    "zh": (["还有三件事要做。", "计划如下：", "好的。"], ["我注意到三点。", "观察："]),
}
LAYOUTS = {
    "en": [
        "\n1. {}\n2. {}\n3. {}",
        "\n\n1) {}.\n\n2) {}.\n\n3) {}.",
        "\n- {}\n- {}\n- {}",
        "\n  * {}\n    as it stands\n  * {}\n  * {}",
        "\n- {}\n  - {}\n- {}",
        "\n- [ ] {}\n- [ ] {}\n- [ ] {}",
        "\n• {}\n• {}\n• {}",
        "\n– {}\n– {}\n– {}",
        "\ni. {}\nii. {}\niii. {}",
        "\na. {}\nb. {}\nc. {}",
        "\n1. {}\n\nHmm, let me think.\n\n2. {}\n\nRight.\n\n3. {}",
        "\n**1. {}**\n\n**2. {}**\n\n**3. {}**",
        " 1. {}. 2. {}. 3. {}.",
        " 1) {}, 2) {}, and then 3) {}.",
        " (1) {}; (2) {}; (3) {}.",
        " (a) {}. (b) {}. (c) {}.",
        " First, {}. Second, {}. Third, {}.",
        " Firstly, {}. That is quick. Secondly, {}. Lastly, {}.",
        " First {}, then {}, and finally {}.",
        " First, {}. Then {}. After that, {}.",
        " One, {}. Two, {}. Three, {}.",
        "\n\nFirst, {}. That is quick.\n\nNext, {}.\n\nFinally, {}.",
        "\n\nFirst, {}.\n\nHmm. Okay. I see. Right.\n\nSecond, {}.\n\nHmm. Okay. I see. Right.\n\nFinally, {}.",
        " Step 1: {}. Step 2: {}. Step 3: {}.",
        "\nStep 1. {}.\nStep 2. {}.\nStep 3. {}.",
        "\n\n### Step 1\n{}.\n\n### Step 2\n{}.\n\n### Step 3\n{}.",
        "\n\n**Step one:**\n\n{}.\n\n**Step two:**\n\n{}.\n\n**Step three:**\n\n{}.",
        " The first is this: {}. The second is this: {}. The third is this: {}.",
    ],
    "zh": [
        "\n1. {}\n2. {}\n3. {}",
        "\n1、{}\n2、{}\n3、{}",
        "\n一、{}\n二、{}\n三、{}",
        "\n- {}\n- {}\n- {}",
        "第一，{}。第二，{}。第三，{}。",
        "\n\n第一步：{}。\n\n第二步：{}。\n\n第三步：{}。",
        "\n步骤1：{}\n步骤2：{}\n步骤3：{}",
        "首先，{}。其次，{}。最后，{}。",
        "首先{}，然后{}，最后{}。",
        "先{}，再{}，接着{}。",
        "一是{}；二是{}；三是{}。",
        "（1）{}；（2）{}；（3）{}。",
        "①{}。②{}。③{}。",
    ],
}
LANGUAGES = {"en": ENGLISH, "zh": CHINESE}
CASES = [(name, layout) for name, layouts in LAYOUTS.items() for layout in layouts]


def rewrites(name, passage):
    """What distill at each `keep`, and pick for some choices of a model, leave of thinking with the passage."""
    rng = random.Random(passage)
    distilled = results(LANGUAGES[name], rng, f"\n\n{passage}\n\n")
    text = distilled[0][1]
    numbers = range(1, len(split(text)) + 1)
    answers = [", ".join(map(str, rng.sample(numbers, len(numbers) * share // 4))) for share in (2, 3, 4)]
    picked = [run(text, PICK, answer)[0].text for answer in answers]
    assert any(picked)
    return [result for result, _ in distilled] + [result for result in picked if result]


@pytest.mark.parametrize(("name", "layout"), CASES)
@pytest.mark.slow
def test_every_step_of_a_plan_stays(name, layout):
    # Only a header can show that "The first is this: ..." is a step.
    for header in HEADERS[name][0][: 2 if "is this" in layout else 3]:
        for result in rewrites(name, header + layout.format(*STEPS[name])):
            assert all(step in result for step in STEPS[name]), result


@pytest.mark.parametrize(("name", "layout"), CASES)
@pytest.mark.slow
def test_an_enumeration_stays_whole_or_not_at_all(name, layout):
    kept = []
    for header in HEADERS[name][1]:
        for result in rewrites(name, header + layout.format(*FINDINGS[name])):
            kept.append({item in result for item in FINDINGS[name]})
            assert len(kept[-1]) == 1, result
    assert {True} in kept


@pytest.mark.parametrize(
    ("name", "passage"),
    [
        ("en", "I still need to update the changelog."),
        ("en", "TODO: bump the version."),
        ("en", "What remains is the changelog, and then the tag."),
        ("en", "After that I'll tag the release."),
        ("en", "I'll restore the constant. Then add a comment. Finally, tag the release."),
        ("en", "I need to restore the constant, then add a comment, and then tag the release."),
        ("en", "The plan is to restore the constant, add a comment, and then tag the release."),
        ("en", "Remaining:\n- the changelog\n- the tag"),
        ("en", "My plan:\nrestore the constant\nadd a comment\ntag the release"),
        ("en", "Plan: restore the constant; add a comment; tag the release."),
        ("en", "I need to do two things: (1) the changelog; (2) the tag."),
        ("zh", "还需要更新文档，并且补上测试。"),
        ("zh", "接下来要恢复常量，加上注释，更新文档。"),
    ],
)
def test_steps_still_to_do_stay_without_labels_too(name, passage):
    for result in rewrites(name, passage):
        assert passage in result.replace("\r", "").replace("’", "'")


@pytest.mark.parametrize(
    "passage",
    [
        "The options:\n1. Add a lock\n2. Use a queue",
        "Steps to reproduce:\n1. Open the page\n2. Delete a row",
        "What I did:\n1. Added a lock\n2. Updated the docs",
        "The steps I have finished:\n- [x] Add a lock\n- [x] Update the docs",
        "Let me look at the file.",
    ],
)
def test_options_reports_and_narration_are_no_steps_to_do(passage):
    assert not any(clause.pending for clause in clauses(passage))


def test_numbers_that_end_sentences_are_no_enumeration():
    assert all(clause.listed is None for clause in clauses("The count was 1. Now it is 2. It should be 3. Odd."))


def test_a_long_list_of_findings_is_not_lost_for_its_length():
    items = [
        f"- The real cause in {name}{other}.py is not the lock" for name in "abcdefghijkl" for other in "mnopqrstuv"
    ]
    assert distill("\n".join(["Okay, let me think.", *items])).split("\n")[-120:] == items


def test_a_repeated_plan_stays_once():
    assert distill("My plan:\n1. Add a lock\n2. Run the tests\n\n" * 30).count("Add a lock") == 1


def test_plans_that_differ_only_in_their_code_both_stay():
    text = "".join(f"My plan:\n1. Edit `{name}.py`\n2. Run the tests\n\n" for name in "ab") + " ".join(ENGLISH.findings)
    assert "`b.py`" in distill(text, 0.05)


def test_a_series_in_one_sentence_stays_whole():
    series = (
        "The logo is blue on all pages, the footer has a date, and the real cause is that the lock is not released."
    )
    kept = [(series[:16] in result, series[-20:] in result) for result in rewrites("en", series)]
    assert set(kept) - {(False, False)} == {(True, True)}


def test_a_plan_among_other_thoughts():
    plan = (
        "There are three things left to do. First, restore the constant. Second, add a comment in calls.py. "
        "Third, update docs/results.md, where the table says three steps."
    )
    rest = "Hmm, I considered making the constant configurable. That would change a public type, so I will not do it."
    result = distill(f"Let me think about the plan for the rest. {plan} {rest} Let me look at the proxy next.")
    assert result.split("\n")[0] == plan
    assert "Let me" not in result
