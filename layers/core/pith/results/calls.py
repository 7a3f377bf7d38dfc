"""Works out what a tool call does from its arguments and the words in its name, so that any agent's tools fit."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pith.results.markers import is_recall_tool
from pith.results.shell import SHELLS, Kind, command_kind, has_extension, last_part, named_files, plain_read, words

_SHELL_WORDS = SHELLS | words("shell terminal")
# The whole name of a tool that runs commands. With any other word, such as in `exec_sql`, it runs something else.
_RUNNER_WORDS = _SHELL_WORDS | words("run exec execute command commands local container tool call in")
_COMMAND_KEYS = words("command cmd commands script code commandline keystrokes")
_PATH_WORDS = words("path paths file files filename filepath uri notebook")
_PATTERN_WORDS = words("pattern query regex glob term")
_NEW_TEXT_WORDS = words("old new content contents edits patch diff replacement")
# Arguments that do not change what a call returns.
_REMARK_WORDS = words("description explanation justification reason timeout yield tokens")
_NAMED: tuple[tuple[Kind, frozenset[str]], ...] = (
    ("output", words("stdin")),
    ("other", words("plan todo todowrite todoread agent task")),
    ("edit", words("edit write replace patch create insert multiedit")),
    ("search", words("grep rg search find glob ls list")),
    ("page", words("fetch webfetch")),
    ("file", words("read view open cat show file files source code snippet content contents diff scroll goto")),
    ("output", words("bash shell test tests build lint")),
)
_INSTRUCTING_TOOL = re.compile(
    r"\b(?:skills?|ask|questions?|clarify|elicit\w*|instructions?|rules?|guidelines?|human|approval|feedback"
    r"|user (?:input|answer|choice|confirm\w*)|(?:prompt|confirm|message) user|plan mode|exit plan|plan exit)\b"
)
_INSTRUCTING_FILE = re.compile(
    r"(?i)(?<![a-z\d])(?:skill|agents?|claude|gemini|qwen|conventions|instructions|rules)(?:\.\w++)?\.md\b"
    r"|\.(?:mdc|cursorrules|clinerules|windsurfrules)\b|[/\\](?:skills|rules|steering|commands|prompts)[/\\][^\s\"']{,200}\.md\b"
)
# Where a script makes several calls, its result is treated as the first of these kinds that it has.
_CAUTION: tuple[Kind, ...] = ("recall", "instructions", "file", "edit", "other", "search", "page", "output")

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PATCHED = re.compile(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ )(.+)", re.MULTILINE)
_SCRIPT_CALL = re.compile(r"\btools(?:\.|\[[\"'])(\w++)(?:[\"']\])?\(")
_SCRIPT_STRING = re.compile(r"""(?:(?<!\w)["']?(\w++)["']?\s*+:\s*+)?(["'`])((?:\\.|(?!\2)[^\\])*+)\2?""", re.DOTALL)
_LABEL_WIDTH = 100


class CallInfo(NamedTuple):
    """What a call does. `files` holds the names of its files, in lower case. Equal calls have one `identity`.

    `label` shows the call to a reader. `path` is the one file that it reads, if that is known, from `first_line` on.
    """

    kind: Kind
    files: frozenset[str] = frozenset()
    command: str = ""
    path: str = ""
    first_line: int | None = None
    tool: str = ""
    identity: str = ""
    label: str = ""


@lru_cache(maxsize=16)
def read_call(tool: str, arguments: str) -> CallInfo:
    """Classify a call. Where it may show a file, it counts as a file read."""
    given = [leaf for leaf in _leaves(arguments) if not name_words(leaf[0]) & _REMARK_WORDS]
    calls = list(_script_calls(arguments)) if "tools" in arguments and "exec" in name_words(tool) else []
    use = _script_use(calls) if calls else _use(tool, given)
    if use.kind in ("file", "page") and _INSTRUCTING_FILE.search(arguments):
        use = use._replace(kind="instructions")
    shown = use.command or ", ".join(value if is_string else f"{key}={value}" for key, value, is_string in given)
    shown = " ".join(shown[: _LABEL_WIDTH * 4].split())
    label = f"{tool[-40:]}({shown[:_LABEL_WIDTH]}{'…' * (len(shown) > _LABEL_WIDTH)})"
    return use._replace(tool=tool, identity=repr((tool, sorted(given))), label=label)


def is_recall_call(tool: str, arguments: str) -> bool:
    """Say whether a call fetches an original, by the recall tool or by `pith recall` in a shell."""
    return is_recall_tool(tool) or ("pith" in arguments and read_call(tool, arguments).kind == "recall")


def is_shell_tool(tool: str) -> bool:
    """Say whether a tool runs commands on the agent's own machine, by its name."""
    name = name_words(tool)
    return name <= _RUNNER_WORDS and bool(name & _SHELL_WORDS or name & {"exec", "command"})


def strings(arguments: str) -> Iterator[tuple[str, str]]:
    """Give each string in a call's arguments with its key. Free text is one string with no key."""
    return ((key, value) for key, value, is_string in _leaves(arguments) if is_string)


def name_words(name: str) -> frozenset[str]:
    """Split a name such as `filePath` or `read_file` into its words."""
    return frozenset(word.lower() for word in _NAME_WORD.findall(name))


def _use(tool: str, given: list[tuple[str, str, bool]]) -> CallInfo:
    if is_recall_tool(tool):
        return CallInfo("recall")
    if _INSTRUCTING_TOOL.search(" ".join(_NAME_WORD.findall(tool.rpartition("__")[2])).lower()):
        return CallInfo("instructions")
    values = [(key, value) for key, value, is_string in given if is_string]
    paths = [value for key, value in values if name_words(key) & _PATH_WORDS and "\n" not in value]
    patched = [path for _, value in values for path in _PATCHED.findall(value)]
    files = frozenset(filter(None, map(last_part, paths + patched)))
    is_free_text = bool(values) and not values[0][0] and is_shell_tool(tool)
    command = " ".join(value for key, value in values if key.lower() in _COMMAND_KEYS or is_free_text)
    # An editor tool takes a path, and a one-word command such as "view".
    action = command if paths and command.replace("_", "").isalpha() else ""
    if command and not action:
        kind = command_kind(command)
        path, first = plain_read(command) or ("", None)
        return CallInfo(kind, files if kind == "edit" else files | named_files(command), command, path, first)
    name = name_words(action or tool.rpartition("__")[2])
    keys = frozenset().union(*(name_words(key) for key, _ in values))
    if patched or (paths and keys & _NEW_TEXT_WORDS):
        return CallInfo("edit", files)
    if paths and keys & _PATTERN_WORDS:
        return CallInfo("search", files)
    named = next((kind for kind, signs in _NAMED if name & signs), "page" if "url" in keys else None)
    if not named:
        # Whatever an argument is called, one word with an extension may well be a file's path.
        files |= {last_part(value) for _, value in values if len(value.split()) == 1 and has_extension(value)}
        named = "file" if paths or files else "output" if tool and given and "prompt" not in keys else "other"
    if named == "file" and len(paths) == 1:
        return CallInfo(named, files, path=paths[0], first_line=_first_line(tool, given))
    return CallInfo(named, files)


def _first_line(tool: str, given: list[tuple[str, str, bool]]) -> int | None:
    """Give the line at which a read starts. Some tools count an offset from 0, so only that of pi's `read` is used."""
    for key, value, _ in given:
        name = name_words(key)
        if name & {"offset", "start", "from", "range", "tail", "line", "lines"} and not name & {"end", "max"}:
            is_line = name >= {"start", "line"} or "range" in name or (tool, key) == ("read", "offset")
            return max(int(value), 1) if is_line and value.isascii() and value.isdigit() and len(value) < 9 else None
    return 1


def _script_calls(arguments: str) -> Iterator[CallInfo]:
    """Classify each call in a script, such as Codex's `tools.exec_command({cmd: "ls"})`."""
    _, *parts = _SCRIPT_CALL.split("\n".join(value for _, value in strings(arguments)))
    for tool, rest in zip(parts[::2], parts[1::2], strict=True):
        found = _SCRIPT_STRING.findall(rest[:20_000].partition("})")[0])
        use = _use(tool, [(key, text.replace("\\n", "\n").replace('\\"', '"'), True) for key, _, text in found])
        # A command that the script puts together may be anything.
        is_hidden = is_shell_tool(tool) and (not use.command or "${" in use.command)
        yield CallInfo("recall" if "pith recall" in arguments else "file", named_files(arguments)) if is_hidden else use


def _script_use(calls: list[CallInfo]) -> CallInfo:
    if len(calls) == 1:
        return calls[0]
    kind = min((call.kind for call in calls), key=_CAUTION.index)
    return CallInfo(kind, frozenset().union(*(call.files for call in calls)), "; ".join(call.command for call in calls))


def _leaves(arguments: str) -> Iterator[tuple[str, str, bool]]:
    """Give each value in a call's arguments: its key, its text, and whether it is a string."""
    try:
        pending: list[tuple[str, object]] = [("", json.loads(arguments))]
    except (ValueError, RecursionError):
        pending = [("", arguments)] if arguments else []
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += ((key, item) for item in reversed(value))
        elif value is not None:
            yield key, str(value), isinstance(value, str)
