"""Trash entries: listing them, matching them to a repository, locking and deleting them."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wtsync import filesystem, locks, paths, process_table, retention, storage
from wtsync.errors import UsageError, WtsyncError
from wtsync.git.repository import Repo
from wtsync.git.runner import LOCAL_OBJECTS_ENV, run_git
from wtsync.storage.repository import RepositoryIdentity
from wtsync.storage.trash import TrashRecord
from wtsync.trash.layout import COMPACTED_FLAG, RECORD_FILE, REMOVING_FLAG, list_entry_directories, list_subdirectories
from wtsync.trash.staging import TrashedDirectory, delete_staging_directory
from wtsync.worktrees.names import get_directory_name


class UnknownEntryError(WtsyncError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the trash has no entry named {name!r}", "To list the entries, run: wtsync restore")


class TrashEntry(NamedTuple):
    directory: Path
    record: TrashRecord

    @property
    def files(self) -> TrashedDirectory:
        return TrashedDirectory(self.directory / "files")

    @property
    def admin(self) -> TrashedDirectory:
        return TrashedDirectory(self.directory / "admin")

    @property
    def is_expired(self) -> bool:
        return time.time() - self.record.removed_at > retention.RETENTION_SECONDS

    def is_in_use(self) -> bool:
        """Return whether the files contain a mount point, or are still used by a process from before the removal."""
        path = self.files.current_path
        if not path:
            return False
        return bool(
            filesystem.find_mount_points(path) or process_table.find_processes_using(path, include_memory_maps=True)
        )

    def has_file(self, name: str) -> bool:
        return (self.directory / name).exists()

    def matches_name(self, name: str) -> bool:
        """Return whether `name` is the worktree's name, its original path or the entry's id."""
        is_same_name = get_directory_name(name) == get_directory_name(self.record.name)
        return is_same_name or name in (self.record.id, self.record.path)

    def write_record(self, record: TrashRecord) -> "TrashEntry":
        storage.write_record(self.directory / RECORD_FILE, record)
        return self._replace(record=record)


@contextlib.contextmanager
def create_entry(repo: Repo, record: TrashRecord) -> Iterator[TrashEntry]:
    """Yield a new, locked entry for `record`, with REMOVING_FLAG set."""
    record = add_repository_identity(repo, record)
    directory = paths.create_private_directory("trash").resolve() / repo.slug / record.id
    with lock_entry(directory):
        directory.mkdir(parents=True, mode=0o700)
        (directory / REMOVING_FLAG).touch()
        yield TrashEntry(directory, record).write_record(record)


@contextlib.contextmanager
def lock_entry(directory: Path) -> Iterator[TrashEntry | None]:
    """Lock the entry in `directory` and yield its current state, or None if it has no record.

    The lock file is under WTSYNC_HOME, because an entry may outlive its repository.
    """
    with locks.acquire_lock(paths.create_private_directory("locks") / f"trash-{directory.name}"):
        yield _read_entry(directory)


def list_all_entries(required_file: str = RECORD_FILE) -> list[TrashEntry]:
    """Return the entries of all repositories, newest first. An entry with an unreadable record is skipped."""
    entries = []
    for directory in list_entry_directories(required_file):
        with contextlib.suppress(UsageError):
            if entry := _read_entry(directory):
                entries.append(entry)
    return sorted(entries, key=lambda entry: entry.record.removed_at, reverse=True)


def list_entries(repo: Repo, required_file: str = RECORD_FILE) -> list[TrashEntry]:
    return [entry for entry in list_all_entries(required_file) if belongs_to_repo(repo, entry)]


def list_orphaned_entries(repo: Repo) -> list[TrashEntry]:
    """Return the unexpired entries whose repository no longer exists and that do not belong to `repo`."""
    orphans = [entry for entry in list_all_entries() if _is_repository_missing(entry.record)]
    return [entry for entry in orphans if not entry.is_expired and not belongs_to_repo(repo, entry)]


def belongs_to_repo(repo: Repo, entry: TrashEntry) -> bool:
    """Return whether `repo` is at the path of the repository of `entry`, or replaces it after a move or a re-clone."""
    record = entry.record
    if entry.directory.parent.name == repo.slug or record.git_dir == str(repo.git_dir):
        return True
    if not _is_repository_missing(record):
        return False
    if record.repository_id == retention.read_repository_id(repo.git_dir):
        return True
    if record.origin_digest and record.origin_digest == _hash_origin_url(repo):
        return True
    if fork_commit := record.fork_point.partition(" ")[0]:
        return run_git(repo.root, "cat-file", "-e", fork_commit, env=LOCAL_OBJECTS_ENV, check=False).exit_code == 0
    return False


def add_repository_identity(repo: Repo, record: TrashRecord) -> TrashRecord:
    """Return `record` with the fields that identify `repo`."""
    return record._replace(
        root=str(repo.root),
        git_dir=str(repo.git_dir),
        git_dir_inode=repo.git_dir.stat().st_ino,
        repository_id=ensure_repository_id(repo),
        origin_digest=_hash_origin_url(repo),
    )


def ensure_repository_id(repo: Repo) -> str:
    """Return the id of `repo`, and generate it on first use."""
    with repo.acquire_lock("identity"):
        if repository_id := retention.read_repository_id(repo.git_dir):
            return repository_id
        identity = RepositoryIdentity(os.urandom(8).hex())
        id_file = retention.get_repository_id_file(repo.git_dir)
        id_file.unlink(missing_ok=True)  # write_record fails on an unreadable file
        storage.write_record(id_file, identity)
        return identity.id


def needs_garbage_collection(repo: Repo) -> bool:
    for entry in list_all_entries():
        if entry.is_expired or (not entry.has_file(COMPACTED_FLAG) and belongs_to_repo(repo, entry)):
            return True
    return False


def get_entry_size(entry: TrashEntry) -> int:
    """Return the recorded size of `entry` in bytes, or measure the size if none is recorded."""
    if entry.record.size is not None:
        return entry.record.size
    directories = (entry.directory, entry.files.staging_directory, entry.admin.staging_directory)
    return sum(filesystem.measure_tree_size(directory) for directory in directories if directory)


def delete_entry(directory: Path) -> list[Path]:
    """Permanently delete the entry in `directory`, and return the directories that could not be deleted completely.

    The record is deleted first, so that a partially deleted entry is never listed.
    """
    (directory / RECORD_FILE).unlink(missing_ok=True)
    remaining = []
    # The entry contains the worktree's files and its .git/worktrees/<id> directory. One that came from another file
    # system may still be in a staging directory there, whose path is in a pointer file of the entry.
    for trashed in (TrashedDirectory(directory / "files"), TrashedDirectory(directory / "admin")):
        staging_directory = trashed.staging_directory
        if staging_directory and not delete_staging_directory(trashed):
            remaining.append(staging_directory)
    # While a staging directory remains, its pointer file is kept so that garbage collection can retry.
    if not remaining and not filesystem.delete_tree(directory):
        remaining.append(directory)
    if remaining:
        for subdirectory in list_subdirectories(str(directory)):
            filesystem.delete_tree(Path(subdirectory))
    return remaining


def _read_entry(directory: Path) -> TrashEntry | None:
    record = storage.read_record(TrashRecord, directory / RECORD_FILE)
    return TrashEntry(directory, record) if record else None


def _is_repository_missing(record: TrashRecord) -> bool:
    return bool(record.repository_id) and retention.read_repository_id(Path(record.git_dir)) != record.repository_id


def _hash_origin_url(repo: Repo) -> str:
    url = repo.config.get("remote.origin.url", "").removesuffix("/").removesuffix(".git")
    return hashlib.sha256(os.fsencode(url)).hexdigest() if url else ""
