"""Applies a plan: file contents, modes, the index and HEAD. Whatever it replaces is first stored in a snapshot."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.filesystem import exclude_paths, list_ancestor_directories
from wtsync.git.index import SUBMODULE_MODE
from wtsync.git.runner import run_git
from wtsync.undo import capture, head, modes, restore_files, stashes, store
from wtsync.undo.inventory import Inventory
from wtsync.undo.limits import Selection, is_readable
from wtsync.undo.plans import Plan
from wtsync.undo.scopes import CommandContext, Scope
from wtsync.undo.store import Head, Snapshot


class RestoreResult(NamedTuple):
    plan: Plan
    restored: list[str]
    blocked: list[str]
    """Files that were not restored, because another path conflicts or permission is denied."""
    evicted: list[str]
    """Files that were not restored, because the store no longer has their content."""
    stash_count: int
    previous_head: Head
    redo: Snapshot | None


def apply_plan(plan: Plan, context: CommandContext, current_directory: Path) -> RestoreResult:
    """Restore what `plan` selects. Directories that become empty are removed, except `current_directory`."""
    with modes.use_umask(plan.manifest.umask):
        return _apply_plan(plan, context, current_directory)


def _apply_plan(plan: Plan, context: CommandContext, current_directory: Path) -> RestoreResult:
    root = plan.root
    record = plan.snapshot.record
    state = Inventory(root, [Scope("tracked", "")], reads_modes=True, mode_candidates=_list_affected_paths(plan))
    previous_head = Head(state.commit, state.branch)
    evicted = {name for name in plan.names if _is_evicted(plan, name)}
    # These cannot be stored for a redo, so they must not be replaced.
    blocked = [name for name in plan.names if state.stats.get_file_stat(name) and not is_readable(f"{root}/{name}")]
    entries = _get_index_entries(plan, _exclude_names(plan.names, {*evicted, *blocked}))
    for name in _find_newer_files_to_keep(plan, entries, state):
        del entries[name]
    names = list(dict.fromkeys([*entries, *plan.permissions]))
    redo = _create_redo_snapshot(plan, context, state, names)

    if plan.restores_head:
        _restore_head(plan, previous_head)
    blocked += restore_files.restore_files(plan, entries, state, current_directory)
    if plan.restores_operation:
        restore_files.restore_operation(plan)
    stash_count = stashes.restore_stash_entries(root, record.stashes) if plan.restores_stashes else 0

    if redo:
        redo = redo.write_record(redo.record._replace(is_incomplete_undo=bool(blocked), ended_at=time.time()))
    restored = _exclude_names(names, set(blocked))
    return RestoreResult(plan, restored, blocked, sorted(evicted), stash_count, previous_head, redo)


def _exclude_names(names: Sequence[str], excluded: set[str]) -> list[str]:
    return [name for name in names if name not in excluded]


def _list_affected_paths(plan: Plan) -> set[str]:
    return {*plan.names, *list_ancestor_directories(plan.names), *plan.permissions}


def _is_evicted(plan: Plan, name: str) -> bool:
    file = plan.manifest.files.get(name)
    digests = filter(None, (file.content, file.staged_content)) if file else ()
    return not all(store.find_content(plan.snapshot.store_directory, digest) for digest in digests)


def _get_index_entries(plan: Plan, names: Sequence[str]) -> dict[str, str]:
    """Return the index entry to restore for each of `names`."""
    manifest = plan.manifest
    entries = {name: file.index_entry for name, file in manifest.files.items()}
    entries.update(manifest.gitlinks or {})
    commit = plan.snapshot.record.commit
    if commit and not entries.keys() >= set(names):
        for row in run_git(plan.root, "ls-tree", "-r", "-z", commit).fields:
            details, _, name = row.partition("\t")
            mode, _, object_id = details.split()
            if mode != SUBMODULE_MODE or manifest.gitlinks is None:
                entries.setdefault(name, f"{mode} {object_id}")
    return {name: entries.get(name, "") for name in names}


def _find_newer_files_to_keep(plan: Plan, entries: Mapping[str, str], state: Inventory) -> list[str]:
    if plan.deletion_cutoff_time is None:
        return []
    to_delete = restore_files.list_files_to_delete(plan, entries)
    to_write = entries.keys() - to_delete
    nonconflicting_names = exclude_paths(to_delete, to_write) - list_ancestor_directories(to_write)
    newer_files = []
    for name in nonconflicting_names:
        is_committed = name not in state.tracked and name in state.index
        # A committed file leaves together with its commit, or if the snapshot has it as deleted.
        if is_committed and (plan.restores_head or name in plan.manifest.files):
            continue
        if state.stats.get_file_stat(name) and state.stats.is_changed_after(name, plan.deletion_cutoff_time):
            newer_files.append(name)
    return newer_files


def _restore_head(plan: Plan, current: Head) -> None:
    if current == plan.snapshot.head:
        return
    head.move_head(plan.root, plan.snapshot.head)
    branch_tips = plan.snapshot.record.branch_tips
    if current.branch in branch_tips:
        head.move_branch(plan.root, current.branch, branch_tips[current.branch])


def _create_redo_snapshot(plan: Plan, context: CommandContext, state: Inventory, names: list[str]) -> Snapshot | None:
    """Store everything that `plan` replaces. Return None if it replaces nothing."""
    root = plan.root
    target = plan.snapshot.head
    redo = capture.start_snapshot(context, state)
    uncommitted = [name for name in names if name in state.tracked or name not in state.index]
    reachable = [name for name in uncommitted if name in state.tracked or state.stats.get_file_stat(name)]
    selection = Selection(reachable, directories=list(plan.permissions))
    manifest = capture.store_files(redo.store_directory, state, selection)
    moves_head = plan.restores_head and target != (state.commit, state.branch)
    changes_operation = plan.restores_operation and manifest.operation_files != plan.manifest.operation_files
    if not names and not moves_head and not changes_operation:
        return None
    branch_tips = dict(redo.record.branch_tips)
    if moves_head and target.branch not in ("", state.branch):
        branch_tips[target.branch] = head.resolve_commit(root, f"refs/heads/{target.branch}")
    record = redo.record._replace(
        scopes=[],
        changed=names,
        branch_tips=branch_tips,
        has_moved_head=moves_head,
        end_head=target if moves_head or changes_operation else None,
        is_incomplete_undo=True,
    )
    return capture.finish_snapshot(redo._replace(record=record), manifest)
