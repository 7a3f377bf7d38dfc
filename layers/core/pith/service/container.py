"""The parts that routes work with, put together for one environment. What a request does belongs to its route."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pith.archive.verdicts import Archive
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.ledger.writer import LedgerWriter
from pith.schema.events import Event
from pith.service.telemetry import Telemetry
from pith.settings.catalogue import Catalogue
from pith.settings.presets import Presets
from pith.settings.repository import SettingsRepository
from pith.store import ObjectStore, Table

if TYPE_CHECKING:
    from pith.llm.rewriter import Rewriter


class Service:
    """The stores, settings, archive, ledger and rewriter of one environment. It is safe to share between threads."""

    def __init__(
        self, environment: Environment, stores: tuple[ObjectStore, Table] | None = None, home: Path | None = None
    ) -> None:
        self.environment = environment
        # The folder whose proxy.sqlite holds rewrites of this store's originals.
        self.home = home or environment.home
        self.objects, self.table = stores or _open_stores(environment)
        self.settings = SettingsRepository(self.table)
        self.presets = Presets(self.objects)
        self.catalogue = Catalogue(self.presets, environment.home)
        self.archive = Archive(self.objects)
        self.ledger = LedgerWriter(self.objects)
        self.telemetry = Telemetry(on_lambda=bool(environment.lambda_name))

    @cached_property
    def rewriter(self) -> Rewriter | None:
        if not self.environment.has_rewriter:
            return None
        from pith.llm.rewriter import Rewriter

        return Rewriter(self.environment, self.table)

    def record(self, events: Sequence[Event]) -> bool:
        """Write events to the ledger. A failure is not raised, since what they describe has already happened."""
        try:
            self.ledger.write(events)
        except PithError as error:
            self.telemetry.log.error("ledger not written", cause=error.message, events=[one.wire() for one in events])
            return False
        return True


def _open_stores(environment: Environment) -> tuple[ObjectStore, Table]:
    if environment.bucket and environment.table:
        from pith.store.aws import DynamoTable, S3Store

        return S3Store(environment.bucket), DynamoTable(environment.table)
    from pith.store.local import FileStore, SqliteTable

    return FileStore(environment.home), SqliteTable(environment.home)
