"""Records and restores HEAD, and the state of a merge, rebase, cherry-pick or revert in progress."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from wtsync import filesystem
from wtsync.git import layout
from wtsync.git.runner import get_git_output, run_git
from wtsync.undo import store
from wtsync.undo.store import Head

_REBASE_DIRECTORIES = ("rebase-merge", "rebase-apply")
_OPERATION_MARKERS = (*_REBASE_DIRECTORIES, "sequencer", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_OPERATION_PATHS = (*_OPERATION_MARKERS, "refs/rewritten", "MERGE_MODE", "MERGE_MSG", "MERGE_AUTOSTASH", "REBASE_HEAD")
_RECENT_MOVES = "--max-count=20"
_REFLOG_MESSAGE = ("-m", "wtsync undo")


def read_head(root: Path) -> Head:
    ref = get_git_output(root, "symbolic-ref", "-q", "HEAD") or ""
    return Head(resolve_commit(root, "HEAD"), ref.removeprefix("refs/heads/"))


def resolve_commit(root: Path, revision: str) -> str:
    """Return the commit id of `revision`, or an empty string if it does not exist."""
    return get_git_output(root, "rev-parse", "-q", "--verify", f"{revision}^{{commit}}") or ""


def has_dropped_commits(root: Path, old: Head, new: Head) -> bool:
    """Return whether moving HEAD from `old` to `new` dropped commits. A switch to another branch drops none."""
    if old.commit in ("", new.commit) or old.branch not in ("", new.branch):
        return False
    return bool(run_git(root, "merge-base", "--is-ancestor", old.commit, new.commit, check=False).exit_code)


def is_moved_without_commit(root: Path, old_commit: str) -> bool:
    """Return whether the reflog shows that HEAD was recently at `old_commit`, and no `git commit` since."""
    for row in run_git(root, "reflog", _RECENT_MOVES, "--no-show-signature", "--format=%H %gs", check=False).lines:
        commit, _, subject = row.partition(" ")
        if commit == old_commit or subject.startswith("commit"):
            return commit == old_commit
    return False


def can_move_head(root: Path, current: Head, target: Head) -> bool:
    if current == target:
        return True
    if target.commit and not resolve_commit(root, target.commit):
        return False
    return not target.branch or not _is_checked_out_elsewhere(root, target.branch)


def _is_checked_out_elsewhere(root: Path, branch: str) -> bool:
    path = get_git_output(root, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    if not path:
        return False
    # For the main checkout of a separate git directory, git reports that directory.
    git_dir = Path(layout.read_git_dir(path) or path)
    return (git_dir / "index").exists() and not git_dir.samefile(layout.read_git_dir(str(root)))


def move_head(root: Path, target: Head) -> None:
    """Point HEAD and its branch at `target`. The index and the files stay as they are."""
    if not target.branch:
        run_git(root, "update-ref", *_REFLOG_MESSAGE, "--no-deref", "HEAD", target.commit, detached=True)
        return
    move_branch(root, target.branch, target.commit)
    run_git(root, "symbolic-ref", *_REFLOG_MESSAGE, "HEAD", f"refs/heads/{target.branch}", detached=True)


def move_branch(root: Path, branch: str, commit: str) -> None:
    """Point `branch` at `commit`, or delete it if `commit` is empty."""
    ref = f"refs/heads/{branch}"
    arguments = (ref, commit) if commit else ("-d", ref)
    run_git(root, "update-ref", *_REFLOG_MESSAGE, *arguments, detached=True)


def find_rebased_branch(root: Path) -> dict[str, str]:
    """Return the branch of a rebase in progress with its tip, which must be unchanged for the rebase to finish."""
    for name in _REBASE_DIRECTORIES:
        directory = f"{layout.read_git_dir(str(root))}/{name}"
        if branch := layout.read_first_line(f"{directory}/head-name").partition("refs/heads/")[2]:
            return {branch: layout.read_first_line(f"{directory}/orig-head")}
    return {}


def has_operation(operation_files: Iterable[str]) -> bool:
    """Return whether `operation_files` are of an operation in progress. A finished one may leave some behind."""
    return any(name.partition("/")[0] in _OPERATION_MARKERS for name in operation_files)


def is_operation_in_progress(root: Path) -> bool:
    return has_operation(os.listdir(layout.read_git_dir(str(root))))


def store_operation(root: Path, content_directory: Path) -> dict[str, str]:
    """Store the state of the operation in progress, and return the digest of each of its files."""
    admin = Path(layout.read_git_dir(str(root)))
    digests = {}
    for name in _OPERATION_PATHS:
        for path in (admin / name, *(admin / name).glob("**/*")):
            if path.is_file():
                digests[str(path.relative_to(admin))] = store.add_content(content_directory, store.read_chunks(path))
    return digests


def restore_operation(root: Path, content_paths: Mapping[str, Path]) -> None:
    """Replace the state of any operation in progress. `content_paths` maps each file to its stored content."""
    admin = Path(layout.read_git_dir(str(root)))
    for name in _OPERATION_PATHS:
        if (admin / name).is_dir():
            filesystem.delete_tree(admin / name)
        else:
            (admin / name).unlink(missing_ok=True)
    for name, content_path in content_paths.items():
        (admin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(content_path, admin / name)
