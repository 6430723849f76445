"""Decides which files, and which HEAD, an undo changes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.errors import WtsyncError
from wtsync.filesystem import exclude_paths, list_ancestor_directories
from wtsync.undo import comparison, head
from wtsync.undo.store import Head, Manifest, Snapshot


class Plan(NamedTuple):
    snapshot: Snapshot
    root: Path
    manifest: Manifest
    names: list[str]
    """The files to restore. One that `manifest` does not list gets its state in the snapshot's commit."""
    restores_head: bool = False
    restores_operation: bool = False
    restores_stashes: bool = False
    has_moved_head: bool = False
    """HEAD has moved since the snapshot, in a way that the user should know about."""
    deletion_cutoff_time: float | None = None
    """Uncommitted files that were modified after this time are kept, unless they conflict with a restored file."""
    skipped: Sequence[str] = ()
    """Paths that are left alone, because they are too large for a snapshot."""
    permissions: Mapping[str, int] = {}
    """The permissions to set on existing directories, and on files that keep their content."""


def plan_command_undo(snapshot: Snapshot, root: Path, keeps_new_files: bool) -> Plan:
    """Plan to undo the command of `snapshot`. If `keeps_new_files` is true, its new files stay."""
    if snapshot.record.changed is None:
        snapshot = comparison.compare_with_open_snapshot(snapshot, root).apply_to(snapshot)
        keeps_new_files = True
    record = snapshot.record
    manifest = snapshot.read_manifest()
    old_head = snapshot.head
    current_head = head.read_head(root)
    is_undo = snapshot.is_of_undo
    # HEAD is already at old_head if an earlier undo was interrupted.
    restores_head = record.end_head is not None and current_head in (Head(*record.end_head), old_head)
    restores_head = restores_head and head.can_move_head(root, current_head, old_head)
    return Plan(
        snapshot,
        root,
        manifest,
        list(record.changed or ()),
        restores_head=restores_head,
        restores_operation=restores_head and (is_undo or bool(manifest.operation_files)),
        restores_stashes=True,
        has_moved_head=record.has_moved_head and current_head != old_head,
        deletion_cutoff_time=0 if keeps_new_files and not is_undo else record.ended_at or None,
        permissions=_select_directory_modes(manifest, record.changed or ()) if is_undo else {},
    )


def limit_to_paths(plan: Plan, paths: Sequence[str]) -> Plan:
    """Return a plan that restores only the files within `paths`, and neither HEAD nor the stash."""
    names = plan.names
    if "" not in paths:
        outside = exclude_paths(names, paths)
        names = [name for name in names if name not in outside]
    return select_files(plan, names)._replace(skipped=())


def add_stored_files(plan: Plan, source: Manifest, names: Sequence[str]) -> Plan:
    """Return a plan that also restores `names`, which are files of `source`."""
    files = {**plan.manifest.files, **{name: source.files[name] for name in names}}
    parent_modes = _select_directory_modes(source, list_ancestor_directories(names))
    directory_modes = {**plan.manifest.directory_modes, **parent_modes}
    manifest = plan.manifest._replace(files=files, directory_modes=directory_modes)
    return plan._replace(manifest=manifest, names=list(dict.fromkeys([*plan.names, *names])))


def combine_plans(plan: Plan, other: Plan) -> Plan:
    """Return a plan that restores the files of both. Raise WtsyncError if it would need the files of two commits."""
    stored_names = [name for name in other.names if name in other.manifest.files]
    committed_names = [name for name in other.names if name not in other.manifest.files]
    has_other_commit = other.snapshot.head != plan.snapshot.head
    has_other_version = not plan.manifest.files.keys().isdisjoint(committed_names)
    if committed_names and (has_other_commit or has_other_version):
        message = f"{committed_names[0]} and {plan.names[0]} were lost in different states of the checkout"
        raise WtsyncError(message, "Restore one path at a time.")
    plan = add_stored_files(plan, other.manifest, stored_names)
    manifest = plan.manifest._replace(tracked_modes={**plan.manifest.tracked_modes, **other.manifest.tracked_modes})
    return plan._replace(manifest=manifest, names=[*plan.names, *committed_names])


def select_files(plan: Plan, names: list[str]) -> Plan:
    """Return a plan that restores only `names`, and creates no other directory."""
    directory_modes = _select_directory_modes(plan.manifest, list_ancestor_directories(names))
    return plan._replace(
        manifest=plan.manifest._replace(directory_modes=directory_modes),
        names=names,
        restores_head=False,
        restores_operation=False,
        restores_stashes=False,
        permissions={},
    )


def _select_directory_modes(manifest: Manifest, names: Iterable[str]) -> dict[str, int]:
    return {name: manifest.directory_modes[name] for name in manifest.directory_modes.keys() & names}
