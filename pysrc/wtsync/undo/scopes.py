"""Describes which files a command puts at risk, and finds the checkouts that contain them. It runs no git command."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.git import layout


class FileClasses(NamedTuple):
    """The classes of files that a command may discard."""

    tracked: bool = False
    untracked: bool = False
    ignored: bool = False
    excludes_directories: bool = False
    """Untracked and ignored directories are safe."""
    is_uncertain: bool = False
    """The command may not touch these files, so a snapshot skips large ignored files and whole submodules."""
    has_optional_untracked: bool = False
    """A snapshot skips large untracked files too."""
    replaces_unmodified: bool = False
    """Unmodified tracked files may be replaced too, so a snapshot records their permissions."""


# The values of `Scope.risk` are stored in snapshots, and sent by the hooks.
COMMITS = "commits"
"""HEAD may move and drop commits, so there is a snapshot even if the checkout is clean."""
OVERWRITE = "overwrite"
"""An ordinary edit, which neither prompts the user nor is reported as a loss."""
CONFLICTING_PATHS = "in the way"
"""The untracked paths that conflict with files of the commit in `Scope.value`."""
STASH = "stash"
"""The stash entry whose index is in `Scope.value`, or all entries if that is empty."""

_ANY_FILE = FileClasses(tracked=True, untracked=True, ignored=True, replaces_unmodified=True)
FILE_CLASSES = {
    "everything": _ANY_FILE,
    "guess": _ANY_FILE._replace(is_uncertain=True),
    OVERWRITE: _ANY_FILE._replace(is_uncertain=True, has_optional_untracked=True),
    COMMITS: FileClasses(tracked=True, replaces_unmodified=True),
    # Git also rewrites an unmodified file whose stat data has changed, as it has after chmod.
    "tracked": FileClasses(tracked=True, replaces_unmodified=True),
    "staged": FileClasses(tracked=True),  # at risk only where the index differs from both HEAD and the file
    "untracked": FileClasses(untracked=True),
    "untracked files": FileClasses(untracked=True, excludes_directories=True),
    "ignored": FileClasses(ignored=True),
    "ignored files": FileClasses(ignored=True, excludes_directories=True),
    "untracked and ignored": FileClasses(untracked=True, ignored=True),
    "untracked and ignored files": FileClasses(untracked=True, ignored=True, excludes_directories=True),
    "perhaps in the way": FileClasses(untracked=True, ignored=True, is_uncertain=True, has_optional_untracked=True),
}


class Scope(NamedTuple):
    """What is at risk under one path. It is stored as an array, so the field order is part of the format."""

    risk: str
    path: str
    """A pathspec relative to the checkout's root. Empty for the whole checkout."""
    value: str = ""
    """If `risk` is in FILE_CLASSES, a glob that one component of a file's path must match."""


class DestructiveOperation(NamedTuple):
    program: str
    scope: Scope
    """Its path is absolute until `group_by_checkout` has assigned it to a checkout."""


class CommandContext(NamedTuple):
    git_dir: Path
    caller_checkout: str
    session: str
    agent: str
    program: str
    is_watch: bool = False
    """The guard is watching the checkout, so even a clean one gets a snapshot from which to undo the command."""


def parse_discard_effect(path: str, detail: str) -> DestructiveOperation:
    program, risk, value = detail.split("\t", 2)
    return DestructiveOperation(program, Scope(risk, path, value))


def is_only_overwrite(scopes: Sequence[Sequence[str]]) -> bool:
    return bool(scopes) and all(risk == OVERWRITE for risk, *_ in scopes)


def group_by_checkout(
    git_dir: Path, operations: Iterable[DestructiveOperation]
) -> dict[Path, list[DestructiveOperation]]:
    """Return the `operations` for each checkout or submodule of the repository at `git_dir`, with relative paths."""
    operations_by_root = defaultdict(list)
    for program, scope in operations:
        path = _resolve_parent_symlinks(scope.path)
        root = _find_affected_checkout(git_dir, path, scope.risk)
        relative_path = os.path.relpath(path, root or "/")
        if root and get_superproject_git_dir(Path(root)) == git_dir and relative_path.partition("/")[0] != ".git":
            relative_scope = scope._replace(path="" if relative_path == "." else relative_path)
            operations_by_root[Path(root)].append(DestructiveOperation(program, relative_scope))
        if scope.risk == "everything":
            for descendant in _list_descendant_checkouts(git_dir, path):
                operations_by_root[descendant].append(DestructiveOperation(program, scope._replace(path="")))
    return operations_by_root


def get_superproject_git_dir(checkout: Path) -> Path:
    """Return the common git directory of `checkout` or, for a submodule, of its outermost superproject."""
    return find_outermost_git_dir(Path(layout.read_common_dir(layout.read_git_dir(str(checkout)))))


def find_outermost_git_dir(common_dir: Path) -> Path:
    """Return the superproject's git directory that contains a submodule's `common_dir`, or else `common_dir`."""
    for ancestor in reversed(common_dir.parents):
        is_git_dir = (ancestor / "HEAD").is_file() and (ancestor / "objects").is_dir()
        if is_git_dir and "modules" in common_dir.relative_to(ancestor).parts:
            return ancestor
    return common_dir


def _resolve_parent_symlinks(path: str) -> str:
    """Resolve `path` as `rm` does, which follows a final symlink only if a slash comes after it."""
    if path.endswith(("/", "/.", "/..")):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _find_affected_checkout(git_dir: Path, path: str, risk: str) -> str:
    """Return the checkout that contains `path`. A submodule or clone that is deleted whole belongs to its parent."""
    if os.path.islink(path):
        return layout.find_checkout_root(os.path.dirname(path))
    root = layout.find_checkout_root(path)
    if root == path and risk == "everything" and layout.find_common_dir(path) != str(git_dir):
        return layout.find_checkout_root(os.path.dirname(path))
    return root


def _list_descendant_checkouts(git_dir: Path, directory: str) -> list[Path]:
    if not os.path.isdir(directory) or os.path.islink(directory):
        return []
    checkouts = [layout.read_checkout_path(admin_dir) for admin_dir in layout.list_admin_dirs(str(git_dir))]
    if git_dir.name == ".git":
        checkouts.append(str(git_dir.parent))
    prefix = f"{directory.rstrip('/')}/"
    return [Path(path) for path in checkouts if path.startswith(prefix) and os.path.exists(f"{path}/.git")]
