"""A run's copy shares nothing with the user's files, or with another run."""

import os
import subprocess
import sys

import pytest

from pith.base.errors import PithError
from pith.trial.conditions import variables
from pith.trial.design import TrialTask
from pith.trial.workspace import TaskFolder

GIT = "git -c user.name=T -c user.email=t@example.com -c protocol.file.allow=always"
REPOSITORY = f"git init -q -b main && echo 1 > a && git add a && {GIT} commit -qm first"
SUBMODULE = f"{GIT} submodule -q add ../library sub && {GIT} commit -qm sub"
# Name: what to run in the repository `main`, the task's folder, and where in that the agent works.
LAYOUTS = {
    "plain": ("true", "main", "."),
    "worktree": ("git worktree add -q ../side", "side", "."),
    "main worktree": ("git worktree add -q ../side", "main", "."),
    "nested worktree": ("git worktree add -q side", "main", "side"),
    "worktree of a bare one": ("git clone -q --bare . ../bare && git -C ../bare worktree add -q ../side", "side", "."),
    "submodule": (SUBMODULE, "main/sub", "."),
    "superproject": (SUBMODULE, "main", "sub"),
    "clone": ("git clone -q . ../clone && git -C ../clone remote set-url --push origin $PWD", "clone", "."),
    "linked .git": ("mv .git ../git && ln -s ../git .git && git config core.worktree $PWD", "main", "."),
}


def sh(command, folder, env=None):
    return subprocess.run(command, shell=True, cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def task_folder(here, folder):
    return TaskFolder(TrialTask(name="t", folder=folder, prompt="Do it.", check=["true"]), here, here / "out")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_commit_reaches_neither_the_users_repository_nor_the_next_run(tmp_path, monkeypatch, layout):
    setup, folder, inside = LAYOUTS[layout]
    user = tmp_path / "user"
    for name in ("library", "main"):
        (user / name).mkdir(parents=True)
        sh(REPOSITORY, user / name)
    sh(setup, user / "main")
    sh("echo staged > b && git add b", user / folder / inside)
    state = "git status --short && git log --format=%s && git branch --show-current"
    expected, before = sh(state, user / folder / inside), contents(user)
    monkeypatch.setenv("GIT_DIR", str(user / "main/.git"))
    for run in ("first", "second"):
        task_folder(user, folder).copy_to(tmp_path / run)
        work, env = tmp_path / run / inside, variables(tmp_path)
        assert sh(state, work, env) == expected
        sh(f"echo 2 > a && {GIT} commit -qam solved && git reset -q --hard && git worktree repair", work, env)
        sh("git push origin HEAD:refs/heads/solved; git worktree remove --force side; true", work, env)
        assert (work / "a").read_text() == "2\n"
    assert contents(user) == before


def test_a_run_does_not_find_a_repository_around_the_temporary_folder(tmp_path, monkeypatch):
    sh(f"{REPOSITORY} && mkdir -p tmp/work", tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    assert sh("git rev-parse --git-dir || echo none", tmp_path / "tmp/work", variables(tmp_path)) == "none\n"


def test_what_a_link_leads_to_is_copied_unless_it_is_a_program_of_the_system(tmp_path):
    user, work = tmp_path / "user", tmp_path / "work"
    user.mkdir()
    links = f"ln -s ../shared task/data && ln -s ../new task/new && ln -s {sys.executable} task/python"
    sh(f"mkdir task shared && echo 1 > shared/a && ln -s . shared/loop && {links}", user)
    before = contents(user)
    task_folder(user, "task").copy_to(work)
    sh("echo 2 > data/loop/a && echo 2 > new", work)
    assert (contents(user), (work / "data/a").read_text()) == (before, "2\n")
    assert os.readlink(work / "python") == os.path.realpath(sys.executable)

    (user / "task/up").symlink_to("..")
    with pytest.raises(PithError, match="up leads to a folder that holds the task"):
        task_folder(user, "task").copy_to(tmp_path / "again")
