"""Reads the refs, and finds each worktree's bases, its task, and whether its work is merged."""

import contextlib
import itertools
from collections.abc import Sequence

from wtsync import clients, filesystem
from wtsync.errors import UsageError
from wtsync.git import branches, commit_graph, merge_tree
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.worktrees import history_cache, merge_log
from wtsync.worktrees.registry import Head

_MAX_PRUNED_TIP_CANDIDATES = 50


class RefIndex:
    """The tip and upstream of every local and remote-tracking branch, read with one git command."""

    def __init__(self, repo: Repo) -> None:
        self.commits: dict[str, str] = {}
        self._main_checkout_refs: list[str] = []
        self._upstreams: dict[str, str] = {}
        self._remote_refs_by_branch: dict[str, str] = {}
        format_option = "--format=%(refname) %(objectname) %(upstream) %(HEAD)"
        for row in run_git(repo.root, "for-each-ref", format_option, "refs/heads", "refs/remotes").lines:
            ref, commit, upstream, head_mark = row.split(" ", 3)
            self.commits[ref] = commit
            self._upstreams[ref] = upstream
            if ref.startswith("refs/remotes/"):
                self._remote_refs_by_branch.setdefault(ref.split("/", 3)[-1], ref)
            if head_mark == "*":
                self._main_checkout_refs.append(ref)

    def select_base_refs(self, target_refs: Sequence[str]) -> list[str]:
        """Return the `target_refs` that exist or, if none exists, the main checkout's branch."""
        return [ref for ref in target_refs if ref in self.commits] or self._main_checkout_refs

    def get_target_tips(self, base: str, target: str) -> dict[str, str]:
        """Return the tips of the ref `base`, of the branch `target` and of its remote branch, where they exist."""
        refs = (base, f"refs/heads/{target}", self.find_push_ref(target, []))
        return {ref: self.commits[ref] for ref in refs if ref in self.commits}

    def get_pushed_commit(self, branch: str, base_ref: str) -> str:
        """Return the tip of the remote branch of `branch`, or an empty string."""
        return self.commits.get(self.find_push_ref(branch, [base_ref]), "")

    def has_pruned_upstream(self, branch: str) -> bool:
        upstream = self._upstreams.get(f"refs/heads/{branch}", "")
        return upstream.startswith("refs/remotes/") and upstream not in self.commits

    def find_push_ref(self, branch: str, base_refs: Sequence[str]) -> str:
        """Return the upstream of `branch` unless it is in `base_refs`, or else a remote branch of the same name."""
        upstream = self._upstreams.get(f"refs/heads/{branch}", "")
        if upstream.startswith("refs/remotes/") and upstream in self.commits and upstream not in base_refs:
            return upstream
        return self._remote_refs_by_branch.get(branch, "")


def get_target_refs(record: WorktreeRecord | None) -> list[str]:
    """Return the ref from which the worktree of `record` was created, and the branch into which it merges."""
    return list(dict.fromkeys([record.base, f"refs/heads/{record.target}"])) if record else []


def is_merged(repo: Repo, commit: str, branch: str, target_refs: Sequence[str]) -> bool:
    """Return whether any of `target_refs`, other than `branch` itself, contains the changes of `commit`."""
    refs = RefIndex(repo)
    base_refs = [ref for ref in refs.select_base_refs(target_refs) if ref != f"refs/heads/{branch}"]
    comparisons = history_cache.CachedHistory(repo).compare_commits((refs.commits[ref], commit) for ref in base_refs)
    return any(comparison.is_merged for comparison in comparisons.values())


def contains_work(repo: Repo, base: str, head: str) -> bool:
    """Return whether `base` has the changes of `head`, through a merge, a rebase or a squash."""
    if branches.is_ancestor(repo, head, base):
        return True
    # A clean merge that changes the base rules that out, and the caller is about to need that merge.
    merge = merge_tree.write_merge_tree(repo, merge_log.get_effective_base(repo, base, head), head)
    if not merge.conflicts and not merge.is_empty:
        return False
    return history_cache.CachedHistory(repo).compare_commits([(base, head)])[base, head].is_merged


def infer_pruned_tip(repo: Repo, refs: RefIndex, head: Head, base: str) -> str:
    """If the upstream of `head` was pruned, return the newest of its own commits whose work `base` has.

    Git deletes the reflog with the remote-tracking ref, so nothing records which commit was pushed.
    """
    if not refs.has_pruned_upstream(head.branch):
        return ""
    candidates = itertools.islice(commit_graph.list_range(repo, base, head.commit), _MAX_PRUNED_TIP_CANDIDATES)
    return next((commit for commit in candidates if contains_work(repo, base, commit)), "")


def record_pushed_work(repo: Repo, refs: RefIndex, head: Head, base_ref: str, base: str) -> None:
    """Log what was pushed of `head` as merged, if it was squashed or rebased into the commit `base` of `base_ref`."""
    pushed_commit = refs.get_pushed_commit(head.branch, base_ref) or infer_pruned_tip(repo, refs, head, base)
    record_remote_merge(repo, pushed_commit, head.commit, base)


def record_remote_merge(repo: Repo, pushed_commit: str, head: str, base: str) -> None:
    """Log `pushed_commit` as merged if it was squashed or rebased into `base`, so that `head` can continue from it."""
    if not pushed_commit or not branches.is_ancestor(repo, pushed_commit, head):
        return
    comparison = history_cache.CachedHistory(repo).compare_commits([(base, pushed_commit)])[base, pushed_commit]
    if comparison.is_merged and comparison.ahead:
        merge_log.record_rewrite(repo, pushed_commit, base, base)
        merge_log.record_merges(repo, [(pushed_commit, base)])


def get_task_description(record: WorktreeRecord | None) -> str:
    """Return the task of the worktree's subagent, or an empty string if the client's file is missing or malformed."""
    if record and record.agent_file:
        with contextlib.suppress(UsageError, OSError):
            description = filesystem.read_json(record.agent_file).get(clients.DEFAULT_CLIENT.task_key)
            if isinstance(description, str):
                return " ".join(description.split())
    return ""
