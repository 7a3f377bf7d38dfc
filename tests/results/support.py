"""Builds histories, plays them through the planner, and reads back what was sent."""

import json
import re
from pathlib import Path

from pith.conversation.messages import read_messages
from pith.results.markers import short_id
from pith.results.plan import PlanOptions, plan
from pith.results.tidy import tidy

INPUTS = Path(__file__).parent / "inputs"
GAP = re.compile(r"\[pith: (.+)\. pith_recall id=(\w{12}) lines=(\d+)-(\d+)\]")
FEWER_NUMBERS = re.compile(r"\[pith: only one line in 10 shows its number\. pith_recall id=\w{12}\]\n")
TIDY = PlanOptions("tidy", "tool")
# With no cache to lose, a fold always pays.
FREE_FOLD = PlanOptions("fold", "tool", hit=1, miss=1)

# The ways in which agents read a file, and run a command.
READERS = [
    ("Read", {"file_path": "/app/thing"}),
    ("read_file", {"target_file": "thing", "explanation": "Look at it."}),
    ("ReadFile", {"absolute_path": "/app/thing"}),
    ("str_replace_editor", {"command": "view", "path": "/app/thing"}),
    ("mcp__fs__get_contents", {"uri": "file:///app/thing"}),
    ("datei_lesen", {"path": "thing"}),
    ("lire", {"fichier": "src/thing.py"}),
    ("get_source", {"symbol": "Thing"}),
    ("bash", {"command": "cat thing"}),
    ("shell", {"command": ["bash", "-lc", "sed -n '1,400p' thing"]}),
    ("exec_command", {"cmd": "cd /app && head -n 500 thing | tail -n 500"}),
    ("run_terminal_cmd", {"command": "git show HEAD:thing"}),
    ("powershell", {"command": "Get-Content C:\\app\\thing"}),
    ("execute_bash", {"command": "make && docker exec web cat /app/thing"}),
    ("exec", "text((await tools.exec_command({cmd:\"sed -n '1,200p' thing\", yield_time_ms: 9})).output)"),
    ("exec", "for (const cmd of commands) text(await tools.exec_command({cmd}))"),
    ("bash", {"command": "rtk read thing"}),
    ("mcp__graph__get_code_snippet", {"qualified_name": "Thing"}),
    ("python", {"code": "print(open('thing').read())"}),
]
RUNNERS = [
    ("Bash", {"command": "make check 2>&1 | tail -n 900"}),
    ("shell", {"command": ["bash", "-lc", "./check"]}),
    ("write_stdin", {"session_id": 7, "chars": ""}),
    ("exec", "const r = await tools.exec_command({'cmd': `make check`}); text(r.output);"),
    ("ausführen", {"cmd": "./prüfen"}),
    ("mcp__ci__run_job", {"job": "nightly"}),
]


def given(name):
    return (INPUTS / name).read_bytes().decode()


def tidied(text, call=RUNNERS[0], recall="tool", **options):
    return tidy(text, call[0], json.dumps(call[1]), recall=recall, **options).text


def restored(sent, original):
    """Fill each gap as a recall would, and check what its marker says."""
    source, lines = original.split("\n"), []
    for line in sent.split("\n"):
        if gap := GAP.fullmatch(line):
            first, last = int(gap[3]), int(gap[4])
            assert (first, gap[2]) == (len(lines) + 1, short_id(original))
            lines += source[first - 1 : last]
        else:
            lines.append(line)
    return "\n".join(lines)


def source(name, functions=30):
    """Source code in which no two lines are the same."""
    return "".join(
        f"def {name}_{n}(width):\n    scaled = width * {n} + offset_of('{name}')\n    check(scaled, '{name}', {n})\n"
        f"    return combine(scaled, height_{name}, {n})\n\n"
        for n in range(functions)
    )


def numbered(text, form="{:6}\t", start=1):
    return "\n".join(form.format(n) + line for n, line in enumerate(text.split("\n"), start))


def read(name, text=None):
    return "read", {"path": f"src/{name}.py"}, source(name) if text is None else text


def edit(name):
    return "edit", {"path": f"src/{name}.py", "old_text": "a", "new_text": "b"}, "Done."


def idle(count):
    return [("bash", {"command": f"sleep {n}"}, "") for n in range(count)]


def messages(steps):
    """Make a history. A step is a tool, its arguments and its result, or else the user's next request."""
    history = [{"role": "user", "content": "Begin."}]
    for number, step in enumerate(steps):
        if isinstance(step, str):
            history += [{"role": "assistant", "content": "That is done."}, {"role": "user", "content": step}]
            continue
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        history += [
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": step[2]},
        ]
    return read_messages(history)


def play(steps, terms, last=None):
    """Plan each request in turn, the last one under `last`. Gives each plan, with the results as they were sent."""
    history, recorded, requests = messages(steps), {}, []
    for end in range(3, len(history) + 1, 2):
        made = plan(history[:end], recorded, last if last and end == len(history) else terms)
        recorded |= {change.key: change.sent for change in made.tidy + made.fold}
        texts = [(one.key in recorded and recorded[one.key].text) or one.block.text for one in made.results]
        requests.append((made, texts))
    return requests


def sent(steps, terms=TIDY, last=None):
    """Give the results of the last request."""
    return play(steps, terms, last)[-1][1]


def is_note(text):
    return bool(re.match(r"\[pith: \d+ (lines|characters) folded", text))
