"""Reads and compares the permissions that git does not record."""

import contextlib
import os
import stat
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from wtsync.filesystem import get_umask, list_ancestor_directories
from wtsync.git.index import IndexListing
from wtsync.git.stat_cache import StatCache

MAX_FILES_READ_IN_FULL = 2_000
PERMISSION_BITS = 0o777
_READ_AND_WRITE_BY_OTHERS = 0o066


@contextlib.contextmanager
def use_umask(umask: int | None) -> Iterator[None]:
    """Set `umask` during the block, unless it is None. The hooks may have had another umask than this process."""
    original_umask = os.umask(get_umask() if umask is None else umask)
    try:
        yield
    finally:
        os.umask(original_umask)


def find_nondefault_modes(root: Path, listing: IndexListing, candidates: Iterable[str] | None) -> dict[str, int]:
    """Return the permissions of the files in `listing` and their directories, where a new checkout has other ones.

    Reading all of them takes as long as `git status`, so above MAX_FILES_READ_IN_FULL only `candidates` are read.
    """
    executables = listing.list_executables()
    if candidates is not None and listing.row_count > MAX_FILES_READ_IN_FULL:
        candidate_modes = _read_nondefault_modes(root, candidates, executables)
        return {path: mode for path, mode in candidate_modes.items() if listing.contains_path(path)}
    names = listing.list_names()
    return _read_nondefault_modes(root, [*names, *list_ancestor_directories(names)], executables)


def read_permissions(stats: StatCache, name: str) -> int | None:
    """Return the permissions of `name`, or None if it is neither a regular file nor a directory."""
    stat_result = stats.get_file_stat(name) or stats.get_directory_stat(name)
    return stat_result.st_mode & PERMISSION_BITS if stat_result and not stat.S_ISLNK(stat_result.st_mode) else None


def restrict_mode(mode: int, limit: int) -> int:
    """Return `mode` without the access that it gives to others beyond the mode `limit`.

    The execute bits alone give no access, so `chmod +x` is not reverted.
    """
    added_bits = mode & ~limit & (stat.S_IRWXG | stat.S_IRWXO)
    return mode & ~added_bits if added_bits & _READ_AND_WRITE_BY_OTHERS else mode


def _read_nondefault_modes(root: Path, paths: Iterable[str], executables: Container[str]) -> dict[str, int]:
    umask = get_umask()
    default_file_mode = stat.S_IFREG | (0o666 & ~umask)
    default_executable_mode = stat.S_IFREG | (0o777 & ~umask)
    default_directory_mode = stat.S_IFDIR | (0o777 & ~umask)
    modes = {}
    root_fd = os.open(root, os.O_RDONLY)
    for path in paths:
        try:
            mode = os.lstat(path, dir_fd=root_fd).st_mode
        except OSError:
            continue
        default_mode = default_executable_mode if path in executables else default_file_mode
        if mode not in (default_mode, default_directory_mode) and not stat.S_ISLNK(mode):
            modes[path] = mode & PERMISSION_BITS
    os.close(root_fd)
    return modes
