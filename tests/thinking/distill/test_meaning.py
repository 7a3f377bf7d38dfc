"""distill never changes a meaning, at any `keep`. Each test runs on thinking that is generated from a seed."""

import random
from dataclasses import dataclass

import pytest

from pith.base.shipped_files import sample_thinking
from pith.thinking.distill.distill import distill
from pith.thinking.strategies import DEFAULT_KEEP

KEEPS = (0.05, 0.2, 0.33, DEFAULT_KEEP, 0.9)
SEEDS = range(40)


@dataclass
class Language:
    space: str
    filler: list[str]
    findings: list[str]
    guesses: list[str]
    steps: list[str]
    retractions: list[str]  # The words that retract stand in angle brackets.
    named_retractions: list[str]
    prohibitions: list[str]
    list_headers: list[str]
    items: list[str]
    errors: list[str]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


ENGLISH = Language(
    space=" ",
    filler=lines("""
        Okay, let me think about this.
        Hmm, let me look at it more carefully.
        Right, I think I have the picture.
        Let me go ahead with it."""),
    findings=lines("""
        The worker gives up after 30 seconds, but the warehouse needs 45 seconds to answer.
        The fix is to raise the timeout to 90 seconds.
        Every failing run had a slow query, so the pooled connection is dead.
        The real cause is that the scheduler starts two workers.
        Retrying the whole export is too costly, since it repeats 40 minutes of queries."""),
    guesses=lines("""
        Maybe it is {}.
        Is it {}?
        {}?
        The cause is {}.
        I suspect {}, because it changed last week.
        Let me check whether {} is behind it.
        Let me look at the {} settings.
        I'll restart {} to fix it.
        It could be {}. The lookups are slow at night."""),
    steps=["", "", "Let me check.", "Hmm.", "Let me think again. Okay."],
    retractions=lines("""
        Actually, no, <that's wrong>.
        <No.>
        <Nope>, the timings are normal.
        Wait, <that can't be it>.
        Hmm, <that is not right>.
        <Scratch that>.
        <I was wrong>.
        <On second thought>, the timings are normal.
        That turned out <to be false>.
        But <no, it isn't>.
        I checked the graphs, and <that's not the case>.
        <Not that either>.
        <False alarm>.
        The logs <contradict this>.
        <Turns out it isn't>.
        Oh wait, <I misread> the graph."""),
    named_retractions=["So {} is not the cause.", "That rules out {}.", "It has nothing to do with {}."],
    prohibitions=lines("""
        The user said not to touch {}.
        I must not edit {}.
        Do not change {}.
        Never delete {}.
        No changes to {}.
        It is important that we do not touch {}.
        Okay, so we can't modify {}.
        {} is off limits.
        {} should not be changed.
        I'm not allowed to open {}.
        They wrote "don't commit {}" earlier.
        The user doesn't want me to rename {}."""),
    list_headers=lines("""
        The user said not to touch these files:
        Constraints:
        **Requirements:**
        ## Rules
        There are some restrictions here.
        Okay, let me keep in mind:
        The solution must:"""),
    items=["{}", "keep {} as it is", "`{}` stays on Python 3.9, and the old flags stay. It is read by CI."],
    errors=lines("""
        The traceback ends in {file}:{line} with {name}, always at night.
        It raises {name}. That happens in {file} at line {line}.
        Let me look at {file}:{line}, where the {name} comes from.
        Looking at the log, I see {name}, and it points to line {line} of {file}.
        File "{file}", line {line}, in send\\n    conn.write(part)\\n{name}: stream closed
        The build fails: {name}.\\nat {file}({line},7)
        The output is:\\n```\\n{file}:{line}: {name}\\n```\\n"""),
)
CHINESE = Language(
    space="",
    filler=["嗯，让我想想。", "好的，让我再看看。", "让我先整理一下思路。"],
    findings=lines("""
        后端的超时是 5 秒，而网关会把空闲连接保留 60 秒，所以连接会失效。
        更好的办法是把后端的超时调到 75 秒。
        根本原因是调度器同时启动了两个任务。
        上游端口是8443，不是443。"""),
    guesses=[
        "可能是 {} 的问题。",
        "会不会是 {}？",
        "原因是 {} 配置有误。",
        "我怀疑是 {}，因为上周刚改过。",
        "让我重启 {}。",
    ],
    steps=["", "", "让我看看。", "嗯。"],
    retractions=lines("""
        <不对>。
        等等，<不对>，耗时是正常的。
        哦，<我搞错了>。
        不，<不是这样>。
        这个猜测<不成立>。
        其实<不是。>
        应该<不是这个原因>。
        算了，这条路<行不通>。
        <不對>，我看錯了。"""),
    named_retractions=["所以不是 {} 的问题。", "可以排除 {}。", "这和 {} 无关。"],
    prohibitions=["用户说不要修改 {}。", "禁止删除 {}。", "千万别动 {}。", "我不能直接改 {}。", "{} 不得提交。"],
    list_headers=["用户说不要动这些文件：", "约束条件：", "有以下几点要求：", "必须满足："],
    items=["{}", "{} 保持不变", "{} 要兼容旧版本，旧的参数也要保留。"],
    errors=["报错在 {file}:{line}，是 {name}。", "抛出了 {name}。位置是 {file} 第 {line} 行。"],
)
FILES = ["config/prod.yaml", "db/schema.sql", "src/auth/keys.py", *(f"lib/part{n}.go" for n in range(30))]


