import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from pith.base.ids import digest
from pith.schema.events import Event
from tests.support.console import press, report_request, send_result
from tests.support.model_server import error

pytestmark = pytest.mark.browser


def replaced(days_ago, chars_in, chars_out):
    at = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    about = {"session_id": "old", "block_id": digest(at), "strategy": "custom", "status": "replaced"}
    return Event(event="block-replaced", t=at, chars_in=chars_in, chars_out=chars_out, **about)


def test_an_idle_or_switched_off_service_says_so(console, api):
    page = console.open("overview")
    expect(page.get_by_text("No agent used Pith in this period")).to_be_visible()
    expect(page.get_by_text("switched off")).to_have_count(0)
    api.configure(enabled=False)
    press(page, "Refresh")
    expect(page.get_by_text("Pith is switched off")).to_be_visible()


def test_the_chart_draws_each_day_to_scale_and_a_loss_below_zero(console, service):
    for event in (replaced(1, 4000, 1000), replaced(3, 2000, 3000), replaced(40, 900, 400)):
        service.ledger.write([event])
    page = console.open("overview")
    expect(page.locator(".figure").first).to_have_text("2,000")
    expect(page.locator(".day")).to_have_count(31)
    saved, lost = (page.locator(f".day .{kind}").bounding_box() for kind in ("saved", "lost"))
    assert saved["height"] == pytest.approx(3 * lost["height"], abs=1)
    assert lost["y"] == pytest.approx(saved["y"] + saved["height"], abs=1)

    expect(page.locator(".readout")).to_contain_text("3,000 of 4,000")
    for _ in range(2):
        page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("1,000 characters added to 2,000")

    page.get_by_label("Period").select_option("90")
    expect(page.locator(".figure").first).to_have_text("2,500")
    page.reload()
    expect(page.get_by_label("Period")).to_have_value("90")
    expect(page.locator(".figure").first).to_have_text("2,500")


def test_outcomes_and_failures_name_their_cause_and_fix(console, api, model, draft):
    model.script(error(401, "bad key"))
    for ending in "ab":
        api.rewrite(draft + ending, strategy="pick")
    api.rewrite("short")
    reply = api.rewrite(draft)
    page = console.open("overview")
    saved = f"{reply['charsIn'] - reply['charsOut']:,}"
    expect(page.locator(".figure").first).to_have_text(saved)
    rows = page.locator(".outcomes tbody tr")
    assert rows.filter(has_text="pick").locator(".number").all_inner_texts()[:4] == ["0", "0", "0", "2"]
    assert rows.filter(has_text="distill").locator(".number").all_inner_texts()[:4] == ["1", "0", "1", "0"]
    page.locator("summary", has_text="Why blocks were not replaced").click()
    expect(page.get_by_text("shorter than the strategy's minChars")).to_be_visible()

    failure = page.locator(".failures li")
    expect(failure.locator("strong")).to_have_text("The rewriter's provider refused the key.")
    for part in ("Check PITH_REWRITER_KEY", "2 times", "http-401"):
        expect(failure).to_contain_text(part)
    press(page, "中文")
    expect(failure.locator("strong")).to_have_text("改写器的服务商拒绝了密钥。")
    failure.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("s1")


def test_one_cause_is_one_entry_that_names_each_strategy(console, api, model, draft):
    model.script(error(401, "bad key"))
    for strategy in ("pick", "iot-full"):
        api.rewrite(draft, strategy=strategy)
    failure = console.open("overview").locator(".failures li")
    expect(failure).to_have_count(1)
    assert set(failure.locator(".tag").all_inner_texts()) == {"rewriter-failed", "http-401", "pick", "iot-full"}


def test_a_refusal_of_rewrites_is_shown_as_a_failure(console, api, draft):
    api.rewrite(draft)
    api.ok("POST", "/v1/events", {"events": [{"code": "provider-refused", "sessionId": "s1"}]})
    expect(console.open("overview").locator(".failures strong")).to_contain_text("The provider refused")


