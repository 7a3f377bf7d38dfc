"""Makes a model call within a deadline. It waits out rate limits, and finds the fields that a route accepts."""

import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Literal

import httpx
from pydantic import ValidationError

from pith.base.deadline import Deadline
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.ids import digest
from pith.base.model import Record, dump_json, load_json
from pith.billing.tokens import tokens
from pith.llm.protocols import OMITTED, QUIRKS, ModelRequest, anthropic_request, openai_request
from pith.llm.replies import Answer, ModelReply, Refusal, read_reply
from pith.schema.events import Event
from pith.schema.reasons import cause_of
from pith.schema.wire import Attempt, Call
from pith.store import Key, Table
from pith.store.secrets import resolve_secret

_REMEMBER_SECONDS = 7 * 24 * 3600  # A route may learn to switch thinking off.
_MAX_REPLY_BYTES = 8 * 1024 * 1024
_MAX_WAITS = 3
_BUSY = {429, 503, 529}
# 1210 is GLM's code for a parameter that it does not take.
_ABOUT_EFFORT = re.compile(r"reason|think|effort|output_config|思考|:1210 ", re.IGNORECASE)
_ABOUT_SCHEMA = re.compile(r"schema|structured output|response format|json mode")
_NOT_NEGOTIABLE = ("rewriter-key", "rewriter-aws", "rewriter-balance", "rewriter-model")


class _Accepted(Record):
    """The effort and the quirks with which a route last answered, and when."""

    v: Literal[1] = 1
    effort: str
    quirks: list[str]
    t: float


class Rewriter:
    def __init__(self, environment: Environment, table: Table) -> None:
        self._environment = environment
        self._table = table
        self.model = environment.rewriter_model or ""
        if environment.rewriter_protocol == "bedrock":
            from pith.llm.bedrock import Bedrock  # boto3 is slow to import

            self._bedrock = Bedrock()
            self._base = self.provider = "bedrock"
        else:
            self._http = httpx.Client(limits=httpx.Limits(max_connections=None))
            self._base = environment.rewriter_url or ""
            self.provider = httpx.URL(self._base).host

    def answer(self, call: Call, requested: str, seconds: float) -> tuple[Attempt, list[Event]]:
        """Make a call. It never raises. The events say how the effort had to step down from the one `requested`."""
        deadline = Deadline(seconds)
        events: list[Event] = []
        effort: str | None = None
        try:
            result, effort = deadline.wait(partial(self._negotiate, call, requested, deadline, events))
        except (TimeoutError, httpx.TimeoutException):
            result = Refusal("timeout")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
            result = Refusal("unreachable")
        except PithError as error:
            result = Refusal(error.code)
        ending = result._asdict() if isinstance(result, Answer) else {"error_code": result.code}
        about = {"call_id": call.id, "provider": self.provider[:128], "model": self.model[:128], "effort": effort}
        return Attempt.model_validate({"ms": deadline.elapsed_ms, **about, **ending}), list(events)

    def _negotiate(
        self, call: Call, requested: str, deadline: Deadline, events: list[Event]
    ) -> tuple[Answer | Refusal, str]:
        """Repeat the call with less and less of what the route refuses. Return the result and the effort used."""
        route = Key("effort", digest(self._environment.rewriter_protocol, self._base, self.model, requested))
        efforts = ["off", "low", OMITTED] if requested == "auto" else list(dict.fromkeys([requested, OMITTED]))
        known = self._remembered(route, efforts) or _Accepted(effort=efforts[0], quirks=[], t=0)
        ladder, quirks = efforts[efforts.index(known.effort) :], list(known.quirks)
        is_structured = call.answer_schema and self._environment.rewriter_protocol == "openai"
        report = partial(Event, provider=self.provider, model=self.model)
        steps: list[Event] = []
        while True:
            status, result = _while_busy(partial(self._send, call, ladder[0], quirks, deadline), deadline)
            if isinstance(result, Answer):
                if (ladder[0], quirks) != (known.effort, known.quirks):
                    with suppress(PithError):  # Forgetting only costs one more refused call.
                        self._table.put(route, _Accepted(effort=ladder[0], quirks=quirks, t=time.time()).wire())
                events += steps
                return Refusal("prompt-cut") if _prompt_was_cut(call, result) else result, ladder[0]
            cause = cause_of("rewriter-failed", result.code)
            about_effort = _ABOUT_EFFORT.search(f"{result.code} {result.message}")
            if status not in (200, 400, 422) or cause in _NOT_NEGOTIABLE:
                return result, ladder[0]
            named = result.message.replace("maximum tokens", "max_tokens")  # Bedrock's words for it
            named = _ABOUT_SCHEMA.sub("response_format", named)
            if quirk := next((name for name in QUIRKS if name in named and name not in quirks), None):
                quirks.append(quirk)
            # Gemini refuses an effort with only "Request contains an invalid argument".
            elif len(ladder) > 1 and (about_effort or cause == "rewriter-request"):
                refused = ladder.pop(0)
                name = "thinking-effort-fallback"
                steps.append(report(event=name, requested=refused, effort=ladder[0], code=result.code))
            # No effort helped and the route names no cause, so try them again without structured output.
            elif is_structured and "response_format" not in quirks and not about_effort and cause == "rewriter-request":
                quirks.append("response_format")
                ladder, steps = efforts[efforts.index(known.effort) :], []
            else:
                if about_effort:
                    name = "thinking-effort-unsupported"
                    events += [*steps, report(event=name, requested=requested, code=result.code)]
                return result, ladder[0]

    def _remembered(self, route: Key, ladder: list[str]) -> _Accepted | None:
        with suppress(PithError, ValidationError):
            if item := self._table.get([route]).get(route):
                known = _Accepted.model_validate(item.value)
                if known.effort in ladder and time.time() - known.t < _REMEMBER_SECONDS:
                    return known
        return None

    def _send(self, call: Call, effort: str, quirks: Collection[str], deadline: Deadline) -> ModelReply:
        if not deadline.left:
            raise TimeoutError
        environment = self._environment
        if environment.rewriter_protocol == "bedrock":
            return self._bedrock.converse(self.model, call, effort, quirks)
        key = resolve_secret(environment.rewriter_key, environment.rewriter_key_secret)
        build = anthropic_request if environment.rewriter_protocol == "anthropic" else openai_request
        return self._post(build(self._base, self.model, key, call, effort, quirks), deadline)

    def _post(self, request: ModelRequest, deadline: Deadline) -> ModelReply:
        headers = {**request.headers, "content-type": "application/json"}
        body = bytearray()
        with self._http.stream(
            "POST", request.url, headers=headers, content=dump_json(request.body), timeout=deadline.left
        ) as response:
            for chunk in response.iter_bytes():
                # DeepSeek keeps a queued call alive with blank lines, so no read ever times out.
                if not deadline.left:
                    raise TimeoutError
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    return ModelReply(response.status_code, response.headers, None)
        try:
            return ModelReply(response.status_code, response.headers, load_json(bytes(body)))
        except ValueError:
            return ModelReply(response.status_code, response.headers, None)


