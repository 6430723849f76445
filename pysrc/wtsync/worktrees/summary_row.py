"""What `list` and `prune` know about one worktree."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wtsync.git.status import Status
from wtsync.storage.sessions import Owner
from wtsync.worktrees.head_reflog import HeadReflog, read_head_reflog
from wtsync.worktrees.registry import Head, Worktree


@dataclass(eq=False, repr=False)
class WorktreeSummary:
    """One row of `list`. None means unknown or not applicable."""

    worktree: Worktree
    head: Head
    status: Status | None
    name: str
    commit: str | None
    uncommitted_count: int | None
    operation: str | None
    age_seconds: int | None
    is_main: bool
    is_missing: bool
    owner: str | None
    live_owners: list[Owner]
    marker_groups: list[str]
    task: str | None = None
    parent: str | None = None
    """The name of the worktree that it is stacked on."""
    ancestor_paths: list[Path] = field(default_factory=list)
    base: str | None = None
    base_commit: str | None = None
    ahead: int | None = None
    behind: int | None = None
    added_lines: int | None = None
    removed_lines: int | None = None
    """Both line counts are relative to the base, and include uncommitted changes."""
    is_merged: bool = False
    unpushed_count: int | None = None
    """None if the branch does not exist on a remote."""
    unpulled_count: int | None = None
    """The number of commits of that remote branch that the local branch lacks."""
    unmerged_paths: list[str] = field(default_factory=list)
    """The files that its commits change, unless those commits are merged."""
    conflict_files: dict[str, list[str]] = field(default_factory=dict)
    """Keyed by the name of the conflicting base or worktree."""
    overlap_files: dict[str, list[str]] = field(default_factory=dict)
    """Keyed by the name of another worktree that changes the same files, where either change is uncommitted."""

    @cached_property
    def head_reflog(self) -> HeadReflog | None:
        return read_head_reflog(self.worktree)
