"""The routes of admin, a module for each thing that they manage. A command imports only the module that it needs."""

from importlib import import_module

from pith.api.resolver import Resolver
from pith.service.container import Service

_MODULES = ("settings", "overrides", "presets", "strategies", "ledger", "sessions", "recall", "openapi", "console")


def register(api: Resolver, service: Service) -> None:
    for name in _MODULES:
        import_module(f"{__name__}.{name}").register(api, service)
