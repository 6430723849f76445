"""The output of `wtsync undo`."""

import os
import shlex
import time
from collections.abc import Sequence

from wtsync import terminal
from wtsync.cli.render import rollback
from wtsync.filesystem import JsonObject
from wtsync.formatting import format_age, format_count, format_list
from wtsync.storage.merges import MergeRecord
from wtsync.storage.snapshots import SnapshotRecord
from wtsync.undo.restore import RestoreResult
from wtsync.undo.store import Head, Snapshot
from wtsync.undo.timeline import Timeline

_CHECKPOINT_TIMES = {
    "prompt": "the prompt",
    "interval": "a checkpoint during a turn",
    "approval": "the approval of a command",
    "turn end": "the end of a turn",
}


def print_list(timeline: Timeline, merges: Sequence[MergeRecord], as_json: bool) -> None:
    entries: list[Snapshot | MergeRecord] = [*timeline.list_restorable(), *merges]
    entries.sort(key=lambda entry: (entry.record if isinstance(entry, Snapshot) else entry).created_at, reverse=True)
    if as_json:
        terminal.write_json(
            [_format_json(entry) if isinstance(entry, Snapshot) else rollback.format_json(entry) for entry in entries]
        )
    elif entries:
        rows = [
            _format_row(entry, timeline) if isinstance(entry, Snapshot) else _format_merge_row(entry)
            for entry in entries
        ]
        terminal.print_table([("ID", "WHEN", "AGENT", "EVENT", "FILES"), *rows])
    else:
        terminal.print_status("There is nothing to undo in this checkout.")


def print_result(result: RestoreResult) -> None:
    plan = result.plan
    record = plan.snapshot.record
    origin = _CHECKPOINT_TIMES.get(record.kind, f"before `{record.program}`")
    terminal.print_status(f"Restored {_format_restored_items(result)} from {origin}, {_format_age(record)}.")
    if deleted_names := [name for name in result.restored if not os.path.lexists(plan.root / name)]:
        terminal.print_status(f"That includes deleting {format_list(deleted_names)}.")
    if plan.has_moved_head and plan.restores_head:
        previous_head = _format_head(result.previous_head)
        terminal.print_status(f"Moved HEAD from {previous_head} back to {_format_head(plan.snapshot.head)}.")
    elif plan.has_moved_head and record.commit:
        command = _format_head_command(result)
        terminal.print_status(f"HEAD has also moved, and was not restored. To move it back, run: {command}")
    if record.kind == "prompt" and not result.redo:
        terminal.print_status("The checkout has not changed since then. For earlier turns, run: wtsync undo --list")
    if plan.skipped:
        terminal.print_status(f"Not changed, because a checkpoint cannot store them: {format_list(plan.skipped)}")
    if result.blocked:
        message = f"cannot restore {format_list(result.blocked)}: another path conflicts, or permission is denied"
        terminal.print_warning(f"{message}. Correct that, and run: wtsync undo {record.id}")
    if result.evicted:
        message = f"cannot restore {format_list(result.evicted)}: the content was evicted to limit disk use"
        terminal.print_warning(message)
    if result.redo:
        terminal.print_status(f"To undo this, run: wtsync undo {result.redo.record.id}")


def format_result_json(result: RestoreResult) -> JsonObject:
    return _format_json(result.plan.snapshot) | {
        "restored": result.restored,
        "blocked": result.blocked,
        "evicted": result.evicted,
        "redo": result.redo.record.id if result.redo else None,
    }


def _format_restored_items(result: RestoreResult) -> str:
    items = []
    if result.restored:
        items.append(f"{format_count(len(result.restored), 'file')} ({format_list(result.restored)})")
    if result.stash_count:
        items.append(f"{result.stash_count} of the stash entries")
    return " and ".join(items) or "no file"


def _format_head_command(result: RestoreResult) -> str:
    """Return the command that moves HEAD back. If all tracked files were restored, it changes nothing else."""
    snapshot = result.plan.snapshot
    record = snapshot.record
    commit = record.commit[:12]
    is_same_branch = result.previous_head.branch == record.branch
    # A bare `undo` restores only a turn's lost files from a checkpoint. An undo by id restores HEAD too.
    is_partial_restore = snapshot.is_checkpoint and result.plan.deletion_cutoff_time is not None
    if is_partial_restore:
        return f"wtsync undo {record.id}"
    if not is_same_branch and not snapshot.covers_all_tracked_files:
        return f"git switch {shlex.quote(record.branch)}" if record.branch else f"git switch -d {commit}"
    if not record.branch:
        return f"git update-ref --no-deref HEAD {commit}"
    if is_same_branch:
        return f"git reset --soft {commit}"
    return f"git symbolic-ref HEAD {shlex.quote(f'refs/heads/{record.branch}')}"


def _format_head(head: Head) -> str:
    commit = head.commit[:12] or "no commit"
    return f"{head.branch} ({commit})" if head.branch else commit


def _format_age(record: SnapshotRecord | MergeRecord) -> str:
    return f"{format_age(time.time() - record.created_at)} ago"


def _format_row(snapshot: Snapshot, timeline: Timeline) -> tuple[str, ...]:
    record = snapshot.record
    if not snapshot.is_checkpoint:
        event = record.program if record.changed is not None else f"{record.program} (if it ran)"
    elif timeline.get_checkout(snapshot) == timeline.root:
        event = f"[{record.kind}]"
    else:
        event = f"[{record.kind}] in {record.checkout}, which no longer exists"
    names = [f"stash: {subject}" for _, subject in record.stashes] + _list_files(snapshot)
    notes = [format_list(names, 3)] if names else []
    if record.has_moved_head:
        notes.append(f"HEAD was at {record.commit[:12]}")
    if record.skipped_count:
        more = f" and {record.skipped_count - 1} more" if record.skipped_count > 1 else ""
        notes.append(f"skipped as too large or unreadable: {record.first_skipped[0]}{more}")
    return record.id, _format_age(record), record.agent or record.session[:8], event, "; ".join(notes)


def _format_merge_row(record: MergeRecord) -> tuple[str, ...]:
    return record.id, _format_age(record), record.session[:8], rollback.format_event(record), ""


def _list_files(snapshot: Snapshot) -> list[str]:
    if snapshot.record.changed is None and not snapshot.is_checkpoint:
        return list(snapshot.read_manifest().files)
    return list(snapshot.record.changed or ())


def _format_json(snapshot: Snapshot) -> JsonObject:
    record = snapshot.record
    return {
        "id": record.id,
        "kind": record.kind,
        "made": record.created_at,
        "checkout": record.checkout,
        "session": record.session,
        "program": record.program,
        "commit": record.commit,
        "branch": record.branch,
        "agent": record.agent or None,
        "files": _list_files(snapshot),
        "stashes": [subject for _, subject in record.stashes],
        "skipped": list(record.first_skipped),
        "skipped_count": record.skipped_count,
    }
