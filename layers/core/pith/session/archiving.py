"""What a session asks of the service: its settings, and to archive the originals of what it shortens."""

from collections.abc import Iterator, Mapping, Sequence

from pith.base.errors import PithError
from pith.client import Client
from pith.conversation.model import ToolCall
from pith.results.plan import Change, SentText
from pith.schema.archive import MAX_RESULTS, Archived, ArchiveRequest, SessionSettings, ShortenedResult
from pith.service.archiving import is_secret
from pith.session.session import Session

# Lambda takes 6 MB, in which each character may take six bytes.
_CALL_CHARS = 900_000


class SettingsChanged(PithError):
    """Nothing was archived, because the plan went by settings that no longer hold. The session has the new ones."""

    def __init__(self) -> None:
        super().__init__("settings-changed", "the settings changed meanwhile", 409)


def fetch_settings(client: Client, session_id: str) -> SessionSettings:
    return client.call(f"/v1/sessions/{session_id}/results", SessionSettings)


def archive(
    client: Client,
    session: Session,
    session_id: str,
    changes: Sequence[Change],
    *,
    mode: str,
    before: Mapping[str, SentText],
    dry_run: bool = False,
) -> list[str]:
    """Have the originals stored, and return the keys of those that are refused. Raises PithError."""
    results = {change.key: _result(change, before.get(change.key)) for change in changes}
    # A service at a URL must not even see a secret.
    if client.url and (keys := [key for key, one in results.items() if is_secret(one, client.secret_patterns())]):
        for key in keys:
            about = {"sessionId": session_id, "kind": "tool_result", "tool": results[key].tool, "strategy": mode}
            client.report_secret(results[key].original, about, dry_run=dry_run)
        return keys
    for keys in _batches(results):
        request = ArchiveRequest(
            session_id=session_id,
            strategy="fold" if mode == "fold" else "tidy",
            results=[results[key] for key in keys],
            dry_run=dry_run,
            settings_version=session.settings.version if session.settings else None,
        )
        session.settings = reply = client.call("/v1/archive", Archived, request)
        if reply.refused:
            return [keys[index] for index in reply.refused]
        if not reply.stored:
            raise SettingsChanged
    return []


def label(text: str | None) -> str | None:
    """Cut a name from outside down to what the ledger takes."""
    return "".join(filter(str.isprintable, (text or "")[:128])).strip() or None


def _result(change: Change, before: SentText | None) -> ShortenedResult:
    call = change.block.tool or ToolCall("")
    return ShortenedResult.model_construct(
        original=change.block.text,
        sent=change.sent.text or "",
        tool=label(call.name),
        call_id=label(call.id),
        arguments=call.arguments,
        folded=change.sent.folded,
        chars_before=len(before.text) if before and before.text else None,
    )


def _batches(results: Mapping[str, ShortenedResult]) -> Iterator[list[str]]:
    keys: list[str] = []
    size = 0
    for key, result in results.items():
        size += (own := len(result.original) + len(result.sent) + len(result.arguments))
        if keys and (size > _CALL_CHARS or len(keys) == MAX_RESULTS):
            yield keys
            keys, size = [], own
        keys.append(key)
    yield keys
