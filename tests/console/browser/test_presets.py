import pytest
from playwright.sync_api import expect

from tests.support.console import answer_dialogs, go, late_reply, lose_reply, press

pytestmark = pytest.mark.browser


def stored(api, name):
    return api.ok("GET", "/v1/presets", name=name)["items"][0]["text"]


def editing(console, api):
    """The editor, with an unsaved change to the preset a.md."""
    api.ok("PUT", "/v1/presets", {"name": "a.md", "text": "first"})
    page = console.open("settings")
    text = page.get_by_label("Text", exact=True)
    expect(text).to_have_value("first")
    text.fill("mine")
    return page, text


def test_a_preset_is_made_chosen_and_deleted(console, api):
    page = console.open("settings")
    press(page, "New preset")
    expect(page.get_by_label("File name")).to_be_focused()
    page.keyboard.insert_text("我的 风格")
    page.get_by_label("Text", exact=True).fill("写短一点。")
    expect(page.get_by_role("img", name="Unsaved")).to_be_visible()
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved 我的 风格.md.")).to_be_visible()
    expect(page.get_by_role("img", name="Unsaved")).to_be_hidden()
    assert stored(api, "我的 风格") == "写短一点。"
    expect(page.get_by_label("Default strategy")).to_contain_text("custom:我的 风格.md")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text("Deleted 我的 风格.md.")).to_be_visible()
    assert api.call("GET", "/v1/presets", name="我的 风格").status == 404


def test_unsaved_text_is_not_dropped_unasked(console, api):
    page, text = editing(console, api)
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        press(page, "New preset")
    assert "unsaved" in asked.value.message
    go(page, "Overview")
    go(page, "Settings")
    expect(text).to_have_value("mine")


def test_a_conflicting_save_or_delete_is_refused(console, api):
    page, text = editing(console, api)
    api.ok("PUT", "/v1/presets", {"name": "a.md", "text": "theirs"})
    page.on("dialog", lambda dialog: dialog.accept())
    for action, message in [("Delete", "Not deleted"), ("Save preset", "Not saved")]:
        press(page, action)
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.get_by_role("group", name="Saved now")).to_have_text("theirs")
        assert stored(api, "a.md") == "theirs"
    press(page, "Go on with my text")
    expect(text).to_have_value("mine")
    press(page, "Save preset")
    expect(page.get_by_text("Saved a.md.")).to_be_visible()
    assert stored(api, "a.md") == "mine"


def test_a_preset_deleted_elsewhere_can_be_saved_anew(console, api):
    page, _ = editing(console, api)
    api.ok("DELETE", "/v1/presets", name="a.md")
    press(page, "Save preset")
    expect(page.get_by_role("alert")).to_contain_text("deleted elsewhere")
    press(page, "Go on with my text")
    press(page, "Save preset")
    expect(page.get_by_text("Saved a.md.")).to_be_visible()
    assert stored(api, "a.md") == "mine"


def test_a_copy_replaces_no_other_preset(console, api):
    page, _ = editing(console, api)
    api.ok("PUT", "/v1/presets", {"name": "b.md", "text": "theirs"})
    for name, message in [("b", "already a preset b"), ("../c", "plain file name")]:
        page.get_by_label("File name").fill(name)
        press(page, "Save preset")
        expect(page.get_by_role("alert")).to_contain_text(message)
    page.get_by_label("File name").fill("c")
    press(page, "Save preset")
    expect(page.get_by_text("Saved c.md.")).to_be_visible()
    assert [stored(api, name) for name in "abc"] == ["first", "theirs", "mine"]


def test_what_is_typed_during_a_slow_save_is_kept_and_marked_unsaved(console, api):
    page, text = editing(console, api)
    with late_reply(page, "**/v1/presets") as sent:
        text.press("Control+s")
        sent()
        page.keyboard.type(", and")
    expect(page.get_by_text("What you typed since is not saved yet")).to_be_visible()
    page.keyboard.type(" more")
    expect(page.get_by_role("status")).to_have_text("The preset is not saved")
    text.press("Control+s")
    expect(page.get_by_text("Saved a.md.")).to_be_visible()
    assert stored(api, "a.md") == "mine, and more"


@pytest.mark.parametrize("name", ["a.md", "new"])
def test_a_save_whose_reply_is_lost_does_not_conflict_with_itself(console, api, name):
    page, text = editing(console, api)
    page.get_by_label("File name").fill(name)
    lose_reply(page, "**/v1/presets", go_offline=True)
    press(page, "Save preset")
    expect(page.get_by_role("alert")).to_contain_text("may or may not be saved")
    page.context.set_offline(False)
    text.fill("mine, again")
    press(page, "Save preset")
    expect(page.locator(".notice.good")).to_contain_text("Saved")
    assert stored(api, name) == "mine, again"

    text.fill("a third time")
    lose_reply(page, "**/v1/presets")
    press(page, "Save preset")
    expect(page.locator(".notice.good")).to_contain_text("Saved")


def test_the_bar_does_not_say_saved_while_the_preset_is_not(console, api):
    page, _ = editing(console, api)
    page.get_by_label("distill keep").fill("0.5")
    with page.expect_response("**/v1/strategies?*"):
        press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("The preset is not saved")


def test_deleting_a_preset_names_its_users(console, api):
    page, _ = editing(console, api)
    api.configure(strategy="custom:a")
    api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": "custom:a.md"}, name="research")
    asked = answer_dialogs(page, accept=False)
    with page.expect_event("dialog"):
        press(page, "Delete")
    assert "as a default strategy" in asked[0]
    assert "agent presets research" in asked[0]
    assert stored(api, "a.md") == "first"


def test_a_name_that_its_extension_makes_too_long_is_refused(console, api):
    page, _ = editing(console, api)
    page.get_by_label("File name").fill("n" * 118)
    press(page, "Save preset")
    expect(page.get_by_role("alert")).to_contain_text("with its extension")
    expect(page.get_by_label("File name")).to_have_attribute("aria-invalid", "true")


@pytest.mark.parametrize("unsaved_limit", ["", "0.5"])
def test_deleting_a_preset_with_a_limit_is_no_conflict(console, api, unsaved_limit):
    api.ok("PUT", "/v1/presets", {"name": "a.md", "text": "first"})
    api.configure(strategies={"custom:a": {"minChars": 5}})
    page = console.open("settings")
    page.get_by_label("custom:a.md temperature").fill(unsaved_limit)
    answer_dialogs(page)
    press(page, "Delete")
    expect(page.get_by_text("Deleted a.md.")).to_be_visible()
    expect(page.locator(".limits")).not_to_contain_text("custom:a")
    page.get_by_label("Window").fill("2")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved")
    assert api.ok("GET", "/v1/settings")["strategies"] == {}


def test_a_refusal_goes_once_the_preset_is_edited(console, api):
    page, text = editing(console, api)
    text.fill(" ")
    press(page, "Save preset")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    text.fill("Better.")
    expect(page.get_by_role("alert")).to_have_count(0)
