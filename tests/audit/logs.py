"""Writes logs of Claude Code whose bill can be worked out by hand."""

import json
from datetime import UTC, datetime, timedelta

MODEL = "claude-sonnet-4-5"
# US dollars for a token.
HIT, WRITE, HOUR, OUTPUT = 0.3e-6, 3.75e-6, 6e-6, 15e-6
START = datetime.now(UTC) - timedelta(days=2)


def step(name, minute, cached, written, *, hour=False, model=MODEL, tool="Bash", result="ok", **more):
    """An answer of two rows, of which only the second has the final count of output, and its tool's result."""
    common = {"timestamp": (START + timedelta(minutes=minute)).isoformat(), "cwd": "/shop", "sessionId": "s", **more}
    usage = {"input_tokens": 0, "cache_read_input_tokens": cached, "cache_creation_input_tokens": written}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": written * hour}
    call = {"type": "tool_use", "id": name, "name": tool, "input": {"command": f"pytest {name}"}}
    for at, (block, output) in enumerate([({"type": "text", "text": "A private reply"}, 1), (call, 100)]):
        message = {"id": f"msg_{name}", "role": "assistant", "model": model, "content": [block]}
        message["usage"] = usage | {"output_tokens": output}
        yield {"type": "assistant", "uuid": f"{name}{at}", "requestId": name, "message": message, **common}
    content = [{"type": "tool_result", "tool_use_id": name, "content": result}]
    yield {"type": "user", "uuid": f"{name}r", "message": {"role": "user", "content": content}, **common}


def save(path, *steps, end=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for rows in steps for row in rows) + end)


def claude(user, name, *steps, **options):
    save(user / ".claude/projects/-shop" / f"{name}.jsonl", *steps, **options)
