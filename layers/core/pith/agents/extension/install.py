"""Writes an agent's extension to where that agent loads it by itself. No file of the user's is changed."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pith.base.errors import PithError
from pith.base.files import folder_in, write_private

_SOURCES = Path(__file__).parent
_FIRST_LINE = "// Written by `pith install`. `pith uninstall` removes it.\n"


class Extension(NamedTuple):
    """One agent's extension. `place` gives the file or folder that is Pith's alone, and `script` the code in that."""

    agent: str
    name: str
    place: Callable[[], Path]
    script: str = ""

    def files(self, place: Path, settings: dict[str, str]) -> dict[Path, str]:
        """Give the files' contents. The script is whole, so an agent starts without fault when Pith is gone."""
        parts = ["link.js", *([] if self.agent == "claude" else ["node.js"]), f"{self.agent}.js"]
        code = "\n".join((_SOURCES / part).read_text(encoding="utf-8") for part in parts)
        files = {place / self.script: f"{_FIRST_LINE}const PITH = {json.dumps(settings)};\n\n{code}"}
        if self.agent == "claude":
            about = {"name": "pith", "description": "Shortens tool results, and compacts without a model."}
            files[place / ".claude-plugin/plugin.json"] = json.dumps(about | {"version": "1.0.0"})
            files[place / "hooks/hooks.json"] = json.dumps({"modules": ["./pith.js"]})
        if self.agent == "opencode":
            # A folder with only `pith` in it. Pith's own folder of programs would hide the project's Python.
            command = shlex.join([settings["python"], "-P", "-m", "pith"])
            home = f"export PITH_HOME=${{PITH_HOME:-{shlex.quote(settings['home'])}}}\n" if "home" in settings else ""
            files[place.with_name("pith-bin") / "pith"] = f'#!/bin/sh\n{home}exec {command} "$@"\n'
        return files

    def saved_settings(self) -> dict[str, str] | None:
        """Read the settings of the installed script. None means that there is no script of Pith's."""
        with suppress(OSError, ValueError, IndexError):
            lines = (self.place() / self.script).read_text(encoding="utf-8").splitlines(keepends=True)
            if lines[0] == _FIRST_LINE:
                return dict(json.loads(lines[1].removeprefix("const PITH = ").rstrip(";\n")))
        return None

    def outdated(self, settings: dict[str, str]) -> dict[Path, str]:
        """Give the installed files that are missing, or differ from this Pith's."""
        files = self.files(self.place(), settings).items()
        return {path: text for path, text in files if not path.is_file() or path.read_bytes() != os.fsencode(text)}


def _folder(variable: str, default: str) -> Path:
    return folder_in(variable, default).absolute()


EXTENSIONS = {
    extension.agent: extension
    for extension in (
        Extension(
            "claude", "Claude Code", lambda: _folder("CLAUDE_CONFIG_DIR", "~/.claude") / "skills/pith", "hooks/pith.js"
        ),
        Extension("pi", "pi", lambda: _folder("PI_CODING_AGENT_DIR", "~/.pi/agent") / "extensions/pith.js"),
        Extension("opencode", "OpenCode", lambda: _folder("XDG_CONFIG_HOME", "~/.config") / "opencode/plugins/pith.js"),
    )
}


def own_settings() -> dict[str, str]:
    """Tell a script which Python has Pith, and the PITH_HOME to use where the agent is started without one."""
    home = {"home": str(_folder("PITH_HOME", ""))} if os.environ.get("PITH_HOME") else {}
    return {"python": sys.executable, **home}


def install(extension: Extension) -> list[Path]:
    """Write the files that are missing or outdated, and return them."""
    if sys.platform == "win32":
        raise PithError("unsupported", "the extension needs a Unix socket; use WSL, or pith wrap")
    place, saved = extension.place(), extension.saved_settings()
    if saved is None and ((place / extension.script).exists() or (place / "SKILL.md").exists()):
        raise PithError("foreign-file", f"{place} exists and is not Pith's; move it away, and run this again")
    with _writing():
        return write(extension.outdated((saved or {}) | own_settings()))


def uninstall(extension: Extension) -> list[Path]:
    """Remove what `install` wrote, and return it."""
    if (saved := extension.saved_settings()) is None:
        return []
    place = extension.place()
    others = {path.parent for path in extension.files(place, saved) if not path.is_relative_to(place)}
    removed = [path for path in (place, *others) if path.exists()]
    with _writing():
        for path in removed:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):
        place.parent.rmdir()
    return removed


def refresh() -> None:
    """Bring the scripts that name this Python up to date, as after an upgrade of Pith."""
    for extension in EXTENSIONS.values():
        if (saved := extension.saved_settings()) and saved.get("python") == sys.executable:
            with _writing():
                write(extension.outdated(saved))


def write(files: dict[Path, str]) -> list[Path]:
    for path, text in files.items():
        write_private(path, os.fsencode(text))
        if text.startswith("#!"):
            path.chmod(0o700)
    return list(files)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PithError("unwritable-file", f"{error.filename} cannot be changed: {error.strerror}") from None
