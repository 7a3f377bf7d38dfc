"""Checks the promise that distill and pick invent nothing."""

import re


def is_excerpt(result, text):
    """Whether the lines of a result stand in the text, in order, as whole words, and with more than a "not" between."""
    place = 0
    for line in filter(None, map(str.strip, result.split("\n"))):
        opens, closes = ("(?<![a-z])" if line[0].isascii() and line[0].isalpha() else ""), "(?<![a-z](?=[a-z]))"
        found = re.compile(opens + re.escape(line) + closes).search(text, place)
        if not found or text[place : found.start()].strip() in ("not", "never", "不"):
            return False
        place = found.end()
    return True
