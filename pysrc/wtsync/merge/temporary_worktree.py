"""A hidden, provisioned worktree for one run of the check."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from wtsync import filesystem, process_table, terminal
from wtsync.create import provision
from wtsync.dependencies import installer
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git
from wtsync.scripts import runner, shared_git_files
from wtsync.scripts.runner import RunOptions, ScriptFailedError
from wtsync.settings import WorktreeSettings, load_settings
from wtsync.spares import reuse
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.trash import removal
from wtsync.worktrees import checkout, registry, slots, trust
from wtsync.worktrees.registry import Worktree

_NAME_PREFIX = "check-"
_DISCARDED_PREFIX = ".spent-"


@contextlib.contextmanager
def create_temporary_worktree(
    repo: Repo, base_commit: str, commit: str, settings: WorktreeSettings, log_path: Path
) -> Iterator[tuple[Worktree, RunOptions]]:
    """Yield a worktree at `commit`, and the options for scripts in it. No process started there outlives the block.

    A sparse worktree includes what changed since `base_commit`. The maintenance job deletes the files afterwards.
    """
    name = f"{_NAME_PREFIX}{os.urandom(4).hex()}"
    path = registry.get_managed_path(repo, name)
    options = RunOptions(log_path, timeout_seconds=settings.check_timeout_seconds, process_tag=str(path))
    with registry.lock_name(repo, name), contextlib.ExitStack() as cleanup:
        with registry.lock_registry(repo):
            lock_reason = registry.CHECK_LOCK_REASON
            worktree = checkout.register_worktree(repo, path, lock_reason, settings.sparse_paths, commit, ["--detach"])
            record = WorktreeRecord(name, time.time(), slots.find_free_slot(repo), baseline=commit)
            worktree = worktree.save_record(record)
        cleanup.callback(_discard_worktree, repo, worktree)
        worktree = reuse.populate_worktree(repo, worktree, commit, settings)
        worktree = _expand_sparse_checkout(worktree, base_commit, commit)
        cleanup.enter_context(process_table.contain_processes(options.process_tag))
        cleanup.callback(_run_teardown, repo, path, settings, options)
        with terminal.show_progress("Installing and setting up"):
            worktree = provision.provision_worktree(repo, worktree, settings, options).worktree
        yield worktree, options


def get_path_pattern(repo: Repo) -> str:
    """Return a regular expression for the path of any temporary worktree of `repo`."""
    return re.escape(str(registry.get_managed_path(repo, _NAME_PREFIX))) + "[0-9a-f]{8}"


def delete_leftovers(repo: Repo) -> None:
    """Delete the files of discarded temporary worktrees, and remove the abandoned worktrees."""
    for directory in registry.list_managed_directories(repo):
        for discarded in directory.glob(f"{_DISCARDED_PREFIX}*"):
            filesystem.delete_tree(discarded)
    remove_abandoned_worktrees(repo)


def remove_abandoned_worktrees(repo: Repo) -> None:
    """Move the temporary worktrees of killed merges to the trash, because a user may have modified them."""
    for worktree in registry.list_locked_worktrees(repo, registry.CHECK_LOCK_REASON):
        if registry.find_foreign_git_dir(worktree):
            continue
        with registry.lock_name(repo, worktree.name, wait=False) as is_abandoned:
            if is_abandoned and worktree.admin_directory.exists():
                _remove_abandoned_worktree(repo, worktree)


def _remove_abandoned_worktree(repo: Repo, worktree: Worktree) -> None:
    settings = load_settings(repo, include_client_files=False)
    options = RunOptions(timeout_seconds=settings.check_timeout_seconds, process_tag=str(worktree.path))
    with process_table.contain_processes(options.process_tag):
        if trust.is_trusted(repo, settings):
            _run_teardown(repo, worktree.path, settings, options)
    shared_git_files.restore_shared_files(repo, worktree)
    removal.trash_hidden_worktree(repo, worktree)


def _discard_worktree(repo: Repo, worktree: Worktree) -> None:
    with contextlib.suppress(FileNotFoundError):
        worktree.path.rename(worktree.path.with_name(f"{_DISCARDED_PREFIX}{worktree.name}"))
    checkout.delete_worktree(repo, worktree)


def _expand_sparse_checkout(worktree: Worktree, base_commit: str, commit: str) -> Worktree:
    patterns_file = worktree.admin_directory / "info/sparse-checkout"
    initial_patterns = filesystem.read_bytes(patterns_file)
    if initial_patterns is None:
        return worktree
    changed_paths = run_git(worktree.path, "diff-tree", "-r", "-z", "--name-only", base_commit, commit).fields
    if directories := sorted({os.path.dirname(path) for path in changed_paths} - {""}):
        run_git(worktree.path, "sparse-checkout", "add", "--skip-checks", "--", *directories, detached=True)
    if filesystem.read_bytes(patterns_file) == initial_patterns:
        return worktree
    # A spare's install did not see the added directories.
    assert worktree.record
    installer.invalidate_install(worktree)
    return worktree.save_record(worktree.record._replace(completed_steps=[]))


def _run_teardown(repo: Repo, path: Path, settings: WorktreeSettings, options: RunOptions) -> None:
    worktree = registry.find_worktree_at(repo, path)
    if not worktree or not provision.has_begun_setup(worktree) or not path.is_dir():
        return
    try:
        runner.run_scripts(repo, worktree, "teardown", settings.teardown, options)
    except ScriptFailedError as error:
        terminal.print_warning(f"{error} (log: {options.log_path})" if options.log_path else str(error))
