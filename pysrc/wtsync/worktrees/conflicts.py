"""Finds the files in which the changes of two worktrees conflict or overlap."""

import itertools
from collections import defaultdict

from wtsync.git.repository import Repo
from wtsync.worktrees import registry
from wtsync.worktrees.history_cache import CachedHistory
from wtsync.worktrees.summary_row import WorktreeSummary


def add_conflicts(rows: list[WorktreeSummary], history: CachedHistory) -> None:
    """Record the conflicts between worktrees that have unmerged commits."""
    rows_by_commit = defaultdict(list)
    paths_by_commit = {}
    for row in rows:
        if row.ahead and not row.is_merged:
            rows_by_commit[row.head.commit].append(row)
            paths_by_commit[row.head.commit] = row.unmerged_paths
    # Either side may have inherited a conflicting change, which is then the base's or an ancestor's.
    suspects = {row.name for row in rows if row.conflict_files or row.ancestor_paths}
    for (commit, other_commit), paths in history.find_conflicts(paths_by_commit).items():
        for row, other_row in itertools.product(rows_by_commit[commit], rows_by_commit[other_commit]):
            own_paths = paths
            if row.name in suspects or other_row.name in suspects:
                own_paths = _select_own_conflicts(row, other_row, paths, history)
            if own_paths and row.parent != other_row.name and other_row.parent != row.name:
                row.conflict_files[other_row.name] = own_paths
                other_row.conflict_files[row.name] = own_paths


def add_overlaps(repo: Repo, rows: list[WorktreeSummary]) -> None:
    """Record the files that two worktrees change, where an uncommitted change rules out a test merge."""
    # An installer may write files before it ignores them.
    edited_paths = [
        set(row.status.changed_paths if row.status and not registry.get_provisioning_start(repo, row.worktree) else ())
        for row in rows
    ]
    editors_by_path = defaultdict(list)
    for row, uncommitted_paths in zip(rows, edited_paths, strict=True):
        for path in uncommitted_paths:
            editors_by_path[path].append(row)
    for row, uncommitted_paths in zip(rows, edited_paths, strict=True):
        for path in sorted(uncommitted_paths.union(row.unmerged_paths) & editors_by_path.keys()):
            for other_row in editors_by_path[path]:
                # A child is expected to edit the files that its ancestors have committed.
                is_inherited = path not in uncommitted_paths and row.worktree.path in other_row.ancestor_paths
                if other_row is not row and not is_inherited:
                    row.overlap_files.setdefault(other_row.name, []).append(path)
                    if path not in uncommitted_paths:
                        other_row.overlap_files.setdefault(row.name, []).append(path)


def _select_own_conflicts(
    row: WorktreeSummary, other_row: WorktreeSummary, paths: list[str], history: CachedHistory
) -> list[str]:
    """Return the `paths` in which the own commits of each row conflict with the other row."""
    if row.worktree.path in other_row.ancestor_paths or other_row.worktree.path in row.ancestor_paths:
        return []
    if row.base_commit == other_row.base_commit and row.behind == other_row.behind:
        return paths
    for source, destination in ((row, other_row), (other_row, row)):
        conflicts = history.find_own_conflicts(source.base_commit or "", source.head.commit, destination.head.commit)
        paths = [path for path in paths if path in conflicts]
    return paths
