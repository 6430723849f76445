"""Frees space in the trash: purges entries on request, and expires and compacts them in the maintenance job."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from wtsync import retention
from wtsync.errors import WtsyncError
from wtsync.git.repository import Repo
from wtsync.migrations.trash import migrate_entry
from wtsync.trash import compaction
from wtsync.trash import entry as store
from wtsync.trash.entry import TrashEntry
from wtsync.trash.layout import COMPACTED_FLAG, RECORD_FILE, REMOVING_FLAG, RESTORING_FLAG, list_entry_directories


class PurgeResult(NamedTuple):
    id: str
    name: str
    size: int
    remaining_directories: list[Path]
    """The directories that still contain a mount point or another user's files."""


def select_entries(repo: Repo, names: list[str]) -> list[TrashEntry]:
    """Return every entry of `repo` that matches one of `names`. An id also selects another repository's entry."""
    repo_entries = store.list_entries(repo)
    selected = {}
    for name in names:
        matches = [entry for entry in repo_entries if entry.matches_name(name)]
        matches = matches or [entry for entry in store.list_all_entries() if entry.record.id == name]
        if not matches:
            raise store.UnknownEntryError(name)
        selected.update({entry.directory: entry for entry in matches})
    return list(selected.values())


def is_from_same_clone(repo: Repo, entry: TrashEntry) -> bool:
    """Return whether `repo` itself created `entry`. Another clone that appears to be deleted may only have moved."""
    record = entry.record
    if not record.repository_id:
        return True
    if record.repository_id != retention.read_repository_id(repo.git_dir):
        return False
    return not record.git_dir_inode or retention.is_same_clone(repo.git_dir, record.git_dir, record.git_dir_inode)


def purge_entries(repo: Repo, entries: list[TrashEntry]) -> list[PurgeResult]:
    results = []
    for listed_entry in entries:
        with store.lock_entry(listed_entry.directory) as entry:
            if not entry:
                continue
            if store.belongs_to_repo(repo, entry):
                entry = migrate_entry(repo, entry)  # deletes the refs of a format 1 entry
            size = store.get_entry_size(entry)
            results.append(PurgeResult(entry.record.id, entry.record.name, size, store.delete_entry(entry.directory)))
    return results


def collect_garbage(repo: Repo) -> None:
    """Delete the expired entries of all repositories, and compact those of `repo`. The next run retries a failure."""
    for directory in list_entry_directories():
        with contextlib.suppress(OSError, WtsyncError), store.lock_entry(directory) as entry:
            if entry:
                _expire_or_compact(repo, entry)
            elif not (directory / RECORD_FILE).exists():
                store.delete_entry(directory)  # an earlier deletion was incomplete


def _expire_or_compact(repo: Repo, entry: TrashEntry) -> None:
    belongs_to_repo = store.belongs_to_repo(repo, entry)
    is_moving = entry.has_file(REMOVING_FLAG) or entry.has_file(RESTORING_FLAG)
    if is_moving and (belongs_to_repo or Path(entry.record.git_dir or entry.record.admin).exists()):
        return  # the next command in the entry's repository finishes the move
    if entry.is_expired:
        if not entry.is_in_use():
            store.delete_entry(entry.directory)
    elif belongs_to_repo and not entry.has_file(COMPACTED_FLAG) and not entry.is_in_use():
        compaction.compact_entry(repo, migrate_entry(repo, entry))
