"""Writes the files, permissions and index entries of a plan to the checkout."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from wtsync.filesystem import exclude_paths, list_ancestor_directories
from wtsync.git import layout, working_tree
from wtsync.git.index import SUBMODULE_MODE
from wtsync.git.runner import encode_lines, run_git
from wtsync.git.stat_cache import StatCache
from wtsync.undo import head, modes, store
from wtsync.undo.inventory import Inventory
from wtsync.undo.plans import Plan
from wtsync.undo.store import SnapshotFile

# The name is constant, so that the next undo removes a file that a killed one left.
_TEMPORARY_NAME = ".wtsync-draft-undo"


def restore_files(plan: Plan, entries: Mapping[str, str], state: Inventory, current_directory: Path) -> list[str]:
    """Restore the files in `entries` and their index entries. Return the paths that could not be restored.

    `state` is the checkout's before the restore.
    """
    root = plan.root
    _set_permissions(root, {name: mode | stat.S_IRWXU for name, mode in _select_directory_permissions(plan).items()})
    blocked = _list_in_read_only_directories(root, entries)
    entries = {name: entry for name, entry in entries.items() if name not in blocked}
    stored = {name: file for name, file in plan.manifest.files.items() if name in entries}
    intended = [name for name, file in stored.items() if file.is_intended]
    _restore_staged_blobs(plan, stored.values())
    working_tree.set_index_entries(root, entries | dict.fromkeys(intended, ""))
    for name in list_files_to_delete(plan, entries):
        working_tree.delete_file(root, name, current_directory)
    blocked |= _write_files(plan, entries, state)
    _add_intents(root, [name for name in intended if working_tree.is_path_available(root, name)])
    file_permissions = {name: mode for name, mode in plan.permissions.items() if name not in entries}
    return sorted(blocked | _set_permissions(root, file_permissions | _select_directory_permissions(plan)))


def list_files_to_delete(plan: Plan, entries: Mapping[str, str]) -> list[str]:
    """Return the files in `entries` that did not exist, except those in directories that were not inspected."""
    files = plan.manifest.files
    new_names = [name for name, entry in entries.items() if not entry and name not in files]
    deleted_names = [name for name in entries if name in files and not files[name].mode]
    submodules = plan.manifest.gitlinks if plan.snapshot.is_checkpoint else None
    return [*exclude_paths(new_names, [*plan.manifest.excluded, *(submodules or ())]), *deleted_names]


def restore_operation(plan: Plan) -> None:
    digests = plan.manifest.operation_files
    head.restore_operation(plan.root, {name: _get_content_path(plan, digest) for name, digest in digests.items()})


def _select_directory_permissions(plan: Plan) -> dict[str, int]:
    stats = StatCache(plan.root)
    return {name: mode for name, mode in plan.permissions.items() if stats.get_directory_stat(name)}


def _list_in_read_only_directories(root: Path, names: Iterable[str]) -> set[str]:
    """Return the `names` whose nearest existing directory is not writable."""
    stats = StatCache(root)
    blocked = set()
    for name in names:
        directory = os.path.dirname(name)
        while directory and not stats.get_directory_stat(directory):
            directory = os.path.dirname(directory)
        if not os.access(f"{root}/{directory}", os.W_OK | os.X_OK):
            blocked.add(name)
    return blocked


def _write_files(plan: Plan, entries: Mapping[str, str], state: Inventory) -> set[str]:
    """Write the files in `entries`, once the index has them. Return those that could not be restored."""
    root = plan.root
    files = plan.manifest.files
    gitlinks = {name for name, entry in entries.items() if entry.startswith(SUBMODULE_MODE)}
    from_commit = {name for name, entry in entries.items() if entry and name not in files} - gitlinks
    from_store = {name for name in entries if name in files and files[name].mode}
    tracked_modes = plan.manifest.tracked_modes
    parent_modes = {name: tracked_modes[name] for name in list_ancestor_directories(from_commit) & tracked_modes.keys()}
    _restore_directories(root, {**parent_modes, **plan.manifest.directory_modes})
    blocked = {name for name in from_commit | from_store if not _clear_path(root, name)}
    blocked |= _write_committed_files(plan, from_commit - blocked, state)
    working_tree.check_out_files(root, gitlinks)  # a missing submodule gets an empty directory
    return blocked | _write_stored_files(plan, from_store - blocked)


def _write_committed_files(plan: Plan, names: set[str], state: Inventory) -> set[str]:
    """Write the files `names` from the index, and return those whose permissions could not be restored."""
    # Git reports a missing file as modified only if it was checked out.
    checked_out = {name for name, change in state.tracked.items() if change.is_modified}
    outside_names = working_tree.find_outside_sparse_checkout(plan.root, names - checked_out)
    working_tree.mark_skip_worktree(plan.root, outside_names)
    working_tree.check_out_files(plan.root, sorted(names - outside_names))
    tracked_modes = plan.manifest.tracked_modes
    return _set_permissions(plan.root, {name: tracked_modes[name] for name in tracked_modes.keys() & names})


def _write_stored_files(plan: Plan, names: set[str]) -> set[str]:
    """Write the files `names` from the store, and return those that could not be restored."""
    blocked = set()
    for name in names:
        try:
            _write_file(plan, name)
        except PermissionError:
            blocked.add(name)
    # A submodule's .git file makes every `git status` fail if its repository is gone.
    for name in names - blocked:
        if name.endswith("/.git") and not os.path.isdir(layout.read_git_dir(str((plan.root / name).parent))):
            (plan.root / name).unlink()
            blocked.add(name)
    return blocked


def _restore_staged_blobs(plan: Plan, files: Iterable[SnapshotFile]) -> None:
    paths = [str(_get_content_path(plan, file.staged_content)) for file in files if file.staged_content]
    if paths:
        run_git(plan.root, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=encode_lines(paths))


def _clear_path(root: Path, name: str) -> bool:
    """Remove an empty directory at `name`, and return whether a file can be written there."""
    if StatCache(root).get_directory_stat(name):
        with contextlib.suppress(OSError):
            (root / name).rmdir()
    return working_tree.is_path_available(root, name)


def _set_permissions(root: Path, permissions: Mapping[str, int]) -> set[str]:
    """Apply `permissions` to the files and directories that exist. Return those that another user owns."""
    stats = StatCache(root)
    blocked = set()
    for name in sorted(permissions, reverse=True):  # a directory's new permissions may deny access to its files
        if modes.read_permissions(stats, name) in (None, permissions[name]):
            continue
        special_bits = stat.S_IMODE((root / name).stat().st_mode) & ~modes.PERMISSION_BITS
        try:
            (root / name).chmod(special_bits | permissions[name])
        except PermissionError:
            blocked.add(name)
    return blocked


def _add_intents(root: Path, names: Sequence[str]) -> None:
    """Run `git add -N` on `names`. It requires a file, so each deleted one is created temporarily."""
    deleted_names = [name for name in names if not os.path.lexists(root / name)]
    for name in deleted_names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    working_tree.mark_intent_to_add(root, names)
    for name in deleted_names:
        working_tree.delete_file(root, name, preserved_directory=root)


def _restore_directories(root: Path, directory_modes: Mapping[str, int]) -> None:
    """Create the missing directories. The permissions of an existing one are only narrowed."""
    for name, recorded_mode in sorted(directory_modes.items()):
        path = root / name
        mode = recorded_mode | stat.S_IRWXU
        if not os.path.lexists(path) and working_tree.is_path_available(root, name):
            path.mkdir(mode, parents=True)
            path.chmod(mode)
        elif path.is_dir() and path.resolve() == path and path.stat().st_mode & 0o777 & ~mode:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & mode)


def _write_file(plan: Plan, name: str) -> None:
    """Replace `name` atomically with its stored content, and never write through a symlink."""
    path = plan.root / name
    file = plan.manifest.files[name]
    content_path = _get_content_path(plan, file.content)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(_TEMPORARY_NAME)
    temporary_path.unlink(missing_ok=True)
    try:
        if stat.S_ISLNK(file.mode):
            os.symlink(content_path.read_bytes(), temporary_path)
        else:
            temporary_path.touch(mode=0o600)
            shutil.copyfile(content_path, temporary_path)
            temporary_path.chmod(stat.S_IMODE(file.mode))
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _get_content_path(plan: Plan, digest: str) -> Path:
    path = store.find_content(plan.snapshot.store_directory, digest)
    if not path:
        raise FileNotFoundError(f"the content {digest} of the snapshot {plan.snapshot.record.id} was evicted")
    return path
