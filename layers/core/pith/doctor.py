"""`pith doctor`: checks of the service, the store, the rewriter, the plugin and the agents, each with its fix."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from pith.agents import AGENTS
from pith.agents.extension.install import EXTENSIONS, Extension
from pith.agents.extension.obstacles import obstacle
from pith.agents.launch import Agent, Invocation, read_settings
from pith.agents.wrap import prepare_launch
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.home import running_server, stored_token
from pith.client import Client, checking_client
from pith.dsh.profile import PACKAGE, Profile, dsh_home, plugin_source, profiles_with_plugin
from pith.schema.forgetting import ForgetRequest
from pith.schema.wire import SelfTest
from pith.session import database
from pith.session.forget import counted, forget_many

_VERSION_SECONDS = 30
_MOVE_RECORD = "Stop all agents, and move the file away. Resumed sessions then send their originals."


class Diagnosis(NamedTuple):
    """The result of one check. `ok` is None where there is nothing to check, and a fault has a `fix`."""

    name: str
    ok: bool | None
    detail: str
    fix: str | None = None


def diagnose() -> Iterator[Diagnosis]:
    """Run every check. The self-test calls the rewriter once, and leaves an event in the ledger."""
    try:
        environment = Environment.load()
        client = checking_client()
    except PithError as error:
        yield _fault("variables", error, "Correct the variable, or unset it.")
    else:
        with client:
            yield from _check_service(client, environment)
        yield _check_size(environment.home)
        yield from _check_record(environment.home)
        yield from _check_plugin(environment)
    yield from (_check_extension(one, saved) for one in EXTENSIONS.values() if (saved := one.saved_settings()))
    found = [(agent, path) for agent in AGENTS.values() if (path := shutil.which(agent.command))]
    with ThreadPoolExecutor() as pool:
        yield from pool.map(lambda pair: _check_agent(*pair), found)
    if not found:
        yield Diagnosis("agents", None, f"None of {', '.join(AGENTS)} is on PATH. Any other needs --upstream.")


def _fault(name: str, error: PithError, fix: str) -> Diagnosis:
    """Turn an error of the form "cause; fix" into a diagnosis. `fix` is for an error that names only the cause."""
    cause, _, own = error.message.rpartition("; ")
    return (
        Diagnosis(name, False, f"{cause}.", f"{own[:1].upper()}{own[1:]}.")
        if cause
        else Diagnosis(name, False, f"{own}.", fix)
    )


def _check_service(client: Client, environment: Environment) -> Iterator[Diagnosis]:
    place = "the service's store" if environment.url else environment.bucket or environment.home
    store_fix = f"Check that {place} can be read and written, or choose another with PITH_HOME or PITH_URL."
    try:
        result = client.self_test()
    except PithError as error:
        if client.url:
            yield _fault("service", error, "Check PITH_URL and PITH_TOKEN, and that the service runs.")
        else:
            yield _fault("store", error, store_fix)
        return
    if client.url:
        yield Diagnosis("service", True, f"{client.url} answers.")
    else:
        yield Diagnosis("service", None, "None is running. Only the console and the harness's plugin need pith serve.")

    store, rewriter = result.checks.store, result.checks.rewriter
    yield Diagnosis("store", store.ok, f"{place}: {store.detail}", None if store.ok else store_fix)
    rewriter_fix = "Correct PITH_REWRITER_URL, PITH_REWRITER_MODEL and PITH_REWRITER_KEY where the service runs."
    yield Diagnosis("rewriter", rewriter.ok, rewriter.detail, rewriter_fix if rewriter.ok is False else None)
    if store.ok:
        yield _check_strategy(result)
        yield _check_secrets(client, environment.home)


def _check_strategy(result: SelfTest) -> Diagnosis:
    if result.ok:
        sizes = f"{result.chars_in:,} to {result.chars_out:,} characters"
        return Diagnosis("strategy", True, f"{result.strategy} shortened a sample from {sizes}.")
    if result.reason == "disabled":
        return Diagnosis("strategy", False, "Pith is switched off.", "Run: pith config set enabled true")
    if result.reason == "no-route" and profiles_with_plugin():
        return Diagnosis(
            "strategy", None, f"{result.strategy} needs a model, which only the harness's plugin supplies."
        )
    detail = f"{result.strategy} did not shorten a sample as it should ({result.reason}). {result.detail or ''}"
    return Diagnosis("strategy", False, detail.strip(), "Run: pith config set strategy distill")


def _check_secrets(client: Client, home: Path) -> Diagnosis:
    try:
        found = forget_many(client, home, ForgetRequest(secrets=True, dry_run=True))
    except PithError as error:
        return Diagnosis("secrets", None, f"The store could not be searched: {error.message}.")
    searched = counted(found["originals"] + found["kept"], "original")
    searched = searched if found["finished"] else f"the first {searched} (pith forget --secrets searches all)"
    if not (found["originals"] or found["proxyRewrites"]):
        return Diagnosis("secrets", True if found["finished"] else None, f"None is stored in {searched}.")
    rewrites = f"{counted(found['proxyRewrites'], 'rewrite')} in {database.FILE}"
    detail = f"Secrets are stored. This concerns {found['originals']:,} of {searched}, and {rewrites}."
    return Diagnosis("secrets", False, detail, "Run: pith forget --secrets")


def _check_size(home: Path) -> Diagnosis:
    size = 0
    for file in home.rglob("*"):
        with suppress(OSError):  # deleted meanwhile
            size += file.stat().st_size if file.is_file() else 0
    advice = "pith forget --older-than and the setting retentionDays delete old sessions."
    return Diagnosis("size", True, f"{home} holds {size / 1e6:,.1f} MB. {advice}")


def _check_record(home: Path) -> Iterator[Diagnosis]:
    """Check the proxy's record of what it has sent, if there is one."""
    if not (path := home / database.FILE).exists():
        return
    try:
        with closing(database.ProxyDatabase(home)) as record:
            [state] = record.sql.execute("PRAGMA quick_check(1)").fetchone()
    except PithError as error:
        yield _fault("record", error, _MOVE_RECORD)
        return
    except sqlite3.Error as error:
        state = str(error)
    if state == "ok":
        yield Diagnosis("record", True, f"{path} is sound.")
    else:
        yield Diagnosis("record", False, f"{path} is damaged: {' '.join(state.split())}.", _MOVE_RECORD)


def _check_plugin(environment: Environment) -> Iterator[Diagnosis]:
    profiles = profiles_with_plugin()
    if not profiles:
        yield Diagnosis("plugin", None, f"Not in {dsh_home()}. For the DeepSeek Harness, run pith dsh install.")
    for name in profiles:
        install = f"Run: pith dsh install --profile {name}"
        try:
            profile = Profile(name)
            if PACKAGE not in profile.bundles:
                yield Diagnosis("plugin", False, f"The profile {name} has its files, but does not load it.", install)
            elif _is_outdated(profile.folder / "node_modules" / PACKAGE):
                yield Diagnosis("plugin", False, f"The copy in the profile {name} is not this Pith's.", install)
            else:
                yield Diagnosis(
                    "plugin", True, f"The profile {name} has it, and it calls {_plugins_service(environment)}."
                )
        except PithError as error:
            yield _fault("plugin", error, install)


def _is_outdated(copy: Path) -> bool:
    source = plugin_source()
    files = (file for file in source.rglob("*") if file.is_file())
    try:
        return any(file.read_bytes() != (copy / file.relative_to(source)).read_bytes() for file in files)
    except OSError:
        return True


def _plugins_service(environment: Environment) -> str:
    """Call the service as the plugin would, with what `pith dsh install` saved, and return its URL."""
    saved = read_settings(dsh_home() / "plugin-data" / "pith" / "config.json")
    home = Path(saved.get("home") or environment.home)
    if not (url := saved.get("url") or running_server(home)):
        raise PithError("unreachable", f"The plugin finds no service in {home}, so it shortens nothing; run pith serve")
    with Client(url, saved.get("token") or stored_token(home)) as client:
        client.settings()
    return str(url)


def _check_extension(extension: Extension, saved: dict[str, str]) -> Diagnosis:
    """Start the background process as the installed script does, and ask it something."""
    name, reinstall = "extension", f"Run: pith install {extension.agent}"
    variables = {"PITH_HOME": saved.get("home", ""), **os.environ}
    try:
        command = [saved.get("python", ""), "-P", "-m", "pith.agents.extension.start"]
        path = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout.strip()
        with httpx.Client(transport=httpx.HTTPTransport(uds=path), timeout=_VERSION_SECONDS) as http:
            reply = http.post("http://localhost/start", json={"agent": extension.agent, "session": "doctor"}).json()
    except (OSError, subprocess.CalledProcessError, httpx.HTTPError):
        return Diagnosis(name, False, f"It cannot start Pith with {saved.get('python')}.", reinstall)
    if "error" in reply:
        return Diagnosis(name, False, f"{reply['error']}.", "Mend that, and run pith doctor again.")
    if extension.outdated(saved):
        return Diagnosis(name, False, f"The files in {extension.place()} are not this Pith's.", reinstall)
    if found := obstacle(extension.agent):
        return Diagnosis(name, False, *found)
    return Diagnosis(name, True, f"{extension.place()} is current, and its background process answers.")


def _check_agent(agent: Agent, path: str) -> Diagnosis:
    reinstall = f"Run {agent.command} --version by itself, and reinstall {agent.name} or update Node.js."
    try:
        asked = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Diagnosis(agent.command, False, f"{path} does not start: {error}", reinstall)
    if asked.returncode:
        return Diagnosis(agent.command, False, f"{path} --version ends with status {asked.returncode}.", reinstall)
    version = (asked.stdout or asked.stderr).strip().partition("\n")[0][:60]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            upstream = prepare_launch(agent, Invocation([], os.environ, "http://127.0.0.1", Path(scratch))).upstream
    except PithError as error:
        return _fault(agent.command, error, f"Correct the settings of {agent.name}, or give pith wrap --upstream.")
    target = urlsplit(upstream).netloc if isinstance(upstream, str) else "the provider that it chooses"
    return Diagnosis(agent.command, True, f"{version}. A proxy of pith wrap would send its requests to {target}.")
