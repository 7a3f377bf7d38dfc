"""A scripted provider on loopback that streams chat completions, Anthropic Messages and Responses."""

import json
import re
import uuid
from dataclasses import dataclass, field

from tests.support.loopback import Handler, Server


@dataclass
class Answer:
    """`call` is a tool's name and arguments, or its script."""

    text: str = ""
    thinking: str = ""
    call: tuple[str, dict | str] | None = None
    signature: str = field(default_factory=lambda: str(uuid.uuid4()))
    # For a model that binds its history: whether its reasoning is encrypted, and the earlier reasoning that it dropped.
    is_encrypted: bool = False
    dropped: tuple[str, ...] = ()
    # Calls that are made at once with the first, in Anthropic's form only.
    further_calls: tuple = ()


@dataclass
class Asked:
    """A request as it arrived, and the usage that was reported for it."""

    path: str
    headers: dict
    body: dict
    usage: dict

    @property
    def history(self):
        return self.body.get("messages", self.body.get("input"))

    @property
    def is_step(self):
        """An agent's own step offers a shell. A request for a title or a verdict does not."""
        return bool(re.search(r'"name": "(bash|Bash|run_shell_command|exec_command|exec)"', json.dumps(self.tools)))

    @property
    def tools(self):
        return self.body.get("tools", []) + [item for item in self.history if item.get("type") == "additional_tools"]

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def thinking(self):
        found = []
        for item in self.history:
            found += [item["reasoning_content"]] if item.get("reasoning_content") else []
            found += [part["thinking"] for part in _parts(item) if part["type"] == "thinking"]
            found += [_text(item["content"])] if item.get("type") == "reasoning" else []
        return found

    @property
    def results(self):
        found = []
        for item in self.history:
            found += [_text(item["content"])] if item.get("role") == "tool" else []
            found += [_text(part["content"]) for part in _parts(item) if part["type"] == "tool_result"]
            found += [_text(item["output"])] if item.get("type", "").endswith("_call_output") else []
        return found


def _parts(item):
    return item["content"] if isinstance(item.get("content"), list) else []


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class ScriptedProvider(Server):
    """`script` gives the Answer to an agent's step. Any other request gets one word."""

    def __init__(self, script=lambda _: Answer("Done.")):
        super().__init__(_Exchange)
        self.script = script
        self.aside = lambda _: Answer("Title")
        self.asked = []

    @property
    def steps(self):
        return [one for one in self.asked if one.is_step]

    def total(self):
        return {name: sum(one.usage[name] for one in self.asked) for name in ("input", "cached", "written", "output")}


