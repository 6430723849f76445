"""Parses and fetches a pull or merge request, and updates its worktree."""

import re
from typing import NamedTuple

from wtsync import terminal
from wtsync.errors import UsageError, WtsyncError
from wtsync.git import branches, remotes
from wtsync.git.repository import Repo
from wtsync.git.runner import get_git_output, run_git
from wtsync.storage.sessions import Owner
from wtsync.worktrees import checkout_update, fork_consent, inspection, registry
from wtsync.worktrees.registry import Worktree

_NUMBER = r"(?P<number>[1-9][0-9]{0,9})"
# https://github.com/acme/app/pull/12/files, or https://gitlab.com/acme/app/-/merge_requests/12
_REQUEST_URL = rf"(?P<project>https?://.+?)/(?:-/)?(?P<kind>pull|merge_requests)/{_NUMBER}(?:[/?#].*)?"


class PullRequest(NamedTuple):
    number: int
    namespaces: tuple[str, ...] = ("pull", "merge-requests")
    """The directories under refs/ in which the remote may publish the request."""


def parse_pull_request(repo: Repo, text: str) -> PullRequest | None:
    """Parse `text` as `#123` or a pull request's URL. Raise UsageError if the URL is of another repository."""
    if text.startswith("#") and (match := re.fullmatch(f"#{_NUMBER}", text)):
        return PullRequest(int(match["number"]))
    if "://" in text and (match := re.fullmatch(_REQUEST_URL, text)):
        _require_same_project(repo, remotes.parse_project(match["project"]))
        return PullRequest(int(match["number"]), (match["kind"].replace("_", "-"),))
    return None


def fetch_pull_request(repo: Repo, pull_request: PullRequest) -> str:
    """Fetch the head of `pull_request`, record it for fork approval, and return its commit."""
    number = pull_request.number
    remote = repo.default_remote or "origin"
    local_ref = f"{branches.PULL_REQUEST_REFS}/{number}"
    with registry.lock_registry(repo), terminal.show_progress(f"Fetching #{number}"):
        for namespace in pull_request.namespaces:
            result = remotes.fetch_ref(repo, remote, f"refs/{namespace}/{number}/head", local_ref)
            if result.exit_code != remotes.MISSING_REF_EXIT_CODE:
                break
    if result.exit_code:
        raise WtsyncError(f"could not fetch #{number} from {remote}: {result.error_summary}")
    commit = run_git(repo.root, "rev-parse", local_ref).text
    fork_consent.record_pull_request(repo, number, commit)
    return commit


def update_pull_request_worktree(
    repo: Repo, worktree: Worktree, pull_request: PullRequest, caller: Owner | None
) -> Worktree | None:
    """Move `worktree` to the head of `pull_request`, and return it if it moved. A failure is only a warning."""
    try:
        return _move_to_commit(repo, worktree, fetch_pull_request(repo, pull_request), caller)
    except WtsyncError as error:
        terminal.print_warning(f"{worktree.name} may be behind its pull request: {error}. {error.hint}".rstrip())
        return None


def _move_to_commit(repo: Repo, worktree: Worktree, commit: str, caller: Owner | None) -> Worktree | None:
    record = worktree.record
    assert record
    (head,) = registry.read_heads([worktree])
    # After a force-push the fetched commit is no ancestor of `commit`, but it is not local work either.
    has_local_commits = head.commit != record.baseline
    if commit == head.commit or (has_local_commits and branches.is_ancestor(repo, commit, head.commit)):
        return None
    if head.branch != record.branch or (has_local_commits and not branches.is_ancestor(repo, head.commit, commit)):
        hint = f"To merge the pull request's commits, run in the worktree: git merge {commit[:12]}"
        raise WtsyncError("it has commits of its own", hint)
    inspection.require_idle(repo, worktree, caller)
    is_approved = not fork_consent.find_unapproved_pull_request(repo, commit)
    checkout_update.update_checkout(worktree.path, head, commit, is_approved and not record.skips_setup)
    record = record._replace(baseline=commit, updated_baseline="")
    return worktree.save_record(record.mark_steps_pending("install", "links"))


def _require_same_project(repo: Repo, expected: remotes.Project) -> None:
    """Raise unless the URL of the default remote, before or after `insteadOf` rewriting, is that of `expected`."""
    remote = repo.default_remote or "origin"
    configured_url = repo.config.get(f"remote.{remote}.url", "")
    rewritten_url = get_git_output(repo.root, "remote", "get-url", "--", remote) or ""
    for project in map(remotes.parse_project, (configured_url, rewritten_url)):
        is_ssh_alias = "." not in project.host
        if project.path == expected.path and (project.host == expected.host or is_ssh_alias):
            return
    actual = remotes.parse_project(configured_url) if configured_url else "not set"
    message = f"the pull request belongs to {expected}, but {remote} is {actual}"
    raise UsageError(message, f"Run this command in a clone of {expected}.")
