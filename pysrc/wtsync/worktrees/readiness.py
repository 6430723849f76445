"""Stores the result of worktree.checkOnStop for each worktree, and decides whether it still holds."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from wtsync import settings, storage
from wtsync.errors import UsageError
from wtsync.git.repository import Repo
from wtsync.storage import feedback
from wtsync.worktrees import registry
from wtsync.worktrees.history import RefIndex
from wtsync.worktrees.registry import Worktree
from wtsync.worktrees.summary_row import WorktreeSummary

Outcome = Literal["ready to merge", "check failed", "target fails check", "not checked", "conflict", "already merged"]

# `list` finds conflicts and merged work by itself.
_DISPLAYED_OUTCOMES = ("ready to merge", "check failed", "target fails check", "not checked")


def read_check(worktree: Worktree) -> "feedback.StopCheck | None":
    return storage.read_cache(feedback.StopCheck, _get_record_file(worktree))


def record_check(worktree: Worktree, check: "feedback.StopCheck") -> None:
    if worktree.admin_directory.is_dir():  # the worktree may have been removed during the check
        storage.write_cache(_get_record_file(worktree), check)


def invalidate_passes(repo: Repo, tree: str) -> None:
    """Delete the results that say that `tree` passes, since it has now failed."""
    for worktree in registry.list_visible_worktrees(repo):
        if (check := read_check(worktree)) and check.tree == tree:
            _get_record_file(worktree).unlink(missing_ok=True)


def is_current(check: "feedback.StopCheck", commits_by_ref: Mapping[str, str], scripts: Sequence[str]) -> bool:
    """Return whether the target and the check's `scripts` are still those of `check`."""
    has_same_target = all(commits_by_ref.get(ref, "") == commit for ref, commit in check.target_tips.items())
    return has_same_target and list(check.scripts) == list(scripts)


def find_current_outcomes(repo: Repo, rows: Sequence[WorktreeSummary]) -> dict[str, str]:
    """Return the outcomes that still hold, keyed by worktree name. Git runs only if some result is for a row's HEAD."""
    checks = {}
    for row in rows:
        check = read_check(row.worktree) if row.ahead and not row.is_merged else None
        if not check or check.head != row.commit or check.outcome not in _DISPLAYED_OUTCOMES:
            continue
        if check.target_tips and check.parent != (row.parent or ""):
            continue  # its parent was merged, so it has another target
        if check.outcome != "ready to merge" or not (row.uncommitted_count or row.operation or row.is_missing):
            checks[row.name] = check
    if not checks:
        return {}
    with contextlib.suppress(UsageError):  # `list` works with invalid settings
        scripts = settings.load_settings(repo, include_client_files=False).check
        commits_by_ref = RefIndex(repo).commits
        return {name: check.outcome for name, check in checks.items() if is_current(check, commits_by_ref, scripts)}
    return {}


def _get_record_file(worktree: Worktree) -> Path:
    return worktree.admin_directory / "wtsync-stop-check.json"
