"""Explains each reason and cause: one sentence for what happened, then how to fix it.

The texts go into the ledger, so they never quote a conversation.
"""

import re

_TRY_ANOTHER = "Try a stronger rewriter, or set fallback to distill."

REASONS = {
    "disabled": "Pith is switched off. Set enabled to true.",
    "off": "The strategy is off.",
    "empty-draft": "The block is blank.",
    "below-min-chars": "The block is shorter than the strategy's minChars.",
    "above-max-chars": "The block is longer than the strategy's maxChars.",
    "degenerate-input": "The block goes round in a loop, so no model was asked.",
    "no-route": (
        "This strategy needs a model, and no rewriter is configured. Set PITH_REWRITER_URL, PITH_REWRITER_MODEL and "
        'PITH_REWRITER_KEY where the service runs, send rewriter "caller", or choose distill, which needs none.'
    ),
    "strategy-unusable": "The chosen preset or chain is missing or unreadable. Restore it, or choose another strategy.",
    "aborted": "The turn was cancelled.",
    "signed": "The provider signs this reasoning, so it must not be changed.",
    "no-recall": "The agent has no way to get cut text back. Give it the pith_recall tool, or set recall to shell.",
    "recalled": "The agent recalled this text, so it is passed whole.",
    "secret": "The text holds a secret, so it goes to the model as it is, and is not stored.",
    "nothing-to-cut": "The tool result holds nothing that is safe to cut.",
    "not-shorter": "The rewrite was no shorter than the block.",
    "not-different": "The rewrite was the same as the block.",
    "empty": "The rewrite was empty.",
    "unchanged": "The rewriter returned the block as it was. Say more plainly in the preset what is to change.",
    "too-thin": "The rewrite had fewer than four characters.",
    "truncated": "The answer was cut off. Raise the strategy's maxTokens, or lower reasoningEffort.",
    "think-tags": "The answer held think tags. Use a rewriter whose thinking can be switched off.",
    "degenerate": f"The answer repeated itself or said nothing. {_TRY_ANOTHER}",
    "declined": f"The rewriter declined the task. {_TRY_ANOTHER}",
    "wrong-language": f"The answer was not in the block's language. {_TRY_ANOTHER}",
    "ungrounded": f"The answer had a path, identifier or number that the block lacks. {_TRY_ANOTHER}",
    "false-completion": f"The answer claimed finished work that the block does not claim. {_TRY_ANOTHER}",
    "reversed": f"The answer said the opposite of the block, by dropping or adding a negation. {_TRY_ANOTHER}",
    "incomplete": f"The answer left out the block's main findings, rejected routes or prohibitions. {_TRY_ANOTHER}",
    "not-numbers": f"The answer was not a list of sentence numbers. {_TRY_ANOTHER}",
    "out-of-range": f"The answer named a sentence that does not exist. {_TRY_ANOTHER}",
    "stale-answer": "No attempt answers the call that is due. Send back each call's id as its callId.",
    "rewriter-failed": "The rewriter answered with an error. Run pith self-test, and check its URL, model and key.",
    "deadline": (
        "The deadline passed. Use a faster rewriter or, with a local service, raise PITH_DEADLINE_MS for the service "
        "and its clients."
    ),
    "store-unavailable": "The store did not answer, so nothing could be archived. Run pith self-test.",
    "unreadable-record": "A stored record is damaged, or comes from a later release of Pith. Run pith self-test.",
    "config-error": "The stored settings cannot be read. Run pith config, which says how to fix them.",
    "internal-error": "Pith failed unexpectedly. The service's log says where.",
    # The causes that a replaced block can have without a reason. The last two fail a self-test.
    "completed": "The rewriter left out sentences that matter, so they were added word for word.",
    "sample-lost": "The rewrite lacks the sample's cause or fix. Try a stronger rewriter, or raise distill's keep.",
    "unrelated": "The rewrite has nothing to do with the block. Check the preset, or try a stronger rewriter.",
    # The causes of rewriter-failed.
    "rewriter-key": "The rewriter's provider refused the key. Check PITH_REWRITER_KEY, and that it is for this URL.",
    "rewriter-aws": (
        "AWS refused the call to Bedrock. Check the credentials and the region, and that the role may call "
        "bedrock:InvokeModel on this model."
    ),
    "rewriter-balance": "The rewriter's account has no credit left. Top it up, or choose distill, which is free.",
    "rewriter-model": "The rewriter's provider has no such model. Check PITH_REWRITER_MODEL against its list.",
    "rewriter-url": "The rewriter's URL is not a model's API. Check PITH_REWRITER_URL and PITH_REWRITER_PROTOCOL.",
    "rewriter-request": "The rewriter refused the request. Check PITH_REWRITER_PROTOCOL, and lower maxTokens.",
    "rewriter-context": (
        "The block does not fit into the rewriter's context. Lower the strategy's maxChars, or enlarge the context "
        "(OLLAMA_CONTEXT_LENGTH for Ollama)."
    ),
    "rewriter-rate-limit": "The rewriter's rate limit was reached. Wait, or ask the provider for a higher limit.",
    "rewriter-down": "The rewriter's provider failed or is overloaded. Try again later.",
    "rewriter-unreachable": "The rewriter is unreachable. Check PITH_REWRITER_URL, and that its server runs.",
    # The causes for which an op of a chain is skipped.
    "op-timeout": "The op ran out of time. Raise its timeoutMs, or make it faster.",
    "op-threw": "The op's JavaScript threw, or returned no text. Fix its code.",
    "op-crashed": "The op's JavaScript ran out of memory or could not run. Use under 64 MiB, or reinstall Pith.",
    "op-command": "The op's command is missing or failed. Run it by hand to see its error.",
    "op-endpoint": "The op's endpoint gave no whole answer. Check its URL, key and maxTokens in ops.json.",
    "op-output": "The op's output was blank, over 1 MiB or not UTF-8. Fix what it prints.",
    "op-not-json": "The op needs JSON, and the text is not JSON. Use it on JSON only.",
    "op-undeclared": "The op is missing from ops.json, or wrongly declared there. Save the chain again to see why.",
    "op-invalid": "The op is unknown to this release of Pith, or failed unexpectedly. Save the chain again to see why.",
}

