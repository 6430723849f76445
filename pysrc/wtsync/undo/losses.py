"""Finds the uncommitted content of a checkpoint that its turn has lost."""

import time
from pathlib import Path

from wtsync.filesystem import exclude_paths
from wtsync.undo import comparison, head, store, turns
from wtsync.undo.inventory import Inventory
from wtsync.undo.scan import Scan
from wtsync.undo.store import Manifest, Snapshot, SnapshotFile


def add_losses(checkpoint: Snapshot, manifest: Manifest, scan: Scan, active_session: str | None) -> Snapshot:
    """Return `checkpoint` with the uncommitted content that its turn has lost since. Nothing is written.

    `manifest` is the checkpoint's. `active_session` is None unless the caller is a hook within that session's turn.
    """
    record = checkpoint.record
    root = scan.state.root
    stats = scan.state.stats
    session = active_session or record.session
    turn = turns.get_current_turn(session)
    is_active = active_session and not turn.has_pending_call()
    # A file that was overwritten after this time is the user's edit, and no loss.
    active_until = time.time() if is_active else turns.find_last_activity(root, session)
    if record.ended_at > active_until:
        return checkpoint._replace(record=record._replace(changed=[]))
    has_dropped_commits = head.has_dropped_commits(root, checkpoint.head, scan.head)
    committed = set() if has_dropped_commits else _list_committed_names(checkpoint, scan)
    reverted = exclude_paths(manifest.files.keys() - scan.selection.files - committed, scan.selection.skipped)
    discarded = []
    overwritten = []
    for name, file in manifest.files.items():
        if _is_in_existing_git_directory(root, name):
            continue
        if file.is_only_in_index and scan.state.get_index_entry(name) != file.index_entry and name not in committed:
            discarded.append(name)
        elif comparison.has_same_content(stats, name, file):
            continue
        elif not stats.get_file_stat(name) or name in reverted:
            discarded.append(name)
        elif _is_overwritten(checkpoint, root / name, file):
            overwritten.append(name)
    later_edits = {name for name in overwritten if stats.is_changed_after(name, active_until)}
    is_interrupted = not active_session and turn.has_pending_call() and not turn.is_awaiting_approval(time.time())
    record = record._replace(
        changed=discarded + [name for name in overwritten if name not in later_edits],
        discarded=discarded,
        unattributed=sorted(later_edits) if is_interrupted else [],
        has_moved_head=has_dropped_commits,
    )
    return checkpoint._replace(record=record)


def drop_recovered_files(checkpoint: Snapshot, scan: Scan) -> Snapshot:
    """Return `checkpoint` without the lost files that have their content again, as after `git stash pop`."""
    record = checkpoint.record
    if not record.changed:
        return checkpoint
    files = checkpoint.read_manifest().files
    recovered = {name for name in record.changed if _has_content(checkpoint, scan.state, name, files[name])}
    changed = [name for name in record.changed if name not in recovered]
    discarded = [name for name in record.discarded if name not in recovered]
    return checkpoint._replace(record=record._replace(changed=changed, discarded=discarded))


def _has_content(checkpoint: Snapshot, state: Inventory, name: str, file: SnapshotFile) -> bool:
    """Return whether `name` has the content of `file`, perhaps with an uncommitted addition at its end."""
    if file.staged_content or not file.mode or not state.stats.get_file_stat(name):
        return False
    if comparison.has_same_content(state.stats, name, file):
        return True
    is_uncommitted = name in state.tracked or name not in state.index
    return is_uncommitted and not _is_overwritten(checkpoint, state.root / name, file)


def _list_committed_names(checkpoint: Snapshot, scan: Scan) -> set[str]:
    """Return the files that differ between the commits of `checkpoint` and `scan`."""
    root = scan.state.root
    commit = checkpoint.record.commit
    if commit != scan.head.commit and commit and not head.resolve_commit(root, commit):
        return set()
    return set(comparison.list_names_between(root, commit, scan.head.commit))


def _is_in_existing_git_directory(root: Path, name: str) -> bool:
    """Return whether `name` is within the .git of a nested clone, where a change such as a commit's is no loss."""
    clone, separator, _ = f"{name}/".partition("/.git/")
    return bool(separator) and (root / clone / ".git").is_dir()


def _is_overwritten(checkpoint: Snapshot, path: Path, file: SnapshotFile) -> bool:
    """For a `path` that differs from `file`: return False if it was only created or appended to, as a log is."""
    content_path = store.find_content(checkpoint.store_directory, file.content) if file.mode else None
    if not content_path or path.is_symlink():
        return bool(file.mode)
    old_content = content_path.read_bytes()
    with path.open("rb") as stream:
        return stream.read(len(old_content)) != old_content
