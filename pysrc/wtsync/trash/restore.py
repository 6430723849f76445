"""Restores a worktree from the trash, without overwriting any file, worktree or branch."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync import filesystem, storage, terminal
from wtsync.errors import WtsyncError
from wtsync.git import branches, objects
from wtsync.git.repository import Repo
from wtsync.git.runner import encode_fields, run_git
from wtsync.migrations.trash import migrate_entry
from wtsync.storage.trash import RestorePlan, TrashRecord
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.trash import compaction, staging
from wtsync.trash import entry as store
from wtsync.trash.entry import TrashEntry
from wtsync.trash.layout import RESTORING_FLAG
from wtsync.worktrees import checkout, names, object_backup, owners, registry, repair, slots

_OLD_INDEX_FILE = "wtsync-old-index"
_SUBMODULE_ROW_PREFIX = "160000 "


class RestoreResult(NamedTuple):
    name: str
    path: Path
    was_in_trash: bool = True
    branch: str = ""
    original_branch: str = ""
    """Differs from `branch` if the original branch has moved or is checked out elsewhere."""
    deleted_directories: Sequence[str] = ()
    missing_files: Sequence[str] = ()
    """The unmodified files whose blobs were pruned from the repository."""
    lost_commit: str = ""
    """The original HEAD commit, if the repository no longer has its history."""


def list_restorable_entries(repo: Repo) -> list[TrashEntry]:
    return [entry for entry in store.list_entries(repo) if not entry.is_expired or entry.is_in_use()]


def restore_worktree(repo: Repo, name: str) -> RestoreResult:
    """Restore the newest entry whose worktree name, path or id is `name`."""
    matches = [entry for entry in list_restorable_entries(repo) if entry.matches_name(name)]
    matches += [entry for entry in store.list_orphaned_entries(repo) if entry.record.id == name]
    if matches:
        name = matches[0].record.name
        with registry.lock_name(repo, name), store.lock_entry(matches[0].directory) as entry:
            if entry:
                with terminal.show_progress("Restoring"):
                    return _restore_entry(repo, migrate_entry(repo, entry))
    if worktree := registry.find_worktree(repo, name):
        return RestoreResult(worktree.name, worktree.path, was_in_trash=False)
    raise store.UnknownEntryError(name)


def recover_restore(repo: Repo, entry: TrashEntry) -> None:
    """Complete the interrupted restore of `entry`."""
    plan = storage.read_record(RestorePlan, entry.directory / RESTORING_FLAG)
    assert plan
    objects.restore_objects(repo, entry.directory)
    _apply_plan(repo, entry, plan)


def _restore_entry(repo: Repo, entry: TrashEntry) -> RestoreResult:
    record = entry.record
    path = _get_destination(repo, record)
    _require_destination_available(repo, record, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    objects.restore_objects(repo, entry.directory)
    missing_files = compaction.expand_entry(repo, entry)
    plan = _create_plan(repo, entry)
    storage.write_record(entry.directory / RESTORING_FLAG, plan)
    _apply_plan(repo, entry, plan)
    return RestoreResult(
        record.name,
        path,
        branch=plan.branch,
        original_branch=record.branch,
        deleted_directories=_list_deleted_directories(record, path),
        missing_files=missing_files,
        lost_commit=record.commit if plan.commit != record.commit else "",
    )


def _list_deleted_directories(record: TrashRecord, worktree_root: Path) -> list[str]:
    """Return the rebuildable directories that `worktree_root` lacks. They exist until the entry is compacted."""
    return [name for name in record.rebuildable_directories if not (worktree_root / name).exists()]


def _get_destination(repo: Repo, record: TrashRecord) -> Path:
    """Return the original path, adjusted if it was inside a main checkout that has since moved."""
    path = Path(record.path)
    if record.root and path.is_relative_to(record.root):
        return repo.root / path.relative_to(record.root)
    return path


def _require_destination_available(repo: Repo, record: TrashRecord, path: Path) -> None:
    retry_hint = f"then run: wtsync restore {record.id}"
    worktrees = registry.list_visible_worktrees(repo)
    if existing := registry.find_managed_worktree(worktrees, record.name) or registry.find_worktree_at(repo, path):
        hint = f"Remove it with `wtsync remove {shlex.quote(existing.name)}`, {retry_hint}"
        raise WtsyncError(f"another worktree exists at {existing.path}", hint)
    is_empty_directory = path.is_dir() and not path.is_symlink() and not any(path.iterdir())
    if os.path.lexists(path) and not is_empty_directory:
        raise WtsyncError(f"{path} already exists", f"Move or delete it, {retry_hint}")
    names.require_no_case_collision(record.name, (worktree.name for worktree in worktrees if worktree.record))


def _create_plan(repo: Repo, entry: TrashEntry) -> RestorePlan:
    """Choose the commit and the branch for the restored worktree, and create the branch if necessary."""
    record = entry.record
    if record.kind == "custom":
        return RestorePlan(branch="", commit="")
    if record.commit and not objects.has_complete_history(repo, [record.commit]):
        record = record._replace(commit=_find_replacement_commit(repo, record), branch_reflog=[])
        return RestorePlan(_restore_branch(repo, record), record.commit, resets_refs=True)
    resets_refs = not _has_compatible_refs(repo, entry.admin.current_path)
    return RestorePlan(_restore_branch(repo, record), record.commit, resets_refs)


def _has_compatible_refs(repo: Repo, admin_directory: Path | None) -> bool:
    """Return whether `admin_directory` has refs in the format of `repo`. A new clone may use another ref format."""
    if not admin_directory or not (admin_directory / "HEAD").exists():
        return False
    return (admin_directory / "reftable").is_dir() == (repo.git_dir / "reftable").is_dir()


def _find_replacement_commit(repo: Repo, record: TrashRecord) -> str:
    """Return the commit to restore onto when the history of `record.commit` is lost, or an empty string."""
    for ref in filter(None, (*record.target_refs, "HEAD")):
        if commit := object_backup.find_rewritten_fork_point(repo, record.fork_point, ref):
            return commit
    return ""


def _restore_branch(repo: Repo, record: TrashRecord) -> str:
    """Return a branch at `record.commit`. If `record.branch` has moved or is checked out, create a new branch."""
    if not record.branch or not record.commit:
        return record.branch
    with registry.lock_registry(repo):
        tips = branches.list_branch_tips(repo)
        branch = record.branch
        if branch in tips and not registry.find_checkout_of_branch(repo, branch):
            if tips[branch] == record.commit:
                return branch
            reflog = branches.read_reflog(repo, branch)
            if reflog and all(reflog_entry in record.branch_reflog for reflog_entry in reflog):
                # An earlier restore was interrupted while it replayed the reflog.
                branches.delete_branch(repo, branch, tips.pop(branch))
        if any(_are_conflicting_refs(branch, other) for other in tips):
            branch = f"{branch.replace('/', '-')}-restored-{record.id}"
        if branch not in tips:
            if branch == record.branch:
                branches.set_branch_config(repo, branch, record.branch_config)
            branches.create_branch(repo, branch, record.commit, record.branch_reflog)
        return branch


def _are_conflicting_refs(first: str, second: str) -> bool:
    """Return whether one name equals the other or is its parent directory. Case is ignored, as it is on macOS."""
    shorter, longer = sorted((f"{first.casefold()}/", f"{second.casefold()}/"), key=len)
    return longer.startswith(shorter)


def _apply_plan(repo: Repo, entry: TrashEntry, plan: RestorePlan) -> None:
    """Move `entry` out of the trash. Each step is idempotent, and the files move last so that they appear complete."""
    path = _get_destination(repo, entry.record)
    with registry.lock_registry(repo):
        admin_directory = _register_worktree(repo, entry, plan, path)
    try:
        if entry.record.kind == "linked":
            _restore_git_state(repo, entry, plan, admin_directory)
        staging.move_out_of_trash(entry.files, path, path.parent)
    except (OSError, WtsyncError):
        if entry.files.current_path:
            with registry.lock_registry(repo):
                staging.move_into_trash(entry.admin, admin_directory, repo.state_dir)
            (entry.directory / RESTORING_FLAG).unlink()
        raise
    if entry.record.kind == "linked":
        _finish_checkout(repo, entry.record, admin_directory, path)
    store.delete_entry(entry.directory)


def _register_worktree(repo: Repo, entry: TrashEntry, plan: RestorePlan, path: Path) -> Path:
    """Adapt the admin directory of `entry` to a worktree at `path`, move it into `repo`, and return its new path."""
    if worktree := registry.find_worktree_at(repo, path):
        return worktree.admin_directory
    trashed_admin = entry.admin.current_path or entry.admin.final_path
    if plan.resets_refs:
        _reset_refs(repo, trashed_admin)
    if entry.record.kind == "custom":
        admin_directory = registry.get_custom_admin_directory(repo, entry.record.name)
    else:
        admin_directory = registry.find_free_admin_directory(repo, Path(entry.record.admin).name)
        for lock_file in (trashed_admin / "locked", *trashed_admin.glob("*.lock")):
            lock_file.unlink(missing_ok=True)
        filesystem.write_atomically(trashed_admin / "commondir", b"../..\n")
        checkout.write_gitdir_file(trashed_admin, path)
    needs_install = bool(_list_deleted_directories(entry.record, entry.files.current_path or path))
    _reset_worktree_record(repo, trashed_admin, needs_install)
    admin_directory.parent.mkdir(parents=True, exist_ok=True)
    staging.move_out_of_trash(entry.admin, admin_directory, repo.state_dir)
    return admin_directory


def _reset_refs(repo: Repo, admin_directory: Path) -> None:
    """Reset `admin_directory` to its state before `git worktree add` sets HEAD. The index becomes _OLD_INDEX_FILE."""
    admin_directory.mkdir(exist_ok=True)
    if (admin_directory / "index").exists():
        (admin_directory / "index").rename(admin_directory / _OLD_INDEX_FILE)
    for path in admin_directory.iterdir():
        if path.name.startswith(("wtsync", "sharedindex.")) or path.name in ("modules", "info", "config.worktree"):
            continue
        if path.is_dir():
            filesystem.delete_tree(path)
        else:
            path.unlink()
    (admin_directory / "refs").mkdir()
    (admin_directory / "HEAD").write_text("ref: refs/heads/wtsync-unborn\n")
    if (repo.git_dir / "reftable").is_dir():
        (admin_directory / "reftable").mkdir()
        (admin_directory / "reftable/tables.list").touch()
        (admin_directory / "HEAD").write_text("ref: refs/heads/.invalid\n")


def _reset_worktree_record(repo: Repo, admin_directory: Path, needs_install: bool) -> None:
    """Clear the worktree's owners, parent session and group. It keeps its slot if that slot is still free."""
    filesystem.delete_tree(admin_directory / owners.OWNERS_DIRECTORY)
    record_file = admin_directory / registry.RECORD_FILE
    if record := storage.read_record(WorktreeRecord, record_file):
        slot = slots.find_free_slot(repo, previous=record)
        if slot != record.slot:
            record = record.mark_steps_pending("setup")
        if needs_install:
            record = record.mark_steps_pending("install", "links")
        storage.write_record(record_file, record._replace(slot=slot, parent_session="", group=""))


