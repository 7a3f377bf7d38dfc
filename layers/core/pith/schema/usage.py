"""The tokens of one of the agent's requests: what the provider reported, and what Pith changed."""

from typing import Annotated

from pydantic import Field, StrictBool

from pith.base.model import Record
from pith.schema.wire import Code, Count, optional

# It is negative where a rewrite is longer than its original.
Difference = Annotated[int, Field(strict=True, gt=-(2**31), lt=2**31)]


class BilledTokens(Record):
    """`input` includes the tokens that were read from the cache (`cached`) and written to it (`written`).

    `writtenHour` is the part of `written` that is kept for an hour or longer, which costs more. It is left out if 0.
    """

    input: Count = 0
    cached: Count = 0
    written: Count = 0
    written_hour: Count = Field(default=0, exclude_if=lambda count: not count)
    output: Count = 0

    @property
    def uncached(self) -> int:
        return self.input - self.cached


class ProviderUsage(BilledTokens):
    """What a provider reported for one request."""

    rate: Code | None = optional(description='What changes the price, with "+" between: a speed or tier, and "us".')
    compaction: BilledTokens | None = optional(description="A compaction by the provider, which is billed on top.")


class TokenFacts(Record):
    """What Pith changed in a request, in the client's own estimate of tokens. The service scales it to the usage."""

    sent: Count = Field(default=0, description="The whole request as sent. With 0, nothing is scaled.")
    thinking_removed: Difference = Field(default=0, description="Removed from all the thinking in the request.")
    results_removed: Difference = Field(default=0, description="Removed from all the tool results in the request.")
    recalled: Count = Field(default=0, description="The recall calls and their results in the request.")
    shared: Count = Field(default=0, description="The start of the request that an earlier request also had.")
    shared_unshortened: Count = Field(default=0, description="The same without Pith.")
    answer: Count = Field(default=0, description="The last answer, if it and all before it are sent back unchanged.")
    answer_unshortened: Count = Field(default=0, description="The last answer as it was written, without recall calls.")
    moved: StrictBool = Field(default=False, description="Pith changed something that an earlier request had sent.")
    cold: StrictBool = Field(default=False, description="The cache has expired, or the provider has shown none.")
    recall_request: StrictBool = Field(default=False, description="All that is new is a recall call and its result.")
    recall_answer: StrictBool = Field(default=False, description="The answer to this request only calls recall.")
    reason: Code | None = optional(description="Why tool results, or all of the request, could not be shortened.")


class Effect(Record):
    """What Pith did to a request, in the provider's tokens. `cache_lost` is the extra input that missed the cache."""

    thinking_removed: int = 0
    results_removed: int = 0
    recalled: int = 0
    cache_lost: int = 0
    reason: str | None = optional()
