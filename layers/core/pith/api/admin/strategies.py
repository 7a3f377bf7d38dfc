"""/v1/strategies: what can be chosen, and exactly what each would ask a model."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic.alias_generators import to_snake

from pith.api.paging import Cursor, Limit, page
from pith.api.resolver import Resolver
from pith.base.errors import PithError
from pith.base.ids import Name, check_size
from pith.base.model import Model, Record
from pith.base.shipped_files import sample_thinking
from pith.schema.wire import Call, Page, optional
from pith.service.configuring import StrategyUsers, users_of
from pith.service.container import Service
from pith.settings.catalogue import parse_strategy
from pith.settings.model import Settings
from pith.thinking.engine import first_call
from pith.thinking.strategies import LIMITS, Strategy


class StrategyInfo(Record):
    """`limits` are those in force. `unusable` says why the strategy cannot be chosen as things stand."""

    id: str
    purpose: str
    needs_model: bool
    limits: dict[str, int | float]
    ops: list[dict[str, Any]] | None = optional()
    unusable: str | None = optional()
    call: Call | None = optional()


class PromptRequest(Model):
    strategy: Name
    text: str | None = None


def register(api: Resolver, service: Service) -> None:
    def listed(strategy_id: str, settings: Settings) -> StrategyInfo:
        try:
            return _describe(service.catalogue.load(strategy_id, settings))
        except PithError as error:
            if error.status >= 500:
                raise
            info = _describe(parse_strategy(strategy_id)[0])
            return info.model_copy(update={"id": strategy_id, "unusable": error.message})

    @api.get("/v1/strategies", summary="List the strategies, with their limits")
    def list_strategies(limit: Limit = 100, cursor: Cursor = "") -> Page[StrategyInfo]:
        settings = service.settings.load()
        ids = service.catalogue.ids(settings)
        if cursor and cursor not in ids:
            raise PithError("invalid-request", "cursor: the list has changed; start again without it")
        return page(((one, listed(one, settings)) for one in ids[ids.index(cursor) + 1 if cursor else 0 :]), limit)

    @api.get("/v1/strategies/users", summary="Say where a strategy is chosen, under any of its names")
    def list_users(strategy: Annotated[str, Query(max_length=256)]) -> StrategyUsers:
        return users_of(service, strategy)

    @api.post("/v1/strategies/prompt", summary="Show the model call that a strategy makes for a text, or for a sample")
    def show_prompt(request: PromptRequest) -> StrategyInfo:
        check_size(text := sample_thinking() if request.text is None else request.text)
        strategy = service.catalogue.load(request.strategy, service.settings.load())
        call = first_call(text, strategy) if strategy.needs_model else None
        return _describe(strategy).model_copy(update={"call": call})


def _describe(strategy: Strategy) -> StrategyInfo:
    return StrategyInfo(
        id=strategy.id,
        purpose=strategy.purpose,
        needs_model=strategy.needs_model,
        limits={name: getattr(strategy, to_snake(name)) for name in LIMITS[strategy.family]},
        ops=[dict(op) for op in strategy.ops] or None,
    )
