"""Creates the checkpoints of a session's turn. lib/base/turn.sh calls these handlers."""

import os
from collections.abc import Sequence
from pathlib import Path

from wtsync.errors import WtsyncError
from wtsync.git import layout
from wtsync.git.runner import get_git_output
from wtsync.storage.snapshots import CheckpointKind
from wtsync.undo import checkpoints, retention, scopes, store
from wtsync.undo.turns import Turn


def record_prompt(session_directory: str, token: str, *checkouts: str) -> None:
    """Create the first checkpoint of a turn for each of `checkouts`. The prompt hook runs this in the background."""
    _create_first_checkpoints(Turn(session_directory, token), checkouts)


def record_before_tool(session_directory: str, token: str, *checkouts: str) -> None:
    """Return once each of `checkouts` has a checkpoint in this turn, and none is due."""
    turn = Turn(session_directory, token)
    if turn.is_checkpoint_due() and (recorded := turn.list_checkouts()):
        try:
            _create_checkpoints(turn, recorded, "interval")
        finally:
            turn.schedule_checkpoint()
    _create_first_checkpoints(turn, checkouts)


def record_approval(session_directory: str) -> None:
    """Record the turn's checkouts between the user's approval of a command and its start, in the agent's shell."""
    turn = Turn(session_directory)
    turn.mark_approved()
    _create_checkpoints(turn, turn.list_checkouts(), "approval")


def record_turn_end(session_directory: str) -> None:
    """Record each checkout of the turn, and delete the turn's state files."""
    turn = Turn(session_directory)
    _create_checkpoints(turn, turn.list_checkouts(), "turn end")
    turn.mark_ended()
    retention.collect_garbage_if_due()


def _create_first_checkpoints(turn: Turn, checkouts: Sequence[str]) -> None:
    """Record the `checkouts` that `turn` lacks. Each is added even on failure, so that later tools do not retry."""
    session = turn.session_directory.name
    for checkout in checkouts:
        root = _find_superproject(checkout)
        with store.lock_checkout(root):
            recorded = turn.list_checkouts()
            if not turn.is_current() or checkout in recorded:
                continue
            try:
                if root not in map(_find_superproject, recorded) and _is_working_tree(root):
                    # A visit must not change the state to which `undo --turn` restores another agent's checkout.
                    is_visit = bool(recorded) and checkpoints.is_in_other_turn(root, session)
                    checkpoints.create_checkpoint(root, "interval" if is_visit else "prompt", session)
            finally:
                turn.add_checkout(checkout)


def _create_checkpoints(turn: Turn, checkouts: Sequence[str], kind: CheckpointKind) -> None:
    """Record each of `checkouts`. If any fails, record the others and then raise the first error."""
    errors = []
    for root in dict.fromkeys(map(_find_superproject, checkouts)):
        try:
            with store.lock_checkout(root):
                if turn.is_current() and _is_working_tree(root):
                    checkpoints.create_checkpoint(root, kind, turn.session_directory.name)
        except (WtsyncError, OSError) as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _is_working_tree(root: Path) -> bool:
    """Return False if the `.git` in `root` names a bare repository, as in the parent directory of its worktrees."""
    git_dir = layout.read_git_dir(str(root))
    if not git_dir:
        return False
    return os.path.exists(f"{git_dir}/index") or get_git_output(root, "rev-parse", "--is-bare-repository") != "true"


def _find_superproject(checkout: str) -> Path:
    """Return `checkout` or, for a submodule, the outermost checkout that contains it."""
    root = os.path.realpath(checkout)
    while layout.read_git_dir(root):
        common_dir = Path(layout.read_common_dir(layout.read_git_dir(root)))
        parent = layout.find_checkout_root(os.path.dirname(root))
        if not parent or scopes.find_outermost_git_dir(common_dir) == common_dir:
            break
        root = parent
    return Path(root)
