"""Records a whole checkout during an agent's turn, and what was lost since the previous checkpoint."""

import contextlib
import time
from pathlib import Path

from wtsync.errors import UsageError
from wtsync.storage.snapshots import CheckpointKind, SnapshotRecord
from wtsync.undo import capture, losses, scopes, store, turns
from wtsync.undo.scan import scan_checkout
from wtsync.undo.scopes import CommandContext
from wtsync.undo.store import Manifest, Snapshot

_MAX_IDLE_SECONDS = 600


def create_checkpoint(root: Path, kind: CheckpointKind, session: str) -> None:
    """Record the checkout at `root` or, if it is unchanged, update the previous checkpoint's record.

    The caller holds `store.lock_checkout`.
    """
    context = CommandContext(scopes.get_superproject_git_dir(root), str(root), session, agent="", program="")
    store_directory = store.get_store_directory(context.git_dir)
    previous, previous_manifest = read_latest_checkpoint(store_directory, root)
    # The agent waits for every checkpoint but the prompt's, so only that one reads the mode of every tracked file.
    scan = scan_checkout(root, previous_manifest.mode_candidates if previous and kind != "prompt" else None)
    checkpoint = capture.start_snapshot(context, scan.state)
    record = checkpoint.record._replace(kind=kind, ended_at=time.time() if kind == "turn end" else 0)
    manifest = capture.store_files(store_directory, scan.state, scan.selection, previous_manifest)
    if previous and previous.head == scan.head and _strip_ctimes(manifest) == _strip_ctimes(previous_manifest):
        if manifest != previous_manifest:
            previous.write_manifest(manifest)
        _reuse_checkpoint(previous, record)
        return
    store.set_latest_checkpoint(capture.finish_snapshot(checkpoint._replace(record=record), manifest), root)
    if previous:
        active_session = None if kind == "prompt" else session
        previous.write_record(losses.add_losses(previous, previous_manifest, scan, active_session).record)


def read_latest_checkpoint(store_directory: Path, root: Path) -> tuple[Snapshot | None, Manifest]:
    """Return the latest checkpoint of `root` and its manifest, or None and an empty manifest if it is unusable."""
    latest = store.find_latest_checkpoint(store_directory, root)
    if latest and not latest.is_expired and is_of_worktree(latest.record, capture.read_worktree_record(root)):
        with contextlib.suppress(UsageError):  # a damaged manifest must not prevent new checkpoints
            return latest, latest.read_manifest()
    return None, Manifest()


def is_in_other_turn(root: Path, session: str) -> bool:
    """Return whether a session other than `session` is in the middle of a turn in the checkout at `root`."""
    latest = store.find_latest_checkpoint(store.get_store_directory(scopes.get_superproject_git_dir(root)), root)
    if not latest or latest.record.session == session or latest.record.ended_at:
        return False
    last_tool_end = turns.get_current_turn(latest.record.session).get_last_tool_end()
    return time.time() - max(latest.record.created_at, last_tool_end) < _MAX_IDLE_SECONDS


def is_of_worktree(record: SnapshotRecord, worktree_record: dict[str, object] | None) -> bool:
    """Return False if `record` is from an earlier worktree that had the same path."""
    if not record.worktree_record or not worktree_record:
        return True
    return record.worktree_record.get("created") == worktree_record.get("created")


def _reuse_checkpoint(checkpoint: Snapshot, new_record: SnapshotRecord) -> None:
    """Update the record of `checkpoint` to represent `new_record` too, which has the same state."""
    record = checkpoint.record
    if new_record.kind == "prompt":
        unchanged_since = record.unchanged_since or (record.created_at if record.kind == "prompt" else record.ended_at)
        record = record._replace(kind="prompt", created_at=new_record.created_at, unchanged_since=unchanged_since)
        checkpoint.write_record(record._replace(session=new_record.session, ended_at=0))
    elif new_record.kind == "turn end":
        kind: CheckpointKind = "prompt" if record.kind == "prompt" else "turn end"
        checkpoint.write_record(record._replace(kind=kind, ended_at=new_record.ended_at))


def _strip_ctimes(manifest: Manifest) -> Manifest:
    return manifest._replace(files={name: file._replace(ctime_ns=0) for name, file in manifest.files.items()})
