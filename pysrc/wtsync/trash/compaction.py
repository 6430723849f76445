"""Compacts a trash entry by deleting the files that can be recreated, and expands it again byte for byte.

The entry must be locked. It may be compacted only while no process uses it.
"""

import contextlib
import filecmp
import gzip
import hashlib
import itertools
import json
import os
import stat
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from wtsync import filesystem
from wtsync.errors import WtsyncError
from wtsync.git import objects
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git
from wtsync.trash import staging
from wtsync.trash.entry import TrashEntry, get_entry_size
from wtsync.trash.layout import COMPACTED_FLAG, list_entry_directories
from wtsync.worktrees import contents

_FILE_LIST = "dropped.gz"
_SHARED_DIRECTORY = "shared"
_INCOMPLETE_MODE = 0o000
"""The mode of a file while it is written, which identifies a file that a crash truncated."""
_CHUNK_BYTES = 1 << 20
_MAX_CRLF_BYTES = 16_000_000

ContentSource = Literal["blob", "blob with crlf", "shared"]


class DeduplicatedFile(NamedTuple):
    """A tracked file that compaction deleted. It is stored as an array, so the field order is part of the format."""

    name: str
    source: ContentSource
    id: str
    """The blob id or, for a shared copy of a file that a filter wrote, the SHA-256 of the content."""
    mode: int
    mtime_ns: int


def compact_entry(repo: Repo, entry: TrashEntry) -> None:
    """Delete the rebuildable and deduplicated files of `entry`, copy staged directories in, and record its size."""
    if root := entry.files.current_path:
        for name in entry.record.rebuildable_directories:
            _delete_rebuildable_directory(root, name)
        if entry.record.commit and not entry.has_file(_FILE_LIST):
            write_file_list(entry, list(_deduplicate_files(repo, entry, root)))
        for file in _read_file_list(entry):
            with contextlib.suppress(OSError):
                if os.lstat(f"{root}/{file.name}").st_mtime_ns == file.mtime_ns:
                    os.unlink(f"{root}/{file.name}")
    staging.copy_staged_directory_to_trash(entry.admin)
    staging.copy_staged_directory_to_trash(entry.files)
    size = get_entry_size(entry._replace(record=entry.record._replace(size=None)))
    entry.write_record(entry.record._replace(size=size))
    (entry.directory / COMPACTED_FLAG).touch()


def expand_entry(repo: Repo, entry: TrashEntry) -> list[str]:
    """Recreate the deduplicated files of `entry` that do not exist, and return the names whose blobs are missing."""
    (entry.directory / COMPACTED_FLAG).unlink(missing_ok=True)
    root = entry.files.current_path
    if not root:
        return []
    files_by_blob = defaultdict(list)
    for file in _read_file_list(entry):
        if not _prepare_for_write(f"{root}/{file.name}"):
            continue
        if file.source == "shared":
            with (entry.directory / _SHARED_DIRECTORY / file.id).open("rb") as stream:
                _write_file(root, file, stream, os.fstat(stream.fileno()).st_size)
        else:
            files_by_blob[file.id].append(file)
    blobs = objects.list_existing_blobs(repo, files_by_blob, entry.directory)
    for blob, blob_stream in objects.read_blobs(repo, blobs, entry.directory):
        offset = blob_stream.tell()
        for file in files_by_blob.pop(blob.id):
            blob_stream.seek(offset)
            _write_file(root, file, blob_stream, blob.size)
    return sorted(file.name for file in itertools.chain(*files_by_blob.values()))


def write_file_list(entry: TrashEntry, files: list[DeduplicatedFile]) -> None:
    filesystem.write_atomically(entry.directory / _FILE_LIST, gzip.compress(json.dumps(files).encode()))


def list_committed_blobs(repo: Repo, entry: TrashEntry) -> dict[str, tuple[str, str]]:
    """Map each regular file in the commit of `entry` to its mode and blob id. Empty if the commit is missing."""
    env = objects.get_object_environment(repo, entry.directory)
    blobs = {}
    for row in run_git(repo.root, "ls-tree", "-rz", "--full-tree", entry.record.commit, env=env, check=False).fields:
        metadata, _, name = row.partition("\t")
        mode, _, blob_id = metadata.split()
        if stat.S_ISREG(int(mode, 8)):
            blobs[name] = (mode, blob_id)
    return blobs


def _read_file_list(entry: TrashEntry) -> list[DeduplicatedFile]:
    content = filesystem.read_bytes(entry.directory / _FILE_LIST)
    if content is None:
        return []
    try:
        return [DeduplicatedFile(*fields) for fields in json.loads(gzip.decompress(content))]
    except (EOFError, gzip.BadGzipFile, zlib.error, ValueError):
        hint = "Delete it to restore everything else, and then run `git restore` for the missing files."
        raise WtsyncError(f"{entry.directory / _FILE_LIST}, the list of unmodified files, is damaged", hint) from None


