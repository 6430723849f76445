"""Lists and looks up the repository's worktrees by reading their admin directories."""

import functools
import itertools
import os
import shlex
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple

from wtsync import filesystem, formatting, paths, storage
from wtsync.errors import WtsyncError
from wtsync.git import layout
from wtsync.git.repository import REGISTRY_LOCK_NAME, Repo
from wtsync.git.runner import run_git_batch
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.worktrees import names

# Files in an admin directory: the WorktreeRecord, the targets of the worktree's symlinks, and the InstallRecord.
RECORD_FILE = "wtsync.json"
LINKS_FILE = "wtsync-links"
INSTALL_FILE = "wtsync-install.json"

# Stored reasons for `git worktree lock`. Git writes the lock before any other file, so it survives every crash.
CREATING_LOCK_REASON = "wtsync is creating it"
SPARE_LOCK_REASON = "wtsync keeps it as a spare"
CHECK_LOCK_REASON = "wtsync runs a check in it"

# A command lists the worktrees several times, and parsing a path takes longer than reading a file.
_parse_path = functools.cache(Path)


class Worktree(NamedTuple):
    kind: Literal["main", "linked", "custom"]
    """A custom worktree was created by worktree.createHook, and need not be known to git."""
    path: Path
    admin_directory: Path
    record: WorktreeRecord | None = None
    """None if wtsync does not manage the worktree."""
    lock_reason: str | None = None

    @property
    def name(self) -> str:
        return self.record.name if self.record else self.path.name

    @property
    def is_hidden(self) -> bool:
        return self.lock_reason in (CREATING_LOCK_REASON, SPARE_LOCK_REASON, CHECK_LOCK_REASON)

    def contains_path(self, path: Path) -> bool:
        return path.parts[: len(self.path.parts)] == self.path.parts  # is_relative_to is ten times slower

    def save_record(self, record: WorktreeRecord) -> "Worktree":
        """Write `record`, and return a copy of this worktree that has it."""
        storage.write_record(self.admin_directory / RECORD_FILE, record)
        return self._replace(record=record)


class Head(NamedTuple):
    """`commit` is empty on an unborn branch, and `branch` is empty on a detached HEAD."""

    commit: str
    branch: str


def get_managed_path(repo: Repo, name: str) -> Path:
    """Return the path for a new worktree called `name`."""
    directory_name = names.get_directory_name(name)
    if directory_name.startswith("."):
        directory_name = f"+{directory_name}"  # no other name maps to a leading "+"
    return paths.create_worktrees_root() / repo.slug / directory_name


def list_managed_directories(repo: Repo) -> list[Path]:
    """Return each directory that may contain managed worktrees of `repo`."""
    return [root / repo.slug for root in paths.list_worktrees_roots()]


def get_custom_admin_directory(repo: Repo, name: str) -> Path:
    return repo.state_dir / "custom" / names.get_directory_name(name)


def lock_registry(repo: Repo) -> AbstractContextManager[bool]:
    """Lock the list of worktrees. Git does not, and a git command that reads a partly written entry fails."""
    return repo.acquire_lock(REGISTRY_LOCK_NAME)


def lock_name(repo: Repo, name: str, wait: bool = True) -> AbstractContextManager[bool]:
    """Lock the worktree name `name`. Names that differ only in case share a lock, since they collide on macOS."""
    return repo.acquire_lock(_get_name_lock(name), wait)


def get_provisioning_start(repo: Repo, worktree: Worktree) -> float:
    """Return when a running process began to provision `worktree`, or zero."""
    lock = _get_name_lock(worktree.name)
    if not worktree.record or worktree.record.is_ready or not repo.is_locked(lock):
        return 0
    return filesystem.get_mtime_ns(repo.get_lock_path(lock)) / 1e9


def _get_name_lock(name: str) -> str:
    return f"name-{names.get_directory_name(name).casefold()[:200]}"


def list_all_worktrees(repo: Repo) -> list[Worktree]:
    """Return every worktree, including spares and unfinished worktrees. The main checkout is first."""
    return _read_worktrees(repo, layout.list_admin_dirs(str(repo.git_dir)))


def list_visible_worktrees(repo: Repo) -> list[Worktree]:
    return [worktree for worktree in list_all_worktrees(repo) if not worktree.is_hidden]


