import subprocess
import sys

import httpx
import pytest

import pith
from pith import Client, PithError
from pith.base.ids import MAX_TEXT_BYTES, block_id


def answering(reply):
    def handle(request):
        if isinstance(reply, Exception):
            raise reply
        return reply

    return Client("https://pith.test", "token", transport=httpx.MockTransport(handle))


def reply_about(original, **fields):
    sizes = {"charsIn": 1, "charsOut": 1, "reason": None, "strategy": "distill", "source": "default"}
    return httpx.Response(200, json={"blockId": block_id(original), **sizes, **fields})


def test_the_public_names():
    assert pith.__all__ == ["Client", "Original", "PithError", "Rewrite", "SelfTest"]
    assert all(isinstance(getattr(pith, name), type) for name in pith.__all__)


def test_the_functions_import_nothing_of_the_users_side():
    script = """
import sys
from pith.api.gateway import FUNCTIONS, Gateway
from pith.base.environment import Environment
from pith.service.container import Service
Gateway(Service(Environment.load()))
print(*sys.modules)
"""
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "pith.service.rewriting" in loaded
    assert not loaded & {"pith.client", "pith.cli", "pith.proxy", "httpx", "typer", "starlette", "psutil", "quickjs"}


def test_with_no_url_the_service_runs_in_process(draft):
    with Client() as client:
        assert client.update_settings({"fallback": "distill"}) == client.settings()
        reply = client.rewrite(draft, session_id="s")
        assert client.original("s", reply.block_id).text == reply.text != draft
        assert client.rewrite(draft).replayed is False
        assert client.self_test().ok


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (httpx.ConnectError("refused"), "unreachable"),
        (httpx.ReadTimeout("slow"), "timeout"),
        (httpx.Response(401, json={"error": {"code": "unauthorized", "message": "no"}}), "unauthorized"),
        (httpx.Response(429, json={"message": "Too Many Requests"}), "http-429"),
        (httpx.Response(502, text="<html>"), "http-502"),
        (httpx.Response(200, text="<html>"), "bad-reply"),
        (httpx.Response(200, json={"status": "replaced"}), "bad-reply"),
        (reply_about("another", status="replaced", text="short"), "bad-reply"),
        (reply_about("the original", status="replaced", text=" "), "bad-reply"),
        (reply_about("the original", status="kept", text="changed", later="field"), None),
    ],
)
def test_rewrite_falls_back_to_the_original(reply, reason):
    result = answering(reply).rewrite("the original")
    assert (result.text, result.reason) == ("the original", reason)


def test_an_oversized_text_is_not_sent():
    assert answering(AssertionError("sent")).rewrite("x" * (MAX_TEXT_BYTES + 1)).reason == "too-large"


def test_other_calls_raise():
    with pytest.raises(PithError, match="Forbidden") as raised:
        answering(httpx.Response(403, json={"message": "Forbidden"})).settings()
    assert raised.value.status == 403


@pytest.mark.parametrize("url", ["http://pith.test", "pith.test", "ftp://127.0.0.1", "https://", "http://[::1"])
def test_the_token_is_never_sent_in_the_clear(url):
    with pytest.raises(PithError, match="https://"):
        Client(url, "token")


def test_the_local_token_goes_to_loopback_alone(home):
    home.mkdir()
    (home / "token").write_text("local\n")
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=dict(request.headers)))
    assert Client("http://127.0.0.1:1", transport=transport).settings()["authorization"] == "Bearer local"
    assert "authorization" not in Client("https://pith.test", transport=transport).settings()


def test_a_tool_result_is_tidied_and_recalled():
    text = "".join(f"\x1b[32mrow {number} of the table\x1b[0m\n" for number in range(1, 401))
    with Client() as client:
        reply = client.rewrite(text, kind="tool_result", tool="bash", strategy="tidy", recall="tool")
        assert (reply.status, "row 7 of" in reply.text, "\x1b" in reply.text) == ("replaced", True, False)
        assert client.recall(reply.block_id[:12], lines="200-201").text == "".join(text.splitlines(True)[199:201])
        with pytest.raises(PithError) as raised:
            client.recall("not an id")
        assert raised.value.code == "invalid-request"


def test_recall_in_a_shell_loads_nothing_that_it_does_not_use(draft):
    with Client() as client:
        block = client.rewrite(draft).block_id
    script = """
import atexit, sys
from pith.cli.main import main
atexit.register(lambda: print(*(name for name, module in sys.modules.items() if module), file=sys.stderr))
main()
"""
    result = subprocess.run([sys.executable, "-c", script, "recall", block[:12]], capture_output=True, text=True)
    assert result.stdout == draft
    assert not set(result.stderr.split()) & {"rich", "boto3", "genai_prices", "mcp", "pith.proxy", "pith.life.routes"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_file_as_windows_saves_it(home, encoding):
    home.mkdir()
    (home / "token").write_bytes("local\r\n".encode(encoding))
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=dict(request.headers)))
    assert Client("http://127.0.0.1:1", transport=transport).settings()["authorization"] == "Bearer local"


def test_a_service_that_lacks_a_route_is_named_as_outdated():
    older = httpx.MockTransport(lambda _: httpx.Response(404, json={"error": {"code": "no-such-route", "message": ""}}))
    with Client("https://pith.example", "token", transport=older) as client, pytest.raises(PithError) as raised:
        client.settings()
    assert (raised.value.code, "upgrade" in raised.value.message) == ("outdated-service", True)