def results(language, rng, passage):
    """What each `keep` leaves of thinking that has the passage among findings and filler."""
    parts = [*rng.sample(language.findings, 3), *rng.choices(language.filler, k=5)]
    rng.shuffle(parts)
    parts.insert(rng.randrange(len(parts) + 1), passage)
    text = "".join(part + rng.choice([language.space, "\n", "\n\n"]) for part in parts)
    if rng.random() < 0.2:
        text = text.replace("'", "’").replace("\n", "\r\n")
    return [(distill(text, keep).replace("’", "'"), text) for keep in KEEPS]


def cases(choices):
    """Each choice in turn, with a seeded source of chance."""
    return [(choices[seed % len(choices)], random.Random(seed)) for seed in SEEDS]


@pytest.fixture(params=[ENGLISH, CHINESE], ids=["English", "Chinese"])
def language(request):
    return request.param


def test_a_retraction_and_its_guess_stay_or_go_together(language):
    outcomes = set()
    for marked, rng in cases(language.retractions):
        retraction, verdict = marked.replace("<", "").replace(">", ""), marked.partition("<")[2].partition(">")[0]
        parts = rng.choice(language.guesses).format("DNS"), rng.choice(language.steps), retraction
        for result, text in results(language, rng, language.space.join(filter(None, parts))):
            retracted = verdict in result
            if retracted or "DNS" in result:
                assert "DNS" in result, text
                assert retracted or "look at the DNS" in text, text
            outcomes.add(retracted)
    assert outcomes == {True, False}


def test_a_guess_comes_with_the_later_sentence_that_rules_it_out(language):
    for retraction, rng in cases(language.named_retractions):
        guess = rng.choice([each for each in language.guesses if not each.startswith(("Let me look", "I'll", "让我"))])
        parts = guess.format("DNS"), *rng.sample(language.findings, 2), retraction.format("DNS")
        for result, text in results(language, rng, "\n".join(parts)):
            assert "DNS" not in result or retraction.format("DNS")[3:-1] in result, text


def test_a_prohibition_stays(language):
    for prohibition, rng in cases(language.prohibitions):
        sentence = prohibition.format(rng.choice(FILES))
        for result, text in results(language, rng, sentence):
            assert sentence.removeprefix("Okay, so ").removeprefix("我") in result, text


def test_a_list_of_constraints_stays_whole(language):
    for header, rng in cases(language.list_headers):
        items = [rng.choice(language.items).format(file) for file in rng.sample(FILES, rng.choice([2, 3, 5, 30]))]
        marker, gap = rng.choice(["- ", "* ", "{}. ", "  {}) "]), rng.choice(["\n", "\n\n"])
        listed = gap.join(marker.format(number) + item for number, item in enumerate(items, 1))
        for result, text in results(language, rng, f"\n{header}{gap}{listed}\n\n"):
            assert all(item in " ".join(result.split()) for item in items), text
            assert header[-10:] in result, text


@pytest.mark.parametrize(
    "passage",
    [
        "The constraints are: Python 3.9 only; one process; the same flags.",
        "Constraints: Python 3.9 only. One process. The same flags.",
        "The rules:\nPython 3.9 only\none process\nthe same flags",
        "There are three constraints. First, Python 3.9 only. Second, one process. Third, the same flags.",
        "Notes:\n- It must run on Python 3.9\n- Never start more than one process\n- the same flags",
        "1. Read the code\n2. Constraints:\n   - Python 3.9\n     - one process\n   - the same flags\n3. Write it",
    ],
)
def test_constraints_stay_however_they_are_listed(passage):
    for result, text in results(ENGLISH, random.Random(0), f"\n\n{passage}\n\n"):
        assert all(item in result.lower() for item in ("python 3.9", "one process", "the same flags")), text


def test_a_list_of_constraints_ends_where_the_prose_goes_on():
    text = f"Do not touch:\n- a.py\n- b.py\n\n Let me look at the rest. Let me go ahead. {ENGLISH.findings[3]}"
    assert distill(text) == f"Do not touch:\n- a.py\n- b.py\n{ENGLISH.findings[3]}"


def test_an_error_stays_with_its_file_line_and_name(language):
    for error, rng in cases(language.errors):
        name = rng.choice(["KeyError", "NullPointerException", "ECONNRESET", "TS2345"])
        literals = {"file": rng.choice(FILES), "line": str(rng.randrange(100, 999)), "name": name}
        for result, text in results(language, rng, "\n" + error.format(**literals).replace("\\n", "\n")):
            assert all(literal in result for literal in literals.values()), text


def test_an_error_with_no_name_stays_with_its_place():
    for result, text in results(ENGLISH, random.Random(0), "\npanic: index out of range\nat cmd/main.go:42\n"):
        assert "index out of range\nat cmd/main.go:42" in result, text


def test_the_sample_keeps_its_error():
    for keep in KEEPS:
        assert "exporter/upload.py:142 with ConnectionResetError" in distill(sample_thinking(), keep)


def test_a_repeated_prohibition_or_error_is_kept_once():
    result = distill("Do not edit db/schema.sql. It fails with KeyError in app.py:12. " * 50)
    assert (result.count("schema.sql"), result.count("KeyError")) == (1, 1)


def test_the_result_opens_with_the_start_of_a_sentence():
    openers = lines("""
        Okay, so the port is 8443 and never 443.
        Looking at the log, the real cause is a stale lock.
        I read the file, but the real problem is the missing index.
        Let me use a queue instead of the global lock.
        I ran it twice; the bug is that nothing closes the socket.
        What I found:\\n- the real cause is a stale lock""")
    for opener, rng in cases(openers):
        text = " ".join([*rng.choices(ENGLISH.filler, k=3), opener.replace("\\n", "\n"), *ENGLISH.findings[:2]])
        for keep in KEEPS:
            result = distill(text, keep)
            assert result[0].isupper(), result
            assert f". {result[:6]}" in f". {text}", result
