"""The route of self-test."""

from contextlib import suppress

from pith.api.resolver import Resolver
from pith.archive.secrets import holds_secret
from pith.base.errors import PithError
from pith.schema.reasons import REASONS
from pith.schema.wire import SelfTest, SelfTestRequest
from pith.service.container import Service
from pith.service.self_test import run_self_test


def register(api: Resolver, service: Service) -> None:
    @api.post("/v1/self-test", summary="Try the live engine on a block, and archive nothing")
    def self_test(request: SelfTestRequest) -> SelfTest:
        patterns: list[str] = []
        if request.text:
            with suppress(PithError):  # The self-test reports settings that cannot be read, and then runs nothing.
                patterns = service.settings.load().secret_patterns
            if holds_secret(request.text, patterns=patterns):
                raise PithError("secret", f"text: {REASONS['secret']} Try another")
        return run_self_test(service, request)
