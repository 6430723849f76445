"""Finds the work in a worktree that could be lost. A state that cannot be verified never counts as clean."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from wtsync import markers
from wtsync.errors import WtsyncError
from wtsync.formatting import format_count, format_list
from wtsync.git import branches
from wtsync.git.repository import Repo
from wtsync.git.runner import GitError, run_git, run_git_batch
from wtsync.git.status import Status, get_full_status
from wtsync.storage import sessions
from wtsync.threads import BackgroundCall
from wtsync.worktrees import contents, nested, object_backup, owners, registry
from wtsync.worktrees.registry import Head, Worktree

# With reftable, these refs are not files.
_OPERATIONS_BY_REF = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_OPERATIONS_BY_FILE = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "BISECT_LOG": "bisect",
    "sequencer": "cherry-pick or revert",
    **_OPERATIONS_BY_REF,
}


class WorktreeState(NamedTuple):
    status: Status
    inspection_error: str = ""
    """The reason why the state could not be verified."""
    operation: str = ""
    nested_work: "Sequence[nested.NestedWork]" = ()
    unique_commit_count: int = 0
    """The number of commits that no other branch, tag or remote reaches."""
    rebuildable_directories: Sequence[str] = ()
    ignored_paths: Sequence[str] = ()
    """Includes the ignored paths in submodules."""
    stat_signature: Sequence[tuple[int, int]] = ()
    """The result of `get_git_state_signature`, taken before the inspection."""

    def describe_uncommitted_work(self) -> list[str]:
        """Return a phrase for each kind of work that is in no commit of this repository."""
        phrases = []
        if self.inspection_error:
            phrases.append(f"a state that cannot be verified ({self.inspection_error})")
        if paths := self.status.changed_paths:
            phrases.append(f"{format_count(len(paths), 'uncommitted file')} ({format_list(paths)})")
        if self.operation:
            phrases.append(f"a {self.operation} in progress")
        return phrases + [str(work) for work in self.nested_work]

    def describe_work_outside_branch(self) -> list[str]:
        """Return a phrase for each kind of work that would be lost even if the branch were kept."""
        phrases = self.describe_uncommitted_work()
        if self.unique_commit_count and not self.status.branch:
            phrases.append(f"{format_count(self.unique_commit_count, 'commit')} on a detached HEAD")
        return phrases

    def describe_all_work(self) -> list[str]:
        phrases = self.describe_work_outside_branch()
        if self.unique_commit_count and self.status.branch:
            phrases.append(f"{format_count(self.unique_commit_count, 'commit')} not reachable from any other ref")
        return phrases


def require_committed(repo: Repo, worktree: Worktree) -> Head:
    """Return the HEAD of `worktree`. Raise if the worktree or one of its submodules has work that is in no commit."""
    registry.require_same_repository(worktree)
    state = _inspect_git_state(repo, worktree, counts_commits=False)
    submodules = state.status.submodule_paths
    state = state._replace(nested_work=nested.inspect_nested_repositories(repo, worktree, submodules, submodules).work)
    if phrases := state.describe_uncommitted_work():
        needs_push = not state.status.changed_paths and any(work.kind == "commits" for work in state.nested_work)
        hint = "Push those commits first." if needs_push else "Commit the changes in that worktree first."
        if state.status.changed_paths and not state.operation and not state.nested_work:
            hint = "Commit the changes in that worktree first, or pass --commit to merge or push."
        raise WtsyncError(f"it has {' and '.join(phrases)}", hint)
    return Head(state.status.commit, state.status.branch)


def require_idle(repo: Repo, worktree: Worktree, caller: "sessions.Owner | None" = None) -> Head:
    """Return the HEAD of `worktree`. Raise if it is missing, locked, dirty or has an owner other than `caller`."""
    if not worktree.path.is_dir():
        raise WtsyncError("its directory does not exist")
    if worktree.lock_reason is not None:
        raise WtsyncError("it is locked")
    with BackgroundCall(lambda: require_committed(repo, worktree)) as git_inspection:
        worktree_markers = owners.select_live_markers(worktree, markers.list_markers(repo.root))
        if other_owners := owners.list_other_owners(worktree, worktree_markers, caller):
            raise WtsyncError(f"it is in use by {owners.describe_owner(other_owners[0])}")
    return git_inspection.result


def inspect_for_removal(repo: Repo, worktree: Worktree, rebuildable_patterns: Sequence[str] = ()) -> WorktreeState:
    """Return the state of `worktree`, including its ignored directories and every repository nested in it."""
    if worktree.kind == "custom":
        return _inspect_git_state(repo, worktree)
    stat_signature = object_backup.get_git_state_signature(worktree.admin_directory)
    with BackgroundCall(lambda: _inspect_git_state(repo, worktree)) as git_inspection:
        scan = contents.scan_directories(worktree.path, rebuildable_patterns)
    state = git_inspection.result
    nested_state = nested.inspect_nested_repositories(repo, worktree, scan.repositories, state.status.submodule_paths)
    ignored_paths = list(state.status.ignored_paths)
    dependency_directories = list(scan.dependency_directories)
    for submodule, status in nested_state.submodule_statuses.items():
        submodule_scan = contents.scan_directories(worktree.path / submodule)
        ignored_paths += [f"{submodule}/{path}" for path in status.ignored_paths]
        dependency_directories += [f"{submodule}/{path}" for path in submodule_scan.dependency_directories]
    # Git only warns about an unreadable directory, and treats it as empty.
    if unreadable := contents.exclude_ignored_paths(scan.unreadable_directories, ignored_paths):
        state = state._replace(inspection_error=state.inspection_error or f"{unreadable[0]} cannot be read")
    rebuildable = contents.select_rebuildable_directories(worktree.path, dependency_directories, ignored_paths)
    state = state._replace(rebuildable_directories=rebuildable, ignored_paths=ignored_paths)
    return state._replace(nested_work=nested_state.work, stat_signature=stat_signature)


def get_operation_in_progress(worktree: Worktree) -> str:
    """Return the name of the unfinished git operation in `worktree`, such as "rebase", or an empty string."""
    return get_operations_in_progress([worktree])[0]


def get_operations_in_progress(worktrees: Sequence[Worktree]) -> list[str]:
    directories = [worktree.admin_directory for worktree in worktrees]
    listings = [set(os.listdir(directory)) if directory.is_dir() else set() for directory in directories]
    queries = []
    for index, names in enumerate(listings):
        if "reftable" in names:
            queries += [(index, ref) for ref in _OPERATIONS_BY_REF]
    calls = [(directories[index], "--git-dir=.", "rev-parse", "-q", "--verify", ref) for index, ref in queries]
    for (index, ref), result in zip(queries, run_git_batch(calls, check=False), strict=True):
        if not result.exit_code:
            listings[index].add(ref)
    return [_identify_operation(names) for names in listings]


def _identify_operation(file_names: set[str]) -> str:
    return next((operation for name, operation in _OPERATIONS_BY_FILE.items() if name in file_names), "")


def _inspect_git_state(repo: Repo, worktree: Worktree, counts_commits: bool = True) -> WorktreeState:
    """Return the status, operation and unique commit count of `worktree`, without inspecting nested repositories."""
    if worktree.kind == "custom":
        return WorktreeState(Status(), inspection_error="worktree.createHook created it")
    try:
        status = _read_status(worktree)
        commit_count = branches.count_unique_commits(repo, status.commit, status.branch) if counts_commits else 0
    except GitError as error:
        (head,) = registry.read_heads([worktree])
        status = Status(head.commit, head.branch, has_staged_changes=True)
        return WorktreeState(status, inspection_error=str(error).partition("\n")[0])
    state = WorktreeState(status, operation=get_operation_in_progress(worktree), unique_commit_count=commit_count)
    if worktree.kind == "linked" and worktree.path.exists() and not (worktree.path / ".git").is_file():
        return state._replace(inspection_error="its .git file is missing")
    return state


def _read_status(worktree: Worktree) -> Status:
    """Return the status of `worktree`. If its directory was deleted, only staged changes are reported."""
    if worktree.path.exists():
        return get_full_status(worktree.path, worktree.admin_directory)
    (head,) = registry.read_heads([worktree])
    command = ("--git-dir=.", "diff-index", "--cached", "--name-only", "-z", "HEAD", "--")
    staged_paths = run_git(worktree.admin_directory, *command).fields
    return Status(head.commit, head.branch, changed_paths=staged_paths, has_staged_changes=bool(staged_paths))
