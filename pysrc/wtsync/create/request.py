"""A request to create or resume a worktree, and its resolution to a worktree name."""

from pathlib import Path
from typing import NamedTuple

from wtsync.create.pull_requests import PullRequest, parse_pull_request
from wtsync.errors import UsageError, WtsyncError
from wtsync.git import branches
from wtsync.git.repository import Repo
from wtsync.git.runner import get_git_output
from wtsync.storage.sessions import Owner
from wtsync.worktrees import names, registry
from wtsync.worktrees.registry import Worktree


class CreateRequest(NamedTuple):
    name: str | None = None
    """A worktree name, a branch, `#123` or a pull request's URL. None requests a generated name."""
    base: str = ""
    branch: str = ""
    carries_changes: bool = False
    """Whether the current checkout's uncommitted changes move to the worktree."""
    skips_setup: bool = False
    path: Path | None = None
    owner: Owner | None = None
    agent_of: str = ""
    """The id of the session whose subagent will use the worktree."""
    agent_file: str = ""
    group: str = ""
    target: str = ""
    lists_uncarried_paths: bool = False

    @property
    def may_name_existing_branch(self) -> bool:
        """Whether an existing branch called `name` is checked out, instead of a new branch."""
        return bool(self.name) and not (self.branch or self.base or self.agent_of or self.path)


class ResolvedRequest(NamedTuple):
    name: str
    branch: str = ""
    """The branch that the request specifies, with --branch or as its name."""
    remote: str = ""
    """The remote that was given as a prefix of `branch`."""
    pull_request: PullRequest | None = None
    branch_worktree: Worktree | None = None
    """The worktree in which `branch` is already checked out."""


def resolve_request(repo: Repo, request: CreateRequest) -> ResolvedRequest:
    """Determine the worktree that `request` refers to, without locking or fetching. It must have a name or a branch."""
    name = request.name
    if name and (pull_request := parse_pull_request(repo, name)):
        if request.branch or request.carries_changes:
            raise UsageError("a pull request has its own branch and base, so it takes neither --branch nor --carry")
        return ResolvedRequest(f"pr-{pull_request.number}", pull_request=pull_request)
    if request.branch:
        return _resolve_branch(repo, request.branch, name)
    assert name is not None
    worktrees = registry.list_all_worktrees(repo)
    if registry.find_managed_worktree(worktrees, name):
        return ResolvedRequest(name)
    if request.may_name_existing_branch and _is_branch_reference(repo, name, worktrees):
        return _resolve_branch(repo, name, name=None)
    names.validate_name(name)
    return ResolvedRequest(name)


def is_main_checkout_branch(repo: Repo, branch: str) -> bool:
    return bool(repo.main_checkout) and branch == branches.get_main_checkout_branch(repo)


def _resolve_branch(repo: Repo, qualified_branch: str, name: str | None) -> ResolvedRequest:
    """Resolve `qualified_branch`, which may start with a remote. If `name` is None, derive it from the branch."""
    branch = _strip_remote(repo, qualified_branch)
    for worktree in registry.select_worktrees_on_branch(repo, registry.list_visible_worktrees(repo), branch):
        if worktree.kind == "main":
            hint = "Use that checkout, or choose another branch."
            raise WtsyncError(f"the branch {branch} is checked out in {worktree.path}", hint)
        return ResolvedRequest(worktree.name, branch, branch_worktree=worktree)
    remote = qualified_branch.removesuffix(branch).removesuffix("/")
    if name is None:
        return ResolvedRequest(names.derive_name_from_branch(branch), branch, remote)
    names.validate_name(name)
    return ResolvedRequest(name, branch, remote)


def _is_branch_reference(repo: Repo, name: str, worktrees: list[Worktree]) -> bool:
    """Return whether `name` is a branch that has a remote prefix, is in one of `worktrees`, or is no valid name.

    For any other existing branch, the worktree is called `name`, and `plan_branch` finds the branch.
    """
    branch = _strip_remote(repo, name)
    if not branch:
        return False
    visible_worktrees = [worktree for worktree in worktrees if not worktree.is_hidden]
    is_reference = (
        branch != name
        or bool(registry.select_worktrees_on_branch(repo, visible_worktrees, branch))
        or (not names.is_valid_name(name) and _is_known_branch(repo, branch))
    )
    return is_reference and not is_main_checkout_branch(repo, branch)


def _is_known_branch(repo: Repo, branch: str) -> bool:
    refs = [f"refs/heads/{branch}", *(f"refs/remotes/{remote}/{branch}" for remote in repo.remotes)]
    return any(get_git_output(repo.root, "show-ref", "--verify", ref) for ref in refs)


def _strip_remote(repo: Repo, name: str) -> str:
    """Return "fix" for the `name` "origin/fix", unless a local branch has that full name."""
    has_remote_prefix = "/" in name and any(name.startswith(f"{remote}/") for remote in repo.remotes)
    if not has_remote_prefix or branches.get_branch_tip(repo, name):
        return name
    return branches.get_local_branch_name(repo, f"refs/remotes/{name}")
