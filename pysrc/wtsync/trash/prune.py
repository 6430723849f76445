"""Removes the managed worktrees that are merged or never had a commit."""

from collections.abc import Iterator
from typing import NamedTuple

from wtsync.formatting import format_age
from wtsync.git.repository import Repo
from wtsync.trash.preconditions import AUTOMATIC_REMOVAL, RemovalRefusedError, check_preconditions
from wtsync.trash.removal import RemovalResult, remove_worktree
from wtsync.worktrees import owners, registry, remote_parents
from wtsync.worktrees.summary import collect_summaries
from wtsync.worktrees.summary_row import WorktreeSummary


class PruneResult(NamedTuple):
    name: str
    is_prunable: bool
    reason: str
    removal: RemovalResult | None = None
    has_failed: bool = False
    """Whether the worktree qualified for pruning but its removal failed."""


def prune_worktrees(repo: Repo, min_age_seconds: float, is_dry_run: bool) -> Iterator[PruneResult]:
    # A pull request that was merged on the remote is visible only after a fetch.
    worktrees = registry.list_visible_worktrees(repo)
    bases = [worktree.record.base for worktree in worktrees if worktree.record]
    remote_parents.BaseFetcher(repo).fetch_ancestors(worktrees, bases)
    rows = collect_summaries(repo, include_details=False).rows
    children = {row.parent: row.name for row in rows if row.parent and not row.is_merged}
    for summary in rows:
        if summary.is_main:
            continue
        if reason := _find_reason_to_keep(repo, summary, min_age_seconds, children.get(summary.name, "")):
            yield PruneResult(summary.name, False, reason)
        else:
            yield _prune_worktree(repo, summary, is_dry_run)


def _find_reason_to_keep(repo: Repo, summary: WorktreeSummary, min_age_seconds: float, child: str) -> str:
    worktree = summary.worktree
    if not worktree.record:
        return "is not managed by wtsync"
    if worktree.contains_path(repo.directory):
        return "contains the current directory"
    if summary.live_owners:
        return f"is in use by {owners.describe_owner(summary.live_owners[0])}"
    if summary.marker_groups:
        return f"is marked for group {summary.marker_groups[0]}"
    if summary.is_missing:
        return "has no directory (its file system may not be mounted)"
    if summary.is_merged:
        return ""
    if worktree.kind == "linked" and summary.ahead != 0 and summary.commit != worktree.record.latest_baseline:
        return f"has commits that are not merged into {summary.base or 'any known branch'}"
    if child:
        return f"is the parent of {child}"
    age_seconds = summary.age_seconds or 0
    return f"is only {format_age(age_seconds)} old" if age_seconds < min_age_seconds else ""


def _prune_worktree(repo: Repo, summary: WorktreeSummary, is_dry_run: bool) -> PruneResult:
    reason = "is merged" if summary.is_merged else "never had a commit"
    if is_dry_run:
        try:
            check_preconditions(repo, summary.worktree, AUTOMATIC_REMOVAL)
        except RemovalRefusedError as refusal:
            return PruneResult(summary.name, False, refusal.reason)
        return PruneResult(summary.name, True, reason)
    removal = remove_worktree(repo, summary.worktree, AUTOMATIC_REMOVAL)
    if isinstance(removal.error, RemovalRefusedError):
        return PruneResult(summary.name, False, removal.error.reason)
    if removal.error:
        return PruneResult(summary.name, False, f"could not be removed: {removal.error}", has_failed=True)
    return PruneResult(summary.name, True, reason, removal)
