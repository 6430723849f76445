"""Selects the files that a snapshot stores, within its size limits."""

import itertools
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync import formatting, settings
from wtsync.errors import WtsyncError
from wtsync.filesystem import exclude_paths, list_ancestor_directories
from wtsync.git.runner import encode_fields, run_git
from wtsync.git.stat_cache import StatCache
from wtsync.undo import scopes
from wtsync.undo.inventory import Inventory
from wtsync.undo.untracked import UntrackedPath, UntrackedWalker

MAX_BYTES = 200_000_000
MAX_FILES = 20_000
# For ignored files in a checkpoint, and for files that may not be at risk.
MAX_OPTIONAL_BYTES = 20_000_000
MAX_OPTIONAL_FILES = 1_000
MAX_CHECKPOINT_FILE_BYTES = 50_000_000
LARGE_BYTES = 1_000_000
_MAX_PARTS = 50


class Selection(NamedTuple):
    files: Sequence[str] = ()
    directories: Sequence[str] = ()
    skipped: Sequence[str] = ()
    output_files: Collection[str] = ()
    """The `files` that belong to an ignored file or directory larger than LARGE_BYTES."""
    excluded: Sequence[str] = ()
    """Rebuildable directories and nested worktrees."""


class _Group(NamedTuple):
    """A file, or the contents of a directory."""

    path: str
    file_sizes: dict[str, int]
    directories: Sequence[str] = ()

    @property
    def size(self) -> int:
        return sum(self.file_sizes.values())


class _Budget:
    def __init__(self, max_bytes: int, max_files: int) -> None:
        self.byte_count = max_bytes
        self.file_count = max_files

    def reserve(self, byte_count: int, file_count: int) -> bool:
        """Subtract from the budget. Return False, and subtract nothing, if too little remains."""
        if byte_count > self.byte_count or file_count > self.file_count:
            return False
        self.byte_count -= byte_count
        self.file_count -= file_count
        return True


def select_for_command(state: Inventory) -> Selection:
    """Select the files of `state`. Raise WtsyncError if those certainly at risk exceed the limits or are unreadable."""
    root = state.root
    walker = create_walker(state)
    required = _Budget(MAX_BYTES, MAX_FILES)
    optional = _Budget(MAX_OPTIONAL_BYTES, MAX_OPTIONAL_FILES)
    for name, size in _get_sizes(state.stats, state.tracked).items():
        if not required.reserve(size, 1):
            raise _make_limit_error(name)
    groups = []
    skipped = []
    # Single files, such as .env, have priority over directories.
    for entry in sorted(state.untracked, key=lambda entry: os.path.isdir(f"{root}/{entry.path}")):
        budget = optional if entry.is_optional else required
        group = _list_group(walker, entry, budget.file_count, ignores_errors=entry.is_optional)
        if group and budget.reserve(group.size, len(group.file_sizes)):
            groups.append(group)
        elif entry.is_optional:
            skipped.append(entry.path)
        else:
            raise _make_limit_error(entry.path)
        # A command that selects files by name cannot search an unreadable directory either.
        if walker.unreadable and not entry.is_optional and not entry.name_pattern:
            raise WtsyncError(f"the directory {min(walker.unreadable)} is unreadable")
        skipped += sorted(walker.unreadable)
        walker.unreadable.clear()
    names = {*state.tracked, *_list_file_names(groups)}
    return Selection(sorted(names), _list_directories(groups), skipped, _find_output_files(root, groups))


def select_for_checkpoint(state: Inventory) -> Selection:
    """Select small files before large ones, and skip whatever exceeds the limits or is unreadable."""
    root = state.root
    walker = create_walker(state)
    source_groups = [_Group("", _get_sizes(state.stats, state.tracked))]
    ignored_groups: list[_Group] = []
    skipped: list[str] = []
    for entry in state.untracked:
        max_files = MAX_OPTIONAL_FILES if entry.is_optional else MAX_FILES
        group = _list_group(walker, entry, max_files, ignores_errors=True)
        if group and entry.is_optional:
            ignored_groups.append(group)
        elif group:
            source_groups.append(group)
        else:
            parts = _split_directory(walker, entry)
            source_groups += [part for part in parts.values() if part]
            skipped += [path for path, part in parts.items() if not part]
    source_names = _select_smallest(root, source_groups, _Budget(MAX_BYTES, MAX_FILES))
    ignored_names = _select_smallest(root, ignored_groups, _Budget(MAX_OPTIONAL_BYTES, MAX_OPTIONAL_FILES))
    selected_names = source_names | ignored_names
    groups = source_groups + ignored_groups
    return Selection(
        files=sorted(selected_names),
        directories=_list_directories(groups),
        skipped=sorted((_list_file_names(groups) - selected_names).union(skipped, walker.unreadable)),
        output_files=_list_file_names(group for group in ignored_groups if group.size > LARGE_BYTES),
        excluded=sorted(walker.excluded),
    )


