"""A task's folder: the fresh copy that each run gets, and the files that are put back before the check."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from pith.base.errors import PithError
from pith.trial.design import TrialTask

# What a linked worktree takes from its repository. The rest of the repository is the main worktree's own state.
_SHARED_BY_WORKTREES = ("config", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "shallow")
# The entries of a Git folder that tie it to other folders. Each submodule gets a Git folder of its own.
_TIES = ("commondir", "gitdir", "modules", "worktrees")
_OUTWARD_SETTINGS = re.compile(rb"^[ \t]*(?:worktree|bare|pushurl)[ \t]*=.*", re.IGNORECASE | re.MULTILINE)
# Git rewrites the address of a push by the longest prefix that matches. Only "./" stays inside the copy.
_NO_PUSH = b'\n[url "/a-trial-does-not-push/"]\n\tpushInsteadOf =\n[url "./"]\n\tpushInsteadOf = ./\n'


class TaskFolder:
    def __init__(self, task: TrialTask, here: Path, out: Path) -> None:
        """`here` holds the trial file. `out` holds the results, and is never copied. Raises PithError."""
        self._source = (here / os.path.expanduser(task.folder)).resolve()
        self._out = out.resolve()
        about = self._about = f"task {task.name}"
        # A program in one of these folders is the user's work. Any other, such as Python, is the system's.
        self._own = [here.resolve(), *(folder for folder in self._source.parents if (folder / ".git").exists())]
        if not self._source.is_dir():
            raise PithError("bad-trial", f"{about}: {self._source} is no folder; `folder` starts at the trial file")
        if self._source == self._out:
            raise PithError("bad-trial", f"{about}: its folder cannot also hold the results; choose another --out")
        self._restored: list[Path] = []
        for pattern in task.restore:
            try:
                found = sorted(self._source.glob(pattern))
            except ValueError as error:
                raise PithError("bad-trial", f"{about}: restore: {error}") from None
            if not found:
                raise PithError("bad-trial", f"{about}: restore: {self._source} holds no {pattern}")
            self._restored += [path.relative_to(self._source) for path in found]

    def digest(self) -> str:
        """Hash the names and contents of the files. Git's own change whenever it is merely asked for a status."""
        whole = hashlib.sha256()
        for path in self._files(self._source):
            whole.update(os.fsencode(path.relative_to(self._source)) + b"\0")
            if path.is_symlink():
                whole.update(os.fsencode(path.readlink()))
            elif path.is_file():
                with path.open("rb") as file:
                    whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    def copy_to(self, work: Path) -> None:
        """Make a copy that shares nothing with the original, or with another copy. Raises PithError."""
        self._copy(self._source, work, {self._source: work})

    def restore(self, work: Path) -> None:
        """Put the named files back, whatever the agent left in their place. No link that it made is followed."""
        for path in self._restored:
            for parent in reversed((work / path).parents[: len(path.parts)]):
                if parent.is_symlink() or not parent.is_dir():
                    parent.unlink(missing_ok=True)
                    parent.mkdir()
                parent.chmod(stat.S_IRWXU | parent.stat().st_mode)
            if (work / path).is_dir() and not (work / path).is_symlink():
                shutil.rmtree(work / path)
            else:
                (work / path).unlink(missing_ok=True)
            self._copy(self._source / path, work / path, {self._source: work})

    def _copy(self, source: Path, target: Path, copies: dict[Path, Path]) -> None:
        """`copies` says where each folder that is being copied goes."""
        if source.name == ".git" and (git := _git_folder(source)):
            self._copy_repository(git, target, copies)
        elif source.is_symlink():
            self._copy_link(source, target, copies)
        elif source.is_dir():
            target.mkdir(exist_ok=True)
            for entry in self._entries(source):
                self._copy(entry, target / entry.name, copies)
        elif source.is_file():
            target.unlink(missing_ok=True)
            shutil.copy2(source, target)
            target.chmod(stat.S_IWUSR | source.stat().st_mode)

    def _copy_link(self, link: Path, target: Path, copies: dict[Path, Path]) -> None:
        """Keep a link inside the copy. What lies outside is copied, since the agent could write to it."""
        goal = Path(os.path.realpath(link))
        is_program = goal.is_file() and os.access(goal, os.X_OK) and not any(map(goal.is_relative_to, self._own))
        if folder := next((one for one in copies if goal.is_relative_to(one)), None):
            target.symlink_to(os.path.relpath(copies[folder] / goal.relative_to(folder), target.parent), goal.is_dir())
        elif is_program or goal.is_char_device():
            target.symlink_to(goal)
        elif self._source.is_relative_to(goal):
            raise PithError("bad-trial", f"{self._about}: {link} leads to a folder that holds the task; remove it")
        else:
            self._copy(goal, target, copies | {goal: target})

    def _copy_repository(self, git: Path, target: Path, copies: dict[Path, Path]) -> None:
        """Make a Git folder that stands alone and cannot push, also for a worktree or a submodule."""
        pointer = git / "commondir"
        common = git / os.fsdecode(pointer.read_bytes().strip()) if pointer.is_file() else None
        target.mkdir()
        for entry in [*(common / name for name in _SHARED_BY_WORKTREES if common), *self._entries(git)]:
            if entry.name not in _TIES:
                self._copy(entry, target / entry.name, copies)
        for config in (target / "config", target / "config.worktree"):
            if config.is_file():
                config.write_bytes(_OUTWARD_SETTINGS.sub(b"", config.read_bytes()) + _NO_PUSH)

    def _entries(self, folder: Path) -> list[Path]:
        return sorted(path for path in folder.iterdir() if path.name != "__pycache__" and path != self._out)

    def _files(self, folder: Path) -> Iterator[Path]:
        for path in self._entries(folder):
            if path.name != ".git":
                yield from self._files(path) if path.is_dir() and not path.is_symlink() else [path]


def _git_folder(entry: Path) -> Path | None:
    """Follow a `.git`, which in a worktree or a submodule is a file that names the folder."""
    if entry.is_file() and (text := os.fsdecode(entry.read_bytes())).startswith("gitdir:"):
        entry = entry.parent / text.removeprefix("gitdir:").strip()
    return entry.resolve() if entry.is_dir() else None
