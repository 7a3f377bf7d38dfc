"""Picks the lines that show how a file is built: its definitions, headings, keys or changes."""

import re
from collections.abc import Iterator, Sequence

from pith.results.lines import indent

# A line of an outline: its rank, its index and its text. Low ranks are shown first.
Entry = tuple[float, int, str]

# The most characters in a definition that is shown with its parameters.
_HEADING = 70

_MODIFIERS = r"(?:(?:export|default|pub(?:\(\w++\))?|public|private|protected|internal|static|async|abstract|final) )*+"
_DEFINITION = re.compile(
    rf"\s*+{_MODIFIERS}(?:def|class|function\*?|func|fn|fun|struct|enum|trait|impl|interface|mod(?:ule)?)[ <]"
    r"|\s*+(?:public|private|protected|static|async) [^=(]++\("
    r"|(?:export )?(?:const|let|var|val|static|type) \w|[A-Z_][A-Z_\d]++ ?[:=]|\[[\w.\"-]++\]\s*+\Z"
    r"|\s*+(?:describe|suite|it|test)\(|CREATE "
)
# A method or a C function, which has no keyword before its name.
_METHOD = re.compile(r"\s{,4}+(?!(?:if|for|while|switch|catch|return|else|await)\b)\w[\w:<>*& ]*+\([^=\"']*\{\s*+\Z")
_IMPORT = re.compile(r"(?:from \S++ import|import|use|#include|require) ")
_WORD = re.compile(r"\w")
_NAME_END = re.compile(r"(?<=\w)(?:\(| ?=)")
_MARKDOWN_HEADING = re.compile(r"(#{1,6}) \S")
_YAML_KEY = re.compile(r"\A\s*+(?:- )?[\w\"'/.$<][^:#]{,100}+:(?:\s|\Z)")
_JSON_KEY = re.compile(r"\A\s*+\"[^\"]{,100}+\"\s*+:")


def outline(lines: Sequence[str], path: str) -> list[Entry]:
    """Outline a text by the format that its path or its start shows. Any other text is outlined by its paragraphs."""
    start = next((line.strip() for line in lines if line.strip()), "")
    if path.endswith((".yml", ".yaml")):
        found = list(_keys(lines, _YAML_KEY))
    elif path.endswith(".json") or start in ("{", "["):
        found = list(_keys(lines, _JSON_KEY))
    elif path.endswith((".md", ".mdx", ".markdown")) or (not path and _MARKDOWN_HEADING.match(start)):
        found = list(_headings(lines))
    else:
        found = list(_definitions(lines)) or list(_headings(lines))
    return found if len(found) > 2 else found + list(_paragraphs(lines))


def diff_outline(lines: Sequence[str]) -> Iterator[Entry]:
    """Give a diff's files, then its hunks, then the first changed lines of each hunk."""
    changed = 0
    for index, line in enumerate(lines):
        is_named = any(before.startswith("diff ") for before in lines[max(index - 4, 0) : index])
        if line.startswith(("diff ", "commit ")) or (line.startswith("+++ ") and not is_named):
            yield 0, index, line
        elif line.startswith("@@"):
            changed = 0
            yield 1, index, line
        elif line.startswith(("+", "-", "< ", "> ")) and _WORD.search(line) and not line.startswith(("+++ ", "--- ")):
            changed += 1
            yield 1 + changed, index, line


def _definitions(lines: Sequence[str]) -> Iterator[Entry]:
    for index, line in enumerate(lines):
        start = line[:320]
        if _DEFINITION.match(start) or _METHOD.match(start):
            yield indent(start), index, _shortened(start)
        elif _IMPORT.match(start):
            yield 5, index, start


def _shortened(line: str) -> str:
    """Shorten a definition to its start. One space stands for any indentation."""
    text = line.strip().removesuffix("{").rstrip()
    if len(text) > _HEADING:
        name = _NAME_END.search(text)
        text = text[: name.end() if name else _HEADING] + "…"
    return " " * bool(indent(line)) + text


def _keys(lines: Sequence[str], key: re.Pattern[str]) -> Iterator[Entry]:
    return ((indent(line), index, line.rstrip(" ,{[\r")) for index, line in enumerate(lines) if key.match(line))


def _headings(lines: Sequence[str]) -> Iterator[Entry]:
    is_code = False
    for index, line in enumerate(lines):
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        if not is_code and (heading := _MARKDOWN_HEADING.match(line)):
            yield len(heading[1]), index, line


def _paragraphs(lines: Sequence[str]) -> Iterator[Entry]:
    """Give the first lines of the text, its last line, and the first line of each paragraph."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    for place, index in enumerate(filled):
        if place < 3 or index == filled[-1] or not lines[index - 1].strip():
            yield 10 + (place > 0 and index != filled[-1]) + indent(lines[index]), index, lines[index]
