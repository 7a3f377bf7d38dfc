"""Turns a strategy's id into the record that the engine runs, with the user's limits, preset and chain filled in."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pith.base.errors import PithError
from pith.base.shipped_files import shipped
from pith.schema.wire import Kind
from pith.settings.model import Chain, Limits, Settings
from pith.settings.presets import Presets, stem
from pith.thinking.strategies import BUILT_IN, Strategy, parse_id

if TYPE_CHECKING:
    from pith.chains.external import Declared


class Catalogue:
    def __init__(self, presets: Presets, home: Path) -> None:
        self._presets = presets
        self._op_files = [shipped("presets") / "ops.json", home / "ops.json"]
        self._declared: tuple[list[bytes], Declared] | None = None

    def ids(self, settings: Settings) -> list[str]:
        return [
            *(name for name in BUILT_IN if name != "chain"),
            *(f"custom:{name}" for name in self._presets.names()),
            *(f"chain:{name}" for name in sorted(_chains(settings))),
        ]

    def load(self, strategy_id: str, settings: Settings, kind: Kind = "thinking") -> Strategy:
        """Build a strategy from its id. Raises PithError if the id, or its preset or chain, does not exist."""
        strategy, name = parse_strategy(strategy_id, kind)
        limits_key = strategy_id
        if strategy.family == "custom":
            if name:
                file, text, _ = self._presets.get(name)
                limits_key = f"custom:{file}"
            elif not (text := settings.custom_text).strip():
                raise PithError("no-custom-text", "customText is blank; set it, or choose custom:<file>")
            strategy = replace(strategy, template=text, accept=settings.preset_accept)
        elif strategy.family == "chain":
            if name not in (chains := _chains(settings)):
                raise PithError("no-such-chain", f"there is no chain {name!r}; choose from {', '.join(chains)}", 404)
            strategy = replace(strategy, ops=chains[name].ops)
        if keep := settings.strategies.get("distill", Limits()).keep:
            strategy = replace(strategy, keep=keep)
        limits = limits_in_force(limits_key, settings)
        return replace(strategy, id=strategy_id, fallback=settings.fallback, **limits)

    def has_chain(self, name: str, settings: Settings) -> bool:
        return name in _chains(settings)

    def check_choice(self, strategy_id: str, settings: Settings, kind: Kind = "thinking") -> None:
        """Refuse a choice that could not run, at the time when it is made."""
        try:
            self.load(strategy_id, settings, kind)
        except PithError as error:
            if error.status >= 500:
                raise
            field = "strategy" if kind == "thinking" else "results"
            raise PithError(error.code, f"{field}: {error.message.removeprefix('strategy: ')}") from None

    def check_chain(self, name: str, chain: Chain) -> None:
        from pith.chains.chain import check_chain

        try:
            check_chain(chain.ops, self.declared_ops())
        except PithError as error:
            raise PithError(error.code, f"chains.{name}.{error.message}", error.status) from None

    def declared_ops(self) -> Declared:
        """Load the operator's exec and http ops. They cache results, so they are reused until their files change."""
        from pith.chains.external import load_declared

        contents = [path.read_bytes() if path.is_file() else b"" for path in self._op_files]
        if self._declared is None or self._declared[0] != contents:
            self._declared = contents, load_declared(self._op_files)
        return self._declared[1]


def limits_in_force(key: str, settings: Settings) -> dict[str, Any]:
    """Merge the limits that the user set for a strategy: its family's, then those under each of its names."""
    merged: dict[str, Any] = {}
    family, _, name = key.partition(":")
    names = [f"custom:{stem(name)}"] if family == "custom" else []
    for row in (family, *names, key):
        if limits := settings.strategies.get(row):
            merged |= limits.model_dump(exclude_none=True)
    return merged


def parse_strategy(strategy_id: str, kind: Kind = "thinking") -> tuple[Strategy, str]:
    try:
        return parse_id(strategy_id, kind)
    except ValueError as error:
        raise PithError("unknown-strategy", f"strategy: {error}") from None


def _chains(settings: Settings) -> dict[str, Chain]:
    included = json.loads((shipped("presets") / "chains.json").read_bytes())
    return {name: Chain.model_validate(chain) for name, chain in included.items()} | settings.chains
