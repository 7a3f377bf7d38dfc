"""A tiny agent for the tests: agent.py [PROMPT]. It runs the model's shell commands, and never retries."""

import json
import os
import subprocess
import sys
from http.client import HTTPConnection

messages = [{"role": "user", "content": sys.argv[1] if sys.argv[1:] else sys.stdin.read()}]
tools = [{"type": "function", "function": {"name": "bash"}}]
while True:
    host, _, path = os.environ["OPENAI_BASE_URL"].removeprefix("http://").partition("/")
    connection = HTTPConnection(host)
    body = {"model": os.environ.get("MODEL", "deepseek-v4-pro"), "messages": messages, "tools": tools}
    connection.request("POST", f"/{path}/chat/completions", json.dumps(body))
    messages.append(json.load(connection.getresponse())["choices"][0]["message"])
    if not messages[-1].get("tool_calls"):
        break
    for call in messages[-1]["tool_calls"]:
        command = json.loads(call["function"]["arguments"])["command"]
        output = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True).stdout
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
