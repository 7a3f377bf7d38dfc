"""The template's roles against the calls that the functions really make. They allow each, and nothing else."""

from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

import boto3
import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from pith.store import secrets
from tests.support import template
from tests.support.api import TOKEN
from tests.support.tour import tour

pytestmark = pytest.mark.slow

REWRITING = ["rewrite-block", "self-test", "life-react", "advance-worlds"]


class Need(NamedTuple):
    action: str
    resource: str
    kind: str | None = None


def needs_of(operation, arguments, error):
    """What IAM checks on AWS, which is more than emulators do. An operation that is not here fails the test."""
    where = f"Bucket.Arn/{arguments.get('Key')}"
    match operation:
        case "GetObject" if error == "NoSuchKey":  # without ListBucket, AWS answers 403
            return [Need("s3:GetObject", where), Need("s3:ListBucket", "Bucket.Arn")]
        case "PutObject" if "IfMatch" in arguments:
            return [Need("s3:PutObject", where), Need("s3:GetObject", where)]
        case "GetObject" | "PutObject" | "DeleteObject":
            return [Need(f"s3:{operation}", where)]
        case "DeleteObjects":
            keys = [f"Bucket.Arn/{one['Key']}" for one in arguments["Delete"]["Objects"]]
            return [Need(action, key) for key in keys for action in ("s3:DeleteObject", "s3:DeleteObjectVersion")]
        case "ListObjectsV2":
            return [Need("s3:ListBucket", "Bucket.Arn")]
        case "ListObjectVersions":
            return [Need("s3:ListBucketVersions", "Bucket.Arn")]
        case "BatchGetItem":
            (request,) = arguments["RequestItems"].values()
            return [Need("dynamodb:BatchGetItem", "Table.Arn", key["pk"]["S"]) for key in request["Keys"]]
        case "BatchWriteItem":
            (requests,) = arguments["RequestItems"].values()
            items = (item for request in requests for change in request.values() for item in change.values())
            return [Need("dynamodb:BatchWriteItem", "Table.Arn", item["pk"]["S"]) for item in items]
        case "UpdateItem" | "DeleteItem":
            return [Need(f"dynamodb:{operation}", "Table.Arn", arguments["Key"]["pk"]["S"])]
        case "Query":
            return [Need("dynamodb:Query", "Table.Arn", arguments["ExpressionAttributeValues"][":kind"]["S"])]
        case "GetSecretValue":
            return [Need("secretsmanager:GetSecretValue", arguments["SecretId"])]
    return [Need(f"unknown:{operation}", "")]


def grants_of(function):
    """A function's statements, as one (action, resource pattern, table kinds) for each pair that they allow."""
    grants = set()
    for policy in template.functions(RewriterKeySecret="RewriterKey")[function]["Policies"]:
        for statement in policy["Statement"]:
            assert statement["Effect"] == "Allow"
            kinds = None
            if condition := statement.get("Condition"):
                assert statement["Resource"] == "Table.Arn", "an S3 condition would turn a 404 into a 403"
                kinds = tuple(condition["ForAllValues:StringEquals"]["dynamodb:LeadingKeys"])
            actions, resources = (
                value if isinstance(value, list) else [value] for value in (statement["Action"], statement["Resource"])
            )
            grants |= {(action, resource, kinds) for action in actions for resource in resources}
    return grants


def allows(grant, need):
    action, resource, kinds = grant
    return action == need.action and fnmatchcase(need.resource, resource) and (kinds is None or need.kind in kinds)


@pytest.fixture
def needs(aws, model, monkeypatch):
    """What each function asked of AWS during the tour, with the token and the key in Secrets Manager."""
    monkeypatch.delenv("PITH_REWRITER_KEY")
    for variable, name, value in [
        ("PITH_TOKEN_SECRET", "Token.Id", TOKEN),
        ("PITH_REWRITER_KEY_SECRET", "RewriterKey", model.key),
    ]:
        boto3.client("secretsmanager").create_secret(Name=name, SecretString=value)
        monkeypatch.setenv(variable, name)
    handlers, found, running = template.load_handlers(), defaultdict(set), []
    make_call = BaseClient._make_api_call

    def watch(client, operation, arguments):
        error = None
        try:
            return make_call(client, operation, arguments)
        except ClientError as refusal:
            error = refusal.response["Error"]["Code"]
            raise
        finally:
            if running:
                found[running[0]].update(needs_of(operation, arguments, error))

    def invoke(function, event):
        secrets._provider().clear_cache()  # on Lambda, each function has a cache of its own
        running.append(function)
        try:
            return handlers[function](event, None)
        finally:
            running.clear()

    monkeypatch.setattr(BaseClient, "_make_api_call", watch)
    tour("http://localhost", TOKEN, template.gateway(invoke), model, invoke)
    yield found
    secrets._provider.cache_clear()


