"""Calling the routes through the gateway, as a client would."""

import json
from types import SimpleNamespace
from urllib.parse import urlencode

from pith.api.gateway import Gateway
from pith.api.http import from_reply, to_event
from pith.base.ids import block_id
from pith.results.note import fold_note

TOKEN = "local-dev-token"


class Api:
    def __init__(self, service):
        self.service = service
        self.gateway = Gateway(service)

    def call(self, method, path, body=None, *, headers=None, **query):
        """Gives .status, .headers, .content and .json. A body of bytes is sent as it is."""
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        headers = {"authorization": f"Bearer {TOKEN}"} | (headers or {})
        status, headers, content = from_reply(
            self.gateway.handle(to_event(method, path, urlencode(query), headers, content))
        )
        is_json = headers.get("Content-Type") == "application/json"
        return SimpleNamespace(status=status, headers=headers, content=content, json=is_json and json.loads(content))

    def ok(self, method, path, body=None, **query):
        reply = self.call(method, path, body, **query)
        assert reply.status == 200, reply.content
        return reply.json

    def rewrite(self, text, session="s1", **fields):
        return self.ok("POST", "/v1/rewrite", {"sessionId": session, "text": text, **fields})

    def archive(self, text, sent=None, session="s1", **fields):
        """Archives a tool result as a sender would: by default, with the note that a fold sends. Gives its form."""
        folded = sent is None
        sent = sent or fold_note(text, fields.get("tool", ""), recall="tool").text
        result = {"original": text, "sent": sent, "folded": folded, **fields}
        reply = self.ok("POST", "/v1/archive", {"sessionId": session, "strategy": "fold", "results": [result]})
        return reply | {"blockId": block_id(text), "text": sent}

    def configure(self, **patch):
        return self.ok("PATCH", "/v1/settings", patch)

    def events(self, name=None):
        """Oldest first."""
        events = self.ok("GET", "/v1/ledger", limit=1000)["items"][::-1]
        return [event for event in events if name in (None, event["event"])]
