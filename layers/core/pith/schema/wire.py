"""The bodies of the rewrite routes, shared by the service and pith.Client."""

from operator import not_
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Field, StrictBool, model_validator
from pydantic.alias_generators import to_camel

from pith.base.deadline import DEFAULT_DEADLINE_MS
from pith.base.ids import Id, Name
from pith.base.model import Model, Record

Status = Literal["replaced", "kept", "skipped", "failed", "needs-model"]
Source = Literal["request", "session", "preset", "default"]
Kind = Literal["thinking", "tool_result"]
# How an agent gets an original back: with a tool named pith_recall, or with `pith recall` in its shell.
RecallStyle = Literal["tool", "shell"]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
# What a client may put into the ledger is too short, and too bare, to be thinking text.
Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:/@+-]{1,128}$")]

# Lines of an original that a form leaves out: the first, the last, and for a repeat its source's key and first line.
StoredGap = tuple[int, int, Annotated[str, Field(max_length=64)], int]
T = TypeVar("T")


def optional(**constraints: Any) -> Any:
    """A field that is left out of the JSON while it is None."""
    return Field(default=None, exclude_if=lambda value: value is None, **constraints)


class Usage(Record):
    input_tokens: Count = 0
    output_tokens: Count = 0


class Call(Record):
    """A model call for the caller to make. `effort` is the setting reasoningEffort."""

    id: str
    system: str
    prompt: str
    max_tokens: int
    temperature: float
    effort: str | None = optional()
    # For a server with structured output. Its `description` then goes at the end of the prompt.
    answer_schema: dict[str, Any] | None = optional()


class Attempt(Model):
    """How a model call ended: with `text` and `finish`, or with `errorCode`."""

    call_id: Code
    text: str | None = None
    finish: Code | None = None
    error_code: Code | None = None
    provider: Name | None = None
    model: Name | None = None
    effort: Code | None = None
    usage: Usage | None = None
    ms: Annotated[float, Field(strict=True, ge=0, lt=2**31)] | None = None

    @model_validator(mode="after")
    def _one_ending(self) -> Self:
        if (self.text is None) == (self.error_code is None):
            raise ValueError("give either text or errorCode")
        return self


class RewriteOptions(Model):
    index: Count | None = None
    agent_preset: Name | None = None
    strategy: Name | None = None
    dry_run: StrictBool = False
    deadline_ms: Count = Field(
        default=DEFAULT_DEADLINE_MS,
        description="PITH_DEADLINE_MS changes the default. It is cut to 25,000 on AWS, and to 600,000 elsewhere.",
    )
    rewriter: Literal["service", "caller"] = "service"
    attempts: list[Attempt] = Field(default=[], max_length=8)

    @model_validator(mode="after")
    def _attempts_are_the_callers(self) -> Self:
        if self.attempts and self.rewriter != "caller":
            raise ValueError('attempts: only go with rewriter "caller"')
        return self


_RESULT_FIELDS = ("tool", "call_id", "arguments", "recall")


class RewriteRequest(RewriteOptions):
    """A block to rewrite. The fields after `kind` are for tool results only."""

    session_id: Id
    text: str
    kind: Kind = "thinking"
    tool: Name | None = optional(description="The tool's name.")
    call_id: str | None = optional(max_length=1024, description="Tells apart two calls that gave the same text.")
    arguments: Any = optional(description="The call's arguments, as JSON or as JSON text. They are not archived.")
    recall: RecallStyle | None = optional(description="How the agent recalls. Without it, nothing is cut.")

    @model_validator(mode="after")
    def _fields_fit_the_kind(self) -> Self:
        if self.kind == "thinking" and (given := [name for name in _RESULT_FIELDS if getattr(self, name)]):
            raise ValueError(f'{to_camel(given[0])}: only goes with kind "tool_result"')
        return self


class SelfTestRequest(RewriteOptions):
    session_id: Id | None = None
    text: str | None = None


class SkippedOp(Record):
    """An op of a chain that failed. `reason` has an explanation, `code` is in the ledger, and `detail` was thrown."""

    op: str
    position: int
    reason: str
    code: str
    detail: str | None = optional()


class Rewrite(Record):
    """The answer for one block. `text` is always safe to use: it is the original unless `status` is "replaced"."""

    status: Status
    text: str
    reason: str | None
    strategy: str | None
    source: Source | None
    block_id: str
    chars_in: int
    chars_out: int
    replayed: bool = False
    detail: str | None = optional()
    cause: str | None = optional(description="Why the rewriter failed, such as rewriter-key.")
    skipped_ops: list[SkippedOp] = Field(default=[], exclude_if=not_)
    usage: Usage | None = optional()
    call: Call | None = optional()


class Check(Record):
    """`ok` is None where there was nothing to ask."""

    ok: bool | None
    detail: str
    cause: str | None = optional()


class Checks(Record):
    store: Check
    rewriter: Check


class SelfTest(Rewrite):
    ok: bool
    checks: Checks


class SentForm(Record):
    """What was sent in place of an original, and why."""

    t: str
    index: int | None = None
    status: Literal["replaced", "kept"]
    reason: str | None = None
    strategy: str
    source: Source
    text: str
    kind: Kind = "thinking"
    tool: str | None = None
    call_id: str | None = optional()
    folded: bool = False
    gaps: list[StoredGap] | None = optional()
    replaces_summary: bool | None = optional(description="It was made where the agent would have summarised.")


class Original(SentForm):
    """An archived block and the first verdict on it. For a tool result, `forms` lists all that were sent."""

    session_id: str
    block_id: str
    original: str
    forms: list[SentForm] | None = optional()


class Page(Record, Generic[T]):
    """Part of a list. Send `next` back as `cursor` for the rest; it is null on the last page."""

    items: list[T]
    next: str | None = None
