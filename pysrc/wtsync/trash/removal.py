"""Removes a worktree: checks the preconditions, runs its teardown and moves it to the trash."""

import contextlib
import os
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from wtsync import filesystem, process_table, storage, terminal
from wtsync.errors import WtsyncError, to_wtsync_error
from wtsync.git import branches, layout
from wtsync.git.repository import Repo
from wtsync.git.runner import GitError
from wtsync.process_table import ProcessInfo
from wtsync.scripts import environment, runner
from wtsync.settings import load_settings
from wtsync.storage.sessions import Owner
from wtsync.storage.trash import TrashRecord
from wtsync.storage.worktrees import BranchProvenance, WorktreeRecord
from wtsync.trash import staging
from wtsync.trash.entry import TrashEntry, create_entry, delete_entry, list_entries
from wtsync.trash.layout import REMOVING_FLAG
from wtsync.trash.preconditions import RemovalOptions, RemovalRefusedError, check_preconditions
from wtsync.worktrees import fork_consent, history, object_backup, parents, registry, slots, stacks, trust
from wtsync.worktrees.inspection import WorktreeState, inspect_for_removal
from wtsync.worktrees.registry import Worktree


class RemovalResult(NamedTuple):
    name: str
    path: Path | None
    outcome: Literal["removed", "removed by hook", "forgotten", "already removed", "kept"]
    trash_id: str = ""
    kept_branch: str = ""
    unique_commit_count: int = 0
    """The number of commits that are reachable only from `kept_branch`."""
    rebuildable_directories: Sequence[str] = ()
    running_processes: Sequence[ProcessInfo] = ()
    """The worktree's slot stays reserved until these processes exit."""
    error: WtsyncError | None = None


def remove_by_name(repo: Repo, name: str, options: RemovalOptions) -> RemovalResult:
    """Remove the worktree called `name`, unless it contains the current directory."""
    try:
        worktree = registry.find_worktree(repo, name)
        if not worktree and any(entry.matches_name(name) for entry in list_entries(repo)):
            return RemovalResult(name, None, "already removed")
        worktree = worktree or registry.require_worktree(repo, name)
    except WtsyncError as error:
        return RemovalResult(name, None, "kept", error=error)
    if worktree.kind != "main" and worktree.contains_path(repo.directory):
        hint = f"Leave it first: cd {shlex.quote(str(repo.root))}"
        refusal = WtsyncError(f"{name} contains the current directory", hint)
        return RemovalResult(worktree.name, worktree.path, "kept", error=refusal)
    return remove_worktree(repo, worktree, options)


def remove_worktree(
    repo: Repo, worktree: Worktree, options: RemovalOptions, caller: Owner | None = None
) -> RemovalResult:
    """Remove `worktree`. An error is returned in the result, so that the caller can continue with other worktrees."""
    with registry.lock_name(repo, worktree.name):
        return remove_worktree_with_name_locked(repo, worktree, options, caller)


def remove_worktree_with_name_locked(
    repo: Repo, worktree: Worktree, options: RemovalOptions, caller: Owner | None = None
) -> RemovalResult:
    try:
        current = registry.find_worktree_at(repo, worktree.path)
        if not current:
            return RemovalResult(worktree.name, worktree.path, "already removed")
        if current.record and worktree.record and current.record.created_at != worktree.record.created_at:
            raise RemovalRefusedError(current, "was removed and recreated by another process")
        state = check_preconditions(repo, current, options, caller)
        if not options.skips_teardown:
            current, state = _run_teardown(repo, current, state)
        processes = process_table.list_worktree_processes(current.path)
        if processes and current.record:
            slots.reserve_slot(repo, current.record, processes)
        if current.kind == "custom":
            return _remove_custom_worktree(repo, current, state)._replace(running_processes=processes)
        return _remove_linked_worktree(repo, current, state, options)._replace(running_processes=processes)
    except (WtsyncError, OSError) as error:
        return RemovalResult(worktree.name, worktree.path, "kept", error=to_wtsync_error(error))


def trash_hidden_worktree(repo: Repo, worktree: Worktree) -> None:
    """Move a spare or an incomplete worktree, which a user may have modified, to the trash. Its name must be locked."""
    state = inspect_for_removal(repo, worktree)
    _move_to_trash(repo, worktree, state, _build_record(repo, worktree, state))


