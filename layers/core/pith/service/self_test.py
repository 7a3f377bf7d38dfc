"""Runs the self-test: what live traffic would do with a block, and whether the store and the rewriter answer."""

from dataclasses import replace

from pith.base.errors import PithError
from pith.base.shipped_files import sample_thinking
from pith.engine import nodes
from pith.engine.engine import Outcome
from pith.engine.terms import terms
from pith.schema.events import Event
from pith.schema.reasons import REASONS, cause_of
from pith.schema.wire import Call, Check, Checks, SelfTest, SelfTestRequest
from pith.service.container import Service
from pith.service.strategy_run import StrategyRun

_PING = Call(id="self-test", system="Reply with one word.", prompt="Say: ready", max_tokens=16, temperature=0)
# What a rewrite of the sample must hold. Each is a list of wordings, and any one will do.
_SAMPLE_FACTS = {
    "cause (the gateway drops idle connections)": ("idle connections", "gateway idle 350", "gateway drops connections"),
    "fix (tcp_keepalive=True)": ("tcp_keepalive", "keepalive", "keep-alive"),
}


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

    ok = False
    rewriter, pinged = Check(ok=None, detail="The caller runs the model."), list[Event]()
    if request.rewriter == "service":
        rewriter, pinged = _check_rewriter(service, run)
    if isinstance(result, Outcome):
        whole = not any(event.event == "op-skipped" for event in result.events)
        if request.text is None and (lost := _lost_from_sample(run, result)):
            whole, result = False, replace(result, detail=lost)
        ok = result.status == "replaced" and not result.reason and whole
        events = [*pinged, *run.events(result, "thinking-self-test", ok=ok)]
        try:
            run.store(lambda: service.ledger.write([one.model_copy(update={"dry_run": True}) for one in events]))
            if store.ok:
                store = Check(ok=True, detail="Settings and originals were read, and the ledger was written.")
        except PithError as error:
            ok, store = False, Check(ok=False, detail=error.message)
    return SelfTest(**dict(run.reply(result)), ok=ok, checks=Checks(store=store, rewriter=rewriter))


def _lost_from_sample(run: StrategyRun, outcome: Outcome) -> str | None:
    """Say which of the sample's facts a rewrite lost. A preset or a chain may be meant to lose them."""
    if not outcome.text or outcome.reason or (run.strategy_id or "").startswith(("custom", "chain")):
        return None
    lines, added = outcome.text.split("\n"), outcome.added.split("\n")
    own = [line for line in lines if not any(one and one in line for one in added)]
    # A node that gave way to the thinking's own sentence, for lack of room, was not left out by the rewriter.
    own += [node.text for attempt in run.attempts for node in nodes.parse(attempt.text or "")]
    lost = [name for name, ways in _SAMPLE_FACTS.items() if not (_holds(lines, ways) and _holds(own, ways))]
    if not lost:
        return None
    if run.strategy_id == "distill":
        return f"The rewrite lacks the sample's {' and '.join(lost)}. Raise strategies.distill.keep."
    mended = " Pith added what was missing, word for word." if outcome.added else ""
    return f"The rewriter left out the sample's {' and '.join(lost)}.{mended} Try a stronger one, or choose distill."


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
    return Check(ok=True, detail=f"{name} answered in {attempt.ms:.0f} ms, with effort {attempt.effort}."), events
