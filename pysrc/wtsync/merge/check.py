"""Selects the check for a target, if it has one, and deletes old logs of checks."""

import contextlib
import time

from wtsync import paths, retention, settings
from wtsync.errors import WtsyncError
from wtsync.git.repository import Repo
from wtsync.merge import check_runner
from wtsync.merge.target import Target
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.worktrees import trust

_MAX_LOGS_PER_REPOSITORY = 100


def create_checker(repo: Repo, target: Target) -> "check_runner.Checker | None":
    """Return a Checker for the main checkout's check, or else for the check committed on `target`, or None."""
    if settings.load_settings(repo, include_client_files=False).check:
        return check_runner.Checker(repo, settings.load_settings(repo), target.tip)
    committed = settings.load_settings_at_commit(repo, target.tip)
    if committed and committed.check:
        if not trust.is_trusted(repo, committed):
            hint = f"Check out {target.branch} in the main checkout and run `wtsync trust`, or pass --no-check."
            raise WtsyncError(f"{target.branch} has a check, and its commands are not trusted", hint)
        return check_runner.Checker(repo, committed, target.tip)
    if "check" in trust.read_trusted_scripts(repo):
        message = f"the check that you trusted is no longer in {repo.source_checkout / PROJECT_SETTINGS_FILE}"
        raise WtsyncError(message, "Restore it, or pass --no-check. If you removed it on purpose, run: wtsync trust")
    return None


def delete_old_logs() -> None:
    """Delete the expired and surplus check logs of all repositories. Logs may contain secrets."""
    expiry_time = time.time() - retention.RETENTION_SECONDS
    for directory in paths.get_wtsync_home().glob("logs/*"):
        for index, log_path in enumerate(sorted(directory.glob("*.log"), reverse=True)):
            with contextlib.suppress(FileNotFoundError):  # another repository's maintenance job deleted the log
                if index >= _MAX_LOGS_PER_REPOSITORY or log_path.stat().st_mtime < expiry_time:
                    log_path.unlink()
