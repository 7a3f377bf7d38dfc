"""One attempt at a run: a fresh folder, store and proxy, then the agent, and then the check."""

import secrets
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pith.agents.extension.hooks import Hooks
from pith.agents.extension.server import serving
from pith.agents.route import chosen_route
from pith.agents.wrap import common_variables, prepare_launch
from pith.base.listening import listen
from pith.client import Client, isolated_client
from pith.ledger.stats import Stats
from pith.proxy.app import Proxy
from pith.proxy.server import on_a_thread
from pith.session.options import ProxyOptions
from pith.trial.commands import fill, run_supervised
from pith.trial.conditions import PLACEHOLDERS, Conditions, variables
from pith.trial.design import Slot, TrialArm
from pith.trial.gate import Gate
from pith.trial.measuring import Budget, RunMeter
from pith.trial.records import RunRecord, SetAside

# The longest that the proxy allows. A rewrite that comes late is not sent, and the arm would then be partly raw.
_WAIT_SECONDS = 30
# A check gets the run's time limit, but no less than this.
_CHECK_SECONDS = 60
_REWRITER_OUTAGES = ("rewriter-down", "rewriter-rate-limit", "rewriter-unreachable", "rewriter-failed")
_REWRITER_MISTAKES = ("rewriter-key", "rewriter-balance", "rewriter-model", "rewriter-url")


