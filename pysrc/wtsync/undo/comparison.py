"""Compares a checkout with the snapshot from before a command."""

import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.filesystem import exclude_paths
from wtsync.git.runner import run_git
from wtsync.git.stat_cache import StatCache
from wtsync.undo import head, inventory, limits, modes, stashes, store
from wtsync.undo.inventory import Inventory
from wtsync.undo.scopes import COMMITS, Scope
from wtsync.undo.store import Head, Manifest, Snapshot, SnapshotFile
from wtsync.undo.untracked import matches_name_pattern

# File timestamps come from a coarser clock than time.time().
_CLOCK_TOLERANCE_SECONDS = 0.05


class Difference(NamedTuple):
    changed: list[str]
    """The files in `lost` come first."""
    lost: list[str]
    """The files whose stored content or mode is gone."""
    discarded: list[str]
    """The files in `lost` that were deleted or reverted, rather than overwritten."""
    head: Head
    lost_stash_count: int = 0
    has_dropped_commits: bool = False

    def is_loss(self, snapshot: Snapshot) -> bool:
        is_watched_change = snapshot.record.is_watch and self.changed
        return bool(self.lost or self.lost_stash_count or self.has_dropped_commits or is_watched_change)

    def apply_to(self, snapshot: Snapshot) -> Snapshot:
        """Return `snapshot` with this difference as the result of its command. Nothing is written."""
        record = snapshot.record
        has_moved_head = self.head != snapshot.head
        # In a watched checkout, another session may have moved HEAD.
        restores_head = snapshot.covers_all_tracked_files and not record.is_watch
        return snapshot._replace(
            record=record._replace(
                changed=self.changed,
                discarded=self.discarded,
                has_moved_head=has_moved_head,
                end_head=self.head if restores_head else None,
            )
        )


def compare_with_snapshot(snapshot: Snapshot, root: Path) -> Difference:
    record = snapshot.record
    manifest = snapshot.read_manifest()
    old_head = snapshot.head
    if not (root / ".git").exists():
        names = sorted(manifest.files)
        return Difference(names, names, names, old_head)
    scopes = [Scope(*fields) for fields in record.scopes]
    state = Inventory(root, scopes)
    lost = []
    discarded = []
    changed = _find_changes_outside_manifest(snapshot, manifest, state)
    for name, file in sorted(manifest.files.items()):
        has_same_entry = state.index.get(name, "") == file.index_entry
        is_staged_content_lost = file.is_only_in_index and not has_same_entry
        is_reverted = name in state.index and name not in state.tracked
        if is_staged_content_lost or not has_same_content_and_mode(state.stats, name, file):
            lost.append(name)
            if is_staged_content_lost or is_reverted or not state.stats.get_file_stat(name):
                discarded.append(name)
        elif not has_same_entry:
            changed.add(name)
    new_head = Head(state.commit, state.branch)
    may_drop_commits = any(scope.risk == COMMITS for scope in scopes)
    return Difference(
        changed=[*lost, *sorted(changed)],
        lost=lost,
        discarded=discarded,
        head=new_head,
        lost_stash_count=len(stashes.list_missing_entries(root, record.stashes)),
        has_dropped_commits=may_drop_commits and head.has_dropped_commits(root, old_head, new_head),
    )


def compare_with_open_snapshot(snapshot: Snapshot, root: Path) -> Difference:
    """Compare `root` with a snapshot whose command reported no end, without the changes of later commits."""
    difference = compare_with_snapshot(snapshot, root)
    if difference.head == snapshot.head or head.is_moved_without_commit(root, snapshot.record.commit):
        return difference
    committed = set(list_names_between(root, snapshot.record.commit, difference.head.commit))
    return difference._replace(
        changed=[name for name in difference.changed if name not in committed],
        lost=[name for name in difference.lost if name not in committed],
        discarded=[name for name in difference.discarded if name not in committed],
        head=snapshot.head,
        has_dropped_commits=False,
    )