def _restore_git_state(repo: Repo, entry: TrashEntry, plan: RestorePlan, admin_directory: Path) -> None:
    """Make HEAD, the index and the reflog in `admin_directory` match `plan`, and link the files to that directory."""
    location_args = (admin_directory, "--git-dir=.")
    checkout.link_git_crypt_keys(repo, admin_directory)
    if plan.branch and (plan.resets_refs or plan.branch != entry.record.branch):
        run_git(*location_args, "symbolic-ref", "HEAD", f"refs/heads/{plan.branch}", detached=True)
    elif plan.commit and plan.resets_refs:
        run_git(*location_args, "update-ref", "--no-deref", "HEAD", plan.commit, detached=True)
    if plan.resets_refs:
        _rebuild_index(repo, admin_directory, plan.commit)
    elif set(entry.record.commits) - {plan.commit} and not objects.has_complete_history(repo, entry.record.commits):
        # A reflog entry for a missing commit would make `git gc` fail.
        expire_options = ("--stale-fix", "--expire=never", "--expire-unreachable=never")
        run_git(*location_args, "reflog", "expire", *expire_options, "HEAD", detached=True, check=False)
    if worktree_root := entry.files.current_path:
        checkout.write_dot_git_file(worktree_root, admin_directory)


def _rebuild_index(repo: Repo, admin_directory: Path, commit: str) -> None:
    """Read `commit` into the index, and overlay the entries of the old index whose blobs still exist."""
    location_args = (admin_directory, "--git-dir=.", "--work-tree=.")
    old_index_env = {"GIT_INDEX_FILE": str(admin_directory / _OLD_INDEX_FILE)}
    rows = run_git(*location_args, "ls-files", "-sz", env=old_index_env, check=False).fields
    blob_ids = [row.split()[1] for row in rows]
    existing_ids = {blob.id for blob in objects.list_existing_blobs(repo, blob_ids, admin_directory)}
    valid_rows = [row for row in rows if row.startswith(_SUBMODULE_ROW_PREFIX) or row.split()[1] in existing_ids]
    run_git(*location_args, "read-tree", commit or "--empty", detached=True)
    run_git(*location_args, "update-index", "-z", "--index-info", stdin=encode_fields(valid_rows), detached=True)


def _finish_checkout(repo: Repo, record: TrashRecord, admin_directory: Path, path: Path) -> None:
    if not path.exists():
        checkout.recreate_from_index(path, admin_directory)
    if (str(admin_directory), str(path)) != (record.admin, record.path):
        repair.relink_submodules(path, Path(record.admin).name, admin_directory)
    (admin_directory / _OLD_INDEX_FILE).unlink(missing_ok=True)
    # The refresh only speeds up the next `git status`, which does not justify running a filter.
    if not any(key.startswith("filter.") for key in repo.config):
        run_git(path, "update-index", "-q", "--refresh", detached=True, check=False)
