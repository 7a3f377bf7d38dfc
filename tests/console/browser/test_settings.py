import json

import pytest
from playwright.sync_api import expect

from tests.support.console import answer_dialogs, go, press, settled

pytestmark = pytest.mark.browser

MAPPING = "/v1/agent-presets/strategy"


def save(page):
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved")


def refusal(page):
    press(page, "Save")
    return page.get_by_role("alert")


def add_mapping(page, name, strategy):
    page.get_by_label("Agent preset's name").fill(name)
    page.keyboard.press("Enter")
    page.get_by_label(f"Strategy of {name}").select_option(strategy)


def mappings(api):
    return {one["name"]: one["strategy"] for one in api.ok("GET", "/v1/agent-presets")["items"]}


def test_every_control_saves_its_setting_and_no_other(console, api):
    before = api.ok("GET", "/v1/settings")
    page = console.open("settings")
    for label in ("Shorten thinking and", "Describe the machine", "To subagents too", "Run the simulated life", "host"):
        page.get_by_label(label).click()
    for label, value in {
        "Default strategy": "custom",
        "rejected twice": "distill",
        "Replace a block": "shorter",
        "Language": "en",
        "Tool results": "fold",
    }.items():
        page.get_by_label(label).last.select_option(value)
    for label, value in {
        "reasoning effort": "low",
        "Instructions": "写短一点。",
        "iot-full maxNodes": "５",
        "distill minChars": "0",
        "Window": "1.5",
        "Longest notice": "2000",
    }.items():
        page.get_by_label(label).fill(value)
    expect(page.get_by_role("status")).to_have_text("16 unsaved changes")
    assert api.ok("GET", "/v1/settings") == before
    save(page)
    after = api.ok("GET", "/v1/settings")
    fields = after["device"]["fields"]
    assert (len(fields), fields[0]) == (12, "user")
    assert after == before | {
        "enabled": False,
        "strategy": "custom",
        "results": "fold",
        "fallback": "distill",
        "presetAccept": "shorter",
        "reasoningEffort": "low",
        "customText": "写短一点。",
        "strategies": {"iot-full": {"maxNodes": 5}, "distill": {"minChars": 0}},
        "device": before["device"] | {"enabled": False, "includeSubagents": True, "fields": fields},
        "life": before["life"] | {"enabled": False, "language": "en", "windowHours": 1.5, "maxChars": 2000},
    }

    expect(page.get_by_label("iot-full maxNodes")).to_have_attribute("placeholder", "default")
    page.get_by_label("iot-full maxNodes").fill("")
    save(page)
    expect(page.get_by_label("iot-full maxNodes")).to_have_attribute("placeholder", "8")


def test_an_unsaved_change_is_marked_and_survives_a_change_of_page(console):
    page = console.open("settings")
    marker, box = page.get_by_role("img", name="Unsaved"), page.get_by_label("distill keep")
    expect(marker).to_be_hidden()
    box.fill("0.5")
    expect(page.locator(".edited")).to_have_count(1)
    go(page, "Overview")
    expect(marker).to_be_visible()
    go(page, "Settings")
    expect(box).to_have_value("0.5")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    box.fill("")
    expect(marker).to_be_hidden()


def test_a_bad_value_is_named_and_nothing_is_lost(console, api):
    page = console.open("settings")
    page.get_by_label("Instructions").fill("Shorten it.")
    for typed, message in [("1,5", "strategies.distill.keep: must be a number"), ("7", "keep: Input should be less")]:
        page.get_by_label("distill keep").fill(typed)
        expect(refusal(page)).to_contain_text(message)
        assert api.ok("GET", "/v1/settings")["customText"] == ""
    page.get_by_label("distill keep").fill("0.5")
    save(page)
    assert api.ok("GET", "/v1/settings")["customText"] == "Shorten it."


def test_a_conflicting_save_is_refused_until_the_other_change_is_seen(console, api):
    page = console.open("settings")
    page.get_by_label("Default strategy").select_option("pick")
    api.configure(strategy="off", life={"windowHours": 6})
    # Neither coming back to the page nor a second try may slip past the conflict.
    go(page, "Overview")
    go(page, "Settings")
    for _ in range(2):
        with page.expect_response("**/v1/agent-presets?*"):
            alert = refusal(page)
        expect(alert.locator("tbody td")).to_have_text(
            ["strategy", '"off"', '"pick"', "life.windowHours", "6", "not edited"]
        )
        assert api.ok("GET", "/v1/settings")["strategy"] == "off"
    press(page, "Load these and keep my edits")
    expect(page.get_by_label("Window")).to_have_value("6")
    save(page)
    saved = api.ok("GET", "/v1/settings")
    assert (saved["strategy"], saved["life"]["windowHours"]) == ("pick", 6)


