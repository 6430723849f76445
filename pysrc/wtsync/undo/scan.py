"""Inspects a whole checkout, as a checkpoint records it."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from wtsync.undo import limits
from wtsync.undo.inventory import Inventory
from wtsync.undo.limits import Selection
from wtsync.undo.scopes import Scope
from wtsync.undo.store import Head
from wtsync.undo.untracked import UntrackedPath

_WHOLE_CHECKOUT = (Scope("guess", ""),)


class Scan(NamedTuple):
    state: Inventory
    selection: Selection

    @property
    def head(self) -> Head:
        return Head(self.state.commit, self.state.branch)


def scan_checkout(root: Path, mode_candidates: Collection[str] | None = None) -> Scan:
    """Inspect the checkout at `root`. Without `mode_candidates`, read the mode of every tracked file."""
    state = Inventory(root, _WHOLE_CHECKOUT, reads_modes=True, mode_candidates=mode_candidates)
    _add_submodule_files(state)
    return Scan(state, limits.select_for_checkpoint(state))


def _add_submodule_files(state: Inventory) -> None:
    """Add the uncommitted files of each submodule to `state`, as untracked files."""
    root = state.root
    state.submodules += state.gitlinks  # `git status` omits a submodule that has only ignored files
    for submodule in dict.fromkeys(state.submodules):
        path = root / submodule
        if root not in path.resolve().parents or not (path / ".git").exists():
            continue
        submodule_state = Inventory(path, _WHOLE_CHECKOUT)
        _add_submodule_files(submodule_state)
        modified = [UntrackedPath(name, "", is_optional=False) for name in submodule_state.tracked]
        if (modified or submodule_state.untracked) and (path / ".git").is_file():
            modified.append(UntrackedPath(".git", "", is_optional=False))  # without it, git ignores the restored files
        entries = {f"{submodule}/{entry.path}": entry for entry in (*submodule_state.untracked, *modified)}
        state.untracked += [entry._replace(path=name, separate_paths=entries) for name, entry in entries.items()]