def recover_removal(repo: Repo, entry: TrashEntry) -> None:
    """Complete the interrupted removal of `entry` if a directory has already moved, and otherwise delete `entry`."""
    if entry.record.kind == "custom" and entry.files.current_path:
        (entry.directory / REMOVING_FLAG).unlink()
        return
    if entry.record.kind == "custom" or not (entry.files.current_path or entry.admin.current_path):
        delete_entry(entry.directory)
        return
    # Since the crash, git may have pruned the admin directory and reused its name for another worktree.
    admin_directory = _get_admin_directory(repo, entry)
    if not entry.admin.current_path and layout.read_checkout_path(str(admin_directory)) == entry.record.path:
        _move_admin_to_trash(repo, entry)
    _finish_removal(repo, entry)


def _run_teardown(repo: Repo, worktree: Worktree, state: WorktreeState) -> tuple[Worktree, WorktreeState]:
    """Run worktree.teardown, and inspect `worktree` again so that the trash also keeps the scripts' changes."""
    settings = load_settings(repo, include_client_files=False)
    record = worktree.record
    if not settings.teardown or not record or record.skips_setup or not worktree.path.is_dir():
        return worktree, state
    if number := fork_consent.find_unapproved_in_worktree(repo, worktree):
        if "setup" in record.completed_steps:
            reason = f"{worktree.name} has unapproved commits of pull request #{number}"
            terminal.print_warning(f"skipped worktree.teardown: {reason}")
        return worktree, state
    try:
        trust.require_trust(repo, settings)
        worktree = worktree.save_record(record.mark_steps_pending("setup"))
        runner.run_scripts(repo, worktree, "teardown", settings.teardown)
    except runner.ScriptFailedError as error:
        error.hint = f"To skip the teardown, run: wtsync remove {shlex.quote(worktree.name)} --no-teardown"
        raise
    return worktree, inspect_for_removal(repo, worktree, settings.rebuildable)


def _remove_linked_worktree(
    repo: Repo, worktree: Worktree, state: WorktreeState, options: RemovalOptions
) -> RemovalResult:
    record = _build_record(repo, worktree, state)
    # A branch that the user named or switched to is never deleted.
    if worktree.record and worktree.record.owns_branch and record.branch == worktree.record.branch:
        if options.discards_commits or not (state.inspection_error or options.keeps_branch):
            record = record._replace(deletes_branch=True, discards_commits=options.discards_commits)
    with parents.track_removal(repo, worktree):
        is_branch_deleted = _move_to_trash(repo, worktree, state, record)
    if worktree.record:
        _update_provenance(repo, worktree.record, is_branch_deleted)
    result = RemovalResult(worktree.name, worktree.path, "removed", record.id)
    if record.branch and not is_branch_deleted:
        result = result._replace(kept_branch=record.branch, unique_commit_count=state.unique_commit_count)
    return result._replace(rebuildable_directories=state.rebuildable_directories)


def _update_provenance(repo: Repo, record: WorktreeRecord, is_branch_deleted: bool) -> None:
    """Store the base and target of a kept branch, for the next worktree that checks the branch out."""
    path = branches.get_provenance_file(repo, record.branch)
    if is_branch_deleted:
        path.unlink(missing_ok=True)
    else:
        storage.write_cache(path, BranchProvenance(record.base, record.baseline, record.target, record.owns_branch))


def _remove_custom_worktree(repo: Repo, worktree: Worktree, state: WorktreeState) -> RemovalResult:
    """Copy `worktree` to the trash and run worktree.removeHook. The worktree stays registered if the hook fails."""
    assert worktree.record
    settings = load_settings(repo)
    if not settings.remove_hook:
        filesystem.delete_tree(worktree.admin_directory)
        return RemovalResult(worktree.name, worktree.path, "forgotten")
    trust.require_trust(repo, settings)
    entry = _copy_to_trash(repo, worktree, _build_record(repo, worktree, state))
    try:
        variables = environment.get_worktree_variables(repo, worktree.record, worktree.path)
        runner.ScriptRunner(repo, "removeHook", repo.source_checkout, variables).run_script(settings.remove_hook)
    except WtsyncError as error:
        error.hint = f"A copy from before the hook ran is in {entry.files.final_path}"
        raise
    filesystem.delete_tree(worktree.admin_directory)
    return RemovalResult(worktree.name, worktree.path, "removed by hook", entry.record.id)


