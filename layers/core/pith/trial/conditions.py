"""What all the runs of a trial have in common. It is checked before the first run, so that a mistake costs nothing."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pith.agents.launch import Agent, Invocation
from pith.agents.wrap import choose_agent, prepare_launch
from pith.base.environment import Environment
from pith.base.errors import PithError
from pith.base.ids import digest
from pith.client import Client, command_client, isolated_client
from pith.proxy.upstream import Upstream
from pith.settings.repository import merge_patch
from pith.trial.commands import fill, find_program
from pith.trial.design import Design, TrialArm, TrialTask
from pith.trial.workspace import TaskFolder

# What `drop` sends, the least first. Never the empty text: DeepSeek and Kimi have refused it, and some also a dot.
PLACEHOLDERS = (".", "Thinking omitted.")
_DROP_CHAIN = "trial-drop"
# The user's settings that say how a strategy works. Those that choose one are the arm's business.
_INHERITED = ("strategies", "customText", "presetAccept", "reasoningEffort", "fallback", "chains")
# With these, an agent's recall would go to the everyday service.
_EVERYDAY = ("PITH_URL", "PITH_TOKEN", "PITH_TOKEN_SECRET", "PITH_BUCKET", "PITH_TABLE")
# With these, Git would work on the user's repository from any folder. It sets them for a hook, for example.
_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG")


@dataclass(frozen=True)
class Conditions:
    design: Design
    # The folder of the trial file.
    here: Path
    agent: Agent
    program: str
    folders: dict[str, TaskFolder]
    settings: dict[str, Any]
    presets: dict[str, str]

    def task(self, name: str) -> TrialTask:
        return next(task for task in self.design.tasks if task.name == name)

    def digests(self) -> dict[str, str]:
        """Hash what must not change between the runs of one trial. The command or the upstream may hold a key."""
        parts = self.design.model_dump(include={"agent", "upstream", "protocol", "max_seconds", "max_steps", "window"})
        parts["Pith's settings"] = self.settings
        if any(TrialArm.parse(name).needs_rewriter for name in self.design.arms):
            parts["the rewriter's model"] = Environment.load().rewriter_model
        parts |= {f"preset {name}": text for name, text in self.presets.items()}
        for task in self.design.tasks:
            parts[f"task {task.name}"] = [task.prompt, task.check, task.restore, self.folders[task.name].digest()]
        return {name: digest(json.dumps(value, sort_keys=True))[:16] for name, value in parts.items()}

    def set_up(self, client: Client, arm: TrialArm, placeholder: str = PLACEHOLDERS[0]) -> str:
        """Give a run's own service the trial's settings, and return the strategy of the arm."""
        for name, text in self.presets.items():
            client.request("PUT", "/v1/presets", body={"name": name, "text": text})
        strategy = {"raw": "off", "drop": f"chain:{_DROP_CHAIN}"}.get(arm.thinking, arm.thinking)
        own: dict[str, Any] = {"enabled": True, "strategy": strategy}
        if arm.thinking == "drop":
            chain = {"ops": [{"op": "stub", "template": placeholder}]}
            own |= {"chains": {_DROP_CHAIN: chain}, "strategies": None}
        client.update_settings(merge_patch(self.settings, own))
        return strategy

    def invocation(self, task: TrialTask, url: str, scratch: Path, work: Path, home: Path) -> Invocation:
        arguments = fill(self.design.agent[1:], prompt=task.prompt, folder=work, here=self.here)
        return Invocation(arguments, variables(home), url, scratch, self.design.upstream, project=work)


def variables(home: Path) -> dict[str, str]:
    """Give the environment for the agent and the check: the user's, but with the run's own store and repository."""
    kept = {name: value for name, value in os.environ.items() if name not in (*_EVERYDAY, *_REPOSITORY)}
    return kept | {"PITH_HOME": str(home), "GIT_CEILING_DIRECTORIES": os.path.realpath(tempfile.gettempdir())}


def prepare(design: Design, file: Path, out: Path) -> Conditions:
    """Check all that can be checked without a model. Raises PithError."""
    here = file.absolute().parent
    try:
        (name,) = fill(design.agent[:1], prompt="", folder=here, here=here)
        conditions = Conditions(
            design,
            here,
            choose_agent(name, design.protocol),
            find_program(name, here, "agent"),
            {task.name: TaskFolder(task, here, out) for task in design.tasks},
            *_users_settings(design),
        )
        _check_commands(conditions)
        _check_arms(conditions)
    except PithError as error:
        # The flags of pith wrap are keys of the file here.
        message = error.message.replace("--upstream", "`upstream`").replace("--protocol", "`protocol`")
        raise PithError(error.code, f"{file}: {message}") from None
    return conditions


def _users_settings(design: Design) -> tuple[dict[str, Any], dict[str, str]]:
    """Read the user's settings with the file's on top, and the presets that the arms name."""
    if unknown := [name for name in design.settings if name not in _INHERITED]:
        raise PithError("bad-trial", f"settings.{unknown[0]}: a trial takes only {', '.join(_INHERITED)}")
    thinking = [TrialArm.parse(name).thinking for name in design.arms]
    with command_client() as client:
        own = {name: value for name, value in client.settings().items() if name in _INHERITED}
        presets = [
            client.request("GET", "/v1/presets", query={"name": name.removeprefix("custom:")})["items"][0]
            for name in thinking
            if name.startswith("custom:")
        ]
    return merge_patch(own, design.settings), {preset["name"]: preset["text"] for preset in presets}


def _check_commands(conditions: Conditions) -> None:
    here = conditions.here
    for task in conditions.design.tasks:
        try:
            os.fsencode("".join([task.name, task.prompt, *task.check, *conditions.design.agent]))
        except UnicodeEncodeError:
            raise PithError(
                "bad-trial", f"task {task.name}: this locale lacks its characters; set PYTHONUTF8=1"
            ) from None
        (name,) = fill(task.check[:1], prompt="", folder=Path("work"), here=here)
        # A relative path is in the run's folder, where the agent may yet have to make it.
        if os.path.isabs(name) or not os.path.dirname(name):
            find_program(name, here, f"task {task.name}: check")
    with tempfile.TemporaryDirectory(prefix="pith-trial-") as name:
        task, scratch = conditions.design.tasks[0], Path(name)
        launch = prepare_launch(conditions.agent, conditions.invocation(task, "http://127.0.0.1", *[scratch] * 3))
    for url in (conditions.design.upstream, launch.upstream):
        if isinstance(url, str):
            Upstream(url)


def _check_arms(conditions: Conditions) -> None:
    environment = Environment.load()
    with tempfile.TemporaryDirectory(prefix="pith-trial-") as home, isolated_client(Path(home)) as client:
        for name in ("raw", *conditions.design.arms):
            try:
                conditions.set_up(client, arm := TrialArm.parse(name))
            except PithError as error:
                about = "settings." if name == "raw" else f"arm {name}: "
                raise PithError(error.code, about + error.message.removeprefix("strategy: ")) from None
            if arm.needs_rewriter and not (environment.rewriter_url and environment.rewriter_model):
                variables = "PITH_REWRITER_URL, PITH_REWRITER_MODEL and PITH_REWRITER_KEY"
                raise PithError("no-route", f"arm {name} needs a rewriter; set {variables}, or leave the arm out")
