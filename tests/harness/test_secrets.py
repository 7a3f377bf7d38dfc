"""The plugin keeps secrets from the service, by the service's own rules."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.rig import eventually, passing_tests, runs, shell_row, step, thought
from tests.support.secrets import HARMLESS_CALLS, HARMLESS_TEXTS, SECRET_CALLS, SECRET_TEXTS, TOKEN

pytestmark = pytest.mark.harness

JUDGE = """
import { readFileSync } from "node:fs";
import { Secrets } from "./plugins/dsh/lib/secrets.js";
const secrets = new Secrets({});
const judge = (one) => (secrets.learn({ secretPatterns: ["(?i)\\\\Aacme-(?P<n>\\\\d+)"] }), secrets.areIn(...one));
console.log(JSON.stringify(await Promise.all(JSON.parse(readFileSync(0)).map(judge))));
"""


def test_javascript_reads_the_rules_as_python_does():
    secret = [[text] for text in [*SECRET_TEXTS, "ACME-12"]] + [["a", *call] for call in SECRET_CALLS]
    harmless = [[text] for text in HARMLESS_TEXTS] + [["a", *call] for call in HARMLESS_CALLS]
    command, given = ["node", "--input-type=module", "-e", JUDGE], json.dumps(secret + harmless).encode()
    found = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parents[2])
    assert json.loads(found.stdout) == [True] * len(secret) + [False] * len(harmless)


def test_a_secret_reaches_the_model_whole_and_the_service_only_as_a_count(rig, llm, relay):
    rig.client.update_settings({"results": "tidy", "secretPatterns": ["pytest 0"]})
    thinking = f"{thought(1)} The token is {TOKEN}."
    llm.script(step(thinking=thinking, calls=runs("pytest 0").calls))
    with rig.harness(patch=[shell_row()]) as harness:
        harness.run("Hello")
    assert llm.steps[-1].tool_results[0][0] == passing_tests()
    assert json.dumps(thinking) in json.dumps(llm.steps[-1].body)
    assert not any(word in one.content for one in relay.requests for word in (TOKEN.encode(), b"test_export_"))
    eventually(lambda: [one["reason"] for one in rig.events("block-skipped")].count("secret") == 2)
