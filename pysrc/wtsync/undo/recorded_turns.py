"""Groups the snapshots of a checkout by the turn in which they were taken."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from wtsync.undo import losses
from wtsync.undo.scan import scan_checkout
from wtsync.undo.store import Snapshot
from wtsync.undo.timeline import Timeline


class RecordedTurn(NamedTuple):
    """The snapshots from one prompt to the next. Both lists are newest first."""

    checkpoints: list[Snapshot]
    commands: list[Snapshot]
    next_prompt: Snapshot | None

    @property
    def has_reported_end(self) -> bool:
        return bool(self.checkpoints and self.checkpoints[0].record.ended_at)

    @property
    def end_state(self) -> Snapshot | None:
        """The checkpoint that has the state in which the turn ended. None if the turn may be in progress."""
        return self.checkpoints[0] if self.has_reported_end else self.next_prompt

    @property
    def ended_at(self) -> float:
        if self.has_reported_end:
            return self.checkpoints[0].record.ended_at
        if self.next_prompt:
            return self.next_prompt.record.unchanged_since or self.next_prompt.record.created_at
        return math.inf


def list_turns(timeline: Timeline) -> Iterator[RecordedTurn]:
    """Yield the turns of `timeline`, newest first. Each checkpoint names the files that are still lost."""
    checkpoints = timeline.list_checkpoints()
    scan = scan_checkout(timeline.root, mode_candidates=()) if checkpoints else None
    if scan:
        checkpoints[0] = losses.add_losses(checkpoints[0], checkpoints[0].read_manifest(), scan, active_session=None)
    snapshots = [*checkpoints, *timeline.list_commands()]
    turn = RecordedTurn([], [], next_prompt=None)
    boundary = 0.0
    for snapshot in sorted(snapshots, key=lambda snapshot: snapshot.record.created_at, reverse=True):
        # Turns that left the checkout unchanged have only commands, since a later prompt reused their checkpoint.
        if snapshot.record.created_at < boundary:
            yield turn
            turn = RecordedTurn([], [], turn.next_prompt)
            boundary = 0
        if scan and snapshot.is_checkpoint:
            turn.checkpoints.append(losses.drop_recovered_files(snapshot, scan))
        else:
            turn.commands.append(snapshot)
        if snapshot.record.kind == "prompt":
            yield turn
            turn = RecordedTurn([], [], next_prompt=snapshot)
            boundary = snapshot.record.unchanged_since
    yield turn
