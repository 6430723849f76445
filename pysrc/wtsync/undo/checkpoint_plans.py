"""Plans the restore of a whole checkout to a checkpoint."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from wtsync.filesystem import exclude_paths, get_umask
from wtsync.git.runner import get_git_output, run_git
from wtsync.undo import comparison, head, modes
from wtsync.undo.inventory import Inventory
from wtsync.undo.plans import Plan
from wtsync.undo.scan import Scan, scan_checkout
from wtsync.undo.store import Head, Manifest, Snapshot, SnapshotFile


def plan_checkpoint_restore(checkpoint: Snapshot, root: Path, all_checkpoints: Sequence[Snapshot]) -> Plan:
    """Plan to restore the exact state of `checkpoint`. `all_checkpoints` are those of `root`, newest first."""
    manifest = checkpoint.read_manifest()
    old_head = checkpoint.head
    commit = old_head.commit and head.resolve_commit(root, old_head.commit)
    with modes.use_umask(manifest.umask):
        scan = scan_checkout(root)
        manifest = _add_unrecorded_modes(checkpoint, manifest, scan.state)
        directory_permissions = _find_changed_directory_modes(manifest, scan.state, commit)
    is_commit_pruned = commit != old_head.commit
    moved_names = [] if is_commit_pruned else comparison.list_names_between(root, commit, scan.head.commit)
    unrestorable = _find_inconsistent_git_paths(manifest, scan) | _find_renamed_skipped(checkpoint, manifest, scan)
    names = exclude_paths(_find_changed_names(manifest, scan, set(moved_names)), unrestorable)
    has_later_commits = _has_commits_after_last_turn(root, scan.head, old_head, all_checkpoints)
    restores_head = not has_later_commits and head.can_move_head(root, scan.head, old_head)
    return Plan(
        checkpoint,
        root,
        manifest,
        sorted(names),
        restores_head=restores_head,
        restores_operation=restores_head,
        has_moved_head=scan.head != old_head,
        skipped=sorted({*manifest.skipped, *scan.selection.skipped, *unrestorable} - names),
        permissions=directory_permissions,
    )


def _add_unrecorded_modes(checkpoint: Snapshot, manifest: Manifest, state: Inventory) -> Manifest:
    """Return `manifest` with the current modes that must stay, because `checkpoint` may not have read them."""
    kept_modes = {}
    for name, mode in state.tracked_modes.items():
        is_private = not mode & stat.S_IROTH
        is_executable = bool(mode & stat.S_IXOTH)
        # A manifest without a umask also omits the execute bits that differ from the index.
        if (is_private and checkpoint.record.kind != "prompt") or (is_executable and manifest.umask is None):
            kept_modes[name] = mode
    return manifest._replace(tracked_modes={**kept_modes, **manifest.tracked_modes})


def _find_changed_names(manifest: Manifest, scan: Scan, moved_names: set[str]) -> set[str]:
    """Return the files and submodules that differ from `manifest`. `moved_names` differ between the two commits."""
    state = scan.state
    # A checkpoint does not record which files of a submodule were unmodified.
    submodules = [*state.submodules, *(manifest.gitlinks or ())]
    names = exclude_paths(scan.selection.files, [*manifest.excluded, *submodules]) | state.tracked.keys()
    names.update(filter(state.stats.get_file_stat, _find_paths_with_other_modes(manifest, state)))
    names = exclude_paths((names - manifest.files.keys()) | moved_names, manifest.skipped)
    names.update(name for name, file in manifest.files.items() if not _is_unchanged(state, name, file))
    return names | comparison.find_changed_gitlinks(manifest, state)


def _find_changed_directory_modes(manifest: Manifest, state: Inventory, commit: str) -> dict[str, int]:
    """Return the permissions in `manifest` of each existing directory that now has other ones."""
    old_modes = dict(manifest.directory_modes)
    changed_paths = _find_paths_with_other_modes(manifest, state) - old_modes.keys()
    candidates = set(filter(state.stats.get_directory_stat, changed_paths))
    if candidates and commit:
        # At any other path, the checkpoint had a file or did not read the mode.
        tracked_directories = run_git(state.root, "ls-tree", "-rdz", "--name-only", commit).fields
        for name in candidates.intersection(tracked_directories).difference(manifest.gitlinks or ()):
            old_modes[name] = manifest.tracked_modes.get(name, modes.PERMISSION_BITS & ~get_umask())
    changed_modes = {}
    for name, mode in old_modes.items():
        stat_result = state.stats.get_directory_stat(name)
        if stat_result and (stat_result.st_mode ^ mode) & modes.PERMISSION_BITS:
            changed_modes[name] = mode
    return changed_modes


def _find_paths_with_other_modes(manifest: Manifest, state: Inventory) -> set[str]:
    return {name for name, _ in manifest.tracked_modes.items() ^ state.tracked_modes.items()}


def _find_inconsistent_git_paths(manifest: Manifest, scan: Scan) -> set[str]:
    """Return each nested .git directory that has a skipped file or was a file. A restore would corrupt it."""
    skipped = (*manifest.skipped, *scan.selection.skipped)
    git_paths = {f"{name.partition('/.git/')[0]}/.git" for name in skipped if "/.git/" in name}
    git_paths.update(name for name in manifest.files if name.endswith("/.git"))
    return set(filter(scan.state.stats.get_directory_stat, git_paths))


def _find_renamed_skipped(checkpoint: Snapshot, manifest: Manifest, scan: Scan) -> set[str]:
    """If a skipped path is gone, return the new files that are older than `checkpoint`, as a renamed file is."""
    state = scan.state
    if all(os.path.lexists(f"{state.root}/{name}") for name in manifest.skipped):
        return set()
    renamed = set()
    for name in set(scan.selection.files) - manifest.files.keys() - state.tracked.keys():
        stat_result = state.stats.get_file_stat(name)
        if stat_result and stat_result.st_mtime < checkpoint.record.created_at:
            renamed.add(name)
    return renamed


def _is_unchanged(state: Inventory, name: str, file: SnapshotFile) -> bool:
    """Return whether the content, mode and index entry of `name` are still those of `file`."""
    is_intended = name in state.tracked and state.tracked[name].is_intent_to_add
    if state.index.get(name, "") != file.index_entry or is_intended != file.is_intended:
        return False
    return comparison.has_same_content_and_mode(state.stats, name, file)


def _has_commits_after_last_turn(root: Path, current: Head, target: Head, all_checkpoints: Sequence[Snapshot]) -> bool:
    """Return whether moving HEAD to `target` could drop what the user committed or merged after the last turn ended."""
    if not all_checkpoints or not all_checkpoints[0].record.ended_at:
        return False
    if all(checkpoint.record.commit != current.commit for checkpoint in all_checkpoints):
        return True
    if target.branch in ("", current.branch):
        return False
    commit_time = get_git_output(root, "for-each-ref", "--format=%(committerdate:unix)", f"refs/heads/{target.branch}")
    return int((commit_time or "0").split()[0]) > all_checkpoints[0].record.ended_at
