"""Tool results go through the same service, archive and ledger as thinking."""

import json
import sys

import pytest

from pith.base.ids import block_id
from pith.store import StoreError

LOG = "".join(f"tests/test_api.py::test_case_{n} PASSED\n" for n in range(300)) + "300 passed in 4.2s\n"
UNSET = {
    "results": None,
    "setting": "off",
    "enabled": True,
    "isSaved": False,
    "hasChosenStrategy": False,
    "lineNumbers": "thin",
    "secretPatterns": [],
}


def send(api, text=LOG, session="s1", **fields):
    usual = {"kind": "tool_result", "tool": "bash", "callId": "c1", "recall": "tool", "strategy": "tidy"}
    given = usual | {"arguments": {"command": "pytest -v -k hunter2"}} | fields
    return api.rewrite(text, session, **{name: value for name, value in given.items() if value is not None})


def stored(api):
    objects = api.service.objects
    return {
        e.key: objects.get(e.key).body for top in ("originals/", "recall/", "ledger/") for e in objects.entries(top)
    }


def test_a_tidied_result_is_archived_and_its_marker_recalls_it(either_store, api):
    reply = send(api)
    assert reply["status"] == "replaced"
    assert len(reply["text"]) < len(LOG) / 2
    assert reply["blockId"][:12] in reply["text"]
    assert api.ok("GET", f"/v1/recall/{reply['blockId'][:12]}")["text"] == LOG
    [event] = api.events("block-replaced")
    assert (event["kind"], event["tool"], event["charsIn"]) == ("tool_result", "bash", len(LOG))
    assert not any(b"hunter2" in body for body in stored(api).values())


@pytest.mark.slow
def test_the_override_beats_the_setting_and_the_default_is_off(either_store, api):
    path = "/v1/sessions/s1/results"
    assert api.ok("GET", path) == UNSET
    assert send(api, strategy=None)["reason"] == "off"
    api.configure(results="fold")
    assert api.ok("PUT", path, {"results": "off"}) == UNSET | {"results": "off", "setting": "fold", "isSaved": True}
    assert send(api, strategy=None)["source"] == "session"
    assert api.ok("GET", "/v1/sessions/s1/strategy") == {"strategy": None}
    assert api.call("DELETE", path, headers={"if-match": '"none"'}).status == 412
    assert api.ok("DELETE", path)["results"] is None
    assert send(api, strategy=None)["text"] == send(api, session="s2", strategy="tidy")["text"] != LOG


@pytest.mark.parametrize("strategy", ["distill", "iot-full", "custom:research-notes", "chain", "chain:none"])
def test_strategies_for_thinking_are_refused(api, strategy):
    body = {"sessionId": "s1", "text": LOG, "kind": "tool_result", "strategy": strategy}
    assert api.call("POST", "/v1/rewrite", body).status == 400
    for method, path in (("PATCH", "/v1/settings"), ("PUT", "/v1/sessions/s1/results")):
        assert api.call(method, path, {"results": strategy}).json["error"]["message"].startswith("results: ")


def test_fields_for_results_are_refused_for_thinking(api):
    reply = api.call("POST", "/v1/rewrite", {"sessionId": "s1", "text": LOG, "callId": "c1"})
    assert reply.json["error"]["message"].endswith('callId: only goes with kind "tool_result"')


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"text": "API_KEY=secret\n"}, "nothing-to-cut"),
        ({"recall": None}, "no-recall"),
        ({"recall": None, "strategy": "chain:cut"}, "no-recall"),
        ({"tool": "mcp__pith__pith_recall", "strategy": "chain:cut"}, "recalled"),
    ],
)
def test_an_unchanged_result_is_not_archived(api, fields, reason):
    api.configure(chains={"cut": {"ops": [{"op": "head", "chars": 50}]}})
    reply = send(api, **fields)
    assert (reply["reason"], reply["text"]) == (reason, fields.get("text", LOG))
    assert all(key.startswith("ledger/") for key in stored(api))


