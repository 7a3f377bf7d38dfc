"""An agent gets any original back, byte for byte, from its id alone."""

import random
import shlex

import pytest

from pith.archive.pages import PAGE_CHARS

LINES = "".join(f"line {n}: value\r\n" for n in range(1, 3001))


def archived(api, text, session="s1"):
    """Returns the id of a tool result that a chain has removed."""
    api.configure(chains={"all": {"ops": [{"op": "drop"}]}})
    reply = api.rewrite(text, session, kind="tool_result", tool="read", recall="tool", strategy="chain:all")
    assert reply["status"] == "replaced"
    return reply["blockId"][:12]


def pages(api, short_id, **query):
    while True:
        page = api.ok("GET", f"/v1/recall/{short_id}", **query)
        assert len(page["text"]) <= PAGE_CHARS
        yield page["text"]
        if not page["next"]:
            return
        query = {"grep": query.get("grep", ""), **page["next"]}


@pytest.mark.parametrize("seed", range(5))
def test_the_pages_add_up_to_the_original(api, seed):
    dice = random.Random(seed)
    parts = ["\n", "\r\n", "\r", "\u2028", "\x0c", "\x1b[31m", "\ud83d", "字😀", "x" * 900, "y" * PAGE_CHARS]
    text = "start" + "".join(dice.choices(parts, [9, 3, 3, 3, 3, 3, 3, 3, 9, 1], k=150))
    assert "".join(pages(api, archived(api, text))) == text


@pytest.mark.parametrize(
    ("lines", "numbers"),
    [("2-3", [2, 3]), ("7", [7]), ("2999-", [2999, 3000]), ("0-1", [1]), ("3000-9999", [3000]), (" 2, 3", [2, 3])],
)
def test_a_range_of_lines(api, lines, numbers):
    assert list(pages(api, archived(api, LINES), lines=lines)) == ["".join(f"line {n}: value\r\n" for n in numbers)]


@pytest.mark.parametrize("query", [{"lines": "9-3"}, {"lines": "3001"}, {"lines": "a-b"}, {"offset": 99}])
def test_a_page_that_does_not_exist_is_refused(api, query):
    reply = api.call("GET", f"/v1/recall/{archived(api, LINES)}", **query)
    assert (reply.status, reply.json["error"]["message"].partition(":")[0]) == (400, *query)


def test_grep_finds_plain_text_in_any_case_and_is_paged(api):
    short_id = archived(api, LINES)
    assert list(pages(api, short_id, grep="LINE 12:")) == ["12:line 12: value\r\n"]
    assert "".join(pages(api, short_id, grep="value")).count("\n") == 3000
    assert "do not hold 'l.ne'" in api.ok("GET", f"/v1/recall/{short_id}", grep="l.ne")["note"]


def test_grep_shows_every_match_in_one_long_line(api):
    text = "".join(f'{{"needle":{n},"pad":"{"x" * (n * 7 % 500)}"}}' for n in range(200))
    found = "".join(pages(api, archived(api, text), grep='"needle":'))
    assert found.startswith('1 (from offset 0):{"needle":0,')
    assert found.count('"needle":') >= 200
    assert '"needle":199,' in found


def test_thinking_is_recalled_too_with_or_without_its_session(either_store, api, draft):
    block_id = api.rewrite(draft)["blockId"]
    assert api.ok("GET", f"/v1/recall/{block_id.upper()}")["text"] == draft
    assert [(event["sessionId"], event["chars"]) for event in api.events("recalled")] == [("s1", len(draft))]
    assert api.call("GET", f"/v1/recall/{'0' * 12}").json["error"]["code"] == "no-such-original"
    assert api.ok("GET", f"/v1/recall/{block_id[:12]}", session="s1")["text"] == draft
    assert api.call("GET", f"/v1/recall/{block_id[:11]}").status == 400


def test_one_original_is_read_however_many_sessions_there_are(api, monkeypatch):
    ids = [archived(api, f"text {n % 2}", f"s{n}") for n in range(6)]
    read, get = [], api.service.objects.get
    monkeypatch.setattr(api.service.objects, "get", lambda key: read.append(key) or get(key))
    assert list(pages(api, ids[1])) == ["text 1"]
    assert len(read) == 1


@pytest.mark.slow
def test_a_damaged_or_forgotten_copy_does_not_hide_another(either_store, api):
    [short_id] = {archived(api, "text", session) for session in ("a", "B:1", "c")}
    [damaged] = api.service.objects.entries("originals/a/")
    api.service.objects.put(damaged.key, b"{")
    assert api.service.archive.forget("B:1") == 1
    assert list(pages(api, short_id)) == ["text"]
    api.service.archive.forget("c")
    assert damaged.key in api.call("GET", f"/v1/recall/{short_id}").json["error"]["message"]
    api.service.archive.forget("a")
    assert not list(api.service.objects.entries("recall/"))


def test_search_covers_all_sessions(either_store, api, draft):
    short_id = archived(api, "ConnectionResetError in the log", "s_2")
    api.rewrite(draft)
    first = api.ok("GET", "/v1/recall", q="connectionreseterror", limit=1)
    second = api.ok("GET", "/v1/recall", q="connectionreseterror", cursor=first["next"])
    found = {(item["sessionId"], item["kind"], item["tool"]) for item in first["items"] + second["items"]}
    assert found == {("s1", "thinking", None), ("s_2", "tool_result", "read")}
    assert first["text"].endswith(first["next"])
    assert api.ok("GET", "/v1/recall", kind="tool_result")["text"].startswith(f"id {short_id} (read result, 31 ")
    assert api.ok("GET", "/v1/recall", session="s_2", kind="thinking")["items"] == []
    assert api.call("GET", "/v1/recall", q="x", cursor="9").status == 200


def test_the_command_prints_the_command_for_the_next_page(api, pith):
    text = "a" * (PAGE_CHARS + 5) + "\nend"
    first, _, note = pith("recall", archived(api, text)).out.rpartition("\n\n")
    assert first + pith(*shlex.split(note.partition("Next: pith ")[2].rstrip("]\n"))).out == text
