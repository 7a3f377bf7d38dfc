import json
import os

import pytest


@pytest.mark.slow
def test_export_bundles_one_sessions_events_and_originals(either_store, api, pith, draft):
    whole, damaged = api.rewrite(draft), api.rewrite(draft + " Done.")
    api.rewrite(draft + " Not mine.", "s2")
    api.service.objects.put(f"originals/s1/{damaged['blockId']}.json", b"{")
    api.service.settings.set_override("session", "s1", "off")
    result = pith("export", "s1")
    bundle = json.loads(result.out)
    assert bundle["events"] == [one for one in api.events() if one["sessionId"] == "s1"]
    assert [(one["original"], one["text"]) for one in bundle["originals"]] == [(draft, whole["text"])]
    assert bundle["missing"] == [{"blockId": damaged["blockId"], "code": "unreadable-record"}]
    assert bundle["override"] == "off"
    assert "before you share" in result.err


def test_export_writes_a_private_file_and_overwrites_none(api, pith, draft, tmp_path):
    api.rewrite(draft)
    file = tmp_path / "report.json"
    assert pith("export", "s1", "--output", file).out == ""
    content = file.read_bytes()
    assert json.loads(content)["originals"][0]["original"] == draft
    assert os.name != "posix" or file.stat().st_mode & 0o077 == 0
    assert "another name" in pith("export", "s1", "--output", file).err
    assert file.read_bytes() == content


def test_export_and_original_tell_tool_results_from_thinking(api, pith, draft):
    api.rewrite(draft)
    api.archive("ok\n" * 500, "ok", tool="bash")
    api.rewrite("Nothing to cut.\n", kind="tool_result", tool="bash", strategy="tidy", recall="tool")
    result = pith("export", "s1")
    bundle = json.loads(result.out)
    kinds = [(one["kind"], one.get("tool")) for one in bundle["originals"]]
    assert (kinds, bundle["missing"]) == ([("thinking", None), ("tool_result", "bash")], [])
    assert "contents of files" in result.err
    listing = pith("original", "s1").out
    assert (listing.count(" thinking "), listing.count(" bash result ")) == (1, 1)