def _while_busy(send: Callable[[], ModelReply], deadline: Deadline) -> tuple[int, Answer | Refusal]:
    """Send a request, and again while the provider is busy and there is time to wait."""
    waits = 0
    while True:
        status, headers, body = send()
        result = read_reply(status, body)
        pause = _retry_after(headers, default=0.5 * 2**waits)
        patient = waits < _MAX_WAITS and headers.get("x-should-retry") != "false"
        # OpenAI, Kimi and GLM answer 429 to an empty balance too, which no wait refills.
        busy = status in _BUSY and not _is_out_of_credit(result)
        if not busy or not patient or pause >= deadline.left:
            return status, result
        time.sleep(pause)
        waits += 1


def _is_out_of_credit(result: Answer | Refusal) -> bool:
    return isinstance(result, Refusal) and cause_of("rewriter-failed", result.code) == "rewriter-balance"


def _prompt_was_cut(call: Call, answer: Answer) -> bool:
    """Detect a server that read only part of the prompt, as Ollama does in silence when its context is too small.

    It then reports about half of its context, or all of it: a power of two. The margins allow for other tokenizers.
    A count below any real context is a placeholder, or leaves out cached tokens.
    """
    read = answer.usage.input_tokens if answer.usage else 0
    if read < 1000:
        return False
    at_limit = abs(read - 2 ** round(math.log2(read))) <= 8
    return read < (0.85 if at_limit else 0.6) * tokens(call.system + call.prompt)


def _retry_after(headers: Mapping[str, str], default: float) -> float:
    """Read the wait that a provider asks for (RFC 9110, 10.2.3). The providers' SDKs also read milliseconds."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return default
