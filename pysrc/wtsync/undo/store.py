"""Stores snapshots. They are as private as the trash, and last as long.

saves/<repository id>/
    <id>/save.json        the record, which is written last
    <id>/files.json       the manifest
    <id>/objects/         stash entries and dropped commits
    contents/<sha256>     the content of a file, shared by all snapshots
    output/<sha256>       the same for large ignored output, which is evicted first
    latest/<checkout key> the id of the checkout's latest checkpoint

Each use of a content file updates its modification time. Expiry relies on that, and reads no manifest.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from wtsync import filesystem, locks, paths, retention, storage
from wtsync.errors import UsageError
from wtsync.filesystem import read_json
from wtsync.git import repository
from wtsync.migrations import trash as trash_migration
from wtsync.storage.snapshots import SnapshotRecord
from wtsync.undo.scopes import FILE_CLASSES

RECORD_FILE = "save.json"
MANIFEST_FILE = "files.json"
CONTENTS = "contents"
OUTPUT = "output"
LATEST = "latest"
SHARED_DIRECTORIES = (CONTENTS, OUTPUT, LATEST)
UNDO_PROGRAM = "wtsync undo"

_CHUNK_BYTES = 1 << 20


class Head(NamedTuple):
    commit: str
    """Empty on a branch that has no commit."""
    branch: str
    """Empty if HEAD is detached."""


class SnapshotFile(NamedTuple):
    """The state of one path. It is stored as an array, so the field order is part of the format."""

    mode: int
    """Zero if there was no file."""
    content: str
    ctime_ns: int
    """While the file has this ctime, it is unchanged. Zero if it was too recent to prove that."""
    index_entry: str
    staged_content: str
    """The content of `index_entry`, if it differs from HEAD."""
    is_intended: bool

    @property
    def is_only_in_index(self) -> bool:
        return self.staged_content not in ("", self.content)

    def has_same_state(self, other: "SnapshotFile | None") -> bool:
        return other is not None and (self.content, self.index_entry) == (other.content, other.index_entry)


class Manifest(NamedTuple):
    files: Mapping[str, SnapshotFile] = {}
    directory_modes: Mapping[str, int] = {}
    tracked_modes: Mapping[str, int] = {}
    """The permissions of tracked files and their directories, where a checkout would give other ones."""
    skipped: Sequence[str] = ()
    """Paths that were too large or unreadable."""
    excluded: Sequence[str] = ()
    """Rebuildable directories and nested worktrees. A restore never changes them."""
    operation_files: Mapping[str, str] = {}
    """The state of a merge or rebase in progress: the content of each file in the checkout's git directory."""
    gitlinks: Mapping[str, str] | None = None
    """The index entry of every submodule in the scopes. None if they were not recorded."""
    umask: int | None = None
    """Determines the permissions of the tracked paths that are not in `tracked_modes`."""

    def get_recorded_modes(self) -> dict[str, int]:
        """Return the mode of each path that has one in this manifest."""
        file_modes = {name: file.mode for name, file in self.files.items() if file.mode}
        return {**self.tracked_modes, **self.directory_modes, **file_modes}

    @property
    def mode_candidates(self) -> set[str]:
        """The paths that may still have non-default permissions at a later time, if nothing runs chmod."""
        return {*self.tracked_modes, *self.files, *self.directory_modes}


_MANIFEST_KEYS = {
    "files": "files",
    "directory_modes": "folders",
    "tracked_modes": "tracked_modes",
    "skipped": "unsaved",
    "excluded": "excluded",
    "operation_files": "operation_files",
    "gitlinks": "gitlinks",
    "umask": "umask",
}


class Snapshot(NamedTuple):
    store_directory: Path
    record: SnapshotRecord

    @property
    def directory(self) -> Path:
        return self.store_directory / self.record.id

    @property
    def head(self) -> Head:
        return Head(self.record.commit, self.record.branch)

    @property
    def is_checkpoint(self) -> bool:
        return self.record.kind != "command"

    @property
    def is_of_undo(self) -> bool:
        """Whether an undo took this snapshot, so that restoring it is a redo."""
        return self.record.program == UNDO_PROGRAM

    @property
    def is_expired(self) -> bool:
        return time.time() - self.record.created_at > retention.RETENTION_SECONDS

    @property
    def covers_all_tracked_files(self) -> bool:
        scopes = self.record.scopes
        return any(FILE_CLASSES[risk].tracked and not path and not pattern for risk, path, pattern in scopes)

    def read_manifest(self) -> Manifest:
        """Return the manifest. In format 1, its keys are in the record's file."""
        stored = read_json(self.directory / MANIFEST_FILE) or read_json(self.directory / RECORD_FILE)
        manifest = Manifest(**{field: stored[key] for field, key in _MANIFEST_KEYS.items() if key in stored})
        return manifest._replace(files={name: SnapshotFile(*fields) for name, fields in manifest.files.items()})

    def write_manifest(self, manifest: Manifest) -> None:
        stored = {key: getattr(manifest, field) for field, key in _MANIFEST_KEYS.items()}
        filesystem.write_atomically(self.directory / MANIFEST_FILE, json.dumps(stored).encode())

    def write_record(self, record: SnapshotRecord) -> "Snapshot":
        storage.write_record(self.directory / RECORD_FILE, record)
        return self._replace(record=record)


