"""Runs what a trial still lacks, several runs at a time, and saves each as it ends."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from pith.trial.attempt import RunAttempt
from pith.trial.conditions import PLACEHOLDERS, Conditions
from pith.trial.design import Slot
from pith.trial.measuring import Budget
from pith.trial.records import ResultsFolder, RunRecord

_ATTEMPTS = 3
# This many attempts in a row that are set aside end the trial, or one more than there are arms.
_IN_A_ROW = 4
_POLL_SECONDS = 0.2


class TrialEnding(NamedTuple):
    """Why a trial ended early."""

    reason: str
    is_failure: bool


class TrialRunner:
    """Use it while `results` is held."""

    def __init__(self, conditions: Conditions, results: ResultsFolder) -> None:
        """Raises PithError where the saved runs were made under other conditions."""
        self._conditions, self._results = conditions, results
        records = results.records()
        results.check_conditions(conditions.digests(), records)
        done = {record.slot for record in records if not record.set_aside}
        failed = {record.slot for record in records if record.set_aside in ("outage", "setup")}
        # What failed before goes last, so that one task on which the provider fails cannot hold up the rest.
        missing = (slot for slot in conditions.design.slots() if slot not in done)
        self._queue = deque(sorted(missing, key=failed.__contains__))
        self._refused = {record.placeholder for record in records if record.set_aside == "placeholder"}
        self._attempts: Counter[Slot] = Counter()
        self._in_a_row = 0
        self.budget = Budget(conditions.design, records)
        self.done = conditions.design.planned - len(self._queue)

    def run(self, jobs: int, stop: threading.Event, tell: Callable[[RunRecord], None]) -> TrialEnding | None:
        """Run until nothing is missing or `stop` is set. `tell` gets each attempt once it is saved."""
        ending: TrialEnding | None = None
        running: set[Future[tuple[RunRecord, Path]]] = set()
        with ThreadPoolExecutor(jobs, "pith-trial") as pool:
            try:
                while True:
                    while self._queue and len(running) < jobs and not (ending or stop.is_set() or self.budget.used_up):
                        running.add(pool.submit(self._attempt, self._queue.popleft(), stop))
                    if not running:
                        break
                    ended, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                    for record, folder in map(Future.result, ended):
                        ending = self._note(record, folder) or ending
                        tell(record)
            except BaseException:
                stop.set()
                raise
        if not ending and self._queue and (reason := self.budget.used_up):
            return TrialEnding(reason, is_failure=False)
        return ending

    def _attempt(self, slot: Slot, stop: threading.Event) -> tuple[RunRecord, Path]:
        folder = self._results.new_attempt(slot)
        placeholder = next(one for one in PLACEHOLDERS if one not in self._refused)
        record = RunAttempt(self._conditions, slot, folder, self.budget, stop, placeholder).run()
        self._results.save(folder, record)
        return record, folder

    def _note(self, record: RunRecord, folder: Path) -> TrialEnding | None:
        if not record.set_aside:
            self.done, self._in_a_row = self.done + 1, 0
        elif record.set_aside in ("placeholder", "stopped"):
            if record.set_aside == "placeholder":
                self._refused.add(record.placeholder)
            self._queue.appendleft(record.slot)
        else:
            self._in_a_row += 1
            self._attempts[record.slot] += 1
            if self._attempts[record.slot] < _ATTEMPTS:
                self._queue.append(record.slot)
            if self._in_a_row >= max(_IN_A_ROW, len(self._conditions.design.arms) + 1):
                reason = f"The last {self._in_a_row} attempts were set aside: {record.detail}. See {folder}/agent.log."
                return TrialEnding(reason, is_failure=True)
        return None
