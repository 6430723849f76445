"""Migrates trash entries from format 1, which kept their git objects alive with refs that a push could publish."""

import itertools
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wtsync import filesystem, paths, retention, storage, terminal
from wtsync.errors import WtsyncError, to_wtsync_error
from wtsync.git.repository import Repo
from wtsync.git.runner import encode_lines, run_git
from wtsync.storage import trash as trash_records
from wtsync.trash import compaction, staging
from wtsync.trash import entry as store
from wtsync.trash.layout import RESTORING_FLAG
from wtsync.worktrees import object_backup

_REF_PREFIX = "refs/wtsync/trash"


def migrate_repository(repo: Repo) -> None:
    """Make WTSYNC_HOME private. If `repo` has no id yet, migrate its trash entries and then assign an id."""
    paths.restrict_home_permissions()
    if retention.read_repository_id(repo.git_dir):
        return
    try:
        migrate_all_entries(repo)
        store.ensure_repository_id(repo)
    except PermissionError:
        pass  # the repository is read-only
    except (WtsyncError, OSError) as error:
        terminal.print_warning(f"could not convert the trash to its current format: {to_wtsync_error(error)}")


def migrate_all_entries(repo: Repo) -> None:
    """Migrate every entry that has refs in `repo`. The refs identify the entries even if `repo` was renamed."""
    refs_by_entry = _list_refs_by_entry(repo)
    for listed_entry in store.list_all_entries():
        if refs := refs_by_entry.get(listed_entry.record.id):
            with store.lock_entry(listed_entry.directory) as entry:
                if entry:
                    _convert_entry(repo, entry, refs)
    _delete_refs(repo, itertools.chain(*refs_by_entry.values()))


def migrate_entry(repo: Repo, entry: "store.TrashEntry") -> "store.TrashEntry":
    """Return `entry` in the current format. The entry must be locked."""
    if entry.record.is_self_contained:
        return entry
    refs = _list_refs_by_entry(repo)[entry.record.id]
    entry = _convert_entry(repo, entry, refs)
    _delete_refs(repo, refs)
    return entry


def _list_refs_by_entry(repo: Repo) -> defaultdict[str, dict[str, str]]:
    """Map each entry id to its refs and their object ids."""
    refs_by_entry: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in run_git(repo.root, "for-each-ref", "--format=%(refname) %(objectname)", _REF_PREFIX).lines:
        ref, object_id = row.split(" ")
        entry_id = ref.removeprefix(f"{_REF_PREFIX}/").partition("/")[0]
        refs_by_entry[entry_id][ref] = object_id
    return refs_by_entry


def _delete_refs(repo: Repo, refs: Iterable[str]) -> None:
    if commands := [f"delete {ref}" for ref in refs]:
        run_git(repo.root, "update-ref", "--stdin", stdin=encode_lines(commands), detached=True)


def _convert_entry(repo: Repo, entry: "store.TrashEntry", refs: dict[str, str]) -> "store.TrashEntry":
    record = entry.record
    if refs:
        object_backup.back_up_objects(repo, list(refs.values()), record.commit, entry.directory)
    if record.is_self_contained:
        return entry
    _convert_file_list(repo, entry)
    _convert_interrupted_move(repo, entry)
    # Format 1 rewrote the index without its files, which can hide an edit. Git rereads files newer than the index.
    admin_directory = entry.admin.current_path
    if admin_directory and (admin_directory / "index").exists():
        os.utime(admin_directory / "index", (1, 1))
    # Format 1 chose the directories to delete by their size. A directory that still exists is now kept.
    root = entry.files.final_path
    deleted = [name.removesuffix("/") for name in record.rebuildable_directories if not (root / name).exists()]
    record = record._replace(is_self_contained=True, rebuildable_directories=deleted, commits=sorted(refs.values()))
    # A copy of the repository also has the refs, but the entry continues to belong to the original.
    if store.belongs_to_repo(repo, entry) or not Path(record.admin).parents[1].exists():
        record = store.add_repository_identity(repo, record)
    return entry.write_record(record)


def _convert_file_list(repo: Repo, entry: "store.TrashEntry") -> None:
    """Convert the list of deduplicated files. Format 1 has only names: each file had its blob's content and mode."""
    names = filesystem.read_bytes(entry.directory / "dropped")
    if names is None:
        return
    blobs = compaction.list_committed_blobs(repo, entry)
    umask = filesystem.get_umask()
    files = []
    for name in os.fsdecode(names).split("\0")[:-1]:
        git_mode, blob_id = blobs.get(name, ("100644", "0" * len(entry.record.commit)))
        mode = 0o777 if int(git_mode, 8) & stat.S_IXUSR else 0o666
        files.append(compaction.DeduplicatedFile(name, "blob", blob_id, mode & ~umask, time.time_ns()))
    compaction.write_file_list(entry, files)
    (entry.directory / "dropped").unlink()


def _convert_interrupted_move(repo: Repo, entry: "store.TrashEntry") -> None:
    """Convert a partial cross-device move. Format 1 renamed the source, copied it, and then deleted it."""
    record = entry.record
    path = Path(record.path)
    moves = ((entry.files, path, path.parent), (entry.admin, Path(record.admin), repo.state_dir))
    for directory, original_path, staging_parent in moves:
        incoming_path = staging_parent / f".wtsync-moving-{record.id}-{original_path.name[:100]}"
        outgoing_path = entry.directory / f".wtsync-moving-{record.id}-{directory.final_path.name}"
        if incoming_path.exists() and directory.final_path.exists():
            filesystem.delete_tree(incoming_path)
        elif incoming_path.exists():
            incoming_path.rename(staging.prepare_staged_path(directory, staging_parent))
        elif outgoing_path.exists() and not original_path.exists():
            outgoing_path.rename(directory.final_path)
    if entry.has_file(RESTORING_FLAG):
        branch = os.fsdecode(filesystem.read_bytes(entry.directory / "branch") or b"").removeprefix("refs/heads/")
        storage.write_record(entry.directory / RESTORING_FLAG, trash_records.RestorePlan(branch, record.commit))