def get_store_directory(git_dir: Path) -> Path:
    """Return the directory for the snapshots of the repository at `git_dir`."""
    if not retention.read_repository_id(git_dir):
        trash_migration.migrate_repository(repository.Repo(git_dir))
    # A read-only repository has no id.
    name = retention.read_repository_id(git_dir) or compute_digest([bytes(git_dir)])
    return paths.create_private_directory("saves") / name


def lock_checkout(root: Path) -> AbstractContextManager[bool]:
    """Serialize the checkpoints and undos of the checkout at `root`."""
    return locks.acquire_lock(paths.create_private_directory("locks") / f"undo-{_get_checkout_key(root)}")


def read_snapshot(store_directory: Path, snapshot_id: str) -> Snapshot | None:
    record = storage.read_record(SnapshotRecord, f"{store_directory}/{snapshot_id}/{RECORD_FILE}")
    return Snapshot(store_directory, record) if record else None


def list_snapshot_ids(store_directory: Path) -> list[str]:
    """Return the ids of all snapshots, including those that are incomplete or unreadable."""
    names = os.listdir(store_directory) if store_directory.is_dir() else []
    return [name for name in names if name not in SHARED_DIRECTORIES and not name.startswith(".")]


def list_snapshots(store_directory: Path) -> list[Snapshot]:
    """Return the readable snapshots, newest first."""
    snapshots = []
    for snapshot_id in list_snapshot_ids(store_directory):
        with contextlib.suppress(UsageError):
            if snapshot := read_snapshot(store_directory, snapshot_id):
                snapshots.append(snapshot)
    return sorted(snapshots, key=lambda snapshot: snapshot.record.created_at, reverse=True)


def delete_snapshot(directory: Path) -> None:
    """Delete the snapshot in `directory`, beginning with its record, so that a partial snapshot is never listed."""
    (directory / RECORD_FILE).unlink(missing_ok=True)
    filesystem.delete_tree(directory)


def find_latest_checkpoint(store_directory: Path, root: Path) -> Snapshot | None:
    snapshot_id = filesystem.read_bytes(store_directory / LATEST / _get_checkout_key(root))
    with contextlib.suppress(UsageError):  # a damaged record must not prevent new checkpoints
        return read_snapshot(store_directory, snapshot_id.decode()) if snapshot_id else None
    return None


def set_latest_checkpoint(checkpoint: Snapshot, root: Path) -> None:
    path = checkpoint.store_directory / LATEST / _get_checkout_key(root)
    filesystem.write_atomically(path, checkpoint.record.id.encode())


def read_chunks(path: Path) -> Iterator[bytes]:
    """Yield the content of the file at `path`, or the target of a symlink."""
    if path.is_symlink():
        yield os.fsencode(os.readlink(path))
        return
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def compute_digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def add_content(content_directory: Path, chunks: Iterable[bytes]) -> str:
    """Store `chunks` in `content_directory`, unless it has equal content, and return their digest."""
    content_directory.mkdir(parents=True, exist_ok=True)
    temporary_path = content_directory / f"draft-{os.getpid()}"
    digest = hashlib.sha256()
    try:
        with temporary_path.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        if not renew_content(content_directory, digest.hexdigest()):
            temporary_path.rename(content_directory / digest.hexdigest())
    finally:
        temporary_path.unlink(missing_ok=True)
    return digest.hexdigest()


def renew_content(content_directory: Path, digest: str) -> bool:
    """Postpone the expiry of the content with `digest`. Return False if it is not stored."""
    try:
        os.utime(f"{content_directory}/{digest}")
    except FileNotFoundError:
        return False
    return True


def find_content(store_directory: Path, digest: str) -> Path | None:
    """Return the file that has the content with `digest`, or None if it was evicted."""
    candidates = (store_directory / name / digest for name in (CONTENTS, OUTPUT))
    return next((path for path in candidates if path.exists()), None)


def _get_checkout_key(root: Path) -> str:
    return compute_digest([bytes(root)])[:16]
