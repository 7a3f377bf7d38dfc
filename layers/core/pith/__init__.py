"""Pith shortens an agent's tool results and thinking. Only what this module exports is public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pith.base.errors import PithError
    from pith.client import Client
    from pith.schema.wire import Original, Rewrite, SelfTest

__version__ = "0.3.0"
__all__ = ["Client", "Original", "PithError", "Rewrite", "SelfTest"]

_HOMES = {"Client": "pith.client", "PithError": "pith.base.errors"}


def __getattr__(name: str) -> object:
    # On first use: the Lambda functions import this package, and must not pay for the client.
    if name not in __all__:
        raise AttributeError(f"module 'pith' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "pith.schema.wire")), name)
