"""Walks an untracked directory, without the worktrees and the rebuildable directories in it."""

import contextlib
import fnmatch
import functools
import os
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.git import layout
from wtsync.git.runner import run_git
from wtsync.git.stat_cache import StatCache
from wtsync.worktrees import contents


class UntrackedPath(NamedTuple):
    """A file or a whole directory that git does not track."""

    path: str
    name_pattern: str
    is_optional: bool
    """A snapshot may skip the path if it is too large."""
    separate_paths: Container[str] = ()
    """Paths that are not part of this entry because they have their own, as an ignored subdirectory does."""


class UntrackedWalker:
    """Lists the contents of untracked paths, and collects the paths that it leaves out."""

    def __init__(self, stats: StatCache, rebuildable_patterns: Sequence[str]) -> None:
        self.stats = stats
        self.excluded: set[str] = set()
        """Other worktrees, and the rebuildable directories."""
        self.unreadable: set[str] = set()
        self._patterns = rebuildable_patterns
        self._find_rebuildable_ancestor = functools.cache(self._find_rebuildable_ancestor_uncached)

    def walk(self, entry: UntrackedPath) -> Iterator[str]:
        """Yield the files in `entry`, and its directories with a trailing slash."""
        ancestor = self._find_rebuildable_ancestor(entry.path.rpartition("/")[0])
        if ancestor and (entry.is_optional or not _has_tracked_files(self.stats.root, ancestor)):
            self.excluded.add(entry.path)
            return
        pending = [entry.path]
        while pending:
            name = pending.pop()
            if self.stats.get_file_stat(name):
                if matches_name_pattern(name, entry.name_pattern):
                    yield name
            elif (children := self._list_directory(name)) is not None:
                pending += [child for child in children if child not in entry.separate_paths]
                yield f"{name}/"

    def list_children(self, entry: UntrackedPath) -> list[UntrackedPath]:
        """Return an entry for each child of `entry`, or none if it cannot be listed."""
        with contextlib.suppress(OSError):
            children = self._list_directory(entry.path) or []
            return [entry._replace(path=child) for child in children if child not in entry.separate_paths]
        return []

    def _list_directory(self, directory: str) -> list[str] | None:
        """Return the paths in `directory`, or None if it is left out or is not a directory."""
        if not self.stats.get_directory_stat(directory):
            return None
        path = f"{self.stats.root}/{directory}"
        if not os.access(path, os.R_OK | os.X_OK):
            self.unreadable.add(directory)
            return None
        children = os.listdir(path)
        if _is_worktree(path) or contents.is_dependency_directory(self.stats.root, directory, children, self._patterns):
            self.excluded.add(directory)
            return None
        return [f"{directory}/{child}" for child in children]

    def _find_rebuildable_ancestor_uncached(self, directory: str) -> str:
        """Return the outermost rebuildable directory among `directory` and its ancestors, or an empty string."""
        if not directory:
            return ""
        if ancestor := self._find_rebuildable_ancestor(os.path.dirname(directory)):
            return ancestor
        if not self.stats.get_directory_stat(directory):
            return ""
        children = os.listdir(f"{self.stats.root}/{directory}")
        is_rebuildable = contents.is_dependency_directory(self.stats.root, directory, children, self._patterns)
        return directory if is_rebuildable else ""


def matches_name_pattern(path: str, pattern: str) -> bool:
    """Return whether any component of `path` matches the glob `pattern`. An empty `pattern` matches every path."""
    return not pattern or any(fnmatch.fnmatchcase(component, pattern) for component in path.split("/"))


@functools.cache
def _has_tracked_files(root: Path, directory: str) -> bool:
    """Return whether `directory` is source code despite its name, as a test fixture called node_modules is."""
    return bool(run_git(root, "--literal-pathspecs", "ls-files", "-z", "--", directory).stdout)


def _is_worktree(path: str) -> bool:
    git_dir = layout.read_git_dir(path)
    return bool(git_dir) and os.path.exists(f"{git_dir}/commondir")
