"""Reads and atomically writes files, and measures, copies and deletes directory trees.

No operation on a tree follows a symlink or crosses a mount point.
"""

import codecs
import contextlib
import hashlib
import json
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import psutil

from wtsync.errors import UsageError, WtsyncError

JsonObject = dict[str, Any]


def read_bytes(path: Path | str) -> bytes | None:
    """Return the content of the file at `path`, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except PermissionError:
        if Path(path).is_char_device():  # a sandbox's placeholder for a missing file
            return None
        raise


def get_mtime_ns(path: Path) -> int:
    """Return the modification time of `path` without following a symlink, or zero if `path` does not exist."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return path.lstat().st_mtime_ns
    return 0


def get_stat_signature(path: Path | str) -> list[int]:
    """Return values that change when the file at `path` is written or replaced. Empty if `path` is inaccessible."""
    with contextlib.suppress(OSError):
        stat_result = os.stat(path)
        return [stat_result.st_ino, stat_result.st_mode, stat_result.st_size, stat_result.st_mtime_ns]
    return []


def get_umask() -> int:
    umask = os.umask(0o077)  # the umask can be read only by setting it
    os.umask(umask)
    return umask


def compute_digest(value: object) -> str:
    """Return the SHA-256 of `value` as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_json(path: Path | str) -> JsonObject:
    """Read the JSON object in `path`. A missing or blank file is an empty object."""
    return parse_json(read_bytes(path) or b"", path)


def parse_json(content: bytes, source: object) -> JsonObject:
    """Parse `content` as a JSON object. `source` names the file in error messages."""
    if not content.removeprefix(codecs.BOM_UTF8).strip():
        return {}
    try:
        value = json.loads(content)
    except json.JSONDecodeError as error:
        raise UsageError(f"{source}:{error.lineno}:{error.colno}: invalid JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{source}:{line_number}: not UTF-8 text", "Save the file as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{source}: the JSON is nested too deeply") from None
    if not isinstance(value, dict):
        raise UsageError(f"{source}:1: expected a JSON object")
    return value


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replace the file at `path`, or the target of a symlink there. Unless `mode` is given, the mode is preserved."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    try:
        with _replace_on_success(path) as temporary_path, temporary_path.open("wb") as stream:
            if mode is not None:
                os.fchmod(stream.fileno(), mode)
            stream.write(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def copy_atomically(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with _replace_on_success(destination) as temporary_path:
        shutil.copyfile(source, temporary_path)


def link_or_copy(source: Path, destination: Path) -> None:
    """Hard-link the immutable file `source` to `destination`, or else copy it. An existing `destination` is kept."""
    if destination.exists():
        return
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        copy_atomically(source, destination)


def find_mount_points(root: Path) -> set[str]:
    """Return the mount points at or under `root`. Device numbers would not reveal a bind mount."""
    prefix = f"{root.parent.resolve() / root.name}/"
    mount_points = (partition.mountpoint for partition in psutil.disk_partitions(all=True))
    return {path for path in mount_points if f"{path}/".startswith(prefix)}


def walk_tree(root: Path | str, excluded_paths: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Yield every entry under `root`, except `excluded_paths`. Raise OSError if a directory is unreadable."""
    pending = [str(root)]
    while pending:
        with contextlib.suppress(FileNotFoundError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.path in excluded_paths:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def measure_tree_size(root: Path) -> int:
    """Return the total bytes of the files under `root`. Counting stops at the first unreadable directory."""
    total_bytes = 0
    with contextlib.suppress(PermissionError):
        for entry in walk_tree(root, find_mount_points(root)):
            total_bytes += get_file_size(entry)
    return total_bytes


def get_file_size(entry: os.DirEntry[str]) -> int:
    """Return the size of `entry`, or zero if it is not a regular file or no longer exists."""
    with contextlib.suppress(FileNotFoundError):
        if entry.is_file(follow_symlinks=False):
            return entry.stat(follow_symlinks=False).st_size
    return 0


def copy_tree(source: Path, destination: Path) -> None:
    """Create `destination` atomically as a copy of `source`. Fail if `source` changes during the copy."""
    if mount_points := find_mount_points(source):
        raise WtsyncError(f"a file system is mounted at {min(mount_points)}", "Unmount it first.")
    temporary_path = destination.with_name(f".{destination.name}.draft")
    delete_tree(temporary_path)
    try:
        signature = _compute_tree_signature(source)
        shutil.copytree(source, temporary_path, symlinks=True, copy_function=_copy_file)
        if _compute_tree_signature(source) != signature:
            hint = "Stop the process that writes to it, and try again."
            raise WtsyncError(f"{source} changed while it was being copied", hint)
        temporary_path.rename(destination)
    except shutil.Error as error:
        path, _, reason = error.args[0][0]
        raise WtsyncError(f"could not copy {path}: {reason}") from None
    finally:
        delete_tree(temporary_path)


def delete_tree(root: Path, excluded_paths: Collection[str] = ()) -> bool:
    """Delete as much of `root` as possible, except `excluded_paths`, and return whether `root` no longer exists."""
    if root.is_symlink():
        root.unlink()
    if not root.exists():
        return True
    real_root = root.resolve()
    skipped_paths = {*excluded_paths, *find_mount_points(real_root)}
    pending = [str(real_root)]
    emptied_directories = []
    while pending:
        directory = pending.pop()
        if directory not in skipped_paths:
            pending += _delete_files_in(directory)
            emptied_directories.append(directory)
    for directory in reversed(emptied_directories):
        with contextlib.suppress(OSError):
            os.rmdir(directory)
    return not root.exists()


def remove_empty_parents(path: Path, boundary: Path) -> None:
    """Remove the empty ancestors of `path` that are under `boundary`."""
    with contextlib.suppress(OSError):
        for parent in path.parents:
            if parent == boundary or not parent.is_relative_to(boundary):
                return
            parent.rmdir()


def list_ancestor_directories(names: Iterable[str]) -> set[str]:
    """Return every ancestor directory of the relative paths in `names`."""
    ancestors: set[str] = set()
    for name in names:
        directory = name.rpartition("/")[0]
        while directory and directory not in ancestors:
            ancestors.add(directory)
            directory = directory.rpartition("/")[0]
    return ancestors


def exclude_paths(names: Iterable[str], excluded_paths: Iterable[str]) -> set[str]:
    """Return the `names` that are neither one of `excluded_paths` nor inside one."""
    excluded = set(excluded_paths)
    candidates = set(names) - excluded
    return {name for name in candidates if excluded.isdisjoint(list_ancestor_directories([name]))}


@contextlib.contextmanager
def _replace_on_success(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` unless the block raises."""
    temporary_path = path.with_name(f".wtsync-draft-{os.getpid()}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _delete_files_in(directory: str) -> list[str]:
    """Delete the files directly in `directory`, and return its subdirectories."""
    subdirectories = []
    with contextlib.suppress(OSError):
        # Some tools, such as Go, create read-only directories.
        if not os.access(directory, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(directory, stat.S_IRWXU)
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(directory)):
            if entry.is_dir(follow_symlinks=False):
                subdirectories.append(entry.path)
                continue
            with contextlib.suppress(OSError):
                os.unlink(entry.path)
    return subdirectories


def _copy_file(source: str, destination: str) -> None:
    """Copy a regular file or a FIFO. A socket is skipped, because it has no content and needs its process."""
    mode = os.lstat(source).st_mode
    if stat.S_ISREG(mode):
        shutil.copy2(source, destination)
    elif stat.S_ISFIFO(mode):
        os.mkfifo(destination, stat.S_IMODE(mode))


def _compute_tree_signature(root: Path) -> int:
    """Return a number that any write under `root` changes."""
    signature = root.stat().st_ctime_ns
    for entry in walk_tree(root):
        stat_result = entry.stat(follow_symlinks=False)
        signature += hash((entry.path, stat_result.st_size, stat_result.st_ctime_ns))
    return signature
