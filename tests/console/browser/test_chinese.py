"""The Chinese page shows the service's errors in Chinese."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.console import press
from tests.support.model_server import error

pytestmark = pytest.mark.browser

TRANSLATE = """async (messages) => {
    const { translate } = await import("./console/messages.js");
    return messages.map(translate);
}"""
OPS = [
    {"op": "nope"},
    {"chars": 5},
    {"op": "head", "chars": 0},
    {"op": "head", "chars": "5"},
    {"op": "head", "size": 5},
    {"op": "inline", "use": "perl"},
    {"op": "inline", "use": "code"},
    {"op": "inline", "use": "code", "code": "return ("},
    {"op": "exec", "name": "mine"},
    {"op": "exec", "name": ""},
    {"op": "exec", "command": "node"},
    "distill",
]
PATCHES = [
    {"strategies": {"distill": {"keep": 7, "minChars": -1}}},
    {"strategies": {"distill": {"minChars": 1.5}}},
    {"strategies": {"pick": {"minChars": 2000, "maxChars": 1000}}},
    {"strategies": {"iot-full": {"maxNodes": 99}}},
    {"life": {"windowHours": 0}},
    *({"secretPatterns": [pattern]} for pattern in ("x*", "(", "(a+)+b", "a" * 501)),
    {"reasoningEffort": "hgih"},
    {"customText": "字" * 30_000},
    {"strategy": "custom"},
    {"strategy": "custom:gone"},
    {"strategy": "chain:gone"},
    {"results": "chain:gone"},
    {"chains": {"我的 链": {"ops": []}}},
    *({"chains": {"mine": {"ops": [op]}}} for op in OPS),
]
PRESETS = [("a", " "), ("a", "字" * 30_000), ("../a", "x"), ("", "x"), ("n" * 118, "x")]


def test_every_refusal_that_the_forms_can_meet_is_translated(console, api):
    replies = [api.call("PATCH", "/v1/settings", patch) for patch in PATCHES]
    replies += [api.call("PUT", "/v1/presets", {"name": name, "text": text}) for name, text in PRESETS]
    messages = [reply.json["error"]["message"] for reply in replies]
    translated = dict(
        zip(messages, console.open("overview", locale="zh-CN").evaluate(TRANSLATE, messages), strict=True)
    )
    assert [message for message, text in translated.items() if not re.search("[一-鿿]", text or "")] == []
    both = translated[messages[0]]
    assert re.findall(r"distill\.(\w+)\W(不能.于 [\d.]+)", both) == [
        ("minChars", "不能小于 0"),
        ("keep", "不能大于 0.9"),
    ]


def test_errors_and_the_self_test_are_shown_in_chinese(console, model):
    page = console.open("settings", locale="zh-CN")
    page.get_by_label("distill keep").fill("7")
    press(page, "保存")
    expect(page.get_by_role("alert")).to_contain_text("不能大于 0.9")

    unknown = {"error": {"code": "store-unavailable", "message": "the table is throttling reads"}}
    page.route("**/v1/strategies?*", lambda route: route.fulfill(status=503, json=unknown), times=1)
    page.get_by_role("link", name="试验台").click()
    expect(page.get_by_role("alert")).to_contain_text("存储无法使用")
    expect(page.get_by_text("throttling")).to_be_hidden()
    page.get_by_text("服务返回的原文").click()
    expect(page.get_by_text("throttling")).to_be_visible()

    press(page, "重试")
    for reply, said in [("ready", "毫秒内作答"), (error(402, "Insufficient Balance"), "余额不足")]:
        model.script(reply)
        press(page, "运行自检")
        expect(page.locator(".checks")).to_contain_text(said)
        assert not re.search(r"[a-z]+ [a-z]+ [a-z]+", page.locator(".checks").inner_text())
