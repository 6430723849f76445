"""Lists the uncommitted content of a checkout within some scopes."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.git import working_tree
from wtsync.git.index import LISTING_ARGUMENTS, IndexListing
from wtsync.git.runner import run_git, start_git
from wtsync.git.stat_cache import StatCache
from wtsync.git.status import STATUS_ARGUMENTS, StatusEntry, parse_status
from wtsync.undo.modes import find_nondefault_modes
from wtsync.undo.scopes import CONFLICTING_PATHS, FILE_CLASSES, FileClasses, Scope
from wtsync.undo.untracked import UntrackedPath, matches_name_pattern

_MAX_PATHSPECS = 500
# With SHA-1 and with SHA-256.
_EMPTY_BLOB_IDS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


class Query(NamedTuple):
    """The paths of the scopes that have the same file classes and name pattern, which one git call can list."""

    classes: FileClasses
    name_pattern: str
    paths: list[str]


class Inventory:
    """The HEAD of the checkout at `root`, and its modified and untracked paths within `scopes`."""

    def __init__(
        self,
        root: Path,
        scopes: Sequence[Scope],
        reads_modes: bool = False,
        mode_candidates: Collection[str] | None = None,
    ) -> None:
        self.root = root
        self.stats = StatCache(root)
        self._reads_modes = reads_modes
        self._mode_candidates = mode_candidates
        self.scopes = _resolve_file_scopes(root, scopes)
        self.queries = _group_into_queries(self.scopes)
        self.tracked: dict[str, StatusEntry] = {}
        self.untracked: list[UntrackedPath] = []
        self.submodules: list[str] = []
        """The submodules that have changes. With submodule.recurse, a git command discards those too."""
        self.gitlinks: dict[str, str] = {}
        """The index entry of every submodule in the scopes."""
        self.tracked_modes: dict[str, int] = {}
        """With `reads_modes`, the result of `find_nondefault_modes` for the tracked files and `mode_candidates`."""
        self.commit = ""
        self.branch = ""
        for query in self.queries:
            if query.classes.tracked:
                self._add_status(query)
            else:
                self._add_untracked_only(query)
        if not any(query.classes.tracked for query in self.queries):
            self._read_head()
        self._mark_deleted_intents()

    def get_index_entry(self, name: str) -> str:
        """Return the index entry of `name`, a path in this inventory. The index is read only if the status lacks it."""
        change = self.tracked.get(name)
        if change and (change.is_unmerged or change.is_intent_to_add):
            return self.index.get(name, "")
        return change.index_entry if change else ""

    @functools.cached_property
    def index(self) -> dict[str, str]:
        """The index entry of each path in the scopes, in the format of `working_tree.set_index_entries`."""
        pathspecs = format_pathspecs([scope.path for scope in self.scopes] or [""])
        return IndexListing(run_git(self.root, *LISTING_ARGUMENTS, *pathspecs).stdout).get_entries()

    def _add_status(self, query: Query) -> None:
        """Add the paths that `git status` reports for `query`, and those whose index flags hide them from it."""
        pathspecs = format_pathspecs(query.paths)
        untracked_option = "--ignored=matching" if query.classes.untracked else "--untracked-files=no"
        reads_modes = self._reads_modes and query.classes.replaces_unmodified
        # Git's threads would only take the CPU from the slower reading of every mode.
        config_options = ("-c", "core.preloadIndex=false") if reads_modes and self._mode_candidates is None else ()
        status_process = start_git(self.root, *config_options, *STATUS_ARGUMENTS, untracked_option, *pathspecs)
        listing = IndexListing(run_git(self.root, *LISTING_ARGUMENTS, *pathspecs).stdout)
        flagged_names = listing.find_flagged_files(self.root)
        self.gitlinks |= listing.get_gitlinks()
        if reads_modes:  # while `git status` is still running
            self.tracked_modes |= find_nondefault_modes(self.root, listing, self._mode_candidates)
        status = parse_status(status_process.wait(), self.root)
        self.commit = status.commit
        self.branch = status.branch
        flagged_entries = [StatusEntry(name, self.index[name], self.index[name]) for name in flagged_names]
        removes_submodules = query.classes.untracked and not query.classes.is_uncertain
        untracked_names = []
        for change in (*status.entries, *flagged_entries):
            if not change.is_tracked or (change.is_repository and removes_submodules):
                untracked_names.append(change.path)
            elif change.is_repository:
                self.submodules.append(change.path)
            elif matches_name_pattern(change.path, query.name_pattern):
                self._add_tracked_file(change)
        ignored_paths = {path.removesuffix("/") for path in status.ignored_paths}
        self._add_untracked(untracked_names, query, query.classes.has_optional_untracked, ignored_paths)
        self._add_untracked(status.ignored_paths, query, query.classes.is_uncertain)

    def _add_tracked_file(self, change: StatusEntry) -> None:
        self.tracked.setdefault(change.path, change)
        # `git status` omits an untracked directory at the path of a tracked file.
        if change.is_modified and not self.stats.is_path_available(change.path):
            conflicting_path = working_tree.find_conflicting_path(self.root, change.path)
            self.untracked.append(UntrackedPath(conflicting_path, "", is_optional=False))

    def _add_untracked_only(self, query: Query) -> None:
        """Add the paths of `query` with `git ls-files`, which unlike `git status` reads no tracked file."""
        options = _get_ls_files_options(query.classes)
        names = run_git(self.root, "ls-files", "-z", "--others", *options, *format_pathspecs(query.paths)).fields
        self._add_untracked(_drop_nested_paths(names), query, query.classes.has_optional_untracked)

    def _add_untracked(
        self, names: Iterable[str], query: Query, is_optional: bool, separate_paths: Container[str] = ()
    ) -> None:
        for name in _filter_by_query(names, query):
            self.untracked.append(UntrackedPath(name, query.name_pattern, is_optional, separate_paths))

    def _read_head(self) -> None:
        result = run_git(self.root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", check=False)
        if not result.exit_code:
            self.commit, ref = result.lines
            self.branch = ref.partition("refs/heads/")[2]

    def _mark_deleted_intents(self) -> None:
        """Correct the deleted files that were added with `git add -N`. The status shows them as empty files of HEAD."""
        names = [name for name, change in self.tracked.items() if change.head_entry.endswith(_EMPTY_BLOB_IDS)]
        if not names:
            return
        committed = run_git(self.root, "ls-tree", "-rz", "--name-only", "HEAD", *format_pathspecs(names), check=False)
        for name in set(names).difference(committed.fields):
            self.tracked[name] = StatusEntry(name, is_intent_to_add=True, is_modified=True)


def format_pathspecs(paths: Sequence[str]) -> list[str]:
    """Return the git arguments that select `paths`, or their common ancestor if a command line cannot hold them."""
    if len(paths) > _MAX_PATHSPECS:
        paths = [os.path.commonpath(paths)]
    if "" in paths:
        return []
    return ["--", *(f":(top){path}" for path in paths)]


def _resolve_file_scopes(root: Path, scopes: Sequence[Scope]) -> list[Scope]:
    """Return the `scopes` that select files, and a scope for each path that a checkout of a commit would overwrite."""
    file_scopes = [scope for scope in scopes if scope.risk in FILE_CLASSES]
    for scope in scopes:
        if scope.risk == CONFLICTING_PATHS:
            file_scopes += [Scope("untracked and ignored", name) for name in _list_conflicting_paths(root, scope.value)]
    return file_scopes


def _list_conflicting_paths(root: Path, commit: str) -> list[str]:
    """Return the untracked paths that conflict with files of `commit`, or none if `commit` is not a revision.

    Git silently overwrites those that are ignored, and with --force the others too.
    """
    options = ("--cached", "-z", "--name-only", "--diff-filter=D", "--end-of-options")
    added_names = run_git(root, "diff-index", *options, commit, "--", check=False).fields
    conflicting_paths = [working_tree.find_conflicting_path(root, name) for name in added_names]
    return list(dict.fromkeys(filter(None, conflicting_paths)))


def _group_into_queries(scopes: Sequence[Scope]) -> list[Query]:
    paths_by_key = defaultdict(list)
    for scope in scopes:
        paths_by_key[FILE_CLASSES[scope.risk], scope.value].append(scope.path)
    return [Query(classes, name_pattern, paths) for (classes, name_pattern), paths in paths_by_key.items()]


def _get_ls_files_options(classes: FileClasses) -> list[str]:
    """Return options that list a directory instead of its files, unless it may contain ignored files that are safe."""
    if classes.ignored and classes.untracked:
        return ["--directory"]
    if classes.ignored:
        return ["--directory", "--exclude-standard", "--ignored"]
    if classes.excludes_directories:
        return ["--directory", "--exclude-standard"]
    return ["--exclude-standard"]


def _drop_nested_paths(sorted_names: Sequence[str]) -> list[str]:
    """Drop the files of a listed directory. `git ls-files` lists both if all of the files are ignored."""
    outermost_names: list[str] = []
    for name in sorted_names:
        previous = outermost_names[-1] if outermost_names else ""
        if not (previous.endswith("/") and name.startswith(previous)):
            outermost_names.append(name)
    return outermost_names


def _filter_by_query(names: Iterable[str], query: Query) -> Iterator[str]:
    """Yield the parts of `names` that `query` selects. Git may list an untracked ancestor of a selected path."""
    for name in names:
        if not name.endswith("/"):
            yield name
        elif not query.classes.excludes_directories:
            inner_paths = [path for path in query.paths if path.startswith(name) and set(path).isdisjoint("*?")]
            is_selected_whole = any(name.startswith(f"{path}/") or not path for path in query.paths)
            yield from inner_paths if inner_paths and not is_selected_whole else [name.removesuffix("/")]
