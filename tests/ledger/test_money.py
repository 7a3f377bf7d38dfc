"""Tokens and money, from the client's event to /v1/stats."""

import itertools
import random

import pytest

from pith.ledger.compaction import compact
from tests.support.ledger import DAY, event, put

IDS = itertools.count()
SONNET = "claude-sonnet-4-5"
# 100,000 tokens, of which 90,000 are cached. Pith removed 20,000 from the cached part and 2,000 from the rest.
USAGE = {"input": 100_000, "cached": 90_000, "written": 10_000, "output": 1000}
TIDIED = {"sent": 100_000, "resultsRemoved": 22_000, "shared": 90_000, "sharedUnshortened": 110_000}
COST = (90_000 * 0.3 + 10_000 * 3.75 + 1000 * 15) / 1e6
SAVED = (20_000 * 0.3 + 2000 * 3.75) / 1e6


def report(api, clock="12:00:00", **fields):
    told = {"code": "request", "id": str(next(IDS)), "t": f"{DAY}T{clock}Z", "sessionId": "s1", "model": SONNET}
    told |= {"providerUsage": USAGE, "tokens": TIDIED, **fields}
    api.ok("POST", "/v1/events", {"events": [told]})
    return told


def stats(api, **query):
    return api.ok("GET", "/v1/stats", **query)


def test_spend_is_measured_and_a_repeated_report_counts_once(either_store, api):
    told = report(api)
    for _ in range(2):
        found = stats(api)
        assert (found["money"]["requests"], found["money"]["usage"], found["dryRun"]) == (1, USAGE, None)
        assert (found["money"]["cost"], found["money"]["saved"]) == pytest.approx((COST, SAVED))
        assert (found["days"][0]["cost"], found["days"][0]["saved"]) == pytest.approx((COST, SAVED))
        assert found["totals"]["usage"] == {"inputTokens": 0, "outputTokens": 0}
        compact(api.service.objects)
        api.ok("POST", "/v1/events", {"events": [told]})
    assert found["summary"] == [
        "Sent 1 request: 100,000 input tokens (90% cached) and 1,000 output tokens.",
        "That cost $0.080 at list prices.",
        "Pith saved an estimated 22,000 input tokens (18%) and $0.013 (15% of the bill).",
    ]


def test_fewer_tokens_at_a_higher_bill_are_shown_as_a_loss(api):
    # DeepSeek would have read the whole answer from its cache. Half of it is now a miss.
    facts = {"sent": 9500, "thinkingRemoved": 500, "shared": 9000, "sharedUnshortened": 9000, "answerUnshortened": 1000}
    report(api, "02:00:00", model="deepseek-flash", providerUsage={"input": 9500, "cached": 9000}, tokens=facts)
    found = stats(api)
    assert (found["money"]["tokensSaved"], found["money"]["cacheLost"]) == (500, 500)
    assert found["money"]["saved"] == pytest.approx((1000 * 0.006 - 500 * 0.3) / 1e6)
    assert "500 input tokens (5.0%), but lost $0.00014" in found["summary"][2]


@pytest.mark.parametrize(("model", "saved"), [("deepseek-flash", 500), ("glm-5.3", 0), ("gpt-5.6", 0)])
def test_thinking_that_the_provider_discards_saves_nothing(api, model, saved):
    facts = {"sent": 100_000, "thinkingRemoved": 500, "shared": 90_000, "sharedUnshortened": 90_400}
    report(api, model=model, tokens=facts, countsAllThinking=True)
    money = stats(api)["money"]
    assert (money["tokensSaved"], bool(money["saved"])) == (saved, bool(saved))


def test_the_rewriter_is_paid_out_of_the_saving(api):
    report(api)
    call = {"usage": {"inputTokens": 5000, "outputTokens": 1000}, "sessionId": "s1"}
    put(api.service.objects, [event("thinking-rewritten", model=name, **call) for name in (SONNET, "my-own")])
    found = stats(api)
    assert (found["money"]["rewriterCost"], found["money"]["saved"]) == pytest.approx((0.03, SAVED - 0.03))
    assert [one["saved"] for one in found["money"]["models"]] == pytest.approx([SAVED])
    assert "but lost $0.017" in found["summary"][2]
    assert "not counting the rewriter's 6,000 tokens" in found["summary"][2]