def list_locked_worktrees(repo: Repo, reason: str) -> list[Worktree]:
    candidates = [admin for admin in layout.list_admin_dirs(str(repo.git_dir)) if _read_lock_reason(admin) == reason]
    return [worktree for worktree in _read_worktrees(repo, candidates) if worktree.lock_reason == reason]


def find_worktree_at(repo: Repo, path: Path) -> Worktree | None:
    """Read the worktree whose root is `path` from disk. It may be hidden."""
    admin_directories = layout.list_admin_dirs(str(repo.git_dir))
    candidates = [admin for admin in admin_directories if layout.read_checkout_path(admin) == str(path)]
    return next((worktree for worktree in _read_worktrees(repo, candidates) if worktree.path == path), None)


def find_managed_worktree(worktrees: list[Worktree], name: str) -> Worktree | None:
    for worktree in worktrees:
        if worktree.record and names.get_directory_name(worktree.name) == names.get_directory_name(name):
            return worktree
    return None


def find_containing_worktree(repo: Repo, directory: Path) -> Worktree | None:
    """Return the innermost visible worktree that contains `directory`."""
    real_path = directory.resolve()
    ancestors = (worktree for worktree in list_visible_worktrees(repo) if worktree.contains_path(real_path))
    return max(ancestors, key=lambda worktree: len(worktree.path.parts), default=None)


def find_worktree(repo: Repo, name: str) -> Worktree | None:
    """Look up `name` as a managed worktree's name, a directory name, a path and a branch, in that order."""
    worktrees = list_visible_worktrees(repo)
    if managed_worktree := find_managed_worktree(worktrees, name):
        return managed_worktree
    matches = [worktree for worktree in worktrees if worktree.path.name == name]
    if name and not matches:
        path = (repo.directory / name).resolve()
        matches = [worktree for worktree in worktrees if worktree.path == path]
    if name and not matches:
        matches = select_worktrees_on_branch(repo, worktrees, name)
    if len(matches) > 1:
        matching_paths = ", ".join(str(worktree.path) for worktree in matches)
        raise WtsyncError(f"several worktrees are called {name}: {matching_paths}", "Pass the path instead.")
    return next(iter(matches), None)


def require_worktree(repo: Repo, name: str) -> Worktree:
    if worktree := find_worktree(repo, name):
        return worktree
    raise WtsyncError(f"there is no worktree called {name!r}", "To list the worktrees, run: wtsync list")


def require_worktree_by_prefix(repo: Repo, prefix: str) -> Worktree:
    """Like `require_worktree`, but accept a unique `prefix` of a name. Not for commands that create or remove."""
    if exact_match := find_worktree(repo, prefix):
        return exact_match
    matches = [worktree for worktree in list_visible_worktrees(repo) if prefix and worktree.name.startswith(prefix)]
    if len(matches) > 1:
        matching_names = formatting.format_list([match.name for match in matches])
        raise WtsyncError(f"{prefix!r} is ambiguous: it matches {matching_names}", "Pass a longer prefix.")
    return matches[0] if matches else require_worktree(repo, prefix)


def select_worktrees_on_branch(repo: Repo, worktrees: list[Worktree], branch: str) -> list[Worktree]:
    if (repo.git_dir / "reftable").is_dir():
        branches = [head.branch for head in read_heads(worktrees)]
    else:
        lines = (layout.read_first_line(f"{worktree.admin_directory}/HEAD") for worktree in worktrees)
        branches = [line.partition("ref: refs/heads/")[2] for line in lines]
    return [worktree for worktree, head_branch in zip(worktrees, branches, strict=True) if head_branch == branch]


def find_checkout_of_branch(repo: Repo, branch: str) -> Path | None:
    """Return the path at which git has `branch` checked out, even if that is hidden, custom or deleted.

    If a separate git directory does not reveal its checkout, return that directory. The caller must hold the registry
    lock.
    """
    checkouts = _list_git_checkouts(repo, layout.list_admin_dirs(str(repo.git_dir)))
    if not repo.main_checkout and repo.get_boolean_config("core.bare") is False:
        checkouts.append(Worktree("main", _find_unrecorded_checkout(repo), repo.git_dir))
    return next((checkout.path for checkout in select_worktrees_on_branch(repo, checkouts, branch)), None)


