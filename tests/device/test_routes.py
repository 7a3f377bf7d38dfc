import pytest

ROUTE = "/v1/device-snapshot"
DEVICE = {"host": "private-host", "user": "private-user", "arch": "x64"}


def test_it_describes_only_what_the_caller_sent(either_store, api):
    assert api.ok("POST", ROUTE, {"device": {"arch": "arm64"}})["text"].splitlines()[1:] == ["arch: aarch64"]
    assert api.ok("POST", ROUTE, {"device": {}}) == {"inject": False, "reason": "no-fields", "text": ""}


def test_settings_hold_from_the_next_request(either_store, api):
    body = {"device": DEVICE, "session": {"fresh": True, "subagent": True, "fromUser": True}}
    assert api.ok("POST", ROUTE, body)["reason"] == "subagent"
    api.configure(device={"includeSubagents": True})
    assert api.ok("POST", ROUTE, body)["inject"]
    api.configure(device={"enabled": False})
    assert api.ok("POST", ROUTE, body)["reason"] == "disabled"


def test_filtered_fields_are_not_returned_stored_or_logged(api, home, monkeypatch):
    logged = []
    for level in ("debug", "info", "warning", "error", "exception"):
        monkeypatch.setattr(api.service.telemetry.log, level, lambda *words, **facts: logged.append((words, facts)))
    api.configure(device={"fields": ["arch"]})
    replies = [api.call("POST", ROUTE, {"device": DEVICE | extra}) for extra in ({}, {"cpuCount": "private"})]
    assert [reply.status for reply in replies] == [200, 400]
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    assert b"private" not in b"".join([*stored, *(reply.content for reply in replies), repr(logged).encode()])


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "device"),
        ({"device": {"cwd": "/src"}}, "device.cwd"),
        ({"device": {"uptimeSeconds": -1}}, "device.uptimeSeconds"),
        ({"device": {"memoryTotalBytes": "16 GB"}}, "device.memoryTotalBytes"),
        ({"device": {"memoryTotalBytes": 10**400}}, "device.memoryTotalBytes"),
        ({"device": {}, "session": {"fresh": "no"}}, "session.fresh"),
    ],
)
def test_bad_input_names_the_field(api, body, field):
    reply = api.call("POST", ROUTE, body)
    assert reply.status == 400
    assert reply.json["error"]["message"].startswith(f"{field}: ")
