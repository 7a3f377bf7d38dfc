"""Signing in, languages, themes, the keyboard and narrow screens."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, go, press, report_request, send_result, settled
from tests.support.life import Life

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[3] / ".tools/browser/node_modules/axe-core/axe.min.js"


def test_a_wrong_token_is_refused_and_not_kept(console):
    page = console.tab()
    page.goto(f"{console.server.url}/console/")
    for token, message in [("wrong", "refused this token"), ("令牌", "only ASCII")]:
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(message)
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_token_travels_only_in_a_header_and_only_to_the_service(console, api, draft):
    api.rewrite(draft)
    page, requests = console.tab(), []
    page.context.on("request", lambda request: requests.append(request))
    page.goto(f"{console.server.url}/console#/sessions/s1")
    console.sign_in(page)
    for name in ("Overview", "Sessions", "Playground", "Settings"):
        go(page, name)
    token = console.server.token
    assert any("/v1/" in request.url for request in requests)
    for request in requests:
        assert request.url.startswith(f"{console.server.url}/")
        assert token not in request.url
        assert request.headers.get("authorization") == (f"Bearer {token}" if "/v1/" in request.url else None)
    assert token not in page.url
    assert page.context.cookies() == []


@pytest.mark.parametrize("lasting", [False, True])
def test_the_token_outlives_the_tab_only_if_asked(console, lasting):
    page = console.tab()
    page.goto(f"{console.server.url}/console")
    page.get_by_label("Stay signed in").set_checked(lasting)
    console.sign_in(page)
    page.reload()
    expect(page.locator("h1")).to_have_text("Overview")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("h1")).to_have_text("Overview" if lasting else "Sign in")
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_first_address_that_serve_prints_opens_the_console(browser, served):
    with Console(browser, served) as console:
        page = console.tab()
        page.goto(served.url)
        console.sign_in(page)
        expect(page.locator("h1")).to_have_text("Overview")


@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.parametrize("leaver", [0, 1])
def test_signing_out_signs_out_every_tab(console, api, draft, lasting, leaver):
    api.rewrite(draft)
    tabs = [console.tab()]
    tabs.append(tabs[0].context.new_page())
    for tab in tabs:
        tab.goto(f"{console.server.url}/console#/sessions/s1")
        if not lasting or tab is tabs[0]:
            tab.get_by_label("Stay signed in").set_checked(lasting)
            console.sign_in(tab)
        expect(tab.get_by_role("group", name="Original")).to_be_visible()
    press(tabs[leaver], "Sign out")
    for tab in tabs:
        expect(tab.locator("h1")).to_have_text("Sign in")
        assert tab.evaluate("sessionStorage.length + localStorage.length") == 0
    expect(tabs[1 - leaver].get_by_text("You signed out in another tab")).to_be_visible()


def test_a_tab_that_missed_the_sign_out_does_not_come_back_with_a_later_sign_in(console):
    away = console.open("overview")
    away.goto(f"{console.server.url}/console/sample.txt")
    other = away.context.new_page()
    other.goto(f"{console.server.url}/console")
    console.sign_in(other)
    press(other, "Sign out")
    console.sign_in(other)
    away.go_back()
    expect(away.locator("h1")).to_have_text("Sign in")


def test_edits_survive_a_token_that_stops_working(console, api):
    page = console.open("settings")
    page.get_by_label("distill keep").fill("0.5")
    page.route("**/v1/settings", lambda route: route.fulfill(status=401, json={"message": "Unauthorized"}), times=1)
    press(page, "Save")
    expect(page.get_by_text("no longer accepted")).to_be_visible()
    console.sign_in(page)
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved")
    assert api.ok("GET", "/v1/settings")["strategies"] == {"distill": {"keep": 0.5}}


def test_a_gateway_error_and_an_unreachable_service_are_named(console):
    page = console.open("overview")
    page.route("**/v1/strategies?*", lambda route: route.fulfill(status=503, json={"message": "Busy"}), times=1)
    go(page, "Playground")
    expect(page.get_by_role("alert")).to_contain_text("HTTP 503")
    press(page, "Try again")
    expect(page.get_by_label("Thinking")).to_be_visible()
    page.context.set_offline(True)
    go(page, "Sessions")
    expect(page.get_by_role("alert")).to_contain_text("The service did not answer")


def test_language_and_theme_follow_the_browser_until_chosen(console):
    def is_dark():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0] < 128")

    page = console.open("settings", locale="zh-CN", color_scheme="dark")
    expect(page.locator("h1")).to_have_text("设置")
    assert is_dark()
    page.get_by_label("distill keep").fill("0.5")
    page.get_by_label("主题").select_option("light")
    press(page, "English")
    expect(page.get_by_role("status")).to_have_text("1 unsaved change")
    press(page, "Discard")
    expect(page.get_by_role("status")).to_have_text("Changes discarded")
    page.reload()
    expect(page.locator("h1")).to_have_text("Settings")
    expect(page.locator("html")).to_have_attribute("lang", "en")
    assert not is_dark()


def test_settings_are_changed_with_the_keyboard_alone(console, api):
    page = console.open("overview")
    expect(page.locator("h1")).to_be_focused()
    # Back over Sign out, the theme and the language, to the last page's link.
    for _ in range(4):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1, name="Settings")).to_be_focused()
    for key in ("Tab", "Space", "Tab", "ArrowDown", "Control+s"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Saved")
    # The form is drawn anew after a save, and the focus stays where it was.
    settled(page)
    expect(page.get_by_label("Default strategy")).to_be_focused()
    assert api.call("GET", "/v1/settings").headers["Pith-Saved"] == "enabled, strategy"
    saved = api.ok("GET", "/v1/settings")
    assert (saved["enabled"], saved["strategy"]) == (False, "distill")


def test_a_first_load_asks_for_few_files_at_once(console):
    page, held, most = console.tab(), [], 0
    page.route("**/console/*", lambda route: held.append(route))
    page.goto(f"{console.server.url}/console", wait_until="commit")
    for _ in range(300):
        page.wait_for_timeout(100)
        if page.get_by_label("Token").count():
            break
        most = max(most, len(held))
        for _ in range(len(held)):
            held.pop(0).continue_()
    expect(page.get_by_label("Token")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    assert 1 < most <= 5  # four, and the icon


@pytest.mark.parametrize(
    ("locale", "scheme", "width"), [("en-US", "light", 1280), ("zh-CN", "dark", 1280), ("en-US", "dark", 320)]
)
def test_every_page_fits_the_screen_and_passes_axe(console, api, draft, locale, scheme, width):
    def audit():
        settled(page)
        page.evaluate("document.querySelectorAll('details').forEach((one) => { one.open = true })")
        page.evaluate(AXE.read_text(encoding="utf-8"))
        found = page.evaluate("axe.run({preload: false})")["violations"]
        assert [(rule["id"], node["html"]) for rule in found for node in rule["nodes"]] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    session = "s" * 128
    api.rewrite(draft + "x" * 300, session)
    api.rewrite(draft, session, strategy="pick")
    for fold in (False, True):
        send_result(api, session, fold=fold)
        report_request(api, session, folded=fold, dryRun=not fold)
    api.ok("POST", "/v1/events", {"events": [{"code": "session", "sessionId": session, "folder": "/f" * 100}]})
    api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": "pick"}, name="n" * 128)
    api.ok("PUT", "/v1/presets", {"name": "p" * 110, "text": "Shorten it."})
    life = Life(api).start(who="w" * 300)
    life.react(life.advance(seed=1)["document"]["events"][0]["id"], action="a" * 300)
    life.advance("2026-03-15", seed=1)
    page = console.tab(locale=locale, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.goto(f"{console.server.url}/console")
    page.locator(".signin").wait_for()
    audit()
    console.sign_in(page)
    audit()
    for name, ready in [
        ("sessions", "td select"),
        (f"sessions/{session}?q=passed", ".steps"),
        ("life", ".timeline mark"),
        ("playground", ".bench"),
    ]:
        page.goto(f"{console.server.url}/console#/{name}")
        page.locator(ready).wait_for()
        audit()
    page.locator("textarea").fill(draft)
    page.locator(".chip", has_text="p" * 110).click()
    page.locator(".primary").click()
    page.locator(".bench button").last.click()
    expect(page.locator(".results .badge")).to_have_count(2)
    audit()
    page.goto(f"{console.server.url}/console#/settings")
    page.get_by_label("distill keep").fill("0.5")
    api.configure(customText="Their text. " * 30)
    page.locator(".savebar .primary").click()
    page.get_by_role("alert").wait_for()
    audit()
