"""`pith trial init`: writes the starter's trial files, and unpacks its tasks with their solutions.

A task ships as one TOML file, so that no tool takes its faulty code and failing tests for Pith's own.
"""

import json
import tomllib
from pathlib import Path

from pith.base.errors import PithError
from pith.base.shipped_files import shipped

_TASK = """
[[tasks]]
name = "{name}"
folder = "tasks/{name}"
prompt = {prompt}
check = ["{{python}}", "-m", "unittest"]
restore = {restore}
"""


def write_starter(folder: Path) -> list[str]:
    """Write the starter, and return the names of its tasks. It overwrites nothing. Raises PithError."""
    source, tables = shipped("starter"), {}
    files: dict[str, str] = {}
    for file in sorted((source / "tasks").glob("*.toml")):
        name, task = file.stem, tomllib.loads(file.read_text(encoding="utf-8"))
        files |= {f"tasks/{name}/{path}": text for path, text in (task["files"] | task["restored"]).items()}
        files |= {f"solutions/{name}/{path}": text for path, text in task["solution"].items()}
        tables[name] = _TASK.format(
            name=name, prompt=json.dumps(task["prompt"]), restore=json.dumps([*task["restored"]])
        )
    common = (source / "common.toml").read_text(encoding="utf-8")
    for file in (source / "trials").glob("*.toml"):
        files[file.name] = file.read_text(encoding="utf-8").replace("# COMMON\n", common) + "".join(tables.values())
    if taken := [path for path in sorted(files, key=len) if (folder / path).exists()]:
        raise PithError("file-exists", f"{folder / taken[0]} is there already; choose another folder")
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8", newline="\n")
    return list(tables)
