"""Writes the harness plugin's copy of the rules for secrets. Run it after changing pith/archive/secrets.py."""

import json
from pathlib import Path

from pith.archive.secrets import CALL_RULES, CLEANING, TEXT_RULES

PATH = Path(__file__).parents[1] / "plugins/dsh/lib/secret-rules.json"
CONTENT = json.dumps({"text": TEXT_RULES, "call": CALL_RULES, "cleaning": CLEANING}, indent=2) + "\n"

if __name__ == "__main__":
    PATH.write_text(CONTENT, encoding="ascii")
