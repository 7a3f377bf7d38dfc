from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.drafts import CHINESE, NODES


def test_a_merge_patch_changes_and_null_restores(either_store, api):
    defaults = api.ok("GET", "/v1/settings")
    api.configure(strategies={"iot-full": {"minChars": 10}})
    changed = api.configure(strategies={"iot-full": {"maxNodes": 4}}, fallback="distill")
    assert changed["strategies"] == {"iot-full": {"minChars": 10, "maxNodes": 4}}
    assert api.configure(strategies=None, fallback=None) == defaults


@pytest.mark.parametrize(
    ("patch", "named"),
    [
        ({"enabled": "no"}, "enabled"),
        ({"stratgy": "off"}, "stratgy"),
        ({"strategy": "iot-huge"}, "strategy"),
        ({"strategy": "custom"}, "customText"),
        ({"strategy": "custom:absent"}, "absent"),
        ({"strategy": "chain:absent"}, "absent"),
        ({"strategies": {"iot-full": {"maxNodes": 9}}}, "maxNodes"),
        ({"strategies": {"iot-full": {"minChars": 30_000}}}, "minChars"),
        ({"strategies": {"distill": {"maxTokens": 5}}}, "maxTokens"),
        ({"reasoningEffort": "Very High"}, "reasoningEffort"),
        ({"chains": {"c": {"ops": [{"op": "exec", "command": "true"}]}}}, "chains.c.ops.0"),
        ({"chains": {"c": {"ops": [{"op": "http", "url": "http://example.test"}]}}}, "chains.c.ops.0"),
        ({"chains": []}, "chains"),
    ],
)
def test_invalid_settings_are_refused_whole(api, patch, named):
    before = api.ok("GET", "/v1/settings")
    reply = api.call("PATCH", "/v1/settings", {"fallback": "distill", **patch})
    assert reply.status == 400
    assert named in reply.json["error"]["message"]
    assert api.ok("GET", "/v1/settings") == before


def test_what_the_default_strategy_needs_cannot_be_taken_away(api):
    api.configure(customText="Shorten it.", strategy="custom")
    assert api.call("PATCH", "/v1/settings", {"customText": None}).status == 400


def test_a_save_over_a_newer_one_is_refused(either_store, api):
    seen = {"if-match": api.call("GET", "/v1/settings").headers["ETag"]}
    assert api.call("PATCH", "/v1/settings", {"strategy": "off"}, headers=seen).status == 200
    assert api.call("PATCH", "/v1/settings", {"strategy": "pick"}, headers=seen).status == 412
    assert api.ok("GET", "/v1/settings")["strategy"] == "off"


def test_patches_at_once_lose_nothing(either_store, api):
    ids = ["distill", "pick", "iot-compact", "iot-balanced", "iot-full", "custom"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: api.configure(strategies={name: {"minChars": 7}}), ids))
    assert api.ok("GET", "/v1/settings")["strategies"].keys() == set(ids)


def test_the_iot_grammar(api):
    def iot(line):
        reply = api.ok("POST", "/v1/command", {"sessionId": "s1", "agentPreset": "p", "input": line})
        return reply["kind"], reply["strategy"], reply["source"]

    api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": "pick"}, name="p")
    api.ok("PUT", "/v1/presets", {"name": "my notes", "text": "Shorten it."})
    assert "custom:my notes.md" in api.ok("POST", "/v1/command", {"sessionId": "s1", "input": ""})["text"]
    for clearing in ("auto", "reset", "默认"):
        assert iot(" iot-compact please") == ("success", "iot-compact", "session")
        assert iot(clearing) == ("success", "pick", "preset")
    assert iot("custom:research-notes please") == ("success", "custom:research-notes", "session")
    assert iot("/iot custom:my notes") == ("success", "custom:my notes", "session")
    for wrong in ("OFF", "custom", "custom:absent", "off:x", "chain", "x" * 200):
        assert iot(wrong) == ("error", "custom:my notes", "session")
    switches = [(event.get("strategy"), event["via"]) for event in api.events("strategy-switched")]
    assert {("iot-compact", "command"), (None, "clear")} < set(switches)


