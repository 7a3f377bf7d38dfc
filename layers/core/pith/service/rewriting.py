"""Answers a rewrite request: decides on one verdict, archives it before it is returned, and records it."""

from contextlib import suppress
from dataclasses import replace

from pith.archive.secrets import holds_secret
from pith.archive.verdicts import StoredForm, Verdict
from pith.base.errors import PithError
from pith.base.ids import digest
from pith.schema.events import Event, timestamp
from pith.schema.reasons import REASONS, describe
from pith.schema.wire import Call, Rewrite, RewriteRequest
from pith.service.container import Service
from pith.service.result_run import ResultRun
from pith.service.strategy_run import StrategyRun
from pith.thinking.engine import Outcome

Answer = tuple[Rewrite, list[Event]]


def rewrite_block(service: Service, request: RewriteRequest) -> Rewrite:
    """Rewrite thinking or a tool result.

    Raises PithError only if the request is at fault. After any other failure the reply holds the original.
    """
    if request.kind == "tool_result":
        run: StrategyRun = ResultRun(service, request)
    else:
        run = StrategyRun(service, request, request.session_id, request.text)
    reply, events = _LiveRewrite(service, request, run).decide()
    if events:
        with suppress(PithError):
            run.store(lambda: service.record(events))
    if not request.dry_run:
        service.telemetry.rewrote(reply, request.session_id, run.deadline.elapsed_ms)
    return reply


class _LiveRewrite:
    def __init__(self, service: Service, request: RewriteRequest, run: StrategyRun) -> None:
        self._archive = service.archive
        self._request = request
        self._run = run
        self._looked = request.dry_run

    def decide(self) -> Answer:
        run = self._run
        try:
            run.choose_strategy()
            # distill learns of a standing verdict from its own conditional write, which saves a round trip.
            if not run.is_cheap_to_repeat and (standing := self._standing()):
                return standing
            result = Outcome("skipped", "secret") if self._holds_secret() else run.execute()
        except Exception as error:
            if isinstance(error, PithError) and error.status < 500:
                raise
            result = run.failure(error)
        if isinstance(result, Call):
            return run.reply(result), []
        if self._request.dry_run:
            return run.reply(result), run.events(result, "block-dry-run")
        # A tool result that goes on unchanged has no marker, so nothing would ever fetch it.
        if result.status == "replaced" or (result.status, run.kind) == ("kept", "thinking"):
            try:
                return self._settle(result)
            except Exception as error:
                result = replace(run.failure(error), events=result.events)
        try:
            # An earlier verdict holds whatever happened now, also if the store can be read but not written.
            if standing := self._standing():
                return standing
        except Exception as error:
            if result.status != "failed":
                result = replace(run.failure(error), events=result.events)
        return run.reply(result), run.events(result, f"block-{result.status}")

    def _holds_secret(self) -> bool:
        request, settings = self._request, self._run._settings
        patterns = settings.secret_patterns
        return settings.enabled and holds_secret(request.text, request.tool, request.arguments, patterns)

    def _standing(self) -> Answer | None:
        """Replay the verdict that this request got before, if there is one. The store is asked at most once."""
        if self._looked:
            return None
        self._looked = True
        stored = self._run.store(lambda: self._archive.get(self._request.session_id, self._run.block_id))
        form = stored.form(self._run.form_id) if stored else None
        return (self._replay(form), form.events) if form else None

    def _settle(self, outcome: Outcome) -> Answer:
        run, request, now = self._run, self._request, timestamp()
        if not run.deadline.left:
            raise PithError("deadline", REASONS["deadline"], 503)
        name = (request.session_id, run.block_id, run.form_id or "", now)
        events = [
            event.model_copy(update={"t": now, "id": digest(*name, str(place), event.event, str(event.ms))[:32]})
            for place, event in enumerate(run.events(outcome, f"block-{outcome.status}"))
        ]
        verdict = Verdict.model_validate(
            request.model_dump(include={"session_id", "index", "kind", "tool", "call_id"})
            | {
                "block_id": run.block_id,
                "form_id": run.form_id,
                "t": now,
                "status": outcome.status,
                "reason": outcome.reason,
                "strategy": run.strategy_id,
                "source": run.source,
                "original": run.text,
                "text": outcome.text or run.text,
                "events": events,
            }
        )
        standing = run.store(lambda: self._archive.settle(verdict))
        if standing is verdict:
            return run.reply(outcome), events
        # Another request won the race, but this one's model calls were paid for.
        return self._replay(standing), [*events[:-1], *standing.events]

    def _replay(self, form: StoredForm) -> Rewrite:
        return Rewrite(
            status=form.status,
            text=form.text,
            reason=form.reason,
            detail=describe(form.reason, form.status),
            strategy=form.strategy,
            source=form.source,
            block_id=self._run.block_id,
            chars_in=len(self._run.text),
            chars_out=len(form.text),
            skipped_ops=self._run.skipped_ops(form.events),
            replayed=True,
        )
