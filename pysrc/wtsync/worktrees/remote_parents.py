"""Fetches the bases of worktrees, and what has happened to the ancestors of stacked worktrees on the remote."""

import shlex
from collections.abc import Iterable, Sequence

from wtsync.errors import WtsyncError
from wtsync.git import remotes
from wtsync.git.repository import Repo
from wtsync.worktrees import history, registry, stacks
from wtsync.worktrees.history import RefIndex
from wtsync.worktrees.parents import Parent
from wtsync.worktrees.registry import Worktree
from wtsync.worktrees.stacks import StackIndex, StackPosition


class BaseFetcher:
    """Fetches for one command, each upstream at most once."""

    def __init__(self, repo: Repo) -> None:
        self.deleted_branches: set[str] = set()
        """The ancestors' branches that were pushed and have been deleted on the remote."""
        self._repo = repo
        self._fetched_upstreams: set[remotes.RemoteBranch] = set()
        self._worktrees = registry.list_visible_worktrees(repo)
        self._index: StackIndex | None = None

    @property
    def index(self) -> StackIndex:
        """The refs and stacks, which are read again only after a fetch."""
        self._index = self._index or StackIndex(self._repo, self._worktrees)
        return self._index

    def fetch_upstreams(self, refs: Iterable[str]) -> None:
        """Fetch the branches that `refs` track."""
        upstreams = (remotes.get_remote_branch(self._repo, ref) for ref in refs)
        if new_upstreams := [each for each in upstreams if each and each not in self._fetched_upstreams]:
            remotes.fetch_upstreams(self._repo, [upstream.ref for upstream in new_upstreams])
            self._fetched_upstreams.update(new_upstreams)
            self._index = None

    def fetch_ancestors(self, worktrees: Sequence[Worktree], other_refs: Sequence[str] = ()) -> None:
        """Fetch the ancestors of `worktrees`, their bases and `other_refs`, and log the ancestors that were merged."""
        lineages = [ancestors for ancestors in map(self.index.list_ancestors, worktrees) if ancestors]
        parent_branches = {_get_branch(parent) for ancestors in lineages for parent in ancestors}
        refs = [*other_refs, *(ancestors[-1].record.base for ancestors in lineages)]
        self.fetch_upstreams(ref for ref in refs if ref.removeprefix("refs/heads/") not in parent_branches)
        if lineages:
            self._fetch_pushed_branches(self.index.refs, sorted(parent_branches))
            self._index = None
            _record_merges(self._repo, self.index.refs, lineages)

    def require_parent_on_remote(self, position: StackPosition) -> None:
        """Raise WtsyncError if the parent is among `deleted_branches`, and what was pushed of it looks unmerged."""
        parent = position.parent
        if not parent or not parent.worktree or parent.branch not in self.deleted_branches:
            return
        pushed_commit = RefIndex(self._repo).get_pushed_commit(parent.branch, parent.record.base)
        base_ref = stacks.find_position(self._repo, parent.worktree).base
        if pushed_commit and history.is_merged(self._repo, pushed_commit, parent.branch, [base_ref]):
            return
        base = shlex.quote(base_ref.split("/", 2)[-1])
        message = f"the remote branch of its parent {parent.record.name} was deleted, but {base} lacks that work"
        merged_hint = f"If it was merged with changes, run in {parent.worktree.path}: git reset --keep {base}"
        raise WtsyncError(message, f"To keep the parent, push it again. {merged_hint}")

    def _fetch_pushed_branches(self, refs: RefIndex, branches: Sequence[str]) -> None:
        """Fetch those of `branches` that were pushed to the default remote, and record those that it no longer has."""
        repo = self._repo
        for branch in branches:
            remote_branch = remotes.get_remote_branch(repo, refs.find_push_ref(branch, []) or f"refs/heads/{branch}")
            if not remote_branch or remote_branch.remote != repo.default_remote:
                continue
            with registry.lock_registry(repo):
                exit_code = remotes.fetch_branch(repo, remote_branch).exit_code
            if not exit_code:
                self._fetched_upstreams.add(remote_branch)
                continue
            # An unreachable remote can have the exit code of a missing branch.
            is_missing = exit_code == remotes.MISSING_REF_EXIT_CODE
            if not is_missing or remotes.query_remote_branches(repo, [remote_branch.branch]) != {}:
                break
            self.deleted_branches.add(branch)


def _get_branch(parent: Parent) -> str:
    return parent.branch or parent.record.branch


def _record_merges(repo: Repo, refs: RefIndex, lineages: list[list[Parent]]) -> None:
    """Log each pushed ancestor whose work is in its own target, or in that of one of its ancestors."""
    pairs = []
    for ancestors in lineages:
        target_tips: list[str] = []
        for parent in reversed(ancestors):
            target_tips += refs.get_target_tips(parent.record.base, parent.record.target).values()
            pairs += [(refs.get_pushed_commit(_get_branch(parent), parent.record.base), tip) for tip in target_tips]
    for pushed_commit, tip in dict.fromkeys(pairs):
        history.record_remote_merge(repo, pushed_commit, pushed_commit, tip)