def _delete_rebuildable_directory(root: Path, name: str) -> None:
    """Delete the directory `name` under `root`, except for nested repositories, which may have unique commits."""
    directory = root / name
    if not directory.is_dir() or directory.resolve() != directory or (directory / ".git").exists():
        return
    if repositories := contents.scan_directories(directory).repositories:
        filesystem.delete_tree(directory, excluded_paths={str(directory / nested) for nested in repositories})
        return
    with contextlib.suppress(PermissionError):  # another user's directory is left intact
        staging.delete_atomically(directory, root.parent)


def _deduplicate_files(repo: Repo, entry: TrashEntry, root: Path) -> Iterator[DeduplicatedFile]:
    """Yield the tracked files under `root` that can be deleted. Store a shared copy of each that matches no blob."""
    blob_ids = {name: blob_id for name, (_, blob_id) in list_committed_blobs(repo, entry).items()}
    existing_ids = {blob.id for blob in objects.list_existing_blobs(repo, blob_ids.values(), entry.directory)}
    shared_directories = [directory / _SHARED_DIRECTORY for directory in list_entry_directories(_SHARED_DIRECTORY)]
    for name, blob_id in blob_ids.items():
        path = f"{root}/{name}"
        if blob_id not in existing_ids or not _is_deletable_regular_file(path):
            continue
        stat_result = os.lstat(path)
        source, source_id = _identify_content(path, stat_result.st_size, blob_id)
        if source == "shared":
            candidates = [objects.get_lfs_file(repo, source_id), *(shared / source_id for shared in shared_directories)]
            _store_shared_copy(Path(path), candidates, entry.directory / _SHARED_DIRECTORY / source_id)
        yield DeduplicatedFile(name, source, source_id, stat.S_IMODE(stat_result.st_mode), stat_result.st_mtime_ns)


def _is_deletable_regular_file(path: str) -> bool:
    if not os.path.isfile(path) or os.path.realpath(path) != path:
        return False
    return os.access(path, os.R_OK) and os.access(os.path.dirname(path), os.W_OK)


def _identify_content(path: str, size: int, blob_id: str) -> tuple[ContentSource, str]:
    """Compare the raw bytes of `path` with `blob_id`, independently of git's filters, index flags and stat cache."""
    algorithm = "sha1" if len(blob_id) == 40 else "sha256"
    if _hash_file(path, algorithm, header=b"blob %d\0" % size) == blob_id:
        return "blob", blob_id
    if size <= _MAX_CRLF_BYTES:
        content = Path(path).read_bytes()
        lf_content = content.replace(b"\r\n", b"\n")
        matches_blob = hashlib.new(algorithm, b"blob %d\0" % len(lf_content) + lf_content).hexdigest() == blob_id
        if matches_blob and lf_content.replace(b"\n", b"\r\n") == content:
            return "blob with crlf", blob_id
    return "shared", _hash_file(path, "sha256")


def _hash_file(path: str, algorithm: str, header: bytes = b"") -> str:
    digest = hashlib.new(algorithm, header)
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _store_shared_copy(source: Path, candidates: list[Path], destination: Path) -> None:
    """Hard-link `destination` to an identical file in `candidates`, which takes no space, or else copy `source`."""
    for candidate in candidates:
        with contextlib.suppress(FileNotFoundError):
            if filecmp.cmp(source, candidate, shallow=False):
                filesystem.link_or_copy(candidate, destination)
                return
    filesystem.copy_atomically(source, destination)


def _prepare_for_write(path: str) -> bool:
    """Delete `path` if an interrupted expansion left it incomplete. Return False if a complete file exists there."""
    with contextlib.suppress(FileNotFoundError):
        if stat.S_IMODE(os.lstat(path).st_mode) != _INCOMPLETE_MODE:
            return False
        os.unlink(path)
    return True


def _write_file(root: Path, file: DeduplicatedFile, stream: BinaryIO, size: int) -> None:
    """Create `file` under `root` from the next `size` bytes of `stream`."""
    descriptor = _create_incomplete_file(f"{root}/{file.name}")
    with open(descriptor, "wb") as output:
        for offset in range(0, size, _CHUNK_BYTES):
            chunk = stream.read(min(_CHUNK_BYTES, size - offset))
            if file.source == "blob with crlf":
                chunk = chunk.replace(b"\n", b"\r\n")
            output.write(chunk)
        output.flush()
        os.utime(descriptor, ns=(file.mtime_ns, file.mtime_ns))
        os.chmod(descriptor, file.mode)


def _create_incomplete_file(path: str) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        return os.open(path, flags, _INCOMPLETE_MODE)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path))
        return os.open(path, flags, _INCOMPLETE_MODE)
