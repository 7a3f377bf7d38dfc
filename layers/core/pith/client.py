"""pith.Client calls the service from Python, over HTTPS or in this process."""

import ipaddress
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from pith import __version__
from pith.api.transports import UNLIMITED, InProcess, ServerOrInProcess, is_token
from pith.archive.secrets import holds_secret
from pith.base.deadline import DEFAULT_DEADLINE_MS, LONGEST_DEADLINE_MS, Deadline
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.home import running_server, stored_token
from pith.base.ids import block_id, check_size, safe_id
from pith.base.model import Model, Record, dump_json, load_json
from pith.schema.reasons import REASONS
from pith.schema.recall import Recalled
from pith.schema.wire import Original, Rewrite, SelfTest

R = TypeVar("R", bound=Record)

# The gateway gives up after 30 s.
_TIMEOUT_SECONDS = 32.0
_TRAVEL_SECONDS = 5.0
# For how long the service's secretPatterns are relied on.
_PATTERNS_SECONDS = 5.0


class Client:
    """A client of the service. It is safe to share between threads.

    `url` and `token` default to PITH_URL and PITH_TOKEN. With no URL the service runs in this process, on the local
    store. `transport` is for a private CA, a proxy or a test. Every method but `rewrite` raises PithError.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, transport: httpx.BaseTransport | None = None
    ) -> None:
        environment = Environment.load()
        self.url = url or environment.url
        self.deadline_ms = environment.deadline_ms
        self._patterns: tuple[float, list[str]] = (0.0, [])
        token = token or environment.token
        local = _check_url(self.url) if self.url else False
        if local and not token:
            token = stored_token(environment.home)
        if token and not is_token(token):
            raise PithError("bad-token", "PITH_TOKEN: must be printable ASCII; copy it again")
        self._http = httpx.Client(
            base_url=self.url or "http://localhost",
            headers={"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {}),
            transport=transport or (None if self.url else InProcess(environment)),
            trust_env=not local,
            limits=UNLIMITED,
        )

    def rewrite(
        self,
        text: str,
        *,
        session_id: str | None = None,
        strategy: str | None = None,
        agent_preset: str | None = None,
        index: int | None = None,
        dry_run: bool = False,
        deadline_ms: int = DEFAULT_DEADLINE_MS,
        kind: Literal["thinking", "tool_result"] = "thinking",
        tool: str | None = None,
        call_id: str | None = None,
        arguments: Any = None,
        recall: Literal["tool", "shell"] | None = None,
    ) -> Rewrite:
        """Shorten one block of thinking, or one tool result.

        This never raises: whatever fails, the reply's `text` is the original, and `reason` and `detail` say why.
        Without `session_id`, the call is a session of its own. `tool` and the arguments after it are for a tool
        result, and mean what the fields of POST /v1/rewrite do. PITH_DEADLINE_MS replaces the default `deadline_ms`.
        Text that holds a secret is not sent to a service at a URL, which learns only its hash and size.
        """
        deadline_ms = self.deadline_ms if deadline_ms == DEFAULT_DEADLINE_MS else deadline_ms
        body = {
            "sessionId": safe_id(session_id) if session_id else uuid.uuid4().hex,
            "text": text,
            "strategy": strategy,
            "agentPreset": agent_preset,
            "index": index,
            "dryRun": dry_run,
            "deadlineMs": deadline_ms,
            "kind": kind,
            "tool": tool,
            "callId": call_id,
            "arguments": arguments,
            "recall": recall,
        }
        try:
            check_size(text)
            seconds = min(max(deadline_ms, 0), LONGEST_DEADLINE_MS) / 1000 + _TRAVEL_SECONDS
            deadline = Deadline(seconds)
            if self.url and holds_secret(text, tool, arguments, self.secret_patterns(seconds)):
                about = {name: body[name] for name in ("sessionId", "tool", "index", "strategy")}
                about["kind"] = None if kind == "thinking" else kind
                self.report_secret(text, about, dry_run=dry_run, timeout=round(deadline.left, 1))
                raise PithError("secret", REASONS["secret"])
            reply = self.call("/v1/rewrite", Rewrite, _given(body), round(deadline.left, 1))
            if reply.block_id != block_id(text) or not (reply.text.strip() or reply.status != "replaced"):
                raise PithError("bad-reply", "the service's reply is not about this text", 502)
        except PithError as error:
            return Rewrite(
                status="skipped" if error.code == "secret" else "failed",
                text=text,
                reason=error.code,
                detail=error.message,
                strategy=strategy,
                source=None,
                block_id=block_id(text),
                chars_in=len(text),
                chars_out=len(text),
            )
        return reply if reply.status == "replaced" else reply.model_copy(update={"text": text})

    def self_test(
        self,
        text: str | None = None,
        *,
        session_id: str | None = None,
        strategy: str | None = None,
        agent_preset: str | None = None,
    ) -> SelfTest:
        """Show what live traffic would do with `text`, or with a sample, and archive nothing."""
        check_size(text or "")
        if text and self.url and holds_secret(text, patterns=self.secret_patterns()):
            raise PithError("secret", f"text: {REASONS['secret']} Try another")
        session_id = session_id and safe_id(session_id)
        body = {"text": text, "sessionId": session_id, "strategy": strategy, "agentPreset": agent_preset}
        fields, seconds = _given(body) | {"deadlineMs": self.deadline_ms}, self.deadline_ms / 1000 + _TRAVEL_SECONDS
        return self.call("/v1/self-test", SelfTest, fields, seconds)

    def original(self, session_id: str, block_id: str) -> Original:
        """Fetch an archived block with the verdict on it."""
        return self.call(f"/v1/sessions/{safe_id(session_id)}/originals/{safe_id(block_id)}", Original)

    def recall(
        self,
        id: str,
        *,
        lines: str | None = None,
        grep: str | None = None,
        offset: int | None = None,
        session_id: str | None = None,
        via: Literal["tool", "shell"] | None = None,
    ) -> Recalled:
        """Fetch one page of an original by the id in its marker. `lines` is a range such as "10-40"."""
        query = {"lines": lines, "grep": grep, "offset": offset, "via": via}
        query["session"] = safe_id(session_id) if session_id else None
        return self.call(f"/v1/recall/{quote(id.strip(), safe='') or '-'}", Recalled, **query)

    def settings(self) -> dict[str, Any]:
        """Fetch all the settings, defaults included."""
        return self.request("GET", "/v1/settings")

    def update_settings(self, patch: Mapping[str, Any]) -> dict[str, Any]:
        """Apply a JSON merge patch, in which None restores a default. Returns all the settings."""
        return self.request("PATCH", "/v1/settings", body=patch)

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str | int | None] | None = None,
        body: Mapping[str, Any] | None = None,
        timeout: float = _TIMEOUT_SECONDS,
    ) -> dict[str, Any]:
        """Call any route, and return its JSON. `timeout` covers the whole exchange."""
        where = self.url or "the service"
        try:
            content = None if body is None else dump_json(dict(body))
            request = self._http.build_request(
                method, path, params=_given(query or {}), content=content, timeout=timeout
            )
        except (TypeError, ValueError, httpx.InvalidURL) as error:
            raise PithError("invalid-request", f"the request cannot be sent: {error}") from None
        try:
            response = Deadline(timeout).wait(partial(self._http.send, request))
        except (TimeoutError, httpx.TimeoutException):
            raise PithError("timeout", f"{where} did not answer within {timeout:g} s", 504) from None
        except (httpx.HTTPError, RuntimeError) as error:
            message = f"{where} cannot be reached ({error}); check PITH_URL, and that the service runs"
            raise PithError("unreachable", message, 503) from None
        reply = _read(response, where)
        if isinstance(patterns := reply.get("secretPatterns"), list):
            self._patterns = time.monotonic() + _PATTERNS_SECONDS, patterns
        return reply

    def call(
        self,
        path: str,
        reply: type[R],
        body: Model | Mapping[str, Any] | None = None,
        timeout: float = _TIMEOUT_SECONDS,
        /,
        **query: str | int | None,
    ) -> R:
        """Call a route whose reply has a model: by POST with a `body`, and else by GET."""
        method, fields = "GET" if body is None else "POST", body.wire() if isinstance(body, Model) else body
        try:
            return reply.model_validate(self.request(method, path, query=query, body=fields, timeout=timeout))
        except ValidationError:
            raise PithError("bad-reply", "the reply is not in Pith's format; is PITH_URL its address?", 502) from None

    def items(self, path: str, *, query: Mapping[str, str | int | None] | None = None) -> Iterator[dict[str, Any]]:
        """Yield the items of a paged list, fetching pages as they are needed."""
        cursor = None
        while True:
            found = self.request("GET", path, query={**(query or {}), "cursor": cursor})
            yield from found["items"]
            if not (cursor := found.get("next")):
                return

    def secret_patterns(self, timeout: float = _TIMEOUT_SECONDS) -> list[str]:
        """Give the setting secretPatterns, against which a text is checked before it goes to a URL."""
        if time.monotonic() >= self._patterns[0]:
            self.request("GET", "/v1/settings", timeout=timeout)
        return self._patterns[1]

    def report_secret(
        self, text: str, about: Mapping[str, Any], *, dry_run: bool, timeout: float = _TIMEOUT_SECONDS
    ) -> None:
        """Tell the ledger the hash and size of a text that was held back. This never raises."""
        event = {**about, "code": "secret", "blockId": block_id(text), "chars": len(text), "dryRun": dry_run or None}
        with suppress(PithError):
            self.request("POST", "/v1/events", body={"events": [_given(event)]}, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def command_client() -> Client:
    """Make the client that commands use: PITH_URL, else the `pith serve` of this home, else the service in process.

    It follows that server as it starts and stops. A command that is given a rewriter or a bucket of its own stays in
    process, since the server would not use them.
    """
    environment = Environment.load()
    if environment.url or environment.rewriter_url or environment.has_rewriter or environment.bucket:
        return Client()
    return Client(transport=ServerOrInProcess(environment))


def isolated_client(folder: Path) -> Client:
    """Make a client of a service in this process, whose settings, originals and ledger are in a folder of their own.

    The rewriter and the declared ops are still the environment's.
    """
    return Client(transport=InProcess(Environment.load(), folder))


def checking_client() -> Client:
    """Make a client for checking the running service. Its `url` is None only where no service runs.

    It never stands in for a server that fails, so it cannot report a broken service as working.
    """
    environment = Environment.load()
    return Client(environment.url or running_server(environment.home))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _check_url(url: str) -> bool:
    """Refuse a URL that would send the token in the clear. Return whether it is on this machine."""
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    local = is_loopback(parts.host)
    if not parts.host or parts.scheme not in (("https", "http") if local else ("https",)):
        message = f"PITH_URL: {url} must start with https://, or with http:// for this machine alone"
        raise PithError("bad-url", message)
    return local


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _read(response: httpx.Response, where: str) -> dict[str, Any]:
    try:
        reply = load_json(response.content)
    except ValueError:
        reply = None
    status = response.status_code
    if response.is_success:
        if not isinstance(reply, dict):
            raise PithError("bad-reply", f"{where} did not answer with a JSON object; is it Pith's address?", 502)
        return reply
    match reply:
        case {"error": {"code": str(code), "message": str(message)}}:
            is_unknown = code == "no-such-route" or "unknown field" in message
            if is_unknown and response.headers.get("pith-version") != __version__:
                message = f"{where} runs another version of Pith, and this needs {__version__}; upgrade and restart it"
                raise PithError("outdated-service", message, status)
            raise PithError(code, message, status)
        case {"message": str(message)}:  # an error of API Gateway's own
            raise PithError(f"http-{status}", f"{where} answered {status}: {message[:200]}", status)
    raise PithError(f"http-{status}", f"{where} answered {status} {response.reason_phrase}", status)
