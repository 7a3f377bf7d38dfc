"""The strategy of a session or an agent preset, and the /iot command."""

from typing import Annotated

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from pith.api.admin.conditional import IfMatch, tagged
from pith.api.paging import Cursor, Limit, page
from pith.api.parameters import path_id, query_name
from pith.api.resolver import Resolver
from pith.base.ids import Id, Name
from pith.base.model import Model, Record
from pith.schema.archive import SessionSettings
from pith.schema.wire import Page
from pith.service.archiving import session_settings
from pith.service.container import Service
from pith.service.switching import CommandReply, run_command, switch
from pith.settings.conditions import Condition

AgentPresetName = Annotated[str, Query(description="The agent preset's name.")]


class Choice(Model):
    strategy: Name


class Override(Record):
    """`strategy` is null where there is no override."""

    strategy: str | None


class ResultsChoice(Model):
    results: Name


class AgentPreset(Record):
    name: str
    strategy: str


class SlashCommand(Model):
    session_id: Id
    agent_preset: Name | None = None
    input: str = Field(default="", max_length=1000)


def register(api: Resolver, service: Service) -> None:
    @api.get("/v1/sessions/<id>/strategy", summary="Read a session's override")
    def get_session_strategy(id: str) -> Response[Override]:
        return _override(service.settings.override("session", path_id(id)))

    @api.put("/v1/sessions/<id>/strategy", summary="Choose a strategy for a session")
    def put_session_strategy(id: str, choice: Choice, if_match: IfMatch = "") -> Response[Override]:
        switch(service, "session", path_id(id), choice.strategy, "api", Condition(if_match))
        return _override(choice.strategy)

    @api.delete("/v1/sessions/<id>/strategy", summary="Clear a session's override")
    def delete_session_strategy(id: str, if_match: IfMatch = "") -> Response[Override]:
        switch(service, "session", path_id(id), None, "api", Condition(if_match))
        return _override(None)

    @api.get("/v1/sessions/<id>/results", summary="Read a session's override for tool results, and the setting")
    def get_session_results(id: str) -> Response[SessionSettings]:
        found = session_settings(service, path_id(id))
        return tagged(found, found.results)

    @api.put("/v1/sessions/<id>/results", summary="Choose a strategy for a session's tool results")
    def put_session_results(id: str, choice: ResultsChoice, if_match: IfMatch = "") -> Response[SessionSettings]:
        switch(service, "results", path_id(id), choice.results, "api", Condition(if_match))
        return get_session_results(id)

    @api.delete("/v1/sessions/<id>/results", summary="Clear a session's override for tool results")
    def delete_session_results(id: str, if_match: IfMatch = "") -> Response[SessionSettings]:
        switch(service, "results", path_id(id), None, "api", Condition(if_match))
        return get_session_results(id)

    @api.get("/v1/agent-presets", summary="List the agent presets that have a strategy")
    def list_agent_presets(limit: Limit = 100, cursor: Cursor = "") -> Page[AgentPreset]:
        rows = service.settings.overrides("preset", after=cursor)
        return page(((name, AgentPreset(name=name, strategy=strategy)) for name, strategy in rows), limit)

    @api.get("/v1/agent-presets/strategy", summary="Read an agent preset's override")
    def get_agent_preset_strategy(name: AgentPresetName) -> Response[Override]:
        return _override(service.settings.override("preset", query_name(name)))

    @api.put("/v1/agent-presets/strategy", summary="Choose a strategy for an agent preset")
    def put_agent_preset_strategy(name: AgentPresetName, choice: Choice, if_match: IfMatch = "") -> Response[Override]:
        switch(service, "preset", query_name(name), choice.strategy, "api", Condition(if_match))
        return _override(choice.strategy)

    @api.delete("/v1/agent-presets/strategy", summary="Clear an agent preset's override")
    def delete_agent_preset_strategy(name: AgentPresetName, if_match: IfMatch = "") -> Response[Override]:
        switch(service, "preset", query_name(name), None, "api", Condition(if_match))
        return _override(None)

    @api.post("/v1/command", summary="Run what a person typed after /iot")
    def command(request: SlashCommand) -> CommandReply:
        return run_command(service, request.session_id, request.agent_preset, request.input)


def _override(strategy: str | None) -> Response[Override]:
    return tagged(Override(strategy=strategy), strategy)
