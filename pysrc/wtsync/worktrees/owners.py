"""Tracks the sessions that use a worktree. Each session's claim is a separate file, so claiming needs no lock."""

import contextlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from wtsync import clients, filesystem, process_table, storage
from wtsync.clients.variables import DEFAULT_CLIENT_VARIABLES
from wtsync.markers import Marker
from wtsync.storage.sessions import LastSession, Owner
from wtsync.worktrees.registry import Worktree

if TYPE_CHECKING:
    from wtsync.clients.client import Client

OWNERS_DIRECTORY = "wtsync-owners"
LAST_SESSION_FILE = "wtsync-session.json"


def get_current_client() -> "Client | None":
    """Return the agent client that this process runs under, if any."""
    return clients.DEFAULT_CLIENT if get_client_session() else None


def get_client_session() -> Owner | None:
    session = os.environ.get(DEFAULT_CLIENT_VARIABLES.session)
    return Owner(session, _get_client_pid(), client=clients.DEFAULT_CLIENT.name) if session else None


def get_hook_session(session: str) -> Owner:
    """Return the owner for `session` inside a hook. If a client exports no pid, the hook passes its parent's."""
    client = os.environ.get("WTSYNC_CLIENT", clients.DEFAULT_CLIENT.name)
    pid = (
        _get_client_pid()
        if client == clients.DEFAULT_CLIENT.name
        else _parse_pid(os.environ.get("WTSYNC_CLIENT_PID", ""))
    )
    return Owner(session, pid, client=client)


def get_shell_session() -> Owner:
    """Return the owner for the user's shell. `shell-init` exports its pid, since the parent may be a subshell."""
    pid = _parse_pid(os.environ.get("WTSYNC_SHELL_PID", "")) or os.getppid()
    return Owner(f"shell-{pid}", pid)


def get_current_session() -> Owner:
    return get_client_session() or get_shell_session()


def describe_client(owner: Owner) -> str:
    """Name `owner` by its client, and by its terminal or else its pid. Any other owner is named by its session."""
    terminal_name = process_table.describe_terminal(owner.pid)
    location = terminal_name or (f"pid {owner.pid}" if owner.client and owner.pid else "")
    name = owner.client or owner.session
    return f"{name} ({location})" if location else name


def describe_owner(owner: Owner) -> str:
    if owner.client and (terminal_name := process_table.describe_terminal(owner.pid)):
        return f"{owner.client} ({terminal_name}, pid {owner.pid})"
    return f"session {owner.session} (pid {owner.pid})" if owner.pid else f"session {owner.session}"


def get_session_file_name(owner: Owner) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", owner.session)[:200] + ".json"


def claim_worktree(worktree: Worktree, owner: Owner) -> None:
    claim = owner._replace(start_time=process_table.get_start_times(owner.pid))
    storage.write_record(worktree.admin_directory / OWNERS_DIRECTORY / get_session_file_name(owner), claim)


def read_last_session(worktree: Worktree) -> LastSession | None:
    return storage.read_cache(LastSession, worktree.admin_directory / LAST_SESSION_FILE)


def has_entered_worktree(worktree: Worktree, owner: Owner) -> bool:
    return any(claim.is_inside for claim in _read_owner_claims(worktree, owner).values())


def list_session_ids(worktree: Worktree, owner: Owner) -> set[str]:
    """Return the session id of `owner`, and the ids of the sessions whose claims on `worktree` it has inherited."""
    inherited_ids = {claim.session for claim in _read_owner_claims(worktree, owner).values()}
    return {owner.session, *inherited_ids} - {""}


def release_claims(worktree: Worktree, owner: Owner) -> None:
    for file in _read_owner_claims(worktree, owner):
        file.unlink(missing_ok=True)


def mark_claims_inheritable(worktree: Worktree, owner: Owner) -> None:
    """Let the next session in the same process inherit the claims of `owner` on `worktree`."""
    for file, claim in _read_owner_claims(worktree, owner).items():
        if claim.pid:
            storage.write_record(file, claim._replace(is_replaced=True))


