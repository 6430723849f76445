"""Moves a checkout's uncommitted changes into a new worktree, without using the stash.

The changes are copied first. Each is then reverted in the source only if the copy is identical, so a crash at any
point loses nothing.
"""

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

from wtsync import filesystem
from wtsync.dependencies import copying, includes
from wtsync.errors import UsageError, WtsyncError
from wtsync.git import working_tree
from wtsync.git.repository import Repo
from wtsync.git.runner import GitError, encode_fields, run_git
from wtsync.git.status import StatusEntry, list_changes
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.worktrees import inspection, registry
from wtsync.worktrees.registry import Worktree

# wtsync reads these from the main checkout, so changes to them stay there.
_CONFIGURATION_FILES = (PROJECT_SETTINGS_FILE, includes.INCLUDE_FILE)
_STAGING_DIRECTORY = ".wtsync-carry"


class CarryResult(NamedTuple):
    moved_paths: list[str]
    remaining_paths: list[str]
    """Nested repositories, and files that were edited after they were copied."""


def find_source_checkout(repo: Repo) -> Path:
    """Return the checkout that contains the current directory. Raise if its changes cannot be carried."""
    source = registry.find_containing_worktree(repo, repo.directory)
    if not source or source.kind == "custom":
        raise UsageError("--carry needs a checkout to take changes from")
    if operation := inspection.get_operation_in_progress(source):
        raise WtsyncError(f"{source.path} has a {operation} in progress", f"Finish or abort the {operation} first.")
    return source.path


def list_carriable_changes(repo: Repo, checkout: Path) -> list[StatusEntry]:
    excluded_paths = _CONFIGURATION_FILES if checkout == repo.source_checkout else ()
    return [change for change in list_changes(checkout) if change.path not in excluded_paths]


def list_uncarried_paths(repo: Repo) -> list[str]:
    """Return the paths that --carry would take from the current checkout, or none if git cannot list them."""
    source = registry.find_containing_worktree(repo, repo.directory)
    if not source or source.kind == "custom":
        return []
    try:
        return [change.path for change in list_carriable_changes(repo, source.path)]
    except GitError:
        return []


def copy_changes(repo: Repo, source: Path, worktree: Worktree) -> Worktree:
    """Reproduce the uncommitted changes of `source` in the files and the index of `worktree`."""
    assert worktree.record
    changes = list_carriable_changes(repo, source)
    if unmerged_paths := [change.path for change in changes if change.is_unmerged]:
        raise WtsyncError(f"{unmerged_paths[0]} has a conflict in {source}", "Resolve the conflict first.")
    changes = [change for change in changes if not change.is_repository]
    root = worktree.path
    for change in changes:
        working_tree.delete_file(root, change.path, preserved_directory=root)
    existing_paths = [change.path for change in changes if working_tree.is_file_or_symlink(source, change.path)]
    copying.copy_paths(source, root, existing_paths)
    working_tree.set_index_entries(root, {change.path: change.index_entry for change in changes if change.is_staged})
    working_tree.mark_intent_to_add(root, [change.path for change in changes if change.is_intent_to_add])
    # The changes may modify an input of the install, so a spare's install must be validated again.
    return worktree.save_record(worktree.record._replace(completed_steps=[]))


def finish_carry(repo: Repo, worktree: Worktree) -> tuple[Worktree, CarryResult]:
    """Revert, in the source checkout, each change that `worktree` has an identical copy of. This is idempotent."""
    assert worktree.record
    source = Path(worktree.record.carried_from)
    copies = {change.path: change for change in list_changes(worktree.path)}
    changes = list_carriable_changes(repo, source)
    copied = [change for change in changes if _is_copied(source, change, worktree.path, copies.get(change.path))]
    working_tree.set_index_entries(source, {change.path: change.head_entry for change in copied if change.is_tracked})
    moved_paths = _revert_if_still_equal(source, worktree.path, copied, preserved_directory=repo.directory)
    remaining_paths = sorted({change.path for change in changes}.difference(moved_paths))
    return worktree.save_record(worktree.record._replace(carried_from="")), CarryResult(moved_paths, remaining_paths)


def _is_copied(source: Path, change: StatusEntry, destination: Path, copy: StatusEntry | None) -> bool:
    if change.is_repository or change.is_unmerged:
        return False
    if change.is_staged and (not copy or copy.index_entry != change.index_entry):
        return False
    return _has_equal_file(source, destination, change.path)


def _revert_if_still_equal(
    source: Path, destination: Path, changes: list[StatusEntry], preserved_directory: Path
) -> list[str]:
    """Revert each of `changes` in `source` whose file equals that in `destination`, and return the reverted paths.

    An editor may save at any time. So git writes the committed files to a staging directory, and each file
    is compared again immediately before it is replaced.
    """
    staging_directory = source / _STAGING_DIRECTORY
    committed_paths = [change.path for change in changes if change.head_entry]
    reverted_paths = []
    try:
        filesystem.write_atomically(staging_directory / ".gitignore", b"*\n")
        prefix = f"--prefix={_STAGING_DIRECTORY}/files/"
        run_git(source, "checkout-index", "-fz", "--stdin", prefix, stdin=encode_fields(committed_paths))
        # Deletions come first, because a committed file may replace a directory.
        for change in sorted(changes, key=lambda change: bool(change.head_entry)):
            file = source / change.path
            signature = _read_stat_signature(file)
            if not _has_equal_file(source, destination, change.path) or _read_stat_signature(file) != signature:
                continue
            if not change.head_entry:
                working_tree.delete_file(source, change.path, preserved_directory)
            elif working_tree.is_path_available(source, change.path):
                file.parent.mkdir(parents=True, exist_ok=True)
                os.replace(staging_directory / "files" / change.path, file)
            reverted_paths.append(change.path)
    finally:
        filesystem.delete_tree(staging_directory)
    if committed_paths:
        run_git(source, "update-index", "-q", "--refresh", detached=True, check=False)
    return sorted(reverted_paths)


def _read_stat_signature(path: Path) -> tuple[int, int, int] | None:
    if not os.path.lexists(path):
        return None
    stat_result = path.lstat()
    return stat_result.st_ino, stat_result.st_size, stat_result.st_ctime_ns


def _has_equal_file(source: Path, destination: Path, path: str) -> bool:
    """Return whether `path` has the same type, mode and content in both checkouts, or is absent from both."""
    is_in_source = working_tree.is_file_or_symlink(source, path)
    is_in_destination = working_tree.is_file_or_symlink(destination, path)
    if not is_in_source or not is_in_destination:
        return is_in_source == is_in_destination
    original = source / path
    copy = destination / path
    if original.is_symlink() or copy.is_symlink():
        return original.is_symlink() and copy.is_symlink() and os.readlink(original) == os.readlink(copy)
    filecmp.clear_cache()
    return original.stat().st_mode == copy.stat().st_mode and filecmp.cmp(original, copy, shallow=False)
