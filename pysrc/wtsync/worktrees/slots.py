"""Allocates each worktree a slot: a small unique number, from which scripts derive its ports."""

import itertools
from collections.abc import Sequence

from wtsync import process_table, storage
from wtsync.git.repository import Repo
from wtsync.storage.worktrees import SlotReservation, WorktreeRecord
from wtsync.worktrees import registry


def find_free_slot(repo: Repo, previous: WorktreeRecord | None = None) -> int:
    """Return the slot of `previous` if it is free, or else the lowest free slot. Slot 0 is the main checkout's.

    The caller must hold the registry lock.
    """
    used_slots = {worktree.record.slot for worktree in registry.list_all_worktrees(repo) if worktree.record}
    used_slots |= _list_reserved_slots(repo, previous)
    if previous and previous.slot and previous.slot not in used_slots:
        return previous.slot
    return next(slot for slot in itertools.count(1) if slot not in used_slots)


def reserve_slot(repo: Repo, record: WorktreeRecord, processes: "Sequence[process_table.ProcessInfo]") -> None:
    """Reserve the slot of a removed worktree while its `processes` run, because they may still use the slot's ports."""
    start_times = {str(process.pid): process_table.get_start_times(process.pid) for process in processes}
    path = repo.state_dir / f"reserved-slots/{record.slot}.json"
    storage.write_cache(path, SlotReservation(record.created_at, start_times))


def _list_reserved_slots(repo: Repo, claimant: WorktreeRecord | None) -> set[int]:
    """Return the slots that are unavailable to `claimant`, and delete the reservations whose processes have ended."""
    slots = set()
    for path in repo.state_dir.glob("reserved-slots/[0-9]*.json"):
        reservation = storage.read_cache(SlotReservation, path)
        if not reservation or not _has_running_process(reservation):
            path.unlink(missing_ok=True)
        elif not claimant or claimant.created_at != reservation.worktree_created_at:
            slots.add(int(path.stem))
    return slots


def _has_running_process(reservation: SlotReservation) -> bool:
    start_times = reservation.start_times
    return any(process_table.is_same_process(int(pid), start_times[pid], recorded_at=0) for pid in start_times)
