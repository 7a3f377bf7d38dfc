"""The body of POST /v1/events, by which a client reports what the service cannot see."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, StrictBool, Tag

from pith.base.ids import BlockId, Id, Name
from pith.base.model import Model
from pith.schema.events import canonical_time, timestamp
from pith.schema.usage import ProviderUsage, TokenFacts
from pith.schema.wire import Code, Count

Label = Annotated[str, Field(max_length=1024)]


def _check_time(text: str) -> str:
    try:
        return canonical_time(text)
    except ValueError:
        raise ValueError("must be an ISO 8601 time, such as 2026-01-31T09:30:00.123Z") from None


class ClientEvent(Model):
    """Something that happened to a block or a rewrite on the client's side."""

    code: Literal[
        "aborted",
        "signed-block",
        "secret",
        "not-delivered",
        "provider-refused",
        "effort-fallback",
        "effort-unsupported",
        "effort-probe-failed",
    ]
    session_id: Id
    block_id: BlockId | None = None
    call_id: Annotated[str, Field(max_length=256)] | None = None
    kind: Literal["tool_result"] | None = None
    tool: Name | None = None
    dry_run: StrictBool | None = None
    index: Count | None = None
    chars: Count | None = None
    strategy: Name | None = None
    provider: Name | None = None
    model: Name | None = None
    requested: Code | None = None
    effort: Code | None = None


class MessageSize(Model):
    """The tokens of one message of a request, as sent and without Pith."""

    sent: Count
    unshortened: Count
    is_answer: StrictBool = False
    is_recall: StrictBool = Field(default=False, description="It is there only because the agent can recall.")


class RequestEvent(Model):
    """One request that the agent's provider answered. Sent again with the same `id` and `t`, it counts once."""

    code: Literal["request"] = "request"
    id: Code
    t: Annotated[str, AfterValidator(_check_time)] = Field(default_factory=timestamp)
    session_id: Id
    provider: Name | None = None
    model: Name | None = None
    provider_usage: ProviderUsage
    estimated: StrictBool = Field(default=False, description="The provider reported no usage, so it is an estimate.")
    dry_run: StrictBool = Field(default=False, description="It was sent unshortened. `tokens` is as if it were not.")
    folded: StrictBool = False
    auto_results: Name | None = Field(
        default=None, description='The mode for tool results without an override, or "default" for the setting.'
    )
    counts_all_thinking: StrictBool = Field(
        default=False, description="`tokens` counts earlier thinking even where the provider discards it."
    )
    tokens: TokenFacts = Field(default_factory=TokenFacts)
    rows: list[MessageSize] | None = Field(default=None, description="With these, the service works out `tokens`.")


class SessionEvent(Model):
    """Names a session's agent and folder. `name` is the agent's own id for it, where `sessionId` is a hash of that."""

    code: Literal["session"] = "session"
    session_id: Id
    agent: Name | None = None
    folder: Label | None = None
    name: Label | None = None


class InheritedEvent(Model):
    """Says that a fork's history has markers for another session's originals. The fork gets its own copy of each."""

    code: Literal["inherited"] = "inherited"
    session_id: Id
    ids: list[Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]] = Field(max_length=100)


def _shape(event: Any) -> str:
    code = event.get("code") if isinstance(event, dict) else getattr(event, "code", None)
    return code if code in ("request", "session", "inherited") else "block"


AnyClientEvent = Annotated[
    Annotated[ClientEvent, Tag("block")]
    | Annotated[RequestEvent, Tag("request")]
    | Annotated[SessionEvent, Tag("session")]
    | Annotated[InheritedEvent, Tag("inherited")],
    Discriminator(_shape),
]


class ClientEvents(Model):
    events: list[AnyClientEvent] = Field(min_length=1, max_length=100)