def test_compacted_sums_keep_the_hour_and_the_tier_of_each_request(api):
    for clock in ("03:59:59", "04:00:00"):
        report(api, clock, model="deepseek-flash", providerUsage={"input": 1_000_000}, tokens={})
    report(api, providerUsage={"input": 200_000}, tokens={"sent": 200_000, "resultsRemoved": 1000})
    compact(api.service.objects)
    flash, sonnet = stats(api)["money"]["models"]
    assert flash["cost"] == pytest.approx(0.3 + 0.15)
    assert (sonnet["cost"], sonnet["costUnshortened"]) == pytest.approx((0.2 * 3, 0.201 * 6))


def test_a_model_with_no_price_shows_tokens_only(api):
    report(api, model="my-own", estimated=True)
    found = stats(api)
    assert [found["money"][name] for name in ("cost", "saved", "tokensSaved")] == [None, None, 22_000]
    assert "$" not in " ".join(found["summary"])
    assert found["summary"][0].endswith("The provider reported no usage, so that is an estimate.")
    report(api)
    found = stats(api)
    assert found["money"]["cost"] == pytest.approx(COST)
    assert "not counting 1 request with no known price (my-own)" in found["summary"][1]


def test_a_dry_run_shows_what_would_have_been_saved(api):
    report(api, dryRun=True, providerUsage={"input": 122_000, "cached": 110_000, "written": 12_000, "output": 1000})
    found = stats(api)
    assert found["money"] is None
    assert (found["dryRun"]["cost"], found["dryRun"]["saved"]) == pytest.approx((COST + SAVED, SAVED))
    assert found["summary"][2].startswith("Dry run: Pith would have saved an estimated 22,000")
    (step,) = api.ok("GET", "/v1/sessions/s1/steps")["items"]
    assert (step["context"], step["contextUnshortened"], step["cost"]) == (100_000, 122_000, pytest.approx(COST))


def test_the_summary_says_why_nothing_was_shortened(api, draft):
    report(api, tokens={"sent": 100_000})
    api.rewrite(draft, strategy="off")
    assert stats(api)["summary"][2] == "Nothing was shortened. The strategy is off."


@pytest.mark.parametrize(
    ("fields", "reasons"),
    [
        ({}, []),
        ({"tokens": {"sent": 100_000}}, ["nothing-seen"]),
        ({"tokens": {"reason": "bound-history"}}, ["bound-history"]),
        ({"tokens": {"reason": "results-off"}, "dryRun": True}, ["results-off"]),
        ({"tokens": TIDIED | {"recalled": 500, "recallRequest": True}}, ["recalls", "cache-lost"]),
        ({"tokens": TIDIED | {"resultsRemoved": 1000, "sharedUnshortened": 101_000, "moved": True}}, ["cache-lost"]),
    ],
)
def test_the_reply_says_why_nothing_was_saved(api, fields, reasons):
    report(api, **fields)
    compact(api.service.objects)
    why = stats(api)["whyNoSaving"]
    assert [one["reason"] for one in why] == reasons
    assert not any(one["detail"].startswith("The reason was") for one in why)


def test_blocks_that_hold_a_secret_are_counted(api, pith):
    report(api)
    put(api.service.objects, [event("block-skipped", reason="secret", index=index) for index in range(3)])
    assert stats(api)["secrets"] == 3
    assert "Blocks left alone because they hold a secret: 3." in pith("stats").out


def test_every_breakdown_adds_up_to_its_total(api):
    dice = random.Random(1)
    for number in range(120):
        removed = {name: dice.randrange(9000) for name in ("thinkingRemoved", "resultsRemoved", "recalled")}
        facts = TIDIED | removed | {"sent": dice.randrange(80_000, 120_000), "recallRequest": number % 14 == 0}
        model = SONNET if number % 2 else f"my-own-{number}"
        report(api, t=f"2026-01-{10 + number % 3}T12:00Z", model=model, tokens=facts)
    call = {"usage": {"inputTokens": 5000, "outputTokens": 1000}, "model": SONNET}
    put(api.service.objects, [event("thinking-rewritten", t="2026-01-20T12:00:00.000Z", **call)])
    found = stats(api)
    money, models = found["money"], found["money"]["models"]
    assert (len(models), models[-1]["model"]) == (50, "(others)")
    for one in (money, *models):
        assert one["thinkingRemoved"] + one["resultsRemoved"] - one["recalled"] - one["resent"] == one["tokensSaved"]
        assert bool(one["resent"]) == bool(one["recalls"])
    for name in ("requests", "tokensSaved", "thinkingRemoved", "resultsRemoved", "resent", "cacheLost", "cost"):
        assert sum(one[name] or 0 for one in models) == pytest.approx(money[name])
    assert sum(one["saved"] or 0 for one in models) - money["rewriterCost"] == pytest.approx(money["saved"])
    for name in ("requests", "tokensSaved", "cost", "saved"):
        assert sum(one[name] or 0 for one in found["days"]) == pytest.approx(money[name])