def has_same_content(stats: StatCache, name: str, file: SnapshotFile) -> bool:
    stat_result = stats.get_file_stat(name)
    if not stat_result:
        return not file.mode
    if stat.S_IFMT(stat_result.st_mode) != stat.S_IFMT(file.mode):
        return False
    # An unreadable file cannot be stored for a redo, so it must not be replaced.
    if stat_result.st_ctime_ns == file.ctime_ns or not limits.is_readable(f"{stats.root}/{name}"):
        return True
    return store.compute_digest(store.read_chunks(stats.root / name)) == file.content


def has_same_content_and_mode(stats: StatCache, name: str, file: SnapshotFile) -> bool:
    stat_result = stats.get_file_stat(name)
    if stat_result and stat_result.st_mode != file.mode and limits.is_readable(f"{stats.root}/{name}"):
        return False
    return has_same_content(stats, name, file)


def find_changed_gitlinks(manifest: Manifest, state: Inventory) -> set[str]:
    if manifest.gitlinks is None:
        return set()
    return {name for name, _ in manifest.gitlinks.items() ^ state.gitlinks.items()}


def list_names_between(root: Path, old_commit: str, new_commit: str, paths: Sequence[str] = ("",)) -> list[str]:
    """Return the files within `paths` that differ between two commits. An empty commit has no files."""
    if old_commit == new_commit:
        return []
    if not old_commit or not new_commit:
        return run_git(root, "ls-tree", "-rz", "--name-only", old_commit or new_commit).fields
    pathspecs = inventory.format_pathspecs(paths)
    return run_git(root, "diff-tree", "-r", "-z", "--name-only", old_commit, new_commit, *pathspecs).fields


def _find_changes_outside_manifest(snapshot: Snapshot, manifest: Manifest, state: Inventory) -> set[str]:
    names = {*state.tracked, *_find_new_files(snapshot, manifest, state), *_find_moved_with_head(snapshot, state)}
    for name, mode in manifest.tracked_modes.items():
        if state.stats.get_file_stat(name) and modes.read_permissions(state.stats, name) != mode:
            names.add(name)
    names |= find_changed_gitlinks(manifest, state)
    names -= manifest.files.keys()
    names -= _find_formerly_untracked(snapshot, state.stats, names)
    return exclude_paths(names, manifest.skipped)


def _find_moved_with_head(snapshot: Snapshot, state: Inventory) -> Iterator[str]:
    """Yield the files that changed because HEAD moved, within the scopes of `snapshot`, which contains no others."""
    if not snapshot.record.commit or not state.commit:
        return
    for query in state.queries:
        if query.classes.tracked:
            names = list_names_between(state.root, snapshot.record.commit, state.commit, query.paths)
            yield from (name for name in names if matches_name_pattern(name, query.name_pattern))


def _find_formerly_untracked(snapshot: Snapshot, stats: StatCache, names: set[str]) -> set[str]:
    """Return the `names` that the command only added to the index. An undo must not delete them."""
    older = {name for name in names if stats.get_file_stat(name) and not _is_newer(snapshot, stats, name)}
    if not older:
        return older
    return older.difference(list_names_between(stats.root, "", snapshot.record.commit))


def _find_new_files(snapshot: Snapshot, manifest: Manifest, state: Inventory) -> Iterator[str]:
    """Yield the untracked files created since `snapshot`. A file whose ignore rule was removed is not new."""
    walker = limits.create_walker(state)
    skipped = set(manifest.skipped)
    for entry in state.untracked:
        if entry.path in skipped:
            continue
        for name in walker.walk(entry):
            if not name.endswith("/") and name not in manifest.files and _is_newer(snapshot, state.stats, name):
                yield name


def _is_newer(snapshot: Snapshot, stats: StatCache, name: str) -> bool:
    return stats.is_changed_after(name, snapshot.record.created_at - _CLOCK_TOLERANCE_SECONDS)