def test_agent_presets_of_any_name_are_mapped_and_unmapped(console, api):
    api.ok("PUT", MAPPING, {"strategy": "off"}, name="old")
    page = console.open("settings")
    wanted = {"角色 a+b&c": "iot-full", "__proto__": "pick", "constructor": "off"}
    for name, strategy in wanted.items():
        add_mapping(page, name, strategy)
    press(page, "Remove old")
    save(page)
    assert mappings(api) == wanted


def test_a_conflicting_mapping_stops_the_whole_save(console, api):
    page = console.open("settings")
    add_mapping(page, "research", "pick")
    page.get_by_label("distill keep").fill("0.5")
    api.ok("PUT", MAPPING, {"strategy": "off"}, name="research")
    expect(refusal(page).locator("tbody td")).to_have_text(["agentPresets.research", '"off"', '"pick"'])
    assert (mappings(api), api.ok("GET", "/v1/settings")["strategies"]) == ({"research": "off"}, {})
    press(page, "Discard")
    expect(page.get_by_label("Strategy of research")).to_have_value("off")


def test_a_mapping_changed_in_the_middle_of_a_save_is_not_overwritten(console, api):
    def meanwhile(route):
        api.ok("PUT", MAPPING, {"strategy": "off"}, name="research")
        route.continue_()

    page = console.open("settings")
    add_mapping(page, "research", "pick")
    page.get_by_label("distill keep").fill("0.5")
    page.route("**/v1/settings", meanwhile, times=1)
    expect(refusal(page)).to_contain_text("Only partly saved")
    expect(page.get_by_role("status")).to_have_text("1 unsaved change")
    assert mappings(api) == {"research": "off"}


def test_a_chain_is_made_checked_and_removed(console, api):
    page = console.open("settings")
    page.get_by_label("New chain's name").fill("mine")
    press(page, "Add chain")
    editor = page.locator(".chain", has_text="chain:mine")
    ops = editor.get_by_role("textbox")
    for typed, message in [("7", "must be a JSON list"), ('[{"op": "nope"}]', "chains.mine.ops.0.op: there is no op")]:
        ops.fill(typed)
        expect(refusal(page)).to_contain_text(message)
    ops.fill("[]")
    for op in editor.locator("option").all_inner_texts():
        if op not in ("exec", "http"):
            editor.get_by_role("combobox").select_option(op)
            press(editor, "Append op")
    save(page)
    assert len(api.ok("GET", "/v1/settings")["chains"]["mine"]["ops"]) == 12
    expect(page.get_by_label("Default strategy")).to_contain_text("chain:mine")
    press(page, "Remove mine")
    save(page)
    assert api.ok("GET", "/v1/settings")["chains"] == {}


def test_a_chain_is_pasted_as_entry_shaper_prints_it(console, api):
    api.configure(chains={"mine": {"ops": [{"op": "keep"}]}})
    page = console.open("settings")
    editor = page.locator(".chain", has_text="chain:mine")
    for size, pasted in enumerate(
        [
            '```jsonc\n{\n "policy": {\n  "reasoning": {\n   "ops": [\n    %s\n   ]\n  }\n }\n}\n```',
            '"ops": [\n  %s,   // 先抽决策句\n]',
            '/* "one" */ { "ops": [%s] }',
            "\ufeff%s",
        ],
        start=100,
    ):
        op = {"op": "inline", "use": "code", "code": f"return text.slice(0, {size}) // /* no comment */"}
        editor.get_by_role("textbox").fill(pasted % json.dumps(op))
        save(page)
        settled(page)
        assert api.ok("GET", "/v1/settings")["chains"]["mine"]["ops"] == [op]
    for typed, fault in [
        ('[\n  // 注释\n  { "op": "keep" }\n  { "op": "drop" }\n]', "line 4, column 3: {"),
        ("[{ op: 1 }]", "line 1, column 4: op"),
        ('[{ "op": “keep” }]', "line 1, column 10: “"),
        ("[{", "line 1, column 3: the JSON ends too early"),
        ("[" * 5000, "line 1, column 34"),
        ('{"policy": {"reasoning": {"ops": []}, "toolResult": {"ops": []}}}', "several lists"),
    ]:
        editor.get_by_role("textbox").fill(typed)
        expect(editor.locator(".fault")).to_contain_text(fault)


def test_removing_a_chain_names_its_users_and_takes_its_limits(console, api):
    api.configure(chains={"mine": {"ops": [{"op": "keep"}]}}, strategies={"chain:mine": {"minChars": 7}})
    api.ok("PUT", MAPPING, {"strategy": "chain:mine"}, name="research")
    api.ok("PUT", "/v1/sessions/s9/strategy", {"strategy": "chain:mine"})
    page = console.open("settings")
    asked = answer_dialogs(page)
    press(page, "Remove mine")
    expect(page.get_by_label("chain:mine minChars")).to_have_value("")
    assert "agent presets research" in asked[0]
    assert "sessions s9" in asked[0]
    save(page)
    expect(page.locator(".mapping li")).to_contain_text("Its preset or chain is gone")
    expect(page.get_by_label("chain:mine minChars")).to_have_count(0)
    page.get_by_label("distill keep").fill("0.5")
    save(page)
    go(page, "Sessions")
    expect(page.locator("tbody tr")).to_contain_text("Its preset or chain is gone")