def find_foreign_git_dir(worktree: Worktree) -> str:
    """Return the git directory of `worktree` if it is another repository's, as after the repository was copied."""
    admin_directory = worktree.admin_directory
    if worktree.kind == "custom" and worktree.record and worktree.record.git_dir:
        original = Path(worktree.record.git_dir, *admin_directory.parts[-3:])
        is_copy = original.exists() and not original.samefile(admin_directory)
        return worktree.record.git_dir if is_copy else ""
    if worktree.kind != "linked":
        return ""
    git_dir = layout.read_git_dir(str(worktree.path))
    is_same_repository = os.path.isdir(git_dir) and admin_directory.exists() and admin_directory.samefile(git_dir)
    return "" if is_same_repository else git_dir


def format_foreign_worktree_hint(worktree: Worktree, git_dir: str) -> str:
    if os.path.isdir(git_dir):
        admin_directory = shlex.quote(str(worktree.admin_directory))
        return f"Use it from that repository. To unregister it from this repository, delete {admin_directory}"
    return "If this repository was moved, run: git worktree repair"


def require_same_repository(worktree: Worktree) -> None:
    if git_dir := find_foreign_git_dir(worktree):
        raise WtsyncError(f"{worktree.path} belongs to {git_dir}", format_foreign_worktree_hint(worktree, git_dir))


def read_heads(worktrees: list[Worktree]) -> list[Head]:
    """Read the HEAD of each of `worktrees` from its admin directory, which works even if its files were deleted."""
    command = ("--git-dir=.", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    heads = []
    for result in run_git_batch([(worktree.admin_directory, *command) for worktree in worktrees], check=False):
        commit, ref = ("", "") if result.exit_code else result.lines
        heads.append(Head(commit, ref.partition("refs/heads/")[2]))
    return heads


def find_free_admin_directory(repo: Repo, name: str) -> Path:
    """Return an unused admin directory path. Like git, append a number to `name` if necessary."""
    candidates = (repo.git_dir / "worktrees" / f"{name}{number or ''}" for number in itertools.count())
    return next(path for path in candidates if not path.exists())


def _read_worktrees(repo: Repo, admin_directories: list[str]) -> list[Worktree]:
    """Return the main checkout, the linked worktrees with `admin_directories`, and all custom worktrees."""
    worktrees = [_add_stored_state(checkout) for checkout in _list_git_checkouts(repo, admin_directories)]
    for file in sorted(repo.state_dir.glob(f"custom/*/{RECORD_FILE}")):
        if record := storage.read_record(WorktreeRecord, file):
            worktrees = [worktree for worktree in worktrees if str(worktree.path) != record.path]
            worktrees.append(Worktree("custom", Path(record.path), file.parent, record))
    return worktrees


def _find_unrecorded_checkout(repo: Repo) -> Path:
    """Return the checkout of a separate git directory if that is the current checkout, and otherwise the directory."""
    checkout = repo.current_checkout
    return checkout if checkout and repo.git_dir.samefile(layout.read_git_dir(str(checkout))) else repo.git_dir


def _list_git_checkouts(repo: Repo, admin_directories: list[str]) -> list[Worktree]:
    """Return the main checkout and the linked worktrees with `admin_directories`, without their records and locks."""
    checkouts = [Worktree("main", repo.main_checkout, repo.git_dir)] if repo.main_checkout else []
    for directory in admin_directories:
        if path := layout.read_checkout_path(directory):
            checkouts.append(Worktree("linked", _parse_path(path), _parse_path(directory)))
    return checkouts


def _add_stored_state(checkout: Worktree) -> Worktree:
    if checkout.kind == "main":
        return checkout
    record = storage.read_record(WorktreeRecord, f"{checkout.admin_directory}/{RECORD_FILE}")
    return checkout._replace(record=record, lock_reason=_read_lock_reason(str(checkout.admin_directory)))


def _read_lock_reason(admin_directory: str) -> str | None:
    content = filesystem.read_bytes(f"{admin_directory}/locked")
    return None if content is None else os.fsdecode(content).rstrip("\r\n")
