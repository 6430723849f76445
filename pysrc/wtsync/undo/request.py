"""Runs `wtsync undo`: selects a snapshot, plans its restore, and applies the plan."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync import formatting
from wtsync.errors import UsageError, WtsyncError
from wtsync.filesystem import list_ancestor_directories
from wtsync.git.repository import Repo
from wtsync.undo import checkpoint_plans, latest_loss, loss_plans, plans, recreation, restore, stashes, store
from wtsync.undo.latest_loss import Loss
from wtsync.undo.plans import Plan
from wtsync.undo.restore import RestoreResult
from wtsync.undo.scopes import CommandContext
from wtsync.undo.store import Snapshot
from wtsync.undo.timeline import Timeline, find_checkout
from wtsync.worktrees import owners


class UndoRequest(NamedTuple):
    """With neither `snapshot_id` nor `is_whole_turn`, the latest loss is undone."""

    directory: Path
    snapshot_id: str = ""
    is_whole_turn: bool = False
    paths: Sequence[str] = ()
    """Relative to `directory`."""


def run_undo(request: UndoRequest) -> RestoreResult:
    with store.lock_checkout(find_checkout(request.directory)):
        timeline = Timeline(request.directory)
        plan = _make_plan(request, timeline)
        session = owners.get_current_session().session
        context = CommandContext(timeline.git_dir, str(timeline.root), session, agent="", program=store.UNDO_PROGRAM)
        result = restore.apply_plan(plan, context, request.directory)
        if not plan.snapshot.is_checkpoint and not request.paths:
            plan.snapshot.write_record(plan.snapshot.record)  # an open record now has its result
    return result


def _make_plan(request: UndoRequest, timeline: Timeline) -> Plan:
    if request.is_whole_turn or request.snapshot_id:
        snapshot = _find_last_prompt(timeline) if request.is_whole_turn else timeline.find_by_id(request.snapshot_id)
        plan = _plan_snapshot(timeline, snapshot)
        return _select_plan_for_paths([plan], request) if request.paths else plan
    if request.paths:
        losses = filter(lambda loss: _is_own_loss(timeline, loss), latest_loss.list_losses(timeline))
        return _select_plan_for_paths((_plan_loss(timeline, loss) for loss in losses), request)
    return _plan_latest_loss(timeline)


def _plan_latest_loss(timeline: Timeline) -> Plan:
    loss = next(latest_loss.list_losses(timeline), None)
    if not loss:
        hint = "To see the checkpoints, run: wtsync undo --list. To recover a removed worktree, run: wtsync restore"
        raise WtsyncError(f"there is nothing to undo in {timeline.root}", hint)
    plan = _plan_loss(timeline, loss)
    if not loss.command and not plan.names:
        raise _make_uncertain_loss_error(plan)
    return loss_plans.keep_files_private(plan, loss.turn)


def _make_uncertain_loss_error(plan: Plan) -> WtsyncError:
    """Return the error for a turn whose loss only the user can confirm. `plan` has the checkpoint before it."""
    record = plan.snapshot.record
    if plan.has_moved_head:
        message = f"the last turn lost no uncommitted work, but moved HEAD away from the commit {record.commit[:12]}"
        return WtsyncError(message, f"To restore that state, run: wtsync undo {record.id}")
    names = formatting.format_list(record.unattributed)
    message = f"the last tool call was interrupted or denied, and either it or you overwrote {names}"
    return WtsyncError(message, f"To restore a file, run: wtsync undo {record.id} -- PATH")


def _plan_loss(timeline: Timeline, loss: Loss) -> Plan:
    if not loss.command:
        return loss_plans.plan_turn_losses(loss.turn, timeline.root)
    return loss_plans.add_unrecognised_losses(_plan_snapshot(timeline, loss.command, keeps_new_files=True), loss.turn)


def _is_own_loss(timeline: Timeline, loss: Loss) -> bool:
    """Return False for an earlier undo, and for a command that changed another checkout."""
    if not loss.command:
        return True
    return not loss.command.is_of_undo and timeline.get_checkout(loss.command) == timeline.root


def _plan_snapshot(timeline: Timeline, snapshot: Snapshot, keeps_new_files: bool = False) -> Plan:
    root = timeline.get_checkout(snapshot)
    if not (root / ".git").exists():
        recreation.recreate_worktree(Repo(timeline.root), snapshot.record)
    if snapshot.is_checkpoint:
        own_checkpoints = timeline.list_checkpoints() if root == timeline.root else []
        return checkpoint_plans.plan_checkpoint_restore(snapshot, root, own_checkpoints)
    stashes.restore_objects(root, snapshot.directory)
    return plans.plan_command_undo(snapshot, root, keeps_new_files)


def _find_last_prompt(timeline: Timeline) -> Snapshot:
    for checkpoint in timeline.list_checkpoints():
        if checkpoint.record.kind == "prompt":
            return checkpoint
    raise WtsyncError(f"no prompt was recorded in {timeline.root}", "To check the hooks, run: wtsync doctor")


def _select_plan_for_paths(candidates: Iterable[Plan], request: UndoRequest) -> Plan:
    """Return a plan that restores each requested path from the first of `candidates` that has it."""
    combined = None
    remaining_paths = request.paths
    for candidate in candidates:
        relative_paths = {path: _make_relative(request.directory / path, candidate.root) for path in remaining_paths}
        plan = plans.limit_to_paths(candidate, list(relative_paths.values()))
        if not plan.names:
            continue
        combined = plans.combine_plans(combined, plan) if combined else plan
        restored_paths = {"", *plan.names, *list_ancestor_directories(plan.names)}
        remaining_paths = [path for path in remaining_paths if relative_paths[path] not in restored_paths]
        if not remaining_paths:
            break
    if combined:
        return combined
    message = f"there is nothing to restore in {formatting.format_list(request.paths)}"
    raise WtsyncError(message, "To see the checkpoints, run: wtsync undo --list")


def _make_relative(path: Path, root: Path) -> str:
    """A final symlink is not followed. The result is empty for `root` itself."""
    normalized = Path(os.path.normpath(path))
    resolved = normalized.parent.resolve() / normalized.name
    if not resolved.is_relative_to(root):
        raise UsageError(f"{normalized} is outside {root}")
    return "" if resolved == root else str(resolved.relative_to(root))
