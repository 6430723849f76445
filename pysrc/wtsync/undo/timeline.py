"""Finds the snapshots and checkpoints that can be restored from a checkout."""

import functools
from collections.abc import Iterator
from pathlib import Path

from wtsync.errors import UsageError, WtsyncError
from wtsync.git import layout
from wtsync.git.stat_cache import StatCache
from wtsync.trash import entry
from wtsync.undo import capture, checkpoints, comparison, scopes, store
from wtsync.undo.store import Snapshot


class Timeline:
    """The unexpired snapshots of a repository, as seen from the checkout that contains `directory`."""

    def __init__(self, directory: Path) -> None:
        self.root = find_checkout(directory)
        self.git_dir = scopes.get_superproject_git_dir(self.root)
        snapshots = store.list_snapshots(store.get_store_directory(self.git_dir))
        self._snapshots = [snapshot for snapshot in snapshots if not snapshot.is_expired]
        self._worktree_record = capture.read_worktree_record(self.root)
        self._locate_checkout = functools.cache(self._locate_checkout_uncached)

    def get_checkout(self, snapshot: Snapshot) -> Path:
        """Return the current path of the snapshot's checkout. The repository may have moved."""
        record = snapshot.record
        return self._locate_checkout(record.checkout, record.admin, record.git_dir_inode)

    def list_checkpoints(self) -> list[Snapshot]:
        """Return the checkpoints of this checkout, newest first."""
        return [snapshot for snapshot in self._snapshots if snapshot.is_checkpoint and self._is_own(snapshot)]

    def list_commands(self) -> list[Snapshot]:
        """Return the snapshots before commands that changed this checkout or ran in it, newest first."""
        commands = []
        for snapshot in self._snapshots:
            if snapshot.is_checkpoint:
                continue
            is_related = self._is_own(snapshot) or self._is_caller(snapshot) or self._is_orphaned(snapshot)
            if is_related and self._can_restore(snapshot):
                commands.append(snapshot)
        return commands

    def list_restorable(self) -> list[Snapshot]:
        """Return the entries of `undo --list`, newest first."""
        commands = filter(self._may_have_run, self.list_commands())
        snapshots = [*commands, *self._list_useful_checkpoints(), *self._list_checkpoints_of_deleted_worktrees()]
        return sorted(snapshots, key=lambda snapshot: snapshot.record.created_at, reverse=True)

    def find_by_id(self, snapshot_id: str) -> Snapshot:
        for snapshot in self._snapshots:
            if snapshot.record.id != snapshot_id:
                continue
            if not self._can_restore(snapshot):
                raise WtsyncError(f"{snapshot_id} is a snapshot of {snapshot.record.checkout}", "Run the undo there.")
            return snapshot
        raise WtsyncError(f"there is no snapshot {snapshot_id!r}", "To see the snapshots, run: wtsync undo --list")

    def _may_have_run(self, snapshot: Snapshot) -> bool:
        """Return whether the command of `snapshot` was seen to end, or some of the stored content is lost."""
        if snapshot.record.changed is not None:
            return True
        return comparison.compare_with_snapshot(snapshot, self.get_checkout(snapshot)).is_loss(snapshot)

    def _list_useful_checkpoints(self) -> list[Snapshot]:
        """Return this checkout's checkpoints, without the last turn's end if none of its content is lost."""
        own_checkpoints = self.list_checkpoints()
        if not own_checkpoints:
            return []
        latest, *earlier = own_checkpoints
        files = latest.read_manifest().files
        stats = StatCache(self.root)
        lost = [name for name, file in files.items() if not comparison.has_same_content(stats, name, file)]
        if latest.record.kind == "turn end" and not lost:
            return earlier
        return [latest._replace(record=latest.record._replace(changed=lost)), *earlier]

    def _list_checkpoints_of_deleted_worktrees(self) -> Iterator[Snapshot]:
        """Yield the latest checkpoint of each worktree that is gone, unless the trash has that worktree."""
        by_checkout: dict[str, Snapshot] = {}
        for snapshot in self._snapshots:
            if snapshot.is_checkpoint:
                by_checkout.setdefault(snapshot.record.checkout, snapshot)
        orphans = [latest for latest in by_checkout.values() if not self._is_own(latest) and self._is_orphaned(latest)]
        trashed_paths = {entry.record.path for entry in entry.list_all_entries()} if orphans else set()
        for latest in orphans:
            if latest.record.checkout not in trashed_paths:
                yield latest

    def _is_own(self, snapshot: Snapshot) -> bool:
        is_same_path = self.get_checkout(snapshot) == self.root
        return is_same_path and checkpoints.is_of_worktree(snapshot.record, self._worktree_record)

    def _is_caller(self, snapshot: Snapshot) -> bool:
        """Return whether the command of `snapshot` ran in this checkout and changed another."""
        return snapshot.record.caller_checkout == str(self.root) != snapshot.record.checkout

    def _is_orphaned(self, snapshot: Snapshot) -> bool:
        """Return whether this is the main checkout, and the one in which `snapshot` was made no longer exists."""
        return (self.root / ".git").is_dir() and not Path(snapshot.record.caller_checkout).exists()

    def _can_restore(self, snapshot: Snapshot) -> bool:
        """Return False if restoring `snapshot` would write to another worktree, which would bypass the guard."""
        checkout = self.get_checkout(snapshot)
        is_submodule = checkout.is_relative_to(self.root) and "modules" in Path(snapshot.record.admin).parts
        return checkout == self.root or is_submodule or not (checkout / ".git").exists()

    def _locate_checkout_uncached(self, recorded_path: str, admin: str, git_dir_inode: int) -> Path:
        is_in_main_checkout = Path(layout.read_git_dir(str(self.root))).resolve() == self.git_dir
        may_have_moved_to_root = git_dir_inode == self.git_dir.stat().st_ino or not Path(recorded_path).exists()
        if admin == "." and is_in_main_checkout and may_have_moved_to_root:
            return self.root
        return Path(recorded_path)


def find_checkout(directory: Path) -> Path:
    root = layout.find_checkout_root(str(directory))
    if not root:
        raise UsageError(f"{directory} is not in a checkout")
    return Path(root)