def test_each_role_allows_what_its_function_calls_and_nothing_more(needs):
    denied, unused = {}, {}
    for function in template.functions():
        grants, made = grants_of(function), needs[function]
        denied[function] = {need for need in made if not any(allows(grant, need) for grant in grants)}
        unused[function] = {grant for grant in grants if not any(allows(grant, need) for need in made)}
    assert {function: found for function, found in denied.items() if found} == {}
    assert {function: found for function, found in unused.items() if found} == {}


@pytest.mark.parametrize("function", template.functions())
def test_whoever_reads_objects_may_list_the_bucket(function):
    # Any key may be absent, if only because it expired a moment ago.
    grants = grants_of(function)
    reads = any(action == "s3:GetObject" for action, _, _ in grants)
    assert (("s3:ListBucket", "Bucket.Arn", None) in grants) == reads


def test_only_admin_changes_settings_and_only_rewrite_block_writes_originals():
    def allowed(need):
        return [name for name in template.functions() if any(allows(grant, need) for grant in grants_of(name))]

    assert allowed(Need("dynamodb:UpdateItem", "Table.Arn", "settings")) == ["admin"]
    assert allowed(Need("s3:PutObject", "Bucket.Arn/presets/a.md")) == ["admin"]
    assert allowed(Need("s3:PutObject", "Bucket.Arn/originals/s/b.json")) == ["rewrite-block"]
    assert allowed(Need("secretsmanager:GetSecretValue", "RewriterKey")) == REWRITING


def test_the_schedule_can_add_days_but_neither_change_a_world_nor_delete():
    grants = grants_of("advance-worlds")
    assert any(allows(grant, Need("s3:PutObject", "Bucket.Arn/life/w/days/260314.json")) for grant in grants)
    assert not any(allows(grant, Need("s3:PutObject", "Bucket.Arn/life/w/world.json")) for grant in grants)
    assert not any("Delete" in action or resource == "Token.Id" for action, resource, _ in grants)


@pytest.mark.parametrize(
    ("resource", "profile", "allowed"),
    [
        ("us-east-1:1:inference-profile/global.acme.fast", None, True),
        ("us-east-1:1:project/default", None, True),
        ("us-west-2::foundation-model/acme.fast", "global.acme.fast", True),
        ("::foundation-model/acme.fast", "global.acme.fast", True),
        ("us-east-1::foundation-model/acme.large", None, False),
        ("us-east-1:1:inference-profile/global.acme.large", None, False),
        ("us-west-2::foundation-model/acme.large", "global.acme.large", False),
    ],
)
def test_bedrock_is_open_for_the_chosen_model_alone(resource, profile, allowed):
    account = {"AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": "1"}
    policy = template.resources(RewriterModel="global.acme.fast", **account)["BedrockAccess"]
    roles = [f"{function.title().replace('-', '')}Role" for function in REWRITING]
    assert (policy["Condition"], policy["Properties"]["Roles"]) == ("UsesBedrock", roles)
    through = {"bedrock:InferenceProfileArn": f"arn:aws:bedrock:us-east-1:1:inference-profile/{profile}"}
    patterns = []
    for statement in policy["Properties"]["PolicyDocument"]["Statement"]:
        assert statement["Action"] == "bedrock:InvokeModel"
        if statement.get("Condition") in (None, {"StringEquals": through}):
            patterns += statement["Resource"] if isinstance(statement["Resource"], list) else [statement["Resource"]]
    assert any(fnmatchcase(f"arn:aws:bedrock:{resource}", pattern) for pattern in patterns) == allowed
