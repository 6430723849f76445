"""Summarises every worktree, for `list` and `prune`."""

import time
from pathlib import Path
from typing import NamedTuple

from wtsync import markers
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git_batch
from wtsync.git.status import STATUS_ARGUMENTS, Status, parse_status
from wtsync.markers import Marker
from wtsync.worktrees import conflicts, inspection, owners, parents, registry, stacks
from wtsync.worktrees.comparison import BranchComparison, DirtyCheckout
from wtsync.worktrees.history import get_target_refs, get_task_description
from wtsync.worktrees.history_cache import CachedHistory
from wtsync.worktrees.registry import Head, Worktree
from wtsync.worktrees.stacks import StackIndex
from wtsync.worktrees.summary_row import WorktreeSummary

# With more worktrees than this, every core already runs a git process, and threads within git only add contention.
_MAX_WORKTREES_WITH_PRELOAD = 8


class WorktreeSummaries(NamedTuple):
    worktrees: list[Worktree]
    rows: list[WorktreeSummary]
    unchecked_pair_count: int


class _Base(NamedTuple):
    name: str
    commit: str
    is_synthetic: bool
    """Whether `commit` is a child of the ref's tip that also has the commits of the worktree's ancestors."""


def collect_summaries(repo: Repo, include_details: bool = True) -> WorktreeSummaries:
    """Return one row for each visible worktree.

    If `include_details` is false, skip `git status`, task descriptions and conflicts between worktrees.
    """
    worktrees = registry.list_visible_worktrees(repo)
    statuses = _read_statuses(worktrees) if include_details else {}
    heads = _read_heads(worktrees, statuses)
    all_markers = markers.list_markers(repo.root)
    rows = []
    for worktree, operation in zip(worktrees, inspection.get_operations_in_progress(worktrees), strict=True):
        key = worktree.admin_directory
        rows.append(_create_row(worktree, heads[key], statuses.get(key), operation, all_markers))
    history = CachedHistory(repo)
    _add_comparisons(repo, rows, StackIndex(repo, worktrees, history), history)
    if include_details:
        _add_tasks(rows, history)
        _add_uncommitted_lines(rows, history)
        conflicts.add_conflicts(rows, history)
        conflicts.add_overlaps(repo, rows)
    history.save_cache(is_complete=include_details)
    return WorktreeSummaries(worktrees, rows, history.unchecked_pair_count)


def _read_statuses(worktrees: list[Worktree]) -> dict[Path, Status]:
    """Return the status of each of `worktrees` that git can read, keyed by admin directory."""
    checkouts = [worktree for worktree in worktrees if worktree.kind != "custom" and (worktree.path / ".git").exists()]
    options = ["-c", "core.preloadIndex=false"] if len(checkouts) > _MAX_WORKTREES_WITH_PRELOAD else []
    command = (*options, *STATUS_ARGUMENTS, "--untracked-files=all")
    results = run_git_batch([(worktree.path, *command) for worktree in checkouts], check=False)
    statuses = {}
    for worktree, result in zip(checkouts, results, strict=True):
        if not result.exit_code:
            statuses[worktree.admin_directory] = parse_status(result, worktree.path)
    return statuses


def _read_heads(worktrees: list[Worktree], statuses: dict[Path, Status]) -> dict[Path, Head]:
    """Return each worktree's HEAD, keyed by admin directory. Git runs only for worktrees missing from `statuses`."""
    heads = {key: Head(status.commit, status.branch) for key, status in statuses.items()}
    remaining = [worktree for worktree in worktrees if worktree.admin_directory not in heads]
    for worktree, head in zip(remaining, registry.read_heads(remaining), strict=True):
        heads[worktree.admin_directory] = head
    return heads


def _create_row(
    worktree: Worktree, head: Head, status: Status | None, operation: str, all_markers: list[Marker]
) -> WorktreeSummary:
    worktree_markers = owners.select_live_markers(worktree, all_markers)
    live_owners = owners.list_live_owners(worktree, worktree_markers)
    return WorktreeSummary(
        worktree=worktree,
        head=head,
        status=status,
        name=worktree.name,
        commit=head.commit or None,
        uncommitted_count=len(status.changed_paths) if status else None,
        operation=operation or None,
        age_seconds=_get_age_seconds(worktree),
        is_main=worktree.kind == "main",
        is_missing=not worktree.path.exists(),
        owner=live_owners[0].session if live_owners else None,
        live_owners=live_owners,
        marker_groups=[marker.group for marker in worktree_markers],
    )


def _get_age_seconds(worktree: Worktree) -> int | None:
    if worktree.record:
        return int(time.time() - worktree.record.created_at)
    commondir_file = worktree.admin_directory / "commondir"  # git writes it only when it creates the worktree
    return int(time.time() - commondir_file.stat().st_mtime) if commondir_file.exists() else None