class _Exchange(Handler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        path = self.path.partition("?")[0]
        if not (stream := _STREAMS.get(path.rpartition("/")[2])):
            return self.reply(404, {"error": {"message": "Not found."}})
        size, count = len(content) // 4, len(self.server.asked)
        written = size // 5 if stream is _messages else 0
        usage = {"input": size, "cached": size // 2 if count else 0, "written": written, "output": 101 + count}
        asked = Asked(path, {name.lower(): value for name, value in self.headers.items()}, json.loads(content), usage)
        self.server.asked.append(asked)
        answer = self.server.script(asked) if asked.is_step else self.server.aside(asked)
        if answer.dropped and stream is _messages and "drop_block" not in str(asked.body.get("thinking")):
            message = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
            return self.reply(400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})
        events = stream(answer, asked.body["model"], usage, uuid.uuid4().hex)
        return self.reply(200, "".join(events).encode(), {"content-type": "text/event-stream"})

    def do_GET(self):
        self.reply(404, {"error": {"message": "Not found."}})

    def do_CONNECT(self):
        """It is also the agents' HTTPS_PROXY, so that nothing they try leaves this machine."""
        self.reply(403, b"")


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _chat(answer, model, usage, id):
    def chunk(delta, finish=None, **more):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        fields = {"id": id, "object": "chat.completion.chunk", "created": 1, "model": model, "choices": choices}
        return f"data: {json.dumps(fields | more)}\n\n"

    yield chunk({"role": "assistant", "reasoning_content": answer.thinking})
    yield chunk({"content": answer.text})
    if answer.call:
        function = {"name": answer.call[0], "arguments": json.dumps(answer.call[1])}
        yield chunk({"tool_calls": [{"index": 0, "id": f"call_{id}", "type": "function", "function": function}]})
    counts = {
        "prompt_tokens": usage["input"],
        "completion_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
        "prompt_tokens_details": {"cached_tokens": usage["cached"]},
    }
    yield chunk({}, "tool_calls" if answer.call else "stop", usage=counts)
    yield "data: [DONE]\n\n"


def _messages(answer, model, usage, id):
    counts = {
        "input_tokens": usage["input"] - usage["cached"] - usage["written"],
        "cache_read_input_tokens": usage["cached"],
        "cache_creation_input_tokens": usage["written"],
        "output_tokens": 1,
    }
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield _event("message_start", message=message | {"stop_reason": None, "usage": counts})
    blocks = []
    if answer.thinking:
        signed = {"type": "signature_delta", "signature": answer.signature}
        blocks.append(
            ({"type": "thinking", "thinking": ""}, [{"type": "thinking_delta", "thinking": answer.thinking}, signed])
        )
    if answer.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": answer.text}]))
    for number, (name, arguments) in enumerate(filter(None, [answer.call, *answer.further_calls])):
        start = {"type": "tool_use", "id": f"toolu_{id}{number}", "name": name, "input": {}}
        blocks.append((start, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
    for index, (start, deltas) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=start)
        yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if answer.call else "end_turn"}
    yield _event("message_delta", delta=stop, usage={"output_tokens": usage["output"]})
    yield _event("message_stop")


def _responses(answer, model, usage, id):
    items = []
    if answer.thinking:
        content = [{"type": "reasoning_text", "text": answer.thinking}]
        body = {"encrypted_content": answer.signature} if answer.is_encrypted else {"content": content}
        items.append({"type": "reasoning", "id": f"rs_{id}", "summary": [], **body})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text}]
        items.append({"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content})
    if answer.call and isinstance(answer.call[1], str):
        call = {"type": "custom_tool_call", "id": f"ctc_{id}", "call_id": f"call_{id}", "name": answer.call[0]}
        items.append(call | {"input": answer.call[1]})
    elif answer.call:
        namespace, _, name = answer.call[0].rpartition(".")
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": f"call_{id}", "name": name}
        items.append(call | {"arguments": json.dumps(answer.call[1])} | ({"namespace": namespace} if namespace else {}))
    response = {"id": f"resp_{id}", "object": "response", "model": model}
    removed = {"type": "reasoning", "action": "removed", "reason": "prefix_mismatch"}
    response["input_transformations"] = [removed | {"id": one} for one in answer.dropped]
    yield _event("response.created", response=response | {"output": []})
    for index, item in enumerate(items):
        yield _event("response.output_item.done", output_index=index, item=item)
    counts = {
        "input_tokens": usage["input"],
        "input_tokens_details": {"cached_tokens": usage["cached"]},
        "output_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
    }
    yield _event("response.completed", response=response | {"status": "completed", "output": items, "usage": counts})


_STREAMS = {"completions": _chat, "messages": _messages, "responses": _responses}


def as_cached(item):
    """A message as a provider's cache sees it: without the marks, and with a lone text as a string."""
    if isinstance(item, dict):
        return {key: as_cached(value) for key, value in item.items() if key != "cache_control"}
    if not isinstance(item, list):
        return item
    parts = [as_cached(one) for one in item]
    return (
        parts[0]["text"]
        if len(parts) == 1 and isinstance(parts[0], dict) and set(parts[0]) == {"type", "text"}
        else parts
    )
