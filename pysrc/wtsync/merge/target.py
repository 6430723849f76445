"""Determines the branch that a worktree merges into, and moves that branch together with its checkout."""

from pathlib import Path
from typing import NamedTuple

from wtsync.errors import WtsyncError
from wtsync.git import branches, layout
from wtsync.git.repository import Repo
from wtsync.git.runner import get_git_output, run_git
from wtsync.install import installed_files
from wtsync.worktrees import checkout_update, names, registry
from wtsync.worktrees.checkout_update import TreeChange
from wtsync.worktrees.registry import Head, Worktree
from wtsync.worktrees.stacks import StackIndex

_INTO_HINT = "Pass --into BRANCH."


class Target(NamedTuple):
    branch: str
    tip: str
    remote_ref: str = ""
    """The remote-tracking ref to create `branch` from, if it does not exist locally."""


class _CheckoutPlan(NamedTuple):
    current_commit: str
    changes: list[TreeChange]
    replaced_files: list[Path]
    """The files that wtsync installed, and that committed files replace."""


class TargetMovedError(WtsyncError):
    """The target no longer has the tip that a candidate commit was built on."""


def find_target(repo: Repo, index: StackIndex, worktree: Worktree, current_branch: str, into: str) -> Target:
    """Return the branch `into` or, if that is empty, the branch that `worktree` was created from."""
    base_ref, branch = ("", into) if into else find_base_and_target(repo, index, worktree, current_branch)
    if not branch:
        raise WtsyncError("cannot determine its target branch", _INTO_HINT)
    if branch == current_branch:
        raise WtsyncError(f"it has the target branch {branch} checked out", _INTO_HINT)
    tips = index.refs.commits
    if tip := tips.get(f"refs/heads/{branch}"):
        return Target(branch, tip)
    if base_ref == f"refs/heads/{branch}":
        raise WtsyncError(f"its target branch {branch} was deleted", _INTO_HINT)
    remote_refs = tips.keys() & {f"refs/remotes/{remote}/{branch}" for remote in repo.remotes}
    if base_ref not in remote_refs and len(remote_refs) != 1:
        raise WtsyncError(f"there is no local branch {branch!r}", _INTO_HINT)
    remote_ref = base_ref if base_ref in remote_refs else remote_refs.pop()
    return Target(branch, tips[remote_ref], remote_ref)


def find_base_and_target(repo: Repo, index: StackIndex, worktree: Worktree, current_branch: str) -> tuple[str, str]:
    """Return the ref that `current_branch` was created from, and the matching local branch. Either may be empty."""
    record = index.find_position(worktree).apply_to(worktree).record
    if record and current_branch and current_branch == record.branch:
        return record.base, record.target
    if record and not current_branch:
        start_commit, start_ref = registry.read_heads([worktree])[0].commit, ""
    else:
        # For a branch that wtsync did not create, only the reflog records the start point.
        ref = f"refs/heads/{current_branch}" if current_branch else "HEAD"
        start_commit, start_ref = branches.find_ref_origin(repo, worktree.admin_directory, ref)
    if start_ref and not (record and start_ref == f"refs/heads/{record.branch}"):
        return start_ref, branches.get_local_branch_name(repo, start_ref)
    # The start point is only a commit. Use the worktree's default target if their histories agree.
    if record:
        merge_base = get_git_output(repo.root, "merge-base", record.baseline, start_commit)
        if merge_base == record.baseline:
            return record.base, record.target
        if start_commit and not merge_base:
            raise branches.make_unrelated_history_error(repo, record.target or "its base", _INTO_HINT)
        return "", ""
    main_branch = branches.get_main_checkout_branch(repo)
    if main_branch and branches.is_ancestor(repo, start_commit, f"refs/heads/{main_branch}"):
        return f"refs/heads/{main_branch}", main_branch
    return "", ""


def require_updatable(repo: Repo, target: Target, commit: str) -> None:
    """Raise WtsyncError if `target` could not be moved to `commit`. Nothing is modified."""
    if checkout := _find_checkout(repo, target):
        _plan_checkout_update(repo, checkout, target.tip, commit)


