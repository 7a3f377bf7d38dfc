"""Runs a strategy on one tool result."""

from pith.base.ids import digest
from pith.base.model import dump_json
from pith.results.calls import read_call
from pith.results.markers import marker, short_id
from pith.results.tidy import tidy
from pith.schema.wire import RecallStyle, RewriteRequest
from pith.service.container import Service
from pith.service.strategy_run import StrategyRun
from pith.settings.repository import Routing
from pith.thinking.engine import Outcome, RunChain
from pith.thinking.strategies import Strategy


class ResultRun(StrategyRun):
    kind = "tool_result"

    def __init__(self, service: Service, request: RewriteRequest) -> None:
        super().__init__(service, request, request.session_id, request.text)
        self._request = request

    @property
    def form_id(self) -> str:
        """Identify the form that is asked for. A retry has the same id, whatever the settings are by then."""
        asked = {"call_id": self._request.call_id} if self._request.call_id is not None else {}
        return digest(dump_json(asked).decode())[:32]

    def _route(self) -> Routing:
        return self._service.settings.route_results(self._request.session_id)

    def _apply(self, strategy: Strategy) -> Outcome:
        thin_numbers = self._settings.line_numbers == "thin"
        return _shorten(self._request, strategy, self._run_chain, thin_numbers=thin_numbers)

    def _about(self) -> dict[str, object]:
        return super()._about() | {"kind": self.kind, "tool": self._request.tool}


def _shorten(request: RewriteRequest, strategy: Strategy, run_chain: RunChain, *, thin_numbers: bool) -> Outcome:
    """Tidy a tool result, or run a chain on it. Whatever is cut is marked with the id that recalls it."""
    text, tool, recall = request.text, request.tool or "", request.recall
    if strategy.family == "off":
        return Outcome("skipped", "off")
    arguments = request.arguments or ""
    if not isinstance(arguments, str):
        arguments = dump_json(arguments).decode()
    if read_call(tool, arguments).kind == "recall":
        return Outcome("skipped", "recalled")
    if not recall:
        return Outcome("skipped", "no-recall")
    if strategy.family == "chain":
        return _chain(text, recall, strategy, run_chain)
    sent = tidy(text, tool, arguments, recall=recall, thin_numbers=thin_numbers).text
    return Outcome("kept", "nothing-to-cut") if sent == text else Outcome("replaced", text=sent)


def _chain(text: str, recall: RecallStyle, strategy: Strategy, run_chain: RunChain) -> Outcome:
    """A longer text is accepted too, since a chain may be there to mask secrets."""
    if len(text.strip()) < strategy.min_chars:
        return Outcome("skipped", "below-min-chars")
    if len(text) > strategy.max_chars:
        return Outcome("skipped", "above-max-chars", max_chars=strategy.max_chars)
    result, events = run_chain(text, strategy)
    if result is not None and result.strip() == text.strip():
        return Outcome("kept", "not-different", events=events)
    what = f"a result of {len(text)} characters was {'removed' if result is None else 'changed'} here"
    mark = marker(what, short_id(text), recall)
    return Outcome("replaced", text=mark if result is None else f"{result.rstrip()}\n{mark}", events=events)
