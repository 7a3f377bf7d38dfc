"""Tries a strategy on the thinking or tool results of sessions, through dry runs that archive nothing."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from pith.base.errors import PithError
from pith.billing.tokens import tokens
from pith.client import Client, command_client
from pith.conversation.model import Block, ToolCall
from pith.replay.billing import Arm
from pith.replay.inputs import Inputs
from pith.schema.reasons import REASONS
from pith.schema.wire import Rewrite
from pith.settings.catalogue import parse_strategy

_PARALLEL = 4
# After one of these, every other block would fail too.
_HOPELESS = ("no-route", "strategy-unusable", "disabled", "no-such-chain", "no-such-preset", "no-custom-text")
_FAILURES_TO_GIVE_UP = 5
_WITHOUT_MODEL = ("above-max-chars", "degenerate-input")


def try_strategy(strategy: str, source: Inputs) -> tuple[Arm, dict[str, int]]:
    """Rewrite each distinct block that may be shortened. Return the texts, and the number of blocks by status."""
    needs_model = parse_strategy(strategy)[0].needs_model
    sessions = [session for transcript in source.transcripts for session in transcript.sessions]
    unsigned = [block.text for session in sessions for block in session.shortenable]
    replies = _rewrite(list(dict.fromkeys(unsigned)), strategy)

    usage: dict[str, tuple[float, float]] = {}
    estimated = 0
    for text, reply in replies.items():
        if reply.usage and (reply.usage.input_tokens or reply.usage.output_tokens):
            usage[text] = reply.usage.input_tokens, reply.usage.output_tokens
        elif needs_model and reply.status in ("replaced", "kept") and reply.reason not in _WITHOUT_MODEL:
            usage[text] = tokens(text), tokens(reply.text)
            estimated += 1
    if estimated:
        source.warnings.append(f"{strategy}: the rewriter gave no usage for {estimated} blocks, so it is estimated")
    for reason, count in Counter(replies[text].reason for text in unsigned if replies[text].status == "failed").items():
        source.warnings.append(f"{strategy}: {count} blocks failed ({reason}) and count as unchanged")
    statuses = dict.fromkeys(("replaced", "kept", "skipped", "failed"), 0)
    statuses |= Counter(replies[text].status for text in unsigned)
    statuses["signed"] = sum(len(session.signed) for session in sessions)
    # The rest is thinking that was cut off or is stored in fragments.
    statuses["skipped"] += sum(len(session.thinking) for session in sessions) - sum(statuses.values())
    return Arm(strategy, {text: reply.text for text, reply in replies.items()}, usage), statuses


def try_chain(client: Client, chain: str, warnings: list[str], block: Block) -> str:
    """Return what a chain makes of a tool result. One that fails stays as it is."""
    call = block.tool or ToolCall("")
    reply = client.rewrite(
        block.text, strategy=chain, dry_run=True, kind="tool_result", tool=call.name or None, recall="tool"
    )
    if reply.reason in _HOPELESS:
        raise _cannot_run(chain, reply)
    warning = f"{chain}: some tool results failed ({reply.reason}) and count as unchanged"
    if reply.status == "failed" and warning not in warnings:
        warnings.append(warning)
    return reply.text


def _rewrite(texts: Sequence[str], strategy: str) -> dict[str, Rewrite]:
    replies: dict[str, Rewrite] = {}
    working = False
    with command_client() as client:
        pool = ThreadPoolExecutor(_PARALLEL)
        try:
            answers = pool.map(lambda text: client.rewrite(text, strategy=strategy, dry_run=True), texts)
            for text, reply in zip(texts, answers, strict=True):
                replies[text] = reply
                working = working or reply.status in ("replaced", "kept")
                if reply.reason in _HOPELESS or (not working and len(_failed(replies)) >= _FAILURES_TO_GIVE_UP):
                    raise _cannot_run(strategy, reply)
        finally:
            # After an error or Ctrl-C, no more calls are paid for.
            pool.shutdown(cancel_futures=True)
    if not working and (failed := _failed(replies)):
        raise _cannot_run(strategy, failed[0])
    return replies


def _failed(replies: dict[str, Rewrite]) -> list[Rewrite]:
    return [reply for reply in replies.values() if reply.status == "failed" and reply.reason != "too-large"]


def _cannot_run(strategy: str, reply: Rewrite) -> PithError:
    cause = reply.detail or REASONS.get(reply.reason or "", "")
    return PithError(reply.reason or "failed", f"{strategy} cannot run ({reply.reason}): {cause}")
