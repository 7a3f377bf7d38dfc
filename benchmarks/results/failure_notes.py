"""Measures how much of a failing test run its note keeps, beside a plain tail of the same size.

    python -m benchmarks.results.failure_notes FOLDER [--seed N] [RUNNER ...]

Each runner of projects.py runs a made-up suite, and its log is kept in FOLDER for the next time. The facts are the
failing tests' names, their messages and the runner's totals, as far as the last 30,000 characters of the log hold them.
"""

import argparse
import random
import re
import subprocess
import tempfile
from pathlib import Path

from benchmarks.results.projects import PROJECTS, Case
from pith.results.note import fold_note

VERBS = ["rounds", "rejects", "parses", "retries", "merges", "reports", "handles", "sorts", "keeps", "drops"]
THINGS = ["refund", "error", "invoice", "timeout", "coupon", "failure", "address", "basket", "token", "order"]
MESSAGES = ["the {} of order {} is off by one", "no {} for customer {}", "{} {} was charged twice", "bad {} in row {}"]
LOGS = ["INFO loaded {} {}", "WARN slow query on {} took {} ms", "ERROR could not reach {} service, attempt {}"]
TOTALS = re.compile(
    r"\d+ (?:failed|failing)\b.*|^# fail \d+|. fail \d+|FAILED \(.*|\d+ (?:examples|runs), .*|Tests: \d+, .*"
    r"|Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$|\d+ tests failed out of \d+",
    re.MULTILINE,
)


def make_cases(dice: random.Random, count: int, failing: int, logging: float = 0.3) -> list[Case]:
    failed = set(dice.sample(range(count), failing))
    return [
        Case(
            THINGS[number * len(THINGS) // count].title(),
            f"{dice.choice(VERBS)}_the_{dice.choice(THINGS)}_in_case_{number:03}",
            dice.choice(MESSAGES).format(dice.choice(THINGS), 1000 + number) * (number in failed),
            dice.choice(LOGS).format(dice.choice(THINGS), number) * (dice.random() < logging),
            number % 37 == 20 and number not in failed,
        )
        for number in range(count)
    ]


def run_suite(runner: str, cases: list[Case]) -> str:
    """Give a runner's output, with the same path for the project wherever it ran."""
    with tempfile.TemporaryDirectory() as folder:
        command = PROJECTS[runner](Path(folder), cases)
        ran = subprocess.run(
            ["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
    return ran.stdout.decode().replace(folder, "/app")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runners", nargs="*", default=[name for name in PROJECTS if "-" not in name])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    rows = []
    print(f"{'':<12}{'facts':>7}{'size':>7}{'note':>7}{'tail':>7}")
    for runner in options.runners:
        dice = random.Random(f"{runner} {options.seed}")
        cases, file = make_cases(dice, 500, dice.randint(3, 20)), options.folder / f"{runner}-{options.seed}.log"
        if not file.exists():
            file.write_text(run_suite(runner, cases))
        log = file.read_text()[-30_000:]
        told = [fact for case in cases if case.message for fact in (case.name, case.message) if fact in log]
        facts = told + TOTALS.findall(re.sub(r"\x1b\[[\d;]*m| =+$", "", log, flags=re.MULTILINE))[-1:]
        note = fold_note(log, "bash", '{"command": "make test"}', recall="tool").text
        kept = [sum(fact in text for fact in facts) / len(facts) for text in (note, log[-len(note) :])]
        rows.append([len(note) / len(log), *kept])
        print(f"{runner:<12}{len(facts):>7}" + "".join(f"{figure:>7.2f}" for figure in rows[-1]))
    print(f"{'mean':<19}" + "".join(f"{sum(column) / len(rows):>7.2f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
