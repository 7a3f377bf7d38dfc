import pytest

from pith.results.plan import PlanOptions, plan
from tests.results.support import FREE_FOLD, GAP, TIDY, edit, idle, is_note, messages, play, read, sent, source

REPORT = ("bash", {"command": "./report"}, source("report"))
READS = [read(f"file{n}") for n in range(60)]
DEAR = PlanOptions("fold", "tool", hit=0.001)


def is_folded(steps, terms=FREE_FOLD):
    return is_note(sent(steps, terms)[0])


def test_output_is_folded_sooner_than_a_file():
    assert (is_folded([REPORT, *idle(2)]), is_folded([REPORT, *idle(6)])) == (False, True)
    assert (is_folded([read("a"), *idle(20)]), is_folded([read("a"), *idle(50)])) == (False, True)


def test_the_records_of_an_mcp_server_stay_longer_than_a_search():
    folded = [is_folded([(tool, {"query": "a"}, REPORT[2]), *idle(9)]) for tool in ("search", "mcp__tracker__search")]
    assert folded == [True, False]


def test_a_diff_is_folded_sooner_than_a_file():
    diff = "@@ -1,150 +1,150 @@\n" + source("a").replace("\n", "\n+")
    assert is_folded([("bash", {"command": "git diff src/a.py"}, diff), *idle(14)])


@pytest.mark.parametrize("use", [edit("a"), ("sh", {"cmd": "sed -n 1p src/a.py"}, "def")])
def test_a_file_stays_for_as_long_as_the_agent_works_on_it(use):
    assert not is_folded([read("a"), *[use, *idle(9)] * 8])


def test_a_file_with_no_extension_is_spared_too():
    change = ("edit", {"path": "/app/Makefile", "new": "b"}, "Done.")
    assert not is_folded([("sh", {"cmd": "cat Makefile"}, source("a")), *[change, *idle(9)] * 5])


def test_a_file_goes_sooner_once_it_is_edited_or_the_user_moves_on_or_if_it_is_large():
    assert is_folded([read("a"), edit("a"), *idle(20)])
    assert is_folded([read("a"), *idle(10), "Next.", *idle(10), "Next."])
    assert is_folded([read("a", source("a", 900)), *idle(26)])


@pytest.mark.parametrize(
    ("tool", "start"),
    [
        *((tool, "") for tool in ("pith_recall", "Skill", "ask_user", "request_user_input")),
        ("mcp__forms__collect", "The user answered: never on production.\n"),
        ("load", "---\nname: release\ndescription: How to release\n---\n"),
    ],
)
def test_what_was_recalled_and_instructions_are_never_folded(tool, start):
    assert not is_folded([(tool, {"name": "a"}, start + source("a")), *idle(50)], FREE_FOLD._replace(window=100))


@pytest.mark.parametrize("change", [{"mode": "tidy"}, {"recall": None}, {"may_fold": False}])
def test_nothing_is_folded_by_tidy_or_without_a_way_back_or_for_a_bound_model(change):
    assert not is_folded([REPORT, *idle(9)], FREE_FOLD._replace(expired=True, window=100, **change))


def test_the_cheaper_a_cache_hit_the_later_the_first_fold():
    def first_fold(hit):
        requests = play(READS, PlanOptions("fold", "tool", hit=hit))
        return next((step for step, (made, _) in enumerate(requests) if made.reason == "pays"), len(READS))

    assert first_fold(1) < first_fold(0.2) < first_fold(0.001) == len(READS)


def test_a_fold_stops_short_of_a_small_result_that_would_cost_much_of_the_cache():
    write = ("write", {"path": "b.py", "content": source("b", 200)}, "Written.")
    large = ("bash", {"command": "./large"}, source("large", 300))
    texts = sent([REPORT, write, large, *idle(20)], TIDY, last=PlanOptions("fold", "tool"))
    assert (is_note(texts[0]), is_note(texts[2])) == (False, True)


def test_a_fold_beyond_the_look_back_counts_the_whole_cache_as_lost():
    write = ("write", {"path": "b.py", "content": source("b", 600)}, "Written.")
    steps = [write, ("bash", {"command": "./large"}, source("large", 300)), *idle(12)]
    folded = [is_note(sent(steps, TIDY, last=PlanOptions("fold", "tool", look_back=far))[1]) for far in (None, 80, 20)]
    assert folded == [True, True, False]


def test_an_expired_cache_folds_all_that_is_ripe_whatever_the_prices():
    made, texts = play(READS, DEAR, last=DEAR._replace(expired=True))[-1]
    assert (made.reason, all(map(is_note, texts[:20])), any(map(is_note, texts[-20:]))) == ("expired", True, False)


def test_near_the_window_even_recent_results_go_in_few_batches_and_the_newest_stay():
    requests = play(READS, DEAR._replace(window=30_000))
    assert max(sum(map(len, texts)) for _, texts in requests) < sum(len(step[2]) for step in READS) / 2
    assert {made.reason for made, _ in requests} == {None, "window"}
    assert sum(bool(made.fold) for made, _ in requests) < len(requests) / 4
    assert not any(is_note(text) for _, texts in requests for text in texts[-3:])


def test_tool_definitions_count_towards_the_window():
    terms = DEAR._replace(window=100_000)
    assert plan(messages(READS[:9]), {}, terms).reason is None
    assert plan(messages(READS[:9]), {}, terms._replace(fixed_tokens=70_000)).reason == "window"


def test_a_result_stays_while_another_refers_to_it_and_then_both_go():
    steps = [REPORT, read("copy", REPORT[2] + source("more"))]
    first, second = sent([*steps, *idle(12)], FREE_FOLD)[:2]
    assert (first, bool(GAP.search(second))) == (REPORT[2], True)
    assert all(map(is_note, sent([*steps, *idle(55)], FREE_FOLD)[:2]))


def test_a_files_note_keeps_the_lines_that_another_result_refers_to():
    part = "\n".join(source("a", 90).split("\n")[50:79])
    steps = [read("a", source("a", 90)), *idle(15), read("b", part), *idle(30)]
    texts = sent(steps, FREE_FOLD)
    assert (is_note(texts[0]), part.rpartition("\n")[0] in texts[0], bool(GAP.search(texts[16]))) == (True, True, True)


def test_the_same_request_gets_the_same_plan():
    first, second = (plan(messages(READS), {}, FREE_FOLD) for _ in range(2))
    assert first.fold == second.fold != []
