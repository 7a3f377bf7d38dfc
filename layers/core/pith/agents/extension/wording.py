"""Words what the extension shows: the status line for the user, and two texts for the model."""

from collections.abc import Iterable, Mapping

from pith.conversation.model import Message
from pith.results.markers import MARKER_START, Recall
from pith.schema.recall import Matches
from pith.schema.usage import ProviderUsage, TokenFacts

_QUOTAS = {"five_hour": "5h", "seven_day": "7d"}
_EXCERPT_CHARS = 100


def status_line(usage: ProviderUsage, facts: TokenFacts, quotas: Mapping[str, float]) -> str:
    """Give the size of the context, how much larger it would be without Pith, and what is used of each quota."""
    saved = facts.results_removed - facts.recalled
    share = f" ({abs(saved) / (usage.input + saved):.0%})" if saved and usage.input + saved > 0 else ""
    parts = [f"context {_short(usage.input)}", f"{'saved' if saved >= 0 else 'added'} {_short(abs(saved))}{share}"]
    parts += [f"{_QUOTAS.get(name, name)} quota {percent:.0f}% used" for name, percent in quotas.items()]
    return " · ".join(parts)


def index_text(found: Matches, recall: Recall) -> str:
    """List a session's newest originals, and say how to fetch and search them."""
    how = "pith_recall reads one by its id, and pith_search finds any by its words"
    if recall == "shell":
        how = "In the shell, `pith recall ID` reads one, and `pith recall --search WORDS` finds any"
    lines = [f"{MARKER_START}these tool results of this session are stored whole, the newest first. {how}.]"]
    for item in found.items:
        start = " ".join(item.excerpt.split())[:_EXCERPT_CHARS]
        lines.append(f"{item.id} {item.tool or 'tool'}, {item.chars_in} characters: {start}")
    return "\n".join(lines + ["Older ones are stored too."] * bool(found.next))


def transcript(messages: Iterable[Message]) -> str:
    """Write a history as one text, for an agent that stores a compaction that way. Thinking is left out."""
    parts = ["This is the conversation so far, word for word. Only old tool results and calls were shortened."]
    for message in messages:
        for block in message.blocks:
            name = block.tool.name if block.tool else ""
            if block.kind == "tool_call" and block.tool:
                parts.append(f"## Call of {name}\n{block.tool.arguments}")
            elif block.kind == "tool_result":
                parts.append(f"## Result of {name}\n{block.text}")
            elif block.text.startswith(MARKER_START):
                parts.append(block.text)
            elif block.kind == "text":
                parts.append(f"## {message.role.capitalize()}\n{block.text}")
    return "\n\n".join(parts)


def _short(tokens: int) -> str:
    return f"{tokens / 1000:.0f}k" if tokens >= 10_000 else f"{tokens / 1000:.1f}k"
