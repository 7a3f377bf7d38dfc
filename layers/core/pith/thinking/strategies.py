"""Defines the strategies as frozen records. engine.py applies them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pith.base.ids import MAX_TEXT_BYTES
from pith.schema.wire import Kind

DEFAULT_KEEP = 0.595

Family = Literal["distill", "pick", "iot", "custom", "chain", "off", "tidy"]


@dataclass(frozen=True)
class Strategy:
    id: str
    family: Family
    purpose: str
    min_chars: int = 400
    max_chars: int = 24_000
    max_tokens: int = 2000
    temperature: float = 0.2
    accept: Literal["shorter", "different"] = "shorter"
    fallback: Literal["original", "distill"] = "original"
    # The share of thinking that distill keeps, here or as another strategy's fallback.
    keep: float = DEFAULT_KEEP
    # iot-*: the labels that this strategy lacks, each with the one that it becomes.
    folds: Mapping[str, str] = field(default_factory=dict)
    # How many nodes are asked for at most, and how many are accepted.
    target_nodes: int = 6
    max_nodes: int = 0
    max_neutral: int = 0
    # custom: the user's text. chain: its ops.
    template: str = ""
    ops: Sequence[Mapping[str, Any]] = ()

    @property
    def yardstick(self) -> float:
        """The `keep` by which a model's answer is judged. A few nodes need not hold all that distill keeps."""
        return self.keep * (0.8 if self.family == "iot" else 1)

    @property
    def needs_model(self) -> bool:
        return self.family in ("pick", "iot", "custom")


_BALANCED_FOLDS = {"tradeoff": "decision", "risk": "rejected", "fact": "support"}
_COMPACT_FOLDS = {**_BALANCED_FOLDS, "decision": "support", "tradeoff": "support", "plan": "open"}

BUILT_IN = {
    strategy.id: strategy
    for strategy in (
        Strategy("distill", "distill", "Selects the informative sentences, with no model.", max_chars=MAX_TEXT_BYTES),
        Strategy("pick", "pick", "A model chooses sentences by number.", max_tokens=400, temperature=0.0),
        Strategy(
            "iot-compact",
            "iot",
            "The fewest labelled nodes: for, against and open.",
            folds=_COMPACT_FOLDS,
            target_nodes=4,
            max_nodes=5,
        ),
        Strategy(
            "iot-balanced", "iot", "Labelled nodes, with decisions and plans.", folds=_BALANCED_FOLDS, max_nodes=6
        ),
        Strategy("iot-full", "iot", "Labelled nodes of all eight kinds.", max_nodes=8, max_neutral=2),
        Strategy("custom", "custom", "A model follows your own text.", min_chars=100, temperature=0.4),
        Strategy("chain", "chain", "Runs a chain of ops.", min_chars=1, max_chars=MAX_TEXT_BYTES, accept="different"),
        Strategy("off", "off", "Leaves thinking as it is."),
    )
}

FOR_RESULTS = {
    "off": Strategy("off", "off", "Leaves tool results as they are."),
    "tidy": Strategy("tidy", "tidy", "Shortens a tool result before it is first sent."),
    # When to fold is the caller's decision, since only the caller sees the conversation.
    "fold": Strategy("fold", "tidy", "Tidies, and now and then replaces old tool results by short notes."),
    "chain": BUILT_IN["chain"],
}

_SIZES = ("minChars", "maxChars")
_MODEL = (*_SIZES, "maxTokens", "temperature")
# The limits that mean something to each family, by their names in the settings.
LIMITS: dict[Family, tuple[str, ...]] = {
    "distill": (*_SIZES, "keep"),
    "pick": _MODEL,
    "iot": (*_MODEL, "maxNodes", "maxNeutral"),
    "custom": _MODEL,
    "chain": _SIZES,
    "off": (),
    "tidy": (),
}
CHOICES = "distill, pick, iot-compact, iot-balanced, iot-full, custom, custom:<file>, chain:<name>, off"
RESULT_CHOICES = "off, tidy, fold, chain:<name>"


def parse_id(strategy_id: str, kind: Kind = "thinking") -> tuple[Strategy, str]:
    """Return the built-in strategy behind an id, and the preset or chain that the id names. Raises ValueError."""
    known = BUILT_IN if kind == "thinking" else FOR_RESULTS
    family, colon, name = strategy_id.partition(":")
    if family in known and (bool(name) and family in ("custom", "chain") if colon else family != "chain"):
        return known[family], name
    if kind == "tool_result":
        raise ValueError(f"there is no strategy {strategy_id!r} for tool results; choose one of {RESULT_CHOICES}")
    raise ValueError(f"there is no strategy {strategy_id!r}; choose one of {CHOICES}")
