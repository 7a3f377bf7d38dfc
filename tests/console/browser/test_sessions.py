import pytest
from playwright.sync_api import expect

from pith.api.admin.console import FOLDER
from pith.base.ids import safe_id
from pith.schema.events import timestamp
from tests.support.console import (
    LOG,
    answer_dialogs,
    go,
    late_reply,
    lose_reply,
    press,
    report_request,
    send_result,
    settled,
)

pytestmark = pytest.mark.browser

MARKUP = '<img src="icon.svg" onload="document.title = 1"><script>document.title = 1</script> &amp; <b>bold</b>'
KEPT = """async ([original, rewrite]) => {
    const { keptSpans } = await import("./console/spans.js");
    return keptSpans(original, rewrite);
}"""


def bare(texts):
    return "".join("".join(texts).split()).lower()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_block_stands_beside_its_rewrite_with_what_was_kept_marked(console, api, draft, language):
    text = draft if language == "en" else (FOLDER / "sample.zh.txt").read_text(encoding="utf-8")
    reply = api.rewrite(text, "a:b.c")
    assert reply["status"] == "replaced"
    page = console.open("sessions")
    page.get_by_role("link", name="a:b.c").click()
    original, rewrite = (page.get_by_role("group", name=name) for name in ("Original", "Rewrite"))
    assert (original.text_content(), rewrite.text_content()) == (text, reply["text"])
    assert bare(original.locator("mark").all_text_contents()) == bare([reply["text"]])
    left, right = original.bounding_box(), rewrite.bounding_box()
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]


def test_kept_spans(console):
    page = console.open("overview")
    for original, rewrite, spans in [
        ("It fails. Retry it. It fails.", "Retry it.\nIt fails.", [[10, 29]]),
        ("Hmm, so the key is wrong. Okay.", "The key is wrong.", [[8, 25]]),
        ("No.\r\nWell then.", "No.", [[0, 3]]),
        ("We saw the pool is not the cause at all", "[rejected] The pool is not the cause", [[7, 32]]),
        ("the cat sat on the mat", "a dog on the lawn barks", []),
        ("嗯。连接池不是原因。好。", "[反对] 连接池不是原因", [[2, 9]]),
        ("😀 ok. 𠮷 is here.", "𠮷 is here.", [[7, 18]]),
        ("anything", "", []),
        ("a.b::c ok\n" * 100 + "a.b::d FAILED", "[pith: 100 passing tests left out.]\na.b::d FAILED", [[1000, 1013]]),
    ]:
        assert page.evaluate(KEPT, [original, rewrite]) == spans, rewrite
    # The largest block, all of it one repeated line: a search of every place for every line would not end.
    line = "Try the same thing.\n"
    assert page.evaluate(KEPT, [line * 52_000, line * 26_000]) == [[0, len(line) * 26_000 - 1]]


def test_markup_in_thinking_and_in_names_stays_text(console, api):
    name = "<b onclick=x>名"
    api.configure(chains={name: {"ops": [{"op": "head", "chars": len(MARKUP)}]}}, customText=MARKUP)
    api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": f"chain:{name}"}, name=name)
    api.rewrite(f"{MARKUP} and more", agentPreset=name)
    page = console.open("sessions/s1")
    expect(page.get_by_role("group", name="Rewrite")).to_have_text(MARKUP)
    for following in ("Overview", "Playground", "Settings", "Sessions"):
        expect(page.locator("main")).to_contain_text(name)
        assert page.locator("main :is(img, script, b)").count() == 0
        go(page, following)
    refusal = page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }")
    assert refusal == "TypeError"
    assert all("Trusted" in error for error in console.errors)
    console.errors.clear()


