"""Formats the status of a worktree's agent."""

import time

from wtsync import settings, terminal
from wtsync.filesystem import JsonObject
from wtsync.formatting import format_age
from wtsync.git.repository import Repo
from wtsync.sessions.state import AgentStatus
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.terminal import StyledText
from wtsync.worktrees import owners
from wtsync.worktrees.registry import Worktree

_STYLES = {"installing": "dim", "working": "cyan", "waiting": "yellow", "idle": "green", "failed": "red"}


def render_status(status: AgentStatus) -> StyledText:
    return StyledText(f"{status.state} {format_age(_get_duration_seconds(status))}", _STYLES[status.state])


def format_status_json(worktree: Worktree, status: AgentStatus | None) -> JsonObject:
    """`session` is that of the live agent, or else the one that `wtsync resume` would continue."""
    session = (status.owner if status else None) or owners.read_last_session(worktree)
    return {
        "state": status.state if status else None,
        "state_seconds": _get_duration_seconds(status) if status else None,
        "session": session.session if session else None,
    }


def warn_about_ignored_settings(repo: Repo) -> None:
    for key in settings.list_ignored_keys(repo):
        reason = f"{key} in {PROJECT_SETTINGS_FILE} is ignored, because only your own settings may set it"
        terminal.print_warning(f"{reason}. Remove it, and run: wtsync set --user {key} COMMAND")


def _get_duration_seconds(status: AgentStatus) -> int:
    return max(0, int(time.time() - status.since))
