"""Imports another plugin's config or presets into the service. import_iot.py and import_shaper.py know the formats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.files import write_private
from pith.base.ids import safe_id
from pith.base.model import dump_json
from pith.base.textfile import read_text
from pith.client import Client
from pith.dsh import iot as import_iot
from pith.dsh import shaper as import_shaper
from pith.dsh.config_file import parse_config
from pith.settings.presets import EXTENSIONS

_TAKEN = "you have another of that name; --overwrite replaces it"


class ImportJob:
    """One import. It calls `tell` for each thing that it imports, and `warn` for each that it leaves out."""

    def __init__(
        self, client: Client, *, overwrite: bool, tell: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._client = client
        self._overwrite = overwrite
        self._tell = tell
        self._warn = warn
        self._count = 0

    def run(self, source: Path, preset_dir: Path | None) -> None:
        """Import `source`, which is a config file, the folder that holds it, or a folder of presets."""
        if source.is_dir() and (source / "config.json").is_file():
            source /= "config.json"
        if preset_dir and not preset_dir.is_dir():
            raise PithError("unreadable-file", f"--presets: {preset_dir} is not a folder")
        data = None if source.is_dir() else _read_config(source)
        if data is None:
            self._presets(source)
        elif import_shaper.is_shaper_config(data) and not (import_iot.KEYS - {"enabled"}).intersection(data):
            self._shaper(import_shaper.convert(data))
        else:
            self._iot(import_iot.convert(data, str(source)), source.parent, preset_dir)
        if not self._count:
            raise PithError("nothing-imported", f"nothing was imported from {source}")

    def _iot(self, config: import_iot.IotConfig, beside: Path, preset_dir: Path | None) -> None:
        # Presets come first, since a strategy that names a missing one is refused.
        if preset_dir or config.preset_dir:
            self._presets(preset_dir or beside / Path(config.preset_dir).expanduser())
        for key, patch in config.patches:
            with self._entry(key):
                self._client.update_settings(patch)
        for name, strategy in config.agent_presets.items():
            with self._entry(f"agentPresets.{name}"):
                body = {"strategy": strategy}
                self._client.request("PUT", "/v1/agent-presets/strategy", query={"name": name}, body=body)
        for name, strategy in config.sessions.items():
            with self._entry(f"sessions.{name}"):
                self._client.request("PUT", f"/v1/sessions/{safe_id(name)}/strategy", body={"strategy": strategy})
        for warning in config.warnings:
            self._warn(warning)

    def _presets(self, folder: Path) -> None:
        try:
            files = sorted(file for file in folder.iterdir() if file.suffix.lower() in EXTENSIONS)
        except OSError as error:
            self._warn(f"no presets were read from {folder}: {error.strerror}; name their folder with --presets")
            return
        for file in (file for file in files if not file.name.startswith(".")):
            with self._entry(f"preset {file.name}"):
                text = read_text(file)
                if not self._overwrite and self._saved_text(file.name) not in (None, text):
                    raise PithError("exists", _TAKEN)
                self._client.request("PUT", "/v1/presets", body={"name": file.name, "text": text})

    def _shaper(self, converted: import_shaper.ShaperConfig) -> None:
        for warning in converted.warnings:
            self._warn(warning)
        if converted.declared:
            self._declare(converted.declared)
        for name, patch in converted.patches.items():
            with self._entry(f"chain:{name}"):
                saved = self._client.settings()["chains"].get(name)
                if not self._overwrite and saved not in (None, patch["chains"][name]):
                    raise PithError("exists", _TAKEN)
                self._client.update_settings(patch)

    def _declare(self, ops: dict[str, dict[str, Any]]) -> None:
        file = Environment.load().home / "ops.json"
        declared = _read_config(file) if file.exists() else {}
        if taken := [name for name, op in ops.items() if declared.get(name, op) != op and not self._overwrite]:
            raise PithError("exists", f"{file} has another op named {taken[0]}; --overwrite replaces it")
        write_private(file, dump_json(declared | ops, indent=2) + b"\n")
        self._tell(f"declared {', '.join(ops)} in {file}")
        if self._client.url:
            self._warn(f"a service on another machine needs the ops of {file} in its own presets/ops.json")

    def _saved_text(self, name: str) -> str | None:
        try:
            found = self._client.request("GET", "/v1/presets", query={"name": name})["items"][0]
        except PithError as error:
            if error.code != "no-such-preset":
                raise
            return None
        return None if found["shipped"] else str(found["text"])

    @contextmanager
    def _entry(self, name: str) -> Iterator[None]:
        """Leave out an entry that the service refuses. A service that cannot be used ends the import."""
        try:
            yield
        except PithError as error:
            if error.status not in (400, 413):
                raise
            self._warn(f"{name} is left out: {error.message}")
        else:
            self._count += 1
            self._tell(f"imported {name}")


def _read_config(file: Path) -> dict[str, Any]:
    try:
        data = parse_config(read_text(file))
    except ValueError as error:
        raise PithError("invalid-json", f"{file}: not valid JSON: {error}") from None
    if not isinstance(data, dict):
        raise PithError("invalid-json", f"{file}: must hold a JSON object")
    return data
