"""The stores on S3 and DynamoDB."""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.handlers import add_expect_header

from pith.store.base import PAGE_ITEMS, Conflict, Entry, Item, Key, Stored, StoreError

# botocore's default timeout is 60 s for each try, which is twice the gateway's limit.
CLIENT_CONFIG = Config(
    connect_timeout=1,
    read_timeout=3,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=64,
)
# S3 answers 412 to a failed condition, 409 to a conditional write that overlaps another, and 404 to If-Match on a
# missing key: https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html
_LOST = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey", "ConditionalCheckFailedException"}
_BATCH_READS, _BATCH_WRITES = 100, 25


class _ConflictOnRetry(Conflict):
    """botocore sent the request more than once, so it may have lost to its own first try."""


@contextmanager
def _translated(resource: str, written: str | None = None) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "an error")
        if written and code in _LOST:
            retried = error.response.get("ResponseMetadata", {}).get("RetryAttempts")
            raise (_ConflictOnRetry if retried else Conflict)(written) from None
        raise StoreError(f"{resource} answered {code} to {error.operation_name}") from None
    except BotoCoreError as error:
        raise StoreError(f"{resource} cannot be reached: {error}") from None


class S3Store:
    """An ObjectStore in a bucket. An object's metadata holds the id of the write that made it."""

    def __init__(self, bucket: str) -> None:
        self._bucket = bucket
        self._name = f"S3 bucket {bucket}"
        with _translated(self._name):
            self.client = boto3.client("s3", config=CLIENT_CONFIG)
        # Waiting for "100 Continue" before a body costs each write a round trip, and Pith's objects are small.
        self.client.meta.events.unregister("before-call.s3", add_expect_header)

    def get(self, key: str) -> Stored | None:
        with _translated(self._name):
            reply = self._open(key)
            return Stored(reply["Body"].read(), reply["ETag"]) if reply else None

    def put(self, key: str, body: bytes, *, if_absent: bool = False, if_match: str | None = None) -> str:
        condition: dict[str, Any] = {"IfNoneMatch": "*"} if if_absent else {"IfMatch": if_match} if if_match else {}
        mark = {"write": uuid.uuid4().hex}
        try:
            with _translated(self._name, written=key):
                reply = self.client.put_object(Bucket=self._bucket, Key=key, Body=body, Metadata=mark, **condition)
        except _ConflictOnRetry:
            with _translated(self._name):
                if standing := self._open(key):
                    standing["Body"].close()
                    if standing["Metadata"] == mark:
                        return str(standing["ETag"])
            raise
        return reply["ETag"]

    def delete(self, key: str, *, if_match: str | None = None) -> None:
        condition: dict[str, Any] = {"IfMatch": if_match} if if_match else {}
        try:
            with _translated(self._name, written=key):
                self.client.delete_object(Bucket=self._bucket, Key=key, **condition)
        except Conflict:
            # S3 also fails the condition for an object that is gone, as it is after this request's first try.
            if self.get(key):
                raise

    def purge(self, prefix: str) -> int:
        keys: set[str] = set()
        with _translated(self._name):
            # Always ask for the first page, since a marker would point at a version that is gone.
            while True:
                page = self.client.list_object_versions(Bucket=self._bucket, Prefix=prefix)
                versions: list[Any] = [*page.get("Versions", []), *page.get("DeleteMarkers", [])]
                if not versions:
                    return len(keys)
                doomed: Any = [{"Key": one["Key"], "VersionId": one["VersionId"]} for one in versions[:1000]]
                reply = self.client.delete_objects(Bucket=self._bucket, Delete={"Objects": doomed, "Quiet": True})
                if errors := reply.get("Errors"):
                    raise StoreError(f"{self._name} answered {errors[0].get('Code')} to DeleteObjects")
                keys.update(one["Key"] for one in doomed)

    def entries(self, prefix: str, *, after: str = "") -> Iterator[Entry]:
        start: dict[str, Any] = {"StartAfter": after} if after else {}
        for page in self._pages(Prefix=prefix, **start):
            for found in page.get("Contents", []):
                yield Entry(found["Key"], found["Size"], found["LastModified"].timestamp())

    def folders(self, prefix: str) -> Iterator[str]:
        for page in self._pages(Prefix=prefix, Delimiter="/"):
            for found in page.get("CommonPrefixes", []):
                yield found["Prefix"][len(prefix) : -1]

    def _open(self, key: str) -> Any:
        try:
            return self.client.get_object(Bucket=self._bucket, Key=key)
        except self.client.exceptions.NoSuchKey:
            return None

    def _pages(self, **arguments: Any) -> Iterator[Any]:
        with _translated(self._name):
            yield from self.client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, **arguments)


