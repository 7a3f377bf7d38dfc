"""Settings and overrides in the table. Every read is consistent, so a change holds from the very next request."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from pith.base.errors import PithError
from pith.base.model import explain
from pith.schema.wire import Source
from pith.settings.conditions import ALWAYS, Condition, stale
from pith.settings.model import Settings
from pith.store import Conflict, Item, Key, Table, attempts

# What an override chooses: a session's strategy for thinking, an agent preset's, or a session's for tool results.
Scope = Literal["session", "preset", "results"]
SESSION_SCOPES: tuple[Scope, ...] = ("session", "results")
# Sees the settings before and after a patch. It may raise, and returns a further patch to apply.
Review = Callable[[Settings, Settings], dict[str, Any]]

_SETTINGS = Key("settings", "service")
_MAX_BYTES = 350_000  # a DynamoDB item holds 400 KB


@dataclass(frozen=True)
class Routing:
    """The settings, and the strategy that they and the overrides choose."""

    settings: Settings
    strategy: str
    source: Source
    # Only where tool results are routed: whether the user has chosen the strategy for this session's thinking.
    has_chosen_strategy: bool = False


class SettingsRepository:
    """Stores only what the user set: {"v": 1, "settings": …}, and for an override {"v": 1, "strategy": …}."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def load(self) -> Settings:
        return self.load_versioned()[0]

    def load_versioned(self) -> tuple[Settings, int]:
        item = self._table.get([_SETTINGS]).get(_SETTINGS)
        return _read(item), item.version if item else 0

    def route(self, session_id: str | None, agent_preset: str | None) -> Routing:
        """Choose a strategy in one round trip: the session's override, else its agent preset's, else the default."""
        scopes: list[tuple[Scope, str | None]] = [("session", session_id), ("preset", agent_preset)]
        keys = {scope: Key(scope, name) for scope, name in scopes if name}
        items = self._table.get([_SETTINGS, *keys.values()])
        settings = _read(items.get(_SETTINGS))
        for scope, key in keys.items():
            if key in items:
                return Routing(settings, _strategy(key, items[key]), "session" if scope == "session" else "preset")
        return Routing(settings, settings.strategy, "default")

    def route_results(self, session_id: str) -> Routing:
        """Choose the strategy for a session's tool results, in one round trip."""
        key, thinking = Key("results", session_id), Key("session", session_id)
        items = self._table.get([_SETTINGS, key, thinking])
        settings = _read(items.get(_SETTINGS))
        has_chosen = thinking in items or "strategy" in settings.model_fields_set
        if key in items:
            return Routing(settings, _strategy(key, items[key]), "session", has_chosen)
        return Routing(settings, settings.results, "default", has_chosen)

    def patch(self, patch: dict[str, Any], if_version: int | None, review: Review) -> tuple[Settings, int]:
        """Apply a JSON merge patch, and return the new settings with their version."""
        for _ in attempts():
            item = self._table.get([_SETTINGS]).get(_SETTINGS)
            version = item.version if item else 0
            if if_version not in (None, version):
                message = "If-Match: the settings changed since they were read; read them again, then repeat the change"
                raise PithError("stale-settings", message, 412)
            stored = _document(item)
            document = merge_patch(stored, patch)
            if len(json.dumps(document)) > _MAX_BYTES:
                raise PithError("too-large", "settings: over 350 kB in all; shorten customText or the chains", 413)
            try:
                before = Settings.model_validate(stored)
            except ValidationError:
                before = Settings()  # The patch may be the one that repairs them.
            document = merge_patch(document, review(before, _checked(document)))
            with suppress(Conflict):
                version = self._table.put(_SETTINGS, {"v": 1, "settings": document}, if_version=version)
                return _checked(document), version
        raise Conflict("settings")

    def override(self, scope: Scope, name: str) -> str | None:
        """Read an override. Raises PithError if it is damaged."""
        item = self._table.get([Key(scope, name)]).get(Key(scope, name))
        return _strategy(Key(scope, name), item) if item else None

    def set_override(self, scope: Scope, name: str, strategy: str | None, condition: Condition = ALWAYS) -> None:
        """Store an override, or clear it with None."""
        key, version, fault = Key(scope, name), None, ("stale-override", f"the strategy of {name}")
        if condition:
            item = self._table.get([key]).get(key)
            condition.check(choice_of(item) if item else None, *fault)
            version = item.version if item else 0
        try:
            if strategy is None:
                self._table.delete(key, if_version=version)
            else:
                self._table.put(key, {"v": 1, "strategy": strategy}, if_version=version)
        except Conflict:
            raise stale(*fault) from None

    def clear_session(self, session_id: str) -> bool:
        """Delete a session's overrides, damaged ones too. Return whether it had any."""
        found = self._table.get([Key(scope, session_id) for scope in SESSION_SCOPES])
        for key in found:
            self._table.delete(key)
        return bool(found)

    def overrides(self, scope: Scope, *, after: str = "") -> Iterator[tuple[str, str]]:
        """List each name with its strategy, leaving out damaged overrides."""
        return ((name, choice) for name, item in self._table.items(scope, after=after) if (choice := choice_of(item)))


def merge_patch(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch: https://www.rfc-editor.org/rfc/rfc7386"""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged


def choice_of(item: Item) -> str | None:
    strategy = item.value.get("strategy")
    return strategy if isinstance(strategy, str) else None


def _strategy(key: Key, item: Item) -> str:
    if strategy := choice_of(item):
        return strategy
    owner = "agent-preset" if key.kind == "preset" else "session"
    fix = f"pith config unset {'results' if key.kind == 'results' else 'strategy'} --{owner} {shlex.quote(key.name)}"
    raise PithError("unreadable-record", f"the override of {owner} {key.name} is damaged; clear it with: {fix}", 500)


def _document(item: Item | None) -> Any:
    """Return what the user set, which is None if the record is damaged."""
    if item and isinstance(version := item.value.get("v"), int) and version > 1:
        raise PithError("config-error", "the stored settings come from a later release of Pith; upgrade it", 500)
    return item.value.get("settings") if item else {}


def _checked(document: Any) -> Settings:
    try:
        return Settings.model_validate(document, by_name=False)
    except ValidationError as error:
        raise PithError("invalid-settings", explain(error.errors())) from None


def _read(item: Item | None) -> Settings:
    if not isinstance(document := _document(item), dict):
        message = "the stored settings are damaged; start again from the defaults with: pith config set enabled true"
        raise PithError("config-error", message, 500)
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        message = f"the stored settings are invalid ({explain(error.errors())}); fix them with pith config set or unset"
        raise PithError("config-error", message, 500) from None
