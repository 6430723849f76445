"""Manages markers by calling lib/parallel-marker.sh, which alone computes their names and hashes."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from wtsync.clients.variables import DEFAULT_CLIENT_VARIABLES
from wtsync.errors import UsageError, WtsyncError
from wtsync.paths import get_packaged_path
from wtsync.process import run_process

_UNENFORCED_REASONS = {
    "symlink": "it is a symlink",
    "other-user": "another user owns the file",
    "empty": "it is empty",
    "other-project": "its second line names another project",
    "dead-pid": "the process that wrote it has ended",
    "worktree-gone": "its worktree no longer exists",
    "misnamed": "its file name lacks this project's hash, so no hook reads it",
}
_DEAD_STATES = frozenset({"empty", "other-project", "dead-pid", "worktree-gone"})


class Marker(NamedTuple):
    path: str
    group: str
    state: str
    worktree: str
    session: str
    pid: str
    scope: str

    @property
    def is_enforced(self) -> bool:
        return self.state == "live"

    @property
    def is_dead(self) -> bool:
        return self.state in _DEAD_STATES

    @property
    def status_text(self) -> str:
        """The sessions that the marker is enforced for, or why it is not enforced."""
        if not self.is_enforced:
            return f"not enforced: {_UNENFORCED_REASONS[self.state]}"
        sessions = "its session" if self.session else "every session that has no marker of its own"
        if self.scope == "agents":
            return f"enforced for the subagents of {sessions}"
        return f"enforced for {sessions}"


def get_project_root() -> str:
    return _call_script("parallel_marker_project_root")


def get_project_hash() -> str:
    return _call_script("parallel_marker_hash")


@functools.cache
def identify_project(directory: Path) -> tuple[Path, str]:
    """Return the root and the hash of the project that contains `directory`."""
    # The public functions would each fork, and each search for the project.
    command = 'pm_find_project; pm_compute_hash && printf "%s\\n" "$pm_root" "$pm_hash"'
    output = _call_script(command, env=_build_project_env(directory))
    root, _, project_hash = output.rpartition("\n")
    return Path(root), project_hash


def get_marker_prefix() -> str:
    return _call_script("parallel_marker_prefix")


def get_marker_path(group: str) -> str:
    return _call_script("parallel_marker_path", group)


def write_marker(
    group: str,
    worktree: Path,
    scope: Literal["", "agents"] = "",
    until: Literal["", "prompt"] = "",
    env: Mapping[str, str] | None = None,
) -> str:
    """Restrict the current session to `worktree`, and return the marker's path."""
    return _call_script("parallel_marker_write", group, str(worktree), scope, until, env=env)


def move_marker(marker: Marker, project: Path) -> None:
    """Move `marker` to `project`, preserving its owner."""
    variables = DEFAULT_CLIENT_VARIABLES
    env = _build_project_env(project) | {variables.session: marker.session, variables.pid: marker.pid}
    new_path = _call_script("parallel_marker_write", marker.group, marker.worktree, marker.scope, env=env)
    if not os.path.samefile(new_path, marker.path):
        os.unlink(marker.path)


def remove_marker(group: str) -> bool:
    """Remove the marker of `group`, and return whether it existed."""
    return bool(_call_script("parallel_marker_remove", group))


def list_markers(project: Path | None = None) -> list[Marker]:
    env = _build_project_env(project) if project else None
    fields = _call_script("parallel_marker_list", env=env).split("\0")[:-1]
    field_count = len(Marker._fields)
    return [Marker(*fields[index : index + field_count]) for index in range(0, len(fields), field_count)]


def remove_dead_markers() -> list[Marker]:
    dead_markers = [marker for marker in list_markers() if marker.is_dead]
    for marker in dead_markers:
        Path(marker.path).unlink(missing_ok=True)
    return dead_markers


def _build_project_env(directory: Path) -> dict[str, str]:
    return {**os.environ, DEFAULT_CLIENT_VARIABLES.project: str(directory)}


def _call_script(function: str, *args: str, env: Mapping[str, str] | None = None) -> str:
    """Call `function` of parallel-marker.sh with `args`, and return its stdout."""
    script = get_packaged_path("lib/parallel-marker.sh")
    result = run_process(["bash", "--norc", "-c", f'source "$0" && {function} "$@"', script, *args], env=env)
    if result.exit_code:
        error_type = UsageError if result.exit_code == UsageError.exit_code else WtsyncError
        raise error_type(result.stderr.removeprefix("parallel-marker: "))
    return result.text
