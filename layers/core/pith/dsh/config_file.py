"""Parses config as people write and paste it: JSON with comments, trailing commas, or a Markdown fence around it."""

import json
from typing import Any

import json5

from pith.base.model import load_json


def parse_config(text: str) -> Any:
    """Parse the text. Raises ValueError, with the line and column where they are known."""
    if not text.strip():
        raise ValueError("the file is empty")
    try:
        return load_json(text)
    except ValueError:
        try:
            # Going through JSON again pairs escaped surrogates, and applies the usual limits.
            return load_json(json.dumps(json5.loads(_without_fence(text))))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        except ValueError as error:
            raise ValueError(str(error).replace("<string>:", "line ")) from None


def _without_fence(text: str) -> str:
    """Turn the opening fence into a comment, so that line numbers stay right."""
    if text.lstrip().startswith("```") and text.rstrip().endswith("```"):
        return text.rstrip().rstrip("`").replace("```", "//", 1)
    return text
