"""The bodies of the routes that forget sessions."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from pith.base.ids import Id
from pith.base.model import Model, Record
from pith.schema.events import canonical_time
from pith.schema.wire import optional

IsoTime = Annotated[str, AfterValidator(canonical_time)]


class Copy(Record):
    """A copy that forgetting cannot reach."""

    code: str
    detail: str


class Forgotten(Record):
    """A forgotten session. `originals` counts the blocks deleted, and `override` says whether it had one."""

    session_id: str
    originals: int
    override: bool
    proxy_rewrites: int = Field(0, description="The rewrites deleted from proxy.sqlite in the service's own home.")
    not_deleted: list[Copy]


class ForgetRequest(Model):
    """What to forget: give one of `before`, `all` and `secrets`."""

    before: IsoTime | None = Field(None, description="Forget the sessions that were last active before this time.")
    all: StrictBool = Field(False, description="Forget every session.")
    secrets: StrictBool = Field(False, description="Forget only the originals and rewrites that hold a secret.")
    cursor: str = Field("", max_length=300, description="With `secrets`, the `next` of an unfinished reply.")
    last_active: dict[Id, IsoTime] = Field(default={}, description="When the caller last saw sessions, by their ids.")
    keep_ledger: StrictBool = Field(False, description="Delete no day of a local ledger.")
    dry_run: StrictBool = Field(False, description="Delete nothing, and say what would be deleted.")

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.all + self.secrets + (self.before is not None) != 1:
            raise ValueError("give one of before, all and secrets")
        return self


class ForgottenSessions(Record):
    """The `sessions` that were forgotten, and the number `kept`. Unless `finished`, send the request again.

    With `secrets`, `sessions` are those that had one, `kept` counts the other originals, and `ids` names the deleted.
    """

    sessions: list[str]
    kept: int
    originals: int
    overrides: int = 0
    proxy_rewrites: int = 0
    ledger_days: int = 0
    ids: list[str] | None = optional()
    next: str | None = optional()
    finished: bool
    not_deleted: list[Copy]
