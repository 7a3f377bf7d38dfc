import pytest
from playwright.sync_api import expect

from tests.support.console import go, press, wait_until
from tests.support.drafts import NODES
from tests.support.model_server import error

pytestmark = pytest.mark.browser


def test_strategies_are_compared_with_the_prompt_that_was_really_sent(console, api, model, draft):
    model.script(NODES)
    page = console.open("playground")
    press(page, "Use a sample")
    expect(page.get_by_label("Thinking")).to_have_value(draft)
    page.get_by_label("iot-full").check()
    press(page, "Compare")
    distilled, noded = (page.get_by_role("article", name=name) for name in ("distill", "iot-full"))
    assert distilled.get_by_role("group", name="Rewrite").text_content() == api.rewrite(draft, dryRun=True)["text"]
    expect(noded.get_by_role("group", name="Rewrite")).to_contain_text("retry only the failed part.")
    noded.get_by_text("The exact prompt").click()
    system, *user = [noded.get_by_role("group", name=name).text_content() for name in ("System", "User", "Added")]
    assert [system, " ".join(user)] == [message["content"] for message in model.requests[0].body["messages"]]
    assert api.ok("GET", "/v1/sessions")["items"] == []
    assert api.ok("GET", "/v1/stats")["totals"]["blocks"] == 0


def test_with_no_rewriter_the_prompt_is_still_shown(console, draft):
    page = console.open("playground")
    for text, message in [(" ", "Paste a thinking block first"), ("字" * 350_000, "over the limit of 1 MiB")]:
        page.get_by_label("Thinking").evaluate(
            "(box, text) => { box.value = text; box.dispatchEvent(new Event('input')) }", text
        )
        press(page, "Compare")
        expect(page.get_by_role("alert")).to_contain_text(message)
    page.get_by_label("Thinking").fill(draft)
    page.get_by_label("pick").check()
    page.get_by_label("Thinking").press("Control+Enter")
    result = page.get_by_role("article", name="pick")
    expect(result).to_contain_text("no rewriter is configured")
    result.get_by_text("The exact prompt").click()
    expect(result.get_by_role("group", name="User")).to_contain_text("ConnectionResetError")


def test_the_self_test_is_green_only_where_all_is_well(console, api, model):
    page = console.open("playground")
    verdict = page.get_by_role("region", name="Self-test").locator(".notice")

    def run(message):
        press(page, "Run the self-test")
        expect(verdict).to_contain_text(message)

    run("Passed")
    model.script(error(401, "bad key"))
    run("but a check failed")
    page.get_by_label("Strategy to test").select_option("pick")
    run("http-401")
    page.get_by_label("Thinking").fill("Too short.")
    run("below-min-chars")
    api.configure(enabled=False)
    run("Pith is switched off")
    expect(verdict).to_contain_text("Not passed")


def compare(page, text, *strategies):
    page.get_by_label("Thinking").fill(text)
    for chip in page.locator(".chip:has(:enabled)").all():
        chip.get_by_role("checkbox").set_checked(chip.evaluate("one => one.childNodes[1].data") in strategies)
    press(page, "Compare")


def test_an_op_that_threw_is_named_with_its_error(console, api, draft):
    ops = [{"op": "head", "chars": 300}, {"op": "inline", "use": "code", "code": "throw new Error('no luck')"}]
    api.configure(chains={"mine": {"ops": ops}})
    page = console.open("playground")
    compare(page, draft, "chain:mine")
    page.get_by_label("Strategy to test").select_option("chain:mine")
    press(page, "Run the self-test")
    for result in (page.get_by_role("article"), page.get_by_role("alert")):
        expect(result.locator(".badge")).to_have_text("Op skipped")
        expect(result).to_contain_text("Op 2, inline, was skipped. The op's JavaScript threw")
        expect(result).to_contain_text("no luck")


def test_a_result_is_marked_once_its_strategy_or_the_text_has_changed(console, api, draft):
    page = console.open("playground")
    compare(page, draft, "distill")
    stale, other_text = page.get_by_text("Out of date"), page.get_by_text("for an earlier text")
    expect(page.get_by_role("group", name="Rewrite")).to_be_visible()
    expect(stale).to_be_hidden()
    expect(other_text).to_be_hidden()
    api.configure(strategies={"distill": {"keep": 0.8}})
    go(page, "Settings")
    go(page, "Playground")
    expect(stale).to_be_visible()
    page.get_by_label("Thinking").fill("Another text.")
    expect(other_text).to_be_visible()


def test_slow_strategies_do_not_hold_up_other_pages(console, draft):
    page, held = console.open("playground"), []
    page.route("**/v1/rewrite", lambda route: held.append(route))
    compare(page, draft, "distill", "pick", "iot-compact", "iot-full")
    wait_until(page, lambda: len(held) == 4)
    go(page, "Settings")
    for route in held:
        route.continue_()
    go(page, "Playground")
    expect(page.locator(".results .badge")).to_have_count(4)


def test_the_sample_can_be_undone(console, draft):
    page = console.open("playground")
    box = page.get_by_label("Thinking")
    box.fill("My own text.")
    for _ in range(2):
        with page.expect_response("**/sample.txt"):
            press(page, "Use a sample")
        expect(box).to_have_value(draft)
    press(page, "Bring back my text")
    expect(box).to_have_value("My own text.")


@pytest.mark.parametrize(("locale", "declined"), [("en-US", "declined the task"), ("zh-CN", "拒绝了这项任务")])
def test_a_rewriter_that_only_declines_fails_the_self_test_with_the_reason(console, model, draft, locale, declined):
    model.script("I am sorry, I cannot help with that")
    for text in ("", draft):
        page = console.open("playground", locale=locale)
        page.locator("textarea").fill(text)
        page.locator(".bench select").select_option("iot-full")
        page.locator(".bench button").last.click()
        expect(page.get_by_role("alert")).to_contain_text(declined)
        expect(page.locator(".checks .badge").last).to_have_attribute("data-status", "failed")


def test_a_failed_self_test_says_why_also_where_the_block_was_replaced(console, api):
    api.configure(strategies={"distill": {"keep": 0.05}})
    page = console.open("playground")
    press(page, "Run the self-test")
    expect(page.get_by_role("alert")).to_contain_text("lacks the sample's cause or fix")
    expect(page.get_by_role("alert")).not_to_contain_text("Replaced")


def test_an_empty_answer_fails_the_rewriters_check(console, model):
    model.script("")
    page = console.open("playground")
    press(page, "Run the self-test")
    expect(page.locator(".checks .badge")).to_have_text(["OK", "Failed"])


def test_compare_says_that_pith_completed_an_answer(console, model, draft):
    model.script(NODES)
    page = console.open("playground")
    compare(page, f"{draft} Do not rerun the migration.", "iot-full")
    expect(page.locator(".results .badge")).to_have_text("Completed by Pith")
    expect(page.get_by_role("article")).to_contain_text("added word for word")


def test_a_text_with_a_secret_is_not_tried_and_the_page_says_why(console, api, model, draft):
    api.configure(secretPatterns=["ACME-1234"])
    page = console.open("playground", locale="zh-CN")
    page.locator("textarea").fill(f"{draft} ACME-1234")
    page.get_by_label("pick").check()
    for name in ("比较", "运行自检"):
        page.get_by_role("button", name=name).click()
    for result in (page.get_by_role("article", name="pick"), page.locator(".bench .notice")):
        expect(result).to_contain_text("含有密钥")
    assert model.requests == []
