"""Runs a strategy on one tool result."""

from pith.base.ids import digest
from pith.base.model import dump_json
from pith.schema.wire import RewriteRequest
from pith.service.container import Service
from pith.service.result_strategy import shorten_result
from pith.service.strategy_run import StrategyRun
from pith.settings.repository import Routing
from pith.thinking.engine import Outcome
from pith.thinking.strategies import Strategy


class ResultRun(StrategyRun):
    kind = "tool_result"

    def __init__(self, service: Service, request: RewriteRequest) -> None:
        super().__init__(service, request, request.session_id, request.text)
        self._request = request

    @property
    def form_id(self) -> str:
        """Identify the form that is asked for. A retry has the same id, whatever the settings are by then."""
        asked = self._request.model_dump(include={"call_id", "fold", "keep", "repeats", "sent"})
        return digest(dump_json(asked).decode())[:32]

    def _route(self) -> Routing:
        return self._service.settings.route_results(self._request.session_id)

    def _apply(self, strategy: Strategy) -> Outcome:
        thin_numbers = self._settings.line_numbers == "thin"
        return shorten_result(self._request, strategy, self._run_chain, thin_numbers=thin_numbers)

    def _about(self) -> dict[str, object]:
        return super()._about() | {"kind": self.kind, "tool": self._request.tool, "folded": self._request.fold or None}
