"""The record of a snapshot. Its file list is stored separately, so that listing and expiry need not read it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from wtsync.filesystem import JsonObject
from wtsync.storage import Key

CheckpointKind = Literal["prompt", "interval", "approval", "turn end"]


class SnapshotRecord(NamedTuple):
    """Describes the state of a checkout before one command, or at a checkpoint. Paths are relative to the checkout."""

    id: Annotated[str, Key("id")]
    created_at: Annotated[float, Key("made")]
    checkout: Annotated[str, Key("checkout")]
    admin: Annotated[str, Key("admin")]
    """The checkout's git directory, relative to the repository's."""
    caller_checkout: Annotated[str, Key("made_in")]
    """The checkout in which the command ran."""
    session: Annotated[str, Key("session")]
    agent: Annotated[str, Key("agent")]
    program: Annotated[str, Key("program")]
    commit: Annotated[str, Key("commit")]
    branch: Annotated[str, Key("branch")]
    scopes: Annotated[Sequence[Sequence[str]], Key("scopes")]
    """The paths that were inspected. Within them, a file that the manifest does not list was unmodified."""
    kind: Annotated[Literal["command"] | CheckpointKind, Key("kind")] = "command"
    git_dir: Annotated[str, Key("git_dir")] = ""
    git_dir_inode: Annotated[int, Key("git_dir_inode")] = 0
    """Identifies the clone after a rename, and differs in a copy."""
    skipped_count: Annotated[int, Key("skipped_count")] = 0
    first_skipped: Annotated[Sequence[str], Key("first_skipped")] = ()
    """The first paths that were too large or unreadable. The manifest lists all of them."""
    stashes: Annotated[Sequence[Sequence[str]], Key("stashes")] = ()
    """The commit and subject of each stash entry, newest first."""
    branch_tips: Annotated[Mapping[str, str], Key("branch_tips")] = {}
    """Other branches that are restored together with HEAD."""
    worktree_record: Annotated[JsonObject | None, Key("worktree_record")] = None
    is_watch: Annotated[bool, Key("is_watch")] = False
    is_in_background: Annotated[bool, Key("is_in_background")] = False
    """The command was seen to start, and may run for longer than its turn."""
    is_incomplete_undo: Annotated[bool, Key("is_of_unfinished_undo")] = False
    """The undo that made this snapshot did not finish, so a bare `undo` retries it."""

    changed: Annotated[Sequence[str] | None, Key("changed")] = None
    """The files that the command changed, or that were lost before the next checkpoint. None until that is known."""
    discarded: Annotated[Sequence[str], Key("discarded")] = ()
    """The files in `changed` that were deleted or reverted, rather than overwritten."""
    unattributed: Annotated[Sequence[str], Key("unattributed")] = ()
    """The files that either an interrupted tool call or the user overwrote before the next checkpoint."""
    unchanged_since: Annotated[float, Key("unchanged_since")] = 0
    """If this checkpoint also represents earlier prompts, a time before the first of them and after any other turn."""
    has_moved_head: Annotated[bool, Key("has_moved_head")] = False
    """For a checkpoint, only a move that dropped commits counts."""
    ended_at: Annotated[float, Key("ended_at")] = 0
    """When the command ended, or when a turn ended in the state of this checkpoint."""
    end_head: Annotated[Sequence[str] | None, Key("end_head")] = None
    """The commit and branch at which the command left HEAD. None if an undo must not move HEAD."""
