"""Reads the config.json of IoT-items-of-thoughts as separate changes, so that a bad entry spoils no other."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from pith.base.errors import PithError
from pith.base.model import explain
from pith.dsh.values import as_number
from pith.settings.model import Limits
from pith.thinking.strategies import BUILT_IN, LIMITS

_SAME_NAME = ("enabled", "customText", "presetAccept", "reasoningEffort")
_FLAT_LIMITS = LIMITS["iot"]
_OTHERS = ("strategy", "strategies", "agentPresets", "sessions", "presetDir", "provider", "model", "archive", "profile")
KEYS = {*_SAME_NAME, *_FLAT_LIMITS, *_OTHERS, "sessionSwitch"}


@dataclass
class IotConfig:
    """A converted config. `patches` pairs each merge patch with its key, in an order that can be applied."""

    patches: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    sessions: dict[str, Any] = field(default_factory=dict)
    agent_presets: dict[str, Any] = field(default_factory=dict)
    preset_dir: str = ""
    warnings: list[str] = field(default_factory=list)


def convert(data: dict[str, Any], name: str) -> IotConfig:
    if not KEYS.intersection(data):
        message = f"{name}: has no setting of IoT-items-of-thoughts or dsh-entry-shaper; is it the right file?"
        raise PithError("unknown-format", message)
    given = {key: value for key, value in data.items() if value not in (None, "")}
    config = IotConfig(preset_dir=str(given.get("presetDir", "")).strip())
    config.patches = [(key, {key: given[key]}) for key in _SAME_NAME if key in given]

    def mapping(key: str) -> dict[str, Any]:
        if not isinstance(found := given.get(key, {}), dict):
            config.warnings.append(f"{key} is left out: it must be an object")
            return {}
        return dict(found)

    config.sessions, config.agent_presets, limits = mapping("sessions"), mapping("agentPresets"), mapping("strategies")
    strategy = given.get("strategy") or ("profile" in given and f"iot-{given['profile']}")
    # Early versions had one profile, and its limits at the top level.
    if flat := {key: given[key] for key in _FLAT_LIMITS if key in given}:
        owner = strategy if str(strategy).startswith("iot-") else "iot-full"
        limits[str(owner)] = flat | (own if isinstance(own := limits.get(str(owner)), dict) else {})
    for strategy_id, values in limits.items():
        usable = _usable(strategy_id, values, config.warnings)
        config.patches.append((f"strategies.{strategy_id}", {"strategies": {strategy_id: usable}}))
    if strategy:
        config.patches.append(("strategy", {"strategy": strategy}))
    else:
        config.warnings.append("no strategy is set: the plugin's default was iot-full, and Pith's own choice stays")
    config.warnings += _not_carried(given)
    return config


def _usable(strategy_id: str, limits: Any, warnings: list[str]) -> Any:
    """Return a strategy's valid limits, and warn of the others.

    The plugin also stored limits that it ignored: those of other strategies, and a raised maxNodes. They go silently.
    """
    base = BUILT_IN.get(strategy_id.partition(":")[0])
    if not base or not isinstance(limits, dict):
        return limits
    usable = {
        key: as_number(value) for key, value in limits.items() if key in LIMITS[base.family] or key not in _FLAT_LIMITS
    }
    if isinstance(nodes := usable.get("maxNodes"), int):
        usable["maxNodes"] = min(nodes, base.max_nodes)
    for key, value in list(usable.items()):
        try:
            Limits.model_validate({key: value}, by_name=False)
        except ValidationError as error:
            warnings.append(f"strategies.{strategy_id}.{key} is left out: {explain(error.errors()).partition(': ')[2]}")
            del usable[key]
    return usable


def _not_carried(given: dict[str, Any]) -> list[str]:
    warnings = [f"{key} is left out: it is not a setting of the plugin" for key in given if key not in KEYS]
    if given.get("archive") is False:
        warnings.append(
            "archive: false cannot be honoured: Pith stores every original before it returns a rewrite. "
            "pith forget deletes a session's"
        )
    if "provider" in given or "model" in given:
        route = ["--provider", str(given["provider"])] if "provider" in given else []
        command = shlex.join(["pith", "dsh", "install", *route, "--model", str(given.get("model", "MODEL"))])
        warnings.append(f"provider and model are options of the harness plugin, not of the service. Run: {command}")
    if given.get("sessionSwitch"):
        warnings.append("sessionSwitch is not needed: a session's strategy can always be switched")
    return warnings
