"""Takes a snapshot before a destructive command, and records afterwards what the command changed."""

import fnmatch
import os
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from wtsync.git.status import StatusEntry
from wtsync.undo import capture, checkpoints, comparison, limits, stashes, store
from wtsync.undo.comparison import Difference
from wtsync.undo.inventory import Inventory
from wtsync.undo.limits import Selection
from wtsync.undo.scopes import COMMITS, CommandContext, Scope
from wtsync.undo.store import Manifest, Snapshot


def create_snapshots(context: CommandContext, root: Path, requested_scopes: Sequence[Scope]) -> Iterator[Snapshot]:
    """Yield a snapshot for `root` and for each submodule that has work at risk. Raise if one cannot be stored."""
    stash_entries = stashes.select_stash_entries(root, requested_scopes)
    is_whole_checkout = any(not scope.path for scope in requested_scopes)
    previous = _read_manifest_of_turn(context, root) if is_whole_checkout else None
    state = _take_inventory(root, requested_scopes, previous.mode_candidates if previous else None)
    scopes = state.scopes
    selection = limits.select_for_command(state)
    only_unstages = all(scope.risk == "staged" for scope in scopes)
    if only_unstages and not any(map(_is_only_in_index, state.tracked.values())):
        selection = Selection()
        scopes = []
    may_drop_commits = any(scope.risk == COMMITS for scope in scopes)
    if selection.files or stash_entries or may_drop_commits or context.is_watch:
        snapshot = capture.start_snapshot(context, state)
        manifest = capture.store_files(snapshot.store_directory, state, selection, previous or Manifest())
        stashes.back_up_commits(root, [commit for commit, _ in stash_entries], snapshot.directory)
        record = snapshot.record._replace(scopes=scopes, stashes=stash_entries)
        yield capture.finish_snapshot(snapshot._replace(record=record), manifest)
    for name in dict.fromkeys(state.submodules):
        if not only_unstages and (root / name / ".git").exists():
            yield from create_snapshots(context, root / name, [Scope("tracked", "")])


def finalize_snapshot(snapshot: Snapshot, may_still_run: bool) -> Difference | None:
    """Record what the command changed. If it lost nothing, delete `snapshot` and return None.

    If `may_still_run` is true, the record stays open, and `undo` compares it with the checkout.
    """
    root = Path(snapshot.record.checkout)
    snapshot = _add_edits_before_approval(snapshot, root)
    if may_still_run:
        snapshot = snapshot.write_record(snapshot.record._replace(is_in_background=True))
    difference = comparison.compare_with_snapshot(snapshot, root)
    if not difference.is_loss(snapshot):
        if not may_still_run:
            store.delete_snapshot(snapshot.directory)
        return None
    if difference.has_dropped_commits:
        stashes.back_up_commits(root, [snapshot.record.commit], snapshot.directory)
    if not may_still_run:
        snapshot.write_record(difference.apply_to(snapshot).record._replace(ended_at=time.time()))
    return difference


def _add_edits_before_approval(snapshot: Snapshot, root: Path) -> Snapshot:
    """Update `snapshot`, which precedes the permission prompt, from the checkpoint that was taken at the approval."""
    checkpoint = store.find_latest_checkpoint(snapshot.store_directory, root)
    record = snapshot.record
    if not checkpoint or checkpoint.record.kind != "approval" or checkpoint.record.created_at < record.created_at:
        return snapshot
    manifest = snapshot.read_manifest()
    scopes = [Scope(*fields) for fields in record.scopes]
    files = dict(manifest.files)
    for name, file in checkpoint.read_manifest().files.items():
        if any(_is_in_scope(name, scope) for scope in scopes):
            files[name] = file
    snapshot.write_manifest(manifest._replace(files=files))
    return snapshot.write_record(record._replace(commit=checkpoint.record.commit, branch=checkpoint.record.branch))


def _is_in_scope(name: str, scope: Scope) -> bool:
    return not scope.path or f"{name}/".startswith(f"{scope.path}/") or fnmatch.fnmatchcase(name, scope.path)


def _read_manifest_of_turn(context: CommandContext, root: Path) -> Manifest | None:
    """Return the manifest of the latest checkpoint of `root`, if it is from the turn in which the command runs."""
    checkpoint, manifest = checkpoints.read_latest_checkpoint(store.get_store_directory(context.git_dir), root)
    if checkpoint and checkpoint.record.session == context.session and not checkpoint.record.ended_at:
        return manifest
    return None


def _take_inventory(root: Path, scopes: Sequence[Scope], mode_candidates: Collection[str] | None) -> Inventory:
    """Return the inventory of `scopes`, with the ignored files if a reset may remove their rule before `git clean`."""
    state = Inventory(root, scopes, reads_modes=True, mode_candidates=mode_candidates)
    untracked_scopes = [scope for scope in state.scopes if scope.risk in ("untracked", "untracked files")]
    if not untracked_scopes or not any(os.path.basename(name) == ".gitignore" for name in state.tracked):
        return state
    ignored_scopes = [scope._replace(risk=scope.risk.replace("untracked", "ignored")) for scope in untracked_scopes]
    return Inventory(root, [*state.scopes, *ignored_scopes], reads_modes=True, mode_candidates=mode_candidates)


def _is_only_in_index(change: StatusEntry) -> bool:
    return change.is_staged and bool(change.index_entry) and change.is_modified