def _build_record(repo: Repo, worktree: Worktree, state: WorktreeState) -> TrashRecord:
    return TrashRecord(
        id=os.urandom(4).hex(),
        name=worktree.name,
        removed_at=time.time(),
        kind=worktree.kind,
        path=str(worktree.path),
        admin=str(worktree.admin_directory),
        commit=state.status.commit,
        branch=state.status.branch,
        rebuildable_directories=state.rebuildable_directories,
        branch_config=branches.get_branch_config(repo, state.status.branch),
        target_refs=stacks.list_target_refs(repo, worktree),
    )


def _copy_to_trash(repo: Repo, worktree: Worktree, record: TrashRecord) -> TrashEntry:
    with create_entry(repo, record) as entry:
        try:
            with terminal.show_progress(f"Copying {worktree.name}"):
                filesystem.copy_tree(worktree.admin_directory, entry.admin.final_path)
                if worktree.path.exists():
                    filesystem.copy_tree(worktree.path, entry.files.final_path)
        except BaseException:
            delete_entry(entry.directory)
            raise
        (entry.directory / REMOVING_FLAG).unlink()
        return entry


def _move_to_trash(repo: Repo, worktree: Worktree, state: WorktreeState, record: TrashRecord) -> bool:
    """Move `worktree` to a new entry, and return whether its branch was deleted. Roll back if `state` is outdated."""
    with create_entry(repo, record) as entry:
        try:
            backup = object_backup.back_up_git_state(repo, worktree, state.status, entry.directory)
            entry = entry.write_record(entry.record._replace(**backup._asdict()))
            if worktree.path.exists():
                staging.move_into_trash(entry.files, worktree.path, worktree.path.parent)
            _move_admin_to_trash(repo, entry)
            signature = object_backup.get_git_state_signature(entry.admin.current_path or worktree.admin_directory)
            if signature != state.stat_signature:
                raise WtsyncError(f"git changed {worktree.name} while it was being removed", "Try again.")
        except BaseException:
            _roll_back_removal(repo, entry)
            raise
        return _finish_removal(repo, entry)


def _get_admin_directory(repo: Repo, entry: TrashEntry) -> Path:
    return repo.git_dir / "worktrees" / Path(entry.record.admin).name


def _move_admin_to_trash(repo: Repo, entry: TrashEntry) -> None:
    with registry.lock_registry(repo):
        staging.move_into_trash(entry.admin, _get_admin_directory(repo, entry), repo.state_dir)


def _roll_back_removal(repo: Repo, entry: TrashEntry) -> None:
    """Move both directories back. If that fails, `entry` keeps its flag and the next command completes the removal."""
    path = Path(entry.record.path)
    with registry.lock_registry(repo):
        staging.move_out_of_trash(entry.admin, _get_admin_directory(repo, entry), repo.state_dir)
    staging.move_out_of_trash(entry.files, path, path.parent)
    delete_entry(entry.directory)


def _finish_removal(repo: Repo, entry: TrashEntry) -> bool:
    """Delete the branch if the record of `entry` permits that, clear the flag, and return whether it was deleted."""
    # After a cross-device move the admin directory is staged under .git/wtsync. Copy it into the trash
    # entry, so that the entry survives deletion of the repository. On failure, the maintenance job retries.
    with contextlib.suppress(OSError, WtsyncError):
        staging.copy_staged_directory_to_trash(entry.admin)
    record = entry.record
    is_branch_deleted = False
    if record.deletes_branch:
        # Without the lock, two removals could each delete a branch because the other's branch has its commits.
        with registry.lock_registry(repo):
            if record.discards_commits or _is_branch_redundant(repo, record):
                is_branch_deleted = branches.delete_branch(repo, record.branch, record.commit)
    (entry.directory / REMOVING_FLAG).unlink()
    return is_branch_deleted


def _is_branch_redundant(repo: Repo, record: TrashRecord) -> bool:
    """Return whether the commits of `record.branch` are reachable from another ref, or their changes are merged."""
    with contextlib.suppress(GitError):
        unique_commit_count = branches.count_unique_commits(repo, record.commit, record.branch)
        return not unique_commit_count or history.is_merged(repo, record.commit, record.branch, record.target_refs)
    return False
