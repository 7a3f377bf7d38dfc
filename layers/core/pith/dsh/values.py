"""Reads config values as the JavaScript plugins did, for which 240, 240.0 and "240" are the same number."""

import re

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,15}(?:\.[0-9]{0,17})?|\.[0-9]{1,17})(?:[eE][+-]?[0-9]{1,2})?")


def as_number(value: object) -> object:
    """Return the number that a value spells, as an int where it is whole. Any other value is returned as it is."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