def test_a_dry_run_archives_nothing(api):
    assert send(api, dryRun=True)["status"] == "replaced"
    assert all(key.startswith("ledger/") for key in stored(api))
    assert api.events("block-dry-run")[0]["kind"] == "tool_result"


def test_each_form_is_recorded_once_and_a_fold_counts_only_what_it_removes_further(either_store, api):
    tidied = send(api)["text"]
    for _ in range(2):
        note = api.archive(LOG, tool="bash", callId="c1", charsBefore=len(tidied))
        assert (note["stored"], note["enabled"]) == (True, True)
    assert send(api, strategy="off")["text"] == tidied
    original = api.ok("GET", f"/v1/sessions/s1/originals/{note['blockId']}")
    assert (original["original"], original["text"], original["tool"]) == (LOG, tidied, "bash")
    assert [(form["text"], form["folded"]) for form in original["forms"]] == [(tidied, False), (note["text"], True)]
    totals = api.ok("GET", "/v1/stats")["totals"]
    assert (totals["blocks"], totals["charsSaved"]) == (1, len(LOG) - len(note["text"]))


@pytest.mark.parametrize("field", ["original", "sent", "arguments"])
def test_a_batch_with_a_secret_stores_nothing_and_names_the_result(api, field):
    api.configure(secretPatterns=["tenant-[0-9]+"])
    results = [{"original": LOG, "sent": "a"}, {"original": "long text", "sent": "b"} | {field: "tenant-77"}]
    reply = api.ok("POST", "/v1/archive", {"sessionId": "s1", "results": results})
    assert (reply["stored"], reply["refused"]) == (False, {"1": "secret"})
    assert all(key.startswith("ledger/") for key in stored(api))


def test_nothing_is_archived_by_settings_that_no_longer_hold(api):
    body = {"sessionId": "s1", "results": [{"original": LOG, "sent": "a"}], "settingsVersion": "earlier"}
    assert not api.ok("POST", "/v1/archive", body)["stored"]
    assert not stored(api)


def test_the_same_text_as_thinking_and_as_a_result_gets_two_answers(api, draft):
    folded = api.archive(draft)["text"]
    thinking = api.rewrite(draft)["text"]
    assert thinking == api.rewrite(draft, "s2")["text"] == api.rewrite(draft)["text"]
    forms = api.ok("GET", f"/v1/sessions/s1/originals/{block_id(draft)}")["forms"]
    assert [form["text"] for form in forms] == [folded, thinking]


@pytest.mark.parametrize("folder", ["recall/", "originals/"])
def test_a_result_that_could_not_be_recalled_goes_on_whole(api, monkeypatch, folder):
    put = api.service.objects.put

    def refuse(key, *arguments, **options):
        if key.startswith(folder):
            raise StoreError("the disk is full")
        return put(key, *arguments, **options)

    monkeypatch.setattr(api.service.objects, "put", refuse)
    for reply in (send(api), send(api)):
        assert (reply["status"], reply["text"]) == ("failed", LOG)


@pytest.mark.parametrize(
    ("op", "start"), [({"op": "head", "chars": 17}, "tests/test_api.py\n["), ({"op": "drop"}, "[")]
)
def test_what_a_chain_changes_is_marked(api, op, start):
    api.configure(chains={"cut": {"ops": [op]}}, results="chain:cut")
    reply = send(api, strategy=None, recall="shell")
    assert reply["text"].startswith(start)
    assert f"pith recall {reply['blockId'][:12]}" in reply["text"]


def test_a_command_is_told_the_kind(api, home):
    script = "import json, sys; print(json.load(sys.stdin)['kind'])"
    home.mkdir(exist_ok=True)
    (home / "ops.json").write_text(
        json.dumps({"kind": {"op": "exec", "command": sys.executable, "args": ["-c", script]}})
    )
    api.configure(chains={"kind": {"ops": [{"op": "exec", "name": "kind"}]}})
    assert send(api, strategy="chain:kind")["text"].startswith("toolResult\n")
    assert api.rewrite(LOG, "s2", strategy="chain:kind")["text"] == "reasoning"
