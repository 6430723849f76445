"""Finds what a bare `undo` restores: the most recent loss of uncommitted work."""

from collections.abc import Iterator
from typing import NamedTuple

from wtsync.undo import comparison, turns
from wtsync.undo.comparison import Difference
from wtsync.undo.recorded_turns import RecordedTurn, list_turns
from wtsync.undo.store import Snapshot
from wtsync.undo.timeline import Timeline


class Loss(NamedTuple):
    command: Snapshot | None
    """None for the losses of `turn` that no recognised command explains."""
    turn: RecordedTurn


def list_losses(timeline: Timeline) -> Iterator[Loss]:
    """Yield the losses of each turn, newest turn first. Within a turn, recognised commands come first."""
    for turn in list_turns(timeline):
        if _has_loss_after_undo(turn):
            yield Loss(None, turn)
        for command in _list_commands_that_ran(timeline, turn):
            yield Loss(command, turn)
        records = [checkpoint.record for checkpoint in turn.checkpoints]
        if any(record.changed or record.has_moved_head or record.unattributed for record in records):
            yield Loss(None, turn)


def find_latest_loss_time(timeline: Timeline) -> float:
    """Return the latest time at which the most recent loss may have happened, or 0 if there is none."""
    loss = next(list_losses(timeline), None)
    if not loss:
        return 0
    record = (loss.command or loss.turn.checkpoints[0]).record
    if loss.command or record.ended_at:
        return max(record.created_at, record.ended_at)
    return max(record.created_at, turns.find_last_activity(timeline.root, record.session))


def _has_loss_after_undo(turn: RecordedTurn) -> bool:
    """Return whether the last command is an undo within `turn`, after which something else discarded a file.

    An undo restores every discarded file that no command has stored, so one that is still lost was lost later.
    """
    if not turn.commands or not turn.checkpoints or not turn.commands[0].is_of_undo:
        return False
    latest = turn.checkpoints[0].record
    active_until = turn.ended_at if turn.end_state else turns.get_current_turn(latest.session).get_last_tool_end()
    if active_until < turn.commands[0].record.created_at:
        return False
    discarded = set().union(*(checkpoint.record.discarded for checkpoint in turn.checkpoints))
    return bool(discarded.difference(*(command.read_manifest().files for command in turn.commands)))


def _list_commands_that_ran(timeline: Timeline, turn: RecordedTurn) -> Iterator[Snapshot]:
    for snapshot in turn.commands:
        if snapshot.record.is_incomplete_undo:
            continue
        if snapshot.record.changed is not None:
            yield snapshot
        elif command := _infer_result(timeline, snapshot, turn):
            yield command


def _infer_result(timeline: Timeline, snapshot: Snapshot, turn: RecordedTurn) -> Snapshot | None:
    """Return the open `snapshot` with what its command lost, or None if nothing shows that the command ran."""
    record = snapshot.record
    root = timeline.get_checkout(snapshot)
    if not record.is_in_background and turns.get_current_turn(record.session).is_awaiting_approval(record.created_at):
        return None
    difference = comparison.compare_with_open_snapshot(snapshot, root)
    if not record.is_in_background and root == timeline.root:
        difference = _drop_losses_after_turn(difference, snapshot, turn)
    if difference.has_dropped_commits:
        return difference.apply_to(snapshot)
    if difference.discarded or difference.lost_stash_count:
        return snapshot._replace(record=record._replace(changed=difference.discarded))
    return None


def _drop_losses_after_turn(difference: Difference, snapshot: Snapshot, turn: RecordedTurn) -> Difference:
    """Return `difference` without the work of `snapshot` that still existed at the end of `turn`."""
    if not turn.end_state:
        return difference
    files = snapshot.read_manifest().files
    end_files = turn.end_state.read_manifest().files
    return difference._replace(
        discarded=[name for name in difference.discarded if not files[name].has_same_state(end_files.get(name))],
        has_dropped_commits=difference.has_dropped_commits and turn.end_state.head != snapshot.head,
        # A checkpoint has no stash. But a command reports its end unless it was denied or its turn was interrupted.
        lost_stash_count=0 if turn.has_reported_end else difference.lost_stash_count,
    )
