"""What the proxy's record holds for a tool result, and how that is written as a row."""

import json
from typing import NamedTuple

from pith.results.markers import Gap
from pith.results.plan import UNKNOWN_GAPS, SentText

# The columns rewrite, refers, note and folded_at_age.
Columns = tuple[bytes | None, str, bytes | None, int]


class ResultRow(NamedTuple):
    """A tool result. `first` is what was first sent for it, and `owner` the session whose archive holds the original.

    Once folded it is sent as `note`, in every history where at least `folded_at_age` answers follow it. So a user who
    goes back to an earlier point gets the history as it was then. Thinking that waited for a fold has such a row too.
    """

    owner: str
    first: SentText = SentText()
    note: SentText | None = None
    folded_at_age: int = 0

    @property
    def is_cut(self) -> bool:
        return bool(self.first.text or self.note)

    def at_age(self, age: int) -> SentText:
        return self.note if self.note and age >= self.folded_at_age else self.first

    def columns(self) -> Columns:
        note = self.note or SentText()
        # A gap's words are in the text already.
        gaps = [[gap._replace(what="") for gap in form.gaps] for form in (self.first, note)]
        return to_blob(self.first.text), json.dumps(gaps) if self.is_cut else "", to_blob(note.text), self.folded_at_age


class ResultChange(NamedTuple):
    """What to record for a tool result, provided that its row is still `before`."""

    before: ResultRow | None
    after: ResultRow
    # What to record instead if the request could not wait, and has gone out without the change.
    unchanged: ResultRow


def read_row(owner: str, rewrite: bytes | None, refers: str, note: bytes | None, age: int) -> ResultRow:
    """Read a row. In format version 2, `refers` held only the keys of what a result cites."""
    if refers.startswith("["):
        first_gaps, note_gaps = (tuple(Gap(*gap) for gap in gaps) for gaps in json.loads(refers))
    else:
        first_gaps = (*UNKNOWN_GAPS, *(Gap(1, 1, source=key) for key in refers.split())) if rewrite else ()
        note_gaps = UNKNOWN_GAPS
    first = SentText(from_blob(rewrite), gaps=first_gaps)
    return ResultRow(owner, first, SentText(from_blob(note), folded=True, gaps=note_gaps) if note else None, age)


def to_blob(text: str | None) -> bytes | None:
    """Encode a text for SQLite, whose own text type cannot hold a lone surrogate."""
    return text.encode("utf-8", "surrogatepass") if text else None


def from_blob(blob: bytes | None) -> str | None:
    return blob.decode("utf-8", "surrogatepass") if blob else None
