"""The bodies of POST /v1/archive, by which a sender stores the originals of what it has chosen to shorten."""

from typing import Literal

from pydantic import Field, StrictBool

from pith.base.ids import Id, Name, digest
from pith.base.model import Model, Record
from pith.schema.wire import Count, StoredGap

MAX_RESULTS = 500


class SessionSettings(Record):
    """`results` is the session's override, or null. `setting` holds without one. Neither does unless `enabled`."""

    results: str | None
    setting: str
    enabled: bool
    is_saved: bool = Field(description="Whether `setting` was saved by the user, and is not the default.")
    has_chosen_strategy: bool = Field(description="Whether an override or a saved setting names one for thinking.")
    line_numbers: str
    secret_patterns: list[str]

    @property
    def version(self) -> str:
        return digest(*(ascii(getattr(self, name)) for name in SessionSettings.model_fields))[:16]


class ShortenedResult(Model):
    """A tool result, and the text that will be `sent` in its place."""

    original: str
    sent: str
    tool: Name | None = None
    call_id: str | None = Field(default=None, max_length=1024)
    arguments: str = Field(default="", description="The call's arguments. They are checked for secrets, not stored.")
    folded: StrictBool = False
    chars_before: Count | None = Field(default=None, description="The size of an earlier form that this replaces.")
    gaps: list[StoredGap] | None = Field(default=None, description="Kept for the sender, which plans with them.")
    replaces_summary: StrictBool | None = None


class ArchiveRequest(Model):
    session_id: Id
    strategy: Literal["tidy", "fold"] = "tidy"
    results: list[ShortenedResult] = Field(min_length=1, max_length=MAX_RESULTS)
    dry_run: StrictBool = False
    settings_version: str | None = Field(
        default=None, description="The settings that the sender went by. If they have changed, nothing is stored."
    )


class Archived(SessionSettings):
    """The shortened texts may be sent only if `stored`. `refused` gives the reason for each result at fault."""

    stored: bool
    refused: dict[int, str] = Field(default={}, description="By the result's index.")