def test_a_presets_limits_are_checked_against_those_that_it_inherits(console, api):
    api.configure(strategies={"custom": {"maxChars": 1000}})
    page = console.open("settings")
    least = page.get_by_label("custom:research-notes.md minChars")
    least.fill("2000")
    expect(refusal(page)).to_contain_text("2000 must not exceed the maxChars in force, which is 1000")
    expect(least).to_have_attribute("aria-invalid", "true")
    page.get_by_label("custom maxChars").fill("900000")
    least.fill("800000")
    save(page)


def test_a_refused_value_is_marked_until_it_is_edited(console):
    page = console.open("settings")
    page.get_by_label("Window").fill("6")
    for label, wrong, right, message in [
        ("reasoning effort", "hgih", "high", "must be one of auto, off"),
        ("distill keep", "7", "0.5", "0.9"),
    ]:
        box = page.get_by_label(label)
        box.fill(wrong)
        expect(refusal(page)).to_contain_text(message)
        expect(box).to_be_focused()
        expect(page.locator("[aria-invalid=true]")).to_have_count(1)
        box.fill(right)
        expect(page.locator("[aria-invalid=true]")).to_have_count(0)


def test_a_preset_named_without_its_extension_is_listed_once(console, api):
    api.configure(strategy="custom:research-notes", strategies={"custom:research-notes": {"minChars": 7}})
    page = console.open("settings")
    chosen = page.get_by_label("Default strategy").locator("option", has_text="research-notes")
    expect(chosen).to_have_text(["custom:research-notes.md"])
    assert chosen.evaluate("option => option.selected")
    expect(page.locator(".limits tr", has_text="research-notes")).to_have_count(1)
    page.get_by_label("custom:research-notes.md minChars").fill("")
    save(page)
    assert not api.ok("GET", "/v1/settings")["strategies"].get("custom:research-notes")


def test_a_table_says_when_it_scrolls(console):
    page = console.open("settings", viewport={"width": 360, "height": 800})
    hint = page.locator(".limits").get_by_text("Scroll sideways")
    expect(hint).to_be_visible()
    page.set_viewport_size({"width": 1400, "height": 800})
    expect(hint).to_be_hidden()


def saved_keys(api):
    return api.call("GET", "/v1/settings").headers["Pith-Saved"]


def test_a_strategy_is_saved_only_when_chosen_and_can_be_unchosen(console, api):
    page = console.open("settings")
    page.get_by_label("Line numbers").select_option("keep")
    save(page)
    assert saved_keys(api) == "lineNumbers"
    for values, keys in [(("distill", "off"), "lineNumbers, results, strategy"), (("", ""), "lineNumbers")]:
        settled(page)
        page.get_by_label("Default strategy").select_option(values[0])
        page.get_by_label("Tool results", exact=True).select_option(values[1])
        expect(page.get_by_role("status")).to_have_text("2 unsaved changes")
        save(page)
        assert saved_keys(api) == keys


@pytest.mark.parametrize("bad", ["7", "seven"])
def test_a_refusal_goes_once_the_bad_value_is_cleared(console, bad):
    page = console.open("settings")
    page.get_by_label("distill keep").fill(bad)
    expect(refusal(page)).to_contain_text("Not saved")
    page.get_by_label("Window").fill("2")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("distill keep").fill("")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_pattern_for_secrets_is_checked_saved_and_its_blocks_counted(console, api, draft):
    page = console.open("settings")
    box = page.get_by_label("patterns for secrets")
    box.fill("ACME-\\d{4}\n(")
    expect(refusal(page)).to_contain_text("is not a regular expression")
    expect(box).to_have_attribute("aria-invalid", "true")
    box.fill("ACME-\\d{4}\n\n")
    save(page)
    assert api.ok("GET", "/v1/settings")["secretPatterns"] == ["ACME-\\d{4}"]
    api.rewrite(f"{draft} ACME-1234")
    go(page, "Overview")
    expect(page.get_by_text("One block held a secret")).to_be_visible()


def test_retention_is_off_until_set_and_a_blank_turns_it_off(console, api):
    page = console.open("settings")
    box = page.get_by_label("Days to keep")
    expect(box).to_have_value("")
    for typed, saved in [("30", 30), ("", None)]:
        box.fill(typed)
        save(page)
        settled(page)
        assert api.ok("GET", "/v1/settings").get("retentionDays") == saved
