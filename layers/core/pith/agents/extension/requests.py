"""What an extension sends to the background process. Messages are in the form of Anthropic's API."""

from typing import Any

from pydantic import Field

from pith.base.model import Record
from pith.results.compaction import Trigger
from pith.schema.usage import ProviderUsage
from pith.schema.wire import RecallStyle


class HookRequest(Record):
    """Says who asks. `subagent` is empty for the main conversation."""

    agent: str
    session: str
    subagent: str = ""
    folder: str = ""
    model: str = ""
    provider: str = ""
    base_url: str = ""
    # How this agent can fetch an original, if it can.
    recall: RecallStyle | None = None


class HistoryRequest(HookRequest):
    """`pinned` names the calls whose results carry something else too, and so must stay as they are."""

    messages: list[dict[str, Any]]
    pinned: list[str] = Field(default=[])


class TidyRequest(HistoryRequest):
    """A new result. `tools` has the definitions of the agent's tools, or only their names."""

    call_id: str
    tool: str = ""
    arguments: Any = None
    text: str
    tools: list[dict[str, Any]] = Field(default=[])


class CompactRequest(HistoryRequest):
    """A `forecast` changes and stores nothing."""

    trigger: Trigger
    # For an agent that does not know when the cache expires: the time since it was last used, and its kind.
    idle_seconds: float = 0
    caches_for_an_hour: bool = False
    forecast: bool = False
    removes_calls: bool = True
    # For an agent that stores a compaction as one text: the number of messages to put into that text.
    as_text: int | None = None


class UsageRequest(HistoryRequest):
    """An answered request. `quotas` gives the percent that is used of each of a subscription's limits."""

    usage: ProviderUsage
    quotas: dict[str, float] = Field(default={})


class RecallRequest(HookRequest):
    arguments: dict[str, Any]