def _add_comparisons(repo: Repo, rows: list[WorktreeSummary], index: StackIndex, history: CachedHistory) -> None:
    """Compare each row's HEAD with its bases and with its branch on the remote, in one batch."""
    pending = []
    pairs = []
    for row in rows:
        if row.commit:
            base_refs, bases = _find_bases(repo, row, index) if row.worktree.kind == "linked" else ([], [])
            remote_tip = index.refs.commits.get(index.refs.find_push_ref(row.head.branch, base_refs), "")
            pending.append((row, bases, remote_tip))
            pairs += [(commit, row.commit) for commit in (remote_tip, *(base.commit for base in bases)) if commit]
    comparisons = history.compare_commits(pairs)
    for row, bases, remote_tip in pending:
        if remote_tip:
            row.unpushed_count = comparisons[remote_tip, row.head.commit].ahead
            row.unpulled_count = comparisons[remote_tip, row.head.commit].behind
        if bases:
            _apply_base_comparisons(repo, row, {base: comparisons[base.commit, row.head.commit] for base in bases})
        if row.ahead and row.unpulled_count and not row.unpushed_count and not row.is_merged:
            # A reviewer has added commits, and the pull request may have been merged with them.
            remote_comparisons = history.compare_commits((base.commit, remote_tip) for base in bases)
            if any(comparison.is_merged for comparison in remote_comparisons.values()):
                row.is_merged, row.unmerged_paths, row.conflict_files = True, [], {}


def _find_bases(repo: Repo, row: WorktreeSummary, index: StackIndex) -> tuple[list[str], list[_Base]]:
    """Return the refs of the effective base and target of `row`, and the commits to compare it with. Set its parent."""
    position = index.find_position(row.worktree, row.head.commit)
    row.ancestor_paths = [parent.worktree.path for parent in index.list_ancestors(row.worktree) if parent.worktree]
    if position.parent and position.parent.worktree:
        row.parent = position.parent.worktree.name
    target_refs = [*get_target_refs(position.apply_to(row.worktree).record), *position.merged_tips]
    refs = index.refs.select_base_refs(list(dict.fromkeys(target_refs)))
    bases = []
    # A ref without the work of the merged parent would make the child's changes to that work look like conflicts.
    for ref in position.merged_tips or refs:
        tip = index.refs.commits[ref]
        commit = stacks.exclude_inherited_commits(repo, position, tip)
        bases.append(_Base(ref.split("/", 2)[2], commit, is_synthetic=commit != tip))
    return refs, bases


def _apply_base_comparisons(repo: Repo, row: WorktreeSummary, comparisons: dict[_Base, BranchComparison]) -> None:
    """Fill `row` from the first base that has the most of its commits. Those commits are other worktrees' work."""
    # The base also contains a worktree that has made no commit, but that does not count as merged.
    is_contained = any(comparison.is_merged for comparison in comparisons.values())
    base, displayed = min(comparisons.items(), key=lambda item: item[1].ahead)
    row.is_merged = is_contained and _has_committed(repo, row, displayed.ahead)
    # A merged worktree that was never updated has only its own commits, which its base may not have yet.
    if row.is_merged and row.worktree.record and not row.worktree.record.updated_baseline:
        if _find_last_own_commit(row) == row.commit:
            base, displayed = next(iter(comparisons.items()))
    row.base = base.name
    row.base_commit = base.commit
    row.ahead = displayed.ahead
    row.behind = displayed.behind - base.is_synthetic
    row.added_lines = displayed.added_lines
    row.removed_lines = displayed.removed_lines
    if row.is_merged:
        return
    row.unmerged_paths = displayed.changed_paths
    reported_paths: set[str] = set()
    for other_base, comparison in ({base: displayed} | comparisons).items():
        if paths := [path for path in comparison.conflicts if path not in reported_paths]:
            row.conflict_files.setdefault(row.parent or other_base.name, []).extend(paths)
            reported_paths.update(paths)


def _has_committed(repo: Repo, row: WorktreeSummary, ahead: int) -> bool:
    record = row.worktree.record
    if record and row.commit == record.latest_baseline:
        return False
    reflog = row.head_reflog
    if not record:
        return bool(reflog and reflog.last_authored_commit)
    if not reflog or reflog.last_authored_commit or reflog.first_commit != record.baseline:
        return True
    # It has only been fast-forwarded: to its base, or else to its own remote branch or to a child.
    return bool(ahead) or row.unpushed_count is not None or parents.is_parent(repo, record.branch)


def _add_tasks(rows: list[WorktreeSummary], history: CachedHistory) -> None:
    """Set each row's task to its subagent's description, or else to the subject of its own last commit."""
    commits = [_find_task_commit(row) for row in rows]
    subjects = history.get_subjects(set(filter(None, commits)))
    for row, commit in zip(rows, commits, strict=True):
        row.task = get_task_description(row.worktree.record) or subjects.get(commit) or None


def _find_task_commit(row: WorktreeSummary) -> str:
    if row.ahead:
        return row.head.commit
    return _find_last_own_commit(row) if row.is_merged else ""


def _find_last_own_commit(row: WorktreeSummary) -> str:
    """Return the last commit that was made in `row`. After an update, its HEAD may be another worktree's commit."""
    reflog = row.head_reflog
    return (reflog and reflog.last_authored_commit) or row.head.commit


def _add_uncommitted_lines(rows: list[WorktreeSummary], history: CachedHistory) -> None:
    dirty_rows = []
    checkouts = []
    for row in rows:
        if row.status and row.uncommitted_count and row.commit:
            dirty_rows.append(row)
            checkouts.append(DirtyCheckout(row.worktree.path, row.base_commit or row.commit, row.status))
    for row, line_counts in zip(dirty_rows, history.count_changed_lines(checkouts), strict=True):
        row.added_lines, row.removed_lines = line_counts