class DynamoTable:
    """A Table in DynamoDB. Items are {pk: kind, sk: name, body: JSON text, version, write: the last write's id}."""

    def __init__(self, table: str) -> None:
        self._table = table
        self._name = f"DynamoDB table {table}"
        with _translated(self._name):
            self.client = boto3.client("dynamodb", config=CLIENT_CONFIG)

    def get(self, keys: Sequence[Key]) -> dict[Key, Item]:
        unique, found = list(map(_key, dict.fromkeys(keys))), {}
        for start in range(0, len(unique), _BATCH_READS):
            wanted = {"Keys": unique[start : start + _BATCH_READS], "ConsistentRead": True}
            for reply in self._batch(self.client.batch_get_item, wanted, "UnprocessedKeys"):
                for row in reply["Responses"].get(self._table, []):
                    found[Key(row["pk"]["S"], row["sk"]["S"])] = _item(row)
        return found

    def put_all(self, values: Mapping[Key, dict[str, Any] | None]) -> None:
        requests = [
            {"DeleteRequest": {"Key": _key(key)}}
            if value is None
            else {"PutRequest": {"Item": _key(key) | {"body": {"S": json.dumps(value)}, "version": {"N": "1"}}}}
            for key, value in values.items()
        ]
        for start in range(0, len(requests), _BATCH_WRITES):
            self._batch(self.client.batch_write_item, requests[start : start + _BATCH_WRITES], "UnprocessedItems")

    def _batch(self, call: Callable[..., Any], requests: object, rest: str) -> list[Any]:
        """Make a batch call, and repeat it for the `rest`. Under throttling a batch succeeds in part."""
        wanted, replies = {self._table: requests}, []
        for pause in (0, 0.05, 0.2):
            time.sleep(pause)
            with _translated(self._name):
                replies.append(call(RequestItems=wanted))
            if not (wanted := replies[-1].get(rest)):
                return replies
        raise StoreError(f"{self._name} is throttling requests")

    def put(self, key: Key, value: dict[str, Any], *, if_version: int | None = None) -> int:
        values = {":body": {"S": json.dumps(value)}, ":write": {"S": uuid.uuid4().hex}}
        update: dict[str, Any]
        if if_version is None:
            values[":one"] = {"N": "1"}
            update = {"UpdateExpression": "SET #body = :body, #write = :write ADD #version :one"}
        else:
            values[":next"] = {"N": str(if_version + 1)}
            if if_version:
                values[":seen"] = {"N": str(if_version)}
            unchanged = "#version = :seen" if if_version else "attribute_not_exists(pk)"
            update = {
                "UpdateExpression": "SET #body = :body, #write = :write, #version = :next",
                # After a timeout botocore sends the request again, and it must not lose to its own first try.
                "ConditionExpression": f"{unchanged} OR (#write = :write AND #version = :next)",
            }
        with _translated(self._name, written=key.kind):
            reply = self.client.update_item(
                TableName=self._table,
                Key=_key(key),
                ExpressionAttributeNames={"#body": "body", "#version": "version", "#write": "write"},
                ExpressionAttributeValues=values,
                ReturnValues="ALL_NEW",
                **update,
            )
        return int(reply["Attributes"]["version"]["N"])

    def delete(self, key: Key, *, if_version: int | None = None) -> None:
        condition: dict[str, Any] = {
            "ConditionExpression": "attribute_not_exists(pk) OR #version = :seen",
            "ExpressionAttributeNames": {"#version": "version"},
            "ExpressionAttributeValues": {":seen": {"N": str(if_version)}},
        }
        with _translated(self._name, written=key.kind):
            self.client.delete_item(TableName=self._table, Key=_key(key), **({} if if_version is None else condition))

    def items(self, kind: str, *, after: str = "") -> Iterator[tuple[str, Item]]:
        values: dict[str, Any] = {":kind": {"S": kind}, **({":after": {"S": after}} if after else {})}
        with _translated(self._name):
            for page in self.client.get_paginator("query").paginate(
                TableName=self._table,
                KeyConditionExpression="pk = :kind AND sk > :after" if after else "pk = :kind",
                ExpressionAttributeValues=values,
                ConsistentRead=True,
                PaginationConfig={"PageSize": PAGE_ITEMS},
            ):
                for row in page["Items"]:
                    yield row["sk"]["S"], _item(row)


def _key(key: Key) -> dict[str, Any]:
    return {"pk": {"S": key.kind}, "sk": {"S": key.name}}


def _item(row: Any) -> Item:
    return Item.parse(row.get("body", {}).get("S"), int(row["version"]["N"]))
