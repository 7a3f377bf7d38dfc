"""template.yaml against the code, and what no emulator checks about it."""

import json
import re
import tomllib
from itertools import combinations
from typing import get_args

import pytest
from pydantic import BaseModel

from pith.api.gateway import FUNCTIONS, build_resolver
from pith.base.deadline import DEFAULT_DEADLINE_MS
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.ledger.compaction import compact
from pith.schema.events import Event
from pith.service.container import Service
from tests.support import template
from tests.support.api import Api
from tests.support.template import ROOT


def properties(name, **parameters):
    return template.resources(**parameters)[name]["Properties"]


def test_every_folder_of_functions_is_deployed():
    folders = {path.parent.name for path in ROOT.glob("functions/*/app.py")}
    assert set(template.functions()) == folders == {*FUNCTIONS, "compact-ledger", "advance-worlds"}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_routes_equal_the_handlers(function, service):
    api = build_resolver(service, [function])
    # A path that ends in a slash cannot be a route key; the default route takes it.
    served = {
        f"{route.method} {route.openapi_path}"
        for route in api._static_routes + api._dynamic_routes
        if not route.path.endswith("/")
    }
    declared = {route for route, owner in template.routes().items() if owner == function}
    assert served
    assert declared - {template.DEFAULT_ROUTE} == served


def test_admin_takes_what_no_route_matches():
    assert template.routes()[template.route_of("GET", "/console/")] == "admin"


def test_a_function_outlasts_the_deadline_and_not_the_gateway():
    default = template.source()["Globals"]["Function"]["Timeout"]
    for name in FUNCTIONS:
        assert DEFAULT_DEADLINE_MS / 1000 + 2 < template.functions()[name].get("Timeout", default) < 30


def test_every_variable_is_one_that_the_code_reads():
    known = {field.alias for field in Environment.model_fields.values()} | {"PITH_LOCAL_USE_AWS", "AWS_ENDPOINT_URL"}
    for function in [template.source()["Globals"]["Function"], *template.functions().values()]:
        assert set(function.get("Environment", {}).get("Variables", {})) <= known


def test_the_env_file_sets_only_variables_that_sam_passes_on_and_no_deployed_function_has():
    declared = template.source()["Globals"]["Function"]["Environment"]["Variables"]
    for name in json.loads((ROOT / "events/env.json").read_bytes())["Parameters"]:
        assert declared[name] == {"!Ref": "AWS::NoValue"}


def test_the_access_log_holds_nothing_that_a_caller_wrote():
    settings = properties("Api")["AccessLogSettings"]
    assert "\n" not in settings["Format"]
    harmless = "requestId requestTime identity.sourceIp routeKey status responseLatency responseLength error.message"
    logged = set(json.loads(settings["Format"]).values())
    assert "$context.requestId" in logged  # API Gateway refuses a format without it
    assert logged <= {f"$context.{name}" for name in harmless.split()}


def test_the_api_is_throttled_and_logs_expire():
    limits = properties("Api", RateLimit=7, BurstLimit=9)["DefaultRouteSettings"]
    assert limits == {"ThrottlingRateLimit": 7, "ThrottlingBurstLimit": 9}
    for group in ("AccessLogs", "FunctionLogs"):
        assert properties(group, LogRetentionDays=14)["RetentionInDays"] == 14


