import random
from itertools import islice, pairwise, repeat

import pytest

from pith.results import history
from pith.results.markers import short_id
from pith.results.plan import PlanOptions, SentText, plan
from tests.results.support import (
    FEWER_NUMBERS,
    FREE_FOLD,
    GAP,
    TIDY,
    edit,
    idle,
    is_note,
    messages,
    numbered,
    play,
    read,
    restored,
    sent,
    source,
)

LOG = "".join(f"ok {n} - case {n}\n" for n in range(200))
CHECK = ("bash", {"command": "make check"}, LOG)


def test_a_second_read_shows_what_changed_and_refers_to_the_rest():
    changed = source("a").replace("width * 15 ", "width * 51 ")
    first, second = sent([read("a"), edit("a"), read("a", changed)])[::2]
    assert first == source("a")
    assert "width * 51 " in second
    named = "same as those that follow the line above in the previous result of read(src/a.py)"
    assert [gap[1].partition(", ")[2] for gap in GAP.finditer(second)] == [named] * 2
    assert restored(second, changed) == changed


def test_lines_are_recognised_under_other_numbers():
    shown = sent([read("a", numbered(source("a"))), ("bash", {"command": "cat a.py"}, "# New\n" + source("a"))])[1]
    assert "same as lines 2-150 in the previous result of read(src/a.py)." in shown
    assert len(shown) < 300


def test_a_change_of_spacing_is_no_repeat():
    assert sent([read("a"), read("b", source("a").replace("    ", "\t"))])[1] == source("a").replace("    ", "\t")


def test_a_programs_own_first_column_is_compared_too():
    def table(shift):
        return "".join(f"{n + shift * (20 <= n < 30):6}\tcustomer_{n} of the northern region\n" for n in range(60))

    shown = sent([("bash", {"command": "./a"}, table(0)), ("bash", {"command": "./b"}, table(500))])[1]
    assert all(f"{n + 500}\tcustomer_{n} " in shown for n in range(20, 30))
    assert GAP.search(shown)


@pytest.mark.parametrize("is_applied", [True, False])
def test_a_read_after_an_edit_shows_the_lines_whether_or_not_they_changed(is_applied):
    old, new = "    check(scaled, 'a', 15)", "    check(scaled, 'a', 51)"
    change = ("edit", {"path": "src/a.py", "old_text": old, "new_text": new}, "Done.")
    shown = sent([read("a"), change, read("a", source("a").replace(old, new if is_applied else old))])[2]
    assert (new in shown, old in shown, len(GAP.findall(shown))) == (is_applied, not is_applied, 2)


def test_a_change_that_a_command_undid_is_shown():
    changed = source("a").replace("width * 15 ", "width * 51 ")
    assert "width * 15 " in sent([read("a"), *idle(3), read("a", changed), *idle(3), read("a")])[-1]


def test_a_reference_tells_parallel_sources_apart_and_never_names_one_amid_its_likes():
    shown = [sent([read("a"), read("b"), read("live", source(name))])[2] for name in "ab"]
    assert ["read(src/a.py)" in shown[0], "read(src/b.py)" in shown[1]] == [True, True]
    versions = [read("x", source(name)) for name in "abc"]
    shown = [sent([*versions, read("live", source(name))])[3] for name in "abc"]
    assert ("the first result" in shown[0], shown[1], "the previous result" in shown[2]) == (True, source("b"), True)


def test_a_failure_and_the_end_of_output_stay_even_where_the_context_shows_them():
    text = source("a") + "error: no luck\n" + source("b") + "3 lost\n"
    shown = sent([("bash", {"command": "./a"}, text), ("bash", {"command": "./b"}, text)])[1]
    assert ("\nerror: no luck\n" in shown, shown.endswith("\n3 lost\n"), len(GAP.findall(shown))) == (True, True, 2)


def test_a_stub_that_points_at_a_folded_read_says_how_to_fetch_it():
    shown = sent([read("a"), *idle(60), read("a", "Unchanged since the last read.")], FREE_FOLD)[-1]
    assert shown.endswith(f"is folded. pith_recall id={short_id(source('a'))}]")


def test_a_call_that_is_repeated_right_after_a_cut_comes_whole_but_not_much_later():
    assert sent([CHECK, CHECK])[1] == LOG
    assert GAP.search(sent([CHECK, *idle(3), CHECK])[-1])


def test_a_call_that_is_repeated_after_its_fold_comes_whole():
    report = ("bash", {"command": "./report"}, source("a") + LOG * 2)
    texts = sent([report, *idle(8), report], FREE_FOLD)
    assert (is_note(texts[0]), texts[-1]) == (True, report[2])