def test_the_dropdown_sets_and_clears_a_sessions_strategy(console, api, draft):
    api.rewrite(draft)
    api.ok("PUT", "/v1/presets", {"name": "gone", "text": "Shorten it."})
    page = console.open("sessions")
    dropdown, status = page.get_by_label("Strategy of s1"), page.get_by_role("status").first
    dropdown.select_option("off")
    expect(status).to_have_text("Saved")
    assert api.rewrite(draft + "more")["reason"] == "off"

    api.ok("DELETE", "/v1/presets", name="gone")
    dropdown.select_option("custom:gone.md")
    expect(status).to_contain_text("there is no preset")
    expect(dropdown).to_have_value("off")

    page.get_by_role("link", name="s1").click()
    expect(page.locator("h1")).to_have_text("s1")
    expect(dropdown).to_have_value("off")
    dropdown.select_option("")
    expect(status).to_have_text("Saved")
    assert api.ok("GET", "/v1/sessions/s1/strategy") == {"strategy": None}


def test_sessions_and_blocks_are_paged_and_originals_searched(console, api, draft):
    for number in range(26):
        api.rewrite(draft, f"other{number}")
    for number in range(12):
        api.rewrite(f"{draft} Tag{number}! C++ & more")
    page = console.open("sessions")
    expect(page.locator("tbody tr")).to_have_count(25)
    press(page, "Show more")
    expect(page.locator("tbody tr")).to_have_count(27)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()

    page.get_by_role("link", name="s1").click()
    expect(page.locator(".marked")).to_have_count(10)
    press(page, "Show more")
    expect(page.locator(".marked")).to_have_count(12)
    page.get_by_role("searchbox").fill("tag7! c++ &")
    page.keyboard.press("Enter")
    expect(page.locator(".marked")).to_have_count(1)
    expect(page.locator(".marked")).to_contain_text("Tag7!")
    page.get_by_role("searchbox").fill("zebra")
    press(page, "Search")
    expect(page.get_by_text("No original has all of these words")).to_be_visible()


def name_session(api, name, **facts):
    event = {"code": "session", "sessionId": safe_id(name), "name": name, **facts}
    api.ok("POST", "/v1/events", {"events": [event]})


def test_sessions_are_listed_with_their_facts_and_found_by_any_of_them(console, api, draft):
    report_request(api, "abc-123")
    name_session(api, "abc-123", agent="opencode", folder="/home/me/shop")
    for name in ("team/fix login", "修复登录"):
        api.rewrite(draft, safe_id(name))
    name_session(api, "修复登录")
    api.ok("PUT", "/v1/sessions/only-override/results", {"results": "tidy"})
    api.rewrite(draft, "only-failures", strategy="pick")
    page = console.open("sessions")
    names = page.locator("tbody th a")
    expect(names).to_have_count(5)
    row = page.locator("tbody tr", has_text="abc-123")
    for fact in ("opencode", "/home/me/shop", "$0.080", "$0.01"):
        expect(row).to_contain_text(fact)
    expect(row.locator("time")).to_be_visible()
    for query, found in {
        "SHOP": ["abc-123"],
        "team/fix login": [safe_id("team/fix login")],
        "登录": ["修复登录"],
        "c-12": ["abc-123"],
        "zebra": [],
    }.items():
        page.get_by_role("searchbox").fill(query)
        page.keyboard.press("Enter")
        expect(names).to_have_text(found)

    for typed, title in [
        ("team/fix login", safe_id("team/fix login")),
        ("修复登录", "修复登录"),
        ("100%", "No such session"),
    ]:
        page.goto(f"{console.server.url}/console#/sessions/{typed}")
        expect(page.locator("h1")).to_have_text(title)
    page.goto(f"{console.server.url}/console#/sessions/abc")
    expect(names).to_have_text(["abc-123"])
    expect(page.locator("h1")).to_have_text("No such session")


def test_back_returns_to_the_same_place_in_the_list(console, api):
    for number in range(40):
        api.ok("PUT", f"/v1/sessions/s{number}/strategy", {"strategy": "off"})
    page = console.open("sessions")
    press(page, "Show more")
    link = page.locator("tbody a").nth(35)
    link.scroll_into_view_if_needed()
    before = link.bounding_box()
    link.click()
    expect(page.get_by_role("button", name="Forget")).to_be_visible()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert link.bounding_box() == before


