import pytest
from playwright.sync_api import expect

from tests.support.console import press
from tests.support.life import Life, day, event

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"


def test_with_no_life_the_page_says_how_to_start_and_then_makes_today_once(console, api):
    page = console.open("life")
    expect(page.locator(".command")).to_contain_text("pith life init --who")
    life = Life(api).start()
    page.reload()
    expect(page.get_by_text("This world has no days yet.")).to_be_visible()
    press(page, "Make today")
    expect(page.get_by_text("Today has been made.")).to_be_visible()
    expect(page.locator(".timeline h3")).to_have_text(
        [one["title"] for one in life.advance(None)["document"]["events"]]
    )
    press(page, "Make today")
    expect(page.get_by_text("Today exists already.")).to_be_visible()


def test_the_timeline_shows_dice_reactions_and_what_caused_what(console, api):
    life = Life(api).start()
    life.put(day(event(title=MARKUP, type="odd", react={"action": MARKUP}), {"id": "broken"}))
    made = life.advance("2026-03-15", seed=1)["document"]
    for date in range(16, 22):
        life.advance(f"2026-03-{date}")
    Life(api, "other").put(day(event("elsewhere")))
    page = console.open("life")
    expect(page.locator(".timeline")).to_have_count(7)
    effect, cause = (page.locator(f'[data-event="{key}"]') for key in ("260315/evt-260315-w1", "260314/e1"))
    expect(effect).to_contain_text(f"luck {made['dice']['events'][0]['luck']}, importance")
    expect(
        page.get_by_text(f"The dice gave {made['dice']['count']} events · seed 1 · told by the deck")
    ).to_be_visible()

    effect.get_by_role("link", name=MARKUP).click()
    expect(cause.locator("mark")).to_have_text(MARKUP)
    expect(page.get_by_text("(broken): title is missing")).to_be_visible()
    page.get_by_role("link", name="Go to the latest days").click()
    expect(page.locator(".timeline")).to_have_count(7)
    press(page, "Show more")
    cause.get_by_role("link", name=made["events"][0]["title"]).click()
    expect(effect).to_be_focused()

    press(page, "中文")
    expect(effect).to_contain_text("起因")
    page.get_by_label("工作区").select_option("other")
    expect(page.locator(".timeline h3")).to_have_text(["Title elsewhere"])
    expect(page.get_by_role("button", name="生成今天")).to_have_count(0)


def test_links_land_on_their_event_and_back_stays_on_the_page(console, api):
    life = Life(api).start()
    life.put(day(*(event(f"e{n}", f"2026-03-14T0{n}:00:00+08:00") for n in range(9))))
    life.react("e8", action="Ask")
    for date in range(15, 22):
        life.advance(f"2026-03-{date}")
    page = console.open("life")
    effect, cause = (page.locator(f'[data-event="{key}"]') for key in ("260315/evt-260315-w1", "260314/e8"))
    effect.get_by_role("link", name="Title e8").click()
    expect(cause).to_be_focused()
    expect(cause).to_be_in_viewport()

    press(page, "Make today")
    expect(page.get_by_role("link", name="Go to the latest days")).to_have_count(0)
    press(page, "Show more")
    effect.get_by_role("link", name="Title e8").click()
    page.go_back()
    expect(effect).to_be_in_viewport()


def test_the_page_remembers_its_workspace_and_names_an_unknown_one(console, api):
    Life(api).start()
    Life(api, "other").put(day(event("elsewhere")))
    page = console.open("life/other")
    expect(page.locator(".timeline h3")).to_have_text(["Title elsewhere"])
    for name in ("Overview", "Life"):
        page.locator(".top nav").get_by_role("link", name=name).click()
    expect(page.locator(".timeline h3")).to_have_text(["Title elsewhere"])
    page.evaluate("location.hash = '#/life/typo'")
    expect(page.get_by_text("There is no workspace called typo.")).to_be_visible()


def test_the_world_card_is_as_of_the_newest_day_and_faults_name_their_fix(console, api):
    closing = event(thread={"title": "Old matter", "step": "closes"}, react={"action": "Write a long letter home"})
    teller = {"by": "deck", "fault": "the model call failed: timeout"}
    made = {"engine": "pith", "teller": teller, "dice": {"count": 1, "draw": 1, "events": []}}
    Life(api).start().put(day(closing, **made, state={"threads": [{"title": "Old matter", "steps": 3}]}))
    api.ok("PATCH", "/v1/settings", {"life": {"enabled": False}})
    page = console.open("life")
    expect(page.locator("h3:text('Open threads') + *")).to_have_text("None")
    expect(page.get_by_text("The service cannot see this world's folder.")).to_be_visible()
    press(page, "Make today")
    expect(page.get_by_text("while “Run the simulated life” is switched off")).to_be_visible()
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.locator("dd:has(mark)").bounding_box()["width"] > 200
    press(page, "中文")
    expect(page.get_by_text("调用模型失败（timeout）。请运行 pith doctor")).to_be_visible()
