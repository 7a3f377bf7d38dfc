"""Works out what a session's requests really carried, from the usage that its file records.

A file seldom shows the system prompt and tool definitions. It may hold thinking that was never sent back, and messages
that the agent had dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from pith.conversation.model import Message
from pith.replay.options import ReplayOptions
from pith.schema.usage import ProviderUsage
from pith.transcripts import Link, Session

Reads = Literal["all", "current-turn", "none"]

# Pith's own count is taken to disagree with the recorded one beyond this share.
TOLERANCE = 0.15
# Thinking shows in the growth of the input only where there is this much of it, and more of it than of other text.
_TELLING_TOKENS = 50
# Where the input grows by less than this share of the thinking, the thinking was not sent back.
_SENT_BACK = 0.4


class Size(NamedTuple):
    thinking: int = 0
    other: int = 0


class Request(NamedTuple):
    """A step, with the usage that was recorded for it, and the tokens that it carried beside its messages.

    `counted` is Pith's own count of its messages.
    """

    step: Link
    usage: ProviderUsage | None
    fixed: int
    expired: bool
    counted: int = 0
    look_back: int | None = None


@dataclass
class Requests:
    """A session's requests in order, with what the recorded usage showed about them."""

    items: list[Request]
    sizes: dict[Message, Size]
    reads: Reads
    # Whether `reads` comes from the recorded usage, and not from what the provider is known to do.
    reads_is_recorded: bool
    # How often the input fell although the file shows no compaction.
    truncations: int = 0
    # Over the steps with usage: their recorded input, and Pith's own count of it.
    recorded_tokens: int = 0
    counted_tokens: int = 0
    # Whether each usage has been raised to what it would have been without Pith, which the session ran through.
    is_rebuilt: bool = False

    @property
    def shows_cache(self) -> bool:
        return any(one.usage and (one.usage.cached or one.usage.written) for one in self.items)

    def add(self, before: Size, message: Message) -> Size:
        """Return the size of a history after one more message, with only the thinking that reaches the model."""
        size = self.sizes[message]
        is_dropped = self.reads == "none" or (self.reads == "current-turn" and message.starts_turn)
        return Size(0 if is_dropped else before.thinking + size.thinking, before.other + size.other)


def read_requests(session: Session, options: ReplayOptions, *, as_written: bool = False) -> Requests:
    """List a session's requests. Where the input fell, the oldest messages are left out from there on.

    With `as_written`, the usage has no say in what a request held.
    """
    sizes = {link.message: _size(link.message) for link in session.links}
    shown = _shown_reads(session.steps, sizes) if options.uses_recorded_usage and not as_written else None
    result = Requests([], sizes, shown or _known_reads(session, options), shown is not None)
    links: dict[Link | None, Link | None] = {None: None}
    totals: dict[Link | None, Size] = {None: Size()}

    def attach(link: Link, parent: Link | None) -> Link:
        attached = replace(link, parent=parent)
        totals[attached] = result.add(totals[parent], link.message)
        return attached

    fixed = unseen = options.system_tokens
    last_input, last_time, asked = 0, None, 0
    for link in session.links:
        parent = links[link.parent]
        usage = _usage(link) if options.uses_recorded_usage else None
        pause = (link.time - last_time).total_seconds() if link.time and last_time else 0
        if usage:
            if options.lifetime and options.rules_of(link).id == "anthropic":
                usage = _with_lifetime(usage, options.lifetime == "1h", pause, last_input)
            if not last_input:
                fixed = max(0, usage.input - sum(totals[parent]))
            elif (
                not as_written
                and usage.input < last_input
                and fixed + totals[parent].other > (1 + TOLERANCE) * usage.input
            ):
                kept, parent = _newest(parent, usage.input - fixed, result), None
                for one in kept:
                    parent = attach(replace(one, is_step=False, is_copy=True), parent)
                result.truncations += 1
            last_input, unseen = usage.input, max(0, usage.input - sum(totals[parent]))
            result.recorded_tokens += usage.input
            result.counted_tokens += options.system_tokens + sum(totals[parent])
        links[link] = step = attach(link, parent)
        if link.is_step:
            asked = 3600 if usage and usage.written_hour else asked
            rules = options.rules_of(link)
            paused = pause > max(asked, rules.cache_seconds)
            # An agent can ask for a cache that lasts longer than the default.
            expired = paused and not (usage and usage.cached > usage.input / 2)
            # As in the proxy, Anthropic's look-back holds only for requests with breakpoints. The usage shows those.
            has_breakpoints = rules.id != "anthropic" or (usage and (usage.cached or usage.written))
            look_back = rules.look_back if has_breakpoints else None
            result.items.append(
                Request(step, usage, fixed if usage else unseen, expired, sum(totals[parent]), look_back)
            )
            last_time = link.time
    return result


def _with_lifetime(usage: ProviderUsage, is_hour: bool, pause: float, last_input: int) -> ProviderUsage:
    """Give a request's usage under a cache that lasts an hour, or five minutes."""
    cached, cacheable = usage.cached, usage.cached + usage.written
    if 300 < pause <= 3600:
        cached = max(cached, min(last_input, cacheable)) if is_hour else 0
    written = cacheable - cached
    return usage.model_copy(update={"cached": cached, "written": written, "written_hour": written * is_hour})


def _size(message: Message) -> Size:
    thinking = sum(block.tokens for block in message.thinking)
    return Size(thinking, sum(block.tokens for block in message.blocks) - thinking)


def _usage(link: Link) -> ProviderUsage | None:
    usage = link.message.usage
    return usage if link.is_step and usage and usage.input else None


def _newest(end: Link | None, room: int, requests: Requests) -> list[Link]:
    """List the last messages of a history that fit in `room` tokens, in order."""
    kept = []
    while end and (room := room - sum(requests.add(Size(), end.message))) >= 0:
        kept.append(end)
        end = end.parent
    return kept[::-1]


def _known_reads(session: Session, options: ReplayOptions) -> Reads:
    reads = options.host_of(session.steps[0]).reads_thinking if session.steps else "all"
    return "all" if reads == "with-tools" else reads


def _shown_reads(steps: Sequence[Link], sizes: dict[Message, Size]) -> Reads | None:
    """Say which thinking was sent back, by how the input grew after it. None means that the usage does not show."""
    growth = list(_growth(steps, sizes))

    def is_sent(across_turns: bool) -> bool | None:
        chosen = [(thinking, grown) for across, thinking, grown in growth if across == across_turns]
        return sum(grown - _SENT_BACK * thinking for thinking, grown in chosen) > 0 if chosen else None

    within, across = is_sent(False), is_sent(True)
    if within is False or (within is None and across is False):
        return "none"
    if across is None:
        return None
    return "all" if across else "current-turn"


def _growth(steps: Sequence[Link], sizes: dict[Message, Size]) -> Iterator[tuple[bool, int, int]]:
    """For each answer that is mostly thinking, give three facts about the request after it.

    They are whether the user spoke first, the tokens of the thinking, and the growth that other text does not explain.
    """
    for step in steps:
        answer, other, across = step.parent, 0, False
        while answer and answer.message.role != "assistant":
            other += sizes[answer.message].other
            across |= answer.message.starts_turn
            answer = answer.parent
        if answer and (before := _usage(answer)) and (after := _usage(step)):
            thinking, other = sizes[answer.message].thinking, other + sizes[answer.message].other
            # A fall to half is a compaction, which says nothing of the thinking.
            if thinking >= max(other, _TELLING_TOKENS) and after.input > before.input / 2:
                yield across, thinking, after.input - before.input - other
