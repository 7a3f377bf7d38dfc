"""Reads Cursor's transcripts, in which each row has a role beside its message."""

from pith.conversation.fields import Fields, fields
from pith.transcripts.session import Session


def matches(records: list[Fields]) -> bool:
    return any(map(_is_row, records))


def read(records: list[Fields], name: str) -> list[Session]:
    session = Session(name)
    for record in filter(_is_row, records):
        session.add({"role": record["role"], "content": record["message"]["content"]})
    return [session]


def _is_row(record: Fields) -> bool:
    return record.get("role") in ("user", "assistant") and "content" in fields(record.get("message"))
