"""The folder of results. Each attempt at a run has a folder in it, whose run.json is written when the attempt ends."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import Field

from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.model import Record, dump_json, load_json
from pith.trial.design import Slot

# Why an attempt does not count.
SetAside = Literal["outage", "setup", "placeholder", "stopped"]

_NOT_IN_A_NAME = re.compile(r"[^\w+]+")


class RunMeasures(Record):
    """What was measured in one run. None means that there was nothing to measure, or no price."""

    steps: int = 0
    peak_context: int = 0
    tokens: int = 0
    cost: float | None = None
    recalls: int = 0
    blank_answers: int = 0
    loops: int = 0
    filler_density: float | None = None
    narration: float | None = None
    entropy: float | None = None
    narration_sent: float | None = None
    entropy_sent: float | None = None
    thinking_sent: float | None = None


class RunRecord(Record):
    v: Literal[1] = 1
    task: str
    arm: str
    repeat: int
    passed: bool = False
    set_aside: SetAside | None = None
    # The cause of `set_aside`, in words.
    detail: str | None = None
    limit: Literal["time", "steps", "check"] | None = None
    exit_status: int | None = None
    seconds: float = 0
    measures: RunMeasures = Field(default_factory=RunMeasures)
    models: list[str] = Field(default=[])
    # Whether Pith changed thinking or tool results in any request, and whether the provider refused that.
    thinking_changed: bool = False
    results_changed: bool = False
    refused: bool = False
    folds: int = 0
    # The part of the cost that has a price, for the cap.
    spent: float = 0
    # For drop: what was sent in place of the thinking.
    placeholder: str | None = None
    estimated: bool = False
    notices: list[str] = Field(default=[])

    @property
    def slot(self) -> Slot:
        return Slot(self.task, self.arm, self.repeat)


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._runs = path.absolute() / "runs"
        self._lock = threading.Lock()
        self._last = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep a second trial out while the context is open."""
        self._runs.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise PithError("trial-running", f"another trial is writing to {self.path}; wait for it") from None
        with lock:
            numbers = (path.name.partition("-")[0] for path in self._runs.iterdir())
            self._last = max((int(number) for number in numbers if number.isdecimal()), default=0)
            yield

    def check_conditions(self, conditions: Mapping[str, str], records: list[RunRecord]) -> None:
        """Refuse to mix runs that were made under different conditions, and note those of the runs to come."""
        file = self.path / "conditions.json"
        counted = {f"task {record.task}" for record in records if not record.set_aside}
        try:
            before = dict(load_json(file.read_bytes())) if counted and file.exists() else {}
        except (TypeError, ValueError):
            raise PithError("bad-results", f"{file} is damaged; delete it, and run again") from None
        binding = {name: value for name, value in before.items() if name in counted or not name.startswith("task ")}
        if changed := [name for name, value in binding.items() if conditions.get(name, value) != value]:
            message = f"{self.path} holds runs from before a change to {', '.join(changed)}"
            raise PithError("other-trial", f"{message}; undo the change, or choose another --out")
        write_private(file, dump_json({**binding, **conditions}, indent=2))

    def records(self) -> list[RunRecord]:
        """Read every attempt that has ended."""
        records = []
        for file in sorted(self._runs.glob("*/run.json")):
            try:
                records.append(RunRecord.model_validate(load_json(file.read_bytes())))
            except ValueError:
                message = f"{file} is damaged, or from a later release; delete it to have that run made again"
                raise PithError("bad-results", message) from None
        return records

    def new_attempt(self, slot: Slot) -> Path:
        with self._lock:
            self._last += 1
            words = (_NOT_IN_A_NAME.sub("-", name)[:24] for name in (slot.task, slot.arm))
            folder = self._runs / "-".join([f"{self._last:04}", *words])
        folder.mkdir(mode=0o700)
        return folder

    def save(self, folder: Path, record: RunRecord) -> None:
        write_private(folder / "run.json", dump_json(record.model_dump(by_alias=True), indent=2))