# The first pattern that matches a failed model call's code gives its cause. A code is the HTTP status, the provider's
# own code, and after "+" what the provider's message showed: "http-400:invalid_request_error+balance". The bare
# numbers are GLM's and MiniMax's codes. A client that runs the model itself sends its own codes, such as "AUTH".
_REWRITER_CAUSES = {
    "rewriter-balance": r"balance|insufficient_quota|current_quota|spend_limit|^quota|\b(?:402|1008|1113)\b",
    "rewriter-model": r"\+model|model_not_found|unknown_model|resourcenotfoundexception|\b1211\b",
    "rewriter-context": r"context|prompt-cut|\b(?:413|1261)\b",
    "rewriter-aws": r"^aws:|^http-403:\w+exception",
    "rewriter-key": r"\+key|auth|credential|api_key|\b(?:401|403|1004|2049)\b",
    "rewriter-rate-limit": r"rate_limit|\b(?:429|1002)\b",
    "rewriter-down": r"server|overloaded|generation-error|model(?:timeout|error)exception|\b5\d\d\b",
    "rewriter-url": r"bad-reply|\b(?:3\d\d|404|405)\b",
    "rewriter-request": r"invalid_request|\b4\d\d\b",
    "rewriter-unreachable": r"unreachable|transport",
}
_OP_CAUSES = {
    "op-timeout": ("timeout", "deadline"),
    "op-threw": ("threw", "not-text"),
    "op-crashed": ("out-of-memory", "crashed", "no-quickjs"),
    "op-command": ("not-found", "cannot-start", "exit-", "signal-"),
    "op-endpoint": ("network", "http-", "no-key", "no-content", "truncated"),
    "op-output": ("too-large", "blank-output", "not-utf8"),
    "op-not-json": ("not-json",),
    "op-undeclared": ("undeclared-op", "bad-declaration"),
}


def cause_of(reason: str | None, code: str | None) -> str | None:
    """Narrow "rewriter-failed" down to the key in REASONS that its code shows. Any other reason is its own cause."""
    if reason != "rewriter-failed" or not code:
        return reason
    return next((cause for cause, pattern in _REWRITER_CAUSES.items() if re.search(pattern, code.lower())), reason)


def op_cause(reason: str | None) -> str:
    """Find the key in REASONS that explains why an op was skipped."""
    return next((cause for cause, starts in _OP_CAUSES.items() if (reason or "").startswith(starts)), "op-invalid")


def describe(reason: str | None, status: str, code: str | None = None) -> str | None:
    """Explain the reason of a verdict. A block that was replaced has a reason only if distill stood in."""
    text = REASONS.get(cause_of(reason, code) or "")
    if text and status == "replaced":
        return f"{text.partition('. ')[0].removesuffix('.')}. distill stood in."
    return f"{text} Code: {code}." if text and code else text
