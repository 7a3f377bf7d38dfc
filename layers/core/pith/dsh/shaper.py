"""Turns a dsh-entry-shaper config into chains. import_job.py reads the file and saves the result."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from pith.base.errors import PithError
from pith.base.ids import digest
from pith.chains.chain import check_chain, op_type, parameters
from pith.chains.external import TRANSPORTS, Declared, declare
from pith.dsh.values import as_number

CHAIN = "shaper"
RESULTS_CHAIN = "shaper-results"

_CARRIED = {
    *("policy", "shapeReasoning", "dropReasoning", "reasoningMode", "extractMaxChars"),
    *("stubTemplate", "opTimeoutMs", "ops", "cache", "llm"),
}
_LEFT = {
    "proxy": "Pith's plugin needs no second provider; for other agents, run pith proxy",
    "originals": "Pith always archives originals",
    "lagWarnMs": "the ledger has each block's latency",
    "logStats": "Pith keeps a ledger",
    "logPath": "Pith keeps a ledger",
    "offSentinel": "set enabled to false instead",
    "dropUsageOnReplace": "Pith never changes usage",
}
_COUNTS = ("chars", "maxChars", "maxLines", "maxTokens", "timeoutMs")
_OLD_NAMES = {"python": {"op": "exec", "command": "python"}, "summarize": {"op": "http"}}
_NODE_ONLY = re.compile(r"(?<![.\w])(Buffer|process|console|crypto|TextEncoder|TextDecoder|Intl|fetch|require)\s*[.(]")


@dataclass
class ShaperConfig:
    """A converted config. `patches` has a merge patch of the settings for each chain, by the chain's name."""

    patches: dict[str, dict[str, Any]] = field(default_factory=dict)
    declared: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def is_shaper_config(data: object) -> bool:
    return isinstance(data, dict) and not data.keys().isdisjoint({*_CARRIED, *_LEFT})


def convert(data: dict[str, Any]) -> ShaperConfig:
    """Turn the policies for thinking and for tool results into chains, which are switched on if the shaper was on."""
    result = ShaperConfig()
    ops = _convert_ops(_thinking_ops(data), "reasoning", data, result)
    patch: dict[str, Any] = {"chains": {CHAIN: {"ops": ops or [{"op": "keep"}]}}}
    result.patches[CHAIN] = patch
    old_switch = "dropReasoning" if data.get("shapeReasoning") is None else "shapeReasoning"
    if off := [name for name in ("enabled", old_switch) if data.get(name) is False]:
        result.warnings.append(f"{off[0]} is false, so chain:{CHAIN} is saved but not made the default strategy")
    elif not ops:
        result.warnings.append(f"policy.reasoning has no usable op, so chain:{CHAIN} is not made the default strategy")
    else:
        patch["strategy"] = f"chain:{CHAIN}"
    _convert_results(data, result)
    result.warnings += _not_carried(data)
    return result


def _convert_results(data: dict[str, Any], result: ShaperConfig) -> None:
    ops = _convert_ops(_policy_ops(data, "toolResult") or [], "toolResult", data, result)
    if all(op["op"] in ("keep", "stdout") for op in ops):
        return
    patch: dict[str, Any] = {"chains": {RESULTS_CHAIN: {"ops": ops}}}
    result.patches[RESULTS_CHAIN] = patch
    if data.get("enabled") is False:
        result.warnings.append(f"enabled is false, so chain:{RESULTS_CHAIN} is saved but not used on tool results")
    else:
        patch["results"] = f"chain:{RESULTS_CHAIN}"
        result.warnings.append(
            f"policy.toolResult sets results to chain:{RESULTS_CHAIN}. Pith cuts a tool result only for an agent that "
            "can recall it, and archives the original with any secret that it holds"
        )


def _convert_ops(entries: list[Any], kind: str, data: dict[str, Any], result: ShaperConfig) -> list[dict[str, Any]]:
    ops = []
    for position, entry in enumerate(entries):
        place = f"policy.{kind}.ops.{position}"
        try:
            ops.append(_convert_op(entry, data, place, result))
        except (PithError, ValueError) as error:
            result.warnings.append(f"{place} is left out: {str(error).removeprefix('ops.0.')}")
    return ops


def _section(data: dict[str, Any], name: str) -> dict[str, Any]:
    section = data.get(name)
    if not isinstance(section, dict | None):
        raise PithError("invalid-config", f"{name}: must be an object")
    return section or {}


def _policy_ops(data: dict[str, Any], kind: str) -> list[Any] | None:
    if (policy := _section(data, "policy").get(kind)) is None:
        return None
    ops = policy.get("ops", []) if isinstance(policy, dict) else None
    if not isinstance(ops, list):
        raise PithError("invalid-config", f'policy.{kind}: must be {{"ops": [...]}}')
    return ops


