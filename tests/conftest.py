import os
import signal
import socket

import pytest
from hypothesis import HealthCheck, settings

from pith.base.environment import Environment
from pith.base.shipped_files import sample_thinking
from pith.client import is_loopback
from pith.service.container import Service
from tests.support.api import TOKEN, Api
from tests.support.aws import NO_ACCOUNT, mocked_aws
from tests.support.model_server import ModelServer
from tests.support.serve import running_serve

settings.register_profile(
    "pith", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=60
)
settings.load_profile("pith")
# A shell's background job ignores SIGINT, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Cuts every test off from the user's Pith, AWS account and proxies. Gives PITH_HOME."""
    for name in list(os.environ):
        if name.upper().startswith(("PITH_", "AWS_", "POWERTOOLS_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name, value in {
        "PITH_HOME": str(tmp_path / "pith-home"),
        **NO_ACCOUNT,
        "SAM_CLI_TELEMETRY": "0",
    }.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "pith-home"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A call that slips past a mock fails here, before its host is looked up."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name and not is_loopback(name):
            pytest.fail(f"a test tried to reach {name}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def aws(monkeypatch):
    """A moto bucket and table, named in PITH_BUCKET and PITH_TABLE, safe for threads."""
    with mocked_aws(monkeypatch):
        yield


@pytest.fixture(params=["local", "aws"])
def either_store(request):
    """Runs a test on both stores. Put it before `service` or `api`."""
    if request.param == "aws":
        request.getfixturevalue("aws")
    return request.param


@pytest.fixture
def service(request, monkeypatch):
    for first in {"aws", "either_store", "model"} & set(request.fixturenames):
        request.getfixturevalue(first)
    monkeypatch.setenv("PITH_TOKEN", TOKEN)
    return Service(Environment.load())


@pytest.fixture
def api(service):
    """Every route, in process, behind the token."""
    return Api(service)


@pytest.fixture
def model(monkeypatch):
    """A scripted model on loopback, set as the service's rewriter."""
    with ModelServer() as server:
        monkeypatch.setenv("PITH_REWRITER_URL", server.url)
        monkeypatch.setenv("PITH_REWRITER_MODEL", "scripted")
        monkeypatch.setenv("PITH_REWRITER_KEY", server.key)
        yield server


@pytest.fixture
def served(request):
    """A real `pith serve` process: .url, .token, .process."""
    for first in {"model"} & set(request.fixturenames):
        request.getfixturevalue(first)
    with running_serve() as server:
        yield server


@pytest.fixture
def pith(capsys, monkeypatch):
    """Runs the command line in process: pith("rewrite", stdin=b"…") gives .code, .out and .err."""
    from tests.support.cli import run_cli

    return lambda *arguments, stdin=b"": run_cli(arguments, stdin, capsys, monkeypatch)


@pytest.fixture
def draft():
    return sample_thinking()