def update_target(repo: Repo, target: Target, commit: str) -> Target:
    """Move `target` to `commit`. Raise TargetMovedError if the branch is no longer at `target.tip`."""
    try:
        _move_branch(repo, target, commit)
    except WtsyncError:
        _require_tip(target, branches.get_branch_tip(repo, target.branch))
        raise
    return Target(target.branch, commit)


def reset_target(repo: Repo, target: Target, commit: str) -> None:
    """Move `target` back to `commit`. Uncommitted changes in its checkout are kept."""
    if checkout := _find_checkout(repo, target):
        checkout_update.update_checkout(checkout, Head(target.tip, target.branch), commit)
    else:
        ref = f"refs/heads/{target.branch}"
        run_git(repo.root, "update-ref", "-m", "wtsync undo", ref, commit, target.tip, detached=True)


def _require_tip(target: Target, current_tip: str) -> None:
    if current_tip != ("" if target.remote_ref else target.tip):
        raise TargetMovedError(f"{target.branch} moved during the merge", "Try again.")


def _move_branch(repo: Repo, target: Target, commit: str) -> None:
    """Move the branch, but only from `target.tip`. `git update-ref` verifies that itself, unlike `git merge`."""
    update_ref_args = ("update-ref", "-m", "wtsync merge", f"refs/heads/{target.branch}", commit)
    if target.remote_ref:
        with registry.lock_registry(repo):
            names.require_no_case_collision(target.branch, branches.list_branch_tips(repo))
            run_git(repo.root, *update_ref_args, "", detached=True)
            # Set the upstream as `git switch` does, so that a plain `git push` works.
            upstream_option = f"--set-upstream-to={target.remote_ref}"
            run_git(repo.root, "branch", upstream_option, target.branch, detached=True, check=False)
    elif checkout := _find_checkout(repo, target):
        plan = _plan_checkout_update(repo, checkout, target.tip, commit)
        _require_tip(target, plan.current_commit)
        for path in plan.replaced_files:
            path.unlink()
        checkout_update.fast_forward_checkout(checkout, target.branch, plan.changes, commit)
    else:
        run_git(repo.root, *update_ref_args, target.tip, detached=True)


def _find_checkout(repo: Repo, target: Target) -> Path | None:
    """Return the root of the checkout that has `target` checked out. Raise WtsyncError if it is being rebased."""
    _require_no_rebase(repo, target.branch)
    with registry.lock_registry(repo):
        root = registry.find_checkout_of_branch(repo, target.branch)
    if root == repo.git_dir:
        message = f"{target.branch} is checked out in the main checkout, whose path {root} does not record"
        raise WtsyncError(message, "Run this command in the main checkout.")
    if not root or not (root / ".git").exists():
        return None
    if owner := registry.find_worktree_at(repo, root):
        registry.require_same_repository(owner)
    return root


def _require_no_rebase(repo: Repo, branch: str) -> None:
    for admin_directory in (str(repo.git_dir), *layout.list_admin_dirs(str(repo.git_dir))):
        for state_directory in ("rebase-merge", "rebase-apply"):
            if layout.read_first_line(f"{admin_directory}/{state_directory}/head-name") == f"refs/heads/{branch}":
                checkout = layout.read_checkout_path(admin_directory) or repo.root
                raise WtsyncError(f"{branch} is being rebased in {checkout}", "Finish the rebase first.")


def _plan_checkout_update(repo: Repo, checkout: Path, tip: str, commit: str) -> _CheckoutPlan:
    changes = checkout_update.list_tree_changes(checkout, tip, commit)
    added_paths = [checkout / change.path for change in changes if change.is_added]
    occupied_paths = [path for path in added_paths if path.exists()]
    replaced_files = installed_files.filter_unmodified_files(repo, occupied_paths) if occupied_paths else []
    current_commit = checkout_update.require_changes_applicable(checkout, changes, replaced_files)
    return _CheckoutPlan(current_commit, changes, replaced_files)
