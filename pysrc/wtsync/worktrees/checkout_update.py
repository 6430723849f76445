"""Updates a checkout and its branch to another commit, completely or not at all. No uncommitted file is overwritten."""

import os
import re
import shutil
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from wtsync import terminal
from wtsync.errors import WtsyncError
from wtsync.formatting import format_list, format_size
from wtsync.git import hooks
from wtsync.git.index import SUBMODULE_MODE
from wtsync.git.runner import GitProcess, encode_fields, encode_lines, get_git_output, run_git, start_git
from wtsync.git.status import STATUS_ARGUMENTS, parse_status
from wtsync.git.working_tree import is_file_or_symlink
from wtsync.worktrees.registry import Head

_FAST_FORWARD = ("merge", "-q", "--ff-only", "--no-verify-signatures", "--no-autostash", "--no-overwrite-ignore")
_SWITCH = ("switch", "-q", "--no-overwrite-ignore", "--no-recurse-submodules")
# Errors after which git leaves the working tree partly updated.
_PARTIAL_UPDATE = r"(?m)^(error|fatal): (.*smudge filter|unable to (write|create|unlink) (file|old)|cannot create dir)"
# `git diff-tree` would read the whole index, which takes longer than the comparison.
_NO_INDEX_ENV = {"GIT_INDEX_FILE": ""}
_MAX_PATHSPECS = 100
_BLOCK_BYTES = 4096
_MARGIN_BYTES = 1_000_000


class OverwriteError(WtsyncError):
    """An update would overwrite uncommitted files."""


class TreeChange(NamedTuple):
    path: str
    is_added: bool
    blob: str
    """Empty for a deletion or a submodule."""
    is_submodule: bool


def update_checkout(root: Path, head: Head, new_commit: str, should_run_hooks: bool = True) -> None:
    """Update the checkout at `root` from `head` to `new_commit`, which need not be a descendant."""
    changes = list_tree_changes(root, head.commit, new_commit)
    require_changes_applicable(root, changes)
    command = [] if should_run_hooks else hooks.build_disabling_options(root)
    # A symmetric range expands to its two commits, and to their merge bases with the prefix "^".
    current_commit, *revisions = run_git(root, "rev-parse", "HEAD", f"{head.commit}...{new_commit}", "--").lines
    if f"^{head.commit}" in revisions:
        command += _build_fast_forward_command(head.branch)
    elif current_commit != head.commit:
        raise WtsyncError("it got a new commit during the update", "Try again.")
    elif head.branch:
        command += [*_SWITCH, "-C", head.branch]
    else:
        command += [*_SWITCH, "--detach"]
    _run_update(root, changes, new_commit, *command)
    _update_submodules(root, changes)


def fast_forward_checkout(root: Path, branch: str, changes: list[TreeChange], new_commit: str) -> None:
    """Fast-forward the checkout at `root`. `changes` must have passed `require_changes_applicable`."""
    _run_update(root, changes, new_commit, *_build_fast_forward_command(branch))


def list_tree_changes(root: Path, old_commit: str, new_commit: str) -> list[TreeChange]:
    fields = run_git(root, "diff-tree", "-r", "-z", "--no-renames", old_commit, new_commit, env=_NO_INDEX_ENV).fields
    changes = []
    for details, path in zip(fields[0::2], fields[1::2], strict=True):
        _, mode, _, blob, kind = details.split()
        if kind == "D" or mode == SUBMODULE_MODE:
            blob = ""
        changes.append(TreeChange(path, is_added=kind == "A", blob=blob, is_submodule=mode == SUBMODULE_MODE))
    return changes


def require_changes_applicable(root: Path, changes: list[TreeChange], replaceable_paths: Collection[Path] = ()) -> str:
    """Raise if `changes` would overwrite uncommitted files other than `replaceable_paths`, or fill the disk.

    Return the commit that HEAD was at during that test.
    """
    status_process = _start_status(root, changes)
    required_bytes = _get_required_bytes(root, changes)
    status = parse_status(status_process.wait(), root)
    protected_changes = [change for change in changes if root / change.path not in replaceable_paths]
    _require_no_overwrite(root, protected_changes, set(status.changed_paths))
    _require_free_space(root, required_bytes)
    return status.commit