def test_the_empty_overview_has_a_command_to_copy(console):
    page = console.open("overview", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "pith wrap -- opencode"
    # It needs no variable of the shell, and gives the agent the way back without which nothing is cut.
    expect(page.locator(".command code").last).to_have_text(re.compile(r"^[^$]* --results fold --recall shell$"))


def test_the_last_seven_days_are_those_of_pith_stats(console, service, pith):
    for event in (replaced(6.99, 4000, 1000), replaced(7.01, 900, 400)):
        service.ledger.write([event])
    page = console.open("overview?days=7")
    assert json.loads(pith("stats", "--since", "7d", "--json").out)["totals"]["charsSaved"] == 3000
    expect(page.locator(".figure").first).to_have_text("3,000")
    expect(page.locator(".day .saved")).to_have_count(1)


def test_a_flood_of_one_failure_is_counted_and_hides_no_other_cause(console, api, model, draft):
    at_once = {"x-should-retry": "false"}
    others = {
        "refused the key": error(401, "Authentication Fails, Your api key is invalid", "invalid_request_error"),
        "no credit left": error(402, "Insufficient Balance", "invalid_request_error"),
        "no such model": error(400, "Model Not Exist", "invalid_request_error"),
        "failed or is overloaded": error(500, "oops", headers=at_once),
    }
    for number, reply in enumerate([*others.values(), *[error(429, "slow down", headers=at_once)] * 30]):
        model.script(reply)
        api.rewrite(f"{draft} {number}", strategy="pick")
    model.script("no numbers at all")
    api.rewrite(draft, strategy="pick")
    api.configure(fallback="distill")
    api.rewrite(f"{draft} again", strategy="pick")
    entries = console.open("overview").locator(".failures li")
    expect(entries.filter(has_text="rate limit was reached")).to_contain_text("30 times")
    for cause in others:
        expect(entries.filter(has_text=cause)).to_have_count(1)
    stood_in, kept = entries.filter(has_text="not a list of sentence numbers").locator("p").all_inner_texts()
    assert stood_in == "distill stood in. Try a stronger rewriter."
    assert kept == "Try a stronger rewriter, or set fallback to distill."


def lead(page):
    """The label, basis, figure and hint of each tile of tokens and money."""
    page.locator(".lead").first.wait_for()
    return [" ".join(text.split()) for text in page.locator(".lead .tile").all_inner_texts()]


def test_the_overview_leads_with_measured_spend_and_the_estimated_saving(console, api, draft):
    for _ in range(20):
        report_request(api)
    api.rewrite(draft)
    send_result(api, fold=True)
    page = console.open("overview")
    assert lead(page) == [
        "Spent measured $1.59 20 requests, at list prices",
        "Saved estimate ≈ $0.27 15% of $1.86 without Pith",
        "Input tokens measured 2,000,000 90% cached; 20,000 output",
        "Input tokens saved estimate ≈ 440,000 18% of 2,440,000 without Pith",
    ]
    expect(page.locator(".figure").first).to_have_text("$1.59")
    expect(page.locator(".readout")).to_contain_text("$1.59 spent, and an estimated $0.27 saved")
    page.get_by_label("Unit").select_option("tokens")
    expect(page.locator(".readout")).to_contain_text("an estimated 440,000 tokens saved")
    rows = [row.locator("th, td").all_inner_texts()[:4] for row in page.locator(".kinds tbody tr").all()]
    assert rows == [["Tool results", "1", "1", "1"], ["Thinking", "1", "1", "\N{EN DASH}"]]


def test_a_large_figure_stays_on_one_line_on_a_phone(console, api):
    report_request(api, providerUsage={"input": 90_000_000}, tokens={"sent": 90_000_000, "resultsRemoved": 80_000_000})
    figures = console.open("overview", viewport={"width": 340, "height": 800}).locator(".lead .figure")
    expect(figures).to_have_count(4)
    boxes = figures.evaluate_all("(all) => all.map((one) => [one.clientHeight, one.scrollWidth - one.clientWidth])")
    assert boxes == [[boxes[0][0], 0]] * 4


def test_a_loss_is_shown_as_a_loss_even_when_tokens_are_saved(console, api):
    facts = {"sent": 100_000, "resultsRemoved": 1000, "shared": 90_000, "sharedUnshortened": 91_000, "moved": True}
    report_request(api, providerUsage={"input": 100_000, "written": 100_000}, tokens=facts, folded=True)
    saved = api.ok("GET", "/v1/stats")["money"]["saved"]
    page = console.open("overview")
    assert lead(page)[1].startswith(f"Lost estimate ≈ ${-saved:.2f} ")
    assert lead(page)[3].startswith("Input tokens saved estimate ≈ 1,000 ")
    expect(page.locator(".lead .tile").nth(1)).to_have_attribute("data-tone", "bad")
    expect(page.locator(".day .lost")).to_have_count(1)


def test_a_model_with_no_price_shows_tokens_only(console, api):
    report_request(api, model="my-own-model", estimated=True)
    page = console.open("overview")
    assert [text.split(" estimate ")[0] for text in lead(page)] == ["Input tokens", "Input tokens saved"]
    expect(page.get_by_text("No price is known for my-own-model")).to_be_visible()
    expect(page.get_by_text("reported no usage for one request")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("$")


def test_a_dry_run_shows_what_would_have_been_saved(console, api):
    report_request(api, dryRun=True)
    labels = [text.split(" estimate ")[0] for text in lead(console.open("overview"))[1::2]]
    assert labels == ["Would have saved", "Tokens it would have saved"]


@pytest.mark.parametrize("name", ["overview", "sessions/s1"])
def test_a_failure_stands_above_the_savings_and_leads_to_its_fix(console, api, model, draft, name):
    report_request(api)
    api.rewrite(draft)
    model.script(error(401, "bad key"))
    api.rewrite(f"{draft} More.", strategy="pick")
    page = console.open(name)
    warning = page.get_by_role("alert")
    expect(warning).to_contain_text("The rewriter's provider refused the key.")
    assert warning.bounding_box()["y"] < page.locator(".lead").bounding_box()["y"]
    press(warning, "Show the fixes")
    expect(page.get_by_text("Check PITH_REWRITER_KEY")).to_be_in_viewport()


def test_refresh_keeps_the_charts_unit_and_what_was_opened(console, api):
    report_request(api)
    page = console.open("overview")
    page.get_by_label("Unit").select_option("tokens")
    for summary in ("By model", "As a table"):
        page.get_by_text(summary).click()
    expect(page.get_by_role("table")).to_have_count(2)
    report_request(api)
    press(page, "Refresh")
    expect(page.locator(".readout")).to_contain_text("44,000 tokens saved")
    expect(page.get_by_role("table")).to_have_count(2)


def test_the_parts_of_the_saving_add_up_to_its_tile(console, api):
    report_request(api)
    report_request(api, tokens={"sent": 100_000, "resultsRemoved": 22_000, "recalled": 500, "recallRequest": True})
    page = console.open("overview")
    page.get_by_text("By model").click()
    *parts, total = (int(text.replace(",", "")) for text in page.locator(".sum dt").all_inner_texts())
    assert sum(parts) == total < 0
    assert lead(page)[3].startswith(f"Input tokens added estimate ≈ {-total:,} ")
    expect(page.locator(".notice")).to_contain_text("The agent recalled text that had been cut")


@pytest.mark.parametrize(
    ("reason", "english", "chinese"),
    [("results-off", "Add --results fold", "功能未开启"), ("no-recall", "pith_recall", "无法取回")],
)
def test_both_pages_say_why_nothing_was_saved(console, api, reason, english, chinese):
    report_request(api, tokens={"sent": 100_000, "reason": reason})
    expect(console.open("overview").locator(".notice")).to_contain_text(english)
    expect(console.open("sessions/s1", locale="zh-CN").locator(".notice")).to_contain_text(chinese)
