"""The routes that read and change the settings."""

import re
from typing import Annotated, Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Body, Header
from pydantic.alias_generators import to_camel

from pith.api.resolver import JSON, Resolver
from pith.base.errors import PithError
from pith.service.configuring import change_settings
from pith.service.container import Service
from pith.settings.model import Settings


def register(api: Resolver, service: Service) -> None:
    @api.get("/v1/settings", summary="Read the settings, defaults included; the ETag header holds their version")
    def get_settings() -> Response[Settings]:
        return _versioned(*service.settings.load_versioned())

    @api.patch("/v1/settings", summary="Change settings with a JSON merge patch; null restores a default")
    def patch_settings(
        patch: Annotated[dict[str, Any], Body()], if_match: Annotated[str, Header()] = "*"
    ) -> Response[Settings]:
        return _versioned(*change_settings(service, patch, _version(if_match)))


def _versioned(settings: Settings, version: int) -> Response[Settings]:
    """Pith-Saved lists the keys that the user has saved, since a saved default counts as a choice."""
    saved = ", ".join(sorted(map(to_camel, settings.model_fields_set)))
    return Response(200, JSON, settings, headers={"ETag": f'"{version}"', "Pith-Saved": saved})


def _version(if_match: str) -> int | None:
    if if_match == "*":
        return None
    if not (found := re.fullmatch(r'(?:W/)?"?(\d{1,18})"?', if_match)):
        raise PithError("invalid-request", "If-Match: must be the ETag that GET /v1/settings gave")
    return int(found[1])
