"""Reads from the tools that one request offers whether the agent can fetch an original, and how it edits."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from pith.conversation.fields import Fields, string
from pith.results.calls import is_shell_tool, name_words
from pith.results.markers import Recall, is_recall_tool

# "detect" declares that `pith` is installed for the agent, so that a tool that runs commands will do.
Declared = Literal["tool", "shell", "detect"]

# What a script calls under `pith wrap`, where the request does not show the function's name.
_WRAP_FUNCTION = "mcp__pith_wrap__pith_recall"
_FUNCTION = re.compile(r"\bmcp__\w{1,60}?__pith_recall\b")
_TAKES_A_COMMAND = re.compile(r'"(?:command|cmd)": \{')
_EDITING = frozenset({"edit", "editor", "multiedit", "replace", "insert", "write", "patch", "diff", "delete", "modify"})
_TAKES_LINES = re.compile(
    r'(?i)(?:start|end|insert|from|to|first|last)_?line\b|\bline_?(?:num\w*+|no|start|end|range)\b|"lines?": \{'
    r'|"type": "text_editor'
)


def recall_style(tools: Sequence[Fields], declared: Declared | None = None, texts: Iterable[str] = ()) -> Recall | None:
    """Say how the agent that sent a request can fetch an original. None means that it cannot.

    `texts` are the parts of the request in which an agent names the tools that a model can search for.
    """
    names = [string(tool.get("name")) for tool in tools]
    if not tools:
        return None if declared == "detect" else declared
    has_shell = any(map(is_shell_tool, names))
    if declared == "shell" and (has_shell or _TAKES_A_COMMAND.search(json.dumps(tools))):
        return "shell"
    if any(map(is_recall_tool, names)):
        return "tool"
    if any(tool.get("name") == "exec" and "parameters" not in tool and "input_schema" not in tool for tool in tools):
        # Code mode: the model calls all other tools from a script.
        if function := _FUNCTION.search(json.dumps(tools)):
            return function[0]
        if declared == "tool":
            return _WRAP_FUNCTION
    if declared == "tool" and any(name_words(name) >= {"tool", "search"} for name in names):
        return "tool" if any("pith_recall" in text or "pith_wrap" in text for text in texts) else None
    return "shell" if declared == "detect" and has_shell else None


def edits_by_line(tools: Sequence[Fields]) -> bool:
    """Say whether one of the tools edits a file by line numbers. An MCP tool of which only the name is known may."""
    editing = (tool for tool in tools if name_words(string(tool.get("name"))) & _EDITING)
    return any(_TAKES_LINES.search(json.dumps(tool)) or tool.get("isUnknown") for tool in editing)
