"""The files in a session's directory through which the hooks track its current turn.

The first line of the `turn` file is a token that identifies the turn. Each further line is that token and a checkout
that has its first checkpoint of the turn. The file's modification time is when the next one is due.
"""

import os
import time
from pathlib import Path

from wtsync import filesystem, paths

_INTERVAL_SECONDS = 60
# The hooks update the modification times of these files.
_TOOL_STARTED_FILE = "tool-started"
_TOOL_ENDED_FILE = "tool-ended"
_APPROVAL_FILE = "awaits-approval"


class Turn:
    def __init__(self, session_directory: str | Path, token: str | None = None) -> None:
        """Represent the turn that has `token`, or by default the session's current turn."""
        self.session_directory = Path(session_directory)
        self._file = self.session_directory / "turn"
        self._token = self._read_lines()[0] if token is None else token

    def is_current(self) -> bool:
        return self._read_lines()[0] == self._token

    def is_checkpoint_due(self) -> bool:
        return self._file.stat().st_mtime <= time.time() + 1  # bash 3.2 compares whole seconds

    def list_checkouts(self) -> list[str]:
        prefix = f"{self._token} "
        return [line.removeprefix(prefix) for line in self._read_lines() if line.startswith(prefix)]

    def add_checkout(self, checkout: str) -> None:
        due_at = None if self.is_checkpoint_due() else self._file.stat().st_mtime
        with self._file.open("ab") as stream:
            stream.write(os.fsencode(f"{self._token} {checkout}\n"))
        self.schedule_checkpoint(due_at)

    def schedule_checkpoint(self, due_at: float | None = None) -> None:
        due_at = due_at or time.time() + _INTERVAL_SECONDS
        os.utime(self._file, (due_at, due_at))

    def get_last_tool_end(self) -> float:
        """Return when the last tool call ended, or 0 if none has since the session's last turn ended."""
        return self._get_file_time(_TOOL_ENDED_FILE)

    def has_pending_call(self) -> bool:
        """Return whether the last tool call has reported no end: it was denied or interrupted, or is in progress."""
        return self._get_file_time(_TOOL_STARTED_FILE) > self.get_last_tool_end()

    def is_awaiting_approval(self, timestamp: float) -> bool:
        """Return whether the last tool call was made by `timestamp`, and its permission prompt was not approved."""
        started_at = self._get_file_time(_TOOL_STARTED_FILE)
        return 0 < started_at <= min(timestamp, self._get_file_time(_APPROVAL_FILE))

    def mark_approved(self) -> None:
        (self.session_directory / _APPROVAL_FILE).unlink(missing_ok=True)

    def mark_ended(self) -> None:
        for name in (_APPROVAL_FILE, _TOOL_STARTED_FILE, _TOOL_ENDED_FILE):
            (self.session_directory / name).unlink(missing_ok=True)

    def _get_file_time(self, name: str) -> float:
        return filesystem.get_mtime_ns(self.session_directory / name) / 1e9

    def _read_lines(self) -> list[str]:
        return os.fsdecode(filesystem.read_bytes(self._file) or b"").split("\n")


def get_current_turn(session: str) -> Turn:
    return Turn(paths.get_wtsync_home() / "sessions" / session)


def find_last_activity(root: Path, session: str) -> float:
    """Return when the last tool call of `session` ended, or of any other session whose turn includes `root`."""
    end_times = [get_current_turn(session).get_last_tool_end()]
    for path in paths.get_wtsync_home().glob(f"sessions/*/{_TOOL_ENDED_FILE}"):
        turn = Turn(path.parent)
        if str(root) in map(os.path.realpath, turn.list_checkouts()):
            end_times.append(turn.get_last_tool_end())
    return max(end_times)
