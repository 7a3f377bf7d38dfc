"""Following a fold, a marker or a word to its originals."""

import pytest
from playwright.sync_api import expect

from tests.support.console import LOG, press, report_request, send_result, settled

pytestmark = pytest.mark.browser


def result(api, name, tool, **fields):
    return send_result(api, text=f"{LOG}{name}", tool=tool, callId=name, **fields)


@pytest.fixture
def folded(api):
    """Request 1 tidies "first", request 3 folds it, and request 4 folds "second", which had been sent whole."""
    result(api, "first", "bash")
    for _ in range(2):
        report_request(api)
    first = result(api, "first", "bash", fold=True)
    report_request(api, folded=True)
    second = result(api, "second", "read_file", fold=True)
    report_request(api, folded=True)
    return [one["blockId"][:12] for one in (first, second)]


def test_each_form_names_its_request_and_a_fold_lists_its_results(console, folded):
    page = console.open("sessions/s1")
    cards = page.get_by_role("article")
    first, second = (cards.filter(has_text=one) for one in folded)
    expect(first.get_by_text("from request")).to_have_text(["from request 1", "from request 3"])
    expect(second.get_by_text("from request")).to_have_text(["from request 4"])
    expect(second).to_contain_text("Sent whole until the fold")
    expect(first).not_to_contain_text("Sent whole")

    page.get_by_role("combobox", name="Kind").select_option(label="Folded in request 3")
    expect(cards.locator("h3")).to_have_text(["Tool result bash"])
    page.reload()
    expect(page.get_by_role("combobox", name="Kind")).to_have_value("3")
    expect(cards.locator("h3")).to_have_text(["Tool result bash"])
    press(page, "中文")
    expect(cards).to_contain_text("自第 3 次请求起")


def test_a_search_finds_a_markers_id_and_a_tools_name(console, folded):
    page = console.open("sessions/s1")
    for query, tool in [(folded[0], "bash"), ("read_file", "read_file")]:
        page.get_by_role("searchbox").fill(query)
        page.keyboard.press("Enter")
        expect(page.locator("article h3 code")).to_have_text([tool])


def test_every_pane_scrolls_to_the_match(console, api):
    text = "".join(f"Then check step {n}.\n" for n in range(200)) + "A zebra.\n" + "Done.\n" * 100
    api.configure(chains={"most": {"ops": [{"op": "head", "chars": len(text) - 50}]}})
    api.rewrite(text, strategy="chain:most")
    page = console.open("sessions/s1?q=zebra", viewport={"width": 1280, "height": 1600})
    settled(page)
    for name in ("Original", "Rewrite"):
        expect(page.get_by_role("group", name=name).locator(".found")).to_be_in_viewport()
