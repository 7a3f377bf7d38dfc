"""The world file: what a person says about the agent's life. The engine reads it, and never changes it."""

import re
from datetime import UTC, date, datetime, tzinfo
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from pith.base.errors import PithError
from pith.base.ids import digest
from pith.base.model import Model, dump_json, explain
from pith.base.zones import find_zone
from pith.life.document import Document, one_line

Language = Literal["zh", "en"]

# The fields that tell the deck whose life it is, as the file names them.
FACTS = ("work", "workplace", "town", "livesWith")
MAX_WORLD_BYTES = 64 * 1024
_MAX_ENTRIES = 24


def _entries(value: object) -> object:
    """Read a list as people write it: null is empty, one text is a list of one, and blank entries are left out."""
    listed = [] if value is None else [value] if isinstance(value, str) else value
    return [one for one in listed if not isinstance(one, str) or one.strip()] if isinstance(listed, list) else listed


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return one_line(text)


_Line = Annotated[str, Field(max_length=200), AfterValidator(_filled)]
_Fact = Annotated[str, BeforeValidator(lambda value: value or ""), Field(max_length=200), AfterValidator(one_line)]
_Lines = Annotated[list[_Line], Field(max_length=_MAX_ENTRIES), BeforeValidator(_entries)]


class Person(Model):
    name: Annotated[str, Field(max_length=60), AfterValidator(_filled)]
    about: Annotated[str, Field(max_length=200), AfterValidator(one_line)] = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value


class World(Model):
    who: Annotated[str, Field(max_length=2000), AfterValidator(_filled)]
    language: Language
    timezone: str
    work: _Fact = ""
    workplace: _Fact = ""
    town: _Fact = ""
    lives_with: _Fact = ""
    places: _Lines = Field(default=[])
    people: Annotated[list[Person], Field(max_length=_MAX_ENTRIES), BeforeValidator(_entries)] = Field(default=[])
    routines: _Lines = Field(default=[])
    threads: _Lines = Field(default=[])

    @field_validator("language", mode="before")
    @classmethod
    def _without_region(cls, tag: object) -> object:
        return tag.strip().lower().replace("_", "-").partition("-")[0] if isinstance(tag, str) else tag

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        if not find_zone(name):
            raise ValueError("must be an IANA name such as Asia/Shanghai, or an offset such as +08:00")
        return name.strip()

    @property
    def zone(self) -> tzinfo:
        return find_zone(self.timezone) or UTC

    def people_in(self, text: str) -> list[str]:
        """List the people whom a text names, and not only as part of a longer word."""
        names, text = [person.name for person in self.people], text.lower()
        return [name for name in names if re.search(rf"(?<![a-z]){re.escape(name.lower())}(?![a-z])", text)]

    def date_at(self, now: datetime) -> date:
        return now.astimezone(self.zone).date()


def read_world(value: Any) -> World:
    """Check the JSON of a world file. Raises PithError, naming the field."""
    if not isinstance(value, dict):
        raise PithError("invalid-world", 'must be a JSON object, as in {"who": "...", "language": "en", ...}')
    if (size := len(dump_json(value))) > MAX_WORLD_BYTES:
        raise PithError("too-large", f"a world of {size:,} bytes is over the limit of 64 KiB; shorten it", 413)
    try:
        return World.model_validate(value)
    except ValidationError as error:
        raise PithError("invalid-world", explain(error.errors())) from None


def world_version(document: Document) -> str:
    return digest(dump_json(document).decode())[:32]