def test_a_write_for_an_hour_costs_twice_the_input_with_and_without_pith(api):
    report(api, providerUsage=USAGE | {"writtenHour": 10_000})
    compact(api.service.objects)
    money = stats(api)["money"]
    assert money["usage"]["writtenHour"] == 10_000
    assert (money["cost"], money["saved"]) == pytest.approx((COST + 10_000 * 2.25e-6, SAVED + 2000 * 2.25e-6))


def test_a_compaction_is_billed_at_its_own_size_and_is_no_part_of_the_context(api):
    report(api, providerUsage={"input": 23_000, "compaction": {"input": 180_000, "output": 3000}}, tokens={})
    money = stats(api)["money"]
    assert (money["requests"], money["usage"]["input"], money["saved"]) == (1, 203_000, 0)
    assert money["cost"] == pytest.approx((203_000 * 3 + 3000 * 15) / 1e6)
    (step,) = api.ok("GET", "/v1/sessions/s1/steps")["items"]
    assert (step["context"], step["contextUnshortened"], step["cost"]) == (23_000, 23_000, money["cost"])


def test_one_run_is_chosen_by_its_sessions_and_its_start(api):
    for session, clock in (("a", "08:00:00"), ("a", "12:00:00"), ("b", "12:00:01"), ("other", "12:00:02")):
        report(api, clock, sessionId=session)
    compact(api.service.objects)
    assert stats(api, sessionId="a,b", since=f"{DAY}T11:00Z")["money"]["requests"] == 2


def test_a_sessions_steps_show_its_context_and_its_folds(api):
    report(api, "12:00:00")
    report(api, "12:00:01", folded=True)
    report(api, "12:00:02", tokens=TIDIED | {"recalled": 500, "recallRequest": True})
    report(api, "12:00:03", sessionId="other")
    steps = api.ok("GET", "/v1/sessions/s1/steps")["items"][::-1]
    assert [(one["context"], one["contextUnshortened"], one["folded"], one["recall"]) for one in steps] == [
        (100_000, 122_000, False, False),
        (100_000, 122_000, True, False),
        (100_000, 121_500, False, True),
    ]
    assert sum(one["cost"] for one in steps) == pytest.approx(stats(api, sessionId="s1")["money"]["cost"])


def test_tool_results_are_counted_apart_and_a_fold_adds_only_its_further_saving(api):
    result = {"kind": "tool_result", "charsIn": 1000}
    rows = [
        event("block-replaced", charsIn=500, charsOut=200),
        event("block-replaced", charsOut=600, **result),
        event("block-replaced", charsOut=50, charsBefore=600, folded=True, **result),
    ]
    put(api.service.objects, rows)
    totals = stats(api)["totals"]
    kinds = (totals, totals["thinking"], totals["results"])
    assert [(one["blocks"], one["charsIn"], one["charsSaved"]) for one in kinds] == [
        (2, 1500, 1250),
        (1, 500, 300),
        (1, 1000, 950),
    ]
    assert totals["results"]["folded"] == 1


def test_a_frequent_failure_is_counted_in_full_and_hides_no_other(api):
    rows = [event("block-failed", "09:00:00.000", reason="deadline")]
    rows += [event("block-failed", index=index, reason="rewriter-failed", code="http-429") for index in range(30)]
    rows += [event("block-replaced", "13:00:00.000", reason="ungrounded"), event("block-kept", reason="not-shorter")]
    put(api.service.objects, rows[:20])
    compact(api.service.objects)
    put(api.service.objects, rows[20:])
    causes = stats(api)["causes"]
    assert [(one["reason"], one["count"], one["fallback"]) for one in causes] == [
        ("ungrounded", 1, True),
        ("rewriter-failed", 30, False),
        ("deadline", 1, False),
    ]
    assert causes[1]["cause"] == "rewriter-rate-limit"
    assert "set fallback" not in causes[0]["detail"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"t": "yesterday"}, "t: must be"), ({"providerUsage": {"input": -1}}, "providerUsage.input"), ({"id": ""}, "id")],
)
def test_a_bad_report_names_its_field(api, fields, named):
    with pytest.raises(AssertionError, match=f"request.{named}"):
        report(api, **fields)
