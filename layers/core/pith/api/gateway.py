"""Answers an API Gateway event (payload 2.0). Lambda, `pith serve` and the commands all go through it."""

import hmac
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from pith import __version__
from pith.api.resolver import JSON, Resolver, error_body
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.model import dump_json
from pith.schema.events import Event
from pith.service.container import Service
from pith.store.secrets import resolve_secret

FUNCTIONS = {
    "rewrite-block": "pith.api.rewrite",
    "self-test": "pith.api.self_test",
    "device-snapshot": "pith.device.routes",
    "life-react": "pith.life.routes",
    "admin": "pith.api.admin",
}
# The modules with the routes under /v1/<step>, for a command that should not pay for the rest. Admin has all others.
_MODULES = {
    "rewrite": FUNCTIONS["rewrite-block"],
    "archive": FUNCTIONS["rewrite-block"],
    "events": FUNCTIONS["rewrite-block"],
    "self-test": FUNCTIONS["self-test"],
    "device-snapshot": FUNCTIONS["device-snapshot"],
    "life": FUNCTIONS["life-react"],
    "recall": "pith.api.admin.recall",
    "originals": "pith.api.admin.recall",
}
# Room for 1 MiB of text in which every character is escaped.
MAX_BODY_BYTES = 9 * 1024 * 1024


def module_for(path: str) -> str:
    """Name the module that registers this path's routes."""
    return _MODULES.get(path.removeprefix("/v1/").partition("/")[0], FUNCTIONS["admin"])


def build_resolver(service: Service, functions: Iterable[str] = FUNCTIONS) -> Resolver:
    """Register the routes of these functions. A module's name may stand for a function's."""
    api = Resolver(service.telemetry)
    for name in functions:
        import_module(FUNCTIONS.get(name, name)).register(api, service)
    return api


class Gateway:
    """Checks the token and routes requests, from any thread. A `trusted` one, used in process, needs no token."""

    def __init__(self, service: Service, functions: Iterable[str] = FUNCTIONS, *, trusted: bool = False) -> None:
        self._service = service
        self._functions = list(functions)
        self._trusted = trusted
        self._idle = deque([build_resolver(service, self._functions)])

    def handle(self, event: Mapping[str, Any], context: Any = None) -> dict[str, Any]:
        try:
            method, path, headers, body = _read(event)
            self.admit(method, path, headers, len(body))
        except PithError as error:
            return refusal(error)
        try:
            api = self._idle.pop()
        except IndexError:
            api = build_resolver(self._service, self._functions)
        try:
            # Every body is read as JSON, whatever its Content-Type says.
            reply = api.answer({**event, "headers": headers | {"content-type": JSON}}, context)
        except Exception as error:  # raised outside a route, where the resolver's own handler does not reach
            return refusal(api.internal_error(error))
        finally:
            self._idle.append(api)
        reply["headers"].setdefault("Cache-Control", "no-store")
        reply["headers"]["Pith-Version"] = __version__
        return reply

    def admit(self, method: str, path: str, headers: Mapping[str, str], size: int) -> None:
        """Check the token and the size, which needs no body. Raises PithError."""
        is_console = method == "GET" and (path in ("/", "/console") or path.startswith("/console/"))
        if not (self._trusted or is_console):
            self._check_token(headers.get("authorization", ""))
        if size > MAX_BODY_BYTES:
            raise PithError("too-large", "body: too large; a text is at most 1 MiB of UTF-8", 413)

    def _check_token(self, authorization: str) -> None:
        scheme, _, given = authorization.strip().partition(" ")
        if scheme.lower() == "bearer":
            environment = self._service.environment
            if not (token := resolve_secret(environment.token, environment.token_secret)):
                raise PithError("no-token", "the service has no token, so it lets no one in; set PITH_TOKEN", 503)
            if hmac.compare_digest(*(text.encode("utf-8", "surrogatepass") for text in (given.strip(), token))):
                return
        message = "Authorization: send the service's token as 'Bearer <token>'; clients read it from PITH_TOKEN"
        raise PithError("unauthorized", message, 401)


def _read(event: Any) -> tuple[str, str, dict[str, str], str]:
    """Return the method, path, headers and body. The event may be any JSON, as `sam local invoke` passes it on."""
    match event:
        case {"rawPath": str(path), "requestContext": {"http": {"method": str(method)}, "stage": str()}}:
            headers, body = event.get("headers") or {}, event.get("body") or ""
            if isinstance(headers, dict) and isinstance(body, str):
                return method, path, {name.lower(): str(value) for name, value in headers.items()}, body
    message = "not an HTTP API event of payload version 2.0, whose body is a string; see events/"
    raise PithError("invalid-event", message)


def refusal(error: PithError) -> dict[str, Any]:
    headers = {"Content-Type": JSON} | ({"WWW-Authenticate": "Bearer"} if error.status == 401 else {})
    body = dump_json(error_body(error)).decode()
    return {"statusCode": error.status, "headers": headers, "body": body, "isBase64Encoded": False}


def lambda_handler(function: str) -> Callable[[dict[str, Any], Any], dict[str, Any]]:
    """Make the entry point of one function. It reads the environment on its first call, not on import."""
    gateways: list[Gateway] = []

    def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
        if not gateways:
            try:
                service = Service(Environment.load())
            except PithError as error:
                return refusal(error)
            service.ledger.defer(Event(event="constructed", via=function))
            gateways.append(Gateway(service, [function]))
        return gateways[0].handle(event, context)

    return handler