def test_presets_are_saved_listed_used_and_deleted(either_store, model, api, draft):
    model.script(NODES)
    assert (
        api.ok("PUT", "/v1/presets", {"name": "研究 笔记.MD", "text": "\ufeff写成\r\n笔记"})["name"] == "研究 笔记.md"
    )
    listed = {one["name"]: one["shipped"] for one in api.ok("GET", "/v1/presets")["items"]}
    assert listed == {"character-inner-voice.md": True, "research-notes.md": True, "研究 笔记.md": False}
    assert api.rewrite(draft, strategy="custom:研究 笔记")["text"] == NODES
    assert model.requests[0].body["messages"][1]["content"].startswith("写成\n笔记")
    api.ok("DELETE", "/v1/presets", name="研究 笔记")
    assert api.call("GET", "/v1/presets", name="研究 笔记").status == 404


def test_a_saved_preset_hides_a_shipped_one_until_it_is_deleted(api):
    shipped = api.ok("GET", "/v1/presets", name="research-notes")
    assert api.call("DELETE", "/v1/presets", name="research-notes").status == 400
    api.ok("PUT", "/v1/presets", {"name": "research-notes", "text": "Mine."})
    assert api.ok("GET", "/v1/presets", name="research-notes")["items"][0]["text"] == "Mine."
    api.ok("DELETE", "/v1/presets", name="research-notes")
    assert api.ok("GET", "/v1/presets", name="research-notes") == shipped


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_preset_copied_into_the_store_reads_like_a_clean_one(api, home, encoding):
    (home / "presets").mkdir(parents=True)
    (home / "presets" / "My 笔记.TXT").write_bytes("写成笔记。\r\n不要标题。".encode(encoding))
    assert api.ok("GET", "/v1/presets", name="My 笔记")["items"][0]["text"] == "写成笔记。\n不要标题。"


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [("../token", "x", 400), ("a\\b", "x", 400), (".md", "x", 400), ("a", " ", 400), ("a", "x" * 70_000, 413)],
    ids=lambda value: str(value)[:10],
)
def test_bad_presets_are_refused(api, name, text, status):
    assert api.call("PUT", "/v1/presets", {"name": name, "text": text}).status == status
    assert not list(api.service.objects.entries("presets/"))


def test_the_prompt_shown_is_the_prompt_sent(model, api):
    api.configure(strategies={"iot-balanced": {"maxNodes": 3, "maxTokens": 900}})
    shown = api.ok("POST", "/v1/strategies/prompt", {"strategy": "iot-balanced", "text": CHINESE})
    api.rewrite(CHINESE, strategy="iot-balanced")
    sent = model.requests[0].body
    call, schema = shown["call"], sent["response_format"]["json_schema"]["schema"]
    assert schema == call["answerSchema"]
    prompt = f"{call['prompt']} {schema['description']}"
    assert [message["content"] for message in sent["messages"]] == [call["system"], prompt]
    assert shown["limits"]["maxTokens"] == sent["max_tokens"] == 900


@pytest.mark.slow
def test_lists_are_paged_with_nothing_missed_or_repeated(either_store, api, draft):
    for name in ("a", "a-b", "B"):
        api.ok("PUT", "/v1/agent-presets/strategy", {"strategy": "off"}, name=name)
        api.ok("PUT", "/v1/presets", {"name": name, "text": "x"})
        api.rewrite(draft, name)
        api.rewrite(f"{draft} {name}", "a")
    for path in ("presets", "strategies", "agent-presets", "sessions", "sessions/a/originals", "ledger"):
        whole, paged, cursor = api.ok("GET", f"/v1/{path}")["items"], [], ""
        while cursor is not None:
            found = api.ok("GET", f"/v1/{path}", limit=2, cursor=cursor)
            paged, cursor = paged + found["items"], found["next"]
        assert len(whole) > 2
        assert paged == whole, path


def test_originals_are_searched_within_their_session(api, draft):
    wanted = api.rewrite(draft)["blockId"]
    api.rewrite(CHINESE)
    api.rewrite(f"{draft} Elsewhere.", "s2")
    (found,) = api.ok("GET", "/v1/sessions/s1/originals", q="nat GATEWAY")["items"]
    assert found["blockId"] == wanted
    assert "NAT gateway" in found["excerpt"]
    assert len(api.ok("GET", "/v1/sessions/s1/originals", q="连接池")["items"]) == 1
    assert api.call("GET", f"/v1/sessions/s2/originals/{wanted}").status == 404
    assert api.call("GET", "/v1/sessions/%2e%2e/originals").status == 400