def list_live_owners(worktree: Worktree, worktree_markers: list[Marker]) -> list[Owner]:
    """Return the live sessions that have claimed `worktree`, followed by the sessions of `worktree_markers`."""
    claims = [claim for file, claim in _read_claims(worktree).items() if is_live(claim, file)]
    return claims + [_get_marker_owner(marker) for marker in worktree_markers if marker.session]


def list_other_owners(worktree: Worktree, worktree_markers: list[Marker], caller: Owner | None = None) -> list[Owner]:
    """Return the live owners except `caller` and the client, shell or `wtsync run` that started this process."""
    identities = (caller, get_client_session(), get_shell_session(), Owner(os.environ.get("WTSYNC_RUN", "")))
    other_owners = []
    for owner in list_live_owners(worktree, worktree_markers):
        is_caller = any(_matches_claim(identity, owner) for identity in identities if identity)
        if not is_caller and not _is_calling_guard_only_client(owner):
            other_owners.append(owner)
    return other_owners


def list_entered_claims(worktree: Worktree) -> list[Owner]:
    """Return the claims of the sessions that have entered `worktree`, whether or not they are still live."""
    return [claim for claim in _read_claims(worktree).values() if claim.is_inside]


def list_launches(worktree: Worktree) -> list[float]:
    """Return the time of each live claim by which `wtsync run` is starting or running a client in `worktree`."""
    claim_times = []
    for file, claim in _read_claims(worktree).items():
        if claim.client and claim.session == f"run-{claim.pid}" and is_live(claim, file):
            claim_times.append(filesystem.get_mtime_ns(file) / 1e9)
    return claim_times


def is_calling_client(owner: Owner) -> bool:
    """Return whether this process was started by the client session `owner`."""
    caller = get_client_session()
    return bool(caller and caller.session == owner.session) or _is_calling_guard_only_client(owner)


def select_live_markers(worktree: Worktree, markers: list[Marker]) -> list[Marker]:
    """Return the `markers` that restrict a live session, or all sessions, to `worktree`."""
    live_markers = []
    for marker in markers:
        applies_to_worktree = marker.is_enforced and os.path.realpath(marker.worktree) == str(worktree.path)
        if applies_to_worktree and is_live(_get_marker_owner(marker), Path(marker.path)):
            live_markers.append(marker)
    return live_markers


def _is_calling_guard_only_client(owner: Owner) -> bool:
    """Return whether `owner` is a session of a guard-only client, and started this process."""
    if owner.client in ("", clients.DEFAULT_CLIENT.name):
        return False
    if owner.client in clients.GUARD_ONLY_CLIENTS and (
        variable := clients.GUARD_ONLY_CLIENTS[owner.client].variables.session
    ):
        return os.environ.get(variable) == owner.session
    return process_table.is_ancestor(owner.pid)


def _read_claims(worktree: Worktree) -> dict[Path, Owner]:
    claims = {}
    for file in sorted((worktree.admin_directory / OWNERS_DIRECTORY).glob("*.json")):
        if claim := storage.read_record(Owner, file):
            claims[file] = claim
    return claims


def _read_owner_claims(worktree: Worktree, owner: Owner) -> dict[Path, Owner]:
    return {file: claim for file, claim in _read_claims(worktree).items() if _matches_claim(owner, claim)}


def _matches_claim(owner: Owner, claim: Owner) -> bool:
    """Return whether `owner` made `claim` or has inherited it."""
    return owner.session == claim.session or (claim.is_replaced and owner.pid == claim.pid)


def _get_marker_owner(marker: Marker) -> Owner:
    return Owner(marker.session, _parse_pid(marker.pid))


def is_live(owner: Owner, file: Path) -> bool:
    """Return whether the process of `owner`, which is recorded in `file`, may still be running."""
    if not owner.pid:
        return True
    # A client's sandbox hides every process, including the client. A pid that is not visible there may be running.
    if _get_client_pid() and not process_table.is_running(_get_client_pid()):
        return True
    with contextlib.suppress(FileNotFoundError):
        return process_table.is_same_process(owner.pid, owner.start_time, recorded_at=file.stat().st_mtime)
    return False


def _get_client_pid() -> int:
    return _parse_pid(os.environ.get(DEFAULT_CLIENT_VARIABLES.pid, ""))


def _parse_pid(text: str) -> int:
    return int(text) if text.isdecimal() else 0
