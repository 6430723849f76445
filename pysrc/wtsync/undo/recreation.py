"""Recreates a worktree that a command has deleted, so that its snapshot can be restored."""

import json
from pathlib import Path

from wtsync import filesystem, storage
from wtsync.errors import WtsyncError
from wtsync.filesystem import JsonObject
from wtsync.git import branches, layout
from wtsync.git.repository import Repo
from wtsync.storage.snapshots import SnapshotRecord
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.worktrees import checkout, registry, slots
from wtsync.worktrees.registry import CREATING_LOCK_REASON, Worktree


def recreate_worktree(repo: Repo, record: SnapshotRecord) -> None:
    """Check out the worktree of `record` again, at its former path and commit."""
    path = Path(record.checkout)
    if not record.admin.startswith("worktrees/") or record.admin.count("/") > 1 or not record.commit:
        raise WtsyncError(f"the checkout {path} no longer exists", "Check it out again, and then run the undo there.")
    if path.exists() and any(path.iterdir()):
        raise WtsyncError(f"{path} is no longer a worktree, and is not empty", "Move it, and then retry.")
    if layout.read_checkout_path(str(repo.git_dir / record.admin)) == str(path):
        checkout.recreate_from_index(path, repo.git_dir / record.admin)
        return
    with registry.lock_registry(repo):
        worktree = _register_worktree(repo, path, record)
        if record.worktree_record:
            _restore_record(repo, worktree, record.worktree_record)
    checkout.check_out_commit(repo, path, record.commit)
    checkout.unlock_worktree(worktree)


def _register_worktree(repo: Repo, path: Path, record: SnapshotRecord) -> Worktree:
    """Register `path` on its former branch, or detached if that branch has moved or is checked out elsewhere."""
    is_branch_available = record.branch and not registry.find_checkout_of_branch(repo, record.branch)
    tip = branches.get_branch_tip(repo, record.branch) if is_branch_available else None
    if tip == record.commit:
        return checkout.register_worktree(repo, path, CREATING_LOCK_REASON, [], record.branch)
    options = ["--no-track", "-b", record.branch] if tip == "" else ["--detach"]
    return checkout.register_worktree(repo, path, CREATING_LOCK_REASON, [], record.commit, options)


def _restore_record(repo: Repo, worktree: Worktree, stored_record: JsonObject) -> None:
    """Give `worktree` its former record, with a free slot and with its provisioning steps pending."""
    record_file = worktree.admin_directory / registry.RECORD_FILE
    filesystem.write_atomically(record_file, json.dumps(stored_record).encode())
    if previous := storage.read_record(WorktreeRecord, record_file):
        worktree.save_record(previous._replace(slot=0))
        record = previous._replace(slot=slots.find_free_slot(repo, previous=previous), parent_session="", group="")
        worktree.save_record(record.mark_steps_pending("git hooks", "install", "links"))