def test_a_result_that_was_sent_before_the_planner_saw_it_is_not_tidied():
    assert plan(messages([CHECK, *idle(1)]), {}, TIDY).tidy == []


@pytest.mark.parametrize("may_fold", [True, False])
def test_a_reference_is_undone_when_the_agent_drops_its_source(may_fold):
    recorded = {change.key: change.sent for change in plan(messages([read("a")] * 2), {}, TIDY).tidy}
    cleared = messages([read("a", "[cleared]"), read("a"), *idle(1)])
    changes = plan(cleared, recorded, TIDY._replace(may_fold=may_fold)).tidy
    assert [change.sent.text for change in changes] == [None]


def random_steps(dice, count=70):
    def step():
        name, first = dice.choice("abcdefgh"), dice.randrange(0, 250, 5)
        part = "\n".join(source(name, 60).split("\n")[first : first + dice.choice([20, 60, 300])])
        shown = ("bash", {"command": f"./show {first}"}, part)
        return dice.choice([read(name, numbered(part, start=first + 1)), shown, edit(name), CHECK, "Go on.", *idle(1)])

    return [read("z"), *(step() for _ in range(count))]


def rebuilt(record, original, context):
    """Rebuild a result's lines from what was sent, its gaps, and the lines that earlier results show.

    A line that a named rule took is None. Each line comes as its number and its text.
    """
    text, is_thinned = FEWER_NUMBERS.subn("", record.text or original)
    gaps, lines = list(record.gaps), []
    for line in text.split("\n"):
        if line.startswith("[pith: "):
            gap = gaps.pop(0)
            assert gap.start == len(lines) + 1
            shown = context.get(gap.source, [])[gap.source_start - 1 :] if gap.source else repeat(None)
            taken = list(islice(shown, gap.end - gap.start + 1))
            assert all(taken) if gap.source else "passing tests" in gap.what
            number = lines[-1][0] if lines else None
            lines += [one and (number and number + at, one[1]) for at, one in enumerate(taken, 1)]
        else:
            number, bare = split(line)
            lines.append((number or (lines[-1][0] + 1 if is_thinned else None), bare))
    return lines


def split(line):
    number, tab, text = line.partition("\t")
    return (int(number), text) if tab else (None, line)


def shown_by(record, original):
    """Give the lines of an original that the model can see, and None for the others."""
    hidden = {line for gap in record.gaps for line in range(gap.start, gap.end + 1)}
    lines = [None if at in hidden else split(line) for at, line in enumerate(original.split("\n"), 1)]
    assert all(line[1] in (record.text or original) for line in lines if line)
    return lines


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_in_any_session_each_original_can_be_rebuilt_even_after_steps_are_dropped(seed):
    dice = random.Random(seed)
    terms = [TIDY, FREE_FOLD, PlanOptions("fold", "tool"), PlanOptions("fold", "tool", hit=0, window=9000)][seed % 4]
    everything, history, recorded, references = messages(random_steps(dice)), [], {}, 0
    for end in range(3, len(everything) + 1, 2):
        if len(history) > 9 and dice.random() < 0.15:
            at = dice.randrange(1, len(history) - 2, 2)
            del history[at : dice.choice([at + 2, len(history)])]
        history += everything[end - 2 if history else 0 : end]
        made = plan(history, recorded, terms)
        recorded |= {change.key: change.sent for change in made.tidy + made.fold}
        context = {}
        for key, _, block in made.results:
            record = recorded.setdefault(key, SentText())
            if not record.folded:
                lines = rebuilt(record, block.text, context)
                assert all(new in (None, split(old)) for new, old in zip(lines, block.text.split("\n"), strict=True))
            references += len(record.references)
            context[key] = shown_by(record, block.text)
    assert references


@pytest.mark.parametrize("seed", range(8))
def test_in_any_session_the_prefix_holds_between_folds(seed):
    terms = [TIDY, FREE_FOLD, PlanOptions("fold", "tool"), PlanOptions("fold", "tool", hit=0, window=9000)][seed % 4]
    requests = play(random_steps(random.Random(seed)), terms)
    assert any(made.fold for made, _ in requests) == (terms is not TIDY)
    for (_, before), (made, texts) in pairwise(requests):
        moved = {one.key for one, old, new in zip(made.results, before, texts, strict=False) if old != new}
        assert moved == {change.key for change in made.fold}


def test_each_result_is_read_once_however_long_the_session(monkeypatch):
    counted = []
    monkeypatch.setattr(history, "tokens", lambda text: counted.append(len(text)) or len(text) // 4)
    steps = [read(f"file{n}") for n in range(60)]
    play(steps, PlanOptions("fold", "tool"))
    assert sum(counted) < 1.5 * sum(len(step[2]) for step in steps)
