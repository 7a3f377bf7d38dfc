"""What AWS does and no emulator will."""

import pytest
from botocore.stub import Stubber

from pith.store import Conflict, Key, StoreError
from pith.store.aws import DynamoTable, S3Store


@pytest.mark.parametrize(
    ("code", "status", "expected"),
    [("ConditionalRequestConflict", 409, Conflict), ("AccessDenied", 403, StoreError), ("SlowDown", 503, StoreError)],
)
def test_refused_writes(code, status, expected):
    store = S3Store("bucket")
    with Stubber(store.client) as s3:
        s3.add_client_error("put_object", code, http_status_code=status)
        with pytest.raises(expected):
            store.put("a/b", b"x", if_absent=True)


def test_a_write_sends_its_body_without_waiting_for_leave():
    store, headers = S3Store("bucket"), {}

    def keep(request, **_):
        headers.update(request.headers)
        raise InterruptedError

    store.client.meta.events.register("before-send", keep)
    with pytest.raises(InterruptedError):
        store.put("a/b", b"x", if_absent=True)
    assert ("If-None-Match" in headers, "Expect" in headers) == (True, False)


def test_a_denied_read_is_not_an_absent_key():
    store = S3Store("bucket")
    with Stubber(store.client) as s3:
        s3.add_client_error("get_object", "AccessDenied", http_status_code=403)
        with pytest.raises(StoreError, match="AccessDenied"):
            store.get("a/b")


def test_keys_left_unprocessed_are_asked_for_again_consistently():
    table, key = DynamoTable("table"), {"pk": {"S": "session"}, "sk": {"S": "s"}}
    wanted = {"table": {"Keys": [key], "ConsistentRead": True}}
    row = {**key, "body": {"S": "{}"}, "version": {"N": "3"}}
    with Stubber(table.client) as dynamodb:
        dynamodb.add_response("batch_get_item", {"Responses": {}, "UnprocessedKeys": wanted}, {"RequestItems": wanted})
        dynamodb.add_response("batch_get_item", {"Responses": {"table": [row]}}, {"RequestItems": wanted})
        assert table.get([Key("session", "s")]) == {Key("session", "s"): ({}, 3)}


def lose_first_reply(client, operation):
    """The next call reaches the store, but botocore sends it again, as it does after a timeout."""
    lost = []

    def retry(attempts, **_):
        if not lost:
            lost.append(attempts)
            return 0
        return None

    client.meta.events.register_first(
        f"needs-retry.{client.meta.service_model.service_id.hyphenize()}.{operation}", retry
    )
    return lost


def test_a_retried_object_write_does_not_conflict_with_itself(aws, service):
    store = service.objects
    lost = lose_first_reply(store.client, "PutObject")
    first = store.put("a/k", b"1", if_absent=True)
    assert lost.pop()
    second = store.put("a/k", b"2", if_match=first)
    assert lost
    assert store.get("a/k") == (b"2", second)
    lost = lose_first_reply(store.client, "DeleteObject")
    store.delete("a/k", if_match=second)
    assert lost
    assert store.get("a/k") is None


def test_a_retried_item_write_does_not_conflict_with_itself(aws, service):
    table, key = service.table, Key("session", "s")
    lost = lose_first_reply(table.client, "UpdateItem")
    assert table.put(key, {"a": 1}, if_version=0) == 1
    assert lost.pop()
    assert table.put(key, {"a": 2}, if_version=1) == 2
    assert lost
    lost = lose_first_reply(table.client, "DeleteItem")
    table.delete(key, if_version=2)
    assert lost
    assert table.get([key]) == {}


def test_a_retried_write_still_loses_to_another_with_the_same_content(aws, service):
    key = Key("session", "s")
    service.objects.put("a/k", b"1")
    service.table.put(key, {})
    lose_first_reply(service.objects.client, "PutObject")
    lose_first_reply(service.table.client, "UpdateItem")
    with pytest.raises(Conflict):
        service.objects.put("a/k", b"1", if_absent=True)
    with pytest.raises(Conflict):
        service.table.put(key, {}, if_version=0)
