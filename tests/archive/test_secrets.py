"""What counts as a secret."""

import json

import pytest

from pith.archive.secrets import holds_secret
from scripts import secret_rules
from tests.support.secrets import HARMLESS_CALLS, HARMLESS_TEXTS, SECRET_CALLS, SECRET_TEXTS


@pytest.mark.parametrize("text", SECRET_TEXTS, ids=range(len(SECRET_TEXTS)))
def test_a_secret_is_found_alone_among_other_lines_and_inside_json(text):
    forms = (text, f"before\n{text}\nafter", json.dumps({"output": f"before\n{text}\n"}, ensure_ascii=False))
    assert [holds_secret(form) for form in forms] == [True] * 3


@pytest.mark.parametrize("text", HARMLESS_TEXTS, ids=range(len(HARMLESS_TEXTS)))
def test_hashes_ids_masks_placeholders_and_code_are_no_secrets(text):
    assert not holds_secret(text)


@pytest.mark.parametrize("call", SECRET_CALLS + HARMLESS_CALLS, ids=range(len(SECRET_CALLS + HARMLESS_CALLS)))
def test_a_call_that_shows_a_file_of_secrets_is_enough(call):
    tool, arguments = call
    found = [holds_secret("COLOUR=blue", tool, given) for given in (arguments, json.dumps(arguments))]
    assert found == [call in SECRET_CALLS] * 2


def test_the_users_patterns_apply_to_each_line_and_to_the_call():
    patterns = [r"^ACME-\d{4}$", r"vault\.txt"]
    assert holds_secret("a\nACME-1234\nb", patterns=patterns)
    assert holds_secret("a", "read", {"path": "vault.txt"}, patterns)
    assert not holds_secret("ACME-12", "read", {"path": "a.txt"}, patterns)


def test_the_plugin_has_todays_rules():
    assert json.loads(secret_rules.PATH.read_text()) == json.loads(secret_rules.CONTENT), (
        "run: python scripts/secret_rules.py"
    )
