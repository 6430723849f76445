"""Opens the repository for a command, after finishing any removal or restore that was interrupted."""

import os
from pathlib import Path

from wtsync import terminal
from wtsync.errors import UsageError, WtsyncError, to_wtsync_error
from wtsync.git.repository import Repo
from wtsync.migrations import trash as trash_migration
from wtsync.trash import entry as trash_entry
from wtsync.trash import removal, restore
from wtsync.trash.layout import REMOVING_FLAG, RESTORING_FLAG, list_entry_directories
from wtsync.worktrees import registry


def open_recovered_repo(directory: Path | None = None) -> Repo:
    repo = Repo(directory) if directory else find_repo()
    recover_interrupted_moves(repo)
    return repo


def find_repo() -> Repo:
    """Return the repository of the current directory. If that was in a removed worktree, chdir to the main checkout."""
    try:
        return Repo()
    except UsageError:
        shell_directory = Path(os.environ.get("PWD", "/"))
        for entry in trash_entry.list_all_entries():
            was_removed = shell_directory.is_relative_to(entry.record.path) and not shell_directory.exists()
            if was_removed and os.path.isdir(entry.record.root):
                os.chdir(entry.record.root)
                return Repo()
        raise


def recover_interrupted_moves(repo: Repo) -> None:
    """Migrate `repo`, then complete or roll back each interrupted removal and restore. A failure is only a warning."""
    trash_migration.migrate_repository(repo)
    for flag in (REMOVING_FLAG, RESTORING_FLAG):
        if not list_entry_directories(required_file=flag):
            continue  # the common case, which needs no module that reads entries
        for entry in trash_entry.list_entries(repo, required_file=flag):
            try:
                _recover_entry(repo, entry)
            except (WtsyncError, OSError) as error:
                terminal.print_warning(f"could not finish {flag} {entry.record.name}: {to_wtsync_error(error)}")


def _recover_entry(repo: Repo, listed_entry: "trash_entry.TrashEntry") -> None:
    with registry.lock_name(repo, listed_entry.record.name), trash_entry.lock_entry(listed_entry.directory) as entry:
        if entry and entry.has_file(REMOVING_FLAG):
            removal.recover_removal(repo, trash_migration.migrate_entry(repo, entry))
        elif entry and entry.has_file(RESTORING_FLAG):
            restore.recover_restore(repo, trash_migration.migrate_entry(repo, entry))
