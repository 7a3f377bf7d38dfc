"""The replies of the routes that search and read originals."""

from pith.base.model import Record
from pith.schema.wire import Kind, Page, optional

ID_DIGITS = 12


class OriginalSummary(Record):
    """An original in a list. `excerpt` is its opening, or the text around the best match, which is in `line`."""

    id: str
    session_id: str
    block_id: str
    kind: Kind
    tool: str | None
    t: str
    index: int | None
    status: str
    reason: str | None
    strategy: str
    chars_in: int
    chars_out: int
    excerpt: str
    line: int | None = None


class Matches(Page[OriginalSummary]):
    """A page of search results. `text` is the same page, worded for an agent."""

    text: str


class NextPage(Record):
    """The query that gets the next page, together with the same `grep`."""

    lines: str
    offset: int | None = optional()


class Recalled(Record):
    """One page of an original. `lines` and `chars` measure the whole, and `note` tells an agent how to go on."""

    id: str
    session_id: str
    block_id: str
    kind: Kind
    tool: str | None
    lines: int
    chars: int
    text: str
    note: str | None
    next: NextPage | None

    @property
    def output(self) -> str:
        """The page and its note, as an agent should see them."""
        return "\n\n".join(filter(None, (self.text, self.note)))
