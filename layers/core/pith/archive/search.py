"""Lists and searches the originals of some sessions, or of all."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from pith.archive.verdicts import Archive, Verdict
from pith.base.deadline import Deadline
from pith.schema.recall import ID_DIGITS, OriginalSummary
from pith.schema.wire import Kind, Page

__all__ = ["OriginalSummary", "describe_matches", "list_originals"]

_EXCERPT_CHARS = 240
_BATCH = 16
_SEARCH_SECONDS = 15


def list_originals(
    archive: Archive,
    sessions: Sequence[str] | None,
    query: str,
    limit: int,
    cursor: str,
    kind: Kind | None = None,
    *,
    by_name: bool = False,
) -> Page[OriginalSummary]:
    """List the originals that hold every word of `query`, newest first, from these sessions or from all.

    With `by_name`, a word may also be an original's id or its tool's name.
    A long search may end a page early, even empty, to stay inside the gateway's time limit.
    """
    deadline = Deadline(_SEARCH_SECONDS)
    words = [re.compile(re.escape(word), re.IGNORECASE) for word in query.split()]
    entries = archive.entries(None) if sessions is None else chain.from_iterable(map(archive.entries, sessions))
    places = (f"{entry.modified:017.6f}_{block}_{session}" for session, block, entry in entries)
    ahead = sorted((place for place in places if not cursor or place < cursor), reverse=True)
    items: list[OriginalSummary] = []
    with ThreadPoolExecutor(_BATCH) as pool:
        for start in range(0, len(ahead), _BATCH):
            batch = ahead[start : start + _BATCH]
            for place, verdict in zip(batch, pool.map(partial(_read, archive), batch), strict=True):
                if verdict and kind in (None, verdict.kind) and _matches(verdict, words, by_name):
                    items.append(_summary(verdict, _best_match(verdict.original, words)))
                if place != ahead[-1] and (len(items) == limit or not deadline.left):
                    return Page(items=items, next=place)
    return Page(items=items)


def describe_matches(page: Page[OriginalSummary]) -> str:
    """Word a page of search results for an agent."""
    parts = []
    for item in page.items:
        what = "thinking" if item.kind == "thinking" else f"{item.tool or 'tool'} result"
        where = f", around line {item.line}" if item.line else ""
        parts.append(f"id {item.id} ({what}, {item.chars_in} characters, {item.t}){where}\n{item.excerpt}")
    if page.next:
        parts.append(f"Older originals remain. Search on with cursor {page.next}")
    return "\n\n".join(parts) or "No stored original matches."


def _read(archive: Archive, place: str) -> Verdict | None:
    _, block_id, session_id = place.split("_", 2)
    return archive.get_if_sound(session_id, block_id)


def _matches(verdict: Verdict, words: list[re.Pattern[str]], by_name: bool) -> bool:
    names = (verdict.block_id, verdict.block_id[:ID_DIGITS], verdict.tool or "") if by_name else ()
    return all(any(map(word.fullmatch, names)) or word.search(verdict.original) for word in words)


def _best_match(text: str, words: list[re.Pattern[str]]) -> re.Match[str] | None:
    """Find the words side by side, or else the one of them that the text has least often."""
    if not words:
        return None
    if phrase := re.search(r"\s++".join(word.pattern for word in words), text, re.IGNORECASE):
        return phrase
    rarest_first = sorted(words, key=lambda word: len(word.findall(text)))
    return next(filter(None, (word.search(text) for word in rarest_first)), None)


def _summary(verdict: Verdict, match: re.Match[str] | None) -> OriginalSummary:
    start = max(0, match.start() - _EXCERPT_CHARS // 3) if match else 0
    derived = {
        "id": verdict.block_id[:ID_DIGITS],
        "chars_in": len(verdict.original),
        "chars_out": len(verdict.text),
        "line": verdict.original.count("\n", 0, match.start()) + 1 if match else None,
        "excerpt": verdict.original[start : start + _EXCERPT_CHARS],
    }
    return OriginalSummary.model_validate(dict(verdict) | derived)
