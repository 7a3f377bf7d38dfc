"""Reads what a response says about its bill, beside the counts in its `usage`."""

import re

from pith.conversation.fields import Fields, fields, integer, objects
from pith.conversation.model import Message
from pith.conversation.usage import SPEEDS
from pith.conversation.watch import Watcher, _object

# Only the events that match are parsed a second time.
_TELLING = re.compile(rb'"(?:error|response.failed|applied_edits|service_tier)"')


class BillWatcher(Watcher):
    """Also notes a failure behind a status of 200, the tier that served the request, and what the provider cleared."""

    _has_failed = False
    _tier: str | None = None
    # How many of the oldest tool results the provider took out of the history.
    cleared_results = 0

    def billed_answer(self) -> Message | None:
        """Return the answer, or None for a request that failed before it had given both an answer and its usage."""
        self._note(self._whole)
        answer = self.answer()
        if self._has_failed and not (answer.usage and any(block.text for block in answer.blocks)):
            return None
        if answer.usage and not answer.usage.rate:
            answer.usage = answer.usage.model_copy(update={"rate": self._tier})
        return answer

    def _event(self, data: bytes) -> None:
        super()._event(data)
        if _TELLING.search(data):
            self._note(_object(data))

    def _note(self, event: Fields) -> None:
        response = fields(event.get("response")) or event
        self._has_failed |= bool(response.get("error")) or event.get("type") in ("error", "response.failed")
        if tier := response.get("service_tier"):
            self._tier = tier if tier in SPEEDS else None
        edits = objects(fields(event.get("context_management")).get("applied_edits"))
        self.cleared_results = sum(integer(one.get("cleared_tool_uses")) for one in edits) or self.cleared_results
