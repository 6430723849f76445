"""Reads and writes individual paths in a checkout and its index. Each `name` is relative to the checkout's root."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from wtsync import filesystem
from wtsync.git import layout
from wtsync.git.runner import encode_fields, get_git_output, run_git
from wtsync.git.stat_cache import StatCache

# With a sparse index, git would add a path next to the directory entry that already covers it.
_UPDATE_INDEX = ("-c", "index.sparse=false", "update-index", "-z")


def is_file_or_symlink(root: Path, name: str) -> bool:
    """Return whether `name` is a file or symlink, and none of its ancestors is a symlink."""
    return bool(StatCache(root).get_file_stat(name))


def is_path_available(root: Path, name: str) -> bool:
    return StatCache(root).is_path_available(name)


def find_conflicting_path(root: Path, name: str) -> str:
    """Return `name` if it exists, or else an ancestor that is a file or symlink, or else an empty string."""
    nearest = next(path for path in (root / name, *(root / name).parents) if os.path.lexists(path))
    if nearest == root / name or nearest.is_symlink() or not nearest.is_dir():
        return str(nearest.relative_to(root))
    return ""


def delete_file(root: Path, name: str, preserved_directory: Path) -> None:
    """Delete the file `name` and the ancestors that become empty, except `preserved_directory`."""
    path = root / name
    if is_file_or_symlink(root, name):
        path.unlink()
        filesystem.remove_empty_parents(path, preserved_directory if path.is_relative_to(preserved_directory) else root)


def check_out_files(root: Path, names: Iterable[str]) -> None:
    """Write `names` from the index, and skip each name whose path is not available."""
    if available_names := list(filter(StatCache(root).is_path_available, names)):
        run_git(root, "checkout-index", "-fuz", "--stdin", stdin=encode_fields(available_names), detached=True)


def set_index_entries(root: Path, entries: Mapping[str, str]) -> None:
    """Write `entries` to the index. An empty entry removes its path, and a conflict has one line for each stage."""
    removed_names = [name for name, entry in entries.items() if not entry or "\n" in entry]
    rows = []
    for name, entry in entries.items():
        rows += [f"{stage}\t{name}" for stage in entry.splitlines()]
    # Remove first, because a file may be replacing a directory.
    if removed_names:
        run_git(root, *_UPDATE_INDEX, "--force-remove", "--stdin", stdin=encode_fields(removed_names), detached=True)
    if rows:
        run_git(root, *_UPDATE_INDEX, "--index-info", stdin=encode_fields(rows), detached=True)


def mark_intent_to_add(root: Path, names: Sequence[str], env: Mapping[str, str] | None = None) -> None:
    if names:
        options = ("--intent-to-add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        run_git(root, "--literal-pathspecs", "add", *options, stdin=encode_fields(names), env=env, detached=True)


def mark_skip_worktree(root: Path, names: Collection[str]) -> None:
    if names:
        run_git(root, *_UPDATE_INDEX, "--skip-worktree", "--stdin", stdin=encode_fields(names), detached=True)


def find_outside_sparse_checkout(root: Path, names: set[str]) -> set[str]:
    """Return the `names` that do not exist, and that the patterns of a sparse checkout do not select."""
    patterns_file = f"{layout.read_git_dir(str(root))}/info/sparse-checkout"
    if not os.path.exists(patterns_file) or get_git_output(root, "config", "--bool", "core.sparseCheckout") != "true":
        return set()
    selected_names = run_git(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-from", patterns_file).fields
    return {name for name in names.difference(selected_names) if not os.path.lexists(root / name)}
