"""The route of the device-snapshot function. It stores and logs nothing."""

from datetime import UTC, datetime

from pith.api.resolver import Resolver
from pith.device.snapshot import take_snapshot
from pith.device.wire import Snapshot, SnapshotRequest
from pith.service.container import Service


def register(api: Resolver, service: Service) -> None:
    @api.post("/v1/device-snapshot", summary="Describe the caller's machine to a fresh session")
    def device_snapshot(request: SnapshotRequest) -> Snapshot:
        return take_snapshot(request, service.settings.load().device, datetime.now(UTC))
