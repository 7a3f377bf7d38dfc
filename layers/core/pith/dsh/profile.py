"""Adds the plugin to a profile of the DeepSeek Harness, as pnpm would, and removes it again."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.model import dump_json, load_json
from pith.base.shipped_files import shipped
from pith.base.textfile import read_text

PACKAGE = "dsh-plugin-pith"

# The harness makes these profiles on first use, but only where it finds no package.json.
_APPS = {"web": "dsh-web-app", "sdk": "dsh-sdk-app", "headless": "dsh-headless", "acp": "dsh-acp-app"}
_FIRST_FILES = {
    "cordis.patch.yml": "[]\n",
    "pnpm-workspace.yaml": "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n",
}


def dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def plugin_source() -> Path:
    return shipped("plugins/dsh")


def profiles_with_plugin() -> list[str]:
    return sorted(path.parents[1].name for path in dsh_home().glob(f"profiles/*/node_modules/{PACKAGE}"))


class Profile:
    """A profile of the harness. If its package.json is not valid, PithError is raised before anything is changed."""

    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[^./\\\0][^/\\\0]*", name) or name == "node_modules":
            raise PithError("invalid-request", f"--profile: {name!r} is not the name of a profile, such as web")
        self.name = name
        self.folder = dsh_home() / "profiles" / name
        self._file = self.folder / "package.json"
        # The dependency names a copy outside node_modules, so a later pnpm run keeps it and asks no registry for it.
        self._copies = (self.folder / PACKAGE, self.folder / "node_modules" / PACKAGE)
        self._manifest = self._read() if self._file.exists() else self._new()
        self._dependencies: dict[str, str] = self._manifest["dependencies"]
        self.bundles: list[str] = self._manifest["dsh"]["profile"]["bundles"]

    def add_plugin(self) -> None:
        """Copy the plugin in. The manifest is written last, so that it never names a plugin that is not there."""
        with _writing():
            for copy in self._copies:
                copy.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=copy.parent, prefix=".pith-") as scratch:
                    fresh = shutil.copytree(plugin_source(), Path(scratch, PACKAGE), copy_function=shutil.copyfile)
                    _remove(copy)
                    fresh.rename(copy)
            if not self._file.exists():
                for name, text in _FIRST_FILES.items():
                    with suppress(FileExistsError), (self.folder / name).open("x", encoding="utf-8") as file:
                        file.write(text)
            self._dependencies[PACKAGE] = f"file:./{PACKAGE}"
            if PACKAGE not in self.bundles:
                self.bundles.append(PACKAGE)
            self._write()

    def remove_plugin(self) -> bool:
        """Remove the plugin, and return whether there was anything to remove."""
        listed = self._dependencies.pop(PACKAGE, None) is not None or PACKAGE in self.bundles
        copies = [copy for copy in self._copies if os.path.lexists(copy)]
        with _writing():
            if listed:
                self.bundles[:] = [bundle for bundle in self.bundles if bundle != PACKAGE]
                self._write()
            for copy in copies:
                _remove(copy)
        with suppress(OSError):
            (self.folder / "node_modules").rmdir()
        return listed or bool(copies)

    def _read(self) -> dict[str, Any]:
        try:
            manifest: Any = load_json(read_text(self._file))
        except ValueError as error:
            raise PithError("invalid-json", f"{self._file}: not valid JSON: {error}") from None
        match manifest:
            case {"dsh": {"profile": {"bundles": list()}}} if isinstance(manifest.setdefault("dependencies", {}), dict):
                return dict(manifest)
        message = f"{self._file}: dsh.profile.bundles must be a list and dependencies an object; is this a profile?"
        raise PithError("invalid-profile", message)

    def _new(self) -> dict[str, Any]:
        if self.name not in _APPS:
            message = f"--profile: there is no {self._file}; start that profile once, check DSH_HOME, or choose one of"
            raise PithError("no-such-profile", f"{message} {', '.join(_APPS)}")
        bundles = ["@deepseek-ai/dsh-base", f"@deepseek-ai/{_APPS[self.name]}"]
        name = f"dsh-profile-{self.name}"
        return {"name": name, "private": True, "dependencies": {}, "dsh": {"profile": {"bundles": bundles}}}

    def _write(self) -> None:
        target = self._file.resolve()
        mode = target.stat().st_mode if target.exists() else 0o644
        write_private(target, dump_json(self._manifest, indent=2) + b"\n")
        target.chmod(mode)


def _remove(folder: Path) -> None:
    """Delete a folder, or only the link if `dsh plugin add` linked it to the user's own checkout."""
    if folder.resolve() != folder.parent.resolve() / folder.name or folder.is_symlink():  # a junction, on Windows
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PithError("unwritable-file", f"the profile cannot be changed: {error}; check DSH_HOME") from None