def _thinking_ops(data: dict[str, Any]) -> list[Any]:
    if (ops := _policy_ops(data, "reasoning")) is not None:
        return ops
    mode = data.get("reasoningMode")
    return [{"op": mode} if mode in ("stub", "drop") else {"op": "extract", "maxChars": _legacy_size(data)}]


def _legacy_size(data: dict[str, Any]) -> Any:
    return data.get("extractMaxChars", 240) if data.get("reasoningMode") else 240


def _convert_op(entry: object, data: dict[str, Any], place: str, result: ShaperConfig) -> dict[str, Any]:
    if not isinstance(entry, dict) or not isinstance(entry.get("op"), str):
        raise ValueError('it is not an object with an "op"')
    op = {name: value for name, value in entry.items() if value is not None and not name.startswith("_")}
    op["op"] = str(_section(data, "ops").get(op["op"], op["op"]))
    if old := _OLD_NAMES.get(op["op"]):
        op = {**old, **op, "op": old["op"]}
    if op["op"] == "drop":
        result.warnings.append(f"{place}: drop becomes stub, as the shaper sent it; Pith's drop keeps the original")
        op["op"] = "stub"
    if op["op"] == "stub" and data.get("stubTemplate") is not None:
        op["template"] = data["stubTemplate"]
    if op["op"] == "http":
        if "prompt" in op:
            op.setdefault("system", op.pop("prompt"))
        shared = _section(data, "llm")
        op = {**op, **{name: shared[name] for name in ("baseURL", "model", "apiKey") if name in shared.keys() - op}}

    kind = TRANSPORTS.get(op["op"]) or op_type(op)
    if (not kind.pure or op.get("use") == "regex") and as_number(data.get("opTimeoutMs")) not in (None, 8000):
        op.setdefault("timeoutMs", data["opTimeoutMs"])
    if not kind.pure and _section(data, "cache").get("enabled") is False:
        op["cache"] = False
    op |= {name: as_number(op[name]) for name in _COUNTS if name in op}
    if isinstance(op.get("timeoutMs"), int) and op["timeoutMs"] <= 0:
        result.warnings.append(f"{place}.timeoutMs: every op has a time limit in Pith; the default of 8000 applies")
        del op["timeoutMs"]
    unknown = {name: op.pop(name) for name in list(op) if name not in ("op", *parameters(kind))}
    if op.get("use") == "code" and isinstance(op.get("code"), str):
        if missing := _NODE_ONLY.search(op["code"]):
            result.warnings.append(f"{place}.code uses {missing[1]}, which QuickJS lacks; make it an exec op")
        if unknown:
            # The code may read parameters of its own from `op`.
            op["code"] = f"Object.assign(op, {json.dumps(unknown)});\n{op['code']}"
    else:
        result.warnings += [f"{place}.{name} is left out: {op['op']} has no such parameter" for name in unknown]
    if op["op"] in TRANSPORTS:
        return _declare(op, place, result)
    check_chain([op], Declared())
    return op


def _declare(op: dict[str, Any], place: str, result: ShaperConfig) -> dict[str, Any]:
    declare(op, Path())
    # Named after its content, so that importing another config never changes what an existing chain runs.
    name = f"{CHAIN}-{op['op']}-{digest(json.dumps({**op, 'apiKey': None}, sort_keys=True))[:8]}"
    result.declared[name] = op
    if "script" in op and not _is_absolute(op["script"]) and not _is_absolute(op.get("cwd", "")):
        result.warnings.append(f"{place}.script is a relative path, which Pith looks up beside ops.json")
    if "apiKey" in op:
        result.warnings.append(f"{place}.apiKey is copied to ops.json; apiKeyEnv would name a variable instead")
    elif "url" in op or "baseURL" in op:
        result.warnings.append(f"{place}: DEEPSEEK_API_KEY goes only to DeepSeek; for another host, set apiKeyEnv")
    return {"op": op["op"], "name": name}


def _is_absolute(path: str) -> bool:
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


def _not_carried(data: dict[str, Any]) -> list[str]:
    warnings = []
    for kind, policy in _section(data, "policy").items():
        if kind not in ("reasoning", "toolResult") and policy not in (None, {}, {"ops": []}, {"ops": [{"op": "keep"}]}):
            warnings.append(f"policy.{kind} is not carried over: Pith changes only thinking and tool results")
    if sizes := [name for name in _section(data, "cache") if name != "enabled"]:
        warnings.append(f"cache.{', cache.'.join(sizes)}: not carried over, since Pith stores each block's verdict")
    for name in data:
        if name not in {*_CARRIED, "enabled"} and not name.startswith("_"):
            warnings.append(f"{name} is not carried over: {_LEFT.get(name, 'Pith has no such setting')}")
    return warnings