class RunAttempt:
    """`folder` takes the logs and the run's store. Once `stop` is set, the attempt ends and is set aside."""

    def __init__(
        self, conditions: Conditions, slot: Slot, folder: Path, budget: Budget, stop: threading.Event, placeholder: str
    ) -> None:
        self._conditions, self._design = conditions, conditions.design
        self._slot, self._task, self._arm = slot, conditions.task(slot.task), TrialArm.parse(slot.arm)
        self._folder, self._home = folder, folder / "pith"
        self._budget, self._stop = budget, stop
        self._placeholder = placeholder if self._arm.thinking == "drop" else None
        self._meter = RunMeter(budget, self._design.prices.overrides)

    def run(self) -> RunRecord:
        # Outside the user's tree, where the agent would find their repository, its instructions and the other runs.
        with tempfile.TemporaryDirectory(prefix="pith-trial-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            work = scratch / "work"
            self._conditions.folders[self._task.name].copy_to(work)
            with isolated_client(self._home) as client:
                started = time.monotonic()
                gate, status = self._run_agent(client, scratch, work)
                seconds = time.monotonic() - started
                stats = client.call("/v1/stats", Stats)
            self._count_rewriter(stats)
            limit: Literal["time", "steps", "check"] | None
            limit = "steps" if gate.closed_by == "steps" else "time" if status is None else None
            aside, checked = self._why_set_aside(gate, status, seconds, stats), None
            if not aside and (checked := self._check(work)) is None:
                aside, limit = (("stopped", "the trial was stopped") if self._stop.is_set() else None), limit or "check"
        meter = self._meter
        return RunRecord(
            **self._slot._asdict(),
            passed=checked == 0,
            set_aside=aside[0] if aside else None,
            detail=aside[1] if aside else None,
            limit=None if aside else limit,
            exit_status=status,
            seconds=round(seconds, 1),
            measures=meter.measures(gate.answers),
            models=list(meter.models),
            thinking_changed=meter.thinking_changed,
            results_changed=meter.results_changed or bool(stats.money and stats.money.results_removed),
            refused=bool(stats.totals.refusals),
            folds=stats.money.folds if stats.money else 0,
            spent=meter.spent,
            placeholder=self._placeholder,
            estimated=meter.estimated,
            notices=list(meter.lines),
        )

    def _run_agent(self, client: Client, scratch: Path, work: Path) -> tuple[Gate, int | None]:
        conditions, design = self._conditions, self._design
        options = ProxyOptions(
            secret=secrets.token_hex(16),
            wait=_WAIT_SECONDS,
            strategy=conditions.set_up(client, self._arm, self._placeholder or PLACEHOLDERS[0]),
            results=self._arm.results,
            recall=conditions.agent.recall,
            window=design.window,
            hit_price=design.prices.hit,
            miss_price=design.prices.miss,
            session="trial",
            agent=conditions.agent.command,
        )
        takes_prompt = any("{prompt}" in word for word in design.agent)
        (given := scratch / "input.txt").write_text("" if takes_prompt else self._task.prompt, encoding="utf-8")
        listener, url = listen(0)
        run = conditions.invocation(self._task, f"{url}/{options.secret}", scratch, work, self._home)
        with listener, chosen_route(conditions.agent, run, options) as route, ExitStack() as stack:
            # The proxy holds the run to its limits, so it is there even where the extension does all the work.
            run, options = replace(route.run, uses_proxy=True), route.options
            launch = prepare_launch(conditions.agent, run)
            assert launch.upstream
            if route.hooks:
                stack.enter_context(serving(route.hooks, Hooks(client, options, set())))
            proxy = Proxy(launch.upstream, self._home, client, options, self._meter.notices)
            gate = Gate(proxy, design.max_steps, lambda: not self._budget.used_up)
            until = time.monotonic() + design.max_seconds
            with on_a_thread(gate, listener):
                return gate, run_supervised(
                    [conditions.program, *launch.arguments],
                    work,
                    {**run.variables, **common_variables(run, options), **launch.variables, **route.variables},
                    self._folder / "agent.log",
                    lambda: self._stop.is_set() or gate.closed_by or time.monotonic() > until + gate.seconds_lost,
                    given,
                )

    def _check(self, work: Path) -> int | None:
        """Return the check's exit status, or None if it was stopped."""
        log = self._folder / "check.log"
        try:
            self._conditions.folders[self._task.name].restore(work)
            work.mkdir(exist_ok=True)
        except OSError as error:
            log.write_text(f"pith: the task's files cannot be restored: {error}\n", "utf-8", "backslashreplace")
            return 1
        command = fill(self._task.check, prompt=self._task.prompt, folder=work, here=self._conditions.here)
        until = time.monotonic() + max(self._design.max_seconds, _CHECK_SECONDS)
        return run_supervised(
            command, work, variables(self._home), log, lambda: self._stop.is_set() or time.monotonic() > until
        )

    def _count_rewriter(self, stats: Stats) -> None:
        usage = stats.totals.usage
        if count := usage.input_tokens + usage.output_tokens:
            self._meter.spend(count, stats.money.rewriter_cost if stats.money else None, "the rewriter")

    def _why_set_aside(
        self, gate: Gate, status: int | None, seconds: float, stats: Stats
    ) -> tuple[SetAside, str] | None:
        """Decide whether the attempt counts. This comes before the check, so that its outcome has no say."""
        if gate.closed_by == "cap" or (status is None and self._stop.is_set()):
            return "stopped", "the trial was stopped"
        if gate.trouble:
            return gate.trouble.kind, gate.trouble.detail
        if status != 0 and not gate.closed_by and gate.silence > seconds / 2:
            return "outage", "the provider fell silent for most of the run"
        if not gate.answers and gate.last_status and gate.last_status >= 400:
            return "setup", f"the provider answered the first request with {gate.last_status}"
        if not gate.answers and status:
            return "setup", f"the agent ended with status {status} before the model had answered"
        for cause in stats.causes:
            if cause.cause in (*_REWRITER_OUTAGES, *_REWRITER_MISTAKES):
                return "outage" if cause.cause in _REWRITER_OUTAGES else "setup", cause.detail.rstrip(".")
        if stats.totals.refusals and self._placeholder in PLACEHOLDERS[:-1]:
            return "placeholder", f"the provider refused {self._placeholder!r} as thinking"
        return None
