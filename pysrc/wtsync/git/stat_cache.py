"""Classifies the paths of a checkout as git does, which follows no symlink."""

import errno
import os
import stat
from pathlib import Path

from wtsync.filesystem import list_ancestor_directories

_FILE_OR_SYMLINK_TYPES = (stat.S_IFREG, stat.S_IFLNK)


class StatCache:
    """Calls lstat at most once for each path under `root`, so it must not be used across a write to the checkout."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = f"{root}/"  # a Path costs more than the system call
        self._results: dict[str, os.stat_result | None] = {}
        self._is_blocked_by_directory: dict[str, bool] = {}

    def get_file_stat(self, name: str) -> os.stat_result | None:
        """Return the lstat result of `name` if it is a file or symlink, and none of its ancestors is a symlink."""
        if self._get_file_type(name) in _FILE_OR_SYMLINK_TYPES and not self._has_file_or_symlink_ancestor(name):
            return self._results[name]
        return None

    def get_directory_stat(self, name: str) -> os.stat_result | None:
        """Return the lstat result of `name` if it is a directory, and none of its ancestors is a symlink."""
        if self._get_file_type(name) == stat.S_IFDIR and not self._has_file_or_symlink_ancestor(name):
            return self._results[name]
        return None

    def is_changed_after(self, name: str, timestamp: float) -> bool:
        """Return whether `name` exists, and its content or metadata has changed after `timestamp`."""
        stat_result = self.get_file_stat(name) or self.get_directory_stat(name)
        return stat_result is not None and stat_result.st_ctime > timestamp

    def is_path_available(self, name: str) -> bool:
        """Return whether git can write the file `name` without deleting a directory there, or a file at an ancestor."""
        return not self.get_directory_stat(name) and not self._has_file_or_symlink_ancestor(name)

    def _has_file_or_symlink_ancestor(self, name: str) -> bool:
        directory = name.rpartition("/")[0]
        if directory not in self._is_blocked_by_directory:
            types = map(self._get_file_type, list_ancestor_directories([name]))
            self._is_blocked_by_directory[directory] = any(each in _FILE_OR_SYMLINK_TYPES for each in types)
        return self._is_blocked_by_directory[directory]

    def _get_file_type(self, name: str) -> int:
        """Return the S_IFMT bits of `name`, or zero if it does not exist."""
        if name not in self._results:
            self._results[name] = _read_stat(self._prefix + name)
        result = self._results[name]
        return stat.S_IFMT(result.st_mode) if result else 0


def _read_stat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise
