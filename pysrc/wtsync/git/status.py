"""Runs and parses `git status`, with options that override any configuration that could hide a change."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.clients import sandboxes
from wtsync.git.index import LISTING_ARGUMENTS, SUBMODULE_MODE, IndexListing
from wtsync.git.runner import encode_fields, run_git, run_git_batch
from wtsync.process import ProcessResult

STRICT_STAT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.trustctime=true", "-c", "core.checkStat=default")
# Unlike the option --untracked-files, this setting also applies inside submodules.
_SHOW_UNTRACKED = ("-c", "status.showUntrackedFiles=normal")
_OPTIONS = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none")
STATUS_ARGUMENTS = (*STRICT_STAT_OPTIONS, *_SHOW_UNTRACKED, "status", *_OPTIONS)
"""The git arguments whose output `parse_status` reads."""


class StatusEntry(NamedTuple):
    """The uncommitted change to one path."""

    path: str
    head_entry: str = ""
    """The mode and blob id in HEAD. Empty if HEAD does not have the path."""
    index_entry: str = ""
    """The mode and blob id in the index. Empty if the index does not have the path."""
    is_intent_to_add: bool = False
    is_unmerged: bool = False
    is_modified: bool = False
    """Whether the file differs from the index."""

    @property
    def is_staged(self) -> bool:
        return self.index_entry != self.head_entry

    @property
    def is_tracked(self) -> bool:
        return bool(self.head_entry or self.index_entry or self.is_intent_to_add or self.is_unmerged)

    @property
    def is_repository(self) -> bool:
        is_submodule = self.head_entry.startswith(SUBMODULE_MODE) or self.index_entry.startswith(SUBMODULE_MODE)
        return is_submodule or self.path.endswith("/")


class Status(NamedTuple):
    commit: str = ""
    branch: str = ""
    changed_paths: Sequence[str] = ()
    """Includes `untracked_paths`."""
    ignored_paths: Sequence[str] = ()
    """A directory that is ignored as a whole is listed with a trailing slash, instead of its files."""
    has_staged_changes: bool = False
    submodule_paths: Sequence[str] = ()
    """Set only by `get_full_status`."""
    untracked_paths: Sequence[str] = ()
    entries: Sequence[StatusEntry] = ()


def get_status(root: Path, *arguments: str) -> Status:
    """Run `git status` in `root`, with `arguments` as additional options and pathspecs. Raise GitError on failure."""
    return parse_status(run_git(root, *STATUS_ARGUMENTS, *arguments), root)


def list_changes(root: Path) -> list[StatusEntry]:
    """Return the uncommitted changes in `root`, with one entry for each untracked file."""
    return list(get_status(root, "--untracked-files=all").entries)


def get_full_status(root: Path, git_dir: Path) -> Status:
    """Return the status of `root` with its ignored paths, its submodules and the edits that index flags hide."""
    # Without an explicit `git_dir`, a checkout that has lost its .git would report on the enclosing checkout.
    location = (root, f"--git-dir={git_dir}", "--work-tree=.")
    status_command = (*location, *STATUS_ARGUMENTS, "--ignored=matching")
    listing_result, result = run_git_batch([(*location, *LISTING_ARGUMENTS), status_command])
    listing = IndexListing(listing_result.stdout)
    if flagged_paths := listing.find_flagged_files(root):
        with tempfile.TemporaryDirectory() as temporary_directory:
            env = {"GIT_INDEX_FILE": str(shutil.copy2(git_dir / "index", temporary_directory))}
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                run_git(*location, "update-index", flag, "-z", "--stdin", stdin=encode_fields(flagged_paths), env=env)
            result = run_git(*status_command, env=env)
    status = parse_status(result, root)
    submodule_paths = list(listing.get_gitlinks())
    unscanned_paths = [f"{path}/" for path in submodule_paths if _has_files_but_no_repository(root / path)]
    return status._replace(changed_paths=[*status.changed_paths, *unscanned_paths], submodule_paths=submodule_paths)


def parse_status(result: ProcessResult, root: Path) -> Status:
    """Parse the output of git for `STATUS_ARGUMENTS` in `root`, and omit a sandbox's placeholder files."""
    headers = {}
    entries: dict[str, StatusEntry] = {}
    ignored_paths = []
    untracked_paths = []
    has_staged_changes = False
    for row in result.fields:
        kind, text = row[0], row[2:]
        if kind == "#":
            key, _, value = text.partition(" ")
            headers[key] = value
        elif kind == "!":
            ignored_paths.append(text)
        elif kind == "?":
            if not sandboxes.is_placeholder(root, text):
                untracked_paths.append(text)
                entries.setdefault(text, StatusEntry(text))  # after `git rm --cached`, a path is listed twice
        else:
            entry = _parse_tracked_row(row)
            if text.startswith(".") and sandboxes.is_masked(root, entry.path):
                continue
            entries[entry.path] = entry
            has_staged_changes |= not text.startswith((".M", ".D"))
    return Status(
        commit=headers["branch.oid"].replace("(initial)", ""),
        branch=headers["branch.head"].replace("(detached)", ""),
        changed_paths=list(entries),
        ignored_paths=ignored_paths,
        has_staged_changes=has_staged_changes,
        untracked_paths=untracked_paths,
        entries=list(entries.values()),
    )


def _parse_tracked_row(row: str) -> StatusEntry:
    if row.startswith("u"):
        return StatusEntry(row.split(" ", 10)[-1], is_unmerged=True)
    _, state, _, head_mode, index_mode, _, head_blob, index_blob, path = row.split(" ", 8)
    head_entry = f"{head_mode} {head_blob}" if int(head_mode, 8) else ""
    index_entry = f"{index_mode} {index_blob}" if int(index_mode, 8) else ""
    return StatusEntry(path, head_entry, index_entry, is_intent_to_add=state[1] == "A", is_modified=state[1] != ".")


def _has_files_but_no_repository(submodule: Path) -> bool:
    """Return whether `submodule` is not checked out and yet contains files, which git never reports."""
    if not submodule.is_dir() or (submodule / ".git").exists():
        return False
    return any(child.name != ".DS_Store" for child in submodule.iterdir())
