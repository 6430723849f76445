"""Plans a bare `undo`: the restore of what one turn has lost, and of nothing else."""

from collections.abc import Sequence
from pathlib import Path

from wtsync.git.stat_cache import StatCache
from wtsync.undo import checkpoint_plans, head, modes, plans, scopes
from wtsync.undo.plans import Plan
from wtsync.undo.recorded_turns import RecordedTurn
from wtsync.undo.store import Manifest, Snapshot


def plan_turn_losses(turn: RecordedTurn, root: Path) -> Plan:
    """Plan to restore the content that `turn` overwrote or deleted. It has no files if none is certainly lost."""
    lossy = [checkpoint for checkpoint in turn.checkpoints if checkpoint.record.changed]
    if not lossy:
        checkpoint = next(each for each in turn.checkpoints if each.record.has_moved_head or each.record.unattributed)
        return Plan(checkpoint, root, Manifest(), [], has_moved_head=checkpoint.record.has_moved_head)
    if _is_operation_aborted(lossy[0], root):
        return _add_discarded_files(_plan_operation_restore(lossy[0], root, turn), lossy[1:], excluded=set())
    # An overwrite counts only for content that existed at the prompt. Later ones are the agent's own edits.
    prompt = turn.checkpoints[-1]
    prompt_files = prompt.read_manifest().files
    changed_names = set().union(*(checkpoint.record.changed or () for checkpoint in lossy))
    overwritten = changed_names & prompt_files.keys()
    if not overwritten and not any(checkpoint.record.discarded for checkpoint in lossy):
        prompt, overwritten = lossy[0], set(lossy[0].record.changed or ())
    has_moved_head = any(snapshot.record.has_moved_head for snapshot in (*turn.checkpoints, *turn.commands))
    plan = Plan(prompt, root, prompt.read_manifest(), sorted(overwritten), deletion_cutoff_time=0)
    plan = _add_discarded_files(plan._replace(has_moved_head=has_moved_head), lossy, excluded=set())
    return plans.select_files(plan, plan.names)


def add_unrecognised_losses(plan: Plan, turn: RecordedTurn) -> Plan:
    """Add the files that were deleted or reverted in `turn` by something other than a recognised command."""
    if plan.snapshot.is_of_undo:
        return plan
    explained = set(plan.names)
    for snapshot in turn.commands:
        if not scopes.is_only_overwrite(snapshot.record.scopes):
            explained.update(snapshot.record.changed or ())
    own_checkpoints = [each for each in turn.checkpoints if each.record.checkout == str(plan.root)]
    return _add_discarded_files(plan, own_checkpoints, excluded=explained)


def keep_files_private(plan: Plan, turn: RecordedTurn) -> Plan:
    """Make `plan` revoke the access that `turn` gave to others, and keep what the user has revoked since."""
    if plan.snapshot.is_of_undo or not turn.checkpoints or turn.checkpoints[-1].record.checkout != str(plan.root):
        return plan
    stats = StatCache(plan.root)
    files = dict(plan.manifest.files)
    for name in files.keys() & plan.names:
        mode = modes.read_permissions(stats, name)
        if mode is not None and stats.is_changed_after(name, turn.ended_at):
            files[name] = files[name]._replace(mode=modes.restrict_mode(files[name].mode, mode))
    old_modes = turn.checkpoints[-1].read_manifest().get_recorded_modes()
    permissions = {}
    for name in sorted(old_modes.keys() - plan.names):
        mode = modes.read_permissions(stats, name)
        if mode is None or stats.is_changed_after(name, turn.ended_at):
            continue
        if (restricted_mode := modes.restrict_mode(mode, old_modes[name])) != mode:
            permissions[name] = restricted_mode
    return plan._replace(manifest=plan.manifest._replace(files=files), permissions=permissions)


def _is_operation_aborted(checkpoint: Snapshot, root: Path) -> bool:
    """Return whether `checkpoint` has a merge or rebase in progress that has since ended without a commit."""
    record = checkpoint.record
    if not head.has_operation(checkpoint.read_manifest().operation_files) or head.is_operation_in_progress(root):
        return False
    if record.branch_tips:
        return head.resolve_commit(root, "HEAD") in record.branch_tips.values()
    return record.has_moved_head or head.resolve_commit(root, "HEAD") == record.commit


def _plan_operation_restore(checkpoint: Snapshot, root: Path, turn: RecordedTurn) -> Plan:
    """Plan to restore all of `checkpoint` but the user's later edits. A conflict resolution needs its operation."""
    plan = checkpoint_plans.plan_checkpoint_restore(checkpoint, root, turn.checkpoints)
    stats = StatCache(root)
    lost = set(checkpoint.record.changed or ())
    names = [name for name in plan.names if name in lost or not stats.is_changed_after(name, turn.ended_at)]
    return plan._replace(names=names, deletion_cutoff_time=0, permissions={})


def _add_discarded_files(plan: Plan, turn_checkpoints: Sequence[Snapshot], excluded: set[str]) -> Plan:
    """Add each discarded file that is not `excluded` to `plan`, with its content from the last checkpoint before."""
    for checkpoint in reversed(turn_checkpoints):
        if discarded := sorted(set(checkpoint.record.discarded) - excluded):
            plan = plans.add_stored_files(plan, checkpoint.read_manifest(), discarded)
    return plan
