"""Pith's tools for any MCP client. The docstrings of the tools are what the model reads.

A client waits for this server before its first request, so each tool imports what it needs when it is called.
"""

import json
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server import MCPServer, Server
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, ToolAnnotations
from pydantic import Field

from pith import __version__
from pith.base.errors import PithError

if TYPE_CHECKING:
    from pith.client import Client
    from pith.life.folder.sync import Sync
    from pith.life.folder.teller import AgentTeller

TOOLS = ("pith_recall", "pith_search", "device_snapshot", "life_notice", "life_react", "life_plan", "life_tell")


def build_server(
    folder: Path, workspace: str | None = None, only: Collection[str] = (), *, all_projects: bool = False
) -> Server[Any]:
    """Make the server. `folder` is the project, and holds .life/. `only` names the tools to offer, if not all."""
    if unknown := set(only).difference(TOOLS):
        raise PithError("bad-option", f"--only: there is no tool {min(unknown)}; choose from {', '.join(TOOLS)}")
    # MCPServer would also declare resources and prompts, for which clients add tools to every request.
    registry = MCPServer(log_level="WARNING")
    tools = _Tools(folder, workspace, all_projects)
    for name in TOOLS:
        if name in only or not only:
            tool = getattr(tools, name)
            hints = ToolAnnotations(
                read_only_hint=name not in ("life_react", "life_tell"), destructive_hint=False, open_world_hint=False
            )
            description = " ".join(tool.__doc__.split())
            registry.add_tool(tool, description=description, annotations=hints, structured_output=False)

    async def list_tools(*_: object) -> ListToolsResult:
        return ListToolsResult(tools=await registry.list_tools())

    async def call_tool(_: object, call: CallToolRequestParams) -> CallToolResult:
        try:
            result: Any = await registry.call_tool(call.name, call.arguments or {})
            text, is_error = "".join(part.text for part in result.content), False
        except ToolError as error:
            text, is_error = str(error), True
        # Half of a surrogate pair cannot be written as UTF-8, and would end the SDK's writer for good.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error)

    return Server("pith", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(server: Server[Any]) -> None:
    """Answer on standard input and output until the client leaves."""
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


class _Tools:
    def __init__(self, folder: Path, workspace: str | None, all_projects: bool) -> None:
        self._folder = folder
        self._workspace = workspace
        self._project = None if all_projects else str(folder.resolve())[-1024:]
        self._receipts: list[str] = []
        # The SDK runs tools on threads, and a sync writes files.
        self._life_lock = threading.Lock()

    def pith_recall(
        self,
        id: Annotated[str, Field(description="The id in the marker.")],
        lines: Annotated[str | None, Field(description="Lines of the original result, such as 10-40.")] = None,
        grep: Annotated[str | None, Field(description="Only lines with this text.")] = None,
        offset: Annotated[int | None, Field(description="Characters to skip in the first line.")] = None,
    ) -> str:
        """Read what a [pith: …] marker stands for, exactly as it was. Use it when you need those lines, instead of
        running the call again."""
        with _service() as client:
            return client.recall(id, lines=lines, grep=grep, offset=offset).output

    def pith_search(
        self,
        query: Annotated[str | None, Field(description="Words that must all occur. Empty lists the newest.")] = None,
        session: Annotated[str | None, Field(description="Search only this session.")] = None,
        cursor: Annotated[str | None, Field(description="Continues a search.")] = None,
    ) -> str:
        """Search the originals of shortened thinking and tool results in this project, newest first. Read a match
        with pith_recall."""
        from pith.schema.recall import Matches

        with _service() as client:
            matches = client.call("/v1/recall", Matches, q=query, session=session, cursor=cursor, folder=self._project)
        if self._project and not (matches.items or matches.next):
            return f"{matches.text} Only sessions in {self._project} were searched; the user can add --all-projects."
        return matches.text

    def device_snapshot(self) -> str:
        """Describe the machine that you run on: its system, hardware and current state."""
        from pith.device.sampler import WHY_NO_SNAPSHOT, device_snapshot

        with _service() as client:
            reply = device_snapshot(client)
        if reply["inject"]:
            return str(reply["text"])
        return f"No snapshot: {WHY_NO_SNAPSHOT.get(reply['reason'], reply['reason'])}."

    def life_notice(
        self, only_news: Annotated[bool, Field(description="Leave out what earlier notices showed.")] = False
    ) -> str:
        """Read the recent events of your simulated life, with their ids and your reactions so far. If today has
        not been told yet, this has it told for you. To tell it yourself, call life_plan first."""
        from pith.life.folder.session import WHY_NO_NOTICE, fetch_notice

        with self._life() as sync:
            seen = self._receipts if only_news else []
            notice = fetch_notice(sync, seen)
            if notice.receipt:
                self._receipts = [*seen, notice.receipt]
        text = notice.text if notice.inject else f"No notice: {WHY_NO_NOTICE[notice.reason]}."
        return "\n".join([text, *(f"A fault in .life/{one.day}: {one.message}" for one in notice.problems)])

    def life_react(
        self,
        eventId: str,
        feeling: str | None = None,
        thought: str | None = None,
        action: str | None = None,
        choice: Annotated[str | int | None, Field(description="One of the event's choices, or its number.")] = None,
    ) -> str:
        """Record your feeling, thought, choice or action about an event of life_notice. A part that you leave out stays
        as it is, and an empty one is cleared."""
        from pith.life.folder.session import send_reaction

        named = None if choice is None else str(choice)
        with self._life() as sync:
            return str(
                send_reaction(sync, eventId, feeling=feeling, thought=thought, choice=named, action=action)["message"]
            )

    def life_plan(self) -> str:
        """Get the plan for today of your simulated life, so that you can tell its events yourself with life_tell."""
        with self._life() as sync:
            return self._teller.plan(sync)

    def life_tell(self, telling: Annotated[dict[str, Any] | str, Field(description="The day, as JSON.")]) -> str:
        """Hand back the day that you wrote from life_plan. It is checked, and then stored."""
        with self._life() as sync:
            return self._teller.tell(sync, telling if isinstance(telling, str) else json.dumps(telling))

    @cached_property
    def _teller(self) -> "AgentTeller":
        from pith.life.folder.teller import AgentTeller

        return AgentTeller()

    @contextmanager
    def _life(self) -> Iterator["Sync"]:
        from pith.life.folder.files import LifeFolder
        from pith.life.folder.sync import Sync

        with self._life_lock, _service() as client:
            yield Sync(client, LifeFolder(self._folder), self._workspace)


@contextmanager
def _service() -> Iterator["Client"]:
    """Connect for one call. The SDK shows the model the message of a ToolError, and of no other exception."""
    from pith.client import command_client

    try:
        with command_client() as client:
            yield client
    except PithError as error:
        raise ToolError(error.message) from None
