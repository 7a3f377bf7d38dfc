"""Serving the console's files."""

import json
import re

import pytest

from pith.api.admin.console import FILES, FOLDER
from pith.api.gateway import lambda_handler
from pith.api.http import to_event
from pith.ledger.no_saving import EXPLANATIONS
from pith.schema.reasons import REASONS
from pith.settings.model import EFFORTS
from tests.support.console import report_request, send_result

NO_TOKEN = {"authorization": ""}
SCRIPTS = {name: (FOLDER / name).read_text(encoding="utf-8") for name in FILES if name.endswith(".js")}


def words(language):
    return json.loads((FOLDER / f"{language}.json").read_bytes())


def test_every_file_is_served_as_it_is_with_no_token(api):
    on_disk = {path.name for path in FOLDER.iterdir() if not path.name.startswith(".")}
    assert on_disk == {"index.html", *FILES}
    types = {"js": "text/javascript", "css": "text/css", "json": "application/json", "svg": "image/svg+xml"}
    for name in FILES:
        reply = api.call("GET", f"/console/{name}", headers=NO_TOKEN)
        assert (reply.status, reply.content.decode()) == (200, (FOLDER / name).read_text(encoding="utf-8"))
        assert reply.headers["Content-Type"] == types.get(name.rpartition(".")[2], "text/plain") + "; charset=utf-8"


def test_the_admin_function_serves_the_page_under_a_strict_policy(aws):
    reply = lambda_handler("admin")(to_event("GET", "/console", "", {}, b""), None)
    assert (reply["statusCode"], reply["headers"]["Content-Type"]) == (200, "text/html; charset=utf-8")
    policy = dict(part.split(" ", 1) for part in reply["headers"]["Content-Security-Policy"].split("; "))
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert {policy[name] for name in ("default-src", "form-action", "frame-ancestors", "base-uri")} == {"'none'"}
    assert reply["headers"]["X-Content-Type-Options"] == "nosniff"


def test_the_reasons_and_the_sample_are_the_services_own(api, draft):
    assert json.loads(api.call("GET", "/console/reasons.json").content) == REASONS
    assert api.call("GET", "/console/sample.txt").content.decode() == draft


def test_an_unchanged_file_is_not_sent_again(api):
    tag = api.call("GET", "/console/main.js").headers["ETag"]
    again = api.call("GET", "/console/main.js", headers={"if-none-match": f"W/{tag}"})
    assert (again.status, again.content) == (304, b"")
    assert api.call("GET", "/console/api.js", headers={"if-none-match": tag}).status == 200


@pytest.mark.parametrize(("path", "status", "location"), [("/console/", 308, "../console"), ("/", 307, "console")])
def test_the_root_and_a_trailing_slash_lead_to_the_page(api, path, status, location):
    reply = api.call("GET", path, headers=NO_TOKEN)
    assert (reply.status, reply.headers["Location"]) == (status, location)


@pytest.mark.parametrize("name", ["absent.js", "..", "../sample.txt", "..%2Fwire.py", "../v1/settings", "main.js/"])
def test_nothing_outside_the_list_is_served(api, name):
    reply = api.call("GET", f"/console/{name}", headers=NO_TOKEN)
    assert (reply.status, reply.json["error"]["code"]) == (404, "no-such-route")


def test_the_console_is_no_part_of_the_api_description(api):
    paths = api.ok("GET", "/v1/openapi.json")["paths"]
    assert "/v1/settings" in paths
    assert not [path for path in paths if "console" in path]


def test_no_script_parses_markup_or_names_another_host():
    forbidden = re.compile(
        r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|https?://(?!www\.w3\.org/2000/svg)"
    )
    assert not [name for name, source in SCRIPTS.items() if forbidden.search(source)]


def test_a_module_is_loaded_no_earlier_than_those_that_it_imports():
    rows = re.findall(r'^  (\[".*\]),$', SCRIPTS["boot.js"], re.MULTILINE)
    assert max(len(json.loads(row)) for row in rows) == 4
    row_of = {f"{name}.js": at for at, row in enumerate(rows) for name in json.loads(row)}
    assert row_of.keys() == SCRIPTS.keys() - {"boot.js"}
    for name, row in row_of.items():
        assert not [other for other in re.findall(r'from "\./(.+)"', SCRIPTS[name]) if row_of[other] > row], name


def test_both_languages_say_the_same_things():
    # The service has the English of these families, and Chinese has no singular.
    english = {key: text for key, text in words("en").items() if not key.endswith(".one")}
    own = re.compile(r"purpose\.|why\.|reason\.|error\.code\.|copy\.(?!done)")
    chinese = {key: text for key, text in words("zh").items() if not own.match(key)}
    blanks = [{key: set(re.findall(r"\{\w+\}", text)) for key, text in one.items()} for one in (english, chinese)]
    assert blanks[0] == blanks[1]
    assert {key for source in SCRIPTS.values() for key in re.findall(r'\bt\("([^"]+)"', source)} <= english.keys()


def test_every_reason_is_explained_in_chinese():
    chinese = words("zh")
    assert [reason for reason in REASONS if f"reason.{reason}" not in chinese] == []
    assert [one for one in EXPLANATIONS.keys() - REASONS.keys() if f"why.{one}" not in chinese] == []


def test_the_page_offers_the_efforts_that_the_service_accepts():
    assert json.loads(re.search(r"EFFORTS = (.*);", SCRIPTS["settings.js"])[1]) == list(EFFORTS)


def test_the_settings_say_which_of_them_were_saved(api):
    assert api.call("GET", "/v1/settings").headers["Pith-Saved"] == ""
    saved = api.call("PATCH", "/v1/settings", {"results": "off", "lineNumbers": "keep"})
    assert saved.headers["Pith-Saved"] == "lineNumbers, results"
    api.configure(results=None)
    assert api.call("GET", "/v1/settings").headers["Pith-Saved"] == "lineNumbers"


def test_a_sessions_originals_are_found_by_id_and_by_tool(api, draft):
    api.rewrite(draft)
    block = send_result(api)["blockId"]
    for query, found in {
        block[:12]: [block],
        block: [block],
        "BASH passed": [block],
        "bas": [],
        block[:11]: [],
    }.items():
        assert [one["blockId"] for one in api.ok("GET", "/v1/sessions/s1/originals", q=query)["items"]] == found


def test_a_dry_run_has_its_figures_in_the_list_of_sessions(api):
    report_request(api, dryRun=True)
    [listed] = api.ok("GET", "/v1/sessions")["items"]
    assert (listed["money"], listed["dryRun"]) == (None, api.ok("GET", "/v1/stats")["dryRun"])