def test_a_search_marks_its_match_and_scrolls_to_it(console, api, draft):
    api.rewrite(draft)
    api.rewrite(f"{draft}\n" + "".join(f"Then check step {n}.\n" for n in range(200)) + "A ZEBRA (striped).")
    page = console.open("sessions/s1")
    box, found = page.get_by_role("searchbox"), page.locator("mark.found")
    with late_reply(page, "**/originals?*") as sent:
        box.fill("nothing has this")
        box.press("Enter")
        sent()
        box.fill("zebra (striped")
        box.press("Enter")
        expect(found.first).to_have_text("ZEBRA")
    expect(found.first).to_be_in_viewport()
    page.reload()
    expect(box).to_have_value("zebra (striped")
    expect(page.get_by_role("article")).to_have_count(1)
    box.fill("")
    expect(page.get_by_role("article")).to_have_count(2)
    expect(found).to_have_count(0)


def test_refresh_shows_a_strategy_that_was_chosen_elsewhere(console, api, draft):
    api.rewrite(draft)
    last_block = api.events("block-replaced")[0]["t"]
    page = console.open("sessions/s1")
    settled(page)
    for label, field, choice in [("Strategy of s1", "strategy", "off"), ("Tool results of s1", "results", "tidy")]:
        lose_reply(page, f"**/sessions/s1/{field}")
        page.get_by_label(label).select_option(choice)
        expect(page.locator(".override", has=page.get_by_label(label)).get_by_role("status")).to_have_text("Saved")
    assert api.ok("GET", "/v1/sessions/s1/results")["results"] == "tidy"
    api.ok("PUT", "/v1/sessions/s1/strategy", {"strategy": "pick"})
    press(page, "Refresh")
    expect(page.get_by_label("Strategy of s1")).to_have_value("pick")
    expect(page.get_by_label("Tool results of s1")).to_have_value("tidy")
    expect(page.get_by_text("Saved", exact=True)).to_have_count(0)
    go(page, "Sessions")
    expect(page.locator("tbody time")).to_have_attribute("datetime", last_block)


