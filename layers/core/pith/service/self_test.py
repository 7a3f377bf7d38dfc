"""Runs the self-test: what live traffic would do with a block, and whether the store and the rewriter answer."""

from typing import NamedTuple

from pith.base.errors import PithError
from pith.base.shipped_files import sample_thinking
from pith.schema.endings import is_whole
from pith.schema.events import Event
from pith.schema.reasons import REASONS, cause_of
from pith.schema.wire import Call, Check, Checks, Rewrite, SelfTest, SelfTestRequest
from pith.service.container import Service
from pith.service.strategy_run import StrategyRun
from pith.thinking.engine import Outcome
from pith.thinking.language import same_language
from pith.thinking.model.gates import declines
from pith.thinking.terms import terms

_PING = Call(id="self-test", system="Reply with one word.", prompt="Say: ready", max_tokens=16, temperature=0)
# What a rewrite of the sample must hold. Each is a list of wordings, and any one will do.
_SAMPLE_FACTS = {
    "cause (the gateway drops idle connections)": ("idle connections", "gateway idle 350", "gateway drops connections"),
    "fix (tcp_keepalive=True)": ("tcp_keepalive", "keepalive", "keep-alive"),
}


class _Fault(NamedTuple):
    """Why a self-test fails: a key of REASONS, and the explanation."""

    cause: str | None
    detail: str | None


def run_self_test(service: Service, request: SelfTestRequest) -> SelfTest:
    run = StrategyRun(service, request, request.session_id, sample_thinking() if request.text is None else request.text)
    store = Check(ok=True, detail="Settings and originals were read.")
    result: Call | Outcome
    try:
        run.choose_strategy()
        # Reading an absent key also shows that the role may list the bucket, without which S3 answers 403.
        standing = run.store(lambda: service.archive.get(request.session_id or "self-test", run.block_id))
        form = standing.form(None) if standing and request.session_id else None
        if form and (form.status == "kept" or form.reason):
            result = Outcome(form.status, form.reason, form.text)
        else:
            result = run.execute()
    except Exception as error:
        if isinstance(error, PithError):
            if error.status < 500:
                raise
            store = Check(ok=False, detail=error.message)
        result = run.failure(error)

    reply = run.reply(result)
    rewriter, pinged = Check(ok=None, detail="The caller runs the model."), list[Event]()
    if request.rewriter == "service":
        rewriter, pinged = _check_rewriter(service, run)
    if isinstance(result, Call):
        return SelfTest(**dict(reply), ok=False, checks=Checks(store=store, rewriter=rewriter))

    fault = _find_fault(run, result, reply, rewriter)
    if fault and run.attempts and rewriter.ok:
        rewriter = Check(ok=False, detail=f"{rewriter.detail} {fault.detail}", cause=fault.cause)
    events = [*pinged, *run.events(result, "thinking-self-test", ok=not fault)]
    try:
        run.store(lambda: service.ledger.write([one.model_copy(update={"dry_run": True}) for one in events]))
        if store.ok:
            store = Check(ok=True, detail="Settings and originals were read, and the ledger was written.")
    except PithError as error:
        store = Check(ok=False, detail=error.message)
        fault = fault or _Fault("store-unavailable", error.message)
    why = fault._asdict() if fault else {}
    return SelfTest(**dict(reply) | why, ok=not fault, checks=Checks(store=store, rewriter=rewriter))


def _find_fault(run: StrategyRun, outcome: Outcome, reply: Rewrite, rewriter: Check) -> _Fault | None:
    """Say why the self-test fails, if it does."""
    if outcome.reason or not outcome.text:
        return _Fault(reply.cause or outcome.reason, reply.detail)
    if reply.skipped_ops:
        return _Fault(reply.skipped_ops[0].reason, "An op of the chain was skipped.")
    if run.attempts and rewriter.ok is False:
        return _Fault(rewriter.cause, rewriter.detail)
    family = (run.strategy_id or "").partition(":")[0]
    if family == "custom" and _is_unrelated(run.text, outcome.text):
        return _Fault("unrelated", REASONS["unrelated"])
    # A preset or a chain may be meant to lose facts.
    if family not in ("custom", "chain") and run.text.split() == sample_thinking().split():
        return _lost_from_sample(run, outcome)
    return None


def _is_unrelated(thinking: str, rewrite: str) -> bool:
    """Say whether a rewrite has next to no term of the thinking. A translation cannot be judged so."""
    return same_language(thinking, rewrite) and len(set(terms(thinking)) & set(terms(rewrite))) < 2


def _lost_from_sample(run: StrategyRun, outcome: Outcome) -> _Fault | None:
    """Say which of the sample's facts a rewrite lost, or has only because Pith added them."""
    lines, added = (outcome.text or "").split("\n"), outcome.added.split("\n")
    own = [line for line in lines if not any(one and one in line for one in added)]
    lost = [name for name, ways in _SAMPLE_FACTS.items() if not (_holds(lines, ways) and _holds(own, ways))]
    advice = "Raise strategies.distill.keep." if run.strategy_id == "distill" else "Try a stronger rewriter."
    return (
        _Fault("sample-lost", f"{run.strategy_id} lost the sample's {' and '.join(lost)}. {advice}") if lost else None
    )


def _holds(lines: list[str], wordings: tuple[str, ...]) -> bool:
    return any(set(terms(line)).issuperset(terms(wording)) for line in lines for wording in wordings)


def _check_rewriter(service: Service, run: StrategyRun) -> tuple[Check, list[Event]]:
    if not (rewriter := service.rewriter):
        return Check(ok=None, detail="None is configured. distill and chains need none."), []
    if run.attempts:
        attempt, events = run.attempts[-1], list[Event]()
    else:
        attempt, events = rewriter.answer(_PING, run.reasoning_effort, run.spare_seconds)
    name = f"{rewriter.model} at {rewriter.provider}"
    if attempt.error_code:
        cause = cause_of("deadline" if attempt.error_code == "timeout" else "rewriter-failed", attempt.error_code)
        detail = f"{name} failed with {attempt.error_code}. {REASONS[cause or 'rewriter-failed']}"
        return Check(ok=False, detail=detail, cause=cause), events
    detail, answer = f"{name} answered in {attempt.ms:.0f} ms, with effort {attempt.effort}.", attempt.text or ""
    # A model that thinks first may spend all of the ping's few tokens on that.
    if not run.attempts and is_whole(attempt.finish) and (declines(answer) or not answer.strip()):
        cause = "declined" if answer.strip() else "empty"
        return Check(ok=False, detail=f"{detail} {REASONS[cause]}", cause=cause), events
    return Check(ok=True, detail=detail), events
