"""Reads Codex's rollouts: items of the Responses API, among events that repeat them for display and give the usage."""

from pith.conversation.fields import Fields, as_json, fields, integer, objects, string
from pith.conversation.model import Message
from pith.conversation.usage import rate_of
from pith.schema.usage import ProviderUsage
from pith.transcripts import wire
from pith.transcripts.session import Link, Session

_USAGE = "input_tokens cached_input_tokens cache_write_input_tokens output_tokens"


def matches(records: list[Fields]) -> bool:
    return any(record.get("type") in ("session_meta", "response_item") and "payload" in record for record in records)


def read(records: list[Fields], name: str) -> list[Session]:
    rollouts: list[_Rollout] = []
    for record in records:
        payload = fields(record.get("payload"))
        own_id = string(payload.get("id")) if record.get("type") == "session_meta" else ""
        # A fork opens with its own header, and then those of its ancestors.
        if not rollouts or (own_id and own_id != rollouts[-1].session.id and rollouts[-1].has_answers):
            rollouts.append(_Rollout(own_id or name))
        rollouts[-1].take(string(record.get("type")), payload, record.get("timestamp"))
    return [rollout.session for rollout in rollouts]


def parent_of(meta: Fields) -> str:
    """Give the id of the session whose history a fork or a sub-agent starts with, from its header."""
    spawn = fields(fields(fields(meta.get("source")).get("subagent")).get("thread_spawn"))
    return string(meta.get("forked_from_id") or spawn.get("parent_thread_id"))


class _Rollout:
    def __init__(self, session_id: str) -> None:
        self.session = Session(session_id)
        self.has_answers = False
        self._root = self.session.add(Message("system"))
        self._model = self._provider = self._ancestor = ""
        self._rate: str | None = None
        self._answer: Link | None = None
        # Whether the next item of the model's can belong to that answer.
        self._is_open = False
        self._items: dict[str, Fields] = {}
        # The head before each turn of the user's.
        self._turns: list[Link | None] = []
        # Older versions write a request's usage before its items, and newer ones after them.
        self._early_usage: ProviderUsage | None = None
        self._usage_came_early = False
        self._last_count: tuple[ProviderUsage | None, object, Link | None] = None, None, None

    def take(self, kind: str, payload: Fields, time: object) -> None:
        if kind == "session_meta":
            self._describe(payload)
        elif kind == "turn_context":
            self._model = string(payload.get("model")) or self._model
        elif kind == "response_item":
            self._add(payload, time)
        elif kind == "compacted":
            self._compact(payload)
        elif kind == "token_usage_record":
            self._count(payload.get("usage"), None, time)
            self._is_open = False
        elif payload.get("type") == "thread_settings_applied":
            self._rate = rate_of(None, fields(payload.get("thread_settings")).get("service_tier"), None)
        elif payload.get("type") == "task_started":
            self._is_open = False
        elif payload.get("type") == "token_count":
            info = fields(payload.get("info"))
            self._count(info.get("last_token_usage"), info.get("total_token_usage"), time)
        elif payload.get("type") == "thread_rolled_back" and (count := integer(payload.get("num_turns"))) > 0:
            self.session.head = (self._turns[-count:] or [self.session.head])[0]
            del self._turns[-count:]
            self._answer = None

    def _describe(self, meta: Fields) -> None:
        self._ancestor = parent_of(meta) or string(meta.get("id"))
        self.session.family.update(filter(None, (string(meta.get("id")), self._ancestor)))
        self.session.is_fork = len(self.session.family) > 1
        self._provider = self._provider or string(meta.get("model_provider"))
        instructions = self.session.read(wire.said("system", [meta.get("base_instructions")]))
        self._root.message.blocks = self._root.message.blocks or instructions.blocks

    def _add(self, item: Fields, time: object) -> None:
        if item_id := string(item.get("id")):
            if self._items.get(item_id) == item:
                return
            self._items[item_id] = item
        session, answer = self.session, self._answer
        message = session.read(item | {"output": wire.result_content(item.get("output"))})
        if message.role == "assistant":
            # Older versions write each call of an answer next to its result.
            is_further_call = self._usage_came_early and not self._early_usage and "call_id" in item
            if answer and self._is_open and (session.head is answer or is_further_call):
                answer.message.blocks += message.blocks
                return
            self._answer = session.add(message, self._model, ids=[item_id], time=time, provider=self._provider)
            message.usage, self._early_usage = self._early_usage, None
            self._usage_came_early = bool(message.usage)
            self._is_open = self.has_answers = True
        elif message.blocks:
            if message.role == "user":
                if not session.head or session.head.message.role != "user":
                    self._turns.append(session.head)
                self._answer = self._early_usage = None
            session.add(message, ids=[item_id])

    def _count(self, counts: object, total: object, time: object) -> None:
        """Give a request's usage to its answer. The same counts are written again whenever the rate limits change."""
        usage, answer = wire.usage(counts, _USAGE, includes_cache=True), self._answer
        last, last_total, last_answer = self._last_count
        if not usage or (total and total == last_total):
            return
        usage = usage.model_copy(update={"rate": self._rate})
        self._last_count = usage, total or last_total, answer
        if usage != last or answer is not last_answer:
            if answer and not answer.message.usage:
                answer.message.usage, time = usage, answer.time
            else:
                self._early_usage = usage
            # A compaction has no answer. A fork has all the counts of its parent, and only some of the answers.
            self.session.charge(usage, "", {"model": self._model, "provider": self._provider}, time)
        charges = self.session.charges
        if total or not charges[-1].id:
            charges[-1].id = f"{self._ancestor or self.session.id} {as_json(total) if total else len(charges)}"

    def _compact(self, payload: Fields) -> None:
        if items := objects(payload.get("replacement_history")):
            self.session.replace_history(items, after=self._root)
        else:
            prompts = [link for link in self.session.history() if link.message.role == "user"]
            self.session.splice(self._root, wire.said("user", payload.get("message")), prompts)
        self._answer = self._early_usage = None
        self._turns.clear()
