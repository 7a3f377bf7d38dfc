"""What release 0.1.0 stored still opens and gives its answers, and what it made public is still there."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import boto3
import pytest

from pith import Client
from pith.ledger.compaction import compact
from tests.compatibility.provider import Provider, proxied, upstream_key
from tests.support.aws import BUCKET, TABLE

RELEASE = Path(__file__).with_name("0.1.0")
OBJECTS, ANSWERS, PROXY = (
    json.loads((RELEASE / f"{name}.json").read_bytes()) for name in ("objects", "answers", "proxy")
)
# Wording for people, an opaque stamp of the store, and the facts of one run.
MAY_CHANGE = {"detail", "version", "exportedAt", "pith"}


@pytest.fixture(params=["before compaction", "after compaction"])
def released(request, either_store, home):
    """Puts the release's data into the store as the release wrote it, without today's code."""
    objects = OBJECTS["home"]
    if request.param == "after compaction":
        objects = {key: one for key, one in objects.items() if not key.startswith("ledger/")} | OBJECTS["compacted"]
    home.mkdir()
    table = shutil.copy(RELEASE / "home/table.sqlite", home)
    if either_store == "local":
        for one in objects.values():
            file = home / one["file"].partition("/")[2]
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(RELEASE / one["file"], file)
            os.utime(file, (one["modified"], one["modified"]))
        return
    s3, dynamodb = boto3.client("s3"), boto3.client("dynamodb")
    for key, one in objects.items():
        s3.put_object(Bucket=BUCKET, Key=key, Body=(RELEASE / one["file"]).read_bytes())
    with closing(sqlite3.connect(table)) as rows:
        for kind, name, body, version in rows.execute("SELECT * FROM items"):
            item = {"pk": {"S": kind}, "sk": {"S": name}, "body": {"S": body}, "version": {"N": str(version)}}
            dynamodb.put_item(TableName=TABLE, Item=item)
    os.unlink(table)


def differences(then, now, place=""):
    """Where `now` departs from `then`. An object may gain fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name not in now:
                yield f"{place}.{name} is gone"
            elif name not in MAY_CHANGE:
                yield from differences(value, now[name], f"{place}.{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for position, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}[{position}]")
    elif then != now:
        yield f"{place} was {then!r} and is {now!r}"


def changed_answers(store):
    with Client() as client:
        for one in ANSWERS["routes"]:
            then, now = one["reply"], client.request(**one["request"])
            if one["request"]["path"] == "/v1/settings":
                # The release showed its default, zh, where no language had been saved.
                then = then | {"life": then["life"] | {"language": None}}
            if store == "aws" and one["request"]["path"].endswith("/originals"):
                # They are listed by the time of their upload, which a bucket does not let a test choose.
                then, now = (sorted(page["items"], key=lambda item: item["blockId"]) for page in (then, now))
            yield from differences(then, now, one["request"]["path"])


def test_the_stores_give_the_answers_of_the_release(released, either_store, pith):
    for one in ANSWERS["commands"]:
        assert list(differences(one["output"], json.loads(pith(*one["arguments"]).out), str(one["arguments"]))) == []
    assert list(changed_answers(either_store)) == []


@pytest.mark.slow
def test_compacting_the_released_ledger_changes_no_answer(released, either_store, service):
    # An event that is written again makes a compacted day untidy, so that its parts and index are read and merged.
    key, one = next((key, one) for key, one in OBJECTS["home"].items() if key.startswith("ledger/"))
    service.objects.put(key, (RELEASE / one["file"]).read_bytes())
    report = compact(service.objects)
    assert (report.days, report.unreadable, report.errors) == (1, [], {})
    assert list(changed_answers(either_store)) == []


@pytest.mark.slow
def test_the_released_stores_can_be_changed_and_forgotten(released, api):
    seen = api.call("GET", "/v1/settings").headers["ETag"]
    patched = api.call("PATCH", "/v1/settings", {"fallback": "distill"}, headers={"if-match": seen}).json
    assert (patched["fallback"], patched["customText"]) == ("distill", "Be brief.")
    reacted = api.ok("POST", "/v1/life/Town/react", {"eventId": "tide", "thought": "Spring."})["react"]
    assert (reacted["feeling"], reacted["thought"]) == ("glad", "Spring.")
    forgotten = api.ok("DELETE", "/v1/sessions/Team:A")
    assert (forgotten["originals"], forgotten["override"]) == (1, True)


@pytest.mark.slow
def test_the_proxy_sends_the_bytes_that_the_release_sent(home):
    home.mkdir()
    with Provider() as provider:
        with closing(sqlite3.connect(shutil.copy(RELEASE / "proxy.sqlite", home))) as record, record:
            for table in ("blocks", "refusals"):
                query = f"UPDATE {table} SET upstream = ? WHERE upstream = ?"
                assert record.execute(query, (upstream_key(provider.url), upstream_key(PROXY["upstream"]))).rowcount
        for _ in ("opens the record", "opens what it made of the record"):
            with proxied(provider) as send:
                for one in PROXY["exchanges"]:
                    assert send(**one["request"]) == one["sent"], one["name"]
    assert len(provider.bodies) == 2 * len(PROXY["exchanges"])
