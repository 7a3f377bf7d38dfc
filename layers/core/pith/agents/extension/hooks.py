"""Answers an extension's hooks. Any of them may raise PithError, and the agent then goes on as it would alone."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from pith.agents.extension.requests import (
    CompactRequest,
    HistoryRequest,
    HookRequest,
    RecallRequest,
    TidyRequest,
    UsageRequest,
)
from pith.agents.extension.wording import index_text, status_line, transcript
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.home import is_running_proxy
from pith.base.ids import safe_id
from pith.billing.prices import PriceOverrides, find_prices
from pith.client import Client
from pith.conversation.fields import Fields, as_json
from pith.conversation.messages import Calls, read_message
from pith.conversation.model import Block, Message, ToolCall
from pith.results.plan import PlanOptions
from pith.results.recall import edits_by_line
from pith.schema.client_events import RequestEvent, SessionEvent
from pith.schema.models import binds_history
from pith.schema.providers import cache_rules, maker_of
from pith.schema.recall import Matches
from pith.session.archiving import SettingsChanged, archive, fetch_settings, find_origins, label, naming, run_chain
from pith.session.in_agent import AgentSession
from pith.session.options import ProxyOptions

Reply = dict[str, Any]
_SESSIONS, _INDEXED, _UNSENT_EVENTS = 64, 40, 2000


class _Conversation:
    """One agent's or sub-agent's session, with the history that it last sent."""

    def __init__(self, client: Client, session_id: str, _subagent: str) -> None:
        self.id = session_id
        self.session = AgentSession(partial(find_origins, client, session_id))
        self.lock = threading.Lock()
        self.last_request = 0.0
        self.caches_for_an_hour = False
        # In a dry run, the history keeps its originals. This has what each result would have been, by its call's id.
        self.unsent: dict[str, str] = {}
        self._known: list[tuple[Fields, Message]] = []

    def read(self, entries: list[Fields]) -> list[Message]:
        """Read a history. The messages that it shares with the one before are the same objects."""
        known = []
        for entry, (before, message) in zip(entries, self._known, strict=False):
            if entry != before:
                break
            known.append((before, message))
        calls = Calls([message for _, message in known])
        known += [(entry, self._as_if_sent(read_message(entry, calls))) for entry in entries[len(known) :]]
        # A report of usage holds the history of its request, and may come after a longer one.
        self._known = known if len(known) > len(self._known) or known != self._known[: len(known)] else self._known
        return [message for _, message in known]

    def cache_seconds(self, request: HookRequest) -> float:
        return max(cache_rules(request.provider, request.model).cache_seconds, 3600 * self.caches_for_an_hour)

    def _as_if_sent(self, message: Message) -> Message:
        for at, block in enumerate(message.blocks):
            if block.kind == "tool_result" and block.tool and (text := self.unsent.get(block.tool.id)):
                message.blocks[at] = Block("tool_result", text, tool=block.tool)
        return message


class Hooks:
    """The hooks of all the agents that share one service. What a proxy serves is left to that proxy."""

    def __init__(self, client: Client, options: ProxyOptions, sessions: set[str]) -> None:
        """The id of each session that makes a request is added to `sessions`."""
        self._client, self._options, self._home = client, options, Environment.load().home
        self._conversation = lru_cache(_SESSIONS)(partial(_Conversation, client))
        self._unsent: list[RequestEvent | SessionEvent] = []
        self._reporting = threading.Lock()
        self._sessions = sessions

    def tidy(self, request: TidyRequest) -> Reply:
        """Give the `text` to store for a new result, if that differs."""
        with self._open(request) as (conversation, messages):
            # After a compaction, Claude Code stores the results that it keeps once more.
            if any(one.tool and one.tool.id == request.call_id for message in messages for one in message.results):
                return {}
            made = (block.tool for one in reversed(messages) for block in one.blocks if block.kind == "tool_call")
            call = next((call for call in made if call and call.id == request.call_id), None)
            if not call:  # Some agents store an answer only after its tools have run.
                call = ToolCall(request.call_id, request.tool, as_json(request.arguments))
                messages = [
                    *messages,
                    Message("assistant", [Block("tool_call", call.name + call.arguments, tool=call)]),
                ]
            result = Block("tool_result", request.text, tool=call)
            try:
                text = self._tidy(request, conversation, messages, result)
            except SettingsChanged:
                text = self._tidy(request, conversation, messages, result)
            if text != request.text and self._options.dry_run:
                conversation.unsent[call.id] = text
            return {} if text == request.text or self._options.dry_run else {"text": text}

    def compact(self, request: CompactRequest) -> Reply:
        """Give the edit of a compaction, if one is worth it."""
        with self._open(request) as (conversation, messages):
            session = conversation.session
            session.settings = fetch_settings(self._client, conversation.id)
            mode, is_asked = self._mode(request, session), request.trigger in ("manual", "full")
            if mode == "off" or self._options.dry_run or not (mode == "fold" or is_asked):
                return {}
            overrides = PriceOverrides(hit=self._options.hit_price, miss=self._options.miss_price)
            prices = find_prices(request.model, request.provider or None, overrides=overrides)
            store = partial(archive, self._client, session, conversation.id, mode="fold", replaces_summary=is_asked)
            conversation.caches_for_an_hour |= request.caches_for_an_hour
            has_expired = request.idle_seconds > conversation.cache_seconds(request)
            edit = session.compact(
                messages,
                PlanOptions("fold", request.recall).priced(prices, for_an_hour=conversation.caches_for_an_hour),
                "expired" if has_expired and not is_asked else request.trigger,
                None if request.forecast else store,
                pinned=request.pinned,
                # A model that Pith does not know may bind its history too, and then it signs its thinking.
                drops_thinking=_binds(request.model, messages),
                removes_calls=request.removes_calls,
                changeable=request.as_text,
            )
        if not edit:
            return {}
        reply = {"results": edit.results, "removed": edit.removed, "dropsThinking": edit.drops_thinking}
        if request.as_text is None:
            return {"edit": reply}
        return {"edit": reply, "text": transcript(edit.apply(messages[: request.as_text]))}

    def usage(self, request: UsageRequest) -> Reply:
        """Report an answered request to the ledger. Give the `status` line."""
        if not self._serves(request):
            return {} if self._options.in_agent else {"status": "this session is left to your pith proxy"}
        usage, now = request.usage, time.time()
        with self._open(request) as (conversation, messages):
            conversation.caches_for_an_hour |= bool(usage.written_hour)
            lifetime = conversation.cache_seconds(request)
            folded, expired = conversation.session.has_compacted, now - conversation.last_request > lifetime
            facts = conversation.session.measure(messages, usage, expired=expired and 2 * usage.cached < usage.input)
            conversation.last_request, mode = now, self._mode(request, conversation.session)
        reason = "results-off" if mode == "off" and conversation.session.settings else None
        event = RequestEvent(
            id=uuid.uuid4().hex,
            session_id=conversation.id,
            provider=label(request.provider),
            model=label(request.model),
            provider_usage=usage,
            dry_run=self._options.dry_run,
            folded=folded,
            auto_results=self._options.results or self._unchosen(conversation.session),
            tokens=facts.model_copy(update={"reason": reason if request.recall else "no-recall"}),
        )
        self._report(request, event)
        return {"status": status_line(usage, facts, request.quotas)}

    def recall(self, request: RecallRequest) -> Reply:
        given = {name: str(value) for name, value in request.arguments.items() if value not in (None, "")}
        offset = int(given["offset"]) if given.get("offset", "").isdecimal() else None
        page = self._client.recall(
            given.get("id", ""),
            lines=given.get("lines"),
            grep=given.get("grep"),
            offset=offset,
            session_id=request.session,
        )
        return {"text": page.output}

    def search(self, request: RecallRequest) -> Reply:
        query, cursor = (str(request.arguments.get(name) or "") for name in ("query", "cursor"))
        session_id = safe_id(request.session)
        return {"text": self._client.call("/v1/recall", Matches, session=session_id, q=query, cursor=cursor).text}

    def index(self, request: HistoryRequest) -> Reply:
        """List what can be recalled, to go after the agent's own summary, and mend the `messages` that it has kept."""
        session_id = safe_id(request.session)
        found = self._client.call("/v1/recall", Matches, session=session_id, kind="tool_result", limit=_INDEXED)
        if not (found.items and request.recall):
            return {}
        with self._open(request) as (conversation, messages):
            whole = conversation.session.mend(messages, request.pinned)
        edit = {"results": whole, "removed": {}, "dropsThinking": bool(binds_history(request.model))}
        return {"text": index_text(found, request.recall), "edit": edit}

    def start(self, request: HookRequest) -> Reply:
        """Load what the first result will need."""
        if self._serves(request):
            conversation = self._conversation(safe_id(request.session), request.subagent)
            conversation.session.settings = fetch_settings(self._client, conversation.id)
        return {}

    def _serves(self, request: HookRequest) -> bool:
        """Say whether this request is the extension's to shorten and count. A proxy would do both again."""
        if self._options.in_agent:
            return self._options.in_agent(request.model)
        return not is_running_proxy(self._home, request.base_url)

    @contextmanager
    def _open(self, request: HistoryRequest) -> Iterator[tuple[_Conversation, list[Message]]]:
        conversation = self._conversation(safe_id(request.session), request.subagent)
        with conversation.lock:
            yield conversation, conversation.read(request.messages)

    def _tidy(self, request: TidyRequest, conversation: _Conversation, messages: list[Message], result: Block) -> str:
        session, client, dry_run = conversation.session, self._client, self._options.dry_run
        # The archive checks the settings that a cut went by. Where there is no cut, nothing would.
        if not session.settings or self._mode(request, session) not in ("tidy", "fold"):
            session.settings = fetch_settings(client, conversation.id)
        if (mode := self._mode(request, session)) == "off":
            return result.text
        thin_numbers = session.settings.line_numbers != "keep" and not edits_by_line(request.tools)
        chain = partial(run_chain, client, conversation.id, mode, request.recall, dry_run=dry_run)
        return session.tidy(
            messages,
            result,
            PlanOptions("tidy", request.recall, thin_numbers=thin_numbers),
            partial(archive, client, session, conversation.id, mode=mode, dry_run=dry_run),
            None if mode in ("tidy", "fold") else chain,
        )

    def _mode(self, request: HookRequest, session: AgentSession) -> str:
        """The session's override beats --results, which beats a saved setting. With none of them, the mode is fold."""
        settings = session.settings
        if not (settings and settings.enabled and self._serves(request)):
            return "off"
        return settings.results or self._options.results or (settings.setting if settings.is_saved else "fold")

    def _unchosen(self, session: AgentSession) -> str:
        return "default" if session.settings and session.settings.is_saved else "fold"

    def _report(self, request: HookRequest, event: RequestEvent) -> None:
        """Send an event. Those that the service does not take go with the next one."""
        with self._reporting:
            if (session_id := event.session_id) not in self._sessions:
                self._sessions.add(session_id)
                self._unsent.append(naming(session_id, request.session, request.agent, request.folder))
            self._unsent = [*self._unsent[-_UNSENT_EVENTS:], event]
            while batch := self._unsent[:100]:
                try:
                    self._client.request("POST", "/v1/events", body={"events": [one.wire() for one in batch]})
                except PithError as error:
                    if error.status == 400:
                        del self._unsent[:100]
                    raise
                del self._unsent[:100]


# For each path of the socket: the request's shape, and the hook that answers it.
ROUTES: dict[str, tuple[type[HookRequest], Callable[[Hooks, Any], Reply]]] = {
    "/start": (HookRequest, Hooks.start),
    "/tidy": (TidyRequest, Hooks.tidy),
    "/compact": (CompactRequest, Hooks.compact),
    "/usage": (UsageRequest, Hooks.usage),
    "/recall": (RecallRequest, Hooks.recall),
    "/search": (RecallRequest, Hooks.search),
    "/index": (HistoryRequest, Hooks.index),
}


def _binds(model: str, messages: list[Message]) -> bool:
    by_name = binds_history(model)
    if by_name is None and not maker_of(model).models:
        return any(block.signatures for message in messages for block in message.thinking)
    return bool(by_name)