def create_walker(state: Inventory) -> UntrackedWalker:
    """Return a walker for the untracked paths of `state` that honours worktree.rebuildable, without the cost of a Repo.

    Invalid settings are ignored, which only makes a snapshot larger.
    """
    if not state.untracked:
        return UntrackedWalker(state.stats, [])
    git_dir = scopes.get_superproject_git_dir(state.root)
    has_main_checkout = git_dir.name == ".git" and (git_dir / "index").exists()
    patterns = settings.load_rebuildable_paths(git_dir.parent if has_main_checkout else state.root)
    return UntrackedWalker(state.stats, patterns)


def _list_group(walker: UntrackedWalker, entry: UntrackedPath, max_files: int, ignores_errors: bool) -> _Group | None:
    """Return None if `entry` contains more than `max_files` files or, with `ignores_errors`, cannot be listed."""
    names = []
    directories = []
    try:
        for name in walker.walk(entry):
            if name.endswith("/"):
                directories.append(name.removesuffix("/"))
            else:
                names.append(name)
            if len(names) > max_files or len(directories) > MAX_FILES:
                return None
    except OSError:
        if ignores_errors:
            return None
        raise
    return _Group(entry.path, _get_sizes(walker.stats, names), directories)


def _split_directory(walker: UntrackedWalker, entry: UntrackedPath) -> dict[str, _Group | None]:
    """Map each child of the oversized `entry` to its group, or to None if it is skipped.

    A dataset or a clone's build directory then excludes only itself. An ignored or wide directory is skipped whole.
    """
    children = [] if entry.is_optional else walker.list_children(entry)
    if not 0 < len(children) <= _MAX_PARTS:
        return {entry.path: None}
    return {child.path: _list_group(walker, child, MAX_OPTIONAL_FILES, ignores_errors=True) for child in children}


def _select_smallest(root: Path, groups: Sequence[_Group], budget: _Budget) -> set[str]:
    """Return the files that fit in `budget`: small files first, and those of small `groups` before large ones.

    Groups with the same extension count as one, so that object files beside their sources displace no other file.
    """
    extensions = [os.path.splitext(group.path)[1] for group in groups]
    group_counts = Counter(filter(None, extensions))
    candidates = []
    for group, extension in zip(groups, extensions, strict=True):
        file_count = max(len(group.file_sizes), group_counts[extension])
        for name, size in group.file_sizes.items():
            candidates.append((size > LARGE_BYTES, file_count, size, name))
    selected = set()
    for _, _, size, name in sorted(candidates):
        if not budget.file_count:
            break
        if size <= MAX_CHECKPOINT_FILE_BYTES and is_readable(f"{root}/{name}") and budget.reserve(size, 1):
            selected.add(name)
    return selected


def is_readable(path: str) -> bool:
    """Return whether a snapshot can record `path`. It can always record a symlink, and a missing file."""
    return os.access(path, os.R_OK) or not os.path.exists(path) or os.path.islink(path)


def _get_sizes(stats: StatCache, names: Iterable[str]) -> dict[str, int]:
    sizes = {}
    for name in names:
        stat_result = stats.get_file_stat(name)
        sizes[name] = stat_result.st_size if stat_result else 0
    return sizes


def _find_output_files(root: Path, groups: Sequence[_Group]) -> set[str]:
    """Return the files of each ignored file or directory in `groups` that is larger than LARGE_BYTES."""
    large_groups = [group for group in groups if group.size > LARGE_BYTES]
    if not large_groups:
        return set()
    sizes: Counter[str] = Counter()
    for group in large_groups:
        for name, size in group.file_sizes.items():
            for path in (name, *list_ancestor_directories([name])):
                sizes[path] += size
    large_paths = encode_fields(f"./{path}" for path, size in sizes.items() if size > LARGE_BYTES)
    result = run_git(root, "check-ignore", "--no-index", "-z", "--stdin", stdin=large_paths, check=False)
    names = _list_file_names(large_groups)
    return names - exclude_paths(names, [path.removeprefix("./") for path in result.fields])


def _list_file_names(groups: Iterable[_Group]) -> set[str]:
    return set().union(*(group.file_sizes for group in groups))


def _list_directories(groups: Iterable[_Group]) -> list[str]:
    return list(itertools.chain.from_iterable(group.directories for group in groups))


def _make_limit_error(name: str) -> WtsyncError:
    limit = f"{formatting.format_size(MAX_BYTES)} or {MAX_FILES:,} files"
    return WtsyncError(f"{name} exceeds the limit of {limit} for a snapshot")
