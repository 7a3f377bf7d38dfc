"""Decides which requests the proxy takes, and which headers it passes on."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hmac import compare_digest
from pathlib import Path
from urllib.parse import urlsplit

from starlette.types import Scope

from pith.base.errors import PithError
from pith.client import is_loopback
from pith.session.options import ProxyOptions

Headers = list[tuple[bytes, bytes]]

# They describe one connection. https://www.rfc-editor.org/rfc/rfc9110#section-7.6.1
_HOP_BY_HOP = {
    b"connection",
    b"keep-alive",
    b"proxy-authenticate",
    b"proxy-authorization",
    b"proxy-connection",
    b"te",
    b"trailer",
    b"transfer-encoding",
    b"upgrade",
}


def admit(headers: Mapping[str, str], options: ProxyOptions) -> None:
    """Refuse a foreign Host or Origin. Any web page can make a browser call loopback, even under its own name."""
    host = _host_of(f"//{headers.get('host', '')}")
    if not (is_loopback(host) or (host and host in (_host_of(f"//{one}") for one in options.allowed_hosts))):
        message = "Host: the proxy answers only as 127.0.0.1 or localhost; allow another name with --allow-host"
        raise PithError("foreign-host", message, 403)
    origin = headers.get("origin", "//localhost").lower()
    if not (is_loopback(_host_of(origin)) or origin in (one.lower().rstrip("/") for one in options.allowed_origins)):
        message = "Origin: the proxy answers only pages that this machine serves; allow another with --allow-origin"
        raise PithError("foreign-origin", message, 403)
    if "websocket" in headers.get("upgrade", "").lower():
        # On this status Codex falls back to HTTP at once. https://github.com/openai/codex/issues/43353
        raise PithError("no-websocket", "WebSockets are not relayed; send the request over HTTP", 426)


def from_the_agent(scope: Scope, secret: str) -> Scope:
    """Refuse a request whose path does not start with this run's secret. Return it with the rest of its path."""
    start = f"/{secret}/"
    if not compare_digest(scope["raw_path"][: len(start)], start.encode()) or _is_another_users(scope):
        raise PithError("foreign-client", "this proxy answers only the agent that pith wrap started", 403)
    return {**scope, "path": scope["path"][len(start) - 1 :], "raw_path": scope["raw_path"][len(start) - 1 :]}


def _is_another_users(scope: Scope) -> bool:
    """Look up who owns the client's socket, which only Linux shows. Other users can read a secret in arguments."""
    ports = re.escape(f":{scope['client'][1]:04X} ") + r"\w++" + re.escape(f":{scope['server'][1]:04X} 01 ")
    with suppress(OSError):
        if owner := re.search(rf"{ports}\S++ \S++ \S++ ++(\d++)", Path("/proc/net/tcp").read_text(encoding="ascii")):
            return int(owner[1]) not in (0, os.getuid())
    return False


def for_upstream(headers: Headers) -> Headers:
    own = (b"host", b"content-length", b"expect")
    return [(name, value) for name, value in _end_to_end(headers) if name not in own and name[:7] != b"x-pith-"]


def for_client(headers: Headers) -> Headers:
    is_chunked = any(name.lower() == b"transfer-encoding" for name, _ in headers)
    return [(name, value) for name, value in _end_to_end(headers) if not (is_chunked and name == b"content-length")]


def _end_to_end(headers: Headers) -> Iterable[tuple[bytes, bytes]]:
    headers = [(name.lower(), value) for name, value in headers]
    listed = {token.strip() for name, value in headers if name == b"connection" for token in value.lower().split(b",")}
    return ((name, value) for name, value in headers if name not in _HOP_BY_HOP and name not in listed)


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else parts.hostname or ""