def test_data_is_private_recoverable_and_outlives_the_stack():
    for name in ("Bucket", "BucketPolicy", "Table"):
        resource = template.resources()[name]
        assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    bucket = properties("Bucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["VersioningConfiguration"] == {"Status": "Enabled"}
    assert bucket["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert properties("Table")["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}


def expiry(key, **parameters):
    rules = properties("Bucket", **parameters)["LifecycleConfiguration"]["Rules"]
    return [rule["ExpirationInDays"] for rule in rules if key.startswith(rule["Prefix"]) and "ExpirationInDays" in rule]


def test_nothing_expires_unasked(api, draft):
    api.rewrite(draft)
    (original,), (event, *_) = (
        [one.key for one in api.service.objects.entries(at)] for at in ("originals/", "ledger/")
    )
    assert expiry(original) == expiry(event) == []
    assert (expiry(original, OriginalsRetentionDays=30), expiry(event, OriginalsRetentionDays=30)) == ([30], [])
    assert (expiry(original, LedgerRetentionDays=90), expiry(event, LedgerRetentionDays=90)) == ([], [90])


def test_the_ledger_stays_readable_in_whatever_order_its_files_expire(api, draft):
    objects = api.service.objects
    api.rewrite(draft)
    compact(objects)
    files = {entry.key: objects.get(entry.key).body for entry in objects.entries("ledger/")}
    (part,) = (key for key in files if key.startswith("ledger/dt="))
    assert len(files) == 3, "a part, the day's head and its details"
    for gone in (set(keys) for size in (1, 2, 3) for keys in combinations(files, size)):
        objects.purge("ledger/")
        for key in files.keys() - gone:
            objects.put(key, files[key])
        assert len(api.events("block-replaced")) == (part not in gone), gone
        assert compact(objects).errors == {}
        assert api.ok("GET", "/v1/stats")["totals"]["replaced"] == (part not in gone), gone


def test_no_lifecycle_rule_reaches_presets_or_life():
    rules = properties("Bucket", OriginalsRetentionDays=1, LedgerRetentionDays=1)["LifecycleConfiguration"]["Rules"]
    assert {rule["Prefix"] for rule in rules} == {"originals/", "recall/", "ledger/", "athena/"}
    # S3 refuses a rule that has both, and emulators do not.
    assert not any({"ExpirationInDays", "ExpiredObjectDeleteMarker"} <= set(rule) for rule in rules)


def test_the_alarm_watches_the_metric_that_a_failed_rewrite_reports(aws, draft, monkeypatch, capsys):
    def fail(*_, **__):
        raise PithError("store-error", "down", 503)

    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "rewrite-block")
    monkeypatch.setenv("PITH_TOKEN", "local-dev-token")
    service = Service(Environment.load())
    monkeypatch.setattr(service.table, "get", fail)
    assert Api(service).rewrite(draft)["status"] == "failed"
    (record,) = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
    (metrics,) = record["_aws"]["CloudWatchMetrics"]
    alarm = properties("FailedRewritesAlarm")
    assert alarm["Namespace"] == metrics["Namespace"]
    assert alarm["MetricName"] in [metric["Name"] for metric in metrics["Metrics"]]
    assert [alarm["Dimensions"]] == [
        [{"Name": name, "Value": record[name]} for name in names] for names in metrics["Dimensions"]
    ]


def columns(model):
    def hive_type(annotation):
        kind = annotation
        while arguments := get_args(kind):
            kind = arguments[0]
        if issubclass(kind, BaseModel):
            return f"struct<{','.join(f'{name}:{inner}' for name, inner in columns(kind).items())}>"
        return {str: "string", int: "bigint", float: "double", bool: "boolean"}[kind]

    return {field.alias.lower(): hive_type(field.annotation) for field in model.model_fields.values()}


def test_glue_columns_equal_the_event_model():
    declared = properties("LedgerTable")["TableInput"]["StorageDescriptor"]["Columns"]
    assert {column["Name"]: column["Type"] for column in declared} == columns(Event)


def test_partitions_are_projected_to_where_events_are_written(service):
    service.ledger.write([Event(event="constructed", t="2027-03-04T05:06:07.089Z")])
    table = properties("LedgerTable")["TableInput"]
    assert [key["Name"] for key in table["PartitionKeys"]] == ["dt"]
    assert table["Parameters"]["projection.dt.format"] == "yyyy-MM-dd"
    location = table["Parameters"]["storage.location.template"].replace("${dt}", "2027-03-04")
    assert len(list(service.objects.entries(location.removeprefix("s3://Bucket/")))) == 1
    results = properties("LedgerWorkGroup")["WorkGroupConfiguration"]["ResultConfiguration"]["OutputLocation"]
    assert not results.startswith(table["StorageDescriptor"]["Location"])


def test_the_layer_has_the_pins_that_the_tests_run_on():
    def lines(path):
        return {line.split(" ;")[0] for line in (ROOT / path).read_text().splitlines() if not line.startswith("#")}

    def names(requirements):
        return {re.match(r"[\w.-]+", requirement)[0] for requirement in requirements}

    pins, wanted = lines("layers/core/requirements.txt"), lines("layers/core/requirements.in")
    assert pins <= lines("requirements.txt"), "run make pin-deploy"
    assert wanted <= names(pins), "run make pin-deploy"
    assert wanted <= names(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_the_manual_names_every_parameter():
    manual = (ROOT / "docs/deploy.md").read_text(encoding="utf-8")
    assert [name for name in template.source()["Parameters"] if f"`{name}`" not in manual] == []