def _build_fast_forward_command(branch: str) -> list[str]:
    """Return a command that ignores the merge policy, which the caller has applied to the commits that it merged."""
    return ["-c", f"branch.{branch}.mergeOptions=", *_FAST_FORWARD]


def _start_status(root: Path, changes: list[TreeChange]) -> GitProcess:
    """Start reading the status of at least the paths in `changes`. With pathspecs, git scans no other file."""
    pathspecs = [change.path for change in changes] if len(changes) <= _MAX_PATHSPECS else []
    return start_git(root, "--literal-pathspecs", *STATUS_ARGUMENTS, "--", *pathspecs)


def _require_no_overwrite(root: Path, changes: list[TreeChange], uncommitted_paths: Collection[str]) -> None:
    deleted_paths = [root / change.path for change in changes if not change.is_added and not change.blob]
    deleted_files = set(map(_identify_file, deleted_paths))
    overwritten_paths = []
    for change in changes:
        already_exists = change.is_added and is_file_or_symlink(root, change.path)
        # On a case-insensitive file system, a file whose name changes only in case appears to occupy its new path.
        is_occupied = already_exists and _identify_file(root / change.path) not in deleted_files
        if is_occupied or change.path in uncommitted_paths:
            overwritten_paths.append(change.path)
    if overwritten_paths:
        message = f"it would overwrite uncommitted {format_list(overwritten_paths)} in {root}"
        raise OverwriteError(message, "Commit or move those files.")


def _identify_file(path: Path) -> tuple[str, int]:
    """Return a key that is equal for paths of one file that differ only in case or Unicode normalisation."""
    inode = path.lstat().st_ino if os.path.lexists(path) else 0
    return unicodedata.normalize("NFD", str(path)).casefold(), inode


def _get_required_bytes(root: Path, changes: list[TreeChange]) -> int:
    blobs = encode_lines(change.blob for change in changes if change.blob)
    sizes = run_git(root, "cat-file", "--batch-check=%(objectsize)", stdin=blobs).lines
    return sum(int(size) + _BLOCK_BYTES for size in sizes) + _MARGIN_BYTES


def _require_free_space(root: Path, required_bytes: int) -> None:
    free_bytes = shutil.disk_usage(root).free
    if required_bytes > free_bytes:
        amounts = f"need {format_size(required_bytes)}, have {format_size(free_bytes)}"
        raise WtsyncError(f"not enough free space in {root}: {amounts}", "Free some disk space.")


def _run_update(root: Path, changes: list[TreeChange], new_commit: str, *command: str) -> None:
    """Run the git `command` with `new_commit`, and roll `changes` back if git applies only some of them."""
    arguments = ("-c", "maintenance.auto=false", *command, new_commit)
    result = run_git(root, *arguments, env={"LANGUAGE": "C"}, detached=True, check=False)
    # `git switch` also fails if only the post-checkout hook does.
    if not result.exit_code or get_git_output(root, "rev-parse", "HEAD") == new_commit:
        return
    if re.search(_PARTIAL_UPDATE, result.stderr):
        _roll_back_changes(root, changes)
    raise WtsyncError(f"git could not update {root}: {result.stderr}")


def _roll_back_changes(root: Path, changes: list[TreeChange]) -> None:
    """Restore the paths in `changes` from the index. None of them had uncommitted content, so nothing is lost."""
    for change in changes:
        if change.is_added and is_file_or_symlink(root, change.path):
            (root / change.path).unlink()
    tracked_paths = encode_fields(change.path for change in changes if not change.is_added)
    run_git(root, "checkout-index", "-fuz", "--stdin", stdin=tracked_paths, detached=True, check=False)


def _update_submodules(root: Path, changes: list[TreeChange]) -> None:
    """Update the submodules in `changes`. A stale submodule looks modified, and a commit would then revert it."""
    paths = [change.path for change in changes if change.is_submodule and (root / change.path / ".git").exists()]
    if paths:
        command = ("--literal-pathspecs", "submodule", "update", "-q", "--recursive", "--", *paths)
        result = run_git(root, *command, check=False)
        if result.exit_code:
            terminal.print_warning(f"could not update the submodules in {root}: {result.error_summary}")
