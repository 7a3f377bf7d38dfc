"""What a session asks of the service: its settings, and to archive the originals of what it shortens."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from pith.archive.secrets import is_secret
from pith.base.errors import PithError
from pith.client import Client
from pith.conversation.model import Block, ToolCall
from pith.results.markers import MARKED_ID, Gap, Recall
from pith.results.plan import UNKNOWN_GAPS, Change, SentText
from pith.schema.archive import MAX_RESULTS, Archived, ArchiveRequest, SessionSettings, ShortenedResult
from pith.schema.client_events import InheritedEvent, SessionEvent
from pith.schema.wire import Original
from pith.session.in_agent import Origin
from pith.session.session import Session

# Lambda takes 6 MB, in which each character may take six bytes.
_CALL_CHARS = 900_000
_CALLS_AT_ONCE = 16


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
    replaces_summary: bool = False,
    dry_run: bool = False,
) -> list[str]:
    """Have the originals stored, and return the keys of those that are refused. Raises PithError."""
    results = {change.key: _result(change, replaces_summary) for change in changes}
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


def run_chain(
    client: Client, session_id: str, chain: str, recall: Recall | None, blocks: Sequence[Block], *, dry_run: bool
) -> list[str | None]:
    """Have the service run a chain on tool results, which also archives their originals. Raises PithError."""

    def run(block: Block) -> str | None:
        call = block.tool or ToolCall("")
        reply = client.rewrite(
            block.text,
            session_id=session_id,
            strategy=chain,
            dry_run=dry_run,
            kind="tool_result",
            tool=label(call.name),
            call_id=label(call.id),
            arguments=call.arguments or None,
            recall="shell" if recall == "shell" else "tool",
        )
        if reply.status == "failed":
            raise PithError(reply.reason or "failed", reply.detail or "")
        return reply.text if reply.status == "replaced" else None

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        return list(pool.map(run, blocks))


def find_origins(client: Client, session_id: str, texts: Collection[str]) -> dict[str, Origin]:
    """Find the originals of texts that Pith made, by the id in their first marker. Raises PithError.

    A fork gets its own copy of each, so that they outlive its parent.
    """

    def fetch(original_id: str) -> Original | None:
        try:
            return client.call(f"/v1/originals/{original_id}", Original, session=session_id)
        except PithError as error:
            if error.code not in ("no-such-original", "unreadable-record", "too-large"):
                raise
            return None

    ids = sorted({found[1] for text in texts if (found := MARKED_ID.search(text))})
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        originals = dict(zip(ids, pool.map(fetch, ids), strict=True))
    origins = {}
    for original in filter(None, originals.values()):
        for form in original.forms or ():
            gaps = UNKNOWN_GAPS if form.gaps is None else tuple(Gap(a, b, "", key, at) for a, b, key, at in form.gaps)
            sent = SentText(form.text, form.folded, gaps)
            origins[form.text.strip()] = Origin(original.original, sent, bool(form.replaces_summary))
    if any(original and original.session_id != session_id for original in originals.values()):
        inherit(client, session_id, {found for text in texts for found in MARKED_ID.findall(text)})
    return origins


def inherit(client: Client, session_id: str, ids: Collection[str]) -> None:
    """Have the service give a fork its own copy of the originals with these ids."""
    ordered = sorted(ids)
    for start in range(0, len(ordered), 100):
        event = InheritedEvent(session_id=session_id, ids=ordered[start : start + 100])
        client.request("POST", "/v1/events", body={"events": [event.wire()]})


def naming(session_id: str, name: str | None, agent: str | None, folder: str | None) -> SessionEvent:
    """Tell the ledger a session's agent and folder, and the agent's own `name` for it where that is not its id."""
    own = None if name == session_id else label(name)
    return SessionEvent(session_id=session_id, agent=label(agent), folder=(folder or "")[-1024:] or None, name=own)


def label(text: str | None) -> str | None:
    """Cut a name from outside down to what the ledger takes."""
    return "".join(filter(str.isprintable, (text or "")[:128])).strip() or None


def _result(change: Change, replaces_summary: bool) -> ShortenedResult:
    call = change.block.tool or ToolCall("")
    return ShortenedResult.model_construct(
        original=change.block.text,
        sent=change.sent.text or "",
        tool=label(call.name),
        call_id=label(call.id),
        arguments=call.arguments,
        folded=change.sent.folded,
        chars_before=change.chars_before,
        gaps=[(gap.start, gap.end, gap.source, gap.source_start) for gap in change.sent.gaps],
        replaces_summary=replaces_summary or None,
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