def test_a_session_is_forgotten_and_then_says_so(console, api, draft):
    api.rewrite(draft)
    page = console.open("sessions/s1")
    asked = answer_dialogs(page)
    press(page, "Forget")
    expect(page.get_by_text("Forgot s1, and deleted one original.")).to_be_visible()
    assert "deleted for good" in asked[0]
    assert api.ok("GET", "/v1/sessions/s1/originals")["items"] == []
    page.reload()
    expect(page.get_by_text("The session s1 was forgotten")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("skipped")


def test_a_block_says_if_it_was_not_delivered_or_if_distill_stood_in(console, api, model, draft):
    lost = api.rewrite(draft)["blockId"]
    api.ok("POST", "/v1/events", {"events": [{"code": "not-delivered", "sessionId": "s1", "blockId": lost}]})
    model.script("no numbers at all")
    api.configure(fallback="distill")
    stood_in = api.rewrite(f"{draft} More.", strategy="pick")["blockId"]
    cards = console.open("sessions/s1").get_by_role("article")
    expect(cards.filter(has_text=lost[:12]).locator(".badge")).to_have_text("Not delivered")
    card = cards.filter(has_text=stood_in[:12])
    expect(card.locator(".badge")).to_have_text("Fell back")
    expect(card).to_contain_text("distill, in place of pick")
    expect(card).not_to_contain_text("set fallback")


def test_a_tool_result_stands_beside_every_form_that_was_sent(console, api, draft):
    api.rewrite(draft)
    sent = [send_result(api, fold=fold)["text"] for fold in (False, True)]
    page = console.open("sessions/s1")
    expect(page.locator("article h3")).to_have_text(["Tool result bash", "Thinking"])
    result = page.get_by_role("article").first
    shown = [result.get_by_role("group", name=name).text_content() for name in ("Original", "tidied", "folded")]
    assert shown == [LOG, *sent]
    page.get_by_role("combobox", name="Kind").select_option("thinking")
    expect(page.locator("article h3")).to_have_text(["Thinking"])


def test_the_chart_draws_each_request_to_scale_and_marks_the_folds(console, api):
    steps = [(10_000, 0), (40_000, 0), (20_000, 30_000), (30_000, 30_000)]
    for second, (sent, removed) in enumerate(steps):
        facts = {"providerUsage": {"input": sent}, "tokens": {"sent": sent, "resultsRemoved": removed}}
        report_request(api, at=f"{timestamp()[:10]}T00:00:0{second}Z", folded=second == 2, **facts)
    page = console.open("sessions/s1")
    expect(page.locator(".readout")).to_have_text("Request 4: 30,000 tokens with Pith, 60,000 without")
    expect(page.locator(".key")).to_have_text(["With Pith (measured)", "Without Pith (estimate)", "Fold"])
    settled(page)
    heights = "line => [...line.points].map(({y}) => line.ownerSVGElement.viewBox.baseVal.height - y)"
    assert page.locator("polyline.with").evaluate(heights) == [sent for sent, _ in steps]
    assert page.locator("polyline.without").evaluate(heights) == [sum(step) for step in steps]
    plot, fold = (page.locator(part).bounding_box() for part in (".plot", ".plot .fold"))
    assert fold["x"] + fold["width"] / 2 == pytest.approx(plot["x"] + plot["width"] * 2.5 / 4, abs=1)
    assert fold["y"] + fold["height"] / 2 == pytest.approx(plot["y"] + plot["height"] * (1 - 20 / 60), abs=1)
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("20,000 tokens with Pith, 50,000 without · old tool results were")


def test_a_dry_run_is_labelled_in_the_list_with_its_spend(console, api):
    report_request(api, dryRun=True)
    row = console.open("sessions").locator("tbody tr")
    for part in ("Dry run", "$0.080", "if it had been live"):
        expect(row).to_contain_text(part)


def test_a_phone_shows_spend_and_saving_with_no_sideways_scroll(console, api):
    report_request(api, "a-session-with-a-long-id-0123456789-0123456789")
    page = console.open("sessions", viewport={"width": 340, "height": 1600})
    for following in ("Overview", None):
        for label in ("Spent", "Saved (estimate)"):
            expect(page.locator(f"td[data-label='{label}']")).to_be_in_viewport(ratio=1)
        if following:
            go(page, following)
            page.get_by_text("By model").click()


def test_forgetting_calls_a_session_by_its_name(console, api, draft):
    api.rewrite(draft, safe_id("修复 登录"))
    name_session(api, "修复 登录")
    page = console.open(f"sessions/{safe_id('修复 登录')}")
    asked = answer_dialogs(page)
    press(page, "Forget")
    expect(page.get_by_text("Forgot 修复 登录,")).to_be_visible()
    assert asked[0].startswith("Forget 修复 登录?")


def test_automatic_names_what_holds_without_an_override(console, api, draft):
    api.rewrite(draft, strategy="off")
    report_request(api, autoResults="fold")
    api.ok("PUT", "/v1/sessions/s1/strategy", {"strategy": "distill"})
    api.rewrite(f"{draft} More.")
    api.rewrite(draft, "s2")
    api.configure(strategy="pick", results="tidy")
    for session, named in {"s1": ("off", "fold"), "s2": ("pick", "tidy")}.items():
        options = console.open(f"sessions/{session}").locator(".override option[value='']")
        expect(options).to_have_text([f"Automatic ({one})" for one in named])


def test_a_dropdown_neither_revives_a_session_nor_moves_it_up(console, api, draft):
    for session in ("old", "gone", "new"):
        api.rewrite(draft, session)
    page = console.open("sessions")
    api.ok("DELETE", "/v1/sessions/gone")
    for session, said in {"gone": "Not saved. This session was forgotten.", "old": "Saved"}.items():
        page.get_by_label(f"Strategy of {session}").select_option("off")
        expect(page.locator("tr", has=page.get_by_role("link", name=session)).get_by_role("status")).to_have_text(said)
    assert api.ok("GET", "/v1/sessions/gone/strategy") == {"strategy": None}
    press(page, "Refresh")
    expect(page.locator("tbody th a")).to_have_text(["new", "old"])
